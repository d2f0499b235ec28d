"""What a provisional solution says about each cell's past, future and neighbours."""

from typing import NamedTuple

import numpy as np

from ontogeny.lineage.cells import child_counts, follow, predecessors, successors
from ontogeny.tracking.linking.scene import Scene

MEMORY = 4  # steps over which a cell's own pace is averaged
FADE = 0.7  # of each step's weight against the next
BORROWED = 0.3  # the weight of the neighbours' pace, which stands in where a track is short


class Context(NamedTuple):
    parent: np.ndarray
    before: np.ndarray  # previous row of the track, or -1
    after: np.ndarray
    step_in: np.ndarray  # per frame; 0 where there is none
    step_out: np.ndarray
    flow: np.ndarray  # the neighbours' mean next step
    pace_before: np.ndarray  # mean length of the cell's last few steps
    pace_after: np.ndarray
    pace_around: np.ndarray  # of the neighbours' next steps, less their flow
    head: np.ndarray  # first row of the track
    tail: np.ndarray
    children: np.ndarray

    @property
    def born(self) -> np.ndarray:
        """Whether a row is the first of a daughter."""
        return (self.parent >= 0) & (self.before < 0)


def read_context(scene: Scene, parent: np.ndarray) -> Context:
    before, after = predecessors(parent), successors(parent)
    elapsed = np.maximum(scene.t - scene.t[before], 1)[:, None]
    step_in = np.where(before[:, None] >= 0, (scene.position - scene.position[before]) / elapsed, 0)
    step_out = np.where(after[:, None] >= 0, step_in[after], 0)
    length_in, length_out = norms(step_in), norms(step_out)
    usual = float(np.median(length_in[before >= 0])) if (before >= 0).any() else 0.0
    distance, neighbour = scene.neighbours
    # Long steps count for little: they are the likeliest to be wrong.
    weight = ((after >= 0) / (1 + np.square(length_out / (4 * usual + 1e-9))))[neighbour] / (1 + distance)
    total = weight.sum(axis=1) + 1e-3
    flow = np.stack([np.einsum("nk,nk->n", weight, axis[neighbour]) for axis in step_out.T], axis=1) / total[:, None]
    around = (np.einsum("nk,nk->n", weight, length_out[neighbour]) + 1e-3 * usual) / total
    paces = _pace(length_in, before, around), _pace(length_out, after, around)
    return Context(
        parent,
        before,
        after,
        step_in,
        step_out,
        flow,
        *paces,
        around,
        follow(before),
        follow(after),
        child_counts(parent),
    )


def _pace(length: np.ndarray, onward: np.ndarray, fallback: np.ndarray) -> np.ndarray:
    total, count, row = BORROWED * fallback, np.full(len(length), BORROWED), np.arange(len(length))
    for age in range(MEMORY):
        weight = (onward[row] >= 0) * FADE**age
        total, count = total + weight * length[row], count + weight
        row = np.where(onward[row] >= 0, onward[row], row)
    return total / count


def norms(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
