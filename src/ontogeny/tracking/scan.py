"""Read each frame of a movie once, for its cells and for how the field has moved."""

from typing import Any, NamedTuple

import numpy as np

from ontogeny.errors import InputError
from ontogeny.progress import Progress, in_threads
from ontogeny.stack import Stack, is_blank
from ontogeny.tracking.detection.frames import read_volume
from ontogeny.tracking.detection.protocol import Detections, Detector, Sighting
from ontogeny.tracking.drift import glimpse, image_shift
from ontogeny.tracking.stage import Backdrop, backdrop_of, background_shift

STAGE = "Finding cells"
MAX_DETECTIONS = 20_000_000


class Scan(NamedTuple):
    """Shifts are (z, y, x) pixels, by the frame that they lead into."""

    detections: Detections
    image_shifts: dict[int, np.ndarray]  # of the whole picture, cells and all
    background_shifts: dict[int, np.ndarray]  # where the background shows one


class _Field(NamedTuple):
    glimpse: np.ndarray
    backdrop: Backdrop | None


def scan_movie(
    detector: Detector,
    movie: Stack | None,
    channel: int,
    frames: range,
    with_shifts: bool,
    progress: Progress,
) -> Scan:
    """Without a movie, as masks may come, the detector is shown no pixels."""

    def look(t: int) -> tuple[Sighting, _Field | None]:
        volume: Any = None if movie is None else read_volume(movie, t, channel)
        sighting = detector.find(volume, t)
        if volume is None or not with_shifts or is_blank(volume):
            return sighting, None
        backdrop = backdrop_of(volume, sighting.cells, detector.diameter)
        return sighting, _Field(glimpse(volume), backdrop)

    sightings = []
    image_shifts = {}
    background_shifts = {}
    before = None
    count = 0
    for t, (sighting, field) in zip(frames, in_threads(look, frames, STAGE, progress), strict=True):
        sightings.append(sighting)
        count += len(sighting.cells)
        if count > MAX_DETECTIONS:
            raise InputError(
                f"More than {MAX_DETECTIONS:,} detections by frame {t}. Check the diameter."
            )
        if movie is not None and before is not None and field is not None:
            image_shifts[t] = image_shift(before.glimpse, field.glimpse, movie.frame_shape)
            shift = background_shift(before.backdrop, field.backdrop)
            if shift is not None:
                background_shifts[t] = shift
        before = field or before
    return Scan(detector.settle(sightings), image_shifts, background_shifts)
