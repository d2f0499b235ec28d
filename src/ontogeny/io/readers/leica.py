"""Leica LIF."""

from functools import partial
from pathlib import Path
from typing import Any

import liffile
import numpy as np

from ontogeny.io.readers.layout import labelled_stack, lazy_planes
from ontogeny.io.units import in_micrometres
from ontogeny.stack import Stack


def read(file: Path) -> list[Stack]:
    with liffile.LifFile(file) as images:
        return [_stack(file, index, image) for index, image in enumerate(images.images)]


def _stack(file: Path, index: int, image: Any) -> Stack:
    letters = "".join(axis if len(axis) == 1 else "Q" for axis in image.dims)
    steps = {axis: abs(float(at[1] - at[0])) for axis, at in image.coords.items() if axis in "TZYX" and len(at) > 1}
    interval = steps.pop("T", 0)
    spacing, unit = in_micrometres(steps, "m")
    plane_dims = 3 if letters.endswith("S") else 2
    return labelled_stack(
        lazy_planes(partial(_plane, file, index, image.dims), image.shape, plane_dims, image.dtype),
        letters,
        spacing=spacing | ({"T": interval} if interval else {}),
        unit=unit,
        time_unit="s" if interval else "frame",
        names=(image.name,),
        colors=tuple(entry.get("LUTName", "gray").lower() for entry in image.xml_element.iter("ChannelDescription")),
    )


def _plane(file: Path, index: int, dims: tuple[str, ...], at: tuple[int, ...]) -> np.ndarray:
    with liffile.LifFile(file) as images:
        return np.asarray(images.images[index].frame(**dict(zip(dims, at))))
