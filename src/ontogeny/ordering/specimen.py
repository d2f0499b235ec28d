"""Separate a specimen from its background and its neighbours."""

from functools import cache

import cv2
import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from ontogeny.ordering.filters import disc, radii, smooth


@cache
def _margin(width: int) -> tuple[np.ndarray, np.ndarray]:
    """Where background is sampled, and a plane's basis. Corners are left out: earlier rotation may have filled them."""
    y, x = np.mgrid[:width, :width] / width - 0.5
    ring = np.flatnonzero(np.abs(radii(width) - 0.485) < 0.015)
    return ring, np.stack([np.ones_like(y), y, x], axis=-1).reshape(-1, 3).astype(np.float32)


def _fit_plane(basis: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.linalg.solve(basis.T @ basis + 1e-4 * np.eye(3, dtype=np.float32), basis.T @ values)


def is_brightfield(plane: np.ndarray) -> bool:
    """Whether the specimen is darker than its background."""
    blurred = smooth(plane, len(plane) / 50)
    background = np.median(blurred.ravel()[_margin(len(plane))[0]])
    dark, bright = np.percentile(blurred[radii(len(plane)) < 0.45], [2, 98])
    return bool(background - dark > bright - background)


def glow_background(plane: np.ndarray) -> tuple[np.ndarray, float]:
    """The sloping background of a fluorescence image, and its noise."""
    ring, basis = _margin(len(plane))
    values, at_ring = plane.ravel()[ring], basis[ring]
    residual = values
    for _ in range(2):  # the specimen, or a neighbour, may reach the margin
        quiet = np.argpartition(residual, len(ring) * 3 // 4)[: len(ring) * 3 // 4]
        fitted = _fit_plane(at_ring[quiet], values[quiet])
        residual = values - at_ring @ fitted
    return (basis @ fitted).reshape(plane.shape), 1.5 * float(residual[quiet].std())


def glow_mask(signal: np.ndarray, noise: float) -> np.ndarray:
    """The convex outline of a fluorescent specimen. `signal` has no background."""
    width = len(signal)
    blurred = smooth(cv2.medianBlur(signal, 3), width / 100)  # the median is against hot pixels
    top = np.partition(blurred.ravel(), -(signal.size // 100))[-(signal.size // 100)]
    lit = (blurred > min(max(0.05 * top, 2 * noise), 0.5 * top)).astype(np.uint8)
    count, labels, stats, centres = cv2.connectedComponentsWithStats(lit)
    if count < 2:
        return np.ones_like(lit)
    off_centre = np.hypot(*(centres[1:] / width - 0.5).T)
    area = stats[1:, cv2.CC_STAT_AREA]
    main = (area * np.exp(-((off_centre / 0.4) ** 2))).argmax()
    start, extent = stats[1:, :2], stats[1:, 2:4]
    cut_off = (start == 0).any(axis=1) | (start + extent == width).any(axis=1)  # a neighbour reaching in
    large = (area > 0.15 * area[main]) & ~cut_off
    large[main] = True
    # Small pieces are dim parts of the specimen if they lie within its circle, and debris if not.
    middle, radius = cv2.minEnclosingCircle(_hull(np.r_[False, large][labels]))
    near = (area > 0.01 * area[main]) & ~cut_off & (np.hypot(*(centres[1:] - middle).T) < 1.15 * radius)
    return convex(np.r_[False, large | near][labels])


def _hull(mask: np.ndarray) -> np.ndarray:
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.convexHull(np.concatenate(contours))


def convex(mask: np.ndarray) -> np.ndarray:
    return cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), _hull(mask), 1)


def absorption(plane: np.ndarray) -> np.ndarray:
    """The fraction of light lost at each pixel of a brightfield image, whatever the lamp's gain and slope."""
    basis = _margin(len(plane))[1]
    plane = plane - min(float(plane.min()), 0.0)
    values, sampled = _without_lines(-plane).ravel()[::3] * -1, basis[::3]
    excess = values
    for _ in range(2):
        lit = excess >= np.median(excess)
        fitted = _fit_plane(sampled[lit], values[lit])
        excess = values - sampled @ fitted
    return 1 - plane / np.maximum(basis @ fitted, 1e-3 * plane.max() + 1e-30).reshape(plane.shape)


def _without_lines(density: np.ndarray) -> np.ndarray:
    """Remove thin structures, such as a chorion."""
    return cv2.morphologyEx(density, cv2.MORPH_OPEN, disc(max(1, len(density) // 50)))


def shadow_mask(density: np.ndarray) -> tuple[np.ndarray, float]:
    """The outline of a brightfield specimen, and the absorption of the medium around it.

    The dense core is grown out to the nearest strong edge, as pale tissue can be as bright as the medium.
    """
    width, unit = len(density), max(1, len(density) // 100)
    bulk = smooth(_without_lines(density), unit)
    levels = np.clip(bulk[radii(width) < 0.45] * 255, 0, 255).astype(np.uint8)
    core = _central_part(bulk > 0.85 * cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[0] / 255)
    distance = cv2.distanceTransform(1 - convex(core), cv2.DIST_L2, 3) / width
    around = (distance > 0.03) & (distance < 0.08)
    if not around.any():
        return core, 0.0
    medium = float(np.median(bulk[around]))
    contrast = np.median(bulk[core]) - medium
    sharp = smooth(density, 0.6 * unit)
    edges = cv2.morphologyEx(sharp, cv2.MORPH_GRADIENT, disc(unit))
    clear = cv2.erode(((edges < 0.15 * contrast) & (sharp < medium + 0.35 * contrast)).astype(np.uint8), disc(unit))
    markers = np.where(core, 2, ((clear > 0) & (distance > 0.06)) | (distance > 0.25))
    return _central_part(ndimage.binary_fill_holes(watershed(edges, markers) == 2)), medium


def _central_part(mask: np.ndarray) -> np.ndarray:
    opened = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, disc(max(1, len(mask) // 50)))
    count, labels = cv2.connectedComponents(opened)
    if count < 2:
        return np.ones(mask.shape, bool)
    centrality = np.bincount(labels.ravel(), np.exp(-(radii(len(mask)) ** 2) / 0.05).ravel())
    return ndimage.binary_fill_holes(labels == 1 + centrality[1:].argmax())


def centre_and_radius(mask: np.ndarray) -> tuple[np.ndarray, float]:
    """The centroid (y, x) of a mask, and the radius of a disc of its area."""
    moments = cv2.moments(mask.astype(np.uint8), binaryImage=True)
    if not moments["m00"]:
        return (np.array(mask.shape) - 1) / 2, len(mask) / 2
    return np.array([moments["m01"], moments["m10"]]) / moments["m00"], float(np.sqrt(moments["m00"] / np.pi))
