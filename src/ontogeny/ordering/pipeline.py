"""`order_snapshots`: the ordering job from end to end."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ontogeny.errors import InputError
from ontogeny.ordering.corrections import Corrections
from ontogeny.ordering.embedding import first_component, rank_agreement, ranks_of
from ontogeny.ordering.order.second_opinion import SAMPLE, doubt_focus, try_without_equalising
from ontogeny.ordering.order.trajectory import Trajectory, find_trajectory
from ontogeny.ordering.order.verdict import Verdict
from ontogeny.ordering.plan import Plan
from ontogeny.ordering.prepare.slides import cut_out
from ontogeny.ordering.prepare.thumbnails import read_thumbnails
from ontogeny.ordering.prepare.tiles import Tiles
from ontogeny.ordering.register.orient import mirror_note, upright
from ontogeny.ordering.register.poses import Pose
from ontogeny.ordering.result import Ordering
from ontogeny.ordering.settings import OrderSettings
from ontogeny.ordering.stages import plan_for, stages_for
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
        (N, [C,] [Z,] Y, X). Images that hold several specimens are cut apart.
    axes : str, optional
        One letter per axis, from N (snapshot), C, Z, Y and X. Profiles on a ring are "NX" or "NCX".
    previous : Ordering, optional
        An earlier result for these images. Its corrections, direction and orientation are kept.
    progress : callable, optional
        Called with (stage, done, total); it may raise `Cancelled`.
    **settings
        The fields of `OrderSettings`.

    Returns
    -------
    Ordering

    Examples
    --------
    >>> from ontogeny import open_images
    >>> ordering = order_snapshots(open_images("embryo_sections.tif"))
    >>> ordering.verdict.label
    'reliable'
    """
    request = OrderSettings.from_mapping(settings)
    stack = snapshots_for(images, axes, request.cut, progress)
    corrections = previous.corrections if previous else Corrections()
    thumbnails = read_thumbnails(
        stack, stages_for(request).thumbnail, corrections.outlines, progress
    )
    # All work is done in an order that depends on the pixels alone.
    canonical = np.argsort([thumbnail.fingerprint.hex() for thumbnail in thumbnails], kind="stable")
    thumbnails = [thumbnails[index] for index in canonical]
    blank = np.array([thumbnail.is_blank for thumbnail in thumbnails])
    usable = ~blank & ~np.isin(stack.image_names, corrections.excluded)[canonical]
    if usable.sum() < 3:
        raise InputError(
            f"Ordering needs at least 3 images that are not blank or excluded; found "
            f"{usable.sum()} of {len(stack)}. The axes were read as {stack.axes}: change them if "
            "that is wrong."
        )

    sound = [thumbnails[row] for row in np.flatnonzero(usable)]
    plan, doubt = try_without_equalising(sound, plan_for(sound, request), progress)
    tiles = plan.prepare(thumbnails, progress)
    sample = sound[:SAMPLE]
    del thumbnails, sound
    zoom = relative_pixel_sizes(stack)[canonical]
    to_scale = replace(tiles, half_widths=tiles.half_widths * zoom)
    trajectory = find_trajectory(to_scale, usable, plan, progress)

    if trajectory.choices.size == "nuisance" and plan.stages.is_robust:
        doubt = doubt_focus(sample, trajectory.time[usable], trajectory.arranged) or doubt
    arranged = trajectory.arranged
    plan = plan._replace(choices=trajectory.choices)
    pose = arranged.pose
    notes = stack.notes + edge_note(stack)
    if plan.stages.is_robust and request.task != "order":
        pose = upright(pose, tiles.elongations)
        notes += () if request.mirror else mirror_note(arranged.descriptors[arranged.references])
    fitted = transform_columns(stack, tiles, pose, arranged.offsets, zoom, plan)
    fitted = fitted.assign(**_time_columns(trajectory), outlier=arranged.outlier | blank)
    restore = canonical.argsort()
    fitted = fitted.iloc[restore].reset_index(drop=True).assign(**source_columns(stack))
    if stack.uncut is None:
        fitted[["source_y", "source_x"]] -= fitted[["shift_y", "shift_x"]].to_numpy()
    ordering = Ordering(
        fitted=fitted,
        verdict=doubt if doubt and trajectory.verdict.label == "reliable" else trajectory.verdict,
        request=request,
        choices=trajectory.choices,
        eigenvalues=trajectory.eigenvalues,
        coordinates=trajectory.coordinates[restore],
        references=canonical[arranged.references],
        distances=trajectory.distances,
        notes=notes,
    )
    if request.task == "register":
        ordering = _in_input_order(ordering)
    return ordering.following(previous) if previous else ordering


