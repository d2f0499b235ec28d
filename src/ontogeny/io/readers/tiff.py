"""TIFF, with the axes of ImageJ, OME and Micro-Manager."""

import logging
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ontogeny.errors import InputError
from ontogeny.io.readers import micro_manager
from ontogeny.io.readers.layout import PlaneReader, at_position, labelled_stack, lazy_planes
from ontogeny.io.readers.tiff_metadata import Facts, imagej_facts, ome_facts
from ontogeny.io.readers.tiff_pages import is_whole, read_page
from ontogeny.stack import Stack

CUT_SHORT = "The file is cut short or damaged. Copy or export it again."
POSITIONS = "RPM"  # tifffile's letters for Micro-Manager's positions, and LSM's positions and tiles
THUMBNAIL_SHARE = 0.25  # of the image's width, which a preview does not exceed


def read(file: Path) -> list[Stack]:
    with _complaints() as complaints, tifffile.TiffFile(file) as tiff:
        if tiff.is_mmstack and tiff.series[0].kind == "mmstack":
            return micro_manager.read_positions(tiff, tiff.series[0])
        described = ome_facts(tiff.ome_metadata) if tiff.is_ome else []
        if len(described) != len(tiff.series):
            described = [imagej_facts(tiff, series) for series in tiff.series]
        stacks = [
            stack
            for series, facts in zip(tiff.series, described)
            if not _is_thumbnail(series, tiff.series)
            for stack in _stacks(tiff, series, facts)
        ]
        planes = sum(math.prod(stack.data.shape[:-2]) for stack in stacks)
        if complaints or (tiff.imagej_metadata or {}).get("images", 0) > planes:
            raise InputError(CUT_SHORT)
    return stacks


def companions(file: Path) -> set[Path]:
    """The files that make one image set with this one. Any of them opens the whole set."""
    with _complaints(), tifffile.TiffFile(file) as tiff:
        spread = [series for series in tiff.series if series.is_multifile]
        pages = [page for series in spread for page in series.pages if page is not None]
        return {Path(name) for name in {page.parent.filehandle.path for page in pages}}


@contextmanager
def _complaints() -> Iterator[list[str]]:
    """tifffile only logs that a file is cut, and goes on with the frames before the cut."""
    complaints = []
    thread = threading.get_ident()

    def note(record: logging.LogRecord) -> bool:
        if record.thread != thread:
            return True
        message = record.getMessage()
        if (record.levelno >= logging.ERROR or "missing" in message) and "TiffTag" not in message:
            complaints.append(message)
        return False

    tifffile.logger().addFilter(note)
    try:
        yield complaints
    finally:
        tifffile.logger().removeFilter(note)


def _is_thumbnail(series: Any, every: list[Any]) -> bool:
    """Previews are flagged, or named so; failing that, a preview is one small 8-bit picture."""
    if len(every) == 1:
        return False
    page = series.keyframe
    largest = max((other.keyframe for other in every), key=lambda other: other.imagewidth)
    if page is largest:
        return False
    if page.is_reduced or page.is_mask or series.name.lower() in ("thumbnail", "macro", "label"):
        return True
    small = page.imagewidth <= THUMBNAIL_SHARE * largest.imagewidth
    return bool(small and series.kind != "ome" and len(series) == 1 and page.dtype == np.uint8)


def _stacks(tiff: Any, series: Any, facts: Facts) -> list[Stack]:
    read_plane, plane_dims = _plane_reader(tiff, series)
    letters: str = series.axes
    shape = list(series.shape)
    alpha = _alpha_samples(series.keyframe)
    if alpha and "S" in letters:
        samples = letters.index("S")
        shape[samples] -= alpha
        read_plane = _without_alpha(read_plane, samples - len(shape), shape[samples])
    if letters.endswith("YXS") and shape[-1] == 1:
        letters = letters[:-1]
        shape = shape[:-1]
        plane_dims -= 1
    elif letters.endswith("YX") and shape[-1] == 1 and len(shape) > 2 and "Q" in letters:
        # An array of (T, Y, X, 1), which tifffile stored as pictures one pixel wide.
        letters = letters[:-3] + "YX"
        whole = lazy_planes(read_plane, shape, plane_dims, series.dtype)
        shape = shape[:-1]
        plane_dims = max(2, len(shape) - 1)
        read_plane = lambda at: whole[at or ...]  # noqa: E731
    readers = [read_plane]
    for letter in POSITIONS:
        if letter in letters[: len(letters) - plane_dims]:
            axis = letters.index(letter)
            count = shape.pop(axis)
            readers = [at_position(read, axis, at) for read in readers for at in range(count)]
            letters = letters.replace(letter, "")
    return [
        labelled_stack(lazy_planes(read, shape, plane_dims, series.dtype), letters, **facts)
        for read in readers
    ]


def _alpha_samples(page: Any) -> int:
    """How many of a pixel's last samples are transparency."""
    transparency = (tifffile.EXTRASAMPLE.ASSOCALPHA, tifffile.EXTRASAMPLE.UNASSALPHA)
    # tifffile stores any four planes as a colour picture, and their fourth is no transparency.
    if page.is_shaped and page.planarconfig == tifffile.PLANARCONFIG.SEPARATE:
        return 0
    return sum(kind in transparency for kind in page.extrasamples)


def _without_alpha(read_plane: PlaneReader, axis: int, colours: int) -> PlaneReader:
    return lambda at: read_plane(at).take(range(colours), axis=axis)


def _plane_reader(tiff: Any, series: Any) -> tuple[PlaneReader, int]:
    """How to read one page, and how many of the series' last axes a page holds."""
    page_size = series.keyframe.size
    plane_dims = len(series.keyframe.shape)
    while plane_dims < series.ndim and math.prod(series.shape[-plane_dims:]) < page_size:
        plane_dims += 1  # the series keeps axes of length 1, which the page drops
    leading = series.shape[:-plane_dims]

    def number(at: tuple[int, ...]) -> int:
        return int(np.ravel_multi_index(at, leading)) if at else 0

    if series.dataoffset is None:
        pages = list(series.pages)
        if not all(map(is_whole, pages)):
            raise InputError(CUT_SHORT)
        lock = threading.Lock()
        return lambda at: read_page(pages[number(at)], lock), plane_dims

    # The planes lie one after another, uncompressed. ImageJ lists only the first past 4 GB.
    if series.dataoffset + series.nbytes > tiff.filehandle.size:
        raise InputError(CUT_SHORT)
    path = tiff.filehandle.path
    start = series.dataoffset
    dtype = series.dtype.newbyteorder(tiff.byteorder)
    plane_shape = series.shape[-plane_dims:]

    def read_plane(at: tuple[int, ...]) -> np.ndarray:
        offset = start + number(at) * page_size * dtype.itemsize
        return np.fromfile(path, dtype, page_size, offset=offset).reshape(plane_shape)

    return read_plane, plane_dims
