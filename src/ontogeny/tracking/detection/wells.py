"""Split a field of microwells into its wells."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage
from skimage.measure import regionprops

from ontogeny.tracking.detection.grid import deviation, shrink

CELL = 6  # pixels across, on the grid where walls are sought
NARROWEST = 3.0  # cell diameters
LEAST_SOLIDITY = 0.6  # cells against the wall bite into a clearing
LIKE_SIZE = (0.6, 1.6)  # of the typical well's area
LEAST_COVER = 0.15  # of the field: chance clearings between cells cover less


class Wells(NamedTuple):
    nearest: np.ndarray  # the well, from 1, that each pixel of a coarse grid is in or nearest to
    factor: np.ndarray
    names: tuple[str, ...]

    def at(self, position: np.ndarray) -> np.ndarray:
        """The well of each (y, x) position."""
        y, x = (position / self.factor).astype(int).clip(0, np.array(self.nearest.shape) - 1).T
        return self.nearest[y, x]


def find_wells(plane: np.ndarray, diameter: float, least: int = 2) -> Wells | None:
    """Wells are compact clearings of like size, each closed by a dark wall. None if there are fewer than `least`."""
    small = cv2.GaussianBlur(shrink(plane, max(1, diameter / CELL)), (0, 0), 0.7)
    cell = diameter * small.shape[1] / plane.shape[1]
    reach = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * int(cell) + 1,) * 2)
    dark = cv2.morphologyEx(small, cv2.MORPH_BLACKHAT, reach)
    wall = dark > max(np.median(dark) + 4 * deviation(dark), 0.3 * np.percentile(dark, 99))
    clearings = ndimage.label(~wall)[0]
    rim = set(np.r_[clearings[0], clearings[-1], clearings[:, 0], clearings[:, -1]].tolist())
    found = [
        region
        for region in regionprops(clearings)
        if region.area > (NARROWEST * cell) ** 2 * np.pi / 4
        and region.label not in rim
        and region.solidity > LEAST_SOLIDITY
    ]
    typical = np.median([region.area_convex for region in found]) if found else 0
    found = [region for region in found if LIKE_SIZE[0] < region.area_convex / typical < LIKE_SIZE[1]]
    if len(found) < least or len(found) * typical < LEAST_COVER * small.size:
        return None
    names, order = _grid_names(np.array([region.centroid for region in found]), np.sqrt(typical))
    labels = np.zeros(small.shape, int)
    for number, index in enumerate(order, 1):
        labels[found[index].slice][found[index].image_convex] = number
    nearest = labels[tuple(ndimage.distance_transform_edt(labels == 0, return_distances=False, return_indices=True))]
    return Wells(nearest, np.divide(plane.shape, small.shape), names)


def _grid_names(centres: np.ndarray, width: float) -> tuple[tuple[str, ...], Sequence[int]]:
    """Names as on a plate: A1 is top left."""
    down = np.argsort(centres[:, 0])
    row = np.zeros(len(centres), int)
    row[down] = np.cumsum(np.diff(centres[down, 0], prepend=centres[down[0], 0]) > width / 2)
    order = np.lexsort((centres[:, 1], row))
    column = np.arange(len(order)) - np.searchsorted(row[order], row[order]) + 1
    letters = [("" if r < 26 else chr(64 + r // 26)) + chr(65 + r % 26) for r in row[order]]
    return tuple(f"{letter}{number}" for letter, number in zip(letters, column)), order.tolist()
