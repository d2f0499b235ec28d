"""A lineage as the data of napari's layers. Nothing here needs a viewer."""

from typing import Any

import numpy as np
import pandas as pd
from napari.utils.colormaps import Colormap

from ontogeny.figures.colors import hue_colors, hue_of, track_colors
from ontogeny.gui.placement import Placement
from ontogeny.lineage.model import Lineage

PROJECT = "ontogeny_project"  # key of a layer's metadata: a function that returns the whole project
CLONE_COLORS = Colormap(hue_colors(np.linspace(0, 1, 64)), name="clones")


def placement_of(lineage: Lineage) -> Placement:
    """Where a lineage lies when there are no images to lie on."""
    return Placement.by_steps(
        lineage.calibration.spacing[-lineage.ndim :], lineage.calibration.unit
    )


def coordinates(lineage: Lineage, rows: np.ndarray) -> np.ndarray:
    return np.c_[lineage.cells["t"][rows], lineage.cells["position"][rows, -lineage.ndim :]]


def point_layer_data(lineage: Lineage, rows: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
    """A ring around each cell that has no outline; a white one if the user vouches for it."""
    cells = lineage.cells[rows]
    colors = track_colors(cells["lineage_id"], cells["track_id"])
    features = pd.DataFrame(
        {"cell_id": rows} | {name: cells[name] for name in ("track_id", "lineage_id", "confidence")}
    )
    colors[cells["outline"] > 0, 3] = 0
    colors[cells["pinned"] | cells["checked"]] = (1, 1, 1, 0.6)
    return coordinates(lineage, rows), {
        "features": features,
        "face_color": "transparent",
        "border_color": colors,
    }


def track_layer_data(lineage: Lineage, rows: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
    cells = lineage.cells
    track = cells["track_id"][rows]
    parent = cells["parent"][rows]
    # napari allocates by the largest id, so huge imported ids are replaced; the feature keeps the
    # real one.
    known, compact = np.unique(track, return_inverse=True)
    shown = known if known.max(initial=0) < 10**6 else np.arange(1, len(known) + 1)
    mother = cells["track_id"][parent]
    joins = (parent >= 0) & (mother != track) & np.isin(mother, known)
    graph = dict(
        zip(
            shown[compact[joins]].tolist(),
            shown[np.searchsorted(known, mother[joins])][:, None].tolist(),
        )
    )
    features = pd.DataFrame(
        {
            "track": track,
            "lineage_id": cells["lineage_id"][rows],
            "clone": hue_of(cells["lineage_id"][rows]),
        }
    )
    options = {
        "features": features,
        "graph": graph,
        "colormaps_dict": {"clone": CLONE_COLORS},
        "color_by": "clone",
    }
    return np.c_[shown[compact], coordinates(lineage, rows)], options
