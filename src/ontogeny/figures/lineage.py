"""Figures of a lineage. Each draws into the axes that it is given, or into a new figure."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from mpl_toolkits.mplot3d.art3d import Line3DCollection

from ontogeny.errors import InputError
from ontogeny.figures.branches import draw_key, mark_fates, name_branches
from ontogeny.figures.canvas import axes_or_new
from ontogeny.figures.colors import safe_key
from ontogeny.figures.conditions import TIME_WORDS, draw_survival
from ontogeny.figures.pixels import composite, crop_around, display_limits, safe_colors
from ontogeny.figures.scales import value_colors
from ontogeny.figures.units import measure_label, readable, scale_bar
from ontogeny.lineage.layout import frame_segments, tree_layout, tree_segments
from ontogeny.lineage.model import Lineage
from ontogeny.lineage.tables import STAIN, aligned, cells_table, growth_table, track_spans
from ontogeny.stack import Stack

MOST_LINES = 3000
MOST_CURVES = 6
MOST_CLONES = 12


def largest_clones(cells: pd.DataFrame) -> list[int]:
    """As many as one figure can show, from `cells_table`."""
    return list(cells["lineage_id"].value_counts().index[:MOST_CLONES].tolist())


def tree(
    lineage: Lineage,
    *,
    color_by: str = "lineage_id",
    clones: list[int] | None = None,
    cells: pd.DataFrame | None = None,
    tracks: pd.DataFrame | None = None,
    axes: Axes | None = None,
) -> Figure:
    """Draw the lineage tree, with time across.

    Parameters
    ----------
    lineage : Lineage
    color_by : str
        A column of `cells`; or one of `tracks`, which then varies along each branch.
    clones : list of int, optional
        Only these values of `lineage_id`.
    cells : DataFrame, optional
        By default, `cells_table`.
    tracks : DataFrame, optional
        From `measure_intensities`.
    axes : Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    Figure
    """
    cells = (cells_table(lineage) if cells is None else cells).set_index("track_id", drop=False)
    varies = color_by not in cells and tracks is not None and color_by in tracks
    if color_by not in cells and not varies:
        known = ", ".join(cells.columns)
        raise InputError(f"There is no measurement '{color_by}'. There are: {known}.")
    spans = track_spans(lineage)
    layout = tree_layout(spans if clones is None else spans[spans["lineage_id"].isin(clones)])
    axes = axes_or_new(axes, (7, float(np.clip(1.5 + 0.05 * len(layout), 2.5, 11))))
    calibration = lineage.calibration
    factor, unit = readable(calibration.time(np.array(lineage.frames)).max(), calibration.time_unit)

    def draw(segments: np.ndarray, colors: Any, thickness: float = 1) -> np.ndarray:
        segments[..., 0] = factor * calibration.time(segments[..., 0])
        width = thickness * (1.6 if len(layout) < 200 else 0.6)
        lines = LineCollection(segments, colors=colors, linewidths=width)
        axes.add_collection(lines).set_rasterized(len(segments) > 20_000)
        return segments

    key: Any = {}
    colors: Any = "0.6"
    if color_by == "lineage_id":  # neighbours must differ; the axis names them
        colors = layout[color_by].map(safe_key(sorted(set(layout[color_by])))).tolist()
    elif tracks is None or not varies:
        colors, key = value_colors(cells.loc[layout.index, color_by])
    branches = draw(tree_segments(layout), colors, 0.5 if varies else 1)
    if tracks is not None and varies:
        rows = tracks[tracks["track_id"].isin(layout.index)]
        colors, key = value_colors(rows[color_by])
        draw(frame_segments(layout, rows), colors, 2)
    elif color_by.startswith(STAIN):
        stained = cells.loc[layout.index, color_by].notna().to_numpy()
        axes.scatter(*branches[stained, 2].T, 14, colors[stained], zorder=3)
    draw_key(axes, key, measure_label(color_by, calibration.unit, calibration.time_unit))
    axes.autoscale()
    axes.invert_yaxis()
    name_branches(axes, layout, branches[:, 1])
    marked = mark_fates(axes, branches[:, 2], cells.loc[layout.index, "fate"])
    axes.set(xlabel=f"time ({unit}){marked}")
    return axes.figure


def growth_curves(tracks: pd.DataFrame, *, axes: Axes | None = None) -> Figure:
    """Plot cells over time: in all, and in each of the largest wells or clones.

    Parameters
    ----------
    tracks : DataFrame
        From `tracks_table` or `measure_intensities`.
    axes : Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    Figure
    """
    axes = axes_or_new(axes)
    growth = growth_table(tracks)
    group = "well" if "well" in tracks else "lineage_id"
    factor, label = _time_axis(tracks, "time", "time")
    largest = growth.groupby(group)["cells"].max().nlargest(MOST_CURVES).index
    for name, color in safe_key(list(largest)).items():
        counts = growth[growth[group] == name].groupby("time")["cells"].sum()
        words = name if group == "well" else f"clone {name}"
        axes.step(factor * counts.index, counts, where="post", lw=0.7, color=color, label=words)
    total = growth.groupby("time")["cells"].sum()
    axes.step(factor * total.index, total, "k", where="post", label="all")
    axes.set_yscale("log", base=2)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.legend(fontsize=6, ncols=3, frameon=False)
    axes.set(xlabel=label, ylabel="cells", title="Growth")
    return axes.figure


def cycle_times(cells: pd.DataFrame, *, by: str | None = None, axes: Axes | None = None) -> Figure:
    """Plot Kaplan-Meier curves of the time from birth to division.

    Parameters
    ----------
    cells : DataFrame
        From `cells_table`. Cells that were not seen to divide are censored.
    by : str, optional
        A column whose values each get a curve.
    axes : Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    Figure
    """
    axes = axes_or_new(axes)
    born = cells[cells["birth_seen"]]
    groups = dict(iter(born.groupby(by))) if by else {"all": born} if len(born) else {}
    factor, label = _time_axis(cells, "cycle_time", TIME_WORDS["birth"])
    for name, color in safe_key(list(groups)).items():
        draw_survival(axes, groups[name], factor, color, f"{name}: " * bool(by))
    axes.set(xlabel=label, ylabel="share not yet divided", ylim=(0, 1.03), title="Cycle times")
    return axes.figure


def traces(
    tracks: pd.DataFrame,
    column: str,
    *,
    align: str = "clock",
    cells: pd.DataFrame | None = None,
    axes: Axes | None = None,
) -> Figure:
    """Plot one measurement over time: a line for each cell, coloured by clone.

    Parameters
    ----------
    tracks : DataFrame
        From `tracks_table` or `measure_intensities`.
    column : str
    align : {"clock", "birth", "division"}
        Where time is 0. The last two need `cells`, and show only the cells in which that was seen.
    cells : DataFrame, optional
        From `cells_table`.
    axes : Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    Figure
    """
    axes = axes_or_new(axes)
    if cells is None and align != "clock":
        raise InputError("Aligning traces needs the table of cells.")
    rows = tracks if cells is None else aligned(tracks, cells, align)
    factor, label = _time_axis(rows, "time", TIME_WORDS[align])
    rows = rows.assign(time=factor * rows["time"])
    lines, colors, key = _lines(rows, ["time", column], joined=align == "clock")
    axes.add_collection(LineCollection(lines, colors=colors, linewidths=0.7))
    axes.autoscale()
    draw_key(axes, key, f"n = {len(lines)} cells")
    units = [str(tracks[name].iloc[0]) if len(tracks) else "" for name in ("unit", "time_unit")]
    axes.set(xlabel=label, ylabel=measure_label(column, *units))
    return axes.figure


def tracks_through_time(tracks: pd.DataFrame, *, axes: Axes | None = None) -> Figure:
    """Plot x and y across and time upwards, with a colour for each clone.

    Parameters
    ----------
    tracks : DataFrame
        From `tracks_table` or `measure_intensities`.
    axes : Axes3D, optional

    Returns
    -------
    Figure
    """
    axes = axes or Figure((6, 5.5), layout="constrained").add_subplot(projection="3d")
    factor, label = _time_axis(tracks, "time", "time")
    rows = tracks.assign(time=factor * tracks["time"])
    lines, colors, _ = _lines(rows, ["x_calibrated", "y_calibrated", "time"], joined=True)
    unit = tracks["unit"].iloc[0] if len(tracks) else "pixel"
    if lines:
        axes.add_collection3d(
            Line3DCollection(lines, colors=colors, linewidths=0.8, rasterized=len(lines) > 300)
        )
    axes.set(xlabel=f"x ({unit})", ylabel=f"y ({unit})", zlabel=label)
    axes.set_box_aspect(None, zoom=0.85)
    return axes.figure


def film_strip(
    movie: Stack, tracks: pd.DataFrame, track_id: int, *, diameter: float, count: int = 10
) -> Figure:
    """Show one cell from birth to end, in crops three diameters wide.

    Parameters
    ----------
    movie : Stack
    tracks : DataFrame
        From `tracks_table` or `measure_intensities`.
    track_id : int
    diameter : float
        In pixels.
    count : int
        The most crops.

    Returns
    -------
    Figure
    """
    rows = tracks[tracks["track_id"] == track_id]
    if rows.empty:
        raise InputError(f"There is no track {track_id}.")
    rows = rows.iloc[np.unique(np.linspace(0, len(rows) - 1, count).round().astype(int))]
    figure = Figure((1.1 * len(rows) + 0.4, 1.9), layout="constrained")
    colors = safe_colors(movie)
    factor, unit = readable(rows["time"].max(), rows["time_unit"].iloc[0])
    limits = display_limits(movie)
    for axes, row in zip(figure.subplots(1, len(rows), squeeze=False)[0], rows.itertuples()):
        picture, corner = crop_around(
            movie, row.t, (getattr(row, "z", 0), row.y, row.x), 1.5 * diameter
        )
        axes.imshow(composite(picture, colors, limits))
        axes.plot(row.x - corner[1], row.y - corner[0], "+", color="yellow", markersize=4)
        axes.set_title(
            f"frame {row.t}" if unit == "frame" else f"{factor * row.time:.3g} {unit}",
            fontsize=8,
        )
        axes.set_axis_off()
    scale_bar(axes, movie, (0, picture.shape[-1] - 1, picture.shape[-2] - 1))
    figure.supxlabel(f"Track {track_id}", fontsize=8)
    return figure


def _lines(
    tracks: pd.DataFrame, columns: list[str], *, joined: bool
) -> tuple[list[np.ndarray], list[str], dict[str, str]]:
    """The longest tracks, each `joined` to its mother's end or not; their colours; and the key."""
    values = tracks[columns].to_numpy(float)
    rows_of = tracks.groupby("track_id").indices
    longest = sorted(rows_of.values(), key=len, reverse=True)[:MOST_LINES]
    mothers = tracks["parent_track_id"].to_numpy() * joined
    lines = [values[np.r_[rows_of.get(mothers[rows[0]], rows[:0])[-1:], rows]] for rows in longest]
    clones = [f"clone {tracks['lineage_id'].iloc[rows[0]]}" for rows in longest]
    key = safe_key(list(dict.fromkeys(clones)))
    return lines, [key[clone] for clone in clones], key if len(key) <= MOST_CLONES else {}


def _time_axis(table: pd.DataFrame, column: str, words: str) -> tuple[float, str]:
    """The factor for a column of times, and its axis's label."""
    own = table["time_unit"].iloc[0] if len(table) else "frame"
    factor, unit = readable(table[column].abs().max(), own)
    return factor, f"{words} ({unit})"
