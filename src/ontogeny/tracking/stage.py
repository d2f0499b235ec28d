"""The motion of the microscope's stage, which is no part of a cell's speed.

Cells that move together prove nothing: they may be migrating. So the stage is taken to have moved
only as far as the background did, or where all cells made one sudden jump.
"""

from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
from scipy.ndimage import median_filter

from ontogeny.lineage.cells import PRESENT, predecessors
from ontogeny.lineage.model import Lineage
from ontogeny.tracking.detection.grid import local_maxima, shrink

BACKDROP_WIDTH = 256  # pixels
CLEARANCE = 1.1  # diameters around a cell that hold its halo
# A blob may be a cell that was missed if it has this share of the mean cell's contrast, and this
# correlation with it.
CELL_LIKE = 0.4
CELL_SHAPED = 0.65
TEMPLATE_CELLS = 30
LEAST_CLEAR = 0.15  # of the field, which must be background in both frames
LEAST_RELIEF = 0.01  # the background's contrast, as a share of the cells'
LEAST_CORRELATION = 0.6
LEAST_SHIFT = 0.1  # pixels of the backdrop; less is noise
LONGEST_SHIFT = 0.25  # of the field
LONE_THING = 2  # cells across
LEAST_JUMP = 0.25  # diameters
JUMP_OVER_SCATTER = 4  # a jump is this many times longer than the cells' steps differ
USUAL_FRAMES = 7  # over which the cells' own common velocity is a median


class Backdrop(NamedTuple):
    """A frame's background, shrunken, with the cells cut out."""

    relief: np.ndarray  # 0 where it is not `clear`
    clear: np.ndarray
    factor: np.ndarray  # raw pixels per pixel, along y and x
    cell_width: float


def backdrop_of(volume: np.ndarray, cells: np.ndarray, diameter: float) -> Backdrop | None:
    """None if too little background is in view, or if it is featureless."""
    plane = shrink(volume.max(axis=0), max(1, max(volume.shape[1:]) / BACKDROP_WIDTH))
    if min(plane.shape) < 16:
        return None
    plane = plane - plane.mean()
    factor = np.divide(volume.shape[1:], plane.shape)
    width = float(np.clip(diameter / factor[1], 2, min(plane.shape) / 2))
    centres = (cells["position"][:, 1:] + 0.5) / factor - 0.5
    widths = np.maximum(2 * cells["radius"] / factor[1], width)
    missed, cell_contrast = _cell_like(plane, centres, width)
    clear = np.ones(plane.shape, np.uint8)
    for (y, x), across in zip(np.r_[centres, missed], np.r_[widths, np.full(len(missed), width)]):
        cv2.circle(clear, (round(x), round(y)), round(CLEARANCE * across) + 1, 0, -1)
    if clear.mean() < LEAST_CLEAR:
        return None

    weight = clear.astype(np.float32)
    plane = plane * weight

    def blurred(sigma: float) -> np.ndarray:
        return cv2.GaussianBlur(plane, (0, 0), sigma) / (
            cv2.GaussianBlur(weight, (0, 0), sigma) + np.float32(1e-6)
        )

    # Uneven light and camera noise stay with the microscope, so both are filtered out.
    relief = (blurred(1) - blurred(4)) * weight
    if not relief[clear > 0].std() > LEAST_RELIEF * cell_contrast:
        return None
    return Backdrop(relief, weight, factor, width)


