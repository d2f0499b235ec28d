"""What every reader does last: make a `Lineage` of linked cells."""

import numpy as np
import pandas as pd

from ontogeny.errors import InputError
from ontogeny.lineage.model import Calibration, Lineage
from ontogeny.tracking.sources import spacing_diameter


def imported(
    cells: np.ndarray, calibration: Calibration, notes: tuple[str, ...], shape: tuple[int, ...] = ()
) -> Lineage:
    sized = cells["radius"][cells["radius"] > 0]
    lineage = Lineage.of_cells(
        cells, 2 * float(np.median(sized)) if len(sized) else spacing_diameter(cells, calibration.aspect)
    )
    lineage.calibration, lineage.warnings, lineage.shape = calibration, notes, shape
    lineage.number()
    return lineage


def edge_rows(ids: np.ndarray | pd.Series, edges: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
    """Edges between rows, from edges between ids; and a report of those whose ends are missing."""
    index = pd.Index(ids)
    if index.has_duplicates:
        raise InputError(f"The id {index[index.duplicated()][0]} is given to two cells.")
    rows = index.get_indexer(np.ravel(edges)).reshape(-1, 2)
    whole = (rows >= 0).all(axis=1)
    return rows[whole], (f"{(~whole).sum()} links lead to cells that are not in the file.",) * (not whole.all())


def frame_clock(t: np.ndarray, time: np.ndarray) -> tuple[float, tuple[float, ...]]:
    """The interval between frames, and a time for each frame if they are uneven."""
    frames, first = np.unique(t, return_index=True)
    steps = np.diff(time[first]) / np.diff(frames)
    if not len(steps) or not (steps > 0).all():
        return 1.0, ()
    if np.allclose(time[first], frames * steps[0], rtol=1e-6):
        return float(steps[0]), ()
    return float(np.median(steps)), tuple(np.interp(np.arange(frames[-1] + 1), frames, time[first]).tolist())
