"""Stacks as OME-TIFF, and RGB frames as a movie."""

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile
from PIL import Image, ImageColor

from ontogeny.errors import InputError
from ontogeny.figures.pixels import is_color
from ontogeny.io.files import PathLike, protect_inputs, writing
from ontogeny.io.units import MICROMETRES, SECONDS
from ontogeny.progress import Progress, in_threads, silent
from ontogeny.stack import Stack

LARGEST_PLAIN_TIFF = 3.5e9  # bytes of pixels; past 4 GB in all, a file must be BigTIFF
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")


def write_stack(
    stack: Stack, path: PathLike, *, overwrite: bool = False, progress: Progress = silent
) -> None:
    """Write OME-TIFF with calibration, channel names and colours, one frame at a time.

    Parameters
    ----------
    stack : Stack
        Snapshots are written along T.
    path : path
    overwrite : bool
        Allow a file that exists.
    progress : callable, optional
        Called with (stage, done, total); it may raise `Cancelled`.
    """
    protect_inputs([stack.source], [path])
    dtype = stack.dtype
    if dtype.itemsize == 8:  # OME has no 64-bit integers, and no 16-bit floats
        dtype = np.dtype(np.float64)
    elif dtype == np.float16:
        dtype = np.dtype(np.float32)
    metadata = _ome_metadata(stack)

    def planes() -> Iterator[np.ndarray]:
        for frame in in_threads(
            stack.frame, range(len(stack)), f"Writing {Path(path).name}", progress
        ):
            yield from frame.reshape(-1, *frame.shape[2:]).astype(dtype, copy=False)

    shape = (len(stack), *stack.frame_shape)
    large = np.prod(shape, dtype=float) * dtype.itemsize > LARGEST_PLAIN_TIFF
    with (
        writing(path, overwrite) as draft,
        tifffile.TiffWriter(draft, bigtiff=bool(large), ome=True) as tiff,
    ):
        tiff.write(planes(), shape=shape, dtype=dtype, photometric="minisblack", metadata=metadata)


def _ome_metadata(stack: Stack) -> dict[str, Any]:
    channels: dict[str, Any] = {"Name": [NOT_XML.sub("", name) for name in stack.channel_names]}
    if len(stack.colors) == stack.size("C") and all(map(is_color, stack.colors)):
        opaque = [bytes([*ImageColor.getrgb(color)[:3], 255]) for color in stack.colors]
        channels["Color"] = [int.from_bytes(rgba, signed=True) for rgba in opaque]
    metadata: dict[str, Any] = {"axes": "TCZYX", "Channel": channels}
    if stack.unit in MICROMETRES:
        for axis in stack.spacing.keys() & set("ZYX"):
            metadata[f"PhysicalSize{axis}"] = stack.spacing[axis]
            metadata[f"PhysicalSize{axis}Unit"] = stack.unit
    if stack.time_unit in SECONDS and "T" in stack.spacing:
        metadata["TimeIncrement"] = stack.spacing["T"]
        metadata["TimeIncrementUnit"] = stack.time_unit
    if stack.time_unit in SECONDS and len(stack.timestamps) == len(stack):
        times = np.repeat(stack.timestamps, stack.size("C") * stack.size("Z")).tolist()
        metadata["Plane"] = {"DeltaT": times, "DeltaTUnit": [stack.time_unit] * len(times)}
    return metadata


def write_movie(
    frames: Iterable[np.ndarray], path: PathLike, *, fps: float = 10, overwrite: bool = False
) -> None:
    """Write a movie to show.

    Parameters
    ----------
    frames : iterable of ndarray, each of shape (Y, X, 3) and type uint8
        As `movie_frames` gives them.
    path : path
        Ending in .mp4 or .gif.
    fps : float
        Frames per second of playback.
    overwrite : bool
        Allow a file that exists.
    """
    frames = iter(frames)
    suffix = Path(path).suffix.lower()
    if suffix not in (".mp4", ".gif"):
        raise InputError(f"A movie's name must end in .mp4 or .gif, not '{suffix}'.")
    first = next(frames)
    with writing(path, overwrite) as draft:
        if suffix == ".gif":
            rest = map(Image.fromarray, frames)
            Image.fromarray(first).save(
                draft, save_all=True, append_images=rest, duration=1000 / fps, loop=0
            )
            return
        writer = cv2.VideoWriter(
            str(draft), cv2.VideoWriter.fourcc(*"mp4v"), fps, first.shape[1::-1]
        )
        count = 0
        try:
            for frame in itertools.chain([first], frames):
                writer.write(np.ascontiguousarray(frame[..., ::-1]))
                count += 1
        finally:
            writer.release()
        # OpenCV reports no failure to write, such as a full disk.
        if cv2.VideoCapture(str(draft)).get(cv2.CAP_PROP_FRAME_COUNT) != count:
            raise OSError("the movie came out incomplete")
