"""OME-Zarr at full resolution, and plain Zarr arrays. Each image of a group is a position."""

from pathlib import Path
from typing import Any

import numpy as np
import zarr

from ontogeny.io.readers.layout import labelled_stack, lazy_planes, lazy_whole
from ontogeny.io.units import short_unit, space_facts, with_clock
from ontogeny.stack import Stack

LETTERS = {"time": "T", "channel": "C"}  # by the type of an axis


def read(folder: Path) -> list[Stack]:
    return _images_in(zarr.open(folder, mode="r"))


def _images_in(node: Any) -> list[Stack]:
    if isinstance(node, zarr.Array):
        # Zarr 3 can name the axes of a plain array, and xarray does so in an attribute.
        names = getattr(node.metadata, "dimension_names", None)
        names = names or node.attrs.get("_ARRAY_DIMENSIONS") or [""] * node.ndim
        return [
            _stack(node, [{"name": name or ""} for name in names], np.ones(node.ndim), node.path)
        ]
    attributes = node.attrs.get("ome", node.attrs)
    if "multiscales" not in attributes:
        members = sorted(node.members(), key=lambda member: (len(member[0]), member[0]))
        inside = [member for _, member in members if getattr(member, "ndim", 2) > 1]
        return [stack for member in inside for stack in _images_in(member)]

    pyramid = attributes["multiscales"][0]
    finest = pyramid["datasets"][0]
    # Before version 0.4 an axis was only a name, and before 0.3 there were always five.
    axes = [{"name": a} if isinstance(a, str) else a for a in pyramid.get("axes", "tczyx")]
    scale = np.ones(len(axes))
    for owner in (finest, pyramid):
        for transform in owner.get("coordinateTransformations", []):
            scale = scale * transform.get("scale", 1)
    channels = attributes.get("omero", {}).get("channels", [])
    stack = _stack(
        node[finest["path"]],
        axes,
        scale,
        node.path,
        channels=tuple(channel["label"] for channel in channels if "label" in channel),
        colors=tuple("#" + channel["color"] for channel in channels if "color" in channel),
    )
    return [stack]


def _letters(axes: list[dict[str, Any]]) -> str:
    """Axes may have any name. Their type says what they are, and those of space come last."""
    letters = []
    for axis in axes:
        name = axis["name"].lower()
        by_name = name.upper() if name in set("tczyx") else LETTERS.get(name, "Q")
        letters.append(LETTERS.get(axis.get("type", ""), by_name))
    if "X" not in letters or "Y" not in letters:
        space = [index for index, axis in enumerate(axes) if axis.get("type") == "space"]
        for index, letter in zip(reversed(space or range(len(axes))[-2:]), "XYZ"):
            letters[index] = letter
    return "".join(letters)


def _stack(
    array: Any, axes: list[dict[str, Any]], scale: np.ndarray, name: str, **channel_facts: Any
) -> Stack:
    letters = _letters(axes)
    kept = [at for at, letter in enumerate(letters) if array.shape[at] > 1 or letter in "YX"]
    shape = [array.shape[at] for at in kept]
    steps = {letters[at]: (float(scale[at]), axes[at].get("unit")) for at in kept}
    facts = space_facts({axis: step for axis, step in steps.items() if axis in "ZYX"})
    if "T" in steps:
        interval, unit = steps["T"]
        facts = with_clock(facts, short_unit(unit, "frame"), interval)
    if letters[kept[0]] in "YX":
        data = lazy_whole(lambda: array[...], shape, array.dtype)
    else:
        data = lazy_planes(
            lambda at: array[(0,) * kept[0] + at], shape, len(shape) - 1, array.dtype
        )
    letters = "".join(letters[at] for at in kept)
    return labelled_stack(data, letters, names=(name,) if name else (), **facts, **channel_facts)
