"""Read each snapshot once and keep only a small square copy of it."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ontogeny.ordering.prepare.texture import WIDTH as TEXTURE_WIDTH
from ontogeny.ordering.prepare.texture import texture_of
from ontogeny.progress import Progress, in_threads, steps
from ontogeny.stack import Stack, pad_centred

AUTO_PLANES = 5  # the automatic method averages a slab down to this many planes
PLANE_BLUR = 0.6  # of the step between those planes
WORTH_THREADS = 100_000  # pixels: on fewer, threads only wait for each other
LEVELS = 65535

Polygon = Sequence[Sequence[float]]


@dataclass(frozen=True)
class Thumbnail:
    """One snapshot as (C, Z, S, S), or a ring profile as (C, 1, 1, X).

    Stored in 16 bits to halve the memory.
    """

    levels: np.ndarray
    low: np.ndarray
    step: np.ndarray
    outline: np.ndarray | None  # the user's outline of the specimen, as an (S, S) mask
    texture: np.ndarray  # (C, features); there are none for a ring profile

    @property
    def pixels(self) -> np.ndarray:
        return self.levels * self.step + self.low

    @property
    def is_profile(self) -> bool:
        return self.levels.shape[2] == 1

    @property
    def is_blank(self) -> bool:
        return not self.step.any()

    @property
    def fingerprint(self) -> bytes:
        """A key that does not depend on the order of the images, or of their channels."""
        return min(
            hashlib.sha1(channel.tobytes()).digest()
            for channel in self.levels
            if channel.any() or self.is_blank
        )

    def select(self, channels: list[int], flatten: bool) -> "Thumbnail":
        """Some of the channels; with `flatten`, as a maximum projection."""
        levels = (
            self.levels[channels].max(axis=1, keepdims=True) if flatten else self.levels[channels]
        )
        return Thumbnail(
            levels, self.low[channels], self.step[channels], self.outline, self.texture[channels]
        )


def read_thumbnails(
    stack: Stack,
    shrink: Callable[[np.ndarray, Polygon | None], Thumbnail],
    outlines: Mapping[str, Polygon],
    progress: Progress,
) -> list[Thumbnail]:
    names = stack.image_names

    def read(index: int) -> Thumbnail:
        return shrink(stack.float_frame(index), outlines.get(names[index]))

    if np.prod(stack.frame_shape) < WORTH_THREADS:
        return [read(index) for index in steps(range(len(stack)), "Reading images", progress)]
    return list(in_threads(read, range(len(stack)), "Reading images", progress))


def make_thumbnail(
    frame: np.ndarray,
    polygon: Polygon | None,
    width: int,
    slab: Callable[[np.ndarray], np.ndarray],
    with_texture: bool,
) -> Thumbnail:
    """`slab` picks the planes of a z-stack. Texture is slow, and only finding an order needs it."""
    outline = None
    textures = np.empty((len(frame), 0), np.float32)
    if frame.shape[2] > 1 and with_texture:
        projected = frame[:, 0] if frame.shape[1] == 1 else frame.max(axis=1)
        textures = np.array([texture_of(_shrink(plane, TEXTURE_WIDTH)) for plane in projected])
    if frame.shape[2] > 1:
        if polygon is not None:
            drawn = cv2.fillPoly(
                np.zeros(frame.shape[2:], np.float32),
                [np.round(polygon)[:, ::-1].astype(np.int32)],
                1,
            )
            outline = _shrink(drawn, width) > 0.5
        frame = np.array([[_shrink(plane, width) for plane in volume] for volume in frame])
    if frame.shape[1] > 1:
        frame = slab(frame)
    low = frame.min(axis=(1, 2, 3), keepdims=True)
    step = (frame.max(axis=(1, 2, 3), keepdims=True) - low) / LEVELS
    # Resampling leaves rounding noise on a constant image.
    step[step * LEVELS <= 1e-5 * np.abs(low)] = 0
    levels = (frame - low) / np.where(step > 0, step, np.inf) + 0.5
    return Thumbnail(levels.astype(np.uint16), low, step, outline, textures)


def centred_slab(volume: np.ndarray, slices: int) -> np.ndarray:
    """The slices around the sharpest, blurred down to a few planes so that focus matters little."""
    profile = np.square(volume.std(axis=(2, 3)).sum(axis=0))
    depth = len(profile)
    extent = min(slices, len(profile))
    excess = profile - profile.min() + 1e-30
    planes = min(AUTO_PLANES, extent)
    heights = (
        excess @ np.arange(depth) / excess.sum()
        + (np.arange(planes) - (planes - 1) / 2) * extent / planes
    )
    weights = np.exp(
        -0.5
        * np.square(
            (heights[:, None].clip(0, depth - 1) - np.arange(depth))
            / (PLANE_BLUR * extent / planes)
        )
    )
    return np.einsum(
        "pz,czyx->cpyx", (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32), volume
    )


def _shrink(plane: np.ndarray, width: int) -> np.ndarray:
    square = pad_centred(plane, (max(plane.shape),) * 2)
    return cv2.resize(
        square,
        (width, width),
        interpolation=cv2.INTER_AREA if len(square) > width else cv2.INTER_LINEAR,
    )
