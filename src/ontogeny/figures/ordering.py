"""Figures of an ordering. Each draws into the axes that it is given, or into a new figure."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter1d

from ontogeny.figures.canvas import axes_or_new
from ontogeny.figures.pixels import channel_colors, composite, display_limits
from ontogeny.ordering.result import Ordering
from ontogeny.ordering.views import registered_stack
from ontogeny.stack import Stack

TILE = 128


def contact_sheet(
    images: Stack, ordering: Ordering, *, most: int = 48, columns: int = 12, axes: Axes | None = None
) -> Figure:
    """Registered images in order, evenly picked if there are more than `most`. Outliers are named in red."""
    registered = registered_stack(images, ordering)
    places = np.unique(np.linspace(0, len(registered) - 1, most).round().astype(int))
    colors, limits = channel_colors(registered), display_limits(registered)
    tiles = [composite(registered.float_frame(int(place)), colors, limits, TILE) for place in places]
    height, width = tiles[0].shape[0] + TILE // 5, tiles[0].shape[1] + 4
    rows = -(-len(tiles) // columns)
    axes = axes_or_new(axes, (8, 8 * rows * height / (columns * width) + 0.2))
    sheet = np.full((rows * height, columns * width, 3), 255, np.uint8)
    for index, (tile, row) in enumerate(zip(tiles, ordering.table.iloc[ordering.order[places]].itertuples())):
        y, x = index // columns * height, index % columns * width
        sheet[y : y + tile.shape[0], x : x + tile.shape[1]] = tile
        label = f"{row.rank}: {row.name if len(row.name) < 13 else '…' + row.name[-11:]}"
        axes.text(x, y + tile.shape[0] + 3, label, fontsize=4.5, va="top", color="red" if row.outlier else "black")
    axes.imshow(sheet)
    axes.set_axis_off()
    return axes.figure


def embedding(ordering: Ordering, *, axes: Axes | None = None) -> Figure:
    axes = axes_or_new(axes)
    axes.scatter(*ordering.coordinates[:, :2].T, c=ordering.rank, s=9, linewidths=0, rasterized=len(ordering) > 2000)
    x, y = ordering.coordinate_names
    axes.set(xlabel=x, ylabel=y, title="Embedding, coloured by rank")
    return axes.figure


def spectrum(ordering: Ordering, *, axes: Axes | None = None) -> Figure:
    axes = axes_or_new(axes)
    axes.plot(np.arange(len(ordering.eigenvalues)) + 1, ordering.eigenvalues, "o")
    axes.set(xlabel="coordinate", ylabel="eigenvalue", title="Spectrum")
    return axes.figure


def distance_matrix(ordering: Ordering, *, axes: Axes | None = None) -> Figure:
    axes = axes_or_new(axes)
    axes.imshow(ordering.distances_in_order()[1], cmap="magma", extent=(0, len(ordering), len(ordering), 0))
    axes.set(xlabel="rank", ylabel="rank", title="Distances (dark is alike)")
    return axes.figure


def heat_map(profiles: pd.DataFrame, *, smoothing: float = 2.0, position_label: str = "position") -> Figure:
    """Position by time, one panel per channel, from `measure_profiles`. `smoothing` is a Gaussian's width in ranks."""
    clock = "time" if "time" in profiles else "rank"
    channels = profiles[~profiles["outlier"]].groupby("channel", sort=False)
    figure = Figure((3.3 * len(channels), 3.8), layout="constrained")
    for axes, (name, rows) in zip(figure.subplots(1, len(channels), sharey=True, squeeze=False)[0], channels):
        grid = rows.pivot_table("intensity", "rank", "position")
        values = gaussian_filter1d(grid.to_numpy(), smoothing / np.sqrt(2), axis=0, mode="nearest")
        mesh = axes.pcolormesh(grid.columns, rows.groupby("rank")[clock].first(), values, cmap="magma", rasterized=True)
        axes.set(xlabel=position_label, title=f"{name} (n = {len(grid)})")
        figure.colorbar(mesh, ax=axes, label="intensity")
    figure.axes[0].set_ylabel(clock)
    figure.axes[0].invert_yaxis()
    return figure


def stage_profiles(profiles: pd.DataFrame, *, stages: int = 4, position_label: str = "position") -> Figure:
    """The mean and standard deviation of `measure_profiles` in equal parts of the order, one panel per channel."""
    clock, sound = "time" if "time" in profiles else "rank", profiles[~profiles["outlier"]]
    channels = sound.groupby("channel", sort=False)
    figure = Figure((3.6 * len(channels), 3.2), layout="constrained")
    for axes, (name, rows) in zip(figure.subplots(1, len(channels), squeeze=False)[0], channels):
        stage = (rows["rank"].rank(method="dense") - 1) * stages // rows["rank"].nunique()
        for index, part in rows.groupby(stage):
            mean, spread = part.groupby("position")["intensity"].agg(["mean", "std"]).fillna(0).T.to_numpy()
            label = f"{clock} {part[clock].min():.4g} to {part[clock].max():.4g} (n = {part['rank'].nunique()})"
            position, color = np.unique(part["position"]), colormaps["viridis"](0.9 * index / max(stages - 1, 1))
            axes.plot(position, mean, color=color, label=label)
            axes.fill_between(position, mean - spread, mean + spread, color=color, alpha=0.2, linewidth=0)
        axes_or_new(axes).set(xlabel=position_label, title=name)
    figure.axes[0].set_ylabel("intensity, mean ± SD")
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, fontsize=8, frameon=False
    )
    return figure
