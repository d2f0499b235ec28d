"""Find cells that look like the ones the user clicked, with a small forest trained on the spot."""

from collections.abc import Callable, Mapping

import cv2
import numpy as np
from scipy.spatial import cKDTree

from ontogeny.errors import InputError
from ontogeny.tracking.detection.grid import WIDTH, Candidates, Grid, local_maxima, shrink, without_overlaps

STRIDE = 2  # the forest looks at every second working pixel
FEWEST_CELLS = 3
SCALES = (0.06, 0.12, 0.22, 0.4, 0.7)  # of the features, in diameters
CENTRE, OUTSKIRTS, AROUND_OTHER = 0.17, (0.38, 0.65), 0.3  # diameters from a click within which pixels are examples
RANDOM_PIXELS = 1500
WEIGHTS = [4, 1, 2, 0.3]  # of a centre, its outskirts, a place clicked as no cell, and a random pixel
CLOSEST = 0.65  # diameters between two cells
FAINTEST_PEAK, NOISE_STRENGTH = 0.02, 0.08  # as the forest's probability


def describe_pixels(grid: Grid, raw: np.ndarray) -> np.ndarray:
    """Features (Y, X, F) that do not change when a cell turns: brightness, texture and edges, in widening rings."""
    fine = shrink(raw.max(axis=0), grid.factor[1:] / 4 if grid.factor[2] > 4 else 1.0)
    fine = (fine - np.median(fine[::4, ::4])) / (fine[::4, ::4].std() + 1e-20)
    size = grid.volume.shape[:0:-1]
    bands = [fine, *(cv2.GaussianBlur(fine, (0, 0), sigma) for sigma in (1, 2.5))]
    maps = [fine, np.abs(bands[0] - bands[1]), np.abs(bands[1] - bands[2]), np.maximum(-fine, 0)]
    maps = [cv2.resize(values, size, interpolation=cv2.INTER_AREA) for values in maps]
    maps[1:3] = [np.log(values + 0.3 * values.mean() + 1e-9) for values in maps[1:3]]
    features = []
    for values in maps:
        levels = [cv2.GaussianBlur(values, (0, 0), WIDTH * share) for share in SCALES]
        features += levels[:4] + [finer - coarser for finer, coarser in zip(levels, levels[1:])]
        for level in levels[1:4]:
            yy, xx, yx = (cv2.Sobel(level, -1, dx, dy) for dx, dy in ((0, 2), (2, 0), (1, 1)))
            skew = cv2.magnitude((yy - xx) / 2, yx)
            slope = cv2.magnitude(cv2.Sobel(level, -1, 1, 0), cv2.Sobel(level, -1, 0, 1))
            features += [(yy + xx) / 2 + skew, (yy + xx) / 2 - skew, slope]
    return np.stack(features, axis=-1)


def train(
    frames: Mapping[int, tuple[Grid, np.ndarray]], clicks: np.ndarray
) -> Callable[[Grid, np.ndarray], Candidates]:
    """`clicks` has rows of (t, z, y, x, is a cell) in raw pixels; `frames` has each clicked frame's grid and pixels."""
    from sklearn.ensemble import ExtraTreesClassifier  # slow to import, and needed only here

    if clicks[:, 4].sum() < FEWEST_CELLS:
        raise InputError(f"Click at least {FEWEST_CELLS} cells, and better about ten, with a few places that are not.")
    rng, samples, labels, weights = np.random.default_rng(0), [], [], []
    for t, (grid, raw) in frames.items():
        features, here = describe_pixels(grid, raw), clicks[clicks[:, 0] == t]
        pixels = np.indices(features.shape[:2]).reshape(2, -1).T
        marks = grid.from_raw(here[:, 1:4])[:, 1:]
        to_cell, to_other = (cKDTree(marks[here[:, 4] == kind]).query(pixels)[0] / WIDTH for kind in (1, 0))
        # A cell's outskirts are not a centre. Nor is most of the frame, though unclicked cells make that weak evidence.
        anywhere = (rng.random(len(pixels)) < RANDOM_PIXELS / len(frames) / len(pixels)) & (to_cell > 0.4)
        outskirts = (to_cell > OUTSKIRTS[0]) & (to_cell < OUTSKIRTS[1])
        weight = np.select([to_cell < CENTRE, outskirts, to_other < AROUND_OTHER, anywhere], WEIGHTS, 0)
        samples.append(features.reshape(len(pixels), -1)[weight > 0])
        labels.append(to_cell[weight > 0] < 0.3)
        weights.append(weight[weight > 0])
    forest = ExtraTreesClassifier(40, min_samples_leaf=4, max_features=0.2, random_state=0)
    forest.fit(np.concatenate(samples), np.concatenate(labels), np.concatenate(weights))

    def find(grid: Grid, raw: np.ndarray) -> Candidates:
        features = describe_pixels(grid, raw)[::STRIDE, ::STRIDE]
        chance = forest.predict_proba(features.reshape(-1, features.shape[-1]))[:, -1].reshape(features.shape[:2])
        chance = cv2.GaussianBlur(chance.astype(np.float32), (0, 0), 0.12 * WIDTH / STRIDE)
        peaks = local_maxima(chance, FAINTEST_PEAK, 1)
        peaks = peaks[without_overlaps(peaks * STRIDE, CLOSEST * WIDTH)]
        strength = chance[tuple(np.rint(peaks).astype(int).T)]
        y, x = np.rint(peaks * STRIDE).astype(int).clip(0, np.array(grid.volume.shape[1:]) - 1).T
        depth = grid.blur(grid.volume, 2)[:, y, x].argmax(axis=0) if len(grid.volume) > 1 else np.zeros(len(y))
        return Candidates(np.c_[depth, peaks * STRIDE], strength, NOISE_STRENGTH)

    return find
