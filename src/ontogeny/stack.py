"""A lazy image array with named axes, calibration and a name per image."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ontogeny.errors import InputError

AXIS_LETTERS = "N (snapshot), T (time), C (channel), Z, Y and X"
RGB = ("red", "green", "blue")
MAX_FRAME_PIXELS = 2**29  # of one snapshot or time point, over all its channels and slices
MAX_FRAMES = 1_000_000
MOST_CHANNELS = 4  # an unlabelled axis that is longer than this is taken for slices


class LazyFrames:
    """An array whose items along the first axis are made on demand. napari shows it as it is."""

    def __init__(self, read: Callable[[int], np.ndarray], shape: Sequence[int], dtype: Any) -> None:
        self.read = read
        self.shape = tuple(map(int, shape))
        self.dtype = np.dtype(dtype)
        self.ndim = len(self.shape)
        self.size = math.prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> np.ndarray:
        first, *rest = key if isinstance(key, tuple) and key else (key,)
        if first is Ellipsis or (isinstance(first, tuple) and not first):
            return np.asarray(self)[key]
        if isinstance(first, int | np.integer):
            return np.asarray(self.read(range(len(self))[first]))[tuple(rest)]
        frames = [self[(int(index), *rest)] for index in np.arange(len(self))[first]]
        if frames:
            return np.stack(frames)
        return np.empty((0, *self.shape[1:]), self.dtype)[(slice(None), *rest)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)


class Cut(NamedTuple):
    """A square around one specimen, in an image that holds several. Lengths are in pixels."""

    image: int
    y: float
    x: float
    side: int
    at_edge: bool  # part of the specimen is outside the image
    number: int = 0  # within its image, from 1; it names the specimen, and so never changes


@dataclass(frozen=True, eq=False)
class Stack:
    """Images along one stack axis: N for snapshots, T for a movie.

    Nothing is read until a frame is asked for.

    Attributes
    ----------
    data : array-like
        A NumPy, Dask or other array that has a shape and can be indexed.
    axes : str
        One letter per axis of `data`, from N, T, C, Z, Y and X.
    spacing : mapping of str to float
        The step along Z, Y and X in `unit`, and along T in `time_unit`, where known.
    unit, time_unit : str
        Such as "µm" and "min"; "pixel" and "frame" without a calibration.
    timestamps : tuple of float
        The time of each frame in `time_unit`, where the file records it.
    names : tuple of str
        One per image, such as its file's.
    channels, colors : tuple of str
        One per channel. A colour is a colour map's name, or #rrggbb.
    pixel_sizes : tuple of float
        One per image, in `unit`, where they differ from `spacing`.
    source : str
        The file, folder or pattern that was opened; empty for data in memory.
    position : int or None
        Which of the source's stage positions this is, from 0.
    guessed : bool
        Nothing says what the axes are, and the shape allows several readings.
    warnings : tuple of str
        What the reader noticed.
    palette_indices : callable or None
        For colour pictures: opens them again with a palette's indices in place of its colours.

    Examples
    --------
    >>> import numpy as np
    >>> movie = Stack(np.zeros((5, 40, 60)), "TYX", {"Y": 0.5, "X": 0.5, "T": 3}, "µm", "min")
    >>> len(movie), movie.frame(0).shape
    (5, (1, 1, 40, 60))
    """

    data: Any
    axes: str
    spacing: Mapping[str, float] = field(default_factory=dict)
    unit: str = "pixel"
    time_unit: str = "frame"
    timestamps: tuple[float, ...] = ()
    names: tuple[str, ...] = ()
    channels: tuple[str, ...] = ()
    colors: tuple[str, ...] = ()
    pixel_sizes: tuple[float, ...] = ()
    source: str = ""
    position: int | None = None
    guessed: bool = False
    warnings: tuple[str, ...] = ()
    palette_indices: Callable[[], "Stack"] | None = field(default=None, repr=False)
    cuts: tuple[Cut, ...] = ()  # where these snapshots lie in `uncut`, if they were cut out
    uncut: "Stack | None" = None

    def __post_init__(self) -> None:
        shape = tuple(self.data.shape)
        letters = set(self.axes)
        one_each = len(self.axes) == len(letters) == len(shape)
        if not one_each or not letters <= set("NTCZYX") or "X" not in letters:
            raise InputError(
                f"The axes '{self.axes}' do not fit data of shape {shape}. "
                f"Give one letter per axis, from {AXIS_LETTERS}."
            )
        if np.dtype(self.data.dtype).kind not in "buif" or 0 in shape:
            raise InputError(
                f"These are not images: the data has shape {shape} and type {self.data.dtype}."
            )
        if math.prod(self.frame_shape) > MAX_FRAME_PIXELS or len(self) > MAX_FRAMES:
            raise InputError(
                f"Data of shape {shape} is past the limit of {MAX_FRAME_PIXELS:,} pixels a frame "
                f"and {MAX_FRAMES:,} frames. Crop or bin it."
            )

    def size(self, axis: str) -> int:
        """The length along an axis, given by its letter; 1 if there is no such axis."""
        return int(self.data.shape[self.axes.index(axis)]) if axis in self.axes else 1

    def __len__(self) -> int:
        return self.size("T" if "T" in self.axes else "N")

    @property
    def frame_shape(self) -> tuple[int, int, int, int]:
        """The shape (C, Z, Y, X) of what `frame` returns."""
        return self.size("C"), self.size("Z"), self.size("Y"), self.size("X")

    @property
    def dtype(self) -> np.dtype:
        """The type of what `frame` returns."""
        return np.dtype(np.uint8 if self.data.dtype == bool else self.data.dtype).newbyteorder("=")

    @property
    def image_names(self) -> tuple[str, ...]:
        """A distinct name for each image."""
        if len(self.names) != len(self):
            return tuple(str(index) for index in range(len(self)))
        uses = Counter(self.names)
        return tuple(
            name if uses[name] == 1 else f"{name} ({index})"
            for index, name in enumerate(self.names)
        )

    @property
    def channel_names(self) -> tuple[str, ...]:
        """A distinct name for each channel."""
        if len(set(self.channels)) == len(self.channels) == self.size("C"):
            return self.channels
        return tuple(f"channel {index}" for index in range(self.size("C")))

    @property
    def notes(self) -> tuple[str, ...]:
        """What a result made from this stack should warn of."""
        if not self.guessed:
            return self.warnings
        guess = f"The axes were guessed to be {self.axes}; give them if that is wrong."
        return (*self.warnings, guess)

    def frame(self, index: int, channel: int | None = None) -> np.ndarray:
        """Read one snapshot or time point.

        Parameters
        ----------
        index : int
            Along the stack axis, from 0.
        channel : int, optional
            Read only this channel.

        Returns
        -------
        ndarray, shape (C, Z, Y, X)
            Axes that the stack lacks have length 1.
        """
        picked: dict[str, Any] = {"N": index, "T": index}
        if channel is not None:
            picked["C"] = slice(channel, channel + 1)
        pixels = np.asarray(self.data[tuple(picked.get(axis, slice(None)) for axis in self.axes)])
        present = [axis for axis in self.axes if axis in "CZYX"]
        absent = [axis for axis in "CZYX" if axis not in present]
        pixels = pixels.reshape(pixels.shape + (1,) * len(absent))
        pixels = pixels.transpose([(present + absent).index(axis) for axis in "CZYX"])
        return pixels.astype(self.dtype, copy=False)

    def float_frame(self, index: int, channel: int | None = None) -> np.ndarray:
        """`frame` as float32. Pixels that are not numbers take their channel's median."""
        return filled_in(self.frame(index, channel))

    def take(self, indices: Sequence[int]) -> "Stack":
        """Some of the frames, lazily, without their names and times."""
        shape = (len(indices), *self.frame_shape)
        data = LazyFrames(lambda at: self.frame(indices[at]), shape, self.dtype)
        return Stack(
            data, "NCZYX", self.spacing, self.unit, channels=self.channels, colors=self.colors
        )

    def with_channel_names(self, names: str) -> "Stack":
        """The same images, with names such as "DAPI, dpERK, Twist"."""
        channels = tuple(name.strip() for name in names.replace(";", ",").split(","))
        if len({*channels} - {""}) != self.size("C") or len(channels) != self.size("C"):
            raise InputError(f"Give {self.size('C')} different channel names, with commas between.")
        return replace(self, channels=channels)

    def with_axes(self, axes: str) -> "Stack":
        """The same data, with other letters for its axes."""
        return replace(self, axes=axes.strip().upper(), guessed=False)


def filled_in(frame: np.ndarray) -> np.ndarray:
    """A (C, Z, Y, X) frame as float32, with each channel's median where a pixel is no number."""
    pixels = frame.astype(np.float32, order="C")
    if frame.dtype.kind == "f" and not np.isfinite(pixels).all():
        for volume in pixels:
            known = np.isfinite(volume)
            volume[~known] = np.median(volume[known]) if known.any() else 0
    return pixels


def is_blank(pixels: np.ndarray) -> bool:
    """Whether nothing was recorded here: microscopes fill a plane that they skip with one value."""
    return not np.fmax.reduce(pixels, axis=None) > np.fmin.reduce(pixels, axis=None)


def guess_axes(shape: Sequence[int], lead: str) -> str:
    """The likeliest axes of unlabelled data whose stack axis is `lead`."""
    ends_in_colours = len(shape) > 2 and shape[-1] in (1, 3, 4)
    if ends_in_colours and min(shape[-3:-1]) > MOST_CHANNELS:
        return guess_axes(shape[:-1], lead).replace("C", "Z") + "C"
    if len(shape) == 2:
        return "YX"
    if len(shape) == 3:
        return lead + "YX"
    if len(shape) == 4:
        return lead + ("CYX" if shape[1] <= MOST_CHANNELS else "ZYX")
    if len(shape) == 5:
        return lead + ("CZYX" if shape[1] < shape[2] else "ZCYX")
    raise InputError(
        f"Data of shape {tuple(shape)} is not a stack of images. Name its axes: {AXIS_LETTERS}."
    )


def is_open_to_doubt(guess: str) -> bool:
    """Whether data for which `guess_axes` gave this could as well be read another way."""
    return len(guess.removesuffix("C")) > 3


def as_stack(images: Any, lead: str, axes: str | None = None) -> Stack:
    """Settle the axes: the result's one stack axis is `lead`, N or T."""
    if isinstance(images, list | tuple):
        images = stack_frames([np.asarray(image) for image in images])
    if not hasattr(images, "shape") and not isinstance(images, Stack):
        raise InputError(
            f"Expected an array or a Stack, not {type(images).__name__}. Use open_images for files."
        )
    if isinstance(images, Stack):
        stack = images.with_axes(axes) if axes else images
    elif axes:
        stack = Stack(images, axes.strip().upper())
    else:
        guess = guess_axes(images.shape, lead)
        stack = Stack(images, guess, guessed=is_open_to_doubt(guess))

    stack_axes = [axis for axis in stack.axes if axis in "NT"]
    if len(stack_axes) > 1:
        raise InputError(
            f"The axes '{stack.axes}' have both N and T. "
            "Use one of them, and open one position at a time."
        )
    if stack_axes:
        return replace(stack, axes=stack.axes.replace(stack_axes[0], lead))
    if not axes and len(stack.axes) == 3 and stack.axes[0] in "ZC":
        # Programs label a plain stack Z or C whatever it holds.
        spacing = {axis: step for axis, step in stack.spacing.items() if axis != "Z"}
        return replace(stack, axes=lead + stack.axes[1:], spacing=spacing)
    return stack


def pad_centred(image: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Grow an image to `shape` about its centre. Its edge continues, so no outline appears."""
    missing = np.subtract(shape, image.shape)
    if not missing.any():
        return image
    return np.pad(image, [(extra // 2, extra - extra // 2) for extra in missing], "edge")


def stack_frames(frames: Sequence[Any]) -> LazyFrames:
    """Stack lazy or real arrays that may differ in size."""
    if len({len(frame.shape) for frame in frames}) != 1:
        raise InputError(
            "Give at least one image, and the same axes in each: "
            "do not mix grey, colour and z-stacks."
        )
    shape = np.max([frame.shape for frame in frames], axis=0)
    dtype = np.result_type(*{np.dtype(frame.dtype) for frame in frames})

    def read(index: int) -> np.ndarray:
        return pad_centred(np.asarray(frames[index][...], dtype), shape)

    return LazyFrames(read, (len(frames), *shape), dtype)
