"""Fine texture, such as the number and size of nuclei. It needs no registration.

This is a small scattering transform (Bruna and Mallat 2013): the mean amplitude of the image at
each scale, and how that amplitude itself varies at each coarser scale.
"""

import math
from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np

from ontogeny.ordering.prepare.discs import radii

WIDTH = 192  # pixels
SCALES = 5
FIELD = 0.48  # of the width. Corners are left out: earlier rotation may have filled them.


def texture_of(square: np.ndarray) -> np.ndarray:
    """Logarithms, which do not depend on the gain. `square` is `WIDTH` pixels across."""
    amplitudes = list(_amplitudes(square, SCALES))
    first = np.array([_log_mean(amplitude) for amplitude in amplitudes])
    second = [
        _log_mean(band) - first[scale]
        for scale, amplitude in enumerate(amplitudes[:-1])
        for band in _amplitudes(cv2.pyrDown(amplitude), SCALES - 1 - scale)
    ]
    return np.r_[first - first.mean(), second].astype(np.float32)


def _amplitudes(plane: np.ndarray, count: int) -> Iterator[np.ndarray]:
    """Of a Laplacian pyramid, finest first."""
    for _ in range(count):
        smaller = cv2.pyrDown(plane)
        yield cv2.absdiff(plane, cv2.pyrUp(smaller))
        plane = smaller


def _log_mean(amplitude: np.ndarray) -> float:
    return math.log(cv2.mean(amplitude, _field(len(amplitude)))[0] + 1e-20)


@cache
def _field(width: int) -> np.ndarray:
    return (radii(width) < FIELD).view(np.uint8)
