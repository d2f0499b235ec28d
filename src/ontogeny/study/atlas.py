"""`make_atlas`: one average movie with every stain of several sets."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

from ontogeny.errors import InputError
from ontogeny.figures.atlas import atlas_strip
from ontogeny.io.files import PathLike, filling
from ontogeny.io.images import open_images
from ontogeny.io.project import PROJECT
from ontogeny.io.table import write_table
from ontogeny.io.write_figure import write_figure
from ontogeny.io.write_images import write_stack
from ontogeny.ordering.order.channels import stain_names
from ontogeny.ordering.pipeline import as_snapshots, order_snapshots
from ontogeny.ordering.settings import OrderSettings
from ontogeny.ordering.stages import SAMPLE, plan_for, stages_for
from ontogeny.ordering.views import registered_stack
from ontogeny.progress import Progress, silent, steps
from ontogeny.stack import Stack, is_blank
from ontogeny.study.conditions import open_results
from ontogeny.study.snapshots import Set, clock_of, on_one_clock, set_of

FRAMES = 30
WINDOW = 1.5  # frames: the spread of the Gaussian over which images are averaged
FEWEST_IMAGES = 0.5  # by their summed weight; a stain is left blank where it has fewer
WIDEST = 512  # pixels
BRIGHT_PERCENTILE = 99.5


class Atlas(NamedTuple):
    """The result of `make_atlas`.

    Attributes
    ----------
    movie : Stack
        (T, C, Y, X), with a channel for each stain. Each set's brightest parts are about 1.
    counts : DataFrame
        For each frame: its `time`, and how many images of each stain it rests on.
    images : DataFrame
        Each image's `set`, `name`, `time` and `angle_deg`.
    notes : list of str
    """

    movie: Stack
    counts: pd.DataFrame
    images: pd.DataFrame
    notes: list[str]


def make_atlas(results: Sequence[PathLike], *, progress: Progress = silent) -> Atlas:
    """Put several sets on the clock and in the orientation of the first, and average them.

    Parameters
    ----------
    results : sequence of path
        Orderings' projects or results folders, or live movies. Channels of one name are one stain.
    progress : callable, optional
        Called with (stage, done, total); it may raise `Cancelled`.

    Returns
    -------
    Atlas
    """
    sets = on_one_clock(
        [one for path in results for one in _sets_in(Path(path), progress)], progress
    )
    # Frames are evenly spaced in the first set's ranks, so each rests on as many of its images.
    times = np.quantile(
        clock_of(sets[0].ordering)[sets[0].ordering.order], np.linspace(0, 1, FRAMES)
    )
    width = min(WIDEST, max(sets[0].images.frame_shape[2:]))
    stacks = [registered_stack(one.images, one.ordering) for one in sets]
    radius = _radius(stacks[0]) * width / max(stacks[0].frame_shape[2:])
    totals: dict[str, np.ndarray] = {}
    counts: dict[str, np.ndarray] = {}
    for one, stack in zip(sets, stacks):
        total, count = _summed(one, stack, times, width, radius / _radius(stack), progress)
        for channel, stain in enumerate(_stains(one, list(totals))):
            totals[stain] = totals.get(stain, 0) + total[:, channel]
            counts[stain] = counts.get(stain, 0) + count[:, channel]
    weights = np.stack(list(counts.values()), axis=1)[..., None, None]
    mean = np.stack(list(totals.values()), axis=1) / np.where(
        weights < FEWEST_IMAGES, np.inf, weights
    )
    step = stacks[0].spacing.get("X", 1) * max(stacks[0].frame_shape[2:]) / width
    spacing = {"Y": step, "X": step}
    movie = Stack(mean.astype(np.float32), "TCYX", spacing, stacks[0].unit, channels=tuple(totals))
    images = [
        one.ordering.table[["name", "angle_deg", "outlier"]].assign(
            set=one.name, time=clock_of(one.ordering)
        )
        for one in sets
    ]
    notes = [
        " ".join([f"{name}: {ordering.verdict.label}.", ordering.verdict.reason, *ordering.notes])
        for name, _, ordering in sets
    ]
    return Atlas(movie, pd.DataFrame({"time": times} | counts).round(3), pd.concat(images), notes)


def _sets_in(path: Path, progress: Progress) -> list[Set]:
    if path.suffix == ".ontogeny" or any(path.glob(PROJECT)) or any(path.glob(f"*/{PROJECT}")):
        return [set_of(result) for result in open_results([path])]
    movie = open_images(path)
    clock = movie.timestamps or np.arange(len(movie)) * movie.spacing.get("T", 1.0)
    frames = as_snapshots(movie, None)
    ordering = order_snapshots(frames, task="register", progress=progress)
    return [Set(path.stem, frames, ordering.with_known_times(dict(enumerate(clock))))]


def _stains(one: Set, known: list[str]) -> list[str]:
    """A channel with no name of its own cannot be taken for another set's."""
    spellings = {name.casefold(): name for name in known}
    named = stain_names(one.images) or [""] * one.images.size("C")
    return [
        spellings.get(stain, name) if stain else f"{one.name} {name}"
        for stain, name in zip(named, one.images.channel_names)
    ]


