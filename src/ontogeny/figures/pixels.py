"""Frames as colour pictures."""

import re
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import ImageColor

from ontogeny.stack import RGB, Stack

CHANNEL_COLORS = ("#ff00ff", "#00ff00", "#00b0ff", "#ffff00", "#ff0000", "#0000ff")
PURE = {"gray": "#ffffff", "grey": "#ffffff", "green": "#00ff00"}


def is_color(name: str) -> bool:
    """Whether this is one colour, and not a colour map such as viridis."""
    return name in ImageColor.colormap or bool(re.fullmatch("#[0-9a-fA-F]{6}", name))


def channel_colors(stack: Stack) -> list[str]:
    """The stack's own colours, as #rrggbb or a name; or ours."""
    count = stack.size("C")
    if len(stack.colors) == count and all(map(is_color, stack.colors)):
        return [PURE.get(color, color) for color in stack.colors]
    return (
        ["#ffffff"]
        if count == 1
        else [CHANNEL_COLORS[channel % len(CHANNEL_COLORS)] for channel in range(count)]
    )


def safe_colors(stack: Stack) -> list[str]:
    """`channel_colors`, but red beside green becomes magenta, for colour-blind readers."""
    colors = channel_colors(stack)
    rgb = [ImageColor.getrgb(color)[:3] for color in colors]
    if (0, 255, 0) not in rgb or (255, 0, 0) not in rgb or stack.channels == RGB:
        return colors
    # Blue would be lost in that magenta.
    swapped = {(255, 0, 0): "#ff00ff", (255, 0, 255): "#ffb000", (0, 0, 255): "#707070"}
    return [swapped.get(one, color) for one, color in zip(rgb, colors)]


def display_limits(stack: Stack) -> np.ndarray:
    """Black and white (C, 2) for the whole stack, from a few frames."""
    picks = np.unique(np.linspace(0, len(stack) - 1, 3).astype(int))
    step = max(1, stack.size("X") // 200)
    sample = np.stack(
        [stack.float_frame(int(index)).max(axis=1)[:, ::step, ::step] for index in picks], axis=1
    )
    low, high = np.percentile(sample.reshape(len(sample), -1), [0.2, 99.9], axis=1)
    return np.c_[low, np.where(high > low, high, np.maximum(sample.max(axis=(1, 2, 3)), low + 1))]


def composite(
    frame: np.ndarray, colors: list[str], limits: np.ndarray, width: int | None = None
) -> np.ndarray:
    """A (C, Z, Y, X) frame's maximum projection as RGB, with its longer side `width`."""
    planes = frame.max(axis=1).astype(np.float32)
    if planes.shape[1] == 1:  # a ring profile becomes a band
        planes = np.repeat(planes, max(1, planes.shape[2] // 4), axis=1)
    if width is not None:
        zoom = width / max(planes.shape[1:])
        size = [max(2, round(side * zoom / 2) * 2) for side in planes.shape[:0:-1]]
        planes = np.array(
            [
                cv2.resize(p, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
                for p in planes
            ]
        )
    levels = np.nan_to_num(
        (np.moveaxis(planes, 0, -1) - limits[:, 0]) / np.ptp(limits, axis=1)
    ).clip(0, 1)
    return (
        np.minimum(levels @ np.array([ImageColor.getrgb(color)[:3] for color in colors]), 255)
    ).astype(np.uint8)


def crop_around(
    movie: Stack, t: int, position: Sequence[float], reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """The square around (z, y, x) in its own slice, as (C, 1, S, S); and its corner (y, x)."""
    z, y, x = np.rint(position).astype(int)
    side = np.arange(-int(reach) - 1, int(reach) + 2)
    plane = movie.frame(t)[:, np.clip(z, 0, movie.size("Z") - 1)]
    crop = plane.take(y + side, axis=1, mode="clip").take(x + side, axis=2, mode="clip")
    rows, columns = (
        (at + side).clip(0, size - 1) != at + side for at, size in zip((y, x), plane.shape[1:])
    )
    crop[:, rows[:, None] | columns] = crop.min(axis=(1, 2))[:, None]  # beyond the field
    return crop[:, None], np.array([y, x]) + side[0]
