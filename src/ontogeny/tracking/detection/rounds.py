"""Round brightfield cells: a centre that differs from its rim in every direction. A wall or debris does so in some."""

import cv2
import numpy as np

from ontogeny.tracking.detection.grid import (
    WIDTH,
    Candidates,
    Grid,
    deviation,
    local_maxima,
    sample,
    shrink,
    without_overlaps,
)

SPOKES = 16
RADII = np.linspace(0, 0.6, 9) * WIDTH
CENTRE = 4  # of the radii lie inside the rim
CENTRE_BLUR, RIM_BLUR = 0.17 * WIDTH, 0.27 * WIDTH  # their difference finds the first centres
RECENTRING = 0.7  # of the way to the middle of the rim, in each of two steps
RAGGED = 0.13 * WIDTH  # scatter of the rim's radius at which a cell's strength falls to a third
TOUCHING, OVERLAPPING = 0.66 * WIDTH, 0.4 * WIDTH  # between centres: the weaker is doubted, or dropped
FAINTEST_PEAK, NOISE_STRENGTH = 0.2, 1.5  # in units of the noise


def find_rounds(grid: Grid, polarity: int) -> Candidates:
    """`polarity` is 1 for a bright centre in a dark rim, and -1 for the reverse."""
    plane = polarity * cv2.GaussianBlur(grid.volume.mean(axis=0), (0, 0), 0.6)
    response = cv2.GaussianBlur(plane, (0, 0), CENTRE_BLUR) - cv2.GaussianBlur(plane, (0, 0), RIM_BLUR)
    coarse = plane[::4, ::4]
    noise = deviation(coarse[:, 1:] - coarse[:, :-1] if coarse.shape[1] > 1 else coarse) + 1e-3 * float(np.ptp(coarse))
    centres = local_maxima(response, FAINTEST_PEAK * noise + 1e-20)
    angle = np.arange(SPOKES) * 2 * np.pi / SPOKES
    direction = np.c_[np.sin(angle), np.cos(angle)]
    for _ in range(2):
        spokes = sample(plane, centres, (direction[:, None] * RADII[:, None]).reshape(-1, 2))
        spokes = spokes.reshape(len(centres), SPOKES, len(RADII))
        # The rim is where each spoke falls fastest. Moving to the middle of the rim undoes the pull of neighbours.
        fall = np.square(np.maximum(spokes[:, :, 1:-1] - spokes[:, :, 2:], 0)) + 1e-20
        edge = fall @ ((RADII[1:-1] + RADII[2:]) / 2) / fall.sum(axis=2)
        centres = centres + edge @ direction * (2 / SPOKES) * RECENTRING
    inner = spokes[:, :, :CENTRE].mean(axis=2)
    contrast = np.sort((inner + inner.mean(axis=1, keepdims=True)) / 2 - spokes[:, :, CENTRE:].min(axis=2), axis=1)
    strength = contrast[:, 1 : SPOKES // 4].mean(axis=1) * np.exp(-np.square(edge.std(axis=1) / RAGGED))
    # A gap between cells is ringed too, and so is a lump of debris, but neither is brighter than the medium.
    medium = cv2.resize(cv2.medianBlur(shrink(plane, 1.5 * WIDTH), 5), plane.shape[::-1])
    lift = inner.mean(axis=1) - sample(medium, centres, np.zeros((1, 2)))[:, 0]
    strength *= np.clip(0.6 + lift / (contrast.mean(axis=1).clip(0) + 1e-20), 0, 1)
    centres = centres.clip(0, np.array(plane.shape) - 1)
    best = np.argsort(-strength, kind="stable")[: (strength > 0).sum()]
    best = best[without_overlaps(centres[best], OVERLAPPING)]
    # Sisters, and cells that ride on each other, do overlap; but so do a cell and the gap beside it.
    strength[best[~without_overlaps(centres[best], TOUCHING)]] *= 0.85
    depth = np.full(len(best), (len(grid.volume) - 1) / 2)
    return Candidates(np.c_[depth, centres[best]], strength[best], NOISE_STRENGTH * noise)
