"""Detectors work on a grid on which a cell has a fixed width, whatever the camera."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from ontogeny.tracking.detection.pairs import NO_PAIRS, Pairs

WIDTH = 13.0  # of a cell, in working pixels
MOST_ENLARGED = 2.5


class Grid(NamedTuple):
    volume: np.ndarray  # (Z, Y, X) float32
    factor: np.ndarray  # raw pixels per working pixel, along each axis
    z_step: float  # between slices, in working pixels

    def to_raw(self, position: np.ndarray) -> np.ndarray:
        return (position + 0.5) * self.factor - 0.5

    def from_raw(self, position: np.ndarray) -> np.ndarray:
        return (position + 0.5) / self.factor - 0.5

    def blur(self, volume: np.ndarray, sigma: float) -> np.ndarray:
        size = (2 * int(3 * sigma + 0.5) + 1,) * 2
        planes = each_plane(lambda plane: cv2.GaussianBlur(plane, size, sigma), volume)
        return ndimage.gaussian_filter1d(planes, sigma / self.z_step, axis=0) if len(planes) > 1 else planes


class Candidates(NamedTuple):
    """Possible cells on a working grid."""

    position: np.ndarray  # (N, 3)
    strength: np.ndarray  # in the detector's own units
    noise: float  # the strength that noise alone reaches
    appearance: np.ndarray | None = None  # where the detector outlines its cells
    radius: np.ndarray | None = None  # likewise
    pairs: Pairs = NO_PAIRS


def each_plane(work: Callable[[np.ndarray], np.ndarray], volume: np.ndarray) -> np.ndarray:
    """Stack `work` of each slice. A 2D frame is not copied."""
    return work(volume[0])[None] if len(volume) == 1 else np.array([work(plane) for plane in volume])


def working_grid(volume: np.ndarray, diameter: float, aspect: np.ndarray) -> Grid:
    scale = max(diameter / WIDTH, 1 / MOST_ENLARGED)
    planes = each_plane(lambda plane: shrink(plane, scale / aspect[1:]), volume)
    binned = max(1, min(int(scale / aspect[0]), len(planes)))
    if binned > 1:
        planes = planes[: len(planes) // binned * binned].reshape(-1, binned, *planes.shape[1:]).mean(axis=1)
    factor = np.array([binned, *np.divide(volume.shape[1:], planes.shape[1:])])
    return Grid(planes, factor, binned * aspect[0] / scale)


def shrink(plane: np.ndarray, factor: float | np.ndarray) -> np.ndarray:
    """Resample by `factor`, one number or (y, x), to whole pixels."""
    size = np.maximum(np.round(np.array(plane.shape) / factor), 1).astype(int)
    if (size == plane.shape).all():
        return plane
    return cv2.resize(
        plane, size[::-1].tolist(), interpolation=cv2.INTER_AREA if np.min(factor) > 1 else cv2.INTER_CUBIC
    )


def deviation(values: np.ndarray) -> float:
    """The standard deviation of the noise, from the median absolute deviation."""
    return 1.48 * float(np.median(np.abs(values - np.median(values))))


def local_maxima(response: np.ndarray, above: float, reach: int = 2) -> np.ndarray:
    """Positions (y, x) of a plane's peaks, to a fraction of a pixel, highest first."""
    peaks = np.argwhere(
        (response == cv2.dilate(response, np.ones((2 * reach + 1,) * 2, np.uint8))) & (response > above)
    )
    y, x = peaks[np.argsort(-response[tuple(peaks.T)], kind="stable")].T
    padded = np.pad(response, 1, "reflect")
    offsets = []
    for before, after in ((padded[y, x + 1], padded[y + 2, x + 1]), (padded[y + 1, x], padded[y + 1, x + 2])):
        offsets.append(0.5 * (before - after) / np.minimum(before - 2 * response[y, x] + after, -1e-20))
    return np.c_[y, x] + np.array(offsets).T


def sample(plane: np.ndarray, centres: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The plane's values (N, M) at M (y, x) offsets from each of N centres."""
    y, x = (np.add.outer(centres[:, axis], offsets[:, axis]).astype(np.float32) for axis in (0, 1))
    parts = [  # remap takes at most 32,767 rows
        cv2.remap(plane, x[at : at + 30_000], y[at : at + 30_000], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        for at in range(0, len(x), 30_000)
    ]
    return np.concatenate(parts) if parts else np.empty(x.shape, np.float32)


def without_overlaps(position: np.ndarray, apart: float) -> np.ndarray:
    """Which of the positions, given best first, are left when each removes those within `apart` of it."""
    kept = np.ones(len(position), bool)
    pairs = cKDTree(position).query_pairs(apart, output_type="ndarray")
    for better, worse in pairs[np.argsort(pairs[:, 0], kind="stable")].tolist():
        if kept[better]:
            kept[worse] = False
    return kept
