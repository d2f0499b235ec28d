"""The paper's cell regions: a bottom-hat filter, then Hough transforms summed over radii."""

import cv2
import numpy as np

from ontogeny.tracking.detection.grid import sample

RADIUS_RANGE = (0.75, 1.05)  # of half the diameter: the dark rim lies just inside the outline
FILTER_REACH = 1.5  # diameters
CORE = 0.6  # of the least radius
BLUR = 0.1  # of the greatest


def bottom_hat(plane: np.ndarray, diameter: float) -> np.ndarray:
    """How much darker each pixel is than its surroundings: rims and walls stand out.

    The top-hat is taken off, or a gap between three cells would look like a bright centre.
    """
    element = np.ones((2 * round(FILTER_REACH * diameter) + 1,) * 2, np.uint8)
    dark, bright = (
        cv2.morphologyEx(plane, hat, element) for hat in (cv2.MORPH_BLACKHAT, cv2.MORPH_TOPHAT)
    )
    return dark - bright


def accumulate(rims: np.ndarray, radii: tuple[float, float]) -> np.ndarray:
    """The smoothed sum of one Hough transform per radius, which is one convolution with a ring."""
    reach = int(np.ceil(radii[1])) + 1
    distance = np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1])
    circles = [np.maximum(1 - np.abs(distance - one), 0) / one for one in np.linspace(*radii, 5)]
    ring = np.sum(circles, axis=0)
    # A centre is not itself on a rim. Without this term, walls and seams collect votes too.
    core = np.exp(-np.square(distance / (CORE * radii[0])))
    votes = cv2.filter2D(rims, -1, (ring / ring.sum() - core / core.sum()).astype(np.float32))
    return cv2.GaussianBlur(votes, (0, 0), BLUR * radii[1])


def learn_rim(
    planes: list[np.ndarray], centres: list[np.ndarray], largest: float
) -> tuple[int, tuple[float, float]]:
    """From a few cells: 1 for a dark rim or -1 for a bright one, and the range of its radii.

    A cell's rim is where it differs most from its centre, all the way round.
    """
    angle = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    radii = np.geomspace(1.5, max(3, largest), 60)
    offsets = (radii[:, None, None] * np.c_[np.sin(angle), np.cos(angle)]).reshape(-1, 2)
    samples = [sample(plane, at, offsets) for plane, at in zip(planes, centres)]
    rings = np.concatenate([np.empty((0, len(offsets))), *samples])
    if not len(rings):
        return 1, (RADIUS_RANGE[0] * largest / 2, RADIUS_RANGE[1] * largest / 2)
    rings = rings.reshape(len(rings), len(radii), -1)
    outwards = np.median(rings - rings[:, :1].mean(axis=2, keepdims=True), axis=(0, 2))
    polarity = -1 if outwards[np.abs(outwards).argmax()] > 0 else 1
    found = radii[np.percentile(polarity * rings, 70, axis=2).argmin(axis=1)]
    low, high = np.percentile(found, [20, 80])
    return polarity, (0.9 * float(low), 1.1 * float(high))


def rim_diameter(radii: tuple[float, float]) -> float:
    return round(2 * sum(radii) / sum(RADIUS_RANGE), 1)
