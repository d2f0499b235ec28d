"""The images that a job runs on, read from napari's layers."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pint
from napari.layers import Image, Labels

from ontogeny.io.images import open_images
from ontogeny.io.samples import SAMPLES, sample_path
from ontogeny.io.units import short_unit
from ontogeny.stack import RGB, LazyFrames, Stack, as_stack, guess_axes

SOURCE = "ontogeny_source"  # key of an input layer's metadata


class Source(NamedTuple):
    """Images that a job can run on, and where they lie in the world: along the stack axis, [Z,] Y and X."""

    name: str
    stack: Stack
    scale: tuple[float, ...]
    translate: tuple[float, ...]
    units: tuple[Any, ...]
    arrays: tuple[Any, ...] = ()  # of the layers that it was read from
    labels: bool = False  # masks stand in for a movie that is missing

    @classmethod
    def of(cls, name: str, stack: Stack) -> "Source":
        """Placed by the stack's own calibration. The slider counts frames."""
        space = shown_axes(stack)[1:]
        scale = (1.0, *(stack.spacing.get(axis, stack.spacing.get("X", 1.0)) for axis in space))
        return cls(name, stack, scale, (0.0,) * len(scale), ("pixel",) + (known_unit(stack.unit),) * len(space))

    @classmethod
    def of_file(cls, stack: Stack) -> "Source":
        return cls.of(Path(stack.source).stem.removesuffix(".ome"), stack)

    @property
    def placement(self) -> dict[str, Any]:
        labels = axis_labels(len(self.scale), self.stack.size("Y") > 1)
        return {"scale": self.scale, "translate": self.translate, "units": self.units, "axis_labels": labels}


def axis_labels(count: int, has_rows: bool = True) -> tuple[str, ...]:
    """The names on napari's sliders. Both jobs share the first, which counts snapshots or frames."""
    return ("frame", *("zyx" if has_rows else "zx")[1 - count :])


def sample_source(name: str) -> Source:
    return Source.of(name.replace("_", " "), open_images(sample_path(name), axes=SAMPLES[name]))


def known_unit(unit: str) -> str:
    return unit if unit.isidentifier() and unit in pint.get_application_registry() else "pixel"


def shown_axes(stack: Stack) -> str:
    return "T" + "Z" * (stack.size("Z") > 1) + "Y" * ("Y" in stack.axes) + "X"


def same_axes(first: str, second: str) -> bool:
    """The stack axis is N for one job and T for the other."""
    return first.strip().upper().replace("N", "T") == second.strip().upper().replace("N", "T")


def source_of(layers: Sequence[Any], lead: str, axes: str | None = None) -> Source:
    """The source behind one layer, or behind several of one shape taken as channels. No pixels are read."""
    layer = layers[0]
    if SOURCE in layer.metadata:
        source: Source = layer.metadata[SOURCE]
        if axes is None or same_axes(axes, source.stack.axes):
            return source
        return Source.of(source.name, as_stack(source.stack.with_axes(axes), lead))
    arrays, rgb = [one.data[0] if one.multiscale else one.data for one in layers], getattr(layer, "rgb", False)
    labelled = "".join(layer.axis_labels).upper()
    named = len(set(labelled)) == len(labelled) == layer.ndim and set(labelled) <= set("NTCZYX")
    guess = (labelled if named else guess_axes(arrays[0].shape[: layer.ndim], lead)) + "C" * rgb
    guess = (
        guess.replace("C", "Z", 1) if guess.count("C") + (len(layers) > 1 or isinstance(layer, Labels)) > 1 else guess
    )
    stack = Stack(
        arrays[0], axes or guess, guessed=not (axes or named) and layer.ndim > 3, source=layer.source.path or ""
    )
    stack = as_stack(stack, lead)
    dims = {axis: index for index, axis in enumerate(stack.axes.replace("N", "T")[: layer.ndim])}
    spacing = {axis: abs(float(layer.scale[dim])) for axis, dim in dims.items() if axis != "C"}
    unit, time_unit = (short_unit(str(layer.units[dims[axis]])) if axis in dims else "pixel" for axis in "XT")
    stack = replace(stack, spacing=spacing, unit=unit, time_unit="frame" if time_unit == "pixel" else time_unit)
    if len(layers) > 1:
        parts = [replace(stack, data=array) for array in arrays]
        shape, dtype = (len(stack), len(parts), *stack.frame_shape[1:]), np.result_type(*(a.dtype for a in arrays))
        data = LazyFrames(lambda at: np.concatenate([part.frame(at) for part in parts]), shape, dtype)
        stack = replace(stack, data=data, axes=lead + "CZYX", source="")
    colors = tuple(one.colormap.name for one in layers) if isinstance(layer, Image) else ()
    stack = replace(stack, channels=RGB if rgb else tuple(one.name for one in layers), colors=RGB if rgb else colors)

    def along(values: Sequence[Any], default: Any) -> tuple[Any, ...]:
        return tuple(values[dims[axis]] if axis in dims else default for axis in shown_axes(stack))

    return Source(
        layer.name,
        stack,
        along(layer.scale, 1.0),
        along(layer.translate, 0.0),
        along(layer.units, "pixel"),
        tuple(arrays),
    )


def same_shape(first: Source, second: Source) -> bool:
    return (len(first.stack), first.stack.frame_shape[1:]) == (len(second.stack), second.stack.frame_shape[1:])


def same_images(first: Source, second: Source) -> bool:
    ours, theirs = ({id(source.stack.data), *map(id, source.arrays)} for source in (first, second))
    files = [(source.stack.source, source.stack.position) for source in (first, second)]
    return same_shape(first, second) and (bool(ours & theirs) or (bool(files[0][0]) and files[0] == files[1]))
