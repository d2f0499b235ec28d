"""Detections as the linker sees them, and the links that are worth considering."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

FORWARD, BACKWARD, ACROSS_GAP, NEIGHBOURS = 5, 3, 2, 6


class Links(NamedTuple):
    """Rows of the earlier and the later cell, sorted by the earlier."""

    source: np.ndarray
    target: np.ndarray


@dataclass(frozen=True, eq=False)
class Scene:
    """Lengths are in cell diameters along every axis, and stage drift is already taken out."""

    t: np.ndarray
    position: np.ndarray  # (N, 2) or (N, 3)
    appearance: np.ndarray  # (N, APPEARANCE); NaN where unknown
    score: np.ndarray
    well: np.ndarray  # cells link only within a well
    margin: np.ndarray  # distance to the edge of the field
    frames: tuple[int, int]  # first and last of the movie
    max_step: float
    max_gap: int

    def __len__(self) -> int:
        return len(self.t)

    @cached_property
    def _reach(self) -> float:
        return 2 * (float(np.ptp(self.position, axis=0).sum()) + self.max_step * (self.max_gap + 2)) + 1

    @cached_property
    def _tree(self) -> cKDTree:
        return cKDTree(self._laid_out(slice(None), 0), balanced_tree=False, compact_nodes=False)

    def _laid_out(self, rows: np.ndarray | slice, ahead: int) -> np.ndarray:
        """Frames and wells are laid far apart along two axes, so that one tree serves the whole movie."""
        points = self.position[rows].copy()
        points[:, -1] += (self.t[rows] - self.frames[0] + ahead) * self._reach
        points[:, -2] += self.well[rows] * self._reach
        return points

    def nearest(self, rows: np.ndarray, ahead: int, count: int, within: float) -> tuple[np.ndarray, np.ndarray]:
        """Distances and rows (len(rows), count) of the nearest cells `ahead` frames on. Missing ones are -1."""
        within, workers = min(within, self._reach / 2), -1 if len(rows) > 5000 else 1
        distance, found = self._tree.query(self._laid_out(rows, ahead), [*range(1, count + 1)], 0, 2, within, workers)
        return distance, np.where(found < len(self), found, -1)

    @cached_property
    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """`nearest` within each cell's own frame."""
        distance, found = self.nearest(np.arange(len(self)), 0, NEIGHBOURS + 1, np.inf)
        return distance[:, 1:], found[:, 1:]

    @cached_property
    def steps(self) -> Links:
        """Candidate links between consecutive frames."""
        return self.candidates(np.arange(len(self)), np.arange(len(self)), 1, self.max_step)

    def candidates(self, ends: np.ndarray, starts: np.ndarray, frames: int, within: float) -> Links:
        """Links from `ends` to their nearest cells `frames` later, and to `starts` from their nearest before."""
        forward, backward = (FORWARD, BACKWARD) if frames == 1 else (ACROSS_GAP, ACROSS_GAP)
        later = self.nearest(ends, frames, forward, within)[1].ravel()
        earlier = self.nearest(starts, -frames, backward, within)[1].ravel()
        return self.distinct(np.r_[np.repeat(ends, forward), earlier], np.r_[later, np.repeat(starts, backward)])

    def distinct(self, source: np.ndarray, target: np.ndarray) -> Links:
        keys = np.sort((source.astype(np.int64) * len(self) + target)[(source >= 0) & (target >= 0)])
        return Links(*np.divmod(keys[np.diff(keys, prepend=-1) > 0], len(self)))
