"""Label images whose values are track ids."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ontogeny.lineage.model import Lineage
from ontogeny.stack import LazyFrames, Stack
from ontogeny.tracking.detection.masks import cell_labels


def tracked_masks(lineage: Lineage, masks: Stack) -> Stack:
    """The user's masks, lazily relabelled by track. A deleted cell is erased; an added one has no mask."""
    cells = lineage.cells[lineage.present & (lineage.cells["label"] > 0)]
    rows_in = pd.Series(cells["t"]).groupby(cells["t"]).indices
    axes = "".join(axis for axis in "ZYX" if axis in masks.axes)
    shape = [masks.size(axis) for axis in axes]

    def read(t: int) -> np.ndarray:
        return _relabel(cell_labels(masks.frame(t)[0]), cells[rows_in.get(t, [])]).reshape(shape)

    return replace(masks, data=LazyFrames(read, (len(masks), *shape), np.uint32), axes="T" + axes, channels=())


def _relabel(labels: np.ndarray, cells: np.ndarray) -> np.ndarray:
    inside, painted = np.flatnonzero(labels), np.zeros(labels.shape, np.uint32)
    ids = pd.Series(cells["track_id"], cells["label"])
    painted.ravel()[inside] = ids[~ids.index.duplicated()].reindex(labels.ravel()[inside], fill_value=0).to_numpy()
    return painted
