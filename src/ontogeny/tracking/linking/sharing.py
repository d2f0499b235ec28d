"""Outlines that are not one cell each: two cells in one, and one cell in two."""

import numpy as np

from ontogeny.lineage.outlines import joined_ranges
from ontogeny.tracking.linking.context import Context
from ontogeny.tracking.linking.scene import Links, Scene

TOUCHING = 1.3  # diameters between two centres
LONGEST_SHARING = 30  # frames
SHARING = -3.0  # log weight of hiding for one frame, in an outline whose area does not change
GROWTH_WEIGHT = 4.0  # of the log ratios by which that outline grows, and later shrinks
MOST_GROWTH = 0.6
DURATION_POWER = 1.5
LONGEST_SPLINTER = 5  # frames


def shared_outlines(scene: Scene, context: Context) -> tuple[Links, np.ndarray]:
    """Links from a track that ends in another's outline to one that comes out of it again.

    They rival a death and a later division. Returns them with their log weights.
    """
    frames_on = scene.t[context.after] - scene.t
    ends = np.flatnonzero((context.children == 0) | ((context.after >= 0) & (frames_on > 1)))
    starts = np.flatnonzero((context.before < 0) | (scene.t - scene.t[context.before] > 1))
    ends, into = _with_hosts(scene, ends, 1)
    starts, out_of = _with_hosts(scene, starts, -1)

    # Sorted by host and time, the starts that may follow an end lie in one range.
    span = scene.frames[1] - scene.frames[0] + LONGEST_SHARING + 2
    place = context.head[out_of] * span + scene.t[out_of] - scene.frames[0]
    order = np.argsort(place)
    wanted = context.head[into] * span + scene.t[into] - scene.frames[0]
    first = np.searchsorted(place[order], wanted)
    count = np.searchsorted(place[order], wanted + LONGEST_SHARING) - first
    end = np.repeat(np.arange(len(ends)), count)
    start = order[joined_ranges(first, count)]

    growth = _growth(scene, context.before[into], into)[end]
    growth += _growth(scene, _nearest_child(scene, out_of, starts), out_of)[start]
    hidden = scene.t[starts[start]] - scene.t[ends[end]] - 1
    weight = SHARING + GROWTH_WEIGHT * growth - DURATION_POWER * np.log(hidden)
    return Links(ends[end], starts[start]), weight


def _with_hosts(scene: Scene, rows: np.ndarray, ahead: int) -> tuple[np.ndarray, np.ndarray]:
    """Those that a cell of the frame `ahead` would touch, and that cell."""
    host = scene.nearest(rows, ahead, 1, TOUCHING).row[:, 0]
    return rows[host >= 0], host[host >= 0]


def _nearest_child(scene: Scene, hosts: np.ndarray, besides: np.ndarray) -> np.ndarray:
    """What each host is in the next frame, once the cell `besides` has come out of it."""
    nearest = scene.nearest(hosts, 1, 2, TOUCHING).row
    return np.where(nearest[:, 0] == besides, nearest[:, 1], nearest[:, 0])


def _growth(scene: Scene, alone: np.ndarray, sharing: np.ndarray) -> np.ndarray:
    """The log ratio of an outline's area when it is shared, to that of its cell alone."""
    ratio = (scene.smallness[alone] - scene.smallness[sharing]).clip(-MOST_GROWTH, MOST_GROWTH)
    return np.where(alone >= 0, ratio, 0)


def splinters(scene: Scene, context: Context) -> np.ndarray:
    """Whether each cell is of a short track that comes out of another, and goes back into it."""
    heads = np.flatnonzero((context.before < 0) & (context.children[context.tail] == 0))
    heads = heads[scene.t[context.tail[heads]] - scene.t[heads] < LONGEST_SPLINTER]
    out_of = scene.nearest(heads, -1, 1, TOUCHING).row[:, 0]
    into = scene.nearest(context.tail[heads], 1, 1, TOUCHING).row[:, 0]
    host = context.head[into]
    returns = (context.head[out_of] == host) | (context.parent[host] == out_of)
    return np.isin(context.head, heads[returns & (out_of >= 0) & (into >= 0)])
