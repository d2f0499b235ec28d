"""Figures of a lineage. Each draws into the axes that it is given, or into a new figure."""

import numpy as np
import pandas as pd
import scipy
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from mpl_toolkits.mplot3d.art3d import Line3DCollection

from ontogeny.errors import InputError
from ontogeny.figures.canvas import axes_or_new
from ontogeny.figures.colors import id_colors
from ontogeny.figures.pixels import channel_colors, composite, crop_around, display_limits
from ontogeny.figures.scales import value_colors
from ontogeny.lineage.layout import tree_layout, tree_segments
from ontogeny.lineage.model import Lineage
from ontogeny.lineage.tables import cells_table, growth_table, track_spans
from ontogeny.stack import Stack

MOST_LABELS, MOST_LINES, MOST_CURVES, MOST_WELLS = 40, 3000, 6, 30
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
    axes: Axes | None = None,
) -> Figure:
    """`color_by` is any column of `cells`, which is `cells_table` by default."""
    cells = (cells_table(lineage) if cells is None else cells).set_index("track_id", drop=False)
    if color_by not in cells:
        raise InputError(f"There is no measurement '{color_by}'. There are: {', '.join(cells.columns)}.")
    spans = track_spans(lineage)
    layout = tree_layout(spans if clones is None else spans[spans["lineage_id"].isin(clones)])
    axes = axes_or_new(axes, (7, float(np.clip(1.5 + 0.05 * len(layout), 2.5, 11))))
    segments = tree_segments(layout)
    segments[..., 0] = lineage.calibration.time(segments[..., 0])
    colors, key = value_colors(cells.loc[layout.index, color_by])
    axes.add_collection(
        LineCollection(
            segments,
            colors=colors * [0.9, 0.9, 0.9, 1],
            linewidths=1.6 if len(layout) < 200 else 0.6,
            rasterized=len(layout) > 20_000,
        )
    )
    for track, (time, lane) in zip(layout.index, segments[:, 1]) if len(layout) <= MOST_LABELS else ():
        axes.annotate(str(track), (time, lane), (2, 2), textcoords="offset points", fontsize=6)
    if isinstance(key, ScalarMappable):
        axes.figure.colorbar(key, ax=axes, label=color_by.replace("_", " "))
    elif key:
        axes.legend(
            [Line2D([], [], color=color) for color in key.values()],
            key,
            title=color_by.replace("_", " "),
            title_fontsize=7,
            fontsize=7,
            loc="upper left",
            bbox_to_anchor=(1, 1),
        )
    axes.autoscale()
    axes.invert_yaxis()
    axes.spines["left"].set_visible(False)
    axes.set(yticks=[], xlabel=f"time ({lineage.calibration.time_unit})")
    return axes.figure


def growth_curves(tracks: pd.DataFrame, *, axes: Axes | None = None) -> Figure:
    """Cells over time: in all, and in each well or in each of the largest clones."""
    axes, growth, group = axes_or_new(axes), growth_table(tracks), "well" if "well" in tracks else "lineage_id"
    for name in growth.groupby(group)["cells"].max().nlargest(MOST_WELLS if group == "well" else MOST_CURVES).index:
        counts = growth[growth[group] == name].groupby("time")["cells"].sum()
        style = {"label": name} if group == "well" else {"color": id_colors(np.array([name]))[0]}
        axes.step(counts.index, counts, where="post", linewidth=0.7, **style)
    total = growth.groupby("time")["cells"].sum()
    axes.step(total.index, total, "k", where="post", label="all")
    axes.set_yscale("log", base=2)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.legend(fontsize=6, ncols=3, frameon=False)
    axes.set(xlabel=_time_label(tracks), ylabel="cells", title="Growth")
    return axes.figure


