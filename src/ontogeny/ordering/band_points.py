"""The places in one registered snapshot at which a band is sampled."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ontogeny.filters import smooth
from ontogeny.ordering.band import Band
from ontogeny.ordering.prepare.automatic import outline_in, without_background
from ontogeny.ordering.settings import OrderSettings
from ontogeny.ordering.stages import plan_for, stages_for
from ontogeny.stack import Stack

OUTERMOST = 0.98  # of the way to the outline
ACROSS = 8  # samples
POSITIONS = 120
SAMPLE = 8  # images that say which channels show the specimen
CLEARANCE = 3  # thumbnail pixels around the specimen that are not background
RAY_STEP = 0.5  # thumbnail pixels
RAY_BLUR = 1.5  # rays
LAYER_WIDTH = 0.14  # of the way to the outline
SHIFTS = 15
DEEPEST_DENT = 0.45  # of the way in from the outline
TISSUE_LEVEL = 0.4  # of the counterstain's peak along a ray, at which the tissue begins
FAINTEST_TISSUE = 0.2  # of its typical peak


class Placed(NamedTuple):
    points: np.ndarray  # (2, across, along), in pixels
    background: np.ndarray  # (C,)


class BandPlacer:
    """Lays one band on the frames of a registered stack."""

    def __init__(self, stack: Stack, band: Band) -> None:
        self._band = band
        self._shrink = stages_for(OrderSettings(), with_texture=False).thumbnail
        sampled = range(0, len(stack), len(stack) // SAMPLE + 1)
        thumbnails = [self._shrink(stack.float_frame(place), None) for place in sampled]
        self._choices = plan_for(thumbnails, OrderSettings()).choices
        middles = (np.arange(POSITIONS) + 0.5) / POSITIONS
        self.positions = 360 * middles - 180 if band.path == "rim" else 100 * middles
        if band.path == "line":
            travelled, self._line = _along(np.array(band.line), band.line_width)
            self.positions = travelled * stack.spacing.get("X", 1.0)

    def place(self, frame: np.ndarray) -> Placed:
        band = self._band
        pixels = self._shrink(frame, None).pixels
        signal, noise = without_background(pixels, self._choices.brightfield_channels)
        mask = outline_in(signal, noise, self._choices)[0] > 0
        outside = ~ndimage.binary_dilation(mask, iterations=CLEARANCE)
        planes = pixels.max(axis=1)
        background = np.median(planes[:, outside], 1) if outside.any() else planes.min(axis=(1, 2))
        if band.path == "line":
            return Placed(self._line, background)
        if band.path == "length":
            offsets = _lengthwise(mask, self.positions / 100, band.depth)
        else:
            counterstains = signal[list(self._choices.equalise_channels[:1])]
            offsets = _around(mask, counterstains, self.positions, band.depth)
        centre = (np.array(frame.shape[2:]) - 1) / 2
        return Placed(
            centre[:, None, None] + offsets * max(frame.shape[2:]) / len(mask), background
        )


def _lengthwise(mask: np.ndarray, shares: np.ndarray, depth: float) -> np.ndarray:
    """Offsets from the thumbnail's centre, along the specimen's level axis."""
    y, x = np.nonzero(mask if mask.any() else ~mask)
    rows = y.mean() + depth * (np.ptp(y) + 1) * np.linspace(-0.5, 0.5, ACROSS)
    columns = x.min() - 0.5 + shares * (np.ptp(x) + 1)
    return np.array(np.meshgrid(rows, columns, indexing="ij")) - (len(mask) - 1) / 2


def _around(
    mask: np.ndarray, counterstains: np.ndarray, degrees: np.ndarray, depth: float
) -> np.ndarray:
    """The same, just inside the tissue's outer edge."""
    direction = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])[:, None]
    distance = np.arange(0, len(mask) / np.sqrt(2), RAY_STEP)[:, None]
    rays = (len(mask) - 1) / 2 + direction * distance
    reach = RAY_STEP * ndimage.map_coordinates(mask.astype(float), rays, order=1).sum(axis=0)
    radii = np.linspace(OUTERMOST - depth, OUTERMOST, ACROSS)[:, None] * reach
    for counterstain in counterstains:
        stain = ndimage.map_coordinates(smooth(counterstain.max(axis=0), 1), rays, order=1)
        radii = radii - _dents(stain, distance, reach)
    return direction * radii


def _dents(stain: np.ndarray, distance: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """How much deeper than usual the outermost layer of counterstain lies, along each ray (column).

    The outline is convex, so it bridges a furrow; and nuclei sink before a furrow forms.
    """
    stain = ndimage.gaussian_filter1d(stain.clip(0), RAY_BLUR, axis=1, mode="wrap")
    stain *= (distance > (1 - DEEPEST_DENT) * reach) & (distance <= reach)
    peak = stain.max(axis=0)
    has_tissue = peak > FAINTEST_TISSUE * np.median(peak)
    if not has_tissue.any():
        return np.zeros(len(reach))
    # From the tissue's outer edge, climb to the middle of the nearest layer by mean shift.
    layer = np.where(stain > TISSUE_LEVEL * peak, distance, 0).max(axis=0)
    for _ in range(SHIFTS):
        weight = stain * np.exp(-np.square((distance - layer) / (LAYER_WIDTH * reach + 1e-9)))
        layer = (weight * distance).sum(axis=0) / (weight.sum(axis=0) + 1e-30)
    depth = reach - layer - np.median((reach - layer)[has_tissue])
    return ndimage.median_filter(np.where(has_tissue, depth, 0).clip(0), 3, mode="wrap")


def _along(corners: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray]:
    """Distances along a line in pixels, and points (2, across, along) in a band around it."""
    travelled = np.r_[0, np.cumsum(np.linalg.norm(np.diff(corners, axis=0), axis=1))]
    position = np.linspace(0, travelled[-1], POSITIONS)
    path = np.array([np.interp(position, travelled, coordinate) for coordinate in corners.T])
    dy, dx = np.gradient(path, axis=1)
    normal = np.array([-dx, dy]) / (np.hypot(dy, dx) + 1e-12)
    across = np.linspace(-width / 2, width / 2, 7)[:, None]
    return position, path[:, None] + normal[:, None] * across
