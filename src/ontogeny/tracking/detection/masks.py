"""Cells from the user's own label masks."""

import numpy as np
from skimage.measure import label

from ontogeny.errors import InputError
from ontogeny.lineage.cells import new_cells
from ontogeny.tracking.detection.appearance import from_moments

SPECK = 0.1  # of a typical piece: anything smaller is dirt


def cell_labels(frame: np.ndarray) -> np.ndarray:
    """One value per cell in a (Z, Y, X) mask, with detached specks removed.

    A mask that gives all cells one value, or one per class, is split into its connected pieces.
    """
    if frame.min() < 0 or (frame.dtype.kind == "f" and not np.array_equal(frame, np.rint(frame))):
        raise InputError("Masks must hold whole numbers, with 0 for the background. Threshold a probability map first.")
    values = frame.astype(np.int64)
    pieces, count = label(values, return_num=True)
    if not count:
        return values
    inside = np.flatnonzero(pieces)
    size, value = np.bincount(pieces.ravel()[inside], minlength=count + 1), np.zeros(count + 1, np.int64)
    value[pieces.ravel()[inside]] = values.ravel()[inside]
    if size.max() > frame.size / 2 and len(inside) == frame.size:  # as ilastik writes them: background is a class
        return cell_labels(np.where(values == value[size.argmax()], 0, values))
    solid = size >= SPECK * np.median(size[pieces.ravel()[inside[::7]]])
    distinct, which = np.unique(value, return_inverse=True)
    if solid.sum() >= 2 * (len(distinct) - 1):
        return np.where(solid, np.arange(count + 1), 0)[pieces]
    largest = np.zeros(len(distinct), int)
    np.maximum.at(largest, which, size)
    return np.where(size >= SPECK * largest[which], value, 0)[pieces]


def cells_in_mask(labels: np.ndarray, volume: np.ndarray | None, t: int, aspect: np.ndarray) -> np.ndarray:
    """Centres, radii and appearance of the cells in `cell_labels`; `volume` is the movie's frame, if there is one."""
    inside = np.flatnonzero(labels)
    values, cell, size = np.unique(labels.ravel()[inside], return_inverse=True, return_counts=True)
    pixels = np.unravel_index(inside, labels.shape)

    def mean(quantity: np.ndarray) -> np.ndarray:
        return np.bincount(cell, quantity, len(size)) / size

    cells = new_cells(t, np.stack([mean(axis) for axis in pixels], axis=1))
    dy, dx = (pixels[axis] - cells["position"][cell, axis] for axis in (1, 2))
    cells["label"], flat = values, len(labels) == 1
    cells["radius"] = np.sqrt(size * aspect[1] / np.pi) if flat else np.cbrt(size * aspect.prod() * 0.75 / np.pi)
    brightness = peak = np.ones(len(size))
    if volume is not None:
        sparse = volume[:, ::4, ::4]
        contrast = np.abs(volume.ravel()[inside] - np.median(sparse)) + 0.005 * np.ptp(sparse) + 1e-12
        brightness, peak = mean(contrast), np.sqrt(mean(np.square(contrast, dtype=float)))
    cells["appearance"] = from_moments(size, brightness, peak, np.c_[mean(dy * dy), mean(dx * dx), mean(dy * dx)])
    return cells
