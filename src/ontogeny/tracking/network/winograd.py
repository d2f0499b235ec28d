"""A 3 x 3 convolution in under half the multiplications (Lavin and Gray 2016).

Each band of 8 rows is transformed down its columns, so that its 6 rows of output take 8 one-row
convolutions instead of 18: ``out = A [(G kernel) * (B band)]``.
"""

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


def convolve(image: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """An image (Y, X, channels in) with zeros around it, by a kernel (3, 3, in, out)."""
    height, width, channels = image.shape
    count = -(-height // ROWS)
    padded = np.zeros((count * ROWS + 2, width + 2, channels), np.float32)
    padded[1 : height + 1, 1:-1] = image
    row, pixel, number = padded.strides
    bands = as_strided(padded, (count, BAND, padded[0].size), (ROWS * row, row, number))
    kernels = (OF_KERNEL @ kernel.reshape(3, -1)).reshape(BAND, 3 * channels, -1)
    outputs = np.empty((count, ROWS, width * kernel.shape[-1]), np.float32)
    step = max(1, BLOCK // (BAND * width * 3 * channels))
    for first in range(0, count, step):
        rows = OF_BAND @ bands[first : first + step]
        shape = (BAND, len(rows), width, 3 * channels)
        patches = as_strided(rows, shape, (row, BAND * row, pixel, number))
        products = np.ascontiguousarray(patches).reshape(BAND, -1, 3 * channels) @ kernels
        by_band = products.reshape(BAND, len(rows), -1).swapaxes(0, 1)
        np.matmul(TO_ROWS, by_band, out=outputs[first : first + step])
    return outputs.reshape(count * ROWS, width, -1)[:height]
