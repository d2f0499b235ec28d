"""`track_cells`: the tracking job from end to end."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ontogeny.errors import InputError
from ontogeny.lineage.cells import DELETED
from ontogeny.lineage.columns import extra_columns, standard_columns
from ontogeny.lineage.model import Calibration, Lineage
from ontogeny.progress import Progress, silent
from ontogeny.stack import Stack
from ontogeny.tracking import sources
from ontogeny.tracking.detection.frames import choose_channel, read_volume
from ontogeny.tracking.detection.wells import find_wells
from ontogeny.tracking.drift import estimate_drift
from ontogeny.tracking.inputs import as_masks, as_movie, click_rows
from ontogeny.tracking.merge import merge_detections
from ontogeny.tracking.relink import max_gap_of, relink, settings_of
from ontogeny.tracking.settings import TrackSettings

NO_CELLS = "No cells were found. Check the channel and the diameter, or click some examples."


def track_cells(
    movie: Any = None,
    *,
    masks: Any = None,
    points: pd.DataFrame | None = None,
    examples: pd.DataFrame | None = None,
    axes: str | None = None,
    previous: Lineage | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Lineage:
    """Find cells and link them through divisions.

    Parameters
    ----------
    movie, masks : array, dask array or Stack, optional
        The images, and label masks that take the place of detection.
    points : DataFrame, optional
        Cell centres, with columns t, [z,] y, x. They are never moved or dropped.
    examples : DataFrame, optional
        Clicked places, with columns t, [z,] y, x, and `is_cell` unless all are cells.
    axes : str, optional
        One letter per axis of the movie, from T, C, Z, Y and X.
    previous : Lineage, optional
        An earlier result for this movie; it is not changed. Its edits and checked clones are kept, and so is all
        that lies outside `frames` and `region`. The new run is one step of its undo history.
    progress : callable, optional
        Called with (stage, done, total); it may raise `Cancelled`.
    **settings
        The fields of `TrackSettings`.
    """
    chosen = TrackSettings.from_mapping(settings)
    if masks is not None and points is not None:
        raise InputError("Give masks or points, not both.")
    movie = None if movie is None else as_movie(movie, axes)
    chosen = chosen if movie is None else choose_channel(movie, chosen)
    if masks is not None:
        masks = as_masks(masks, movie, axes)
        found = sources.from_masks(masks, movie, chosen, progress)
    elif points is not None:
        points = standard_columns(points)
        found = sources.from_points(points, movie, chosen, progress)
    elif movie is not None:
        found = sources.from_pixels(movie, chosen, click_rows(examples, movie), progress)
    else:
        raise InputError("Give a movie, masks or points to track.")
    wanted = _in_scope(found.cells, found.settings)
    lineage = _unlinked(found._replace(cells=found.cells[wanted]), movie if movie is not None else masks)
    if movie is not None and chosen.wells is not False and found.settings.detector != "blobs" and len(lineage.cells):
        _split_into_wells(lineage, movie)
    extras = pd.DataFrame() if points is None else extra_columns(points)[wanted]
    if previous is not None:
        return _rerun(previous, lineage, extras, progress)
    lineage.extras = extras.reset_index(drop=True)
    relink(lineage, np.arange(len(lineage.cells)), np.ones(len(lineage.cells), bool), progress=progress)
    lineage.number()
    lineage.settings = replace(settings_of(lineage), max_gap=max_gap_of(lineage))
    lineage.warnings += () if len(lineage) else (NO_CELLS,)
    return lineage


def link_again(previous: Lineage, *, progress: Progress = silent, **settings: Any) -> Lineage:
    """Solve all links of a lineage again, keeping its detections and the user's edits. `previous` is not changed."""
    chosen = TrackSettings.from_mapping(settings_of(previous).as_mapping() | settings)
    lineage = previous.copy(settings=chosen)
    with lineage.edit("Link again"):
        rows = np.flatnonzero(
            (lineage.cells["state"] != DELETED) & (lineage.present | (lineage.cells["score"] > -np.inf))
        )
        relink(lineage, rows, np.ones(len(rows), bool), progress=progress)
    return lineage


