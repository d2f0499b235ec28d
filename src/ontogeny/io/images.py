"""Open a file or folder of images, lazily, with its axes, channel names and calibration."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
from natsort import natsorted, ns

from ontogeny.errors import InputError
from ontogeny.io.files import PathLike, reading
from ontogeny.stack import LazyFrames, Stack, pad_centred

# suffix: (module in readers/, the extra that it needs)
READERS = {
    **dict.fromkeys([".tif", ".tiff", ".lsm", ".stk", ".btf"], ("tiff", "")),
    **dict.fromkeys([".png", ".jpg", ".jpeg", ".bmp"], ("picture", "")),
    **dict.fromkeys([".mp4", ".avi", ".mov", ".mkv"], ("video", "video")),
    ".zarr": ("ome_zarr", ""),
    ".nd2": ("nikon", "nd2"),
    ".czi": ("zeiss", "czi"),
    ".lif": ("leica", "lif"),
}
PARTS = {
    "Z": re.compile(r"[_\- ]z\d+(?=[_\-. c])", re.IGNORECASE),
    "C": re.compile(r"[_\- ](c|ch|channel)\d+(?=[_\-. ])", re.IGNORECASE),
}

Member = tuple[str, Stack, Callable[[], np.ndarray]]  # an image's name, its description, and how to read it


def open_images(path: PathLike, *, axes: str | None = None, position: int | None = None) -> Stack:
    """Open one stack. A file's positions become snapshots, unless `position` picks one (from 0)."""
    stacks = open_positions(path)
    if position is not None and not 0 <= position < len(stacks):
        raise InputError(f"{Path(path).name} has no position {position}: they are 0 to {len(stacks) - 1}.")
    if position is None and len(stacks) > 1:
        if any(stack.size("T") > 1 for stack in stacks):
            raise InputError(f"{Path(path).name} holds {len(stacks)} positions. Choose one (--position, from 0).")
        with reading(path):
            members = [
                (position_name(stack), _one_image(stack), partial(_one_image(stack).frame, 0)) for stack in stacks
            ]
            stacks = [replace(_combine(members), source=stacks[0].source)]
    stack = stacks[position or 0]
    return stack.with_axes(axes) if axes else stack


def open_positions(path: PathLike) -> list[Stack]:
    """One stack for each stage position, scene or series."""
    with reading(path) as file:
        stacks = [_open_folder(file)] if _is_plain_folder(file) else _open_file(file)
    source, several = str(file.resolve()), len(stacks) > 1
    return [
        replace(stack, data=_guarded(stack.data, file), source=source, position=index if several else None)
        for index, stack in enumerate(stacks)
    ]


def position_name(stack: Stack) -> str:
    return stack.names[0] if len(stack.names) == 1 else f"position {stack.position}"


def _guarded(data: object, file: Path) -> object:
    """Damage may show only when a frame is read."""
    if not isinstance(data, LazyFrames):
        return data

    def read(index: int) -> np.ndarray:
        with reading(file):
            return data.read(index)

    return type(data)(read, data.shape, data.dtype)


def _is_plain_folder(path: Path) -> bool:
    return path.is_dir() and not any((path / marker).exists() for marker in (".zattrs", "zarr.json"))


def _open_file(file: Path) -> list[Stack]:
    suffix = ".zarr" if file.is_dir() else file.suffix.lower()
    if suffix not in READERS:
        raise InputError(f"This is not an image format that can be opened: {', '.join(READERS)}, or a folder.")
    module, extra = READERS[suffix]
    try:
        reader = import_module(f"ontogeny.io.readers.{module}")
    except ModuleNotFoundError as missing:
        raise InputError(
            f'Reading {suffix} needs {missing.name}: install the extra "napari-ontogeny[{extra}]".'
        ) from None
    stacks: list[Stack] = reader.read(file)
    if not stacks:
        raise InputError("It holds no images.")
    return stacks


def _listing(folder: Path) -> list[Path]:
    return natsorted((p for p in folder.iterdir() if p.name[0] not in "._"), lambda p: p.stem, alg=ns.IGNORECASE)


def _open_folder(folder: Path) -> Stack:
    entries = _listing(folder)
    files = [entry for entry in entries if entry.suffix.lower() in READERS]
    # With no images of its own, each subfolder is one z-stack.
    files = files or [e for e in entries if e.is_dir() and any(p.suffix.lower() in READERS for p in _listing(e))]
    if not files:
        raise InputError("The folder holds no images.")
    members: list[Member] = []
    for file in files:
        stacks = open_positions(file)
        if len(files) == len(stacks) == 1 and len(stacks[0]) > 1:
            return stacks[0]
        for index, stack in enumerate(stacks):
            if stack.size("T") > 1:
                raise InputError(f"{file.name} is a time-lapse, so the folder is not one stack. Open that file alone.")
            name = file.name if len(stacks) == 1 else f"{file.name} {position_name(stack)}"
            members.append((name, _described(_one_image(stack)), partial(_reread, file, index)))
    for axis, token in PARTS.items():
        members = _gather_parts(members, axis, token)
    return replace(_combine(members), warnings=_missing_numbers([Path(name).stem for name, _, _ in members]))


def _gather_parts(members: list[Member], axis: str, token: re.Pattern[str]) -> list[Member]:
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


def _described(stack: Stack) -> Stack:
    """The stack with no hold on its file: a folder may have more files than can be open at once."""
    return replace(stack, data=np.broadcast_to(np.zeros((), stack.data.dtype), stack.data.shape))


def _reread(file: Path, position: int) -> np.ndarray:
    return _one_image(open_positions(file)[position]).frame(0)


def _one_image(stack: Stack) -> Stack:
    """Within one snapshot, an unlabelled stack axis is depth; or channels, if it is short and in one file."""
    channels = stack.size("N") <= 4 and "C" not in stack.axes and not stack.names[1:]
    if "N" in stack.axes and "Z" in stack.axes and not channels:
        raise InputError("An image in it is a stack of z-stacks.")
    return replace(stack, axes=stack.axes.replace("N", "C" if channels else "Z"))


def _combine(members: Sequence[Member]) -> Stack:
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


def _missing_numbers(stems: list[str]) -> tuple[str, ...]:
    matches = [re.fullmatch(r"(.*?)(\d+)(\D*)", stem) for stem in stems]
    if len({match and (match[1], match[3]) for match in matches}) > 1 or len(stems) < 2:
        return ()
    numbers = np.array(sorted(int(match[2][-18:]) for match in matches if match))
    jumps = np.diff(numbers)
    gaps = [
        f"{a + 1}" if b == a + 2 else f"{a + 1} to {b - 1}" for a, b in zip(numbers, numbers[1:]) if b - a > jumps.min()
    ]
    return (f"File numbers are missing: {', '.join(gaps[:10])}. The files are taken as consecutive.",) if gaps else ()
