"""A lazy image array with named axes, calibration and a name per image."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ontogeny.errors import InputError

AXIS_LETTERS = "N (snapshot), T (time), C (channel), Z, Y and X"
RGB = ("red", "green", "blue")
MAX_FRAME_PIXELS = 2**29  # of one snapshot or time point, over all its channels and slices
MAX_FRAMES = 1_000_000


class LazyFrames:
    """An array whose items along the first axis are made on demand. napari shows it as it is."""

    def __init__(self, read: Callable[[int], np.ndarray], shape: Sequence[int], dtype: Any) -> None:
        self.read, self.shape, self.dtype = read, tuple(map(int, shape)), np.dtype(dtype)
        self.ndim, self.size = len(self.shape), math.prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> np.ndarray:
        first, *rest = key if isinstance(key, tuple) and key else (key,)
        if first is Ellipsis or (isinstance(first, tuple) and not first):
            return np.asarray(self)[key]
        if isinstance(first, int | np.integer):
            return np.asarray(self.read(range(len(self))[first]))[tuple(rest)]
        frames = [self[(int(index), *rest)] for index in np.arange(len(self))[first]]
        return np.stack(frames) if frames else np.empty((0, *self.shape[1:]), self.dtype)[(slice(None), *rest)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)


@dataclass(frozen=True, eq=False)
class Stack:
    """Images along one stack axis: N for snapshots, T for a movie. Nothing is read until a frame is asked for."""

    data: Any
    axes: str
    spacing: Mapping[str, float] = field(default_factory=dict)  # step along Z, Y, X and T, where known
    unit: str = "pixel"
    time_unit: str = "frame"
    timestamps: tuple[float, ...] = ()  # one per frame, where the file has them
    names: tuple[str, ...] = ()
    channels: tuple[str, ...] = ()
    colors: tuple[str, ...] = ()  # one per channel: a colour map's name, or #rrggbb
    pixel_sizes: tuple[float, ...] = ()  # one per image, where they differ from `spacing`
    source: str = ""  # the file or folder; empty for data in memory
    position: int | None = None  # which of the source's stage positions
    guessed: bool = False  # nothing says what the axes are, and the shape allows several readings
    warnings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        shape, axes = tuple(self.data.shape), self.axes
        if len(axes) != len(shape) or len(set(axes)) != len(axes) or set(axes) - set("NTCZYX") or "X" not in axes:
            raise InputError(
                f"The axes '{axes}' do not fit data of shape {shape}. Give one letter per axis, from {AXIS_LETTERS}."
            )
        if np.dtype(self.data.dtype).kind not in "buif" or 0 in shape:
            raise InputError(f"These are not images: the data has shape {shape} and type {self.data.dtype}.")
        if math.prod(self.frame_shape) > MAX_FRAME_PIXELS or len(self) > MAX_FRAMES:
            raise InputError(
                f"Data of shape {shape} is past the limit of {MAX_FRAME_PIXELS:,} pixels a frame and "
                f"{MAX_FRAMES:,} frames. Crop or bin it."
            )

    def size(self, axis: str) -> int:
        return int(self.data.shape[self.axes.index(axis)]) if axis in self.axes else 1

    def __len__(self) -> int:
        return self.size("T" if "T" in self.axes else "N")

    @property
    def frame_shape(self) -> tuple[int, int, int, int]:
        return self.size("C"), self.size("Z"), self.size("Y"), self.size("X")

    @property
    def dtype(self) -> np.dtype:
        """Of what `frame` returns."""
        return np.dtype(np.uint8 if self.data.dtype == bool else self.data.dtype).newbyteorder("=")

    @property
    def image_names(self) -> tuple[str, ...]:
        """A distinct name for each image."""
        if len(self.names) != len(self):
            return tuple(str(index) for index in range(len(self)))
        uses = Counter(self.names)
        return tuple(name if uses[name] == 1 else f"{name} ({index})" for index, name in enumerate(self.names))

    @property
    def channel_names(self) -> tuple[str, ...]:
        named = len(set(self.channels)) == len(self.channels) == self.size("C")
        return self.channels if named else tuple(f"channel {index}" for index in range(self.size("C")))

    @property
    def notes(self) -> tuple[str, ...]:
        """What a result made from this stack should warn of."""
        return self.warnings + (f"The axes were guessed to be {self.axes}; give them if that is wrong.",) * self.guessed

    def frame(self, index: int, channel: int | None = None) -> np.ndarray:
        """One snapshot or time point as (C, Z, Y, X), in native byte order."""
        picked: dict[str, Any] = {"N": index, "T": index}
        if channel is not None:
            picked["C"] = slice(channel, channel + 1)
        pixels = np.asarray(self.data[tuple(picked.get(axis, slice(None)) for axis in self.axes)])
        present = [axis for axis in self.axes if axis in "CZYX"]
        order = present + [axis for axis in "CZYX" if axis not in present]
        pixels = pixels.reshape(pixels.shape + (1,) * (4 - len(present))).transpose([order.index(a) for a in "CZYX"])
        return pixels.astype(self.dtype, copy=False)

    def float_frame(self, index: int, channel: int | None = None) -> np.ndarray:
        """`frame` as float32. Pixels that are not numbers take their channel's median."""
        raw = self.frame(index, channel)
        pixels = raw.astype(np.float32, order="C")
        if raw.dtype.kind == "f" and not np.isfinite(pixels).all():
            for volume in pixels:
                known = np.isfinite(volume)
                volume[~known] = np.median(volume[known]) if known.any() else 0
        return pixels

    def take(self, indices: Sequence[int]) -> "Stack":
        """Some of the frames, lazily, without their names and times."""
        data = LazyFrames(lambda at: self.frame(indices[at]), (len(indices), *self.frame_shape), self.dtype)
        return Stack(data, "NCZYX", self.spacing, self.unit, channels=self.channels, colors=self.colors)

    def with_axes(self, axes: str) -> "Stack":
        return replace(self, axes=axes.strip().upper(), guessed=False)


