"""Place new images on a timeline that exists: an earlier ordering, or a live movie."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from ontogeny.errors import InputError
from ontogeny.ordering import features
from ontogeny.ordering.alignment import plain_distances
from ontogeny.ordering.arrange import MAX_REFERENCES
from ontogeny.ordering.embedding import ranks_of
from ontogeny.ordering.pipeline import Z_90, as_snapshots, relative_pixel_sizes, transform_columns
from ontogeny.ordering.polar import as_vectors, describe, turn
from ontogeny.ordering.registration import register_onto
from ontogeny.ordering.result import Ordering
from ontogeny.ordering.settings import OrderSettings
from ontogeny.ordering.thumbnails import Thumbnail, read_thumbnails
from ontogeny.ordering.trajectory import find_trajectory, size_feature
from ontogeny.ordering.verdict import FEWEST_IMAGES, Verdict
from ontogeny.progress import Progress, silent
from ontogeny.stack import Stack

POOR_FIT = 0.3
SOFTNESS = 0.2  # a frame counts while its squared distance is within about this share of the best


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
    timeline : array, dask array or Stack
        Registered images in time order: a live movie, or the `registered_stack` of an ordering.
    times : sequence of float, optional
        The time of each timeline frame. By default the movie's own clock, or its frame numbers.

    The result's table gains `time`, and `fit`: 1 for an image that is on the timeline, 0 for one that is as far
    from it as its most different frames are from each other.
    """
    new, known = as_snapshots(images, axes, allow_one=True), as_snapshots(timeline, None)
    clock = _clock(known, times)
    chosen = OrderSettings.from_mapping(settings)
    ours, theirs = (read_thumbnails(stack, chosen, {}, progress) for stack in (new, known))
    if (
        len(known) < 3
        or any(thumbnail.is_blank for thumbnail in theirs)
        or (new.size("Y") == 1) != (known.size("Y") == 1)
    ):
        raise InputError("A timeline needs at least 3 frames of the same kind as the new images, and none blank.")
    our_channels, their_channels, note = _shared_channels(new, known, ours, theirs, chosen)
    frames = np.unique(np.linspace(0, len(known) - 1, MAX_REFERENCES).round().astype(int))
    flatten = ours[0].levels.shape[1] != theirs[0].levels.shape[1]
    both = [theirs[frame].select(their_channels, flatten) for frame in frames]
    both += [thumbnail.select(our_channels, flatten) for thumbnail in ours]
    shared = OrderSettings.from_mapping({k: v for k, v in chosen.as_mapping().items() if not k.endswith("_channels")})
    shared = features.choose_preparation(both[: len(frames) : max(1, len(frames) // features.SAMPLE)], shared)
    shared = replace(shared, size="signal" if shared.size == "signal" else "nuisance")
    prepared = features.prepare_tiles(both, shared, progress)
    tiles = features.with_brightness(prepared, shared)
    reference, placed = slice(len(frames)), slice(len(frames), None)
    aligned = describe(features.alignment_planes(tiles, shared))
    pose = register_onto(aligned[placed], aligned[reference], shared.mirror, progress)
    ordered = features.order_descriptors(tiles, shared, None)
    vectors = np.r_[as_vectors(ordered[reference]), as_vectors(turn(ordered[placed], pose.angles, pose.mirrored))]
    if shared.size == "signal" and shared.method == "auto" and not tiles.are_profiles:
        fields = [max(stack.frame_shape[2:]) * stack.spacing.get("X", 1.0) for stack in (known, new)]
        sizes = np.log(tiles.half_widths * np.repeat(fields, [len(frames), len(new)]))
        vectors = np.c_[vectors, size_feature(sizes, sizes[reference], plain_distances(*[vectors[reference]] * 2))]
    distances, among = (plain_distances(vectors[rows], vectors[reference]) for rows in (placed, reference))
    time, spread = _weighted_times(distances, clock[frames])
    if len(new) >= FEWEST_IMAGES and not any(thumbnail.is_blank for thumbnail in ours):
        arranged, own = find_trajectory(prepared[placed], np.ones(len(new), bool), shared, progress)
        if own.verdict.label == "reliable":
            order = np.flatnonzero(~arranged.outlier)[np.argsort(own.time[~arranged.outlier])]
            time[order], spread[order] = _in_their_own_order(distances[order], clock[frames])
    fit = np.clip(1 - np.square(distances.min(axis=1) / (among.max() + 1e-30)), 0, 1)
    fit[[thumbnail.is_blank for thumbnail in ours]] = 0
    table = transform_columns(new, tiles[placed], pose, np.zeros((len(new), 2)), relative_pixel_sizes(new), shared)
    low, high = np.searchsorted(np.sort(time), [time - Z_90 * spread, time + Z_90 * spread])
    pseudotime = (time - clock.min()) / np.ptp(clock)
    table = table.assign(name=new.image_names, rank=ranks_of(time), pseudotime=pseudotime, time=time, fit=fit)
    table = table.assign(rank_margin=(high - low) // 2, outlier=fit < POOR_FIT)
    return Ordering(
        fitted=table,
        verdict=_verdict(fit, spread / np.ptp(clock)),
        settings=replace(chosen, size=shared.size),
        eigenvalues=np.empty(0),
        coordinates=np.c_[time, fit],
        references=np.arange(min(len(new), MAX_REFERENCES)),
        distances=plain_distances(vectors[placed][:MAX_REFERENCES], vectors[placed][:MAX_REFERENCES]),
        notes=new.notes + note,
    ).keep_direction()


def _clock(timeline: Stack, times: Sequence[float] | None) -> np.ndarray:
    own = timeline.timestamps or np.arange(len(timeline)) * timeline.spacing.get("T", 1.0)
    clock = np.array(own if times is None else times, float)
    if clock.shape != (len(timeline),) or not np.isfinite(clock).all() or not np.ptp(clock):
        raise InputError(f"Give one time for each of the timeline's {len(timeline)} frames, and not all the same.")
    return clock


def _shared_channels(
    new: Stack, known: Stack, ours: list[Thumbnail], theirs: list[Thumbnail], settings: OrderSettings
) -> tuple[list[int], list[int], tuple[str, ...]]:
    """Channels are matched by name. Without names, only the counterstain is sure to mean the same in both."""
    our_names, their_names = ([name.casefold() for name in stack.channels] for stack in (new, known))
    wanted = settings.order_channels or range(new.size("C"))
    named = [c for c in wanted if c < len(our_names) and our_names[c] in their_names]
    if named:
        return named, [their_names.index(our_names[c]) for c in named], ()
    if (settings.order_channels and new.size("C") == known.size("C")) or new.size("C") == known.size("C") == 1:
        features.choose_preparation(ours, settings)  # checks the channel numbers
        return list(wanted), list(wanted), ()
    picked = []
    for thumbnails in (ours, theirs):
        found = features.choose_preparation([t for t in thumbnails if not t.is_blank] or theirs, OrderSettings())
        picked.append((found.brightfield_channels or found.equalise_channels or (0,))[0])
    note = f"No channel names match, so channel {picked[0]} was compared with the timeline's channel {picked[1]}."
    return picked[:1], picked[1:], (note,)


def _weighted_times(distances: np.ndarray, clock: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    squared = np.square(distances, dtype=float)
    best = squared.min(axis=1, keepdims=True)
    weights = np.exp(-np.minimum((squared - best) / (SOFTNESS * best + 1e-12), 60))
    weights /= weights.sum(axis=1, keepdims=True)
    time = weights @ clock
    return time, np.sqrt(np.maximum(weights @ clock**2 - time**2, 0))


def _in_their_own_order(distances: np.ndarray, clock: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Times for images that have a trajectory of their own, and are given along it.

    One image alone may resemble an early and a late frame alike; its neighbours settle which. The order is kept only
    if the timeline fits it nearly as well as it fits the images one by one.
    """
    squared = np.square(distances[:, np.argsort(clock)], dtype=float)
    cost, way = min((_cheapest_rising_path(squared[::way])[0], way) for way in (1, -1))
    if cost > 1.25 * squared.min(axis=1).sum():
        return _weighted_times(distances, clock)
    path = np.sort(clock)[_cheapest_rising_path(squared[::way])[1]][::way]
    far = np.abs(clock - path[:, None]) > 0.2 * np.ptp(clock)
    time, spread = _weighted_times(np.where(far, 10 * distances.max(), distances), clock)
    rising = scipy.optimize.isotonic_regression(time[::way]).x + 1e-9 * np.ptp(clock) * np.arange(len(time))
    return rising[::way], spread


def _cheapest_rising_path(costs: np.ndarray) -> tuple[float, list[int]]:
    """One column for each row, never going back."""
    total = costs.copy()
    for row in range(1, len(total)):
        total[row] += np.minimum.accumulate(total[row - 1])
    path = [int(total[-1].argmin())]
    for row in range(len(total) - 2, -1, -1):
        path.append(int(total[row, : path[-1] + 1].argmin()))
    return float(total[-1].min()), path[::-1]


def _verdict(fit: np.ndarray, spread: np.ndarray) -> Verdict:
    advice = "Check that both show the same structure, and that the timeline covers these stages."
    if np.median(fit) < 0.5:
        return Verdict("uncertain", "Most images resemble no frame of the timeline closely.", advice)
    if np.percentile(spread, 80) > 0.25:
        return Verdict("uncertain", "Many images fit widely different times about equally well.", advice)
    return Verdict("reliable", "Most images closely resemble one stretch of the timeline.")
