"""The pixels of each cell, kept compactly as runs along the rows of its frame."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from skimage.measure import find_contours

SHAPE_MEASURES = ("perimeter", "circularity", "aspect_ratio")
PIXEL_VARIANCE = 1 / 12  # of a position within one pixel
# Steps (y, x) along which a boundary's crossings are counted, and the spacing of their lines.
CROFTON_LINES = {(0, 1): 1.0, (1, 0): 1.0, (1, 1): 0.5**0.5, (1, -1): 0.5**0.5}


class Pixels(NamedTuple):
    """Pixels of several cells, in one frame."""

    owner: np.ndarray  # which of the cells that were asked for
    z: np.ndarray
    y: np.ndarray
    x: np.ndarray

    @property
    def places(self) -> np.ndarray:
        return np.c_[self.z, self.y, self.x]

    def mean(self, quantity: np.ndarray) -> np.ndarray:
        """Of a value at each pixel, over each cell."""
        return np.bincount(self.owner, quantity) / np.bincount(self.owner).clip(1)

    def centres(self) -> np.ndarray:
        return np.stack([self.mean(axis) for axis in (self.z, self.y, self.x)], axis=1)

    def moments(self) -> np.ndarray:
        """Each cell's central second moments: yy, xx and yx."""
        dy, dx = (axis - self.mean(axis)[self.owner] for axis in (self.y, self.x))
        return np.c_[self.mean(dy * dy), self.mean(dx * dx), self.mean(dy * dx)]


