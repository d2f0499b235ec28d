"""Between napari's layers and our stacks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pint
from napari.layers import Image, Labels

from ontogeny.figures.pixels import channel_colors, display_limits
from ontogeny.io.images import open_images
from ontogeny.io.samples import SAMPLES, sample_path
from ontogeny.io.units import short_unit
from ontogeny.stack import RGB, LazyFrames, Stack, as_stack, guess_axes

SOURCE, ROLE = "ontogeny_source", "ontogeny_role"  # keys of a layer's metadata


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

    @property
    def placement(self) -> dict[str, Any]:
        return {"scale": self.scale, "translate": self.translate, "units": self.units}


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


def channel_data(stack: Stack) -> list[LazyFrames]:
    """One lazy array for each channel, with `shown_axes`."""
    shape = [stack.size(axis) for axis in shown_axes(stack)[1:]]
    frame = lru_cache(2)(stack.frame)  # the channels of a frame are asked for one after another
    dtype = np.dtype(np.uint8 if stack.data.dtype == bool else stack.data.dtype).newbyteorder("=")

    def read(channel: int, index: int) -> np.ndarray:
        return frame(index)[channel].reshape(shape)

    return [LazyFrames(partial(read, channel), (len(stack), *shape), dtype) for channel in range(stack.size("C"))]


def layers_with(viewer: Any, role: str) -> list[Any]:
    return [layer for layer in viewer.layers if layer.metadata.get(ROLE) == role]


def remove_layers(viewer: Any, role: str) -> None:
    for layer in layers_with(viewer, role):
        viewer.layers.remove(layer)


def image_options(source: Source, limits: np.ndarray | None = None) -> list[dict[str, Any]]:
    """The keyword arguments of each channel's Image layer."""
    stack = source.stack
    limits = display_limits(stack) if limits is None else limits
    several = stack.size("C") > 1
    return [
        {
            "name": f"{source.name} {channel}" if several else source.name,
            "colormap": "gray" if color == "#ffffff" else color,
            "contrast_limits": limit.tolist(),
            "blending": "additive" if index else "translucent_no_depth",
            "rgb": False,
            **source.placement,
        }
        for index, (channel, color, limit) in enumerate(zip(stack.channel_names, channel_colors(stack), limits))
    ]


def show_images(
    viewer: Any, source: Source, role: str, *, limits: np.ndarray | None = None, labels: bool = False, **options: Any
) -> list[Any]:
    """Add a layer for each channel, or update those that have this role. An input's role is ""."""
    arrays, layers = channel_data(source.stack), layers_with(viewer, role) if role else []
    if [(layer.ndim, layer.data.shape[1:]) for layer in layers] == [(a.ndim, a.shape[1:]) for a in arrays]:
        for layer, array in zip(layers, arrays):
            layer.data, layer.scale, layer.translate = array, source.scale, source.translate
        return layers
    for layer in layers:
        viewer.layers.remove(layer)
    metadata = {ROLE: role} if role else {SOURCE: source}
    if labels:
        whole = (
            arrays[0]
            if arrays[0].dtype.kind != "f"
            else LazyFrames(lambda t: arrays[0][t].astype(int), arrays[0].shape, int)
        )
        return [viewer.add_labels(whole, name=source.name, metadata=metadata, **source.placement, **options)]
    return [
        viewer.add_image(array, metadata=dict(metadata), **own | options)
        for array, own in zip(arrays, image_options(source, limits))
    ]


def same_shape(first: Source, second: Source) -> bool:
    return (len(first.stack), first.stack.frame_shape[1:]) == (len(second.stack), second.stack.frame_shape[1:])


def same_images(first: Source, second: Source) -> bool:
    ours, theirs = ({id(source.stack.data), *map(id, source.arrays)} for source in (first, second))
    files = [(source.stack.source, source.stack.position) for source in (first, second)]
    return same_shape(first, second) and (bool(ours & theirs) or (bool(files[0][0]) and files[0] == files[1]))


def current_frame(viewer: Any, scale: Sequence[float], translate: Sequence[float]) -> int:
    """The frame shown of a layer whose first axis is the stack axis."""
    axis = viewer.dims.ndim - len(scale)
    return round((viewer.dims.point[axis] - translate[0]) / scale[0]) if axis >= 0 else 0


def go_to(viewer: Any, scale: Sequence[float], translate: Sequence[float], index: Sequence[float]) -> None:
    """Move the sliders to a layer's leading indices."""
    first = viewer.dims.ndim - len(scale)
    if first >= 0:
        viewer.dims.set_point(range(first, first + len(index)), [i * s + t for i, s, t in zip(index, scale, translate)])


def clicks(event: Any) -> Any:
    """For a napari mouse callback: `if (yield from clicks(event))` is true after a left click that is no drag."""
    start, button = np.array(event.pos), event.button
    yield
    while event.type == "mouse_move":
        yield
    return button == 1 and np.abs(np.array(event.pos) - start).max() < 4
