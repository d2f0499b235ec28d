"""A 3 x 3 convolution in under half the multiplications (Lavin and Gray 2016).

Each band of 8 rows is transformed down its columns, so that its 6 rows of output take 8 one-row
convolutions instead of 18: ``out = A [(G kernel) * (B band)]``.
"""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import as_strided

ROWS = 6  # of output, from one band
BAND = ROWS + 2
BLOCK = 150_000  # numbers in one block of patches, which then stays in the processor's cache
POINTS = (0, 1, -1, 2, -2, 0.5, -0.5)


def _evaluation(terms: int) -> np.ndarray:
    """From a polynomial's coefficients to its values at `POINTS`, and at infinity (Toom-Cook)."""
    return np.r_[np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1:]]


OF_KERNEL = _evaluation(3).astype(np.float32)  # G
OF_BAND = np.linalg.inv(_evaluation(BAND)).T.astype(np.float32)  # B
TO_ROWS = _evaluation(ROWS).T.astype(np.float32)  # A


def convolve(
    image: np.ndarray, kernel: np.ndarray, finish: Callable[[np.ndarray], None]
) -> np.ndarray:
    """An image (Y, X, channels in) with zeros around it, by a kernel (3, 3, in, out).

    `finish` changes some whole rows of the output in place, while they are still in the cache.
    """
    height, width, channels = image.shape
    count = -(-height // ROWS)
    step = min(count, max(1, BLOCK // (BAND * width * 3 * channels)))
    padded = np.zeros((step * ROWS + 2, width + 2, channels), np.float32)
    transformed = np.empty((step, BAND, padded[0].size), np.float32)
    row, pixel, number = padded.strides
    bands = as_strided(padded, transformed.shape, (ROWS * row, row, number))
    shape = (BAND, step, width, 3 * channels)
    patches = as_strided(transformed, shape, (row, BAND * row, pixel, number))
    kernels = (OF_KERNEL @ kernel.reshape(3, -1)).reshape(BAND, 3 * channels, -1)
    outputs = np.empty((count, ROWS, width * kernel.shape[-1]), np.float32)
    for first in range(0, count, step):
        block = outputs[first : first + step]
        above = int(first == 0)  # the row of zeros
        rows = image[first * ROWS - 1 + above : (first + step) * ROWS + 1]
        padded[above : above + len(rows), 1:-1] = rows
        padded[above + len(rows) :] = 0
        np.matmul(OF_BAND, bands, out=transformed)
        products = np.ascontiguousarray(patches).reshape(BAND, -1, 3 * channels) @ kernels
        by_band = products.reshape(BAND, step, -1).swapaxes(0, 1)
        np.matmul(TO_ROWS, by_band[: len(block)], out=block)
        finish(block)
    return outputs.reshape(count * ROWS, width, -1)[:height]
