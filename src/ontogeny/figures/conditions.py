"""Figures that compare conditions."""

import itertools
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy import stats

from ontogeny.calibration import Calibration
from ontogeny.figures.canvas import Style, axes_or_new, styled
from ontogeny.figures.colors import safe_key
from ontogeny.figures.units import measure_label, readable

PANELS_ACROSS = 4
PROFILE_PARTS = ("heat maps", "profiles", "differences")
FEWEST_FOR_A_BAND = 3  # replicates
TIME_WORDS = {"clock": "time", "birth": "time since birth", "division": "time to division"}


def _color(conditions: list[str], condition: str) -> str:
    return safe_key(conditions)[condition]


def _panels(count: int, across: int) -> tuple[Figure, list[Axes]]:
    rows = max(1, -(-count // across))
    figure = Figure((2.6 * max(2, min(count, across)), 2.4 * rows + 0.4), layout="constrained")
    grid = (rows, min(count, across))
    return figure, [axes_or_new(figure.add_subplot(*grid, at + 1)) for at in range(count)]


def _finished(figure: Figure, title: str, conditions: list[str], rows: pd.DataFrame) -> Figure:
    counts = rows.groupby("condition")["replicate"].nunique()
    marks = [Line2D([], [], color=_color(conditions, one), marker="o") for one in conditions]
    labels = [f"{one} (n = {counts.get(one, 0)})" for one in conditions]
    figure.legend(marks, labels, loc="outside lower center", ncols=4, frameon=False, fontsize=8)
    return styled(figure, Style(title))


def measures(
    replicates: pd.DataFrame, statistics: pd.DataFrame, conditions: list[str], shown: Sequence[str]
) -> Figure:
    """A panel for each measure: a dot for each replicate, and a line at each condition's mean."""
    by_measure = (
        replicates[replicates["measure"].isin(shown)]
        .dropna(subset="value")
        .groupby("measure", sort=False)
    )
    figure, panels = _panels(by_measure.ngroups, PANELS_ACROSS)
    for axes, (measure, rows) in zip(panels, by_measure):
        factor, unit = readable(rows["value"].max(), rows["unit"].iloc[0])
        for condition, values in rows.groupby("condition")["value"]:
            place = conditions.index(condition)
            offsets = np.linspace(-0.25, 0.25, len(values) + 2)[1:-1]
            axes.scatter(place + offsets, factor * values, 14, _color(conditions, condition))
            axes.hlines(factor * values.mean(), place - 0.3, place + 0.3, "k", linewidth=1)
        tests = statistics["p_adjusted"][statistics["measure"] == measure]
        title = ", ".join("not tested" if np.isnan(p) else f"adjusted p {p:.2g}" for p in tests)
        axes.set_xticks(range(len(conditions)), conditions, rotation=30 * (len(conditions) > 2))
        label = textwrap.fill(measure.replace("_", " ") + f" ({unit})" * bool(unit), 30)
        axes.set(ylabel=label, title=textwrap.fill(title, 36), xlim=(-0.6, len(conditions) - 0.4))
    return _finished(figure, "Each dot is a replicate", conditions, replicates)


def time_courses(
    tables: dict[str, pd.DataFrame], conditions: list[str], units: Calibration
) -> Figure:
    """Cycle times, growth and mean squared displacement."""
    figure, (cycles, growth, displacement) = _panels(3, 3)
    factor, unit = readable(tables["growth"]["time"].max(), units.time_unit)
    born = tables["cells"][tables["cells"]["birth_seen"]]
    for condition, cells in born.groupby("condition"):
        draw_survival(cycles, cells, factor, _color(conditions, condition), "")
    cycles.set(xlabel=f"time since birth ({unit})", ylabel="share not yet divided", ylim=(0, 1.03))
    cycles.set_title("Cycle time (cells pooled)")
    for axes, table, column in ((growth, "growth", "cells"), (displacement, "displacement", "msd")):
        for (condition, _), rows in tables[table].groupby(["condition", "name"]):
            color = _color(conditions, condition)
            axes.plot(factor * rows["time"], rows[column], color=color, linewidth=0.8)
    growth.set(xlabel=f"time ({unit})", ylabel="cells", title="Growth of each movie")
    growth.set_yscale("log", base=2)
    growth.yaxis.set_major_formatter("{x:g}")
    displacement.set(xlabel=f"lag ({unit})", ylabel=f"mean squared displacement ({units.unit}²)")
    return _finished(figure, "Time courses", conditions, tables["cells"])


def mean_traces(
    traces: pd.DataFrame, conditions: list[str], units: Calibration, shown: Sequence[str]
) -> Figure:
    """A row for each measure, by each alignment: the mean of the replicates, with its 95% band."""
    figure, panels = _panels(len(shown) * len(TIME_WORDS), len(TIME_WORDS))
    factor, unit = readable(traces["time"].abs().max(), units.time_unit)
    for axes, (measure, to) in zip(panels, itertools.product(shown, TIME_WORDS)):
        for condition, rows in traces[traces["aligned_to"] == to].groupby("condition"):
            values = rows.groupby("time")[measure].agg(["mean", "sem", "count"])
            reach = values["sem"] * stats.t.ppf(0.975, values["count"] - 1)
            reach = reach.where(values["count"] >= FEWEST_FOR_A_BAND)
            band = values["mean"] - reach, values["mean"] + reach
            _curve(axes, factor * values.index, values["mean"], band, _color(conditions, condition))
        label = textwrap.fill(measure_label(measure, units.unit, units.time_unit), 30)
        axes.set(xlabel=f"{TIME_WORDS[to]} ({unit})", ylabel=label)
    return _finished(figure, "Mean of the replicates, with its 95% band", conditions, traces)


def draw_survival(axes: Axes, born: pd.DataFrame, factor: float, color: str, name: str) -> None:
    """A Kaplan-Meier curve with Greenwood's 95% band, censor marks and its median."""
    times = factor * born["cycle_time"].to_numpy()
    divided = born["cycle_complete"].to_numpy()
    curve = stats.ecdf(stats.CensoredData.right_censored(times, ~divided)).sf
    steps, share = np.r_[0, curve.quantiles], np.r_[1, curve.probabilities]
    at_risk = len(times) - np.searchsorted(np.sort(times), steps)
    events = np.bincount(np.searchsorted(steps, times[divided]), minlength=len(steps))
    reach = 1.96 * share * np.sqrt(np.cumsum(events / (at_risk * (at_risk - events)).clip(1)))
    median = f"; median {steps[share <= 0.5][0]:.3g}" if share[-1] <= 0.5 else ""
    label = f"{name}{divided.sum()} of {len(born)} divided{median}"
    axes.step(steps, share, where="post", color=color, label=label)
    band = (share - reach).clip(0), (share + reach).clip(0, 1)
    axes.fill_between(steps, *band, step="post", color=color, alpha=0.2, linewidth=0)
    censored = np.unique(times[~divided])
    axes.plot(censored, curve.evaluate(censored), "|", color=color, markersize=4)
    axes.legend(fontsize=6, frameon=False, loc="lower left")


class Labels(NamedTuple):
    clock: str
    position: str
    intensity: str


def profiles(
    tables: dict[str, pd.DataFrame],
    channel: str,
    conditions: list[str],
    labels: Labels,
    shown: Sequence[str],
) -> Figure:
    """One channel, in a row for each of the `PROFILE_PARTS` that is shown."""
    measured, embryos, differences = (
        tables[name][tables[name]["channel"] == channel]
        for name in ("profiles", "embryos", "differences")
    )
    stages = sorted(set(measured["stage"]))
    across = max(len(stages), len(conditions) + 1)
    figure = Figure((2.5 * across, 2.4 * len(shown) + 0.5), layout="constrained")

    def panel(part: str, column: int) -> Axes:
        place = list(shown).index(part) * across + column + 1
        axes = figure.add_subplot(len(shown), across, place)
        axes.set_xlabel(textwrap.fill(labels.position, 30))
        return axes_or_new(axes)

    intensity = textwrap.fill(labels.intensity, 26)
    if "heat maps" in shown:
        maps = [panel("heat maps", column) for column in range(len(conditions))]
        _heat_maps(maps, measured, conditions, labels.clock)
        colors = [_color(conditions, one) for one in embryos["condition"]]
        axes = panel("heat maps", len(conditions))
        axes.scatter(embryos["time"], embryos["intensity"], 10, colors)
        axes.set(xlabel=labels.clock, ylabel=intensity, title="Each embryo's mean")
    for column, stage in enumerate(stages if "profiles" in shown else ()):
        axes = panel("profiles", column)
        for condition, rows in measured[measured["stage"] == stage].groupby("condition"):
            values = rows.groupby("position")["intensity"].agg(["mean", "std"])
            band = values["mean"] - values["std"], values["mean"] + values["std"]
            _curve(axes, values.index, values["mean"], band, _color(conditions, condition))
        axes.set(title=f"Stage {stage}, mean ± SD", ylabel=intensity)
    for stage, staged in differences.groupby("stage") if "differences" in shown else ():
        axes = panel("differences", stages.index(stage))
        for condition, rows in staged.groupby("condition"):
            band = rows["low"], rows["high"]
            _curve(axes, rows["position"], rows["difference"], band, _color(conditions, condition))
        axes.axhline(0, color="k", linewidth=0.5)
        counts = [staged["reference_n"].iloc[0], *staged.groupby("condition")["n"].first()]
        title = f"Stage {stage} (n = {', '.join(map(str, counts))}), 95% band"
        axes.set(title=title, ylabel=f"difference from {conditions[0]}")
    return _finished(figure, channel, conditions, embryos)


def _heat_maps(maps: list[Axes], measured: pd.DataFrame, conditions: list[str], clock: str) -> None:
    low, high = np.percentile(measured["intensity"], [1, 99.5])
    shading = {"vmin": low, "vmax": high, "cmap": "magma", "rasterized": True}
    for condition, rows in measured.groupby("condition"):
        axes = maps[conditions.index(condition)]
        grid = rows.pivot_table("intensity", "time", "position")
        axes.figure.colorbar(axes.pcolormesh(grid.columns, grid.index, grid, **shading), ax=axes)
        limits = (measured["time"].max(), measured["time"].min())
        axes.set(title=condition, ylabel=clock, ylim=limits)


def _curve(axes: Axes, x: Any, y: Any, band: tuple[Any, Any], color: str) -> None:
    axes.plot(x, y, color=color, linewidth=1)
    axes.fill_between(x, *band, color=color, alpha=0.2, linewidth=0)
