"""Nikon ND2."""

from functools import partial
from pathlib import Path
from typing import Any

import nd2
import numpy as np

from ontogeny.io.readers.layout import labelled_stack, lazy_planes
from ontogeny.io.units import space_facts, with_clock
from ontogeny.stack import Stack


def read(file: Path) -> list[Stack]:
    with nd2.ND2File(file) as images:
        sizes = dict(images.sizes)
        dtype = images.dtype
        voxel = images.voxel_size()
        entries = [] if images.is_legacy else images.metadata.channels or []
        events = [] if images.is_legacy else images.events()
    loops = {axis: size for axis, size in sizes.items() if axis not in "CYXS"}
    letters = "".join(axis for axis in sizes if axis != "P")
    shape = [sizes[axis] for axis in letters]
    # The library gives 1 µm where the microscope was not calibrated.
    known = not entries or entries[0].volume.axesCalibrated[0]
    axes = [axis for axis in letters if axis in "ZYX" and known]
    facts = space_facts({axis: (getattr(voxel, axis.lower()), "µm") for axis in axes})

    def plane(position: int, at: tuple[int, ...]) -> np.ndarray:
        index = dict(zip(letters, at), P=position)
        wanted = [index[axis] for axis in loops]
        number = np.ravel_multi_index(wanted, list(loops.values())) if loops else 0
        with nd2.ND2File(file) as images:
            pixels = np.array(images.read_frame(int(number)))
        return pixels[..., ::-1] if "S" in sizes else pixels  # colours are stored blue first

    return [
        labelled_stack(
            lazy_planes(partial(plane, position), shape, len(sizes) - len(loops), dtype),
            letters,
            channels=tuple(entry.channel.name for entry in entries),
            colors=tuple("#" + bytes(entry.channel.color[:3]).hex() for entry in entries),
            **with_clock(facts, "s", stamps=_seconds(events, position, sizes.get("T", 0))),
        )
        for position in range(sizes.get("P", 1))
    ]


def _seconds(events: list[dict[str, Any]], position: int, frames: int) -> list[float]:
    """When each time point of a position began, if all are recorded."""
    began: dict[int, float] = {}
    for event in events:
        if "T Index" in event and event.get("P Index", 0) == position:
            began.setdefault(event["T Index"], event["Time [s]"])
    return [began[t] for t in sorted(began)] if len(began) == frames else []
