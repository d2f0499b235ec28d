"""Fluorescent nuclei and bright phase-contrast cells, in 2D or 3D.

A pixel is part of a cell if it is brighter than its own surroundings, so a dim nucleus counts beside a bright one.
Touching cells are then cut at their necks.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from ontogeny.progress import in_threads, silent
from ontogeny.tracking.detection.appearance import body_weight, from_moments
from ontogeny.tracking.detection.basins import cut_at_necks
from ontogeny.tracking.detection.grid import WIDTH, Candidates, Grid, deviation, each_plane, shrink
from ontogeny.tracking.detection.pairs import Pairs

NOMINAL_AREA = np.pi * WIDTH**2 / 4
GAMMA = 0.65  # compresses brightness
FINE_BLUR, OUTLINE_BLUR, WIDE_BLUR = 0.12, 0.33, 0.8  # in half-widths: of a pixel, an outline, and the surroundings
LEAST_RISE, LEAST_RISE_SHARE = 0.14, 0.03  # above the surroundings: in units of noise, plus a share of their level
BODY = 0.46  # half-widths: how thick a blob must be somewhere to be more than a scrap
ABOVE_NOISE = 4.0  # and how bright, in units of noise
CONTRAST_POWER = 0.15  # how little contrast counts beside size
NOISY, SMOOTHING = 7.0, 1.3  # below this ratio of signal to noise, frames are first blurred by this many pixels
NOISE_SHARE = 0.325  # of a cell: how large the blobs of noise alone become
SMOOTHED_NOISE_SHARE = {2: 0.55, 3: 0.75}  # the same after smoothing, by dimensions
TIGHT, ROOMY = 0.8 * WIDTH, 2.3 * WIDTH  # distances to a cell's fourth neighbour
SQUEEZE_POWER = 0.45  # how a cell's area goes with that distance


class Habit(NamedTuple):
    """What the movie's cells are like, in working pixels."""

    half_width: float = 0.36 * WIDTH  # across the short axis, at which neighbours must be told apart
    faintest: float = 0.0  # contrast below which a blob is out of all proportion to the others
    smoothing: float = 0.0  # for movies whose cells hardly rise above the noise of single pixels


class Blobs(NamedTuple):
    """Single blobs, followed by the wholes of `pairs`."""

    position: np.ndarray
    share: np.ndarray  # of the size that the diameter implies
    contrast: np.ndarray
    half_width: np.ndarray
    appearance: np.ndarray
    radius: np.ndarray
    bright: np.ndarray  # well above the noise
    pairs: Pairs
    noise: float

    @property
    def singles(self) -> slice:
        return slice(len(self.share) - len(self.pairs.two))


def learn_habit(grids: Sequence[Grid]) -> Habit:
    faint = bool(grids) and np.median([_signal_to_noise(grid) for grid in grids]) < NOISY
    start = Habit(smoothing=SMOOTHING * faint)
    found = in_threads(lambda grid: _segment(grid, start), grids, "", silent)
    measured = [np.c_[blobs.share, blobs.contrast, blobs.half_width, blobs.bright][blobs.singles] for blobs in found]
    share, contrast, half_width, bright = np.concatenate([np.empty((0, 4)), *measured]).T
    cells = (share > 0.5) & (bright > 0)
    if cells.sum() < 10:
        return start
    level = np.log(contrast[cells])
    spread = max(deviation(level), 0.25)
    typical = float(np.clip(np.median(half_width[cells]), 0.2 * WIDTH, 0.5 * WIDTH))
    return Habit(typical, float(np.exp(np.median(level) - 4 * spread)), start.smoothing)


def find_blobs(grid: Grid, habit: Habit) -> Candidates:
    blobs = _segment(grid, habit)
    # Size tells a cell from debris far better than brightness does, which varies a hundredfold between nuclei.
    strength = blobs.share * _squeeze(blobs, grid) * blobs.contrast**CONTRAST_POWER
    strength *= np.minimum(1, blobs.contrast / (habit.faintest + 1e-30))
    share = SMOOTHED_NOISE_SHARE[2 if len(grid.volume) == 1 else 3] if habit.smoothing else NOISE_SHARE
    noise = share * blobs.noise**CONTRAST_POWER
    return Candidates(blobs.position, strength, noise, blobs.appearance, blobs.radius, blobs.pairs)


def _squeeze(blobs: Blobs, grid: Grid) -> np.ndarray:
    """How much larger each blob would be with room to spread: cells in a crowd are small."""
    position = blobs.position[blobs.singles] * [grid.z_step, 1, 1]
    neighbour = ((blobs.share > 0.25) & blobs.bright)[blobs.singles]
    distance = cKDTree(position[neighbour]).query(position, [4, 5], distance_upper_bound=ROOMY)[0]
    factor = (ROOMY / np.where(neighbour, distance[:, 1], distance[:, 0]).clip(TIGHT, ROOMY)) ** SQUEEZE_POWER
    return np.r_[factor, factor[blobs.pairs.parts].min(axis=1)]