def _in_input_order(ordering: Ordering) -> Ordering:
    rank = np.arange(len(ordering))
    fitted = ordering.fitted.assign(rank=rank, pseudotime=rank / rank[-1], rank_margin=0)
    verdict = Verdict("uncertain", "The images were registered, and left in their input order.")
    return replace(ordering, fitted=fitted, verdict=verdict)


def snapshots_for(images: Any, axes: str | None, cut: bool | None, progress: Progress) -> Stack:
    """One for each specimen. A lone image will do, if it holds several."""
    is_lone = isinstance(images, Stack) and not axes and images.axes[0] not in "NTZ"
    stack = images if is_lone else as_snapshots(images, axes)
    return as_snapshots(cut_out(stack, cut, progress), None)


def source_columns(stack: Stack) -> dict[str, Any]:
    """Each snapshot's name, and where in which image its specimen lies."""
    if stack.uncut is None:
        y, x = (np.array(stack.frame_shape[2:]) - 1) / 2
        return {
            "name": stack.image_names,
            "source": stack.image_names,
            "source_y": y,
            "source_x": x,
        }
    names = stack.uncut.image_names
    image, y, x, side, at_edge, number = zip(*stack.cuts)
    places = {"source": [names[index] for index in image], "source_y": y, "source_x": x}
    cuts = {"cut_size": side, "cut_by_edge": at_edge, "cut_number": number}
    return {"name": stack.image_names, **places, **cuts}


def edge_note(stack: Stack) -> tuple[str, ...]:
    names = [name for name, cut in zip(stack.image_names, stack.cuts) if cut.at_edge]
    return (f"The image's edge cuts these specimens: {', '.join(names)}.",) if names else ()


def as_snapshots(images: Any, axes: str | None, allow_one: bool = False) -> Stack:
    is_lone = isinstance(images, Stack) and not axes and images.axes[0] not in "NTZ"
    stack = as_stack(images.take([0]) if allow_one and is_lone else images, "N", axes)
    if "N" not in stack.axes:
        raise InputError(
            f"This is one image (axes {stack.axes}). Open a stack or a folder of snapshots, or "
            "name the snapshot axis N. For profiles on a ring, one to a row, the axes are NX."
        )
    if len(stack) > MAX_SNAPSHOTS:
        raise InputError(f"{len(stack):,} snapshots is past the limit of {MAX_SNAPSHOTS:,}.")
    if stack.size("X") < 8 or 1 < stack.size("Y") < 8:
        raise InputError(
            f"With axes {stack.axes}, each image is under 8 pixels across. Check the axes."
        )
    return stack


def relative_pixel_sizes(stack: Stack) -> np.ndarray:
    if not stack.pixel_sizes:
        return np.ones(len(stack))
    return np.array(stack.pixel_sizes) / stack.spacing["X"]


def transform_columns(
    stack: Stack, tiles: Tiles, pose: Pose, offsets: np.ndarray, zoom: np.ndarray, plan: Plan
) -> pd.DataFrame:
    """Each image's registration, in its own raw pixels."""
    shift = np.zeros((len(tiles), 2))
    scale = np.ones(len(tiles))
    if not tiles.are_profiles:
        width = plan.request.resolution
        centres = (
            tiles.centres + offsets * (2 * tiles.half_widths / tiles.planes.shape[-1])[:, None]
        )
        shift = ((width - 1) / 2 - centres) * max(stack.frame_shape[2:]) / width
        equal_sizes = plan.choices.size == "nuisance" and plan.request.task != "order"
        scale = np.median(tiles.half_widths * zoom) / tiles.half_widths if equal_sizes else zoom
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


def _time_columns(trajectory: Trajectory) -> dict[str, np.ndarray]:
    arranged = trajectory.arranged
    rank = ranks_of(trajectory.time)
    first = trajectory.coordinates[:, 0]
    component = first_component(arranged.vectors, arranged.vectors[arranged.references])
    margin = np.where(arranged.outlier, len(rank), Z_90 * trajectory.error * len(rank)).astype(int)
    return {
        "rank": rank,
        "pseudotime": (np.sort(first)[rank] - first.min()) / (np.ptp(first) + 1e-300),
        "rank_margin": margin,
        "pca_rank": ranks_of(component if rank_agreement(component, rank) >= 0 else -component),
    }
