"""Prepared snapshots: what the algorithm sees."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Tile(NamedTuple):
    """One snapshot, cropped square around its specimen. Lengths are in thumbnail pixels."""

    planes: np.ndarray  # (feature, Z, S, S), or (feature, 1, 1, X) for a ring profile
    centre: np.ndarray  # (y, x)
    half_width: float
    brightness: float


@dataclass(frozen=True)
class Tiles:
    """The tiles of a set of snapshots, field by field."""

    planes: np.ndarray
    centres: np.ndarray
    half_widths: np.ndarray
    brightness: np.ndarray

    @classmethod
    def gather(cls, tiles: Sequence[Tile]) -> "Tiles":
        return cls(*(np.array(values) for values in zip(*tiles)))

    def __len__(self) -> int:
        return len(self.planes)

    def __getitem__(self, rows: np.ndarray | slice) -> "Tiles":
        return Tiles(self.planes[rows], self.centres[rows], self.half_widths[rows], self.brightness[rows])

    @property
    def are_profiles(self) -> bool:
        return self.planes.shape[-2] == 1
