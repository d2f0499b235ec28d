"""From a library's array and axis letters to a `Stack`."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ontogeny.errors import InputError
from ontogeny.stack import RGB, LazyFrames, Stack, guess_axes, is_open_to_doubt

PlaneReader = Callable[[tuple[int, ...]], np.ndarray]  # given an index along each leading axis


def lazy_planes(read: PlaneReader, shape: Sequence[int], plane_dims: int, dtype: Any) -> LazyFrames:
    """A lazy array from a function that reads its last `plane_dims` axes at a time."""
    leading = tuple(shape[: len(shape) - plane_dims])
    if not leading:
        return lazy_whole(lambda: read(()), shape, dtype)

    def item(index: int) -> np.ndarray:
        planes = [read((index, *rest)) for rest in np.ndindex(leading[1:])]
        return np.asarray(planes, dtype).reshape(shape[1:])

    return LazyFrames(item, shape, dtype)


class _Whole(LazyFrames):
    def __getitem__(self, key: Any) -> np.ndarray:
        return self.read(0).reshape(self.shape)[key]


def lazy_whole(read: Callable[[], np.ndarray], shape: Sequence[int], dtype: Any) -> LazyFrames:
    """A lazy array that can only be read all at once."""
    return _Whole(lambda _: read(), shape, dtype)


def at_position(read: PlaneReader, axis: int, position: int) -> PlaneReader:
    """The reader of one stage position, whose indices leave out the leading axis of positions."""
    return lambda at: read((*at[:axis], position, *at[axis:]))


def labelled_stack(data: Any, letters: str, **facts: Any) -> Stack:
    """A stack whose axes have a library's letters.

    S is a colour axis. Any other letter that is not ours means that the file does not say.
    """
    if "S" in letters and "C" in letters:
        raise InputError(
            "Images with both channels and colours cannot be opened. Export them as grey channels."
        )
    if "S" in letters and data.shape[letters.index("S")] == 3:
        facts |= {"channels": RGB, "colors": RGB}
    axes = letters.replace("S", "C")
    unknown = [index for index, letter in enumerate(axes) if letter not in "TCZYX"]
    spare = [letter for letter in ("ZC" if "T" in axes else "NZC") if letter not in axes]
    if len(unknown) > len(spare) or math.prod(data.shape) == 0:
        raise InputError(f"Images with the axes {letters} and shape {data.shape} cannot be opened.")
    if len(unknown) == len(axes) - 2 > 1:  # nothing but Y and X is named, so the shape must tell
        guess = guess_axes(data.shape, "N")
        return Stack(data, guess, guessed=is_open_to_doubt(guess), **facts)
    for index, letter in zip(unknown, spare):
        axes = axes[:index] + letter + axes[index + 1 :]
    return Stack(data, axes, guessed=len(unknown) > 1, **facts)
