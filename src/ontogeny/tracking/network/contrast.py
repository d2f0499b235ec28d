"""Bring any camera's frames to the range of values that the network was trained on."""

import cv2
import numpy as np

BLOCK = 48  # pixels across the squares in which the background is read
BACKGROUND_PERCENTILE = 30
BRIGHT_PERCENTILE = 99.8
DARK_PERCENTILE = 0.5
DEEPEST = 0.08  # of the brightest cells: a darker shadow counts as this
# The unit of brightness is the hypotenuse of these multiples of the noise and of the brightest
# cells.
PER_NOISE = 2.0
PER_BRIGHT = 0.04
MEDIAN_DIFFERENCE = 0.95  # between two pixels of Gaussian noise, in standard deviations


def in_units(volume: np.ndarray, per_shadow: float = 0.0) -> np.ndarray:
    """Of a plane, or of a z-stack whose slices then share one unit."""
    planes = volume.reshape(-1, *volume.shape[-2:])
    signal = np.array([plane - _background(plane) for plane in planes]).reshape(volume.shape)
    sparse = signal[..., ::2, ::2]
    differences = np.abs(np.diff(sparse, axis=-1))
    noise = np.median(differences) / MEDIAN_DIFFERENCE if differences.size else 0
    bright = np.percentile(np.abs(sparse), BRIGHT_PERCENTILE) or np.abs(signal).max()
    shadow = np.clip(-np.percentile(sparse, DARK_PERCENTILE) - 3 * noise, 0, DEEPEST * bright)
    signal /= np.float32(
        np.hypot(PER_NOISE * noise, PER_BRIGHT * bright + per_shadow * shadow) or 1
    )
    return signal


def compressed(signal: np.ndarray) -> np.ndarray:
    """``arcsinh(signal) / 2``, so that dim cells count beside bright ones."""
    levels = signal * signal + np.float32(1)  # in place, this is several times faster than arcsinh
    np.sqrt(levels, out=levels)
    levels += np.abs(signal)
    np.log(levels, out=levels)
    levels /= 2
    return np.copysign(levels, signal, out=levels)


def _background(plane: np.ndarray) -> np.ndarray:
    """A smooth surface through the darker pixels of each block."""
    sparse = plane[::3, ::3]
    rows, columns = (max(1, round(side / BLOCK)) for side in plane.shape)
    height = len(sparse) // rows
    width = sparse.shape[1] // columns
    blocks = sparse[: rows * height, : columns * width].reshape(rows, height, columns, width)
    blocks = np.sort(blocks.swapaxes(1, 2).reshape(rows, columns, -1))
    levels = np.ascontiguousarray(blocks[..., height * width * BACKGROUND_PERCENTILE // 100])
    # A slope goes on past the outer blocks' centres, or the corners would look like cells.
    levels = np.pad(cv2.medianBlur(levels, 3), 1, "reflect", reflect_type="odd")
    per_pixel = np.divide([rows, columns], plane.shape)
    start = 0.5 + per_pixel / 2
    to_levels = np.array([[per_pixel[1], 0, start[1]], [0, per_pixel[0], start[0]]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(levels, to_levels, plane.shape[::-1], flags=flags)
