"""Open a file or folder of images, lazily, with its axes, channel names and calibration."""

from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
from natsort import natsorted, ns

from ontogeny.errors import InputError
from ontogeny.io.combine import PARTS, Member, combine, gather_parts, missing_numbers, one_image
from ontogeny.io.files import PathLike, reading
from ontogeny.stack import LazyFrames, Stack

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


def open_images(path: PathLike, *, axes: str | None = None, position: int | None = None) -> Stack:
    """Open one stack. A file's positions become snapshots, unless `position` picks one (from 0)."""
    stacks = open_positions(path)
    if position is not None and not 0 <= position < len(stacks):
        raise InputError(f"{Path(path).name} has no position {position}: they are 0 to {len(stacks) - 1}.")
    if position is None and len(stacks) > 1:
        if any(stack.size("T") > 1 for stack in stacks):
            raise InputError(f"{Path(path).name} holds {len(stacks)} positions. Choose one (--position, from 0).")
        with reading(path):
            members = [(position_name(stack), one_image(stack), partial(one_image(stack).frame, 0)) for stack in stacks]
            stacks = [replace(combine(members), source=stacks[0].source)]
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
            members.append((name, _described(one_image(stack)), partial(_reread, file, index)))
    for axis, token in PARTS.items():
        members = gather_parts(members, axis, token)
    return replace(combine(members), warnings=missing_numbers([Path(name).stem for name, _, _ in members]))


def _described(stack: Stack) -> Stack:
    """The stack with no hold on its file: a folder may have more files than can be open at once."""
    return replace(stack, data=np.broadcast_to(np.zeros((), stack.data.dtype), stack.data.shape))


def _reread(file: Path, position: int) -> np.ndarray:
    return one_image(open_positions(file)[position]).frame(0)
