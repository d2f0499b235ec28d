"""The paper's detection: count the cells two ways, decode the counts, then place that many centres."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ontogeny.errors import InputError
from ontogeny.lineage.cells import new_cells
from ontogeny.progress import Progress, in_threads, steps
from ontogeny.stack import Stack
from ontogeny.tracking.detection import hough, medoids
from ontogeny.tracking.detection.crf import decode_counts
from ontogeny.tracking.detection.detector import HIGHEST_SCORE, choose_detector
from ontogeny.tracking.detection.frames import read_volume
from ontogeny.tracking.detection.grid import local_maxima, without_overlaps
from ontogeny.tracking.settings import TrackSettings

SAMPLE_FRAMES = 16
THRESHOLD = 0.8  # of a typical cell's peak in the accumulator
CLOSEST = 0.75  # diameters between two centres


class Frame(NamedTuple):
    """What is kept of one frame's accumulator."""

    maxima: np.ndarray  # (y, x), highest first
    heights: np.ndarray
    regions: list[medoids.Region]
    counts: list[int]  # by k-medoids, in each region


def read_accumulators(
    movie: Stack, frames: range, settings: TrackSettings, clicks: np.ndarray | None, progress: Progress
) -> tuple[list[Frame], TrackSettings]:
    if movie.size("Z") > 1:
        raise InputError("The paper's method finds cells in 2D only. Use the automatic method for z-stacks.")
    marks = np.empty((0, 5)) if clicks is None else clicks[clicks[:, 4] == 1]
    polarity = -1 if settings.detector == "dark-centre" else 1
    if len(marks):
        times = np.unique(marks[:, 0])
        planes = [polarity * read_volume(movie, int(t), settings)[0] for t in times]
        radii = hough.learn_radii(planes, [marks[marks[:, 0] == t, 2:4] for t in times], min(planes[0].shape) / 6)
        settings = replace(settings, diameter=hough.rim_diameter(radii))
    # The paper's cells have a dark rim. Cells of the other contrast are inverted first.
    settings = choose_detector(movie, settings).settings
    polarity, diameter = -1 if settings.detector == "dark-centre" else 1, settings.diameter or 1.0
    if not len(marks):
        radii = (hough.RADIUS_RANGE[0] * diameter / 2, hough.RADIUS_RANGE[1] * diameter / 2)

    def rims(t: int) -> np.ndarray:
        return hough.bottom_hat(polarity * read_volume(movie, t, settings)[0], diameter / 2)

    sampled = [rims(t) for t in frames[:: len(frames) // SAMPLE_FRAMES + 1]]
    full_vote = hough.rim_level(sampled)
    accumulators = (hough.accumulate(plane, radii, full_vote) for plane in sampled)
    heights = np.concatenate([_peaks(votes, 0.75 * votes.max(), diameter)[1] for votes in accumulators])
    threshold = THRESHOLD * float(np.median(heights)) if len(heights) else np.inf

    def read(t: int) -> Frame:
        votes = hough.accumulate(rims(t), radii, full_vote)
        regions = medoids.regions_above(votes, threshold)
        counts = [medoids.count_in(region, CLOSEST * diameter) for region in regions]
        return Frame(*_peaks(votes, threshold, diameter), regions, counts)

    return list(in_threads(read, frames, "Counting cells", progress)), settings


def _peaks(votes: np.ndarray, threshold: float, diameter: float) -> tuple[np.ndarray, np.ndarray]:
    maxima = local_maxima(votes, threshold, 1)
    maxima = maxima[without_overlaps(maxima, CLOSEST * diameter)]
    return maxima, votes[tuple(np.rint(maxima).astype(int).T)]


def observed_counts(frames: list[Frame]) -> np.ndarray:
    """(2, frames): by local maxima, and by k-medoids."""
    return np.array([[len(frame.maxima), sum(frame.counts)] for frame in frames]).T


def detect_by_paper(
    movie: Stack, frames: range, settings: TrackSettings, clicks: np.ndarray | None, progress: Progress
) -> tuple[np.ndarray, TrackSettings]:
    read, settings = read_accumulators(movie, frames, settings, clicks, progress)
    counts = decode_counts(observed_counts(read))
    cells = np.concatenate(
        [
            new_cells(t, _centres(frame, k))
            for t, frame, k in zip(steps(frames, "Placing cells", progress), read, counts)
        ]
    )
    cells["score"], cells["radius"] = HIGHEST_SCORE, (settings.diameter or 0) / 2
    return cells, settings


def _centres(frame: Frame, count: int) -> np.ndarray:
    """Pair the two methods' centres by the Hungarian algorithm, and keep the stronger of each pair."""
    centres, weights = medoids.centres_at(frame.regions, frame.counts, count)
    maxima, heights = frame.maxima[:count], frame.heights[:count]
    ours, theirs = linear_sum_assignment(cdist(centres, maxima))
    stronger = heights[theirs] >= weights[ours]
    centres[ours[stronger]] = maxima[theirs[stronger]]
    return centres
