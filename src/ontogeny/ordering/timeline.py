"""Place new images on a timeline that exists: an earlier ordering, or a live movie."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ontogeny.errors import InputError
from ontogeny.ordering.embedding import ranks_of
from ontogeny.ordering.order.channels import match_by_content, stain_names
from ontogeny.ordering.order.placing import judge_placing, times_along_own_order, weighted_times
from ontogeny.ordering.order.trajectory import Trajectory, find_trajectory, size_feature, uses_size
from ontogeny.ordering.order.verdict import FEWEST_IMAGES
from ontogeny.ordering.pipeline import Z_90, as_snapshots, relative_pixel_sizes, transform_columns
from ontogeny.ordering.plan import Plan
from ontogeny.ordering.prepare.thumbnails import Thumbnail, read_thumbnails
from ontogeny.ordering.prepare.tiles import Tiles
from ontogeny.ordering.register import features
from ontogeny.ordering.register.alignment import plain_distances
from ontogeny.ordering.register.arrange import MAX_REFERENCES
from ontogeny.ordering.register.polar import as_vectors, describe, turn
from ontogeny.ordering.register.poses import Pose, register_onto, with_own_angles
from ontogeny.ordering.result import Ordering
from ontogeny.ordering.settings import OrderSettings
from ontogeny.ordering.stages import SAMPLE, check_channels, plan_for, stages_for
from ontogeny.progress import Progress, silent
from ontogeny.stack import Stack

POOR_FIT = 0.3


def place_snapshots(
    images: Any,
    timeline: Any,
    *,
    times: Sequence[float] | None = None,
    axes: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Ordering:
    """Give each image the time of the timeline's frames that it most resembles.

    Parameters
    ----------
    images : array, dask array or Stack
        (N, [C,] [Z,] Y, X).
    timeline : array, dask array or Stack
        Registered images in time order: a live movie, or the `registered_stack` of an ordering.
    times : sequence of float, optional
        The time of each timeline frame. By default the movie's own clock, or its frame numbers.
    axes : str, optional
        One letter per axis of `images`.
    progress : callable, optional
        Called with (stage, done, total); it may raise `Cancelled`.
    **settings
        The fields of `OrderSettings`.

    Returns
    -------
    Ordering
        Its table gains `time`, and `fit`: 1 for an image that is on the timeline, and 0 for one as
        far from it as its most different frames are from each other.
    """
    new = as_snapshots(images, axes, allow_one=True)
    known = as_snapshots(timeline, None)
    request = OrderSettings.from_mapping(settings)
    frames = np.unique(np.linspace(0, len(known) - 1, MAX_REFERENCES).round().astype(int))
    clock = _clock(known, times)[frames]
    shrink = stages_for(request).thumbnail
    in_full, theirs = (read_thumbnails(stack, shrink, {}, progress) for stack in (new, known))
    theirs, ours, notes = _comparable(known, theirs, new, in_full, request)
    theirs = [theirs[frame] for frame in frames]
    blank = np.array([thumbnail.is_blank for thumbnail in ours])

    plan = _plan_for_both(theirs, request)
    tiles = plan.prepare(theirs + ours, progress)
    reference = slice(len(frames))
    placed = slice(len(frames), None)
    own = None
    if len(new) >= FEWEST_IMAGES and not blank.any():
        own = _own_trajectory(in_full, request, progress)
    has_more_channels = new.size("C") > len(ours[0].levels)
    own_pose = own.arranged.pose if own and has_more_channels and not request.mirror else None
    pose, vectors = _registered(tiles, reference, placed, own_pose, plan, progress)
    if uses_size(plan) and not tiles.are_profiles:
        fields = [max(one.frame_shape[2:]) * one.spacing.get("X", 1.0) for one in (known, new)]
        sizes = np.log(tiles.half_widths * np.repeat(fields, [len(frames), len(new)]))
        shapes = plain_distances(vectors[reference], vectors[reference])
        vectors = np.c_[vectors, size_feature(sizes, sizes[reference], shapes)]
    distances = plain_distances(vectors[placed], vectors[reference])

    time, spread = weighted_times(distances, clock)
    if own and own.verdict.label == "reliable":
        sound = np.flatnonzero(~own.arranged.outlier)
        order = sound[np.argsort(own.time[sound])]
        time[order], spread[order] = times_along_own_order(distances[order], clock)
    widest = plain_distances(vectors[reference], vectors[reference]).max() + 1e-30
    fit = np.where(blank, 0, np.clip(1 - np.square(distances.min(axis=1) / widest), 0, 1))

    low, high = np.searchsorted(np.sort(time), [time - Z_90 * spread, time + Z_90 * spread])
    unshifted = np.zeros((len(new), 2))
    table = transform_columns(new, tiles[placed], pose, unshifted, relative_pixel_sizes(new), plan)
    table = table.assign(
        name=new.image_names,
        rank=ranks_of(time),
        pseudotime=(time - clock.min()) / np.ptp(clock),
        time=time,
        fit=fit,
        rank_margin=(high - low) // 2,
        outlier=fit < POOR_FIT,
    )
    shown = vectors[placed][:MAX_REFERENCES]
    return Ordering(
        fitted=table,
        verdict=judge_placing(fit, spread / np.ptp(clock)),
        request=request,
        choices=None,
        eigenvalues=np.empty(0),
        coordinates=np.c_[time, fit],
        references=np.arange(len(shown)),
        distances=plain_distances(shown, shown),
        notes=new.notes + notes,
    ).keep_direction()


def _clock(timeline: Stack, times: Sequence[float] | None) -> np.ndarray:
    own = timeline.timestamps or np.arange(len(timeline)) * timeline.spacing.get("T", 1.0)
    clock = np.array(own if times is None else times, float)
    if clock.shape != (len(timeline),) or not np.isfinite(clock).all() or not np.ptp(clock):
        raise InputError(
            f"Give one time for each of the timeline's {len(timeline)} frames, and not all the "
            "same."
        )
    return clock


def _comparable(
    known: Stack, theirs: list[Thumbnail], new: Stack, ours: list[Thumbnail], request: OrderSettings
) -> tuple[list[Thumbnail], list[Thumbnail], tuple[str, ...]]:
    """Those of the timeline and of the new images, in the channels that they share; and a note."""
    differ_in_kind = ours[0].is_profile != theirs[0].is_profile
    if len(known) < 3 or differ_in_kind or any(thumbnail.is_blank for thumbnail in theirs):
        raise InputError(
            "A timeline needs at least 3 frames of the same kind as the new images, and none blank."
        )
    our_channels, their_channels = _channels_by_name(new, known, request)
    how = "Compared"
    if not our_channels:
        sound = [thumbnail for thumbnail in ours if not thumbnail.is_blank]
        our_channels, their_channels = match_by_content(sound or theirs, theirs)
        how = "No channel names match. By their looks, compared"
    pairs = [
        f"{new.channel_names[one]} with the timeline's {known.channel_names[other]}"
        for one, other in zip(our_channels, their_channels)
    ]
    notes = (f"{how}: {'; '.join(pairs)}.",) if new.size("C") * known.size("C") > 1 else ()
    flatten = ours[0].levels.shape[1] != theirs[0].levels.shape[1]
    theirs = [thumbnail.select(their_channels, flatten) for thumbnail in theirs]
    return theirs, [thumbnail.select(our_channels, flatten) for thumbnail in ours], notes


def _channels_by_name(
    new: Stack, known: Stack, request: OrderSettings
) -> tuple[list[int], list[int]]:
    """Those of each stack that match. The user's numbers serve if both have as many channels."""
    ours, theirs = (stain_names(stack) for stack in (new, known))
    wanted = list(request.order_channels or range(new.size("C")))
    named = [
        channel for channel in wanted if channel < len(ours) and ours[channel] in {*theirs} - {""}
    ]
    if named:
        return named, [theirs.index(ours[channel]) for channel in named]
    if new.size("C") == known.size("C") and (request.order_channels or new.size("C") == 1):
        check_channels(request, new.size("C"))
        return wanted, wanted
    return [], []