def cycle_times(cells: pd.DataFrame, *, by: str | None = None, axes: Axes | None = None) -> Figure:
    """Kaplan-Meier curves of the time from birth to division. Cells not seen to divide are censored."""
    axes, born = axes_or_new(axes), cells[cells["birth_seen"]]
    for name, group in born.groupby(by) if by else [("all", born)] * (len(born) > 0):
        sample = scipy.stats.CensoredData.right_censored(group["cycle_time"], ~group["cycle_complete"])
        curve = scipy.stats.ecdf(sample).sf
        label = f"{name}: " * bool(by) + f"{group['cycle_complete'].sum()} of {len(group)} divided"
        axes.step(np.r_[0, curve.quantiles], np.r_[1, curve.probabilities], where="post", label=label)
        axes.legend(fontsize=7, frameon=False)
    axes.set(xlabel=_time_label(cells, "since birth "), ylabel="not yet divided", ylim=(0, 1.03), title="Cycle times")
    return axes.figure


def traces(tracks: pd.DataFrame, column: str, *, axes: Axes | None = None) -> Figure:
    """One measurement over time: a line for each cell, coloured by clone."""
    axes = axes_or_new(axes)
    lines, colors = _lines(tracks, ["time", column])
    axes.add_collection(LineCollection(lines, colors=colors, linewidths=0.7))
    axes.autoscale()
    axes.set(xlabel=_time_label(tracks), ylabel=column.replace("_", " "))
    return axes.figure


def tracks_through_time(tracks: pd.DataFrame, *, axes: Axes | None = None) -> Figure:
    """The paper's plot: x and y across, time upwards, a colour for each clone. `axes` must be 3D."""
    axes = axes or Figure((6, 5.5), layout="constrained").add_subplot(projection="3d")
    lines, colors = _lines(tracks, ["x", "y", "time"])
    if lines:
        axes.add_collection3d(Line3DCollection(lines, colors=colors, linewidths=0.8, rasterized=len(lines) > 300))
    axes.set(xlabel="x (pixel)", ylabel="y (pixel)", zlabel=_time_label(tracks))
    axes.set_box_aspect(None, zoom=0.85)
    return axes.figure


def film_strip(movie: Stack, tracks: pd.DataFrame, track_id: int, *, diameter: float, count: int = 10) -> Figure:
    """One cell from birth to end, in crops three diameters wide."""
    rows = tracks[tracks["track_id"] == track_id]
    if rows.empty:
        raise InputError(f"There is no track {track_id}.")
    rows = rows.iloc[np.unique(np.linspace(0, len(rows) - 1, count).round().astype(int))]
    figure = Figure((1.1 * len(rows) + 0.4, 1.6), layout="constrained")
    colors, limits = channel_colors(movie), display_limits(movie)
    for axes, row in zip(figure.subplots(1, len(rows), squeeze=False)[0], rows.itertuples()):
        picture, corner = crop_around(movie, row.t, (getattr(row, "z", 0), row.y, row.x), 1.5 * diameter)
        axes.imshow(composite(picture, colors, limits))
        axes.plot(row.x - corner[1], row.y - corner[0], "+", color="yellow", markersize=4)
        axes.set_title(f"frame {row.t}" if row.time_unit == "frame" else f"{row.time:g} {row.time_unit}", fontsize=8)
        axes.set_axis_off()
    figure.suptitle(f"Track {track_id}", fontsize=9)
    return figure


def _lines(tracks: pd.DataFrame, columns: list[str]) -> tuple[list[np.ndarray], np.ndarray]:
    """The longest tracks, each begun at its mother's end."""
    values, rows_of = tracks[columns].to_numpy(float), tracks.groupby("track_id").indices
    longest = sorted(rows_of.values(), key=len, reverse=True)[:MOST_LINES]
    mothers = tracks["parent_track_id"].to_numpy()
    lines = [values[np.r_[rows_of.get(mothers[rows[0]], rows[:0])[-1:], rows]] for rows in longest]
    return lines, id_colors(tracks["lineage_id"].to_numpy()[[rows[0] for rows in longest]]) * [0.9, 0.9, 0.9, 1]


def _time_label(table: pd.DataFrame, since: str = "") -> str:
    return f"time {since}({table['time_unit'].iloc[0] if len(table) else 'frame'})"
