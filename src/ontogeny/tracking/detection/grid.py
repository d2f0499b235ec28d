"""Resample a plane, and find its peaks."""

import cv2
import numpy as np
from scipy.spatial import cKDTree

from ontogeny.filters import peak_offset


def shrink(plane: np.ndarray, factor: float | np.ndarray) -> np.ndarray:
    """Resample by `factor`, one number or (y, x), to whole pixels."""
    size = np.maximum(np.round(np.array(plane.shape) / factor), 1).astype(int)
    if (size == plane.shape).all():
        return plane
    return cv2.resize(
        plane,
        size[::-1].tolist(),
        interpolation=cv2.INTER_AREA if np.min(factor) > 1 else cv2.INTER_CUBIC,
    )


def deviation(values: np.ndarray) -> float:
    """The standard deviation of the noise, from the median absolute deviation."""
    return 1.48 * float(np.median(np.abs(values - np.median(values))))


def local_maxima(response: np.ndarray, above: float, reach: int = 2) -> np.ndarray:
    """Positions (y, x) of a plane's peaks, to a fraction of a pixel, highest first."""
    peaks = np.argwhere(
        (response == cv2.dilate(response, np.ones((2 * reach + 1,) * 2, np.uint8)))
        & (response > above)
    )
    y, x = peaks[np.argsort(-response[tuple(peaks.T)], kind="stable")].T
    padded = np.pad(response, 1, "reflect")
    offsets = []
    for before, after in (
        (padded[y, x + 1], padded[y + 2, x + 1]),
        (padded[y + 1, x], padded[y + 1, x + 2]),
    ):
        offsets.append(peak_offset(before, response[y, x], after))
    return np.c_[y, x] + np.array(offsets).T


def sample(plane: np.ndarray, centres: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The plane's values (N, M) at M (y, x) offsets from each of N centres."""
    y, x = (np.add.outer(centres[:, axis], offsets[:, axis]).astype(np.float32) for axis in (0, 1))
    parts = [  # remap takes at most 32,767 rows
        cv2.remap(
            plane,
            x[at : at + 30_000],
            y[at : at + 30_000],
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )
        for at in range(0, len(x), 30_000)
    ]
    return np.concatenate(parts) if parts else np.empty(x.shape, np.float32)


def without_overlaps(position: np.ndarray, apart: float) -> np.ndarray:
    """Which positions, given best first, remain when each removes those within `apart`."""
    kept = np.ones(len(position), bool)
    pairs = cKDTree(position).query_pairs(apart, output_type="ndarray")
    for better, worse in pairs[np.argsort(pairs[:, 0], kind="stable")].tolist():
        if kept[better]:
            kept[worse] = False
    return kept
