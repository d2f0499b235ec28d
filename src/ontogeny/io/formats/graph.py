"""What every reader does last: make a `Lineage` of linked cells."""

import numpy as np
import pandas as pd

from ontogeny.calibration import Calibration
from ontogeny.errors import InputError
from ontogeny.lineage.model import Lineage
from ontogeny.lineage.run import Kind, Run
from ontogeny.tracking.detection.points import diameter_from_spacing


def imported(
    cells: np.ndarray, calibration: Calibration, notes: tuple[str, ...], shape: tuple[int, ...] = ()
) -> Lineage:
    radii = cells["radius"][cells["radius"] > 0]
    if len(radii):
        diameter = 2 * float(np.median(radii))
    else:
        diameter = diameter_from_spacing(cells, calibration.aspect)
    lineage = Lineage.of_cells(cells, diameter)
    lineage.calibration = calibration
    lineage.warnings = notes
    lineage.shape = shape
    lineage.run = Run(Kind.MASKS if cells["label"].any() else Kind.POINTS)
    lineage.number()
    return lineage


def edge_rows(ids: np.ndarray | pd.Series, edges: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
    """Edges between rows, from edges between ids; and a report of those whose ends are missing."""
    index = pd.Index(ids)
    if index.has_duplicates:
        raise InputError(f"The id {index[index.duplicated()][0]} is given to two cells.")
    rows = index.get_indexer(np.ravel(edges)).reshape(-1, 2)
    whole = (rows >= 0).all(axis=1)
    if whole.all():
        return rows, ()
    return rows[whole], (f"{(~whole).sum()} links lead to cells that are not in the file.",)


def frame_clock(t: np.ndarray, time: np.ndarray) -> tuple[float, tuple[float, ...]]:
    """The interval between frames; and a time for each, unless they are even and start at zero."""
    began = pd.Series(time).groupby(t).min()
    frames = began.index.to_numpy()
    steps = np.diff(began) / np.diff(frames)
    if not len(steps) or not (steps > 0).all():
        return 1.0, ()
    if np.allclose(began, frames * steps[0], rtol=1e-6):
        return float(steps[0]), ()
    interval = float(np.median(steps))
    every = np.arange(frames[-1] + 1)
    times = np.interp(every, frames, began) - interval * (frames[0] - every).clip(0)
    return interval, tuple(times.tolist())