def _cell_like(plane: np.ndarray, centres: np.ndarray, width: float) -> tuple[np.ndarray, float]:
    """The (y, x) of all blobs that look like the cells at `centres`, and the cells' contrast."""
    if not len(centres):
        return np.empty((0, 2)), 0.0
    side = min(int(2 * width) | 1, (min(plane.shape) - 1) | 1)
    some = centres[:: len(centres) // TEMPLATE_CELLS + 1].tolist()
    template = np.mean([cv2.getRectSubPix(plane, (side, side), (x, y)) for y, x in some], axis=0)
    template -= template.mean()
    energy = np.square(template).sum() + np.float32(1e-30)
    strength = cv2.filter2D(plane, -1, template / energy)
    variance = cv2.sqrBoxFilter(plane, -1, (side, side)) - np.square(cv2.blur(plane, (side, side)))
    has_the_shape = np.square(strength) * energy > CELL_SHAPED**2 * variance * side**2
    return local_maxima(strength * has_the_shape, CELL_LIKE), float(np.ptp(template))


def background_shift(before: Backdrop | None, after: Backdrop | None) -> np.ndarray | None:
    """How far (z, y, x) the background moved, in raw pixels; None if it does not show.

    This is the peak of the masked cross-correlation of Padfield (2012).
    """
    if before is None or after is None:
        return None
    reach = (LONGEST_SHIFT * np.array(before.relief.shape)).astype(int)
    size = [cv2.getOptimalDFTSize(int(side)) for side in before.relief.shape + reach]
    first, second = (
        [_spectrum(plane, size) for plane in (one.relief, np.square(one.relief), one.clear)]
        for one in (before, after)
    )

    def correlation(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        product = cv2.mulSpectrums(later, earlier, 0, conjB=True)
        sums = cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)
        return np.roll(sums, reach, (0, 1))[: 2 * reach[0] + 1, : 2 * reach[1] + 1]

    energy = correlation(first[1], second[2]) * correlation(first[2], second[1])
    likeness = correlation(first[0], second[0]) / np.sqrt(energy.clip(1e-30))
    likeness[correlation(first[2], second[2]) < LEAST_CLEAR / 2 * before.clear.size] = 0
    peaks = local_maxima(likeness, max(LEAST_CORRELATION, 0.9 * float(likeness.max()))) - reach
    if not len(peaks):
        return None
    # An array of wells matches itself again one well further on, so the shortest shift counts.
    shift = peaks[np.hypot(*peaks.T).argmin()]
    if np.hypot(*shift) < LEAST_SHIFT:
        return np.zeros(3)
    return None if _rests_on_one_thing(before, after, shift) else np.r_[0, shift * before.factor]


def _rests_on_one_thing(before: Backdrop, after: Backdrop, shift: np.ndarray) -> bool:
    """A lone blob that moves may be a cell that was not found, or floating dirt."""
    agreement = np.roll(before.relief, np.rint(shift).astype(int), (0, 1)) * after.relief
    side = max(3, round(LONE_THING * before.cell_width))
    return bool(
        cv2.boxFilter(agreement, -1, (side, side), normalize=False).max() > agreement.sum() / 2
    )


def _spectrum(plane: np.ndarray, size: list[int]) -> np.ndarray:
    padded = np.zeros(size, np.float32)
    padded[: plane.shape[0], : plane.shape[1]] = plane
    return cv2.dft(padded)


def sudden_jumps(
    cells: np.ndarray, first: int, clock: np.ndarray, diameter: np.ndarray, known: np.ndarray
) -> np.ndarray:
    """The stage's steps (frames, 3) in pixels: those `known`, plus the jumps that all cells made.

    `clock` is the time of each frame from `first` on, and `diameter` is in pixels along each axis.
    """
    earlier = predecessors(np.ascontiguousarray(cells["parent"]))
    rows = np.flatnonzero((earlier >= 0) & (cells["state"] == PRESENT))
    now = (cells["t"][rows] - first).clip(0, len(clock) - 1)
    then = (cells["t"][earlier[rows]] - first).clip(0, len(clock) - 1)
    seen = np.unique(np.r_[now, then])
    direct = np.searchsorted(seen, now) - np.searchsorted(seen, then) == 1
    if not direct.any():
        return known
    stage = np.cumsum(known, axis=0)
    moved = cells["position"][rows] - cells["position"][earlier[rows]] - stage[now] + stage[then]
    steps = pd.DataFrame(moved[direct] / diameter).groupby(now[direct])
    common = steps.median()
    frames = common.index.to_numpy()
    elapsed = (clock[frames] - clock[seen[np.searchsorted(seen, frames) - 1]])[:, None]
    velocity = common.to_numpy() / elapsed
    jump = common.to_numpy() - elapsed * median_filter(velocity, (USUAL_FRAMES, 1), mode="mirror")

    deviation = np.linalg.norm(steps.obj - steps.transform("median"), axis=1)
    scatter = pd.Series(deviation).groupby(now[direct]).median().to_numpy()
    least = np.maximum(LEAST_JUMP, JUMP_OVER_SCATTER * np.maximum(scatter, np.mean(scatter)))
    sudden = (np.linalg.norm(jump, axis=1) > least) & (steps.size().to_numpy() > 1)
    total = known.copy()
    total[frames[sudden]] += jump[sudden] * diameter
    return total


def stage_of(lineage: Lineage, background_steps: np.ndarray) -> np.ndarray:
    """The stage's position (frames, 3) in pixels, once the cells are linked."""
    first, last = lineage.frames
    clock = lineage.calibration.time(np.arange(first, last + 1))
    diameter = lineage.diameter / lineage.calibration.aspect
    steps = sudden_jumps(lineage.cells, first, clock, diameter, background_steps)
    return np.cumsum(steps, axis=0)


def stage_note(lineage: Lineage) -> tuple[str, ...]:
    """What was taken out of the speeds, if anything."""
    steps = np.linalg.norm(np.diff(lineage.stage, axis=0), axis=1)
    if not steps.any():
        return ()
    longest = int(steps.argmax())
    return (
        f"The stage moved in {np.count_nonzero(steps)} of {len(steps)} steps, by up to "
        f"{steps[longest]:.1f} pixels (into frame {lineage.frames[0] + longest + 1}). "
        "Speeds are net of that; see stage_y and stage_x in tracks.csv.",
    )