def _plan_for_both(timeline: list[Thumbnail], request: OrderSettings) -> Plan:
    """The user's channel numbers no longer apply, and size counts only if it is said to."""
    channels: dict[str, Any] = {name: None for name in request.options() if "_channels" in name}
    plan = plan_for(timeline[:: max(1, len(timeline) // SAMPLE)], replace(request, **channels))
    return plan._replace(request=replace(plan.request, size=plan.choices.size))


def _own_trajectory(
    thumbnails: list[Thumbnail], request: OrderSettings, progress: Progress
) -> Trajectory:
    """The new images among themselves, where channels that the timeline lacks can help."""
    plan = plan_for(thumbnails, request)
    tiles = plan.prepare(thumbnails, progress)
    return find_trajectory(tiles, np.ones(len(tiles), bool), plan, progress)


def _registered(
    tiles: Tiles,
    reference: slice,
    placed: slice,
    own: Pose | None,
    plan: Plan,
    progress: Progress,
) -> tuple[Pose, np.ndarray]:
    """The poses of the placed tiles, and the ordering features (N, F) of all."""
    tiles = features.as_compared(tiles, plan)
    aligned = describe(features.alignment_planes(tiles, plan.choices))
    pose = register_onto(aligned[placed], aligned[reference], plan.request.mirror, progress)
    if own is not None:
        pose = with_own_angles(pose, own, aligned[placed], aligned[reference])
    ordered = features.order_descriptors(tiles, plan.choices, None)
    ordered[placed] = turn(ordered[placed], pose.angles, pose.mirrored)
    return pose, as_vectors(ordered)
