"""Micro-Manager's image stack files."""

import threading
from typing import Any

import numpy as np
import tifffile

from ontogeny.io.readers.layout import labelled_stack, lazy_planes
from ontogeny.io.readers.tiff_metadata import Facts
from ontogeny.io.readers.tiff_pages import is_whole, opened, read_page
from ontogeny.io.units import space_facts, with_clock
from ontogeny.stack import Stack


def read_positions(tiff: Any, series: Any) -> list[Stack]:
    """One stack per position. A run may be stopped early, or skip a channel in some frames."""
    plane_shape = series.keyframe.shape
    plane_axes = series.keyframe.axes
    leading = series.axes[: -len(plane_shape)]
    pages = np.empty(len(series), object)
    pages[:] = [page if is_whole(page) else None for page in series.pages]
    absent = [axis for axis in "RTCZ" if axis not in leading]
    pages = pages.reshape(*series.shape[: len(leading)], *[1] * len(absent))
    pages = pages.transpose([[*leading, *absent].index(axis) for axis in "RTCZ"])
    summary = tiff.micromanager_metadata["Summary"]
    lock = threading.Lock()

    def stack(position: np.ndarray) -> Stack:
        recorded = np.not_equal(position, None).sum(axis=(1, 2))  # type: ignore[call-overload]
        frames = int(np.flatnonzero(recorded)[-1]) + 1
        if frames > 1 and recorded[frames - 1] < recorded[: frames - 1].min():
            frames -= 1  # it was stopped within this frame
        stopped = f"The acquisition stopped after {frames} of {summary['Frames']} frames."
        records = [_plane_record(frame) for frame in position[:frames]]
        kept = [axis for axis, size in zip("TCZ", (frames, *position.shape[1:])) if size > 1]
        planes = position[:frames].squeeze()

        def read_plane(at: tuple[int, ...]) -> np.ndarray:
            if planes[at] is None:
                return np.zeros(plane_shape, series.dtype)
            return read_page(planes[at], lock)

        return labelled_stack(
            lazy_planes(read_plane, planes.shape + plane_shape, len(plane_shape), series.dtype),
            "".join(kept) + plane_axes,
            warnings=(stopped,) if frames < int(summary["Frames"]) else (),
            **_facts(summary, records),
        )

    return [stack(position) for position in pages if any(p is not None for p in position.flat)]


def _plane_record(frame: np.ndarray) -> dict[str, Any]:
    """What Micro-Manager noted with the first plane of a time point."""
    page = next((page for page in frame.flat if page is not None), None)
    if page is None:
        return {}
    with opened(page):
        page.parent.filehandle.seek(page.offset)
        tags = tifffile.TiffPage(page.parent, index=0).tags
        return dict(tags.valueof("MicroManagerMetadata") or {})


def _facts(summary: dict[str, Any], first_planes: list[dict[str, Any]]) -> Facts:
    """From an acquisition's summary, and the record of each time point's first plane."""
    first = first_planes[0] if first_planes else {}
    # Version 1 has the pixel size in the summary, and version 2 with each plane.
    pixel = float(summary.get("PixelSize_um") or first.get("PixelSizeUm") or 0)
    steps = {"Y": (pixel, "µm"), "X": (pixel, "µm")}
    if int(summary.get("Slices", 1)) > 1:
        steps["Z"] = (abs(float(summary.get("z-step_um") or 0)), "µm")
    interval = float(summary.get("Interval_ms") or 0) / 1000
    stamps = [float(plane.get("ElapsedTime-ms", np.nan)) / 1000 for plane in first_planes]
    facts = with_clock(space_facts(steps), "s", interval, stamps)
    facts["channels"] = tuple(summary.get("ChNames") or ())
    if first.get("PositionName"):
        facts["names"] = (first["PositionName"],)
    return facts
