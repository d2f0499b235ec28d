"""Discs, and squares around them."""

from functools import cache

import cv2
import numpy as np


@cache
def disc(radius: int) -> np.ndarray:
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return (np.hypot(y, x) <= radius + 0.4).astype(np.uint8)


@cache
def radii(width: int) -> np.ndarray:
    """Each pixel's distance from the middle of a square image, as a fraction of its width."""
    offsets = (np.arange(width, dtype=np.float32) - (width - 1) / 2) / width
    return np.hypot(offsets[:, None], offsets)


def crop_square(plane: np.ndarray, centre: np.ndarray, half_width: float, width: int) -> np.ndarray:
    """Resample the square around `centre` (y, x) to `width` pixels."""
    step = 2 * half_width / width
    corner = centre - step * (width - 1) / 2
    to_source = np.array([[step, 0, corner[1]], [0, step, corner[0]]])
    return cv2.warpAffine(
        plane, to_source, (width, width), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )
