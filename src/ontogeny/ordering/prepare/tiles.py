"""Prepared snapshots: what the algorithm sees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

MOST_GAIN = 100


class Tile(NamedTuple):
    """One snapshot, cropped square around its specimen. Lengths are in thumbnail pixels."""

    planes: np.ndarray  # (feature, Z, S, S), or (feature, 1, 1, X) for a ring profile
    centre: np.ndarray  # (y, x)
    half_width: float
    brightness: float
    elongation: complex = 0j  # of its outline; see `specimen.elongation`


@dataclass(frozen=True)
class Tiles:
    """The tiles of a set of snapshots, field by field."""

    planes: np.ndarray
    centres: np.ndarray
    half_widths: np.ndarray
    brightness: np.ndarray
    elongations: np.ndarray
    channels: Sequence[int]  # the one behind each feature
    textures: np.ndarray | None = None  # (N, C, features), where the method uses them

    @classmethod
    def gather(cls, tiles: Sequence[Tile], channels: Sequence[int]) -> "Tiles":
        planes, centres, half_widths, brightness, elongations = map(np.array, zip(*tiles))
        return cls(planes, centres, half_widths, brightness, elongations, channels)

    def __len__(self) -> int:
        return len(self.planes)

    def __getitem__(self, rows: np.ndarray | slice) -> "Tiles":
        return replace(
            self,
            planes=self.planes[rows],
            centres=self.centres[rows],
            half_widths=self.half_widths[rows],
            brightness=self.brightness[rows],
            elongations=self.elongations[rows],
            textures=None if self.textures is None else self.textures[rows],
        )

    @property
    def are_profiles(self) -> bool:
        return self.planes.shape[-2] == 1

    def of_channels(self, channels: Sequence[int]) -> np.ndarray:
        """The planes that were made from these channels."""
        wanted = np.isin(self.channels, channels)
        return self.planes if wanted.all() else self.planes[:, wanted]

    def with_brightness(self) -> "Tiles":
        """Put back the brightness that the preparation took out."""
        gain = (self.brightness / (self.brightness.mean() + 1e-30)).clip(0, MOST_GAIN)
        gain = gain.astype(self.planes.dtype)[:, None, None, None, None]
        return replace(self, planes=self.planes * gain)
