"""Our stacks and results as napari's layers, and the sliders that move through them."""

from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ontogeny.figures.pixels import channel_colors, display_limits
from ontogeny.gui.runner import breathe
from ontogeny.gui.source import (
    SOURCE,
    Source,
    shown_axes,
)
from ontogeny.stack import LazyFrames, Stack

ROLE = "ontogeny_role"  # key of a result layer's metadata
CHANNEL = "ontogeny_channel"  # and of an image's: its channel, and what its name begins with


def channel_data(stack: Stack) -> list[LazyFrames]:
    """One lazy array for each channel, with `shown_axes`."""
    shape = [stack.size(axis) for axis in shown_axes(stack)[1:]]
    frame = lru_cache(2)(stack.frame)  # the channels of a frame are asked for one after another

    def read(channel: int, index: int) -> np.ndarray:
        return frame(index)[channel].reshape(shape)

    return [
        LazyFrames(partial(read, channel), (len(stack), *shape), stack.dtype)
        for channel in range(stack.size("C"))
    ]


def layers_with(viewer: Any, role: str) -> list[Any]:
    return [layer for layer in viewer.layers if layer.metadata.get(ROLE) == role]


def guard_removals(viewer: Any) -> None:
    """Keep napari from crashing when a layer is removed just after another widget was painted.

    It then sends its pending OpenGL commands to whichever context is current, which is no longer
    the canvas's.
    """

    def make_current() -> None:
        with suppress(
            AttributeError
        ):  # there is no window, or napari has renamed its private parts
            viewer.window._qt_viewer.canvas.native.makeCurrent()

    viewer.layers.events.removing.connect(lambda _: make_current())


def remove_layers(viewer: Any, role: str) -> None:
    for layer in layers_with(viewer, role):
        viewer.layers.remove(layer)


def raise_layers(viewer: Any, role: str) -> None:
    for layer in layers_with(viewer, role):
        layer.visible = True
        viewer.layers.move(viewer.layers.index(layer), len(viewer.layers))


def write_points(layer: Any, data: np.ndarray, **looks: Any) -> None:
    """Replace a Points layer's data.

    It is shown meanwhile: napari does not slice a hidden one, and then fails.
    """
    hidden = not layer.visible
    if hidden:
        layer.visible = True
    layer.selected_data = set()
    layer.data = data
    for name, value in looks.items() if len(data) else ():
        setattr(layer, name, value)
    if hidden:
        layer.visible = False


def image_options(
    source: Source, metadata: dict[str, Any], limits: np.ndarray | None = None
) -> list[dict[str, Any]]:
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
            "metadata": metadata | {CHANNEL: (index, f"{source.name} ")},
            **source.options,
        }
        for index, (channel, color, limit) in enumerate(
            zip(stack.channel_names, channel_colors(stack), limits)
        )
    ]


async def show_images(
    viewer: Any,
    source: Source,
    role: str,
    *,
    limits: np.ndarray | None = None,
    labels: bool = False,
    **options: Any,
) -> None:
    """Add a layer for each channel, or update those that have this role. An input's role is ""."""
    arrays = channel_data(source.stack)
    layers = layers_with(viewer, role) if role else []
    if [(layer.ndim, layer.data.shape[1:]) for layer in layers] == [
        (a.ndim, a.shape[1:]) for a in arrays
    ]:
        for layer, array in zip(layers, arrays):
            layer.data = array
            source.placement.apply_to(layer)
        return
    await breathe()
    if role:
        remove_layers(viewer, role)
    metadata = {ROLE: role} if role else {SOURCE: source}
    if labels:
        whole = (
            arrays[0]
            if arrays[0].dtype.kind != "f"
            else LazyFrames(lambda t: arrays[0][t].astype(int), arrays[0].shape, int)
        )
        viewer.add_labels(whole, name=source.name, metadata=metadata, **source.options, **options)
        return
    for array, own in zip(arrays, image_options(source, metadata, limits)):
        viewer.add_image(array, **own | options)
        await breathe()
