"""Open a file or folder of images, lazily, with its axes, channel names and calibration."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from ontogeny.errors import InputError
from ontogeny.io.combine import Member, combine, one_image
from ontogeny.io.files import PathLike, reading
from ontogeny.io.folders import position_name, read_entry
from ontogeny.stack import RGB, Stack


def open_images(path: PathLike, *, axes: str | None = None, position: int | None = None) -> Stack:
    """Open one stack of images. No pixels are read yet.

    Parameters
    ----------
    path : path
        A file, a folder, or a pattern for some of a folder's files, such as ``frames/t*.tif``.
    axes : str, optional
        One letter per axis, from N, T, C, Z, Y and X, in place of the file's own.
    position : int, optional
        Which stage position to open, from 0. Without it, positions that are single images are
        opened together, as snapshots.

    Returns
    -------
    Stack
        With lengths in µm where the file is calibrated.

    Raises
    ------
    InputError
        If the file cannot be read, or there are several movies or series to choose from.

    Examples
    --------
    >>> embryos = open_images("embryo_sections.tif")
    >>> embryos.channels, embryos.unit
    (('nuclei', 'dpERK', 'Twist'), 'µm')
    """
    stack = _one_stack(Path(path), position, palette_indices=False)
    return stack.with_axes(axes) if axes else stack


def open_positions(path: PathLike) -> list[Stack]:
    """Open each stage position, scene or series as a stack of its own.

    Parameters
    ----------
    path : path
        As for `open_images`. Each time-lapse in a folder is a position.

    Returns
    -------
    list of Stack
    """
    return _positions(Path(path), palette_indices=False)


def _positions(path: Path, palette_indices: bool) -> list[Stack]:
    with reading(path):
        stacks = read_entry(path, palette_indices)
    source = str(path.resolve())
    placed = []
    for index, stack in enumerate(stacks):
        position = index if len(stacks) > 1 else None
        stack = replace(stack, source=source, position=position)
        if stack.channels == RGB and not palette_indices:
            stack = replace(stack, palette_indices=partial(_one_stack, path, position, True))
        placed.append(stack)
    return placed


def _one_stack(path: Path, position: int | None, palette_indices: bool) -> Stack:
    stacks = _positions(path, palette_indices)
    if position is not None and not 0 <= position < len(stacks):
        raise InputError(
            f"{path.name} has no position {position}: they are 0 to {len(stacks) - 1}."
        )
    if position is not None or len(stacks) == 1:
        return stacks[position or 0]
    if any(stack.size("T") > 1 for stack in stacks):
        raise InputError(
            f"{path.name} holds {len(stacks)} positions. "
            "Choose one (--position, from 0), or run them all with ontogeny batch."
        )
    with reading(path):
        images = [one_image(stack) for stack in stacks]
        members = [
            Member(position_name(image, image.position), image, partial(image.frame, 0))
            for image in images
        ]
        return replace(combine(members), source=stacks[0].source)
