"""Put the embryos of a study on one clock, and measure each in a band."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ontogeny.errors import InputError
from ontogeny.io.timelines import timeline_of
from ontogeny.ordering.band import Band
from ontogeny.ordering.pipeline import order_snapshots
from ontogeny.ordering.profiles import measure_profiles
from ontogeny.ordering.result import Ordering
from ontogeny.progress import Progress
from ontogeny.stack import Stack
from ontogeny.study.conditions import Result
from ontogeny.study.statistics import t_test

TREND_DEGREE = 3


class Set(NamedTuple):
    name: str
    images: Stack
    ordering: Ordering


def set_of(result: Result) -> Set:
    ordering = result.project.result
    if not isinstance(ordering, Ordering):
        raise InputError(f"{result.name} is a lineage, not an ordering of snapshots.")
    if result.project.images is None:
        raise InputError(f"The images of {result.name} were never saved.")
    return Set(result.name, result.project.images.open(), ordering)


def on_one_clock(sets: Sequence[Set], progress: Progress, ignored: str | None = None) -> list[Set]:
    """The first set gives the clock and the orientation. The channel `ignored` has no say."""
    first = sets[0]

    def others(one: Set) -> list[int]:
        names = one.images.channel_names
        return [channel for channel, name in enumerate(names) if name != ignored]

    used = first.ordering.settings.order_channels or range(first.images.size("C"))
    rest = [channel for channel in used if channel in others(first)]
    if rest and len(rest) < len(used) and "fit" not in first.ordering.table:
        settings: dict[str, Any] = first.ordering.request.as_mapping() | {"order_channels": rest}
        again = order_snapshots(
            first.images, previous=first.ordering, progress=progress, **settings
        )
        first = first._replace(ordering=again)
    timeline = timeline_of(first.images, first.ordering)
    placed = [first]
    for one in sets[1:]:
        settings = {"order_channels": others(one)} if ignored and others(one) else {}
        ordering = timeline.place(one.images, progress, settings)
        excluded = replace(ordering.corrections, excluded=one.ordering.corrections.excluded)
        placed.append(one._replace(ordering=replace(ordering, corrections=excluded)))
    return placed


def clock_of(ordering: Ordering) -> pd.Series:
    return ordering.table["time" if "time" in ordering.table else "pseudotime"]


def profiles_of(sets: Sequence[Set], progress: Progress) -> pd.DataFrame:
    """`measure_profiles` of every set, in the first one's band.

    Each channel is on a clock that it did not set.
    """
    parts = []
    band = sets[0].ordering.corrections.band
    for channel in sets[0].images.channel_names:
        for one in on_one_clock(sets, progress, channel):
            if channel in one.images.channel_names:
                banded = one.ordering.with_band(**vars(_in_channels_of(one, band, sets[0])))
                rows = measure_profiles(one.images, banded, progress=progress)
                rows = rows[(rows["channel"] == channel) & ~rows["outlier"]]
                clock = clock_of(one.ordering).set_axis(one.ordering.table["name"])
                rows = rows.assign(set=one.name, time=rows["name"].map(clock))
                parts.append(rows[["set", "name", "channel", "time", "position", "intensity"]])
    profiles = pd.concat(parts, ignore_index=True).dropna(subset="intensity")
    times = profiles.groupby("channel")["time"]
    stage = times.transform(lambda time: pd.qcut(time, band.stages, False, duplicates="drop"))
    return profiles.assign(stage=stage.fillna(0).astype(int) + 1)


def _in_channels_of(one: Set, band: Band, first: Set) -> Band:
    if band.normalise_to is None:
        return band
    name = first.images.channel_names[band.normalise_to]
    if name not in one.images.channel_names:
        raise InputError(f"{one.name} has no channel '{name}' to normalise to.")
    return replace(band, normalise_to=one.images.channel_names.index(name))


def at_equal_age(embryos: pd.DataFrame) -> pd.Series:
    """Each embryo's `intensity`, less the trend with `time` that all conditions share."""
    age = embryos["time"].rank(pct=True).to_numpy() - 0.5
    degree = min(TREND_DEGREE, len(embryos) // 10)  # so that the trend takes up little freedom
    trend = age[:, None] ** np.arange(1, degree + 1)
    trend -= trend.mean(axis=0)
    design = np.c_[trend, pd.get_dummies(embryos["condition"]).to_numpy(float)]
    slopes = np.linalg.lstsq(design, embryos["intensity"])[0][:degree]
    return embryos["intensity"] - trend @ slopes


def differences_by_stage(profiles: pd.DataFrame, conditions: list[str]) -> pd.DataFrame:
    """Each condition's profile less the first's, with its interval, in equal stages."""
    parts = []
    for channel, rows in profiles.groupby("channel", sort=False):
        for number, staged in rows.groupby("stage"):
            grid = staged.pivot_table("intensity", ["condition", "replicate"], "position")
            present = [name for name in conditions if name in grid.index]
            for condition in present[1:] if present[:1] == conditions[:1] else ():
                ours, reference = grid.loc[condition], grid.loc[conditions[0]]
                tested = pd.DataFrame(t_test(ours.to_numpy(), reference.to_numpy())._asdict())
                facts = {"channel": channel, "stage": number, "condition": condition}
                counts = {"n": len(ours), "reference_n": len(reference)}
                parts.append(tested.assign(**facts, position=grid.columns, **counts))
    columns = ["channel", "stage", "condition", "position", "difference", "low", "high", "n"]
    empty = pd.DataFrame(columns=[*columns, "reference_n"])
    return pd.concat(parts, ignore_index=True)[empty.columns] if parts else empty
