"""Touching detections that may be one cell or two. Where a frame cannot tell, those before and after it vote."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

VOTES = {-2: 0.7, -1: 1.0, 1: 1.0, 2: 0.7}  # log odds, by frames away
FOR_ONE = 0.6  # a vote for one cell counts less, as the second may only have been missed
REACH = 0.6  # diameters
FAINTEST_VOTER = -1.0  # its score
VOTINGS = 2


class Pairs(NamedTuple):
    """Of a frame's candidates, the last M are the wholes that these pairs of the others would make."""

    parts: np.ndarray  # (M, 2)
    two: np.ndarray  # log odds that the parts are two cells

    def among(self, wanted: np.ndarray) -> tuple[np.ndarray, "Pairs"]:
        """The candidates to keep, which are the `wanted` ones and their parts, and the pairs among those."""
        kept, whole = wanted.copy(), wanted[len(wanted) - len(self.two) :]
        kept[self.parts[whole]] = True
        return kept, Pairs((np.cumsum(kept) - 1)[self.parts[whole]], self.two[whole])


NO_PAIRS = Pairs(np.empty((0, 2), int), np.empty(0))


def settle_pairs(frames: Sequence[tuple[np.ndarray, Pairs]], unit: np.ndarray) -> np.ndarray:
    """The cells of all frames, with either the parts or the whole of each pair. `unit` is a diameter on each axis."""
    cells = np.concatenate([found for found, _ in frames])
    bounds = np.cumsum([0, *(len(found) for found, _ in frames)])
    parts = np.concatenate([pairs.parts + start for start, (_, pairs) in zip(bounds, frames)])
    whole = np.concatenate([np.arange(end - len(pairs.two), end) for end, (_, pairs) in zip(bounds[1:], frames)])
    two = np.concatenate([pairs.two for _, pairs in frames])
    kept = _choose(len(cells), whole, parts, two)
    for _ in range(VOTINGS if len(whole) and len(frames) > 1 else 0):
        voters = np.flatnonzero(kept & (cells["score"] > FAINTEST_VOTER))
        kept = _choose(len(cells), whole, parts, two + _votes(cells, voters, whole, parts, unit))
    return cells[kept]


def _choose(count: int, whole: np.ndarray, parts: np.ndarray, two: np.ndarray) -> np.ndarray:
    """The surest joins go first, and a part joins only once."""
    kept = np.ones(count, bool)
    kept[whole] = False
    surest = np.argsort(two, kind="stable")[: (two < 0).sum()]
    for joined, (first, second) in zip(whole[surest].tolist(), parts[surest].tolist()):
        if kept[first] and kept[second]:
            kept[first], kept[second], kept[joined] = False, False, True
    return kept


def _votes(cells: np.ndarray, voters: np.ndarray, whole: np.ndarray, parts: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """A frame votes for two if each part has a cell of its own there, and for one if only the whole has."""
    place = np.c_[cells["t"], cells["position"] / unit]
    tree, total = cKDTree(place[voters], balanced_tree=False), np.zeros(len(whole))
    for ahead, weight in VOTES.items():
        found = tree.query(place[np.c_[whole, parts]] + [ahead, 0, 0, 0], distance_upper_bound=REACH)[1]
        two = (found[:, 1:] < tree.n).all(axis=1) & (found[:, 1] != found[:, 2])
        total += weight * np.where(two, 1, -FOR_ONE * (found[:, 0] < tree.n))
    return total
