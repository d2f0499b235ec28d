"""Units of length and time, as files spell them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ontogeny.calibration import typical_step

MICROMETRES = {
    "pm": 1e-6,
    "Å": 1e-4,
    "nm": 1e-3,
    "µm": 1.0,
    "mm": 1e3,
    "cm": 1e4,
    "in": 25_400.0,
    "m": 1e6,
}
SECONDS = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86_400.0}
# The first spelling of each is that of OME-Zarr and GEFF. ImageJ writes signs as escapes.
SPELLINGS = {
    "pm": ("picometer", "picometre"),
    "Å": ("angstrom", "å", "ångström", "\\u00c5", "\\u212b"),
    "nm": ("nanometer", "nanometre"),
    "µm": ("micrometer", "micrometre", "micron", "um", "μm", "\\u00b5m", "\\u03bcm"),
    "mm": ("millimeter", "millimetre"),
    "cm": ("centimeter", "centimetre"),
    "in": ("inch", "inches"),
    "m": ("meter", "metre"),
    "pixel": ("pixel", "px", "reference frame", "dimensionless"),
    "ns": ("nanosecond",),
    "µs": ("microsecond", "us", "μs", "usec", "\\u00b5s"),
    "ms": ("millisecond", "msec"),
    "s": ("second", "sec"),
    "min": ("minute", "min"),
    "h": ("hour", "hr"),
    "d": ("day",),
    "frame": ("frame",),
}


def short_unit(name: str | None, default: str = "pixel") -> str:
    """Our symbol for a unit; one that we do not know stays as it is."""
    spelled = (name or "").strip()
    words = {spelled.lower(), spelled.lower().removesuffix("s")}
    known = (short for short, others in SPELLINGS.items() if not words.isdisjoint(others))
    return next(known, spelled or default)


def long_unit(name: str) -> str:
    """The spelling of OME-Zarr and GEFF."""
    return SPELLINGS.get(name, (name,))[0]


def space_facts(steps: Mapping[str, tuple[float, str | None]]) -> dict[str, Any]:
    """A `Stack`'s `spacing` and `unit`, from each axis's step and the unit that it is in.

    Lengths become µm. A step that cannot be brought to the unit of X is left out.
    """
    spacing = {}
    units = {}
    for axis, (step, name) in steps.items():
        if 0 < step < math.inf:
            unit = short_unit(name)
            spacing[axis] = float(step) * MICROMETRES.get(unit, 1)
            units[axis] = "µm" if unit in MICROMETRES else unit
    unit = units.get("X", "pixel")
    return {
        "spacing": {axis: spacing[axis] for axis in spacing if units[axis] == unit},
        "unit": unit,
    }


def with_clock(
    facts: dict[str, Any], unit: str, interval: float = 0.0, stamps: Sequence[float] = ()
) -> dict[str, Any]:
    """Add a `Stack`'s clock to its facts: the planned interval, or the recorded time of each frame.

    Both are in `unit`. Recorded times count from the first frame, and only if they rise.
    """
    timestamps = tuple(float(stamp - stamps[0]) for stamp in stamps)
    if len(timestamps) > 1 and all(a < b for a, b in zip(timestamps, timestamps[1:])):
        facts = facts | {"timestamps": timestamps}
        interval = interval if interval > 0 else typical_step(timestamps)
    if not 0 < interval < math.inf:
        return facts
    return facts | {"spacing": facts["spacing"] | {"T": float(interval)}, "time_unit": unit}