def _in_scope(cells: np.ndarray, settings: TrackSettings) -> np.ndarray:
    first, last = settings.frames or (-np.inf, np.inf)
    box, place = np.array(settings.region or (-np.inf, -np.inf, np.inf, np.inf)), cells["position"][:, 1:]
    return (cells["t"] >= first) & (cells["t"] <= last) & ((place >= box[:2]) & (place <= box[2:])).all(axis=1)


def _unlinked(found: sources.Detections, images: Stack | None) -> Lineage:
    cells, settings = found.cells, found.settings
    lineage = Lineage.of_cells(cells, settings.diameter or 1.0)
    lineage.settings = settings
    if images is not None:
        span = sources.frame_range(images, settings)
        lineage.ndim, lineage.frames = 3 if images.size("Z") > 1 else lineage.ndim, (span[0], span[-1])
        lineage.calibration, lineage.shape, lineage.warnings = (
            Calibration.of(images),
            images.frame_shape[1:],
            images.notes,
        )
    if settings.drift and settings.method == "auto":
        likely, unit = cells["score"] > 0, lineage.diameter / lineage.calibration.aspect
        lineage.drift = estimate_drift(
            cells["t"][likely], cells["position"][likely], lineage.frames, unit, found.shifts
        )
    return lineage


def _split_into_wells(lineage: Lineage, movie: Stack) -> None:
    settings = settings_of(lineage)
    # The first frame has the fewest cells to hide the walls.
    plane = read_volume(movie, lineage.frames[0], settings).mean(axis=0)
    wells = find_wells(plane, lineage.diameter, 1 if settings.wells else 2)
    if wells is None and settings.wells:
        raise InputError("No microwells with a closed, dark wall were found. Turn 'wells' off, or set a region.")
    lineage.settings = replace(settings, wells=wells is not None)
    if wells is not None:
        lineage.wells = wells.names
        lineage.cells["well"] = wells.at((lineage.cells["position"] - lineage.drift_at(lineage.cells["t"]))[:, 1:])


def _rerun(previous: Lineage, fresh: Lineage, extras: pd.DataFrame, progress: Progress) -> Lineage:
    if previous.shape and fresh.shape and tuple(previous.shape) != tuple(fresh.shape):
        raise InputError("The earlier lineage is of a movie of another size.")
    frames = (min(previous.frames[0], fresh.frames[0]), max(previous.frames[1], fresh.frames[1]))
    times = np.arange(frames[0], frames[1] + 1)
    steps = [np.diff(one.drift_at(times), axis=0, prepend=0) for one in (fresh, previous)]
    redone = (times > fresh.frames[0]) & (times <= fresh.frames[1])
    kept = {name: getattr(fresh, name) for name in ("settings", "diameter", "calibration", "shape", "warnings")}
    drift = np.cumsum(np.where(redone[:, None], *steps), axis=0)
    lineage = previous.copy(frames=frames, drift=drift, wells=fresh.wells or previous.wells, **kept)
    with lineage.edit("Run"):
        scope = _in_scope(lineage.cells, settings_of(fresh))
        rows, playing = merge_detections(lineage, fresh.cells, scope)
        cells, in_use = lineage.cells, np.flatnonzero(lineage.present)
        # Links that cross out of the scope are solved again too, but their outer cells stay.
        crossing = (cells["parent"] >= 0) & playing[cells["parent"]]
        loose = (cells["parent"] < 0) & (cells["t"] == fresh.frames[1] + 1)
        relink(lineage, in_use, (playing | crossing | loose)[in_use], keep=~playing[in_use], progress=progress)
    lineage.extras = extras.set_axis(rows).combine_first(previous.extras) if len(extras.columns) else previous.extras
    return lineage
