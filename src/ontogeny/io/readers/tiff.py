"""TIFF, with ImageJ's and OME's axes and calibration."""

import logging
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from defusedxml import ElementTree

from ontogeny.errors import InputError
from ontogeny.io.readers.layout import labelled_stack, lazy_planes, lazy_whole
from ontogeny.io.units import MICROMETRES, in_micrometres, short_unit
from ontogeny.stack import Stack

CUT_SHORT = "The file is cut short or damaged. Copy or export it again."


def read(file: Path) -> list[Stack]:
    with _damage_as_error(), tifffile.TiffFile(file) as tiff:
        images = ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image") if tiff.is_ome else []
        facts = [_ome_facts(image) for image in images] if len(images) == len(tiff.series) else []
        stacks = [
            labelled_stack(_lazy(tiff, series), series.axes, **(facts[index] if facts else _imagej_facts(tiff, series)))
            for index, series in enumerate(tiff.series)
        ]
        if (tiff.imagej_metadata or {}).get("images", 0) > sum(math.prod(stack.data.shape[:-2]) for stack in stacks):
            raise InputError(CUT_SHORT)
    return stacks


@contextmanager
def _damage_as_error() -> Iterator[None]:
    """tifffile only logs that a file is cut, and goes on with the frames before the cut."""
    complaints, thread = [], threading.get_ident()

    def note(record: logging.LogRecord) -> bool:
        if record.thread == thread and (record.levelno >= logging.ERROR or "missing" in record.getMessage()):
            complaints.append(record.getMessage())
        return record.thread != thread

    tifffile.logger().addFilter(note)
    try:
        yield
    finally:
        tifffile.logger().removeFilter(note)
    if any("TiffTag" not in complaint for complaint in complaints):
        raise InputError(CUT_SHORT)


def _lazy(tiff: Any, series: Any) -> Any:
    size, path = tiff.filehandle.size, tiff.filehandle.path
    if series.dataoffset is not None:
        if series.dataoffset + series.nbytes > size:
            raise InputError(CUT_SHORT)
        dtype = series.dtype.newbyteorder(tiff.byteorder)
        if series.ndim == len(series.keyframe.shape):
            return lazy_whole(
                lambda: np.fromfile(path, dtype, series.size, offset=series.dataoffset), series.shape, dtype
            )
        count = math.prod(series.shape[1:])
        return lazy_planes(
            lambda at: np.fromfile(path, dtype, count, offset=series.dataoffset + at[0] * count * dtype.itemsize),
            series.shape,
            series.ndim - 1,
            dtype,
        )
    pages, lock = list(series.pages), threading.Lock()
    if any(page is None for page in pages):
        raise InputError(CUT_SHORT)
    if max(map(sum, zip(pages[-1].dataoffsets, pages[-1].databytecounts))) > pages[-1].parent.filehandle.size:
        raise InputError(CUT_SHORT)
    plane_dims = len(series.keyframe.shape)

    def page(at: tuple[int, ...]) -> np.ndarray:
        wanted = pages[np.ravel_multi_index(at, series.shape[:-plane_dims]) if at else 0]
        with lock:  # the file is open only while it is read, so that it can be moved or replaced
            wanted.parent.filehandle.open()
            try:
                return wanted.asarray()
            finally:
                wanted.parent.filehandle.close()

    return lazy_planes(page, series.shape, plane_dims, series.dtype)


def _imagej_facts(tiff: Any, series: Any) -> dict[str, Any]:
    meta = tiff.imagej_metadata or {}
    if not meta:
        return {}
    facts: dict[str, Any] = {}
    steps = dict(zip("XY", (1 / per_unit for per_unit in series.keyframe.resolution if per_unit)))
    steps |= {"Z": meta.get("spacing", 1.0)} if "Z" in series.axes else {}
    spacing, unit = in_micrometres(steps, str(meta.get("unit", "")))
    if meta.get("finterval", 0) > 0:
        spacing["T"], facts["time_unit"] = float(meta["finterval"]), short_unit(meta.get("tunit"), "s")
    channels, labels, tables = meta.get("channels", 1), meta.get("Labels", []), meta.get("LUTs", [])
    if isinstance(labels, list) and channels > 1 and labels == labels[:channels] * (len(labels) // channels):
        facts["channels"] = tuple(labels[:channels])
    elif isinstance(labels, list) and len(labels) == series.shape[0] and all(labels):
        facts["names"] = tuple(label.splitlines()[0] for label in labels)
    if isinstance(tables, list) and len(tables) == channels:
        facts["colors"] = tuple("#" + bytes(table[:, -1]).hex() for table in tables)
    return facts | {"spacing": spacing, "unit": unit}


def _ome_facts(image: Any) -> dict[str, Any]:
    pixels = image.find("{*}Pixels")
    spacing = {
        axis: float(size) * MICROMETRES.get(short_unit(pixels.get(f"PhysicalSize{axis}Unit"), "µm"), 1)
        for axis in "ZYX"
        if float(size := pixels.get(f"PhysicalSize{axis}", 0)) > 0
    }
    facts: dict[str, Any] = {
        "spacing": spacing,
        "unit": "µm" if spacing else "pixel",
        "names": (image.get("Name", ""),),
    }
    if float(pixels.get("TimeIncrement", 0)) > 0:
        spacing["T"], facts["time_unit"] = float(pixels.get("TimeIncrement")), pixels.get("TimeIncrementUnit", "s")
    planes = [plane for plane in pixels.findall("{*}Plane") if plane.get("DeltaT")]
    stamps = {int(plane.get("TheT")): float(plane.get("DeltaT")) for plane in reversed(planes)}
    if len(set(stamps.values())) == int(pixels.get("SizeT")) > 1:
        facts["timestamps"] = tuple(stamps[t] - stamps[0] for t in sorted(stamps))
        facts["time_unit"] = planes[0].get("DeltaTUnit", "s")
    channels = pixels.findall("{*}Channel")
    if all(channel.get("Name") for channel in channels):
        facts["channels"] = tuple(channel.get("Name") for channel in channels)
    if all(channel.get("Color") for channel in channels):
        facts["colors"] = tuple(f"#{int(channel.get('Color')) >> 8 & 0xFFFFFF:06x}" for channel in channels)
    return facts
