"""Zeiss CZI. Each scene is a position."""

from functools import partial
from pathlib import Path
from typing import Any

import czifile
import numpy as np
from pylibCZIrw import czi

from ontogeny.io.readers.layout import labelled_stack, lazy_planes
from ontogeny.io.units import space_facts, with_clock
from ontogeny.stack import Stack

TYPES = {
    "Gray8": "u1",
    "Gray16": "u2",
    "Gray32Float": "f4",
    "Bgr24": "u1",
    "Bgr48": "u2",
    "Bgr96Float": "f4",
}
DIMENSIONS = ("Information", "Image", "Dimensions")


def read(file: Path) -> list[Stack]:
    with czi.open_czi(str(file)) as images:
        bounds = images.total_bounding_box
        kinds = list(images.pixel_types.values())  # each channel has its own
        scenes = images.scenes_bounding_rectangle or {None: images.total_bounding_rectangle}
        meta = images.metadata["ImageDocument"]["Metadata"]
    extents = {axis: range(*bounds.get(axis, (0, 1))) for axis in "TCZ"}
    loops = {axis: extent for axis, extent in extents.items() if len(extent) > 1}
    is_colour = kinds[0].startswith("Bgr")
    dtype = np.result_type(*(TYPES[kind] for kind in kinds))
    channels = _listed(meta, *DIMENSIONS, "Channels", "Channel")
    steps = {
        item["@Id"]: (float(item.get("Value") or 0), "m")
        for item in _listed(meta, "Scaling", "Items", "Distance")
        if item["@Id"] in (*loops, "Y", "X")
    }
    facts = space_facts(steps)
    if "T" in loops:
        increments = _listed(meta, *DIMENSIONS, "T", "Positions", "Interval", "Increment")
        interval = float(increments[0]) if increments else 0.0
        facts = with_clock(facts, "s", interval, _seconds(file, meta, len(loops["T"])))

    def plane(scene: int | None, at: tuple[int, ...]) -> np.ndarray:
        where = {axis: loops[axis][index] for axis, index in zip(loops, at)}
        with czi.open_czi(str(file)) as images:
            return images.read(plane=where, scene=scene)[..., ::-1]  # colours are stored blue first

    def stack(scene: int | None, box: Any) -> Stack:
        plane_shape = (box.h, box.w, 3) if is_colour else (box.h, box.w)
        shape = (*map(len, loops.values()), *plane_shape)
        return labelled_stack(
            lazy_planes(partial(plane, scene), shape, len(plane_shape), dtype),
            "".join(loops) + ("YXS" if is_colour else "YX"),
            channels=tuple(channel["@Name"] for channel in channels if "@Name" in channel),
            colors=tuple("#" + channel["Color"][-6:] for channel in channels if "Color" in channel),
            **facts,
        )

    return [stack(scene, box) for scene, box in scenes.items()]


def _seconds(file: Path, meta: Any, frames: int) -> list[float]:
    """The time of each frame, from the metadata's list or else from the file's attachment."""
    offsets = _listed(meta, *DIMENSIONS, "T", "Positions", "List", "Offsets")
    seconds = [float(offset) for text in offsets for offset in text.split()]
    if len(seconds) < frames:
        with czifile.CziFile(file) as container:  # pylibCZIrw cannot read attachments
            for attachment in container.attachments():
                if attachment.attachment_entry.name == "TimeStamps":
                    seconds = list(attachment.data())
    return seconds[:frames] if len(seconds) >= frames else []


def _listed(tree: Any, *keys: str) -> list[Any]:
    """The XML elements at a path, of which there may be none, one or several."""
    for key in keys:
        tree = tree.get(key) if isinstance(tree, dict) else None
    if tree is None:
        return []
    return tree if isinstance(tree, list) else [tree]
