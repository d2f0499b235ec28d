"""The paper's linking: a Kalman filter per cell that coasts for two frames, then track merging into a genealogy."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ontogeny.errors import InputError
from ontogeny.lineage.cells import child_counts, follow
from ontogeny.progress import Progress, steps
from ontogeny.tracking.linking.events import Constraints
from ontogeny.tracking.linking.scene import Scene

COAST = 2  # frames
GATE = 1.5  # diameters from the prediction
MERGE_REACH, MERGE_FRAMES = 2.5, 6
SHORTEST_TRACK = 3
MOST_CELLS = 5000  # in one frame: the assignment is dense
ADVANCE = np.array([[1.0, 1.0], [0.0, 1.0]])  # position and velocity, along each axis
PROCESS_NOISE, MEASUREMENT_NOISE = np.diag([0.2, 0.03]) ** 2, 0.1**2


def link_by_kalman(scene: Scene, constraints: Constraints, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's parent, and whether it is kept."""
    if np.bincount(scene.t).max() > MOST_CELLS:
        raise InputError(f"The paper's method takes up to {MOST_CELLS:,} cells a frame. Use the automatic one.")
    parent = _filter(scene, progress)
    track = follow(parent)
    present = (np.bincount(track)[track] >= min(SHORTEST_TRACK, np.ptp(scene.t) + 1)) | np.isposinf(scene.score)
    forced = constraints.parent[constraints.fixed]
    present[forced[forced >= 0]] = True
    parent = _merge_tracks(scene, np.where(present & present[parent], parent, -1), present)
    banned = np.isin(parent * len(scene) + np.arange(len(scene)), constraints.forbidden @ [len(scene), 1])
    taken = constraints.closed[parent] | (np.isin(parent, forced) & (child_counts(parent)[parent] == 1))
    return np.where(constraints.fixed, constraints.parent, np.where(banned | taken, -1, parent)), present


def _filter(scene: Scene, progress: Progress) -> np.ndarray:
    parent, order = np.full(len(scene), -1), np.argsort(scene.t, kind="stable")
    times, starts = np.unique(scene.t[order], return_index=True)
    last = np.empty(0, int)
    state, covariance = np.empty((0, 2, scene.position.shape[1])), np.empty((0, 2, 2))
    for frame, rows in enumerate(steps(np.split(order, starts[1:]), "Linking", progress)):
        alive = times[frame] - scene.t[last] <= COAST + 1
        last, state, covariance = last[alive], state[alive], covariance[alive]
        for _ in range(min(COAST + 1, times[frame] - times[frame - 1])):
            state, covariance = ADVANCE @ state, ADVANCE @ covariance @ ADVANCE.T + PROCESS_NOISE
        distance = cdist(state[:, 0], scene.position[rows]) + GATE * (scene.well[last, None] != scene.well[rows])
        gate = min(GATE, scene.max_step)
        tracks, seen = linear_sum_assignment(np.square(np.minimum(distance, gate)))
        tracks, seen = (index[distance[tracks, seen] < gate] for index in (tracks, seen))
        gain = covariance[tracks, :, :1] / (covariance[tracks, :1, :1] + MEASUREMENT_NOISE)
        state[tracks] += gain * (scene.position[rows[seen]] - state[tracks, 0])[:, None]
        covariance[tracks] -= gain * covariance[tracks, :1]
        parent[rows[seen]], last[tracks] = last[tracks], rows[seen]
        new = np.delete(rows, seen)
        last = np.r_[last, new]
        state = np.r_[state, np.stack([scene.position[new], 0 * scene.position[new]], axis=1)]
        covariance = np.r_[covariance, np.tile(np.diag([MEASUREMENT_NOISE, 0.1**2]), (len(new), 1, 1))]
    return parent


def _merge_tracks(scene: Scene, parent: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Join each new track to the nearest in space and time: one that has ended goes on, one that has not divides."""
    starts = np.flatnonzero(present & (parent < 0) & (scene.t > scene.t.min()))
    children, options = child_counts(parent), list[tuple[float, int, int]]()
    for back in range(1, MERGE_FRAMES + 1):
        distance, source = scene.nearest(starts, -back, 3, min(MERGE_REACH, scene.max_step))
        possible = (source >= 0) & present[source] & ((children[source] == 0) | (back == 1))
        cost = distance + 0.1 * back + 1.0 * (children[source] > 0)
        options += zip(cost[possible], source[possible], np.broadcast_to(starts[:, None], source.shape)[possible])
    for _, end, start in sorted(options):
        if parent[start] < 0 and children[end] < (2 if scene.t[start] - scene.t[end] == 1 else 1):
            parent[start] = end
            children[end] += 1
    return parent
