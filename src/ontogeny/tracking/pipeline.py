"""`track_cells`: the tracking job from end to end."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ontogeny.calibration import Calibration
from ontogeny.errors import InputError
from ontogeny.lineage.cells import DELETED
from ontogeny.lineage.columns import extra_columns, standard_columns
from ontogeny.lineage.model import Lineage
from ontogeny.lineage.run import Kind, Run
from ontogeny.progress import Progress, silent
from ontogeny.stack import Stack
from ontogeny.tracking.debris import evidence_of_debris
from ontogeny.tracking.detection.frames import choose_channel, frame_range
from ontogeny.tracking.detection.masks import MaskDetector, first_mask_of, starting_at
from ontogeny.tracking.detection.points import in_pixels, point_detector
from ontogeny.tracking.detection.protocol import Detector, Task
from ontogeny.tracking.drift import estimate_drift
from ontogeny.tracking.inputs import as_masks, as_movie, click_rows
from ontogeny.tracking.merge import in_scope, run_again
from ontogeny.tracking.network.shipped import Model, is_taught
from ontogeny.tracking.relink import SOLVER_NOTES, relink, request_of
from ontogeny.tracking.scan import Scan, scan_movie
from ontogeny.tracking.settings import LINKING, TrackSettings
from ontogeny.tracking.stage import stage_note, stage_of
from ontogeny.tracking.stages import stages_for
from ontogeny.tracking.wells import split_into_wells


def track_cells(
    movie: Any = None,
    *,
    masks: Any = None,
    points: pd.DataFrame | None = None,
    examples: pd.DataFrame | None = None,
    model: Model | None = None,
    axes: str | None = None,
    previous: Lineage | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Lineage:
    """Find cells and link them through divisions.

    Parameters
    ----------
    movie, masks : array, dask array or Stack, optional
        The images (T, [C,] [Z,] Y, X), and label masks that take the place of detection. Masks
        cover the whole movie, or just the `frames` that are tracked.
    points : DataFrame, optional
        Cell centres in pixels, with columns t, [z,] y, x. They are never moved or dropped.
    examples : DataFrame, optional
        Clicked places, with columns t, [z,] y, x, and `is_cell` unless all are cells.
    model : dict, optional
        A taught model, from `learn` or `open_model`. By default that of `previous`, if it has one.
    axes : str, optional
        One letter per axis of the movie, from T, C, Z, Y and X.
    previous : Lineage, optional
        An earlier result for this movie; it is not changed. Its edits and checked clones are kept,
        and so is all that lies outside `frames` and `region`. The new run is one undo step.
    progress : callable, optional
        Called with (stage, done, total); it may raise `Cancelled`.
    **settings
        The fields of `TrackSettings`.

    Returns
    -------
    Lineage

    Examples
    --------
    >>> import pandas as pd
    >>> points = pd.DataFrame({"t": [0, 1, 2], "y": [10, 11, 12], "x": [30, 30, 31]})
    >>> track_cells(points=points, diameter=8).cells["track_id"].tolist()
    [1, 1, 1]
    """
    request = TrackSettings.from_mapping(settings)
    if masks is not None and points is not None:
        raise InputError("Give masks or points, not both.")
    if movie is None and masks is None and points is None:
        raise InputError("Give a movie, masks or points to track.")
    movie = None if movie is None else as_movie(movie, axes)
    masks = None if masks is None else as_masks(masks, movie, axes)
    points = None if points is None else standard_columns(points)
    images = [stack for stack in (movie, masks) if stack is not None]
    frames = frame_range(len(images[0]), request.frames) if images else range(0)

    progress("Looking at the cells", 0, 1)
    model = model or (previous.model if previous is not None else None)
    detector, run = _detector_for(movie, masks, points, examples, model, frames, request)
    scan = scan_movie(detector, movie, run.channel, frames, request.drift, progress)
    wanted = in_scope(scan.detections.cells, request)
    lineage = Lineage.of_cells(scan.detections.cells[wanted], scan.detections.diameter)
    lineage.request = request
    lineage.run = replace(run, movie_length=len(images[0]) if images else 0)
    lineage.outlines = scan.detections.outlines
    lineage.use_model(model if model is not None and is_taught(model) else None)
    if images:
        _set_field(lineage, images, frames)
    _set_motion(lineage, scan, request)
    if movie is not None:
        split_into_wells(lineage, movie, request.wells)
    if stages_for(request).doubts_detections and run.kind == Kind.PIXELS:
        lineage.cells["score"] -= evidence_of_debris(lineage)
    if points is not None:
        lineage.extras = extra_columns(points)[wanted].reset_index(drop=True)

    if previous is None:
        rows = np.arange(len(lineage.cells))
        relink(lineage, rows, np.ones(len(rows), bool), progress=progress)
        lineage.number()
    else:
        lineage = run_again(previous, lineage, progress)
    if request.drift:
        lineage.stage = stage_of(lineage, np.diff(lineage.stage, axis=0, prepend=0))
    lineage.warnings += stage_note(lineage)
    return lineage


def _detector_for(
    movie: Any,
    masks: Stack | None,
    points: pd.DataFrame | None,
    examples: pd.DataFrame | None,
    model: Model | None,
    frames: range,
    request: TrackSettings,
) -> tuple[Detector, Run]:
    channel = 0 if movie is None else choose_channel(movie, frames, request.channel)
    if masks is not None:
        first = first_mask_of(masks, movie, frames)
        aspect = Calibration.of(masks if movie is None else movie).aspect
        from_masks = MaskDetector(starting_at(masks, first), frames, aspect, request.diameter)
        return from_masks, Run(Kind.MASKS, channel, first_mask=first)
    if points is not None:
        points = points if movie is None else in_pixels(points, movie, channel)
        return point_detector(points, movie, channel, request.diameter), Run(Kind.POINTS, channel)
    task = Task(movie, channel, frames, request, click_rows(examples, movie), model)
    detector = stages_for(request).make_detector(task)
    return detector, Run(Kind.PIXELS, channel, detector.name)


def _set_field(lineage: Lineage, images: list[Stack], frames: range) -> None:
    """The movie, or else the masks, say where and when the cells are."""
    field = images[0]
    lineage.ndim = 3 if field.size("Z") > 1 else lineage.ndim
    lineage.frames = (frames[0], frames[-1])
    lineage.calibration = Calibration.of(field)
    lineage.shape = field.frame_shape[1:]
    lineage.movie = field.source
    lineage.warnings = tuple(dict.fromkeys(note for stack in images for note in stack.notes))


def _set_motion(lineage: Lineage, scan: Scan, request: TrackSettings) -> None:
    first, last = lineage.frames
    steps = np.zeros((last - first + 1, 3))
    for t, shift in scan.background_shifts.items():
        steps[t - first] = shift
    lineage.stage = np.cumsum(steps, axis=0)
    if stages_for(request).allows_for_drift:
        likely = lineage.cells[lineage.cells["score"] > 0]
        diameter = lineage.diameter / lineage.calibration.aspect
        lineage.drift = estimate_drift(likely, lineage.frames, diameter, scan.image_shifts)


def link_again(previous: Lineage, *, progress: Progress = silent, **settings: Any) -> Lineage:
    """Solve all links again, keeping the detections and the user's edits.

    Parameters
    ----------
    previous : Lineage
        It is not changed.
    progress : callable, optional
        Called with (stage, done, total); it may raise `Cancelled`.
    **settings
        New values of `method`, `max_step`, `max_gap` or `time_limit`. To change any other, call
        `track_cells` with `previous`.

    Returns
    -------
    Lineage
        With the new links as one undo step.
    """
    before = request_of(previous)
    asked = TrackSettings.from_mapping(before.as_mapping() | settings)
    used = previous.settings or before
    for name in TrackSettings.options():
        value = getattr(asked, name)
        if name not in LINKING and value not in (getattr(before, name), getattr(used, name)):
            raise InputError(
                f"Linking again cannot change '{name}'; it reads only {', '.join(LINKING)}. "
                "Track again instead, with this lineage as `previous`."
            )
    request = replace(before, **{name: getattr(asked, name) for name in LINKING})
    warnings = tuple(note for note in previous.warnings if note not in SOLVER_NOTES.values())
    lineage = previous.copy(request=request, warnings=warnings)
    with lineage.edit("Link again"):
        cells = lineage.cells
        is_candidate = lineage.present | (cells["score"] > -np.inf)
        rows = np.flatnonzero((cells["state"] != DELETED) & is_candidate)
        relink(lineage, rows, np.ones(len(rows), bool), progress=progress)
    return lineage
