"""Open a folder of images, or the files that a pattern matches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from natsort import natsorted, ns

from ontogeny.errors import InputError
from ontogeny.io.combine import Member, combine, join_channels, join_parts, one_image, placeholder
from ontogeny.io.file_names import (
    Part,
    SeveralSeries,
    are_timed,
    find_series,
    frame_numbers,
    parts_of,
)
from ontogeny.io.files import is_pattern
from ontogeny.io.image_file import PICKLED_MASKS, companions_of, is_image, is_zarr, read_file
from ontogeny.stack import Stack

MOST_LISTED = 10  # gaps in the numbers that a note names


def entries_of(path: Path) -> list[Path]:
    """The image files of a folder or pattern in natural order; or else its folders of images."""
    entries = _visible(path.parent.glob(path.name) if is_pattern(path) else path.iterdir())
    files = [entry for entry in entries if is_image(entry)]
    folders = [entry for entry in entries if entry.is_dir()]
    return files or [folder for folder in folders if any(map(is_image, _visible(folder.iterdir())))]


def _visible(entries: Iterable[Path]) -> list[Path]:
    shown = sorted(entry for entry in entries if entry.name[0] not in "._")
    return natsorted(shown, lambda entry: entry.stem, alg=ns.IGNORECASE)


def read_entry(path: Path, palette_indices: bool = False) -> list[Stack]:
    """One stack for each position of a file, folder or pattern."""
    if not is_pattern(path) and (not path.is_dir() or is_zarr(path)):
        return read_file(path, palette_indices)
    entries = entries_of(path)
    if not entries:
        matched = path.parent.glob(path.name) if is_pattern(path) else path.iterdir()
        if any(entry.name.endswith("_seg.npy") for entry in matched):
            raise InputError(PICKLED_MASKS)
        raise InputError(
            "No images match it." if is_pattern(path) else "The folder holds no images."
        )
    entries = list(_one_of_each_set(entries))
    if len(entries) == 1:
        stacks = read_entry(entries[0], palette_indices)
        if any(len(stack) > 1 for stack in stacks) or companions_of(entries[0]):
            return stacks
    if read_entry(entries[0])[0].size("T") > 1:
        return _movies(entries, palette_indices)
    if not is_pattern(path) and entries[0].is_file() and (series := find_series(entries)):
        raise SeveralSeries(path, series)
    return [_series(entries, palette_indices)]


def position_name(stack: Stack, position: int | None) -> str:
    return stack.names[0] if len(stack.names) == 1 else f"position {position}"


def _one_of_each_set(entries: list[Path]) -> Iterator[Path]:
    covered: set[Path] = set()
    for entry in entries:
        if entry.resolve() not in covered:
            covered |= {file.resolve() for file in companions_of(entry)}
            yield entry


def _movies(entries: list[Path], palette_indices: bool) -> list[Stack]:
    """Each time-lapse in a folder is a position, unless the names make them channels of one."""
    movies: dict[tuple[str, int], list[Stack]] = {}
    for entry, part in zip(entries, parts_of([entry.stem for entry in entries])):
        for position, stack in enumerate(read_entry(entry, palette_indices)):
            name = part.name + entry.suffix if part.channel else entry.name
            movies.setdefault((name, position), []).append(stack)
    return [
        replace(parts[0] if len(parts) == 1 else join_channels(parts, "T"), names=(name,))
        for (name, _), parts in movies.items()
    ]


def _series(entries: list[Path], palette_indices: bool) -> Stack:
    """One stack of single images. Files that are one image's slices or channels are joined."""
    pieces: dict[str, dict[str, list[Member]]] = {}  # by image, and then by channel
    stems = {}
    for entry, part in zip(entries, parts_of([entry.stem for entry in entries])):
        for member in _members(entry, part, palette_indices):
            pieces.setdefault(member.name, {}).setdefault(part.channel, []).append(member)
            stems[member.name] = part.name
    channels = natsorted({channel for image in pieces.values() for channel in image})
    names = natsorted(pieces, lambda name: stems[name], alg=ns.IGNORECASE)
    stack = combine([_image(name, pieces[name], channels) for name in names])
    if len(channels) == stack.size("C") > 1:  # a number is no name, and one file's is not all's
        named = not any(channel.isdigit() for channel in channels)
        stack = replace(stack, channels=tuple(channels) if named else (), colors=())
    return _with_times(stack, [stems[name] for name in names])


def _members(entry: Path, part: Part, palette_indices: bool) -> Iterator[Member]:
    stacks = read_entry(entry, palette_indices)
    for position, stack in enumerate(stacks):
        if stack.size("T") > 1:
            raise InputError(
                f"{entry.name} is a time-lapse, but others beside it are not. Open it alone."
            )
        name = part.name + entry.suffix
        if len(stacks) > 1:
            name += " " + position_name(stack, position)
        # It keeps no hold on its file: a folder may have more files than can be open at once.
        image = one_image(stack)
        described = replace(image, data=placeholder(image.data.shape, image.data.dtype))
        yield Member(name, described, partial(_reread, entry, position, palette_indices))


def _reread(entry: Path, position: int, palette_indices: bool) -> np.ndarray:
    return one_image(read_entry(entry, palette_indices)[position]).frame(0)


def _image(name: str, pieces: dict[str, list[Member]], channels: Sequence[str]) -> Member:
    """A channel that was not imaged at this time point is blank."""
    volumes = {
        channel: slices[0] if len(slices) == 1 else join_parts(name, slices, "Z")
        for channel, slices in pieces.items()
    }
    some = next(iter(volumes.values()))
    if len(channels) == 1:
        return some
    blank = some._replace(read=partial(np.zeros, some.stack.frame_shape, some.stack.dtype))
    if len(volumes) < len(channels):
        note = "Some images lack the file of a channel. Those values are missing."
        volumes = {
            c: v._replace(stack=replace(v.stack, warnings=(note,))) for c, v in volumes.items()
        }
        blank = blank._replace(stack=replace(blank.stack, warnings=(note,)))
    return join_parts(name, [volumes.get(channel, blank) for channel in channels], "C")


def _with_times(stack: Stack, stems: list[str]) -> Stack:
    """The numbers in the names give the frames' times, so a missing file leaves a longer step."""
    if are_timed(stems):
        stack = replace(stack, axes=stack.axes.replace("N", "T"))
    numbers = frame_numbers(stems)
    if not len(numbers):
        return stack
    step = int(np.gcd.reduce(np.diff(numbers)))
    has_clock = stack.time_unit != "frame"
    interval = stack.spacing["T"] if has_clock else float(step)
    if has_clock or step > 1:
        stack = replace(stack, spacing={**stack.spacing, "T": interval})
    gaps = [(a + step, b - step) for a, b in zip(numbers, numbers[1:]) if b - a > step]
    if not gaps:
        return stack
    listed = ", ".join(f"{a}" if a == b else f"{a} to {b}" for a, b in gaps[:MOST_LISTED])
    return replace(
        stack,
        spacing={**stack.spacing, "T": interval},
        timestamps=tuple(((numbers - numbers[0]) // step * interval).tolist()),
        warnings=(*stack.warnings, f"File numbers are missing: {listed}."),
    )
