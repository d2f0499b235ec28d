"""The calibration, names and colours in a TIFF, as ImageJ and OME record them."""

from typing import Any

import numpy as np
from defusedxml import ElementTree

from ontogeny.io.units import SECONDS, short_unit, space_facts, with_clock

Facts = dict[str, Any]  # keyword arguments of `Stack`


def imagej_facts(tiff: Any, series: Any) -> Facts:
    meta = tiff.imagej_metadata or {}
    if not meta:
        return {}
    unit = str(meta.get("unit", ""))
    steps = {
        axis: (1 / per_unit, str(meta.get(f"{axis.lower()}unit", unit)))
        for axis, per_unit in zip("XY", series.keyframe.resolution)
        if per_unit
    }
    if "Z" in series.axes:
        steps["Z"] = (abs(meta.get("spacing", 1.0)), str(meta.get("zunit", unit)))
    time_unit = short_unit(meta.get("tunit"), "s")
    facts = with_clock(space_facts(steps), time_unit, meta.get("finterval", 0))

    channels = meta.get("channels", 1)
    labels = meta["Labels"] if isinstance(meta.get("Labels"), list) else []
    if channels > 1 and labels == labels[:channels] * (len(labels) // channels):
        facts["channels"] = tuple(labels[:channels])
    elif len(labels) == series.shape[0] and all(labels):
        facts["names"] = tuple(label.splitlines()[0] for label in labels)
    tables = meta.get("LUTs")
    if isinstance(tables, list) and len(tables) == channels:
        facts["colors"] = tuple("#" + bytes(table[:, -1]).hex() for table in tables)
    return facts


def ome_facts(xml: str) -> list[Facts]:
    """The facts of each image. Where a unit is not given, the schema says µm and seconds."""
    return [_ome_image(image) for image in ElementTree.fromstring(xml).findall("{*}Image")]


def _ome_image(image: Any) -> Facts:
    pixels = image.find("{*}Pixels")
    steps = {
        axis: (
            float(pixels.get(f"PhysicalSize{axis}", 0)),
            pixels.get(f"PhysicalSize{axis}Unit", "µm"),
        )
        for axis in "ZYX"
    }
    facts = _ome_clock(pixels, space_facts(steps) | {"names": (image.get("Name", ""),)})
    channels = pixels.findall("{*}Channel")
    if all(channel.get("Name") for channel in channels):
        facts["channels"] = tuple(channel.get("Name") for channel in channels)
    if all(channel.get("Color") for channel in channels):  # each is RGBA in a signed integer
        facts["colors"] = tuple(f"#{int(c.get('Color')) >> 8 & 0xFFFFFF:06x}" for c in channels)
    return facts


def _ome_clock(pixels: Any, facts: Facts) -> Facts:
    """The interval and each plane's time have units of their own. The interval's is kept."""
    interval = float(pixels.get("TimeIncrement", 0))
    planes = [plane for plane in pixels.findall("{*}Plane") if plane.get("DeltaT")]
    unit = pixels.get("TimeIncrementUnit", "s")
    if planes and not interval > 0:
        unit = planes[0].get("DeltaTUnit", "s")
    began: dict[int, float] = {}
    for plane in planes:
        factor = SECONDS.get(plane.get("DeltaTUnit", "s"), 1) / SECONDS.get(unit, 1)
        t = int(plane.get("TheT"))
        began[t] = min(began.get(t, np.inf), float(plane.get("DeltaT")) * factor)
    complete = len(began) == int(pixels.get("SizeT"))
    return with_clock(facts, unit, interval, [began[t] for t in sorted(began)] if complete else ())
