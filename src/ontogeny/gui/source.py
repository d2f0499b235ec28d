"""The images that a job runs on, read from napari's layers."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from napari.layers import Image, Labels

from ontogeny.gui.placement import Placement
from ontogeny.io.combine import join_channels
from ontogeny.io.files import is_pattern
from ontogeny.io.images import open_images
from ontogeny.io.samples import SAMPLES, sample_path
from ontogeny.io.units import short_unit
from ontogeny.stack import RGB, Stack, as_stack, guess_axes

SOURCE = "ontogeny_source"  # key of an input layer's metadata


class Source(NamedTuple):
    """Images that a job can run on, and where they lie in the world."""

    name: str
    stack: Stack
    placement: Placement
    arrays: tuple[Any, ...] = ()  # of the layers that it was read from
    labels: bool = False  # masks stand in for a movie that is missing

    @classmethod
    def of(cls, name: str, stack: Stack) -> "Source":
        """Placed by the stack's own calibration."""
        pixel = stack.spacing.get("X", 1.0)
        steps = [stack.spacing.get(axis, pixel) for axis in shown_axes(stack)[1:]]
        return cls(name, stack, Placement.by_steps(steps, stack.unit))

    @classmethod
    def of_file(cls, stack: Stack) -> "Source":
        path = Path(stack.source)
        name = f"{path.parent.name} {path.stem}" if is_pattern(path) else path.stem
        return cls.of(name.removesuffix(".ome"), stack)

    @property
    def options(self) -> dict[str, Any]:
        """Keyword arguments for a layer that lies on these images."""
        return self.placement.options(self.stack.size("Y") > 1)


def sample_source(name: str) -> Source:
    return Source.of(name.replace("_", " "), open_images(sample_path(name), axes=SAMPLES[name]))


def shown_axes(stack: Stack) -> str:
    return "".join(a for a in "TZYX" if a in "TX" or stack.size(a) > 1)


def same_axes(first: str, second: str) -> bool:
    """The stack axis is N for one job and T for the other."""
    return first.strip().upper().replace("N", "T") == second.strip().upper().replace("N", "T")


def source_of(layers: Sequence[Any], lead: str, axes: str | None = None) -> Source:
    """The source behind one layer, or behind several of one shape as channels. Nothing is read."""
    if SOURCE in layers[0].metadata:
        return _our_source(layers[0], lead, axes)
    layer = layers[0]
    arrays = tuple(one.data[0] if one.multiscale else one.data for one in layers)
    guess, is_named = _axes_of(layer, arrays[0].shape, lead, len(layers) > 1)
    is_guess = not (axes or is_named) and layer.ndim > 3
    stack = Stack(arrays[0], axes or guess, guessed=is_guess, source=layer.source.path or "")
    stack = as_stack(stack, lead)
    dims = {axis: dim for dim, axis in enumerate(stack.axes.replace("N", "T")[: layer.ndim])}
    placement = Placement.of_layer(layer, [dims.get(axis) for axis in shown_axes(stack)])
    stack = _calibrated_by(stack, placement)
    if len(layers) > 1:
        stack = join_channels([replace(stack, data=array) for array in arrays], lead)
    if getattr(layer, "rgb", False):
        stack = replace(stack, channels=RGB, colors=RGB)
    else:
        colors = tuple(one.colormap.name for one in layers if isinstance(one, Image))
        stack = replace(stack, channels=tuple(one.name for one in layers), colors=colors)
    return Source(layer.name, stack, placement, arrays)


def _our_source(layer: Any, lead: str, axes: str | None) -> Source:
    """A layer that we made knows its stack, but the user may have moved or scaled it since."""
    source: Source = layer.metadata[SOURCE]
    if axes is not None and not same_axes(axes, source.stack.axes):
        return Source.of(source.name, as_stack(source.stack.with_axes(axes), lead))
    placement = Placement.of_layer(layer)
    steps = zip(placement.scale, source.placement.scale)
    if all(abs(abs(now / then) - 1) < 1e-6 for now, then in steps):
        return source._replace(placement=placement)
    stack = _calibrated_by(source.stack, placement)
    if placement.scale[0] == source.placement.scale[0]:  # the slider still counts frames
        clock = {axis: step for axis, step in source.stack.spacing.items() if axis == "T"}
        stack = replace(source.stack, spacing={**stack.spacing, **clock}, unit=stack.unit)
    return source._replace(stack=stack, placement=placement)


def _axes_of(layer: Any, shape: tuple[int, ...], lead: str, is_channel: bool) -> tuple[str, bool]:
    """A layer's axes, and whether it names them itself."""
    labels = "".join(layer.axis_labels).upper()
    is_named = len(set(labels)) == len(labels) == layer.ndim and set(labels) <= set("NTCZYX")
    axes = labels if is_named else guess_axes(shape[: layer.ndim], lead)
    if is_channel or isinstance(layer, Labels) or layer.rgb:  # then no slider is for channels
        axes = axes.replace("C", "Z")
    return axes + ("C" if getattr(layer, "rgb", False) else ""), is_named


def _calibrated_by(stack: Stack, placement: Placement) -> Stack:
    time_unit, *_, unit = (short_unit(str(unit)) for unit in placement.units)
    return replace(
        stack,
        spacing={axis: abs(step) for axis, step in zip(shown_axes(stack), placement.scale)},
        unit=unit,
        time_unit="frame" if time_unit == "pixel" else time_unit,
        timestamps=(),
    )


def same_shape(first: Source, second: Source) -> bool:
    ours, theirs = ((len(one.stack), one.stack.frame_shape[1:]) for one in (first, second))
    return ours == theirs


def same_images(first: Source, second: Source) -> bool:
    ours, theirs = ({id(one.stack.data), *map(id, one.arrays)} for one in (first, second))
    our_file, their_file = ((one.stack.source, one.stack.position) for one in (first, second))
    same_file = bool(first.stack.source) and our_file == their_file
    return same_shape(first, second) and (same_file or not ours.isdisjoint(theirs))
