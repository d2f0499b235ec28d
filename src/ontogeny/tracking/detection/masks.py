"""Cells from the user's own label masks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from skimage.measure import label

from ontogeny.errors import InputError
from ontogeny.lineage.cells import new_cells
from ontogeny.lineage.outlines import outlines_in, radius_of
from ontogeny.stack import LazyFrames, Stack, is_blank
from ontogeny.tracking.detection.appearance import from_moments
from ontogeny.tracking.detection.protocol import Detections, Detector, Sighting

SPECK = 0.1  # of a typical piece: anything smaller is dirt
WHOLE_CELL = 0.7  # of a typical piece: two of this size that share a value are two cells
DISTANT = 2.0  # times the sum of their radii: so are two pieces this far apart
WIDEST = 65_535  # pixels, as outlines are stored in 16 bits
LEAST_CONTRAST = 0.005  # of a frame's range, which keeps logarithms finite


class MaskDetector(Detector):
    name = "auto"

    def __init__(
        self, masks: Stack, frames: range, aspect: np.ndarray, diameter: float | None
    ) -> None:
        self._masks = masks
        self._aspect = aspect
        self._asked = diameter
        self.diameter = diameter or _typical_diameter(self.find(None, frames[0]).cells)

    def find(self, volume: np.ndarray | None, t: int) -> Sighting:
        labels = cell_labels(self._masks.frame(t)[0])
        return sighting_of(labels, volume, t, self._aspect)

    def settle(self, sightings: Sequence[Sighting]) -> Detections:
        found = super().settle(sightings)
        return found._replace(diameter=self._asked or _typical_diameter(found.cells))


def _typical_diameter(cells: np.ndarray) -> float:
    return round(2 * float(np.median(cells["radius"])), 1) if len(cells) else 1.0


def first_mask_of(masks: Stack, movie: Stack | None, frames: range) -> int:
    """The frame of the movie that the first mask is of. Masks may cover only the tracked frames."""
    if masks.size("C") > 1:
        raise InputError(
            f"The masks have {masks.size('C')} channels (axes {masks.axes}); they must have one."
        )
    if movie is None:
        return 0
    same_size = masks.frame_shape[1:] == movie.frame_shape[1:]
    if same_size and len(masks) == len(movie):
        return 0
    if same_size and len(masks) == len(frames):
        return frames[0]
    advice = " If they are of only some frames, say which, with the setting 'frames'."
    raise InputError(
        f"The masks have {len(masks)} frames of (Z, Y, X) {masks.frame_shape[1:]}, but the movie "
        f"has {len(movie)} of {movie.frame_shape[1:]}.{advice if same_size else ''}"
    )


def starting_at(masks: Stack, first: int) -> Stack:
    """The masks with empty frames before them, so that they count frames as the movie does."""
    if not first:
        return masks

    def read(t: int) -> np.ndarray:
        return masks.frame(t - first) if t >= first else np.zeros(masks.frame_shape, masks.dtype)

    axes = "".join(axis for axis in "ZYX" if axis in masks.axes)
    shape = [masks.size(axis) for axis in axes]
    data = LazyFrames(lambda t: read(t).reshape(shape), (first + len(masks), *shape), masks.dtype)
    return replace(masks, data=data, axes="T" + axes, names=(), timestamps=())


def cell_labels(frame: np.ndarray) -> np.ndarray:
    """One value per cell in a (Z, Y, X) mask, with detached specks removed.

    Where a value stands for a class of cells, each of its pieces gets a value of its own.
    """
    if max(frame.shape) > WIDEST:
        raise InputError(f"Masks may be up to {WIDEST:,} pixels across.")
    if frame.min() < 0 or (frame.dtype.kind == "f" and not np.array_equal(frame, np.rint(frame))):
        raise InputError(
            "Masks must hold whole numbers, with 0 for the background. "
            "Threshold a probability map first."
        )
    values = frame.astype(np.int64)
    pieces, count = label(values, return_num=True)
    if not count:
        return values
    inside = np.flatnonzero(pieces)
    piece_of = pieces.ravel()[inside]
    size = np.bincount(piece_of, minlength=count + 1)
    value = np.zeros(count + 1, np.int64)
    value[piece_of] = values.ravel()[inside]
    if size.max() > frame.size / 2 and len(inside) == frame.size:
        # As ilastik writes them: the background is a class.
        return cell_labels(np.where(values == value[size.argmax()], 0, values))
    typical = np.median(size[piece_of[::7]])
    solid = size >= SPECK * typical
    distinct, which = np.unique(value, return_inverse=True)
    if solid.sum() >= 2 * (len(distinct) - 1):
        return np.where(solid, np.arange(count + 1), 0)[pieces]

    by_size = np.argsort(size, kind="stable")
    largest = np.zeros(len(distinct), int)
    largest[which[by_size]] = by_size
    main = largest[which]  # each piece's largest fellow
    kept = np.where(size >= SPECK * size[main], value, 0)
    rivals = solid & (main != np.arange(count + 1))
    if rivals.any():
        distant = _are_distant(np.unravel_index(inside, frame.shape), piece_of, size, main)
        own = rivals & (distant | (size >= WHOLE_CELL * typical))
        kept[own] = value.max() + 1 + np.arange(own.sum())
    return kept[pieces]


def _are_distant(
    pixels: tuple[np.ndarray, ...], piece_of: np.ndarray, size: np.ndarray, main: np.ndarray
) -> np.ndarray:
    """Whether each piece is far from its `main` one, for their sizes."""
    count = size.clip(1)
    centre = np.stack([np.bincount(piece_of, axis, len(size)) / count for axis in pixels], axis=1)
    squares = sum(np.square(axis - centre[piece_of, at]) for at, axis in enumerate(pixels))
    radius = np.sqrt(2 * np.bincount(piece_of, squares, len(size)) / count)  # exact for a disc
    return np.linalg.norm(centre - centre[main], axis=1) > DISTANT * (radius + radius[main])


def sighting_of(
    labels: np.ndarray, volume: np.ndarray | None, t: int, aspect: np.ndarray
) -> Sighting:
    """Each label's outline, centre, radius and looks. `volume` is the movie's frame, if any."""
    values, outlines = outlines_in(labels)
    numbers = np.arange(1, len(values) + 1)
    pixels = outlines.pixels(numbers)
    size = np.bincount(pixels.owner)
    cells = new_cells(t, pixels.centres())
    cells["label"] = values
    cells["outline"] = numbers
    cells["radius"] = radius_of(size, aspect, 2 if len(labels) == 1 else 3)
    if not len(cells) or (volume is not None and is_blank(volume)):
        return Sighting(cells, outlines=outlines)
    brightness = peak = np.ones(len(size))
    if volume is not None:
        sparse = volume[:, ::4, ::4]
        contrast = np.abs(volume[pixels.z, pixels.y, pixels.x] - np.median(sparse))
        contrast = contrast + LEAST_CONTRAST * np.ptp(sparse) + 1e-12
        brightness = pixels.mean(contrast)
        peak = np.sqrt(pixels.mean(np.square(contrast, dtype=float)))
    cells["appearance"] = from_moments(size, brightness, peak, pixels.moments())
    return Sighting(cells, outlines=outlines)
