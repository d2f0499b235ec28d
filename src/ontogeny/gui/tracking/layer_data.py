"""A lineage as the data of napari's layers. Nothing here needs a viewer."""

from typing import Any

import numpy as np
import pandas as pd
from napari.utils.colormaps import Colormap

from ontogeny.figures.colors import hue_colors, hue_of, id_colors
from ontogeny.gui.source import axis_labels, known_unit
from ontogeny.lineage.model import Lineage

LINEAGE = "ontogeny_lineage"  # key of a layer's metadata: a function that returns the whole lineage
CLONE_COLORS = Colormap(hue_colors(np.linspace(0, 1, 64)), name="clones")


def placement_of(lineage: Lineage) -> dict[str, Any]:
    """Where a lineage lies when there are no images to lie on."""
    scale = (1.0, *lineage.calibration.spacing[-lineage.ndim :])
    units = ("pixel",) + (known_unit(lineage.calibration.unit),) * lineage.ndim
    return {"scale": scale, "translate": (0.0,) * len(scale), "units": units, "axis_labels": axis_labels(len(scale))}


def coordinates(lineage: Lineage, rows: np.ndarray) -> np.ndarray:
    return np.c_[lineage.cells["t"][rows], lineage.cells["position"][rows, -lineage.ndim :]]


def point_layer_data(lineage: Lineage, rows: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
    """Cells that the user has vouched for get a white border."""
    cells = lineage.cells[rows]
    colors = id_colors(cells["lineage_id"])
    features = pd.DataFrame(
        {"cell_id": rows} | {name: cells[name] for name in ("track_id", "lineage_id", "confidence")}
    )
    border = np.where((cells["pinned"] | cells["checked"])[:, None], 1.0, [0, 0, 0, 1.0])
    return coordinates(lineage, rows), {"features": features, "face_color": colors, "border_color": border}


def track_layer_data(lineage: Lineage, rows: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
    cells = lineage.cells
    track, parent = cells["track_id"][rows], cells["parent"][rows]
    # napari allocates by the largest id, so huge imported ids are replaced; the feature keeps the real one.
    known, compact = np.unique(track, return_inverse=True)
    shown = known if known.max(initial=0) < 10**6 else np.arange(1, len(known) + 1)
    mother = cells["track_id"][parent]
    joins = (parent >= 0) & (mother != track) & np.isin(mother, known)
    graph = dict(zip(shown[compact[joins]].tolist(), shown[np.searchsorted(known, mother[joins])][:, None].tolist()))
    features = pd.DataFrame(
        {"track": track, "lineage_id": cells["lineage_id"][rows], "clone": hue_of(cells["lineage_id"][rows])}
    )
    options = {"features": features, "graph": graph, "colormaps_dict": {"clone": CLONE_COLORS}, "color_by": "clone"}
    return np.c_[shown[compact], coordinates(lineage, rows)], options
