"""Which pixels of a movie the detectors look at."""

import cv2
import numpy as np

from ontogeny.errors import InputError
from ontogeny.stack import RGB, Stack, is_blank

SAMPLE_FRAMES = 4
LONGEST_SKIP = 30  # frames in a row in which a channel may not have been imaged
# Zeros are a border if this share of the frame is lit, and all of it well above zero.
LEAST_LIT = 0.6
DARKEST_LIT = 0.3  # of the median
LEAST_STRUCTURE = 0.25  # of a channel's contrast that survives blurring; noise keeps less


def frame_range(count: int, frames: tuple[int, ...] | None) -> range:
    """The frames to track, of a movie that has `count`."""
    first, last = frames or (0, count - 1)
    if first >= count:
        raise InputError(f"There is no frame {first}: the movie runs from 0 to {count - 1}.")
    return range(first, min(last + 1, count))


def read_volume(movie: Stack, t: int, channel: int) -> np.ndarray:
    """One (Z, Y, X) frame. A black border, as stitching leaves, is filled with background."""
    volume = movie.float_frame(t, channel)[0]
    if volume[:, [0, -1]].all() and volume[:, :, [0, -1]].all():
        return volume
    sparse = volume[:, ::3, ::3]
    lit = sparse[sparse != 0]
    if lit.size > LEAST_LIT * sparse.size:
        darkest, level = np.percentile(lit, [1, 50])
        if darkest > DARKEST_LIT * level > 0:
            volume[volume == 0] = level
    return volume


def sample_frames(
    movie: Stack, frames: range, channel: int, count: int = SAMPLE_FRAMES
) -> dict[int, np.ndarray]:
    """A few frames from across the movie. For a blank one, the nearest that is not stands in."""
    sample = {}
    for wanted in np.unique(np.linspace(frames[0], frames[-1], count).astype(int)).tolist():
        nearby = range(wanted - LONGEST_SKIP, wanted + LONGEST_SKIP + 1)
        for t in sorted((t for t in nearby if t in frames), key=lambda t: abs(t - wanted)):
            volume = read_volume(movie, t, channel)
            if not is_blank(volume):
                sample[t] = volume
                break
    return sample


def frames_around(movie: Stack, t: int, channel: int) -> list[np.ndarray]:
    """The frame before, the frame itself and the one after. It stands in for one that is blank."""
    now = read_volume(movie, t, channel)
    before, after = (
        read_volume(movie, near, channel) if 0 <= near < len(movie) else now
        for near in (t - 1, t + 1)
    )
    return [now if is_blank(before) else before, now, now if is_blank(after) else after]


def choose_channel(movie: Stack, frames: range, asked: int | None) -> int:
    """The first channel that holds more than noise, among those imaged most often.

    Of a colour image, it is the one with the most contrast.
    """
    if asked is not None and asked >= movie.size("C"):
        raise InputError(
            f"There is no channel {asked}: the channels are 0 to {movie.size('C') - 1}."
        )
    if asked is not None or movie.size("C") == 1:
        return asked or 0
    middle = max(0, len(frames) // 2 - SAMPLE_FRAMES // 2)
    run = [movie.float_frame(t).max(axis=1) for t in frames[middle : middle + SAMPLE_FRAMES]]
    blurred = np.array([[cv2.GaussianBlur(plane, (0, 0), 2).std() for plane in one] for one in run])
    if movie.axes.endswith("C") or movie.channels == RGB:
        return int(blurred.sum(axis=0).argmax())
    imaged = np.array([[not is_blank(plane) for plane in planes] for planes in run])
    sharp = np.array([planes.std(axis=(1, 2)) for planes in run])
    has_structure = (imaged & (blurred > LEAST_STRUCTURE * sharp)).any(axis=0)
    return int(np.argmax(has_structure * imaged.sum(axis=0)))
