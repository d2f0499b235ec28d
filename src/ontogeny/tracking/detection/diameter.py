"""Read the kind of contrast, and the cells' diameter, from a few frames."""

from collections.abc import Sequence

import cv2
import numpy as np

from ontogeny.errors import InputError
from ontogeny.tracking.detection.grid import local_maxima, shrink

SMALLEST, PER_OCTAVE = 4.0, 4
LARGEST = 0.2  # of the frame's shorter side; sizes are sought up to the next power of two
RIM_FACTOR = 1.45  # a brightfield cell's whole width over that of its centre
SURELY_BRIGHTFIELD, SURELY_GLOWING = 2.5, 8.0  # how far the brightest detail outdoes the darkest


def glows(planes: Sequence[np.ndarray]) -> bool:
    """Whether cells are only ever brighter than their background, with no dark rim or centre."""
    bright, dark = [], []
    for plane in planes:
        small = cv2.GaussianBlur(shrink(plane, max(1, max(plane.shape) / 700)), (0, 0), 1)
        coarse = cv2.medianBlur(shrink(small, max(small.shape) / 12), 5)
        detail = small - np.minimum(cv2.resize(coarse, small.shape[::-1]), np.percentile(small[::2, ::2], 60))
        low, middle, high = np.percentile(detail[::2, ::2], [0.05, 30, 99.95])
        bright.append(high - middle)
        dark.append(middle - low)
    lopsided = np.sum(bright) / (np.sum(dark) + 1e-30)
    if (
        SURELY_BRIGHTFIELD < lopsided < SURELY_GLOWING
    ):  # bright rims and walls can outshine dark centres: see which kind of spot prevails
        return _commonest_size([planes[-1]]) > _commonest_size([-planes[-1]])
    return bool(lopsided >= SURELY_GLOWING)


def estimate_diameter(planes: Sequence[np.ndarray], glowing: bool) -> float:
    """The width of the round things that carry most of the contrast, from peaks in scale space."""
    views = [[np.sqrt(plane - plane.min()) for plane in planes]] if glowing else [list(planes), [-p for p in planes]]
    support, size = max(map(_commonest_size, views))
    if not support:
        raise InputError("No cells were found from which to estimate a diameter. Check the channel, or give one.")
    return round(size * (1 if glowing else RIM_FACTOR), 1)


def _commonest_size(planes: list[np.ndarray]) -> tuple[float, float]:
    """The weight of the bright spots of the commonest size, and that size."""
    sizes, weights = np.concatenate([_blobs(plane) for plane in planes]).T
    if not len(sizes):
        return 0.0, 0.0
    order = np.argsort(sizes)
    typical = sizes[order][np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)]
    return float(weights[np.abs(np.log(sizes / typical)) < 0.3].sum()), float(typical)


def _blobs(plane: np.ndarray) -> np.ndarray:
    """Rows of (diameter, weight)."""
    found = [np.empty((0, 2))]
    for octave in range(max(1, int(np.ceil(np.log2(LARGEST * min(plane.shape) / SMALLEST))))):
        small = shrink(plane, 2**octave)
        sigmas = SMALLEST / np.sqrt(8) * 2 ** (np.arange(-1, PER_OCTAVE + 1) / PER_OCTAVE)
        responses = np.array([_roundness(small, sigma) for sigma in sigmas])
        for level in range(1, PER_OCTAVE + 1):
            y, x = np.rint(local_maxima(responses[level], 0.05 * responses.max() + 1e-20, 1)).astype(int).T
            strength = responses[level, y, x][responses[:, y, x].argmax(axis=0) == level]
            diameter = sigmas[level] * np.sqrt(8) * 2**octave
            found.append(np.c_[np.full(len(strength), diameter), strength.astype(float) ** 3 * diameter])
    return np.concatenate(found)


def _roundness(plane: np.ndarray, sigma: float) -> np.ndarray:
    """The weaker of the two downward curvatures, scaled so that sizes compare: an edge or a wall scores nothing."""
    blurred = cv2.GaussianBlur(plane, (0, 0), sigma)
    yy, xx, yx = (cv2.Sobel(blurred, -1, dx, dy) for dx, dy in ((0, 2), (2, 0), (1, 1)))
    return (-(yy + xx) / 2 - cv2.magnitude((yy - xx) / 2, yx)) * np.float32(sigma**2)
