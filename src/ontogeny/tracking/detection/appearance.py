"""Describe how each cell looks: its area, brightness and elongation."""

import numpy as np
from scipy.spatial import cKDTree

from ontogeny.lineage.cells import APPEARANCE
from ontogeny.tracking.detection.grid import sample, shrink

WORKING_DIAMETER = 10  # pixels; a larger cell is described from a shrunken frame
REACH = 7


def from_moments(
    area: np.ndarray, mean: np.ndarray, peak: np.ndarray, moments: np.ndarray
) -> np.ndarray:
    """`moments` holds the central yy, xx and yx second moments; `area` is in squared diameters."""
    yy, xx, yx = moments.T
    direction = np.c_[xx - yy, 2 * yx] / (xx + yy + 1e-9)[:, None]
    return np.c_[np.log(area), np.log(mean), np.log(peak / mean), np.hypot(*direction.T), direction]


def body_weight(contrast: np.ndarray, core: np.ndarray) -> np.ndarray:
    """How far a pixel counts as part of its cell: a soft step at half of the core's contrast."""
    return np.clip((contrast / core - 0.35) * 3, 0, 1)


def describe_cells(volume: np.ndarray, position: np.ndarray, diameter: float) -> np.ndarray:
    """Appearance (N, APPEARANCE) of the cells at (z, y, x), each from its own slice."""
    looks = np.full((len(position), APPEARANCE), np.nan)
    slices = np.rint(position[:, 0]).clip(0, len(volume) - 1).astype(int)
    for z in np.unique(slices):
        small = shrink(volume[z], diameter / WORKING_DIAMETER)
        centres = (position[slices == z, 1:] + 0.5) * np.divide(small.shape, volume.shape[1:]) - 0.5
        looks[slices == z] = _describe_plane(small, centres)
    return looks


def _describe_plane(plane: np.ndarray, centres: np.ndarray) -> np.ndarray:
    sparse = plane[::3, ::3]
    background = np.median(sparse)
    floor = 0.5 * np.median(np.abs(sparse - background)) + 1e-3 * np.ptp(sparse) + 1e-12
    dy, dx = (
        axis.ravel().astype(np.float32) for axis in np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1]
    )
    patches = sample(plane, centres, np.c_[dy, dx])
    contrast = np.abs(patches - background)
    # Each pixel belongs to the nearest centre, so that a neighbour is not taken for part of the
    # cell.
    own = np.broadcast_to(dy**2 + dx**2 <= (REACH + 0.5) ** 2, patches.shape).copy()
    for other in (
        cKDTree(centres).query(centres, range(2, min(len(centres), 4) + 1))[1].T
        if len(centres) > 1
        else ()
    ):
        apart = (centres[other] - centres).astype(np.float32)
        own &= apart @ np.array([dy, dx]) <= 0.5 * np.square(apart).sum(axis=1, keepdims=True)
    core = contrast[:, dy**2 + dx**2 <= 4]
    level = core.mean(axis=1) + floor
    weight = body_weight(contrast, level[:, None]) * own + 1e-4
    area = weight.sum(axis=1)
    my, mx, yy, xx, yx = (
        weight @ np.array([dy, dx, dy * dy, dx * dx, dy * dx]).T / area[:, None]
    ).T
    mean = np.einsum("ij,ij->i", weight, contrast) / area + floor
    return from_moments(
        area / WORKING_DIAMETER**2,
        mean,
        core.max(axis=1) + floor,
        np.c_[yy - my**2, xx - mx**2, yx - my * mx],
    )
