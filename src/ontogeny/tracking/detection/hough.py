"""The paper's cell regions: a bottom-hat filter, then Hough circle transforms summed over a range of radii."""

import cv2
import numpy as np
from skimage.filters import threshold_otsu

from ontogeny.tracking.detection.grid import sample

RADIUS_RANGE = (0.75, 1.05)  # of half the diameter: the dark rim lies just inside the outline


def bottom_hat(plane: np.ndarray, radius: float) -> np.ndarray:
    """How much darker each pixel is than its surroundings: rims and walls stand out."""
    size = 2 * round(0.6 * radius) + 1
    return cv2.morphologyEx(
        plane, cv2.MORPH_BLACKHAT, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (max(size, 5),) * 2)
    )


def rim_level(rims: list[np.ndarray]) -> float:
    """How dark a faint rim is."""
    values = np.concatenate([plane.ravel()[:: plane.size // 100_000 + 1] for plane in rims])
    return 0.7 * float(np.median(values[values >= threshold_otsu(values)]))


def accumulate(rims: np.ndarray, radii: tuple[float, float], full_vote: float) -> np.ndarray:
    """The smoothed sum of one Hough transform per radius, which is one convolution with a ring.

    No pixel votes more than `full_vote`, so that a dark wall counts no more than a faint rim.
    """
    reach = int(np.ceil(radii[1])) + 1
    distance = np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1])
    ring = sum(np.maximum(1 - np.abs(distance - radius), 0) / radius for radius in np.linspace(*radii, 5))
    # A centre is not itself on a rim. Without this term, walls and the seams between cells collect votes too.
    core = np.exp(-np.square(distance / (0.6 * radii[0])))
    votes = cv2.filter2D(np.minimum(rims, full_vote), -1, (ring / np.sum(ring) - core / core.sum()).astype(np.float32))
    return cv2.GaussianBlur(votes, (0, 0), 0.1 * radii[1])


def learn_radii(planes: list[np.ndarray], centres: list[np.ndarray], largest: float) -> tuple[float, float]:
    """The range of radii of a few marked cells: for each, where its surroundings are darkest all the way round."""
    angle = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    radii = np.geomspace(1.5, max(3, largest), 60)
    offsets = (radii[:, None, None] * np.c_[np.sin(angle), np.cos(angle)]).reshape(-1, 2)
    rings = np.concatenate([sample(plane, at, offsets) for plane, at in zip(planes, centres)])
    found = radii[np.percentile(rings.reshape(len(rings), len(radii), -1), 70, axis=2).argmin(axis=1)]
    low, high = np.percentile(found, [20, 80])
    return 0.9 * float(low), 1.1 * float(high)


def rim_diameter(radii: tuple[float, float]) -> float:
    return round(2 * sum(radii) / sum(RADIUS_RANGE), 1)
