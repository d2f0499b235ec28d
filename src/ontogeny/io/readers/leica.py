"""Leica LIF. Each image, and each tile of a tile scan, is a position."""

from functools import partial
from pathlib import Path
from typing import Any

import liffile
import numpy as np

from ontogeny.io.readers.layout import labelled_stack, lazy_planes
from ontogeny.io.units import space_facts, with_clock
from ontogeny.stack import Stack

TILES = "M"  # liffile's letter for the stage positions of a mosaic


def read(file: Path) -> list[Stack]:
    with liffile.LifFile(file) as container:
        return [
            _stack(file, index, image, tile)
            for index, image in enumerate(container.images)
            for tile in (range(image.sizes[TILES]) if TILES in image.sizes else [None])
        ]


def _stack(file: Path, index: int, image: Any, tile: int | None) -> Stack:
    sizes = {axis: size for axis, size in image.sizes.items() if axis != TILES}
    # LIF's own N counts the slices of a line scan, not snapshots.
    letters = "".join(axis if axis in set("TCZYXS") else "Q" for axis in sizes)
    steps = {
        axis: abs(float(places[1] - places[0]))
        for axis, places in image.coords.items()
        if axis in set("TZYX") and len(places) > 1
    }
    facts = space_facts({axis: (step, "m") for axis, step in steps.items() if axis != "T"})
    read_plane = partial(_plane, file, index, tuple(sizes), {} if tile is None else {TILES: tile})
    plane_dims = 3 if letters.endswith("S") else 2
    channels = image.xml_element.iter("ChannelDescription")
    return labelled_stack(
        lazy_planes(read_plane, list(sizes.values()), plane_dims, image.dtype),
        letters,
        names=(image.name if tile is None else f"{image.name} tile {tile}",),
        colors=tuple(channel.get("LUTName", "gray").lower() for channel in channels),
        **with_clock(facts, "s", steps.get("T", 0)),
    )


def _plane(
    file: Path, index: int, axes: tuple[str, ...], fixed: dict[str, int], at: tuple[int, ...]
) -> np.ndarray:
    with liffile.LifFile(file) as container:
        return np.asarray(container.images[index].frame(**fixed, **dict(zip(axes, at))))
