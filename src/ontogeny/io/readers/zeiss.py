"""Zeiss CZI."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pylibCZIrw import czi

from ontogeny.io.readers.layout import labelled_stack, lazy_planes
from ontogeny.io.units import in_micrometres
from ontogeny.stack import Stack

TYPES = {"Gray8": "u1", "Gray16": "u2", "Gray32Float": "f4", "Bgr24": "u1", "Bgr48": "u2", "Bgr96Float": "f4"}


def read(file: Path) -> list[Stack]:
    with czi.open_czi(str(file)) as images:
        bounds, kind = images.total_bounding_box, images.pixel_types[0]
        scenes = images.scenes_bounding_rectangle or {None: images.total_bounding_rectangle}
        meta = images.metadata["ImageDocument"]["Metadata"]
    steps = {item["@Id"]: float(item["Value"]) for item in _listed(meta, "Scaling", "Items", "Distance")}
    dimensions = ("Information", "Image", "Dimensions")
    channels = _listed(meta, *dimensions, "Channels", "Channel")
    interval = [
        float(step) for step in _listed(meta, *dimensions, "T", "Positions", "Interval", "Increment") if float(step)
    ]
    loops = {axis: range(*bounds[axis]) for axis in "TCZ" if len(range(*bounds.get(axis, (0, 1)))) > 1}
    colour = kind.startswith("Bgr")
    spacing, unit = in_micrometres({axis: step for axis, step in steps.items() if axis in [*loops, "Y", "X"]}, "m")

    def plane(scene: int | None, at: tuple[int, ...]) -> np.ndarray:
        with czi.open_czi(str(file)) as images:
            return images.read(plane={axis: loops[axis][i] for axis, i in zip(loops, at)}, scene=scene)[..., ::-1]

    return [
        labelled_stack(
            lazy_planes(
                partial(plane, scene), [*map(len, loops.values()), box.h, box.w] + [3] * colour, 2 + colour, TYPES[kind]
            ),
            "".join(loops) + "YX" + "S" * colour,
            spacing=spacing | dict(zip("T", interval)),
            unit=unit,
            time_unit="s" if interval else "frame",
            channels=tuple(channel["@Name"] for channel in channels if "@Name" in channel),
            colors=tuple("#" + channel["Color"][-6:] for channel in channels if "Color" in channel),
        )
        for scene, box in scenes.items()
    ]


def _listed(tree: Any, *keys: str) -> list[Any]:
    """The XML elements at a path, of which there may be none, one or several."""
    for key in keys:
        tree = tree.get(key) if isinstance(tree, dict) else None
    return tree if isinstance(tree, list) else [] if tree is None else [tree]
