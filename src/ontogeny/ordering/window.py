"""The Gaussian window over ranks in which registered images are averaged."""

import math

import cv2
import numpy as np

from ontogeny import progress
from ontogeny.frame_cache import FrameCache, on_disk
from ontogeny.ordering.result import Ordering
from ontogeny.stack import Stack, filled_in, is_blank

MOST_BYTES = 2**29  # a larger window is kept on disk
REACH = 3  # times the setting `smoothing`


def window_weights(ordering: Ordering, place: int, *, leave_out: bool = False) -> dict[int, float]:
    """The places in the ordered stack that are averaged for `place`, with weights that sum to 1."""
    sound = np.flatnonzero(~ordering.table["outlier"].to_numpy()[ordering.order])
    sound = sound if len(sound) > 1 else np.arange(len(ordering.order))
    sound = sound[sound != place] if leave_out else sound
    exponent = np.square((sound - place) / ordering.request.smoothing)
    near = exponent - exponent.min() <= REACH**2
    weights = np.exp(exponent.min() - exponent[near])
    return dict(zip(sound[near].tolist(), (weights / weights.sum()).tolist()))


class Window:
    """It holds all its images, so a pass through the order registers each of them once."""

    def __init__(self, registered: Stack, ordering: Ordering) -> None:
        self._ordering = ordering
        self._shape = registered.frame_shape
        # Threads work on a few places at once.
        held = min(len(registered), 2 * math.ceil(REACH * ordering.request.smoothing) + 1)
        held += 2 * progress.THREADS + 3
        dtype = registered.dtype if registered.dtype in (np.uint8, np.uint16) else np.dtype("f4")
        fits = held * math.prod(self._shape) * dtype.itemsize <= MOST_BYTES

        def read(place: int) -> tuple[np.ndarray, list[bool]]:
            frame = registered.frame(place)
            imaged = [not is_blank(volume) for volume in frame]
            frame = filled_in(frame) if dtype.kind == "f" else frame
            return frame if fits else on_disk(frame), imaged

        self._read = FrameCache(read, held)

    def mean(self, place: int) -> np.ndarray:
        total = np.zeros(self._shape, np.float32)
        for channel, volume, weight in self._parts(place):
            rows = total[channel].reshape(-1, self._shape[-1])
            cv2.addWeighted(rows, 1, volume.reshape(rows.shape), weight, 0, rows, cv2.CV_32F)
        return total

    def deviation(self, place: int) -> np.ndarray:
        mean = self.mean(place)
        variance = np.zeros(self._shape, np.float32)
        for channel, volume, weight in self._parts(place):
            variance[channel] += weight * np.square(volume - mean[channel])
        return np.sqrt(variance)

    def _parts(self, place: int) -> list[tuple[int, np.ndarray, float]]:
        """(channel, volume, weight). The weights of a blank channel pass to the other images."""
        window = window_weights(self._ordering, place)
        frames, imaged = zip(*map(self._read, window))
        counts = np.array(imaged) | ~np.any(imaged, axis=0)
        weights = counts * np.array(list(window.values()))[:, None]
        weights /= weights.sum(axis=0)
        return [(c, frames[at][c], float(weights[at, c])) for at, c in np.argwhere(counts).tolist()]
