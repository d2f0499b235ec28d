"""Times in the units that people use, and scale bars."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from ontogeny.stack import Stack

HOURS = {"s": 1 / 3600, "min": 1 / 60}
LONG = 3  # hours: a longer time is not shown in seconds or minutes


def readable(longest: float, unit: str) -> tuple[float, str]:
    """The factor that gives times in a unit that suits the longest, and that unit.

    >>> readable(2500, "min")[1], readable(90, "min")[1]
    ('h', 'min')
    """
    return (HOURS[unit], "h") if longest * HOURS.get(unit, 0) > LONG else (1.0, unit)


def unit_of(measure: str, unit: str, time_unit: str) -> str:
    """Of a column of tracks.csv or cells.csv; empty if it has none."""
    measure = measure.removeprefix("mean_")
    if "intensity_" in measure or measure.startswith("end_stain_"):
        return "camera units"
    units = {"area": f"{unit}²", "volume": f"{unit}³", "perimeter": unit}
    return (units | {"speed": f"{unit}/{time_unit}", "cycle_time": time_unit}).get(measure, "")


def measure_label(measure: str, unit: str, time_unit: str) -> str:
    own = unit_of(measure, unit, time_unit)
    return measure.replace("_", " ") + f" ({own})" * bool(own)


def round_length(length: float) -> float:
    """The largest of 1, 2 or 5 times a power of ten that is no longer."""
    power = 10 ** np.floor(np.log10(length))
    return float(max(step for step in (1, 2, 5) if step * power <= length * 1.0001) * power)


def scale_bar(axes: Axes, images: Stack, box: tuple[float, ...], zoom: float = 1) -> None:
    """In the lower right of a picture. Its `box` is (left, right, bottom), at `zoom` a pixel."""
    left, right, bottom = box
    per_pixel = images.spacing.get("X", 1.0) / zoom
    length = round_length((right - left) * per_pixel / 2.5)
    inset = 0.05 * (right - left)
    ends = [right - inset - length / per_pixel, right - inset]
    outlined = {"color": "w", "path_effects": [withStroke(linewidth=1.2, foreground="k")]}
    axes.plot(ends, [bottom - inset] * 2, linewidth=1.5, scalex=False, scaley=False, **outlined)
    words = f"{length:g} {'px' if images.unit == 'pixel' else images.unit}"
    label = axes.annotate(words, (ends[1], bottom - inset), (0, 2), textcoords="offset points")
    label.set(size=5, ha="right", color="w", bbox={"facecolor": "k", "pad": 0.5, "linewidth": 0})
