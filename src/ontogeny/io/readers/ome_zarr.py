"""OME-Zarr, at full resolution. A plate, or a group of series, gives one position each."""

from pathlib import Path
from typing import Any

import numpy as np
import zarr

from ontogeny.io.readers.layout import labelled_stack, lazy_planes, lazy_whole
from ontogeny.io.units import in_micrometres, short_unit
from ontogeny.stack import Stack


def read(folder: Path) -> list[Stack]:
    return _images_in(zarr.open_group(folder, mode="r"))


def _images_in(group: Any) -> list[Stack]:
    attributes = group.attrs.get("ome", group.attrs)
    if "multiscales" not in attributes:
        return [
            stack for name in sorted(group.group_keys(), key=lambda n: (len(n), n)) for stack in _images_in(group[name])
        ]
    pyramid = attributes["multiscales"][0]
    array = group[pyramid["datasets"][0]["path"]]
    axes = [{"name": axis} if isinstance(axis, str) else axis for axis in pyramid.get("axes", "tczyx")]
    letters = "".join(axis["name"][0].upper() for axis in axes)
    transforms = pyramid["datasets"][0].get("coordinateTransformations", []) + pyramid.get(
        "coordinateTransformations", []
    )
    scale = dict(zip(letters, np.prod([np.ones(len(axes))] + [t["scale"] for t in transforms if "scale" in t], axis=0)))
    units = dict(zip(letters, (axis.get("unit") for axis in axes)))
    kept = [index for index, letter in enumerate(letters) if array.shape[index] > 1 or letter in "YX"]
    letters, shape = "".join(letters[index] for index in kept), [array.shape[index] for index in kept]
    spacing, unit = in_micrometres({axis: scale[axis] for axis in letters if axis in "ZYX"}, units["X"])
    spacing |= {"T": float(scale["T"])} if "T" in letters else {}
    channels = attributes.get("omero", {}).get("channels", [])
    if letters[0] in "YX":
        data = lazy_whole(lambda: array[...], shape, array.dtype)
    else:
        data = lazy_planes(lambda at: array[(0,) * kept[0] + at], shape, len(shape) - 1, array.dtype)
    stack = labelled_stack(
        data,
        letters,
        spacing=spacing,
        unit=unit,
        time_unit=short_unit(units.get("T"), "frame"),
        names=(group.path,) if group.path else (),
        channels=tuple(channel["label"] for channel in channels if "label" in channel),
        colors=tuple("#" + channel["color"] for channel in channels if "color" in channel),
    )
    return [stack]
