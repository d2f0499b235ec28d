"""Long steps that all cells take together, which the linker must allow for.

It does not matter here whether the stage or the cells moved. For speeds it does: see stage.py.
"""

import cv2
import numpy as np
from scipy.spatial import cKDTree

from ontogeny.tracking.detection.grid import shrink

GLIMPSE = 192  # pixels across
VOTERS = 150
FEWEST_VOTERS = 5
OFFSET_VOTERS = 40
OFFSETS_EACH = 25
LEAST_CERTAINTY = 0.1  # of phase correlation
STILL = 0.25  # diameters: a mean mismatch below which no shift is sought
CLEARLY_BETTER = 0.6  # of the mismatch without the shift
SAME_OFFSET = 0.3  # diameters


def glimpse(volume: np.ndarray) -> np.ndarray:
    """A small copy of a frame, for `image_shift`."""
    return shrink(volume.max(axis=0), max(1, max(volume.shape[1:]) / GLIMPSE)).copy()


def image_shift(before: np.ndarray, after: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The (z, y, x) shift between two glimpses, in raw pixels; zeros if none shows."""
    if min(before.shape) < 8 or not (np.ptp(before) and np.ptp(after)):
        return np.zeros(3)
    window = cv2.createHanningWindow(before.shape[::-1], cv2.CV_32F)
    (x, y), certainty = cv2.phaseCorrelate(before - before.mean(), after - after.mean(), window)
    if not certainty > LEAST_CERTAINTY:
        return np.zeros(3)
    return np.r_[0, np.array([y, x]) * shape[-2:] / before.shape]


def estimate_drift(
    cells: np.ndarray, frames: tuple[int, int], diameter: np.ndarray, hints: dict[int, np.ndarray]
) -> np.ndarray:
    """The common displacement (frames, 3) in pixels. `diameter` is in pixels along each axis.

    A shift counts only if it brings the cells clearly closer to those of the frame before. It is
    proposed by the images (`hints`), or by the commonest offset between the two sets of cells.
    Slow common motion is left to the linker, which predicts each step from the neighbours'.
    """
    steps = np.zeros((frames[1] - frames[0] + 1, 3))
    order = np.argsort(cells["t"], kind="stable")
    times, starts = np.unique(cells["t"][order], return_index=True)
    groups = np.split(cells["position"][order] / diameter, starts[1:])
    for time, before, after in zip(times[1:], groups, groups[1:]):
        tree = cKDTree(before)
        voters = after[:: len(after) // VOTERS + 1]
        still = _mismatch(tree, voters)
        if still < STILL:
            continue
        proposals = [hints.get(int(time), np.zeros(3)) / diameter]
        if len(voters) >= FEWEST_VOTERS:
            proposals.append(_commonest_offset(tree, voters))
        best = min(proposals, key=lambda shift: _mismatch(tree, voters - shift))
        if _mismatch(tree, voters - best) < CLEARLY_BETTER * still:
            steps[time - frames[0]] = best * diameter
    return np.cumsum(steps, axis=0)


def _mismatch(tree: cKDTree, points: np.ndarray) -> float:
    return float(np.minimum(tree.query(points)[0], 1).mean())


def _commonest_offset(tree: cKDTree, points: np.ndarray) -> np.ndarray:
    points = points[:: len(points) // OFFSET_VOTERS + 1]
    nearest = tree.query(points, range(1, min(tree.n, OFFSETS_EACH) + 1))[1]
    offsets = (points[:, None] - tree.data[nearest]).reshape(-1, 3)
    support = cKDTree(offsets).query_ball_point(offsets, SAME_OFFSET, return_length=True)
    mode = offsets[support.argmax()]
    return offsets[np.linalg.norm(offsets - mode, axis=1) <= SAME_OFFSET].mean(axis=0)
