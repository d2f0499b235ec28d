"""A place to draw, without pyplot and so without a screen."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure


def axes_or_new(axes: Axes | None, size: tuple[float, float] = (5, 3.6)) -> Axes:
    axes = axes or Figure(size, layout="constrained").add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    return axes
