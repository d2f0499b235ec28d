"""Make one stack of many images: the files of a folder, or the positions of a file."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ontogeny.errors import InputError
from ontogeny.stack import LazyFrames, Stack, pad_centred

PARTS = {
    "Z": re.compile(r"[_\- ]z\d+(?=[_\-. c])", re.IGNORECASE),
    "C": re.compile(r"[_\- ](c|ch|channel)\d+(?=[_\-. ])", re.IGNORECASE),
}
Member = tuple[str, Stack, Callable[[], np.ndarray]]  # an image's name, its description, and how to read it


def gather_parts(members: list[Member], axis: str, token: re.Pattern[str]) -> list[Member]:
    """Join files such as t1_ch0 and t1_ch1, which are the channels or slices of one image."""
    groups: dict[str, list[Member]] = {}
    for member in members:
        groups.setdefault(token.sub("", member[0]), []).append(member)
    sizes = {len(parts) for parts in groups.values()}
    if len(groups) == 1 or sizes == {1} or not all(token.search(name) for name, _, _ in members):
        return members
    if axis == "C" and len(sizes) > 1:
        raise InputError(
            f"The images have a file per channel, but {min(groups, key=lambda g: len(groups[g]))} lacks one."
        )
    along = "CZ".index(axis)

    def joined(name: str, parts: list[Member]) -> Member:
        first, shape = parts[0][1], list(parts[0][1].frame_shape)
        shape[along] *= len(parts)
        whole = replace(first, data=np.broadcast_to(np.zeros((), first.data.dtype), shape), axes="CZYX")
        return name, whole, lambda: np.concatenate([read() for _, _, read in parts], axis=along)

    return [joined(name, parts) for name, parts in groups.items()]


def one_image(stack: Stack) -> Stack:
    """Within one snapshot, an unlabelled stack axis is depth; or channels, if it is short and in one file."""
    channels = stack.size("N") <= 4 and "C" not in stack.axes and not stack.names[1:]
    if "N" in stack.axes and "Z" in stack.axes and not channels:
        raise InputError("An image in it is a stack of z-stacks.")
    return replace(stack, axes=stack.axes.replace("N", "C" if channels else "Z"))


def combine(members: Sequence[Member]) -> Stack:
    names, stacks, readers = zip(*members)
    first: Stack = stacks[0]
    for name, stack in zip(names, stacks):
        if (stack.size("C"), stack.size("Z") > 1) != (first.size("C"), first.size("Z") > 1):
            raise InputError(
                f"{name} has {stack.size('C')} channels and {stack.size('Z')} slices, but {names[0]} has "
                f"{first.size('C')} and {first.size('Z')}. All images must be of one kind."
            )
    full = np.max([stack.frame_shape for stack in stacks], axis=0)
    axes = "".join(axis for axis, size in zip("CZYX", full) if size > 1 or axis in "YX")
    shape = [size for axis, size in zip("CZYX", full) if axis in axes]
    dtype = np.result_type(np.uint8, *{stack.data.dtype for stack in stacks})

    def read(index: int) -> np.ndarray:
        frame = readers[index]()
        if set(stacks[index].channels) == set(first.channels) and len(set(first.channels)) == len(frame):
            frame = frame[[stacks[index].channels.index(name) for name in first.channels]]
        return pad_centred(frame, full).reshape(shape).astype(dtype, copy=False)

    sizes = np.array([stack.spacing.get("X", np.nan) if stack.unit == first.unit else np.nan for stack in stacks])
    spacing, pixel_sizes = dict(first.spacing), ()
    if np.isfinite(sizes[0]) and np.nanmax(sizes) > 1.001 * np.nanmin(sizes):
        common = float(np.nanmin(sizes))
        spacing, pixel_sizes = spacing | {"Y": common, "X": common}, tuple(np.nan_to_num(sizes, nan=common).tolist())
    data = LazyFrames(read, (len(members), *shape), dtype)
    return Stack(
        data,
        "N" + axes,
        spacing,
        first.unit,
        names=names,
        channels=first.channels,
        colors=first.colors,
        pixel_sizes=pixel_sizes,
    )


def missing_numbers(stems: list[str]) -> tuple[str, ...]:
    matches = [re.fullmatch(r"(.*?)(\d+)(\D*)", stem) for stem in stems]
    if len({match and (match[1], match[3]) for match in matches}) > 1 or len(stems) < 2:
        return ()
    numbers = np.array(sorted(int(match[2][-18:]) for match in matches if match))
    jumps = np.diff(numbers)
    gaps = [
        f"{a + 1}" if b == a + 2 else f"{a + 1} to {b - 1}" for a, b in zip(numbers, numbers[1:]) if b - a > jumps.min()
    ]
    return (f"File numbers are missing: {', '.join(gaps[:10])}. The files are taken as consecutive.",) if gaps else ()
