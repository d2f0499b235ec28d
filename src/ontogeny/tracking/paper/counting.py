"""The paper's detection: count the cells two ways, decode the counts, then place as many."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from skimage.filters import threshold_otsu

from ontogeny.errors import InputError
from ontogeny.lineage.cells import new_cells
from ontogeny.tracking.detection.frames import read_volume, sample_frames
from ontogeny.tracking.detection.grid import local_maxima, without_overlaps
from ontogeny.tracking.detection.learned import make_detector
from ontogeny.tracking.detection.protocol import Detections, Detector, Sighting, Task
from ontogeny.tracking.paper import hough, medoids
from ontogeny.tracking.paper.crf import decode_counts

SCORE = 4.0  # log odds: the counts are decided before any linking
SAMPLE_FRAMES = 16
FAINTEST_PEAK = 0.1  # of a frame's highest peak in the accumulator
THRESHOLD = 0.62  # of a typical peak of those that Otsu's method calls strong
CLOSEST = 0.75  # diameters between two centres


class Votes(NamedTuple):
    """What is kept of one frame's accumulator."""

    t: int
    maxima: np.ndarray  # (y, x), highest first
    heights: np.ndarray
    regions: list[medoids.Region]
    counts: list[int]  # by k-medoids, in each region


@dataclass
class PaperDetector(Detector):
    name: str
    diameter: float
    polarity: int  # the paper's cells have a dark rim, so those with a bright one are inverted
    radii: tuple[float, float]  # of the Hough transform
    threshold: float = np.inf

    def votes(self, volume: np.ndarray) -> np.ndarray:
        rims = hough.bottom_hat(self.polarity * volume[0], self.diameter)
        return hough.accumulate(rims, self.radii)

    def find(self, volume: np.ndarray, t: int) -> Sighting:
        accumulator = self.votes(volume)
        regions = medoids.regions_above(accumulator, self.threshold)
        counts = [medoids.count_in(region, CLOSEST * self.diameter) for region in regions]
        maxima, heights = _peaks(accumulator, self.threshold, self.diameter)
        return Sighting(new_cells(t, maxima), Votes(t, maxima, heights, regions, counts))

    def settle(self, sightings: Sequence[Sighting]) -> Detections:
        frames = [sighting.evidence for sighting in sightings]
        counts = decode_counts(observed_counts(frames))
        apart = CLOSEST * self.diameter
        placed = [new_cells(votes.t, _centres(votes, k, apart)) for votes, k in zip(frames, counts)]
        cells = np.concatenate(placed)
        cells["score"] = SCORE
        return Detections(cells, self.diameter)


def paper_detector(task: Task) -> PaperDetector:
    if task.movie.size("Z") > 1:
        raise InputError(
            "The paper's method finds cells in 2D only. Use the automatic method for z-stacks."
        )
    centres = _some_centres(task)
    planes = {t: read_volume(task.movie, t, task.channel)[0] for t in centres}
    diameter = task.request.diameter
    largest = diameter or min(task.movie.frame_shape[2:]) / 6
    polarity, radii = hough.learn_rim(list(planes.values()), list(centres.values()), largest)
    if diameter is not None and not len(task.clicks):
        inner, outer = (share * diameter / 2 for share in hough.RADIUS_RANGE)
        radii = (inner, outer)
    diameter = hough.rim_diameter(radii) if len(task.clicks) or not diameter else diameter
    detector = PaperDetector("auto", diameter, polarity, radii)

    sampled = task.frames[:: len(task.frames) // SAMPLE_FRAMES + 1]
    accumulators = (detector.votes(read_volume(task.movie, t, task.channel)) for t in sampled)
    peaks = [_peaks(votes, FAINTEST_PEAK * votes.max(), diameter) for votes in accumulators]
    heights = np.concatenate([height for _, height in peaks])
    if len(heights):
        strong = heights[heights >= threshold_otsu(heights)]
        detector.threshold = THRESHOLD * float(np.median(strong))
    return detector


def _some_centres(task: Task) -> dict[int, np.ndarray]:
    """(y, x) by frame. The paper has its user mark a few cells; the network can stand in."""
    marks = task.clicks[task.clicks[:, 4] == 1]
    if len(marks):
        return {int(t): marks[marks[:, 0] == t, 2:4] for t in np.unique(marks[:, 0])}
    network = make_detector(task._replace(clicks=marks))
    sample = sample_frames(task.movie, task.frames, task.channel)
    found = {t: network.find(volume, t).cells for t, volume in sample.items()}
    return {t: cells["position"][cells["score"] > 0, 1:] for t, cells in found.items()}


def _peaks(votes: np.ndarray, threshold: float, diameter: float) -> tuple[np.ndarray, np.ndarray]:
    maxima = local_maxima(votes, threshold, 1)
    maxima = maxima[without_overlaps(maxima, CLOSEST * diameter)]
    return maxima, votes[tuple(np.rint(maxima).astype(int).T)]


def observed_counts(frames: list[Votes]) -> np.ndarray:
    """(2, frames): by local maxima, and by k-medoids."""
    return np.array([[len(frame.maxima), sum(frame.counts)] for frame in frames]).T


def _centres(frame: Votes, count: int, apart: float) -> np.ndarray:
    """Pair the two counters' centres by the Hungarian algorithm, and keep the stronger of each."""
    centres, weights = medoids.centres_at(frame.regions, frame.counts, count)
    maxima = frame.maxima[:count]
    ours, theirs = linear_sum_assignment(cdist(centres, maxima))
    stronger = frame.heights[theirs] >= weights[ours]
    centres[ours[stronger]] = maxima[theirs[stronger]]
    # Where a cell is too faint to see, k-medoids makes up the count by splitting another.
    return centres[without_overlaps(centres, apart)]
