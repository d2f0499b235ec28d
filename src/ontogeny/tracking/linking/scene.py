"""Detections as the linker sees them, and the links that are worth considering."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ontogeny.tracking.linking.bodies import Bodies
from ontogeny.tracking.linking.shapes import LONGEST, Ellipses, ellipses_of

# How many of its nearest cells each cell may be linked to.
FORWARD = 5
BACKWARD = 3
ACROSS_GAP = 2
SHORTEST_INTERVAL = 0.3  # of the usual one: errors in the centres do not shrink with time
SLENDER = 0.9  # those counts grow with this times the root of the cells' length over width
NEIGHBOURS = 6  # in its own frame, whose motion predicts its own


class Links(NamedTuple):
    """Rows of the earlier and the later cell, sorted by the earlier."""

    source: np.ndarray
    target: np.ndarray


class Nearest(NamedTuple):
    """(cells, count), nearest first. A missing one is infinitely far, in row -1."""

    distance: np.ndarray
    row: np.ndarray


@dataclass(frozen=True, eq=False)
class Scene:
    """Lengths are in cell diameters along every axis, and stage drift is already taken out."""

    t: np.ndarray
    clock: np.ndarray  # the time, in usual intervals between frames
    position: np.ndarray  # (N, 2) or (N, 3)
    appearance: np.ndarray  # (N, APPEARANCE); NaN where unknown
    radius: np.ndarray  # 0 where unknown
    score: np.ndarray
    well: np.ndarray  # cells link only within a well
    margin: np.ndarray  # distance to the edge of the field
    frames: tuple[int, int]  # first and last of the movie
    max_step: float
    max_gap: int
    bodies: Bodies | None = None  # where there are outlines

    def __len__(self) -> int:
        return len(self.t)

    @property
    def ndim(self) -> int:
        return int(self.position.shape[1])

    @cached_property
    def has_looks(self) -> bool:
        return bool(np.isfinite(self.appearance[:, 0]).any())

    @cached_property
    def ellipses(self) -> Ellipses:
        return ellipses_of(self.radius, self.appearance)

    @cached_property
    def _slenderness(self) -> float:
        """At least 1. Rods lie side by side, so many centres are nearer than a daughter's."""
        elongation = np.nan_to_num(self.appearance[:, 3]).clip(0, LONGEST).mean()
        return max(1, SLENDER * ((1 + elongation) / (1 - elongation)) ** 0.25)

    @cached_property
    def _reach(self) -> float:
        return (
            2 * (float(np.ptp(self.position, axis=0).sum()) + self.max_step * (self.max_gap + 2))
            + 1
        )

    @cached_property
    def _tree(self) -> cKDTree:
        return cKDTree(self._laid_out(slice(None), 0), balanced_tree=False, compact_nodes=False)

    def _laid_out(self, rows: np.ndarray | slice, ahead: int) -> np.ndarray:
        """Frames and wells are laid far apart, so that one tree serves the whole movie."""
        points = self.position[rows].copy()
        points[:, -1] += (self.t[rows] - self.frames[0] + ahead) * self._reach
        points[:, -2] += self.well[rows] * self._reach
        return points

    def elapsed(self, source: np.ndarray, target: np.ndarray | slice) -> np.ndarray:
        return np.maximum(self.clock[target] - self.clock[source], SHORTEST_INTERVAL)

    def nearest(self, rows: np.ndarray, ahead: int, count: int, within: float) -> Nearest:
        """The `count` cells nearest to each of `rows`, `ahead` frames on."""
        distance, found = self._tree.query(
            self._laid_out(rows, ahead),
            k=[*range(1, count + 1)],
            distance_upper_bound=min(within, self._reach / 2),
            workers=-1 if len(rows) > 5000 else 1,
        )
        return Nearest(distance, np.where(found < len(self), found, -1))

    @cached_property
    def neighbours(self) -> Nearest:
        """`nearest` within each cell's own frame."""
        distance, found = self.nearest(np.arange(len(self)), 0, NEIGHBOURS + 1, np.inf)
        return Nearest(distance[:, 1:], found[:, 1:])

    @cached_property
    def smallness(self) -> np.ndarray:
        """The logarithm of a typical cell's area over its own; 0 where that is unknown."""
        return -2 * np.log(np.where(self.radius > 0, 2 * self.radius, 1))

    @cached_property
    def steps(self) -> Links:
        """Candidate links between consecutive frames."""
        return self.candidates(np.arange(len(self)), np.arange(len(self)), 1, self.max_step)

    def candidates(self, ends: np.ndarray, starts: np.ndarray, frames: int, within: float) -> Links:
        """Links over `frames`: from `ends` to their nearest cells, and to `starts` from theirs."""
        counts = (FORWARD, BACKWARD) if frames == 1 else (ACROSS_GAP, ACROSS_GAP)
        forward, backward = (round(count * self._slenderness) for count in counts)
        later = self.nearest(ends, frames, forward, within).row.ravel()
        earlier = self.nearest(starts, -frames, backward, within).row.ravel()
        source = np.r_[np.repeat(ends, forward), earlier]
        target = np.r_[later, np.repeat(starts, backward)]
        return self.distinct(source, target)

    def distinct(self, source: np.ndarray, target: np.ndarray) -> Links:
        """Sorted, with each link once, and none that lacks an end."""
        keys = source.astype(np.int64) * len(self) + target
        keys = np.sort(keys[(source >= 0) & (target >= 0)])
        return Links(*np.divmod(keys[np.diff(keys, prepend=-1) > 0], len(self)))
