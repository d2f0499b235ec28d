"""Fluorescent nuclei and bright phase-contrast cells, in 2D or 3D.

A pixel is part of a cell if it is brighter than its own surroundings, so a dim nucleus counts beside a bright one.
Touching cells are then cut at their necks.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from ontogeny.lineage.cells import follow
from ontogeny.progress import in_threads, silent
from ontogeny.tracking.detection.grid import WIDTH, Candidates, Grid, deviation, each_plane, shrink

NOMINAL_AREA = np.pi * WIDTH**2 / 4
GAMMA = 0.65  # compresses brightness
CONTRAST_POWER = 0.15  # how little contrast counts beside size
SHALLOWEST_NECK = 0.07  # between two cells, as a share of the smaller one's half-width


class Habit(NamedTuple):
    """What the movie's cells are like, in working pixels."""

    half_width: float = 0.36 * WIDTH  # across the short axis, at which neighbours must be told apart
    faintest: float = 0.0  # contrast below which a blob is out of all proportion to the others
    smoothing: float = 0.0  # for movies whose cells hardly rise above the noise of single pixels


class Blobs(NamedTuple):
    position: np.ndarray
    share: np.ndarray  # of the size that the diameter implies
    contrast: np.ndarray
    half_width: np.ndarray
    noise: float


def learn_habit(grids: Sequence[Grid]) -> Habit:
    faint = bool(grids) and np.median([_signal_to_noise(grid) for grid in grids]) < 7
    start = Habit(smoothing=1.3 * faint)
    found = list(in_threads(lambda grid: _segment(grid, start), grids, "", silent))
    share, contrast, half_width = (np.concatenate([[], *(blobs[field] for blobs in found)]) for field in (1, 2, 3))
    cells = share > 0.5
    if cells.sum() < 10:
        return start
    level = np.log(contrast[cells])
    spread = max(deviation(level), 0.25)
    typical = float(np.clip(np.median(half_width[cells]), 0.2 * WIDTH, 0.5 * WIDTH))
    return Habit(typical, float(np.exp(np.median(level) - 4 * spread)), start.smoothing)


def find_blobs(grid: Grid, habit: Habit) -> Candidates:
    blobs = _segment(grid, habit)
    # Size tells a cell from debris far better than brightness does, which varies a hundredfold between nuclei.
    strength = blobs.share * blobs.contrast**CONTRAST_POWER * np.minimum(1, blobs.contrast / (habit.faintest + 1e-30))
    return Candidates(blobs.position, strength, (0.6 if habit.smoothing else 0.35) * blobs.noise**CONTRAST_POWER)


def _signal_to_noise(grid: Grid) -> float:
    low, high = np.percentile(grid.blur(grid.volume, 2)[:, ::4, ::4], [30, 99.8])
    return float(high - low) / (deviation(np.diff(grid.volume[:, ::4, ::4], axis=1)) / np.sqrt(2) + 1e-30)


def _segment(grid: Grid, habit: Habit) -> Blobs:
    half_width, signal = habit.half_width, grid.volume - _background(grid.volume)
    signal = grid.blur(signal, habit.smoothing) if habit.smoothing else signal
    sparse = signal[:, ::4, ::4]
    # Cells can cover most of a frame, so the background and its noise are read from the darkest part.
    low, level, top = np.percentile(sparse, [5, 30, 100]).tolist()
    noise = 0.9 * (level - low) + 1e-3 * (top - level) + 1e-20
    compressed = np.maximum(signal, level + noise / 2, out=signal)  # in place: fresh memory costs more than arithmetic
    compressed -= level - noise / 2
    compressed /= noise
    compressed **= np.float32(GAMMA)
    around = grid.blur(compressed, 0.8 * half_width)
    contrast = grid.blur(compressed, 0.12 * half_width)
    contrast -= around
    around *= 0.03
    around += 0.12
    inside = each_plane(lambda plane: _fill_small_holes(plane, half_width), contrast > around)
    if len(inside) == 1:
        depth = cv2.distanceTransform(inside[0], cv2.DIST_L2, 3)[None]
    else:
        depth = ndimage.distance_transform_edt(inside, (grid.z_step, 1, 1)).astype(np.float32)
    np.minimum(depth, 2 * WIDTH, out=depth)
    pixels, cell = _basins(grid.blur(depth, 0.33 * half_width), inside > 0)
    size = np.bincount(cell)
    position = np.stack([np.bincount(cell, axis) for axis in pixels], axis=1) / size[:, None]
    slices = np.clip(WIDTH * 2 / 3 / grid.z_step, 1, len(inside))
    share = (size / (NOMINAL_AREA * slices)) ** (1 if len(inside) == 1 else 2 / 3)
    gain = noise**GAMMA
    mean_contrast = (np.bincount(cell, contrast[pixels]) / size).clip(1e-3) * gain
    return Blobs(position, share, mean_contrast, 2.4 * np.bincount(cell, depth[pixels]) / size - 1, gain)


