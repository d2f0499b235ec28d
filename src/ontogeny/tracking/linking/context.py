"""What a provisional solution says about each cell's past, future and neighbours."""

from typing import NamedTuple

import numpy as np

from ontogeny.lineage.cells import child_counts, follow, predecessors, successors
from ontogeny.tracking.linking.scene import Scene

MEMORY = 4  # steps over which a cell's own speed is averaged
FADE = 0.7  # of each step's weight against the next
BORROWED = 0.3  # the weight of the neighbours' speed, which stands in where a track is short
LONG_STEP = 4  # times the usual one: such a neighbour's step counts half
NO_NEIGHBOUR = 1e-3  # the weight of the whole movie's speed, for a cell that is alone


class Context(NamedTuple):
    """One row per cell. Rows of other cells are -1 for none; steps are in diameters a frame."""

    parent: np.ndarray
    before: np.ndarray  # the previous row of the same track
    after: np.ndarray
    head: np.ndarray  # the first row of the track
    tail: np.ndarray
    children: np.ndarray  # how many
    step_in: np.ndarray  # 0 where there is none
    step_out: np.ndarray
    flow: np.ndarray  # the neighbours' mean next step
    speed_before: np.ndarray  # the mean length of the cell's last few steps
    speed_after: np.ndarray
    speed_around: np.ndarray  # of the neighbours' next steps

    @property
    def born(self) -> np.ndarray:
        """Whether a row is the first of a daughter."""
        return (self.parent >= 0) & (self.before < 0)


def read_context(scene: Scene, parent: np.ndarray) -> Context:
    before = predecessors(parent)
    after = successors(parent)
    elapsed = scene.elapsed(before, slice(None))[:, None]
    step_in = np.where(
        before[:, None] >= 0, (scene.position - scene.position.take(before, 0)) / elapsed, 0
    )
    step_out = np.where(after[:, None] >= 0, step_in.take(after, 0), 0)
    length_in = norms(step_in)
    length_out = norms(step_out)
    usual = float(np.median(length_in[before >= 0])) if (before >= 0).any() else 0.0

    # Near neighbours count most. Long steps count little, as they are the likeliest to be wrong.
    distance, neighbour = scene.neighbours
    trust = (after >= 0) / (1 + np.square(length_out / (LONG_STEP * usual + 1e-9)))
    weight = trust[neighbour] / (1 + distance)
    total = weight.sum(axis=1) + NO_NEIGHBOUR
    flow = np.stack([dots(weight, axis[neighbour]) for axis in step_out.T], axis=1) / total[:, None]
    around = (dots(weight, length_out[neighbour]) + NO_NEIGHBOUR * usual) / total
    return Context(
        parent=parent,
        before=before,
        after=after,
        head=follow(before),
        tail=follow(after),
        children=child_counts(parent),
        step_in=step_in,
        step_out=step_out,
        flow=flow,
        speed_before=_recent_speed(length_in, before, around),
        speed_after=_recent_speed(length_out, after, around),
        speed_around=around,
    )


def _recent_speed(length: np.ndarray, onward: np.ndarray, fallback: np.ndarray) -> np.ndarray:
    """A fading mean of `length` along the track, in the direction of `onward`."""
    total = BORROWED * fallback
    count = np.full(len(length), BORROWED)
    row = np.arange(len(length))
    for age in range(MEMORY):
        weight = (onward[row] >= 0) * FADE**age
        total = total + weight * length[row]
        count = count + weight
        row = np.where(onward[row] >= 0, onward[row], row)
    return total / count


def dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The dot product of each pair of rows."""
    return np.einsum("ij,ij->i", first, second)


def norms(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(dots(vectors, vectors))
