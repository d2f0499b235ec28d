"""Label images whose values are track ids."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ontogeny.calibration import calibrated
from ontogeny.errors import InputError
from ontogeny.lineage.model import Lineage
from ontogeny.stack import LazyFrames, Stack
from ontogeny.tracking.detection.masks import cell_labels, starting_at
from ontogeny.tracking.inputs import as_masks


def has_masks(lineage: Lineage, masks: Stack | None) -> bool:
    """Whether `tracked_masks` has anything to draw."""
    return masks is not None or len(lineage.outlines) > 0


def tracked_masks(lineage: Lineage, masks: Stack | None = None) -> Stack:
    """Draw each cell's outline, filled with its track's number, lazily.

    Parameters
    ----------
    lineage : Lineage
    masks : Stack, optional
        Those that the lineage was made from. Only a lineage of project format 1 needs them, as it
        holds no outlines itself.

    Returns
    -------
    Stack
        (T, [Z,] Y, X), whose values are `track_id`.
    """
    if not has_masks(lineage, masks):
        raise InputError("These cells have no outlines: they came from a table of centres.")
    cells = lineage.cells
    outlines = lineage.outlines
    rows = np.flatnonzero(lineage.present)
    rows_in = pd.Series(rows).groupby(cells["t"][rows]).indices
    shape = lineage.extent
    count = max(lineage.frames[1] + 1, lineage.run.movie_length)
    if masks is not None:
        masks = starting_at(as_masks(masks, None), lineage.run.first_mask)
        shape = masks.frame_shape[1:]
        count = len(masks)

    def read(t: int) -> np.ndarray:
        here = cells[rows[rows_in.get(t, [])]]
        image = np.zeros(shape, np.uint32)
        in_masks_only = here[(here["outline"] == 0) & (here["label"] > 0)]
        if masks is not None and len(in_masks_only):
            image = _relabel(cell_labels(masks.frame(t)[0]), in_masks_only)
        outlines.paint(image, here["outline"], here["track_id"])
        return image[0] if shape[0] == 1 else image

    axes = "TYX" if shape[0] == 1 else "TZYX"
    data = LazyFrames(read, (count, *shape[1 - len(axes) :]), np.uint32)
    if masks is not None:
        return replace(masks, data=data, axes=axes, channels=(), colors=())
    return calibrated(Stack(data, axes), lineage.calibration)


def _relabel(labels: np.ndarray, cells: np.ndarray) -> np.ndarray:
    inside = np.flatnonzero(labels)
    track_of = pd.Series(cells["track_id"], cells["label"])
    track_of = track_of[~track_of.index.duplicated()]
    painted = np.zeros(labels.shape, np.uint32)
    painted.ravel()[inside] = track_of.reindex(labels.ravel()[inside], fill_value=0).to_numpy()
    return painted
