"""Make one stack of many images: the files of a folder, or the positions of a file."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ontogeny.errors import InputError
from ontogeny.stack import MOST_CHANNELS, LazyFrames, Stack, pad_centred

SAME_PIXEL_SIZE = 1.001  # largest over smallest


class Member(NamedTuple):
    """One image of a stack that is being put together."""

    name: str
    stack: Stack  # describes it; its data need not be real
    read: Callable[[], np.ndarray]  # gives it as (C, Z, Y, X)


def placeholder(shape: Sequence[int], dtype: np.dtype) -> np.ndarray:
    """An array that has a shape and a type, and takes no memory."""
    return np.broadcast_to(np.zeros((), dtype), shape)


def join_parts(name: str, parts: Sequence[Member], axis: str) -> Member:
    """One image from its channels (axis C) or its slices (axis Z)."""
    along = "CZ".index(axis)
    shapes = {tuple(np.delete(part.stack.frame_shape, along)) for part in parts}
    if len(shapes) > 1:
        raise InputError(f"The files that make up {name} differ in size.")
    shape = list(parts[0].stack.frame_shape)
    shape[along] = sum(part.stack.frame_shape[along] for part in parts)
    dtype = np.result_type(*(part.stack.dtype for part in parts))
    whole = replace(parts[0].stack, data=placeholder(shape, dtype), axes="CZYX")
    return Member(name, whole, lambda: np.concatenate([part.read() for part in parts], along))


def join_channels(movies: Sequence[Stack], lead: str) -> Stack:
    """One stack from several of the same frames, each of which holds some of the channels."""
    first = movies[0]
    if any((len(m), m.frame_shape[1:]) != (len(first), first.frame_shape[1:]) for m in movies):
        raise InputError("The channels differ in size, or in their number of frames.")
    shape = (len(first), sum(movie.size("C") for movie in movies), *first.frame_shape[1:])
    dtype = np.result_type(*(movie.dtype for movie in movies))

    def read(index: int) -> np.ndarray:
        return np.concatenate([movie.frame(index) for movie in movies])

    return replace(first, data=LazyFrames(read, shape, dtype), axes=lead + "CZYX", source="")


def one_image(stack: Stack) -> Stack:
    """Within one snapshot, an unlabelled axis is depth; or channels, if short and in one file."""
    is_channels = stack.size("N") <= MOST_CHANNELS and "C" not in stack.axes and not stack.names[1:]
    if "N" in stack.axes and "Z" in stack.axes and not is_channels:
        raise InputError("An image in it is a stack of z-stacks.")
    return replace(stack, axes=stack.axes.replace("N", "C" if is_channels else "Z"))


def combine(members: Sequence[Member]) -> Stack:
    """Stack images along N. Smaller ones are padded to the largest."""
    first = members[0].stack
    for name, stack, _ in members:
        if stack.size("C") != first.size("C") or (stack.size("Z") > 1) != (first.size("Z") > 1):
            raise InputError(
                f"{name} has {stack.size('C')} channels and {stack.size('Z')} slices, but "
                f"{members[0].name} has {first.size('C')} and {first.size('Z')}. "
                "All images must be of one kind."
            )
    largest = np.max([member.stack.frame_shape for member in members], axis=0)
    sizes = {axis: size for axis, size in zip("CZYX", largest) if size > 1 or axis in "YX"}
    dtype = np.result_type(np.uint8, *{member.stack.data.dtype for member in members})

    def read(index: int) -> np.ndarray:
        frame = members[index].read()
        channels = members[index].stack.channels
        if set(channels) == set(first.channels) and len(set(channels)) == len(frame):
            frame = frame[[channels.index(name) for name in first.channels]]
        return pad_centred(frame, largest).reshape(list(sizes.values())).astype(dtype, copy=False)

    combined = Stack(
        LazyFrames(read, (len(members), *sizes.values()), dtype),
        "N" + "".join(sizes),
        first.spacing,
        first.unit,
        first.time_unit,
        names=tuple(member.name for member in members),
        channels=first.channels,
        colors=first.colors,
        warnings=tuple(dict.fromkeys(w for member in members for w in member.stack.warnings)),
    )
    return _with_pixel_sizes(combined, [member.stack for member in members])


def _with_pixel_sizes(combined: Stack, stacks: list[Stack]) -> Stack:
    """Where the images' pixel sizes differ, the stack's own is the finest."""
    sizes = np.array(
        [s.spacing.get("X", np.nan) if s.unit == combined.unit else np.nan for s in stacks]
    )
    if not np.isfinite(sizes[0]) or np.nanmax(sizes) <= SAME_PIXEL_SIZE * np.nanmin(sizes):
        return combined
    finest = float(np.nanmin(sizes))
    return replace(
        combined,
        spacing={**combined.spacing, "Y": finest, "X": finest},
        pixel_sizes=tuple(np.nan_to_num(sizes, nan=finest).tolist()),
    )
