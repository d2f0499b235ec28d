"""From the network's maps to cells: each pixel joins the centre that it points at."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree
from scipy.special import logit

from ontogeny.filters import smooth
from ontogeny.tracking.network.loss import CENTRE_SIGMA
from ontogeny.tracking.network.model import CELL, OFFSET_UNIT, Maps

# Lengths are in the network's pixels.
PEAK_BLUR = 0.8
FAINTEST_PEAK = 0.06
FURTHEST_MISS = 7.0  # between where a pixel points and the centre that takes it
FEWEST_PIXELS = 6
SUREST = 0.99
LEAST_VOLUME = 0.5  # added to what a sure cell's Gaussian would hold, against scraps
# In a picture with no noise, the network takes the blocks that compression leaves for dim cells.
FAINT = 0.5  # in the units of `in_units`; below it, the odds fall with this power of the contrast
FAINT_POWER = 6
# In a z-stack the network sees one slice at a time, so brightness must say where a cell ends.
BODY_BLUR = 2.0
DEPTH_BLUR = 1.5
DEPTH_WEIGHT = 0.5  # of a distance in depth, against one within the slice
DIMMEST_SLICE = 0.6  # of the cell's brightest


class Found(NamedTuple):
    """The cells of one frame, in the network's pixels. Cell k has the label k + 1."""

    labels: np.ndarray  # (Z, Y, X)
    score: np.ndarray  # log odds that it is a cell


def decode(maps: Maps, brightness: np.ndarray, z_step: float) -> Found:
    """The maps and `brightness` are (Z, Y, X), with `z_step` pixels between their slices."""
    heat = 1 / (1 + np.exp(-maps.centre.clip(-50)))  # several times faster than `expit`
    depth = len(heat)
    peaks = _peaks(heat, brightness, z_step) * [DEPTH_WEIGHT * z_step, 1, 1]
    inside = np.flatnonzero(maps.inside > 0)
    z, y, x = np.unravel_index(inside, heat.shape)
    to_y, to_x = (OFFSET_UNIT * offset.ravel()[inside] for offset in (maps.to_y, maps.to_x))
    owner = _nearest_peaks(peaks, z, y + to_y, x + to_x, heat.shape, DEPTH_WEIGHT * z_step)
    count = len(peaks) + 1  # the last takes the pixels that point at no centre

    def per_slice(quantity: np.ndarray | None) -> np.ndarray:
        return np.bincount(owner * depth + z, quantity, count * depth).reshape(count, depth)

    area = per_slice(None)
    if depth > 1:
        level = per_slice(brightness.ravel()[inside]) / area.clip(1)
        area *= level >= DIMMEST_SLICE * level.max(axis=1, keepdims=True)
    kept = np.r_[area[:-1].max(axis=1, initial=0) >= FEWEST_PIXELS, False]
    labels = np.zeros(heat.shape, np.int32)
    labels.ravel()[inside] = (np.cumsum(kept) * kept)[owner] * (area[owner, z] > 0)
    widest = (np.flatnonzero(kept), area[kept].argmax(axis=1))

    def total(quantity: np.ndarray) -> np.ndarray:
        return per_slice(quantity.ravel()[inside])[widest]

    # A cell's Gaussian has a known volume, however unsure the network is of where it lies.
    sizes = np.bincount(owner, minlength=count).clip(1)
    dy, dx = (axis - (np.bincount(owner, axis, count) / sizes)[owner] for axis in (y, x))
    if_sure = per_slice(np.exp(-(dy**2 + dx**2) / (2 * CENTRE_SIGMA**2)))[widest]
    share = total(heat) / (if_sure + LEAST_VOLUME)
    contrast = np.sqrt(total(np.square(brightness)) / area[widest])
    faintness = np.log(np.clip(contrast / FAINT, 1e-3, 1))
    return Found(labels, logit(share.clip(1 - SUREST, SUREST)) + FAINT_POWER * faintness)


def _nearest_peaks(
    peaks: np.ndarray,
    z: np.ndarray,
    y: np.ndarray,
    x: np.ndarray,
    shape: tuple[int, ...],
    z_step: float,
) -> np.ndarray:
    """For each target. A cell's pixels point at few places, so each place is looked up once."""
    places = np.ravel_multi_index(
        (z, np.rint(y).astype(int), np.rint(x).astype(int)), shape, "clip"
    )
    nearest = np.zeros(np.prod(shape), np.int32)
    nearest[places] = 1
    distinct = np.flatnonzero(nearest)
    targets = np.transpose(np.unravel_index(distinct, shape)) * [z_step, 1, 1]
    nearest[distinct] = cKDTree(peaks).query(targets, distance_upper_bound=FURTHEST_MISS)[1]
    return nearest[places].astype(np.intp)


def _peaks(heat: np.ndarray, brightness: np.ndarray, z_step: float) -> np.ndarray:
    """The (z, y, x) of each centre."""
    height = np.array([smooth(plane, PEAK_BLUR) for plane in heat])
    is_clear = height > FAINTEST_PEAK
    if len(heat) == 1:
        highest = cv2.dilate(height[0], np.ones((3, 3), np.uint8))
        return np.argwhere(is_clear & (height == highest))
    height *= np.array([smooth(plane, BODY_BLUR) for plane in brightness]).clip(0) ** 2
    height = ndimage.gaussian_filter1d(height, DEPTH_BLUR / z_step, axis=0, mode="nearest")
    slices = 2 * max(1, round(CELL / 3 / z_step)) + 1
    highest = ndimage.maximum_filter(height, (slices, 7, 7))
    return np.argwhere(is_clear & (height == highest) & (height > 0))
