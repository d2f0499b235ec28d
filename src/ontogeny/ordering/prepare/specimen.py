"""Separate a specimen from its background and its neighbours."""

from functools import cache

import cv2
import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from ontogeny.filters import smooth
from ontogeny.ordering.prepare.discs import disc, radii

# Lengths are shares of the image's width.
MARGIN_RADIUS = 0.485
MARGIN_HALF_WIDTH = 0.015
FIELD_RADIUS = 0.45
QUIET_NOISE = 1.5  # the noise, over the scatter of the margin's quietest three quarters
FAINTEST_GLOW = 0.05  # of the brightest parts
OFF_CENTRE = 0.4  # at which a piece's area counts for a third, in choosing the specimen
LARGE_PIECE = 0.15  # of the main piece's area
SMALL_PIECE = 0.01
CIRCLE_SLACK = 1.15
DARKEST_LAMP = 1e-3  # of the brightest pixel
CORE_LEVEL = 0.85  # of Otsu's threshold
MEDIUM_BAND = (0.03, 0.08)  # outside the core, where the medium is read
EDGE_BLUR = 0.6  # hundredths of the width
# Medium is surely clear where edges and absorption are below these shares of the core's contrast,
CLEAR_EDGES = 0.15
CLEAR_ABSORPTION = 0.35
CLEAR_DISTANCE = 0.06  # this far from the core,
SURELY_CLEAR = 0.25  # and anywhere this far from it.
CENTRAL_VARIANCE = 0.05


@cache
def _margin(width: int) -> tuple[np.ndarray, np.ndarray]:
    """Where background is sampled, and a plane's basis.

    Corners are left out: earlier rotation may have filled them.
    """
    y, x = np.mgrid[:width, :width] / width - 0.5
    ring = np.flatnonzero(np.abs(radii(width) - MARGIN_RADIUS) < MARGIN_HALF_WIDTH)
    return ring, np.stack([np.ones_like(y), y, x], axis=-1).reshape(-1, 3).astype(np.float32)


