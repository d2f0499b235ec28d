"""Nikon ND2."""

from functools import partial
from pathlib import Path

import nd2
import numpy as np

from ontogeny.io.readers.layout import labelled_stack, lazy_planes
from ontogeny.stack import Stack


def read(file: Path) -> list[Stack]:
    with nd2.ND2File(file) as images:
        sizes, dtype, voxel = dict(images.sizes), images.dtype, images.voxel_size()
        channels = [] if images.is_legacy else [entry.channel for entry in images.metadata.channels or ()]
        events = [] if images.is_legacy else images.events()
    loops = {axis: size for axis, size in sizes.items() if axis not in "CYXS"}
    letters = "".join(axis for axis in sizes if axis != "P")
    shape = [sizes[axis] for axis in letters]

    def plane(position: int, at: tuple[int, ...]) -> np.ndarray:
        index = dict(zip(letters, at), P=position)
        number = np.ravel_multi_index([index[axis] for axis in loops], list(loops.values())) if loops else 0
        with nd2.ND2File(file) as images:
            return np.array(images.read_frame(int(number)))

    stacks = []
    for position in range(sizes.get("P", 1)):
        here = [event for event in reversed(events) if "T Index" in event and event.get("P Index", 0) == position]
        stamps = {event["T Index"]: event["Time [s]"] for event in here}
        times = tuple(stamps[t] - stamps[0] for t in sorted(stamps)) if len(stamps) == sizes.get("T") else ()
        spacing = {axis: getattr(voxel, axis.lower()) for axis in letters if axis in "ZYX"}
        stack = labelled_stack(
            lazy_planes(partial(plane, position), shape, len(sizes) - len(loops), dtype),
            letters,
            spacing=spacing | ({"T": float(np.median(np.diff(times)))} if times else {}),
            unit="µm",
            time_unit="s" if times else "frame",
            timestamps=times,
            channels=tuple(channel.name for channel in channels),
            colors=tuple("#" + bytes(channel.color[:3]).hex() for channel in channels),
        )
        stacks.append(stack)
    return stacks
