"""Which pixels of a movie the detectors look at."""

from dataclasses import replace

import cv2
import numpy as np

from ontogeny.errors import InputError
from ontogeny.stack import RGB, Stack
from ontogeny.tracking.settings import TrackSettings

SAMPLE_FRAMES = 4


def read_volume(movie: Stack, t: int, settings: TrackSettings) -> np.ndarray:
    """One (Z, Y, X) frame. A black border, as drift correction and stitching leave, is filled with background."""
    volume = movie.float_frame(t, settings.channel)[0]
    if volume[:, [0, -1]].all() and volume[:, :, [0, -1]].all():
        return volume
    sparse = volume[:, ::3, ::3]
    lit = sparse[sparse != 0]
    if lit.size > 0.6 * sparse.size:
        low, level = np.percentile(lit, [1, 50])
        if low > 0.3 * level > 0:  # zero lies far below anything that the camera gives
            volume[volume == 0] = level
    return volume


def sample_frames(movie: Stack, settings: TrackSettings) -> list[np.ndarray]:
    """A few frames from across the movie, from which the automatic choices are read."""
    first, last = settings.frames or (0, len(movie) - 1)
    everywhere = np.linspace(first, last, SAMPLE_FRAMES).astype(int).clip(0, len(movie) - 1)
    return [read_volume(movie, int(t), settings) for t in np.unique(everywhere)]


def choose_channel(movie: Stack, settings: TrackSettings) -> TrackSettings:
    """The first channel that holds more than noise; or, of a colour image, the one with the most contrast."""
    if settings.channel is not None and settings.channel >= movie.size("C"):
        raise InputError(f"There is no channel {settings.channel}: the channels are 0 to {movie.size('C') - 1}.")
    if settings.channel is not None or movie.size("C") == 1:
        return replace(settings, channel=settings.channel or 0)
    planes = movie.float_frame(len(movie) // 2).max(axis=1)
    contrast = np.array([cv2.GaussianBlur(plane, (0, 0), 2).std() for plane in planes])
    colour = movie.axes.endswith("C") or movie.channels == RGB
    return replace(settings, channel=int(np.argmax(contrast if colour else contrast > 0.25 * planes.std(axis=(1, 2)))))