def _fit_plane(basis: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.linalg.solve(basis.T @ basis + 1e-4 * np.eye(3, dtype=np.float32), basis.T @ values)


def is_brightfield(plane: np.ndarray) -> bool:
    """Whether the specimen is darker than its background."""
    blurred = smooth(plane, len(plane) / 50)
    background = np.median(blurred.ravel()[_margin(len(plane))[0]])
    dark, bright = np.percentile(blurred[radii(len(plane)) < FIELD_RADIUS], [2, 98])
    return bool(background - dark > bright - background)


def glow_background(plane: np.ndarray) -> tuple[np.ndarray, float]:
    """The sloping background of a fluorescence image, and its noise."""
    ring, basis = _margin(len(plane))
    values = plane.ravel()[ring]
    at_ring = basis[ring]
    residual = values
    for _ in range(2):  # the specimen, or a neighbour, may reach the margin
        quiet = np.argpartition(residual, len(ring) * 3 // 4)[: len(ring) * 3 // 4]
        fitted = _fit_plane(at_ring[quiet], values[quiet])
        residual = values - at_ring @ fitted
    return (basis @ fitted).reshape(plane.shape), QUIET_NOISE * float(residual[quiet].std())


def glow_mask(signal: np.ndarray, noise: float) -> np.ndarray:
    """The convex outline of a fluorescent specimen. `signal` has no background."""
    width = len(signal)
    blurred = smooth(cv2.medianBlur(signal, 3), width / 100)  # the median is against hot pixels
    top = np.partition(blurred.ravel(), -(signal.size // 100))[-(signal.size // 100)]
    lit = (blurred > min(max(FAINTEST_GLOW * top, 2 * noise), 0.5 * top)).astype(np.uint8)
    count, labels, stats, centres = cv2.connectedComponentsWithStats(lit)
    if count < 2:
        return np.ones_like(lit)
    off_centre = np.hypot(*(centres[1:] / width - 0.5).T)
    area = stats[1:, cv2.CC_STAT_AREA]
    main = (area * np.exp(-((off_centre / OFF_CENTRE) ** 2))).argmax()
    start = stats[1:, :2]
    extent = stats[1:, 2:4]
    cut_off = (start == 0).any(axis=1) | (start + extent == width).any(
        axis=1
    )  # a neighbour reaching in
    large = (area > LARGE_PIECE * area[main]) & ~cut_off
    large[main] = True
    # Small pieces are dim parts of the specimen if they lie within its circle, and debris if not.
    middle, radius = cv2.minEnclosingCircle(_hull(np.r_[False, large][labels]))
    near = (
        (area > SMALL_PIECE * area[main])
        & ~cut_off
        & (np.hypot(*(centres[1:] - middle).T) < CIRCLE_SLACK * radius)
    )
    return convex(np.r_[False, large | near][labels])


def _hull(mask: np.ndarray) -> np.ndarray:
    contours, _ = cv2.findContours(
        mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    return cv2.convexHull(np.concatenate(contours))


def convex(mask: np.ndarray) -> np.ndarray:
    return cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), _hull(mask), 1)


def absorption(plane: np.ndarray) -> np.ndarray:
    """The share of light lost at each pixel of a brightfield image, whatever the lamp."""
    basis = _margin(len(plane))[1]
    plane = plane - min(float(plane.min()), 0.0)
    values = _without_lines(-plane).ravel()[::3] * -1
    sampled = basis[::3]
    excess = values
    for _ in range(2):
        lit = excess >= np.median(excess)
        fitted = _fit_plane(sampled[lit], values[lit])
        excess = values - sampled @ fitted
    return 1 - plane / np.maximum(basis @ fitted, DARKEST_LAMP * plane.max() + 1e-30).reshape(
        plane.shape
    )


def _without_lines(density: np.ndarray) -> np.ndarray:
    """Remove thin structures, such as a chorion."""
    return cv2.morphologyEx(density, cv2.MORPH_OPEN, disc(max(1, len(density) // 50)))


def shadow_mask(density: np.ndarray) -> tuple[np.ndarray, float]:
    """The outline of a brightfield specimen, and the absorption of the medium around it.

    The dense core is grown out to the nearest strong edge, as pale tissue can be as bright as the
    medium.
    """
    width = len(density)
    unit = max(1, len(density) // 100)
    bulk = smooth(_without_lines(density), unit)
    levels = np.clip(bulk[radii(width) < FIELD_RADIUS] * 255, 0, 255).astype(np.uint8)
    core = _central_part(bulk > CORE_LEVEL * cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[0] / 255)
    distance = cv2.distanceTransform(1 - convex(core), cv2.DIST_L2, 3) / width
    around = (distance > MEDIUM_BAND[0]) & (distance < MEDIUM_BAND[1])
    if not around.any():
        return core, 0.0
    medium = float(np.median(bulk[around]))
    contrast = np.median(bulk[core]) - medium
    sharp = smooth(density, EDGE_BLUR * unit)
    edges = cv2.morphologyEx(sharp, cv2.MORPH_GRADIENT, disc(unit))
    clear = cv2.erode(
        ((edges < CLEAR_EDGES * contrast) & (sharp < medium + CLEAR_ABSORPTION * contrast)).astype(
            np.uint8
        ),
        disc(unit),
    )
    markers = np.where(
        core, 2, ((clear > 0) & (distance > CLEAR_DISTANCE)) | (distance > SURELY_CLEAR)
    )
    return _central_part(ndimage.binary_fill_holes(watershed(edges, markers) == 2)), medium


def _central_part(mask: np.ndarray) -> np.ndarray:
    opened = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, disc(max(1, len(mask) // 50)))
    count, labels = cv2.connectedComponents(opened)
    if count < 2:
        return np.ones(mask.shape, bool)
    centrality = np.bincount(
        labels.ravel(), np.exp(-(radii(len(mask)) ** 2) / CENTRAL_VARIANCE).ravel()
    )
    return ndimage.binary_fill_holes(labels == 1 + centrality[1:].argmax())


def centre_and_radius(mask: np.ndarray) -> tuple[np.ndarray, float]:
    """The centroid (y, x) of a mask, and the radius of a disc of its area."""
    moments = cv2.moments(mask.astype(np.uint8), binaryImage=True)
    if not moments["m00"]:
        return (np.array(mask.shape) - 1) / 2, len(mask) / 2
    return np.array([moments["m01"], moments["m10"]]) / moments["m00"], float(
        np.sqrt(moments["m00"] / np.pi)
    )


def elongation(mask: np.ndarray) -> complex:
    """From 0 for a disc to 1 for a line, at twice the long axis's counter-clockwise angle."""
    moments = cv2.moments(mask.astype(np.uint8), binaryImage=True)
    xx, yy, xy = (moments[name] for name in ("mu20", "mu02", "mu11"))
    return complex(xx - yy, -2 * xy) / (xx + yy or 1)