def _background(volume: np.ndarray) -> np.ndarray:
    coarse = cv2.GaussianBlur(shrink(volume.mean(axis=0), 4), (0, 0), 1)
    floor = cv2.blur(cv2.morphologyEx(coarse, cv2.MORPH_OPEN, np.ones((13, 13), np.uint8)), (13, 13))
    return cv2.resize(floor, volume.shape[:0:-1])


def _fill_small_holes(mask: np.ndarray, half_width: float) -> np.ndarray:
    """Nucleoli are dark."""
    count, labels = cv2.connectedComponents((~mask).view(np.uint8), connectivity=4)
    if count > 2:
        small = np.bincount(labels.ravel(), minlength=count) < 2 * half_width**2
        mask |= small.take(labels)
    return mask.view(np.uint8)


def _basins(height: np.ndarray, inside: np.ndarray) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """Send each pixel uphill to a peak, and join peaks that no real dip divides.

    Returns the pixels, and each one's cell.
    """
    margin = [(int(len(height) > 1),) * 2, (1, 1), (1, 1)]
    padded = np.pad(height * inside, margin)
    flat = np.flatnonzero(padded > 0)
    strides = np.array(padded.strides) // padded.itemsize
    shifts = np.array([*itertools.product((0,) if len(height) == 1 else (0, -1, 1), (0, -1, 1), (0, -1, 1))]) @ strides
    values = padded.ravel()
    row_of = np.full(padded.size, -1, np.int32)
    row_of[flat] = np.arange(len(flat))
    best, step = values.take(flat), np.zeros(len(flat), int)
    for shift in shifts[1:]:
        neighbour = values.take(flat + shift)
        step += (neighbour > best) * (shift - step)
        np.maximum(best, neighbour, out=best)
    uphill = row_of.take(flat + step)
    is_peak = uphill == np.arange(len(flat))
    peaks, basin = np.flatnonzero(is_peak), (np.cumsum(is_peak) - 1).take(follow(uphill))
    passes = []
    for shift in shifts[shifts > 0]:
        other = row_of.take(flat + shift)
        at = np.flatnonzero((other >= 0) & (basin.take(other) != basin))
        passes.append(np.c_[np.minimum(values[flat[at]], values[flat[at] + shift]), basin[at], basin[other[at]]])
    cell = _join(values[flat[peaks]], np.concatenate(passes))
    z, y, x = np.unravel_index(flat, padded.shape)
    return (z - margin[0][0], y - 1, x - 1), cell[basin]


def _join(tops: np.ndarray, passes: np.ndarray) -> np.ndarray:
    """Flood from the top down. `passes` has rows of (height, basin, basin)."""
    passes = passes[np.argsort(-passes[:, 0], kind="stable")]
    passes = passes[np.sort(np.unique(passes[:, 1] * len(tops) + passes[:, 2], return_index=True)[1])]
    owner, top = list(range(len(tops))), tops.tolist()
    for level, *pair in passes.tolist():
        roots = [int(basin) for basin in pair]
        while any(owner[root] != root for root in roots):
            roots = [owner[root] for root in roots]
        low, high = sorted(roots, key=lambda root: (top[root], root))
        if low != high and 1 - level / top[low] < SHALLOWEST_NECK:
            owner[low] = high
    return np.unique(follow(np.array(owner, int)), return_inverse=True)[1]
