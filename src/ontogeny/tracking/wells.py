"""Split a field of microwells into its wells."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy import ndimage
from skimage.measure import regionprops

from ontogeny.errors import InputError
from ontogeny.lineage.model import Lineage
from ontogeny.stack import Stack
from ontogeny.tracking.detection.frames import sample_frames
from ontogeny.tracking.detection.grid import deviation, shrink

CELL = 6  # pixels across, on the grid where walls are sought
GRAIN = 0.7  # of those pixels: the blur that hides noise
FAINTEST_WALL = 0.3  # of the darkest lines
NARROWEST = 3.0  # cell diameters
LEAST_SOLIDITY = 0.6  # cells against the wall bite into a clearing
CUT_WELL_SOLIDITY = 0.9  # a well at the image's edge is convex; the space between wells is not
LIKE_SIZE = (0.6, 1.6)  # of the typical well's area
LEAST_COVER = 0.15  # of the field: chance clearings between cells cover less
TILED = 0.9  # of the field lies within half a cell of a clearing, if the clearings share walls
ALL_OCCUPIED = 0.9
BEYOND = 0.7  # diameters from every clearing, where a doubtful detection is more likely dirt
AGAINST_OUTSIDERS = 3.0  # log odds


class Wells(NamedTuple):
    """Wells count from 1. One that the image's edge cuts is 0."""

    nearest: np.ndarray  # the well that each pixel of a coarse grid is in, or nearest to
    factor: np.ndarray  # raw pixels per pixel of that grid
    names: tuple[str, ...]
    share_walls: bool
    outside: np.ndarray  # on that grid: clear of every well

    def at(self, position: np.ndarray) -> np.ndarray:
        """The well of each (y, x) position."""
        return self.nearest[self.pixel_of(position)]

    def pixel_of(self, position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        y, x = (position / self.factor).astype(int).clip(0, np.array(self.nearest.shape) - 1).T
        return y, x


def split_into_wells(lineage: Lineage, movie: Stack, asked: bool | None) -> None:
    """Give each cell its well, if the movie shows wells. `asked` is the setting."""
    if asked is False or not len(lineage.cells):
        return
    # The first frame has the fewest cells to hide the walls.
    frames = range(lineage.frames[0], lineage.frames[1] + 1)
    wells = None
    for first, volume in sample_frames(movie, frames, lineage.run.channel, 1).items():
        wells = find_wells(volume.mean(axis=0), lineage.diameter, 1 if asked else 2)
        founders = lineage.cells[(lineage.cells["t"] == first) & (lineage.cells["score"] > 0)]
        if wells is not None and not asked and _is_a_monolayer(wells, founders):
            wells = None
    if wells is None and asked:
        raise InputError(
            "No microwells with a closed, dark wall were found. Turn 'wells' off, or set a region."
        )
    if wells is not None:
        # The walls move with the background, or where that shows nothing, with the cells.
        stage, drift = (
            np.diff(path, axis=0) for path in (lineage.stage, lineage.drift_at(np.array(frames)))
        )
        steps = np.where(stage.any(axis=1, keepdims=True), stage, drift)
        walls = np.cumsum(np.r_[np.zeros((1, 3)), steps], axis=0)[lineage.cells["t"] - frames[0]]
        lineage.wells = wells.names
        places = (lineage.cells["position"] - walls)[:, 1:]
        lineage.cells["well"] = wells.at(places)
        lineage.cells["score"] -= AGAINST_OUTSIDERS * wells.outside[wells.pixel_of(places)]


def _is_a_monolayer(wells: Wells, cells: np.ndarray) -> bool:
    """The dark borders of flat cells enclose clearings too, but they leave none empty."""
    occupied = np.isin(np.arange(len(wells.names)) + 1, wells.at(cells["position"][:, 1:]))
    return wells.share_walls and bool(occupied.mean() >= ALL_OCCUPIED)


def find_wells(plane: np.ndarray, diameter: float, least: int = 2) -> Wells | None:
    """Compact clearings of like size, each closed by a dark wall. None if fewer than `least`."""
    small = cv2.GaussianBlur(shrink(plane, max(1, diameter / CELL)), (0, 0), GRAIN)
    cell = diameter * small.shape[1] / plane.shape[1]
    clearings = ndimage.label(~_walls(small, cell))[0]
    edge = set(np.r_[clearings[0], clearings[-1], clearings[:, 0], clearings[:, -1]].tolist())
    regions = [one for one in regionprops(clearings) if one.area > cell**2]
    closed = [
        region
        for region in regions
        if region.area > (NARROWEST * cell) ** 2 * np.pi / 4
        and region.label not in edge
        and region.solidity > LEAST_SOLIDITY
    ]
    typical = np.median([region.area_convex for region in closed]) if closed else 0
    whole = [one for one in closed if LIKE_SIZE[0] < one.area_convex / typical < LIKE_SIZE[1]]
    if len(whole) < least or len(whole) * typical < LEAST_COVER * small.size:
        return None
    cut = [
        region
        for region in regions
        if region.label in edge
        and region.area < LIKE_SIZE[1] * typical
        and region.solidity > CUT_WELL_SOLIDITY
    ]
    names, order = _grid_names(np.array([region.centroid for region in whole]), np.sqrt(typical))
    numbered = [(0, region) for region in cut] + list(enumerate((whole[at] for at in order), 1))
    to_clearing = ndimage.distance_transform_edt(_painted(small.shape, enumerate(closed + cut)) < 0)
    labels = _painted(small.shape, numbered)
    nearest = ndimage.distance_transform_edt(
        labels < 0, return_distances=False, return_indices=True
    )
    share_walls = bool((to_clearing <= cell / 2).mean() > TILED)
    factor = np.divide(plane.shape, small.shape)
    return Wells(labels[tuple(nearest)], factor, names, share_walls, to_clearing > BEYOND * cell)


def _walls(plane: np.ndarray, cell: float) -> np.ndarray:
    """Lines that are darker than what lies within a cell's width of them."""
    reach = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * int(cell) + 1,) * 2)
    dark = cv2.morphologyEx(plane, cv2.MORPH_BLACKHAT, reach)
    noise = np.median(dark) + 4 * deviation(dark)
    return dark > max(noise, FAINTEST_WALL * np.percentile(dark, 99))


def _painted(shape: tuple[int, ...], numbered_regions: Any) -> np.ndarray:
    """Each region's convex hull filled with its number, and -1 elsewhere."""
    labels = np.full(shape, -1)
    for number, region in numbered_regions:
        labels[region.slice][region.image_convex] = number
    return labels


def _grid_names(centres: np.ndarray, width: float) -> tuple[tuple[str, ...], Sequence[int]]:
    """Names as on a plate, where A1 is top left; and the wells in the order of their names."""
    down = np.argsort(centres[:, 0])
    row = np.zeros(len(centres), int)
    row[down] = np.cumsum(np.diff(centres[down, 0], prepend=centres[down[0], 0]) > width / 2)
    order = np.lexsort((centres[:, 1], row))
    column = np.arange(len(order)) - np.searchsorted(row[order], row[order]) + 1
    letters = [("" if r < 26 else chr(64 + r // 26)) + chr(65 + r % 26) for r in row[order]]
    return tuple(f"{letter}{number}" for letter, number in zip(letters, column)), order.tolist()
