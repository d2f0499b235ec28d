"""Registered snapshots side by side, with their stains named and a scale bar."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ontogeny.figures.canvas import axes_or_new
from ontogeny.figures.pixels import safe_colors
from ontogeny.figures.units import scale_bar
from ontogeny.stack import Stack

GAP = 4  # pixels between tiles


def shown_colors(stack: Stack, channels: Sequence[str] | None) -> list[str]:
    """Black for a channel that is left out."""
    pairs = zip(stack.channel_names, safe_colors(stack))
    return [color if channels is None or name in channels else "black" for name, color in pairs]


def draw_tiles(
    tiles: list[np.ndarray],
    captions: list[tuple[str, str]],
    stack: Stack,
    colors: list[str],
    columns: int,
    axes: Axes | None,
) -> Axes:
    """Each caption is a text and its colour."""
    tall, wide = tiles[0].shape[:2]
    columns = min(columns, len(tiles))
    rows = -(-len(tiles) // columns)
    size = 4.5 if columns > 6 else 7
    height = tall + wide // 3
    width = wide + GAP
    axes = axes_or_new(axes, (8, 8 * rows * height / (columns * width) + 0.8))
    sheet = np.full((rows * height, columns * width, 3), 255, np.uint8)
    for index, (tile, (text, color)) in enumerate(zip(tiles, captions)):
        y = index // columns * height
        x = index % columns * width
        sheet[y : y + tall, x : x + wide] = tile
        axes.text(x, y + tall + 3, text, fontsize=size, va="top", color=color)
    axes.imshow(sheet)
    if stack.size("Y") > 1:
        scale_bar(axes, stack, (0, wide, tall), wide / stack.size("X"))
    key = {name: color for name, color in zip(stack.channel_names, colors) if color != "black"}
    marks = [Patch(facecolor=color, edgecolor="k", linewidth=0.4) for color in key.values()]
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": 6}
    axes.legend(marks, list(key), fontsize=7, frameon=False, **place)
    axes.set_axis_off()
    return axes


def titled(axes: Axes, title: str) -> Figure:
    axes.set_title(title, fontsize=8)
    return axes.figure