def _radius(stack: Stack) -> float:
    """Of a typical specimen's tile, in pixels."""
    if stack.size("Y") == 1:
        raise InputError("An atlas is made of images, not of profiles on a ring.")
    request = OrderSettings()
    shrink = stages_for(request, with_texture=False).thumbnail
    places = range(0, len(stack), len(stack) // SAMPLE + 1)
    sample = [shrink(stack.float_frame(place), None) for place in places]
    tiles = plan_for(sample, request).prepare(sample, silent)
    return float(np.median(tiles.half_widths) * max(stack.frame_shape[2:]) / request.resolution)


def _summed(
    one: Set, stack: Stack, times: np.ndarray, width: int, zoom: float, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """The weighted sum (T, C, Y, X) of a set's images, and the sum (T, C) of the weights."""
    rows = one.ordering.table.iloc[one.ordering.order]
    frame_of = np.interp(clock_of(one.ordering)[rows.index], times, np.arange(FRAMES))
    shift = (width - 1) / 2 - zoom * (np.array(stack.frame_shape[:1:-1]) - 1) / 2
    to_atlas = np.c_[zoom * np.eye(2), shift]
    total = np.zeros((FRAMES, stack.size("C"), width, width), np.float32)
    count = np.zeros(total.shape[:2])
    brightest = []
    for place in steps(np.flatnonzero(~rows["outlier"]).tolist(), "Averaging", progress):
        weight = np.exp(-0.5 * np.square((np.arange(FRAMES) - frame_of[place]) / WINDOW))
        near = weight > 0.01
        planes = stack.float_frame(place).max(axis=1)
        planes -= np.percentile(planes, 10, axis=(1, 2), keepdims=True)
        brightest.append(np.percentile(planes, BRIGHT_PERCENTILE, axis=(1, 2)))
        for channel in np.flatnonzero([not is_blank(plane) for plane in planes]):
            plane = cv2.warpAffine(planes[channel], to_atlas, (width, width))
            total[near, channel] += weight[near, None, None] * plane
            count[near, channel] += weight[near]
    gain = np.percentile(brightest, 75, axis=0) if brightest else np.ones(stack.size("C"))
    return total / gain.clip(1e-30)[:, None, None], count


def write_atlas(atlas: Atlas, folder: PathLike, *, overwrite: bool = False) -> None:
    """Write atlas.ome.tif, atlas.pdf, counts.csv and images.csv.

    Parameters
    ----------
    atlas : Atlas
    folder : path
    overwrite : bool
        Allow a folder that is not empty.
    """
    with filling(folder, overwrite) as draft:
        write_stack(atlas.movie, draft / "atlas.ome.tif")
        write_figure(atlas_strip(atlas.movie, atlas.counts), draft / "atlas.pdf")
        write_table(atlas.counts, draft / "counts.csv")
        write_table(atlas.images, draft / "images.csv")