def _signal_to_noise(grid: Grid) -> float:
    low, high = np.percentile(grid.blur(grid.volume, 2)[:, ::4, ::4], [30, 99.8])
    return float(high - low) / (deviation(np.diff(grid.volume[:, ::4, ::4], axis=1)) / np.sqrt(2) + 1e-30)


def _segment(grid: Grid, habit: Habit) -> Blobs:
    light, noise = _compressed(grid, habit.smoothing)
    around = grid.blur(light, WIDE_BLUR * habit.half_width)
    contrast = grid.blur(light, FINE_BLUR * habit.half_width)
    contrast -= around
    around *= LEAST_RISE_SHARE
    around += LEAST_RISE
    inside = each_plane(lambda plane: _fill_small_holes(plane, habit.half_width), contrast > around)
    flat = len(inside) == 1
    if flat:
        depth = cv2.distanceTransform(inside[0], cv2.DIST_L2, 3)[None]
    else:
        depth = ndimage.distance_transform_edt(inside, (grid.z_step, 1, 1)).astype(np.float32)
    np.minimum(depth, 2 * WIDTH, out=depth)
    cell_size = NOMINAL_AREA * np.clip(WIDTH * 2 / 3 / grid.z_step, 1, len(inside))
    height = grid.blur(depth, OUTLINE_BLUR * habit.half_width)
    solid = (height > BODY * habit.half_width) & (light > ABOVE_NOISE**GAMMA)
    pixels, cell, pairs = cut_at_necks(height, inside > 0, cell_size, solid)
    depth, light, contrast = (values[pixels].astype(float) for values in (depth, light, contrast))

    def total(values: np.ndarray | None = None) -> np.ndarray:
        sums = np.bincount(cell, values)
        return np.r_[sums, sums[pairs.parts].sum(axis=1)]

    weight = depth**2 * light  # a cell lies where its thick, bright body is, however long its tail
    size, mass, (z, y, x) = total(), total(weight), (axis * weight for axis in pixels)
    position = np.c_[total(z), total(y), total(x)] / mass[:, None]
    moments = np.c_[total(y * pixels[1]), total(x * pixels[2]), total(y * pixels[2])] / mass[:, None]
    moments -= position[:, [1, 2, 1]] * position[:, [1, 2, 2]]
    share, gain, light = (size / cell_size) ** (1 if flat else 2 / 3), noise**GAMMA, light ** (1 / GAMMA) * noise
    appearance = from_moments(share * np.pi / 4, total(light) / size, np.sqrt(total(light**2) / size), moments)
    # The outline reaches further out the brighter a cell is. Its size is what lies above half of its core's level.
    extent = total(body_weight(light, (total(light * weight) / mass)[cell]))
    radius = np.sqrt(extent / np.pi) if flat else np.cbrt(extent * grid.z_step * 0.75 / np.pi)
    half_width = 2.4 * total(depth) / size - 1  # an ellipse's mean depth gives its short axis
    contrast, bright = (total(contrast) / size).clip(1e-3) * gain, total(light) > ABOVE_NOISE * noise * size
    return Blobs(position, share, contrast, half_width, appearance, radius, bright, pairs, gain)


def _compressed(grid: Grid, smoothing: float) -> tuple[np.ndarray, float]:
    """Brightness above the background, in units of the noise and to the power GAMMA; and that noise."""
    signal = grid.volume - _background(grid.volume)
    signal = grid.blur(signal, smoothing) if smoothing else signal
    # Cells can cover most of a frame, so the background and its noise are read from the darkest part.
    low, level, top = np.percentile(signal[:, ::4, ::4], [5, 30, 100]).tolist()
    noise = 0.9 * (level - low) + 1e-3 * (top - level) + 1e-20
    np.maximum(signal, level + noise / 2, out=signal)  # in place: fresh memory costs more than arithmetic
    signal -= level - noise / 2
    signal /= noise
    signal **= np.float32(GAMMA)
    return signal, noise


def _background(volume: np.ndarray) -> np.ndarray:
    """What is left when everything under four cells across is opened away."""
    coarse = cv2.GaussianBlur(shrink(volume.mean(axis=0), 4), (0, 0), 1)
    window = (int(WIDTH),) * 2
    floor = cv2.blur(cv2.morphologyEx(coarse, cv2.MORPH_OPEN, np.ones(window, np.uint8)), window)
    return cv2.resize(floor, volume.shape[:0:-1])


def _fill_small_holes(mask: np.ndarray, half_width: float) -> np.ndarray:
    """Nucleoli are dark."""
    count, labels = cv2.connectedComponents((~mask).view(np.uint8), connectivity=4)
    if count > 2:
        small = np.bincount(labels.ravel(), minlength=count) < 2 * half_width**2
        mask |= small.take(labels)
    return mask.view(np.uint8)
