"""The paper's track merging: by distance in space and time, tracks become a genealogy."""

import numpy as np

from ontogeny.lineage.cells import child_counts, follow, successors
from ontogeny.tracking.linking.scene import Scene

REACH = 2.5  # diameters
LONGEST_LOSS = 20  # frames
FRAME_COST = 0.1  # a frame counts as this many diameters
SHORTEST_TRACK = 3  # frames
SHORTEST_DAUGHTER = 12


def genealogy(
    scene: Scene, parent: np.ndarray, is_sure: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's parent, and whether it is a cell; from the filter's own `parent`."""
    present = _lasting(scene, parent, SHORTEST_TRACK) | is_sure
    parent = _continued(scene, np.where(present & present[parent], parent, -1), present)
    may_be_daughter = _lasting(scene, parent, SHORTEST_DAUGHTER)
    present &= may_be_daughter | is_sure
    parent = np.where(present & present[parent], parent, -1)
    return _divided(scene, parent, present), present


def _lasting(scene: Scene, parent: np.ndarray, frames: int) -> np.ndarray:
    """Whether each cell's track lasts so long, or to the movie's end."""
    track = follow(parent)
    length = np.bincount(track)[track]
    remaining = np.maximum(scene.t.max() + 1 - scene.t[track], SHORTEST_TRACK)
    wanted = np.minimum(remaining, min(frames, np.ptp(scene.t) + 1))
    return length >= wanted


def _starts(scene: Scene, parent: np.ndarray, present: np.ndarray) -> np.ndarray:
    return np.flatnonzero(present & (parent < 0) & (scene.t > scene.t.min()))


def _continued(scene: Scene, parent: np.ndarray, present: np.ndarray) -> np.ndarray:
    """A track that has ended goes on as the nearest one that begins later."""
    starts = _starts(scene, parent, present)
    is_open = present & (successors(parent) < 0)
    options = list[tuple[float, int, int]]()
    for back in range(1, LONGEST_LOSS + 1):
        distance, ends = scene.nearest(starts, -back, 6, min(REACH, scene.max_step))
        row, rank = np.nonzero((ends >= 0) & is_open[ends])
        options += zip(distance[row, rank] + FRAME_COST * back, ends[row, rank], starts[row])
    for _, end, start in sorted(options):
        if parent[start] < 0 and is_open[end]:
            parent[start] = end
            is_open[end] = False
    return parent


def _divided(scene: Scene, parent: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Any other new track is a daughter of the nearest cell in the frame before."""
    starts = _starts(scene, parent, present)
    children = child_counts(parent)
    for start, near in zip(starts, scene.nearest(starts, -1, 4, min(REACH, scene.max_step)).row):
        for mother in near[(near >= 0) & present[near] & (children[near] < 2)][:1]:
            parent[start] = mother
            children[mother] += 1
    return parent
