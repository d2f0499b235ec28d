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
from ontogeny.io.files import PathLike, writing
from ontogeny.io.units import MICROMETRES
from ontogeny.progress import Progress, in_threads, silent
from ontogeny.stack import Stack

NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")


def write_stack(stack: Stack, path: PathLike, *, overwrite: bool = False, progress: Progress = silent) -> None:
    """Write OME-TIFF with calibration, channel names and colours, one frame at a time. Snapshots lie along T."""
    dtype = stack.dtype
    dtype = np.dtype(np.float64 if dtype.itemsize == 8 else np.float32 if dtype == np.float16 else dtype)
    channels: dict[str, Any] = {"Name": [NOT_XML.sub("", name) for name in stack.channel_names]}
    if len(stack.colors) == stack.size("C") and all(map(is_color, stack.colors)):
        channels["Color"] = [int.from_bytes(bytes([*ImageColor.getrgb(c)[:3], 255]), signed=True) for c in stack.colors]
    metadata: dict[str, Any] = {"axes": "TCZYX", "Channel": channels}
    for axis in stack.spacing.keys() & set("ZYX") if stack.unit in MICROMETRES else ():
        metadata |= {f"PhysicalSize{axis}": stack.spacing[axis], f"PhysicalSize{axis}Unit": stack.unit}
    if "T" in stack.spacing and stack.time_unit in ("ms", "s", "min", "h"):
        metadata |= {"TimeIncrement": stack.spacing["T"], "TimeIncrementUnit": stack.time_unit}

    def planes() -> Iterator[np.ndarray]:
        for frame in in_threads(stack.frame, range(len(stack)), f"Writing {Path(path).name}", progress):
            yield from frame.reshape(-1, *frame.shape[2:]).astype(dtype, copy=False)

    shape = (len(stack), *stack.frame_shape)
    large = np.prod(shape, dtype=float) * dtype.itemsize > 3.5e9
    with writing(path, overwrite) as draft, tifffile.TiffWriter(draft, bigtiff=bool(large), ome=True) as tiff:
        tiff.write(planes(), shape=shape, dtype=dtype, photometric="minisblack", metadata=metadata)


def write_movie(frames: Iterable[np.ndarray], path: PathLike, *, fps: float = 10, overwrite: bool = False) -> None:
    """Write (Y, X, 3) uint8 frames as MP4 or GIF."""
    frames, suffix = iter(frames), Path(path).suffix.lower()
    if suffix not in (".mp4", ".gif"):
        raise InputError(f"A movie's name must end in .mp4 or .gif, not '{suffix}'.")
    first = next(frames)
    with writing(path, overwrite) as draft:
        if suffix == ".gif":
            rest = map(Image.fromarray, frames)
            Image.fromarray(first).save(draft, save_all=True, append_images=rest, duration=1000 / fps, loop=0)
            return
        writer = cv2.VideoWriter(str(draft), cv2.VideoWriter.fourcc(*"mp4v"), fps, first.shape[1::-1])
        count = 0
        try:
            for count, frame in enumerate(itertools.chain([first], frames), 1):  # noqa: B007
                writer.write(np.ascontiguousarray(frame[..., ::-1]))
        finally:
            writer.release()
        # OpenCV reports no failure to write, such as a full disk.
        if cv2.VideoCapture(str(draft)).get(cv2.CAP_PROP_FRAME_COUNT) != count:
            raise OSError("the movie came out incomplete")
