"""Lay a stain that was imaged after the movie on its last frame, and read it in each cell."""

from dataclasses import replace
from typing import Any, NamedTuple

import cv2
import numpy as np

from ontogeny.errors import InputError
from ontogeny.filters import smooth
from ontogeny.lineage.cells import UNUSED, copy_cells
from ontogeny.lineage.measure import measure_intensities
from ontogeny.lineage.model import Lineage
from ontogeny.lineage.tables import STAIN
from ontogeny.progress import Progress, silent, steps
from ontogeny.stack import LazyFrames, Stack
from ontogeny.tracking.detection.grid import shrink

CELL = 4.0  # pixels across a cell, while the stain is sought
MOST_TURNS = 180
FINE_TURNS = 9
LEAST_MATCH = 0.25  # correlation
UNTURNED = 0.85  # of the best match: a plate seldom turns, and few cells fit at many angles


class Match(NamedTuple):
    correlation: float
    degrees: float
    to_stain: np.ndarray  # (2, 3), from (x, y) of the cells' picture to the stain's


def add_stain(lineage: Lineage, stain: Any, *, progress: Progress = silent) -> Lineage:
    """Measure an end-point stain in the cells of the last frame.

    The stain is shifted and turned until it fits the cells, so one of its channels must show most
    of them. Where both have a pixel size, it is also scaled. A z-stack is projected.

    Parameters
    ----------
    lineage : Lineage
        It is not changed.
    stain : array or Stack
        One image, ([C,] Y, X).
    progress : callable, optional
        Called with (stage, done, total); it may raise `Cancelled`.

    Returns
    -------
    Lineage
        Its tables gain a column `end_stain_CHANNEL` for each channel, less its background.
    """
    if not isinstance(stain, Stack):
        stain = Stack(np.asarray(stain), "CYX"[-np.ndim(stain) :])
    if len(stain) > 1 and stain.axes[0] in "NT" and stain.size("C") == 1:
        stain = stain.with_axes("C" + stain.axes[1:].replace("C", "T"))
    rows = np.flatnonzero(lineage.present & (lineage.cells["t"] == lineage.frames[1]))
    if not len(rows) or len(stain) > 1:
        raise InputError("An end-point stain is one image, and needs cells in the last frame.")
    planes = stain.float_frame(0).max(axis=1)
    zoom = 1.0
    if stain.unit == lineage.calibration.unit != "pixel":
        zoom = lineage.calibration.spacing[2] / stain.spacing["X"]
    to_stain = _registration(lineage, rows, planes, zoom, progress)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size = lineage.extent[:0:-1]
    laid = [cv2.warpAffine(one, to_stain, size, flags=flags, borderValue=np.nan) for one in planes]
    frame = np.broadcast_to(np.array(laid)[:, None], (len(laid), *lineage.extent))
    frames = LazyFrames(lambda _: frame, (lineage.frames[1] + 1, *frame.shape), frame.dtype)

    last = copy_cells(lineage.cells)
    last["parent"] = -1
    last["state"][last["t"] != lineage.frames[1]] = UNUSED
    movie = Stack(frames, "TCZYX", channels=stain.channel_names)
    table = measure_intensities(replace(lineage, cells=last, extras=lineage.extras[[]]), movie)
    values = table.set_index("cell_id").filter(regex="^intensity_")
    values = values.rename(columns=lambda name: STAIN + name.removeprefix("intensity_"))
    others = lineage.extras.drop(columns=values.columns, errors="ignore")
    return lineage.copy(extras=others.join(values.rename_axis(None), how="outer"))


def _registration(
    lineage: Lineage, rows: np.ndarray, planes: np.ndarray, zoom: float, progress: Progress
) -> np.ndarray:
    """(2, 3), from (x, y) in the movie to the stain, whose pixels are `zoom` times finer."""
    factor = lineage.diameter / CELL
    places = (lineage.cells["position"][rows, :0:-1] + 0.5) / factor - 0.5
    spots = np.zeros(np.ceil(np.divide(lineage.extent[1:], factor)).astype(int), np.float32)
    x, y = np.rint(places).clip(0, np.array(spots.shape[::-1]) - 1).astype(int).T
    spots[y, x] = 1
    cells = _blobs(smooth(spots, CELL / 4))
    small = [shrink(plane, factor * zoom) for plane in planes]
    pictures = [_blobs(np.sqrt((plane - np.percentile(plane, 20)).clip(0))) for plane in small]

    count = int(np.clip(np.pi * max(spots.shape) / CELL, 12, MOST_TURNS))
    turns = np.linspace(0, 360, count, endpoint=False)
    tried = steps(list(turns), "Laying the stain", progress)
    coarse = [_match(cells, pictures, turn) for turn in tried]
    best = max(coarse, key=lambda match: match.correlation)
    start = 0 if coarse[0].correlation > UNTURNED * best.correlation else best.degrees
    fine = start + np.linspace(-1, 1, FINE_TURNS) * turns[1] / 2
    best = max((_match(cells, pictures, turn) for turn in fine), key=lambda one: one.correlation)
    if best.correlation < LEAST_MATCH:
        raise InputError(
            "The stain does not fit the cells of the last frame. It needs a channel in which most "
            "of them are bright, and a pixel size if its magnification differs."
        )
    enlarged = np.divide(planes.shape[:0:-1], small[0].shape[::-1])
    return (
        _scaling(enlarged) @ np.r_[best.to_stain, [[0, 0, 1]]] @ _scaling(np.full(2, 1 / factor))
    )[:2]


def _scaling(factors: np.ndarray) -> np.ndarray:
    """Homogeneous, about the corner of the first pixel."""
    return np.r_[np.c_[np.diag(factors), (factors - 1) / 2], [[0, 0, 1]]]


def _blobs(plane: np.ndarray) -> np.ndarray:
    detail = smooth(plane, CELL / 8) - smooth(plane, CELL)
    return detail / (np.linalg.norm(detail) + 1e-30)


def _match(cells: np.ndarray, pictures: list[np.ndarray], degrees: float) -> Match:
    """The best shift of the cells, so turned, on any of the pictures."""
    side = int(np.hypot(*cells.shape)) + 1
    middle = (np.array(cells.shape[::-1]) - 1) / 2
    to_stain = cv2.getRotationMatrix2D(middle.tolist(), degrees, 1)
    to_stain[:, 2] += (side - 1) / 2 - middle
    turned = cv2.warpAffine(cells, to_stain, (side, side))
    margin = side // 2 + 1
    fits = [cv2.matchTemplate(np.pad(one, margin), turned, cv2.TM_CCORR) for one in pictures]
    fit = np.max(fits, axis=0)
    y, x = np.unravel_index(fit.argmax(), fit.shape)
    to_stain[:, 2] += np.array([x, y]) - margin
    return Match(float(fit[y, x]), degrees, to_stain)