@dataclass(frozen=True, eq=False)
class Outlines:
    """A list that only grows, so that an undo step need only hold numbers into it.

    Outlines count from 1, as a cell's field `outline` is 0 where it has none.
    """

    runs: np.ndarray = field(default_factory=lambda: np.empty((0, 4), np.uint16))  # z, y, x, length
    counts: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # of runs, for each
    # `SHAPE_MEASURES`, with the perimeter in pixels. NaN for an outline that is only a guess.
    shapes: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.float32))

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum(self.counts) - self.counts

    def runs_of(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The runs of these outlines; and before them, for each run, its place in `numbers`."""
        known = np.flatnonzero(numbers)
        counts = self.counts[numbers[known] - 1]
        runs = self.runs[joined_ranges(self._starts[numbers[known] - 1], counts)]
        return np.repeat(known, counts), runs.astype(np.int64)

    def pixels(self, numbers: np.ndarray) -> Pixels:
        owner, runs = self.runs_of(numbers)
        z, y, x, length = runs.T
        owner, z, y = (np.repeat(one, length) for one in (owner, z, y))
        return Pixels(owner, z, y, joined_ranges(x, length))

    def paint(self, image: np.ndarray, numbers: np.ndarray, values: np.ndarray) -> None:
        """Fill these outlines in a (Z, Y, X) image. Where two overlap, the newer one shows."""
        oldest_first = np.argsort(numbers, kind="stable")
        owner, runs = self.runs_of(numbers[oldest_first])
        start = np.ravel_multi_index(tuple(runs[:, :3].T), image.shape)
        fill = np.repeat(values[oldest_first][owner], runs[:, 3])
        image.reshape(-1)[joined_ranges(start, runs[:, 3])] = fill

    def polygon(self, number: int) -> np.ndarray:
        """(N, 2) corners (y, x) around one outline, as seen from above."""
        pixels = self.pixels(np.array([number]))
        places = np.c_[pixels.y, pixels.x]
        corner = places.min(axis=0) - 1
        box = np.zeros(np.ptp(places, axis=0) + 3)
        box[tuple((places - corner).T)] = 1
        longest = max(find_contours(box, 0.5, fully_connected="high"), key=len)
        before, after = np.roll(longest[:-1], 1, axis=0), np.roll(longest[:-1], -1, axis=0)
        is_corner = (before + after != 2 * longest[:-1]).any(axis=1)
        return longest[:-1][is_corner] + corner

    def shapes_of(self, numbers: np.ndarray) -> np.ndarray:
        return np.r_[np.full((1, 3), np.nan), self.shapes][numbers]


def joined(parts: Sequence[Outlines]) -> Outlines:
    parts = [Outlines(), *parts]
    names = ("runs", "counts", "shapes")
    return Outlines(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


def gathered(
    cells: Sequence[np.ndarray], outlines: Sequence[Outlines]
) -> tuple[np.ndarray, Outlines]:
    """Several frames' cells as one array, numbered into one list of outlines."""
    together = np.concatenate(cells, dtype=cells[0].dtype)
    earlier = np.cumsum([0, *map(len, outlines)])[:-1]
    together["outline"] += np.repeat(earlier, list(map(len, cells))) * (together["outline"] > 0)
    return together, joined(outlines)


def outlines_in(labels: np.ndarray, corner: np.ndarray | int = 0) -> tuple[np.ndarray, Outlines]:
    """The labels of a (Z, Y, X) image that starts at `corner`, in order; and their outlines."""
    padded = np.pad(labels, [(0, 0), (1, 1), (1, 1)])
    flat = padded.ravel()
    changes = np.flatnonzero(flat[1:] != flat[:-1]) + 1
    is_cell = np.flatnonzero(flat[changes])
    is_cell = is_cell[np.argsort(flat[changes[is_cell]], kind="stable")]
    start = changes[is_cell]
    length = changes[is_cell + 1] - start
    if not len(start):
        return flat[start], Outlines()
    values, owner = np.unique(flat[start], return_inverse=True)
    z, y, x = np.unravel_index(start, padded.shape)
    runs = np.c_[np.c_[z, y - 1, x - 1] + corner, length]
    crossings = _crossings(padded, start, length)
    shapes = _shapes(owner, runs, crossings)
    return values, Outlines(runs.astype(np.uint16), np.bincount(owner), shapes.astype(np.float32))


def _crossings(padded: np.ndarray, start: np.ndarray, length: np.ndarray) -> np.ndarray:
    """For each run: how often lines in four directions leave its cell there, by their spacing."""
    flat = padded.ravel()
    inside = joined_ranges(start, length)
    own = flat[inside]
    first_pixels = np.cumsum(length) - length
    total = np.zeros(len(start))
    for (down, right), spacing in CROFTON_LINES.items():
        leaves = flat[inside + (down * padded.shape[2] + right)] != own
        total += spacing * np.add.reduceat(leaves, first_pixels, dtype=np.int32)
    return total


def _shapes(owner: np.ndarray, runs: np.ndarray, crossings: np.ndarray) -> np.ndarray:
    """The perimeter is Crofton's, ``pi / 4`` of the crossings. In 3D it is the widest slice's."""
    z, y, x, length = runs.T
    depth = z.max() + 1
    size = (owner.max() + 1) * depth
    area, crossed = (
        np.bincount(owner * depth + z, one, size).reshape(-1, depth) for one in (length, crossings)
    )
    widest = (np.arange(len(area)), area.argmax(axis=1))
    perimeter = np.pi / 4 * crossed[widest]
    circularity = np.minimum(4 * np.pi * area[widest] / perimeter**2, 1)

    def mean(quantity: np.ndarray) -> np.ndarray:
        return np.bincount(owner, quantity * length) / area.sum(axis=1)

    middle = x + (length - 1) / 2
    dy = y - mean(y)[owner]
    dx = middle - mean(middle)[owner]
    yy = mean(dy * dy) + PIXEL_VARIANCE
    xx = mean(dx * dx + length**2 * PIXEL_VARIANCE)
    unequal = np.hypot(yy - xx, 2 * mean(dy * dx))
    aspect_ratio = np.sqrt((yy + xx + unequal) / (yy + xx - unequal))
    return np.c_[perimeter, circularity, aspect_ratio]


def outline_of(places: np.ndarray) -> Outlines:
    """One outline, from its (N, 3) pixels."""
    corner = places.min(axis=0)
    box = np.zeros(np.ptp(places, axis=0) + 1, np.uint8)
    box[tuple((places - corner).T)] = 1
    return outlines_in(box, corner)[1]


def radius_of(size: np.ndarray, aspect: np.ndarray, ndim: int) -> np.ndarray:
    """In x pixels, of the disc or ball that has `size` pixels."""
    if ndim == 2:
        return np.sqrt(size * aspect[1] / np.pi)
    return np.cbrt(size * aspect.prod() / (4 / 3 * np.pi))


def joined_ranges(start: np.ndarray, count: np.ndarray) -> np.ndarray:
    """Several ranges, end to end.

    >>> joined_ranges(np.array([10, 3]), np.array([2, 3])).tolist()
    [10, 11, 3, 4, 5]
    """
    begins_at = np.cumsum(count) - count
    return np.arange(count.sum()) + np.repeat(start - begins_at, count)
