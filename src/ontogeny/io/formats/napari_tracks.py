"""The data of a Tracks layer that another napari plugin made."""

from typing import Any

import numpy as np
import pandas as pd

from ontogeny.calibration import Calibration
from ontogeny.io.formats.graph import imported
from ontogeny.io.units import short_unit
from ontogeny.lineage.build import cells_from_table, link_cells, link_tracks
from ontogeny.lineage.columns import apart_from
from ontogeny.lineage.model import Lineage


def lineage_of_tracks(data: np.ndarray, meta: dict[str, Any]) -> Lineage:
    """`data` has rows of (track, t, [z,] y, x), and `meta` is the layer's state."""
    ndim = data.shape[1] - 2
    table = pd.DataFrame(data, columns=["track_id", "t", *"zyx"[-ndim:]])
    linear, origin = _to_world(meta, ndim + 1)
    steps = np.linalg.norm(linear, axis=0)
    # A calibration has only steps and an origin, so any turn goes into the positions.
    table[list("zyx"[-ndim:])] = data[:, 2:] @ linear[1:, 1:].T / steps[1:]
    cells = cells_from_table(table)
    notes = link_tracks(cells, table)
    first = table.groupby("track_id")["t"].idxmin()
    last = table.groupby("track_id")["t"].idxmax()
    graph = meta.get("graph", {}).items()
    joins = [(last[one], first[child]) for child, mothers in graph for one in np.ravel(mothers)]
    notes += link_cells(cells, np.array(joins, int).reshape(-1, 2))

    time_unit, *_, unit = (short_unit(str(unit)) for unit in meta.get("units") or ["pixel"] * 2)
    times = origin[0] + steps[0] * np.arange(cells["t"].max() + 1)
    z, y, x = np.r_[steps[-1], steps[1:]][-3:].tolist()
    top_z, top_y, top_x = np.r_[0, origin[1:]][-3:].tolist()
    calibration = Calibration(
        spacing=(z, y, x),
        unit=unit,
        interval=float(steps[0]),
        time_unit="frame" if time_unit == "pixel" else time_unit,
        timestamps=tuple(times.tolist()) if origin[0] else (),
        origin=(top_z, top_y, top_x),
    )
    lineage = imported(cells, calibration, notes)
    features = pd.DataFrame(meta.get("features")).drop(columns="track_id", errors="ignore")
    lineage.extras = apart_from("tzyx", features.reset_index(drop=True))
    return lineage


def _to_world(meta: dict[str, Any], ndim: int) -> tuple[np.ndarray, np.ndarray]:
    """napari scales, shears, rotates and translates, and then applies `affine`."""
    shear = np.eye(ndim)
    given = np.asarray(meta.get("shear", 0.0))
    if given.ndim == 2:
        shear = given
    else:
        shear[np.triu_indices(ndim, 1)] = given
    linear = meta.get("rotate", np.eye(ndim)) @ shear * meta.get("scale", np.ones(ndim))
    affine = np.asarray(meta.get("affine", np.eye(ndim + 1)))
    origin = affine[:-1] @ np.r_[meta.get("translate", np.zeros(ndim)), 1]
    return affine[:-1, :-1] @ linear, origin