def guess_axes(shape: Sequence[int], lead: str) -> str:
    """The likeliest axes of unlabelled data whose stack axis is `lead`."""
    if len(shape) > 2 and shape[-1] in (3, 4) and min(shape[-3:-1]) > 4:
        return guess_axes(shape[:-1], lead).replace("C", "Z") + "C"
    if len(shape) == 4:
        return lead + ("C" if shape[1] <= 4 else "Z") + "YX"
    if len(shape) == 5:
        return lead + ("CZ" if shape[1] < shape[2] else "ZC") + "YX"
    if len(shape) not in (2, 3):
        raise InputError(f"Data of shape {tuple(shape)} is not a stack of images. Name its axes: {AXIS_LETTERS}.")
    return (lead + "YX")[-len(shape) :]


def as_stack(images: Any, lead: str, axes: str | None = None) -> Stack:
    """Settle the axes: the result's one stack axis is `lead`, N or T."""
    if isinstance(images, list | tuple):
        images = stack_frames([np.asarray(image) for image in images])
    if not isinstance(images, Stack):
        if not hasattr(images, "shape"):
            raise InputError(f"Expected an array or a Stack, not {type(images).__name__}. Use open_images for files.")
        guess = axes.strip().upper() if axes else guess_axes(images.shape, lead)
        images = Stack(images, guess, guessed=not axes and len(guess) > 3 and guess[-1] != "C")
    stack: Stack = images.with_axes(axes) if axes else images
    stack_axes = [axis for axis in stack.axes if axis in "NT"]
    if len(stack_axes) > 1:
        raise InputError(
            f"The axes '{stack.axes}' have both N and T. Use one of them, and open one position at a time."
        )
    if not stack_axes and not axes and len(stack.axes) == 3 and stack.axes[0] in "ZC":
        stack_axes = [stack.axes[0]]  # programs label a plain stack Z or C whatever it holds
        stack = replace(stack, spacing={axis: step for axis, step in stack.spacing.items() if axis != "Z"})
    return replace(stack, axes=stack.axes.replace(stack_axes[0], lead)) if stack_axes else stack


def pad_centred(image: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Grow an image to `shape` about its centre. Its edge continues outwards, so no false outline appears."""
    missing = np.subtract(shape, image.shape)
    return np.pad(image, [(extra // 2, extra - extra // 2) for extra in missing], "edge") if missing.any() else image


def stack_frames(frames: Sequence[Any]) -> LazyFrames:
    """Stack lazy or real arrays that may differ in size."""
    if len({len(frame.shape) for frame in frames}) != 1:
        raise InputError("Give at least one image, and the same axes in each: do not mix grey, colour and z-stacks.")
    shape = np.max([frame.shape for frame in frames], axis=0)
    dtype = np.result_type(*{np.dtype(frame.dtype) for frame in frames})
    return LazyFrames(
        lambda index: pad_centred(np.asarray(frames[index][...], dtype), shape), (len(frames), *shape), dtype
    )
