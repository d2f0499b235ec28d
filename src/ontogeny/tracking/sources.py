"""Detections from each kind of input: pixels, masks or a table of points."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import cKDTree

from ontogeny.errors import InputError
from ontogeny.lineage.build import cells_from_table
from ontogeny.lineage.model import Calibration
from ontogeny.progress import Progress, in_threads
from ontogeny.stack import Stack
from ontogeny.tracking.detection.appearance import describe_cells
from ontogeny.tracking.detection.counting import detect_by_paper
from ontogeny.tracking.detection.detector import choose_detector
from ontogeny.tracking.detection.frames import read_volume
from ontogeny.tracking.detection.masks import cell_labels, cells_in_mask
from ontogeny.tracking.detection.pairs import NO_PAIRS, Pairs
from ontogeny.tracking.drift import glimpse, image_shift
from ontogeny.tracking.settings import TrackSettings

MAX_DETECTIONS = 20_000_000

Found = tuple[np.ndarray, Pairs]  # in one frame


class Detections(NamedTuple):
    cells: np.ndarray
    settings: TrackSettings  # with the diameter filled in
    shifts: dict[int, np.ndarray]  # by frame: the shift from the frame before that the images suggest


def frame_range(stack: Stack, settings: TrackSettings) -> range:
    first, last = settings.frames or (0, len(stack) - 1)
    if first >= len(stack):
        raise InputError(f"There is no frame {first}: the movie runs from 0 to {len(stack) - 1}.")
    return range(first, min(last + 1, len(stack)))


def _scan(
    movie: Stack | None, frames: range, settings: TrackSettings, find: Callable[..., Found], progress: Progress
) -> tuple[list[Found], dict[int, np.ndarray]]:
    """Read each frame once, and call `find(volume or None, t)` on it."""

    def work(t: int) -> tuple[Found, np.ndarray | None]:
        volume = None if movie is None else read_volume(movie, t, settings)
        return find(volume, t), glimpse(volume) if volume is not None and settings.drift else None

    found, shifts, before, total = [], {}, None, 0
    for t, (one, small) in zip(frames, in_threads(work, frames, "Finding cells", progress), strict=True):
        found.append(one)
        if (total := total + len(one[0])) > MAX_DETECTIONS:
            raise InputError(f"More than {MAX_DETECTIONS:,} detections by frame {t}. Check the diameter.")
        if movie is not None and before is not None and small is not None:
            shifts[t] = image_shift(before, small, movie.frame_shape)
        before = small
    return found, shifts


def from_pixels(movie: Stack, settings: TrackSettings, clicks: np.ndarray | None, progress: Progress) -> Detections:
    frames = frame_range(movie, settings)
    if settings.method == "paper":
        return Detections(*detect_by_paper(movie, frames, settings, clicks, progress), {})
    progress("Choosing a detector", 0, 1)
    detector = choose_detector(movie, settings, clicks)
    found, shifts = _scan(movie, frames, settings, detector.candidates, progress)
    return Detections(detector.settle(found), detector.settings, shifts)


def from_masks(masks: Stack, movie: Stack | None, settings: TrackSettings, progress: Progress) -> Detections:
    if masks.size("C") > 1:
        raise InputError(f"The masks have {masks.size('C')} channels (axes {masks.axes}); they must have one.")
    if movie is not None and (len(masks), masks.frame_shape[1:]) != (len(movie), movie.frame_shape[1:]):
        raise InputError(
            f"The masks have {len(masks)} frames of (Z, Y, X) {masks.frame_shape[1:]}, but the movie has "
            f"{len(movie)} of {movie.frame_shape[1:]}."
        )
    aspect = Calibration.of(movie or masks).aspect

    def find(volume: np.ndarray | None, t: int) -> Found:
        return cells_in_mask(cell_labels(masks.frame(t)[0]), volume, t, aspect), NO_PAIRS

    found, shifts = _scan(movie, frame_range(masks, settings), settings, find, progress)
    cells = np.concatenate([one for one, _ in found])
    diameter = settings.diameter or (round(2 * float(np.median(cells["radius"])), 1) if len(cells) else 1.0)
    return Detections(cells, replace(settings, diameter=diameter), shifts)


def from_points(points: pd.DataFrame, movie: Stack | None, settings: TrackSettings, progress: Progress) -> Detections:
    cells = cells_from_table(points)
    aspect = np.ones(3) if movie is None else Calibration.of(movie).aspect
    diameter = settings.diameter or spacing_diameter(cells, aspect)
    settings = replace(settings, diameter=diameter)
    if movie is None or not len(cells):
        return Detections(cells, settings, {})
    extent = np.array(movie.frame_shape[1:])
    beyond = (cells["position"] < -diameter) | (cells["position"] > extent + diameter)
    if cells["t"].min() < 0 or cells["t"].max() >= len(movie) or beyond.any(axis=1).mean() > 0.1:
        raise InputError(
            f"The points do not fit the movie, which has frames 0 to {len(movie) - 1} and (Z, Y, X) "
            f"{movie.frame_shape[1:]}. Give t from 0, and positions in pixels."
        )
    order = np.argsort(cells["t"], kind="stable")
    bounds = np.searchsorted(cells["t"][order], np.arange(len(movie) + 1))

    def describe(volume: np.ndarray, t: int) -> Found:
        rows = order[bounds[t] : bounds[t + 1]]
        cells["appearance"][rows] = describe_cells(volume, cells["position"][rows], diameter)
        return cells[:0], NO_PAIRS

    return Detections(cells, settings, _scan(movie, frame_range(movie, settings), settings, describe, progress)[1])


def spacing_diameter(cells: np.ndarray, aspect: np.ndarray) -> float:
    """With only centres to go on, the closest neighbours in the fullest frames are taken to touch."""
    times, counts = np.unique(cells["t"], return_counts=True)
    gaps = [np.empty(0)]
    for t in times[np.argsort(counts, kind="stable")[-10:]]:
        position = cells["position"][cells["t"] == t] * aspect
        gaps.append(cKDTree(position).query(position, [2])[0].ravel())
    apart = np.concatenate(gaps)
    apart = apart[np.isfinite(apart) & (apart > 0)]
    extent = float(np.ptp(cells["position"], axis=0).max()) if len(cells) else 0.0
    return float(f"{np.percentile(apart, 15) if len(apart) else extent or 1.0:.3g}")
