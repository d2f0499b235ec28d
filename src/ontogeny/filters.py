"""Small image operations that both jobs use."""

import cv2
import numpy as np


def smooth(plane: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur of `sigma` pixels, cut off at three times that."""
    if sigma <= 0:
        return plane
    size = 2 * int(3 * sigma + 0.5) + 1
    return cv2.GaussianBlur(plane, (size, size), sigma)


def peak_offset(before: np.ndarray, top: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Where the parabola through three evenly spaced samples peaks, in samples from the middle.

    >>> float(peak_offset(np.array(1.0), np.array(3.0), np.array(3.0)))
    0.5
    """
    return 0.5 * (before - after) / np.minimum(before - 2 * top + after, -1e-20)
