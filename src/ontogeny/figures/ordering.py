"""Figures of an ordering. Each draws into the axes that it is given, or into a new figure."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter1d

from ontogeny.figures.canvas import axes_or_new
from ontogeny.figures.montage import draw_tiles, shown_colors, titled
from ontogeny.figures.pixels import composite, display_limits
from ontogeny.ordering.result import Ordering
from ontogeny.ordering.transforms import register_picture
from ontogeny.ordering.views import registered_stack, snapshots_of
from ontogeny.stack import Stack

TILE = 128
LARGE_TILE = 320
MOST_AVERAGED = 50
LONGEST_NAME = 12


def contact_sheet(
    images: Stack,
    ordering: Ordering,
    *,
    most: int = 48,
    columns: int = 12,
    channels: Sequence[str] | None = None,
    axes: Axes | None = None,
) -> Figure:
    """Show the registered images in order. Outliers are named in red, and unresolved ranks in grey.

    Parameters
    ----------
    images : Stack
    ordering : Ordering
    most : int
        Of more images than this, an even pick is shown.
    columns : int
    channels : sequence of str, optional
        By default, all.
    axes : Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    Figure
    """
    stack = snapshots_of(images, ordering)
    places = np.unique(np.linspace(0, len(ordering.order) - 1, most).round().astype(int))
    colors = shown_colors(stack, channels)
    limits = display_limits(stack)
    rows = ordering.table.iloc[ordering.order[places]].to_dict("records")
    raw = (composite(stack.float_frame(row["index"]), colors, limits, TILE) for row in rows)
    tiles = [register_picture(one, row, stack.frame_shape) for one, row in zip(raw, rows)]
    axes = draw_tiles(tiles, [*map(_caption, rows)], stack, colors, columns, axes)
    excluded = len(ordering) - len(ordering.order)
    facts = [f"{len(tiles)} of {len(ordering.order)} snapshots, evenly by rank"]
    facts += [f"{excluded} more are excluded"] * bool(excluded)
    facts += ["grey ranks cannot be told apart"] * bool(ordering.unresolved)
    return titled(axes, "; ".join(facts))


def _caption(row: dict[Any, Any]) -> tuple[str, str]:
    name = (
        row["name"] if len(row["name"]) <= LONGEST_NAME else "…" + row["name"][1 - LONGEST_NAME :]
    )
    time = f", time {row['time']:.3g}" if "time" in row else ""
    color = "#d55e00" if row["outlier"] else "black" if row["resolved"] else "grey"
    return f"rank {row['rank']}{time}\n{name}", color


def stage_strip(
    images: Stack, ordering: Ordering, *, channels: Sequence[str] | None = None
) -> Figure:
    """Show the average of each stage of the ordering's `Band`, without outliers.

    Parameters
    ----------
    images : Stack
    ordering : Ordering
    channels : sequence of str, optional
        By default, all.

    Returns
    -------
    Figure
    """
    stack = registered_stack(images, ordering)
    rows = ordering.table.iloc[ordering.order]
    sound = np.flatnonzero(~rows["outlier"])
    colors = shown_colors(stack, channels)
    limits = display_limits(stack)
    tiles = []
    captions = []
    for places in np.array_split(sound, min(ordering.corrections.band.stages, len(sound))):
        averaged = places[:: len(places) // (MOST_AVERAGED + 1) + 1].tolist()
        mean = sum(stack.float_frame(place) for place in averaged) / np.float32(len(averaged))
        tiles.append(composite(np.asarray(mean), colors, limits, LARGE_TILE))
        captions.append((f"{_span_in_words(rows.iloc[places])}\nn = {len(averaged)}", "black"))
    return titled(draw_tiles(tiles, captions, stack, colors, 8, None), "Averages by stage")


def _span_in_words(rows: pd.DataFrame) -> str:
    clock = "time" if "time" in rows else "rank"
    first, last = rows[clock].min(), rows[clock].max()
    digits = 0 if clock == "rank" or last - first > 5 else 1 if last - first > 0.5 else 2
    return f"{clock} {first:.{digits}f} to {last:.{digits}f}"


def embedding(ordering: Ordering, *, axes: Axes | None = None) -> Figure:
    """Plot the first two coordinates of each image, coloured by rank.

    Parameters
    ----------
    ordering : Ordering
    axes : Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    Figure
    """
    axes = axes_or_new(axes)
    axes.scatter(
        *ordering.coordinates[:, :2].T,
        c=ordering.rank,
        s=9,
        linewidths=0,
        rasterized=len(ordering) > 2000,
    )
    x, y = ordering.coordinate_names
    axes.set(xlabel=x, ylabel=y, title="Embedding, coloured by rank")
    return axes.figure


def spectrum(ordering: Ordering, *, axes: Axes | None = None) -> Figure:
    """Plot the eigenvalues.

    Parameters
    ----------
    ordering : Ordering
    axes : Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    Figure
    """
    axes = axes_or_new(axes)
    axes.plot(np.arange(len(ordering.eigenvalues)) + 1, ordering.eigenvalues, "o")
    axes.set(xlabel="coordinate", ylabel="eigenvalue", title="Spectrum")
    return axes.figure


def distance_matrix(ordering: Ordering, *, axes: Axes | None = None) -> Figure:
    """Show the distances between images, in order. A good order has a dark diagonal band.

    Parameters
    ----------
    ordering : Ordering
    axes : Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    Figure
    """
    axes = axes_or_new(axes)
    axes.imshow(
        ordering.distances_in_order()[1], cmap="magma", extent=(0, len(ordering), len(ordering), 0)
    )
    axes.set(xlabel="rank", ylabel="rank", title="Distances (dark is alike)")
    return axes.figure


def heat_map(
    profiles: pd.DataFrame,
    *,
    smoothing: float = 2.0,
    position_label: str = "position",
    intensity_label: str = "intensity",
) -> Figure:
    """Show intensity by position and time, with one panel per channel.

    Parameters
    ----------
    profiles : DataFrame
        From `measure_profiles`.
    smoothing : float
        A Gaussian's width, in ranks.
    position_label, intensity_label : str

    Returns
    -------
    Figure
    """
    clock = "time" if "time" in profiles else "rank"
    channels = profiles[~profiles["outlier"]].groupby("channel", sort=False)
    figure = Figure((3.3 * len(channels), 3.8), layout="constrained")
    for axes, (name, rows) in zip(
        figure.subplots(1, len(channels), sharey=True, squeeze=False)[0], channels
    ):
        rows = rows.dropna(subset="intensity")  # where the channel was not imaged
        if rows.empty:
            continue
        grid = rows.pivot_table("intensity", "rank", "position")
        values = gaussian_filter1d(grid.to_numpy(), smoothing / np.sqrt(2), axis=0, mode="nearest")
        mesh = axes.pcolormesh(
            grid.columns, rows.groupby("rank")[clock].first(), values, cmap="magma", rasterized=True
        )
        axes.set(xlabel=position_label, title=f"{name} (n = {len(grid)})")
        if "resolved" in rows and not rows["resolved"].all():
            doubtful = rows[clock][~rows["resolved"]].unique()
            axes.plot(np.full(len(doubtful), grid.columns[0]), doubtful, "s", color="0.7", ms=3)
            axes.set_xlabel(f"{position_label}\ngrey: ranks that cannot be told apart")
        figure.colorbar(mesh, ax=axes, label=intensity_label)
    figure.axes[0].set_ylabel(clock)
    figure.axes[0].invert_yaxis()
    return figure


def stage_profiles(
    profiles: pd.DataFrame,
    *,
    stages: int = 4,
    position_label: str = "position",
    intensity_label: str = "intensity",
) -> Figure:
    """Plot the mean and standard deviation of intensity in equal parts of the order.

    Parameters
    ----------
    profiles : DataFrame
        From `measure_profiles`.
    stages : int
    position_label, intensity_label : str

    Returns
    -------
    Figure
    """
    sound = profiles[~profiles["outlier"]]
    channels = sound.groupby("channel", sort=False)
    figure = Figure((3.6 * len(channels), 3.2), layout="constrained")
    for axes, (name, rows) in zip(figure.subplots(1, len(channels), squeeze=False)[0], channels):
        stage = (rows["rank"].rank(method="dense") - 1) * stages // rows["rank"].nunique()
        for index, part in rows.dropna(subset="intensity").groupby(stage):
            mean, spread = (
                part.groupby("position")["intensity"].agg(["mean", "std"]).fillna(0).T.to_numpy()
            )
            label = f"{_span_in_words(part)} (n = {part['rank'].nunique()})"
            position = np.unique(part["position"])
            color = colormaps["viridis"](0.9 * index / max(stages - 1, 1))
            axes.plot(position, mean, color=color, label=label)
            axes.fill_between(
                position, mean - spread, mean + spread, color=color, alpha=0.2, linewidth=0
            )
        axes_or_new(axes).set(xlabel=position_label, title=name)
    figure.axes[0].set_ylabel(f"{intensity_label}, mean ± SD")
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=2,
        fontsize=8,
        frameon=False,
    )
    return figure
