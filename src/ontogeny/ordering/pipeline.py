"""`order_snapshots`: the ordering job from end to end."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ontogeny.errors import InputError
from ontogeny.ordering.arrange import Arrangement
from ontogeny.ordering.corrections import Corrections
from ontogeny.ordering.embedding import first_component, rank_agreement, ranks_of
from ontogeny.ordering.features import choose_preparation, prepare_tiles
from ontogeny.ordering.registration import Pose
from ontogeny.ordering.result import Ordering
from ontogeny.ordering.second_opinion import try_without_equalising
from ontogeny.ordering.settings import OrderSettings
from ontogeny.ordering.thumbnails import read_thumbnails
from ontogeny.ordering.tiles import Tiles
from ontogeny.ordering.trajectory import Trajectory, find_trajectory
from ontogeny.ordering.verdict import Verdict
from ontogeny.progress import Progress, silent
from ontogeny.stack import Stack, as_stack

MAX_SNAPSHOTS = 50_000
Z_90 = 1.645  # half-width of a 90% interval, in standard errors


def order_snapshots(
    images: Any,
    *,
    axes: str | None = None,
    previous: Ordering | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Ordering:
    """Register snapshots and put them in developmental order.

    Parameters
    ----------
    images : array, dask array, list of arrays or Stack
    axes : str, optional
        One letter per axis, from N (snapshot), C, Z, Y and X. Profiles on a ring are "NX" or "NCX".
    previous : Ordering, optional
        An earlier result for these images. Its corrections, direction and orientation are kept.
    progress : callable, optional
        Called with (stage, done, total); it may raise `Cancelled`.
    **settings
        The fields of `OrderSettings`.
    """
    chosen = OrderSettings.from_mapping(settings)
    stack = as_snapshots(images, axes)
    corrections = previous.corrections if previous else Corrections()
    thumbnails = read_thumbnails(stack, chosen, corrections.outlines, progress)
    canonical = np.argsort([thumbnail.fingerprint.hex() for thumbnail in thumbnails], kind="stable")
    thumbnails = [thumbnails[index] for index in canonical]
    blank = np.array([thumbnail.is_blank for thumbnail in thumbnails])
    usable = ~blank & ~np.isin(stack.image_names, corrections.excluded)[canonical]
    if usable.sum() < 3:
        raise InputError(
            f"Ordering needs at least 3 images that are not blank or excluded; found {usable.sum()} of {len(stack)}. "
            f"The axes were read as {stack.axes}: change them if that is wrong."
        )
    sound = [thumbnails[row] for row in np.flatnonzero(usable)]
    prepared, doubt = choose_preparation(sound, chosen), None
    if (
        chosen.equalise_channels is None
        and prepared.order_channels == prepared.equalise_channels
        and chosen.method == "auto"
    ):
        prepared, doubt = try_without_equalising(sound, prepared, progress)
    tiles = prepare_tiles(thumbnails, prepared, progress)
    del thumbnails, sound
    zoom = relative_pixel_sizes(stack)[canonical]
    physical = replace(tiles, half_widths=tiles.half_widths * zoom)
    arranged, trajectory = find_trajectory(physical, usable, prepared, progress)
    fitted = transform_columns(stack, tiles, arranged.pose, arranged.offsets, zoom, trajectory.settings)
    fitted = fitted.assign(**_time_columns(arranged, trajectory), outlier=arranged.outlier | blank)
    restore = canonical.argsort()
    ordering = Ordering(
        fitted=fitted.iloc[restore].reset_index(drop=True).assign(name=stack.image_names),
        verdict=doubt if doubt and trajectory.verdict.label == "reliable" else trajectory.verdict,
        settings=trajectory.settings,
        eigenvalues=trajectory.eigenvalues,
        coordinates=trajectory.coordinates[restore],
        references=canonical[arranged.references],
        distances=trajectory.distances,
        notes=stack.notes,
    )
    if chosen.task == "register":
        given = np.arange(len(stack))
        unordered = ordering.fitted.assign(rank=given, pseudotime=given / given[-1], rank_margin=0)
        verdict = Verdict("uncertain", "The images were registered, and left in their input order.")
        ordering = replace(ordering, fitted=unordered, verdict=verdict)
    return ordering.following(previous) if previous else ordering


def as_snapshots(images: Any, axes: str | None, allow_one: bool = False) -> Stack:
    lone = allow_one and isinstance(images, Stack) and not axes and images.axes[0] not in "NTZ"
    stack = as_stack(images.take([0]) if lone else images, "N", axes)
    if "N" not in stack.axes:
        raise InputError(
            f"This is one image (axes {stack.axes}). Open a stack or a folder of snapshots, or name the snapshot "
            "axis N. For profiles on a ring, one to a row, the axes are NX."
        )
    if len(stack) > MAX_SNAPSHOTS:
        raise InputError(f"{len(stack):,} snapshots is past the limit of {MAX_SNAPSHOTS:,}.")
    if stack.size("X") < 8 or 1 < stack.size("Y") < 8:
        raise InputError(f"With axes {stack.axes}, each image is under 8 pixels across. Check the axes.")
    return stack


def relative_pixel_sizes(stack: Stack) -> np.ndarray:
    return np.array(stack.pixel_sizes) / stack.spacing["X"] if stack.pixel_sizes else np.ones(len(stack))


def transform_columns(
    stack: Stack, tiles: Tiles, pose: Pose, offsets: np.ndarray, zoom: np.ndarray, settings: OrderSettings
) -> pd.DataFrame:
    """Each image's registration, in its own raw pixels."""
    shift, scale = np.zeros((len(tiles), 2)), np.ones(len(tiles))
    if not tiles.are_profiles:
        centres = tiles.centres + offsets * (2 * tiles.half_widths / tiles.planes.shape[-1])[:, None]
        shift = ((settings.resolution - 1) / 2 - centres) * max(stack.frame_shape[2:]) / settings.resolution
        rescale = settings.size == "nuisance" and settings.task != "order"
        scale = np.median(tiles.half_widths * zoom) / tiles.half_widths if rescale else zoom
    return pd.DataFrame(
        {
            "shift_y": shift[:, 0],
            "shift_x": shift[:, 1],
            "scale": scale,
            "mirrored": pose.mirrored,
            "angle_deg": np.degrees(pose.angles) % 360,
            "angle_confidence": pose.confidence,
            "brightness": tiles.brightness,
        }
    )


def _time_columns(arranged: Arrangement, trajectory: Trajectory) -> dict[str, np.ndarray]:
    rank, first = ranks_of(trajectory.time), trajectory.coordinates[:, 0]
    component = first_component(arranged.vectors, arranged.vectors[arranged.references])
    margin = np.where(arranged.outlier, len(rank), Z_90 * trajectory.error * len(rank)).astype(int)
    return {
        "rank": rank,
        "pseudotime": (np.sort(first)[rank] - first.min()) / (np.ptp(first) + 1e-300),
        "rank_margin": margin,
        "pca_rank": ranks_of(component if rank_agreement(component, rank) >= 0 else -component),
    }
