"""The paper's linking: a Kalman filter per cell, then track merging into a genealogy."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ontogeny.errors import InputError
from ontogeny.lineage.cells import child_counts
from ontogeny.progress import Progress, steps
from ontogeny.tracking.linking.events import Constraints
from ontogeny.tracking.linking.optimise import Solution, assess
from ontogeny.tracking.linking.scene import Scene
from ontogeny.tracking.paper.merging import genealogy

COAST = 2  # frames
GATE = 1.0  # diameters from the prediction
MOST_CELLS = 5000  # in one frame: the assignment is dense
ADVANCE = np.array([[1.0, 1.0], [0.0, 1.0]])  # position and velocity, along each axis
PROCESS_NOISE = np.diag([0.2, 0.03]) ** 2
MEASUREMENT_NOISE = 0.1**2


def link_by_kalman(
    scene: Scene, constraints: Constraints, seconds: float, progress: Progress
) -> Solution:
    """No step of this takes long, so `seconds` is not read."""
    if np.bincount(scene.t).max() > MOST_CELLS:
        raise InputError(
            f"The paper's method takes up to {MOST_CELLS:,} cells a frame. Use the automatic one."
        )
    forced = constraints.parent[constraints.fixed]
    is_sure = np.isposinf(scene.score) | np.isin(np.arange(len(scene)), forced)
    parent, present = genealogy(scene, _filter(scene, progress), is_sure)
    banned = np.isin(
        parent * len(scene) + np.arange(len(scene)), constraints.forbidden @ [len(scene), 1]
    )
    taken = constraints.closed[parent] | (
        np.isin(parent, forced) & (child_counts(parent)[parent] == 1)
    )
    parent = np.where(constraints.fixed, constraints.parent, np.where(banned | taken, -1, parent))
    return assess(scene, parent, present)


def _filter(scene: Scene, progress: Progress) -> np.ndarray:
    parent = np.full(len(scene), -1)
    order = np.argsort(scene.t, kind="stable")
    times, starts = np.unique(scene.t[order], return_index=True)
    last = np.empty(0, int)
    state = np.empty((0, 2, scene.position.shape[1]))
    covariance = np.empty((0, 2, 2))
    for frame, rows in enumerate(steps(np.split(order, starts[1:]), "Linking", progress)):
        alive = times[frame] - scene.t[last] <= COAST + 1
        last = last[alive]
        state = state[alive]
        covariance = covariance[alive]
        for _ in range(min(COAST + 1, times[frame] - times[frame - 1])):
            state = ADVANCE @ state
            covariance = ADVANCE @ covariance @ ADVANCE.T + PROCESS_NOISE
        distance = cdist(state[:, 0], scene.position[rows]) + GATE * (
            scene.well[last, None] != scene.well[rows]
        )
        gate = min(GATE, scene.max_step)
        tracks, seen = linear_sum_assignment(np.square(np.minimum(distance, gate)))
        tracks, seen = (index[distance[tracks, seen] < gate] for index in (tracks, seen))
        gain = covariance[tracks, :, :1] / (covariance[tracks, :1, :1] + MEASUREMENT_NOISE)
        state[tracks] += gain * (scene.position[rows[seen]] - state[tracks, 0])[:, None]
        covariance[tracks] -= gain * covariance[tracks, :1]
        parent[rows[seen]] = last[tracks]
        last[tracks] = rows[seen]
        new = np.delete(rows, seen)
        last = np.r_[last, new]
        state = np.r_[state, np.stack([scene.position[new], 0 * scene.position[new]], axis=1)]
        covariance = np.r_[
            covariance, np.tile(np.diag([MEASUREMENT_NOISE, 0.1**2]), (len(new), 1, 1))
        ]
    return parent
