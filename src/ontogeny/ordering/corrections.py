"""What the user has said about an ordering, and its effect on the fitted table."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy

from ontogeny.ordering.thumbnails import Polygon


@dataclass(frozen=True)
class Corrections:
    """Images are named, not numbered, so corrections outlive a new run on more or fewer images."""

    reverse: bool | None = None  # None until the user has said which end is early
    turn_deg: float = 0.0  # of the whole set
    poses: Mapping[str, tuple[float, bool]] = field(default_factory=dict)  # angle before `turn_deg`, and mirrored
    moves: tuple[tuple[str, str | None], ...] = ()  # in turn: an image, and the one it follows in the fitted direction
    excluded: tuple[str, ...] = ()
    outlines: Mapping[str, Polygon] = field(default_factory=dict)  # (y, x) corners in raw pixels; used by a new run
    pins: Mapping[str, str] = field(default_factory=dict)  # early or late
    known_times: Mapping[str, float] = field(default_factory=dict)

    @property
    def names(self) -> set[str]:
        """Of all the images that something was said about."""
        return {*self.poses, *dict(self.moves), *self.excluded, *self.outlines, *self.pins, *self.known_times}

    def renamed(self, new: Mapping[str, str]) -> "Corrections":
        keyed: dict[str, Any] = {
            part: {new.get(name, name): value for name, value in getattr(self, part).items()}
            for part in ("poses", "outlines", "pins", "known_times")
        }
        moves = tuple((new.get(name, name), after and new.get(after, after)) for name, after in self.moves)
        return replace(self, moves=moves, excluded=tuple(new.get(name, name) for name in self.excluded), **keyed)


def stated_direction(fitted: pd.DataFrame, corrections: Corrections) -> bool | None:
    """Whether the fitted order runs backwards. Known times outrank pins, and pins outrank Reverse."""
    rank = fitted.set_index("name")["rank"]
    times = pd.Series(corrections.known_times, dtype=float).reindex(rank.index).dropna()
    if times.nunique() > 1:
        return bool(np.cov(times.rank(), rank[times.index])[0, 1] < 0)
    sides = pd.Series(corrections.pins, dtype=object).reindex(rank.index).dropna().map({"early": -1, "late": 1})
    if len(sides):
        return bool((sides * (rank[sides.index] - rank.mean())).sum() < 0)
    return corrections.reverse


def apply_corrections(fitted: pd.DataFrame, corrections: Corrections) -> pd.DataFrame:
    """The table that users see: one row per image, in input order."""
    count, row_of = len(fitted), {name: row for row, name in enumerate(fitted["name"])}
    backwards = bool(stated_direction(fitted, corrections))
    rank = np.argsort(_corrected_order(fitted, corrections, row_of, backwards))
    angle, mirrored = fitted["angle_deg"].to_numpy().copy(), fitted["mirrored"].to_numpy().copy()
    for name in corrections.poses.keys() & row_of.keys():
        angle[row_of[name]], mirrored[row_of[name]] = corrections.poses[name]
    pseudotime = np.sort(1 - fitted["pseudotime"] if backwards else fitted["pseudotime"])[rank]
    table = fitted.assign(
        index=np.arange(count),
        rank=rank,
        pseudotime=pseudotime,
        mirrored=mirrored,
        angle_deg=(angle + corrections.turn_deg) % 360,
        rank_low=(rank - fitted["rank_margin"]).clip(lower=0),
        rank_high=(rank + fitted["rank_margin"]).clip(upper=count - 1),
        excluded=fitted["name"].isin(corrections.excluded),
        corrected=fitted["name"].isin(
            {*corrections.poses, *dict(corrections.moves), *corrections.outlines, *corrections.pins}
        ),
    ).drop(columns="rank_margin")
    if backwards and "pca_rank" in table:
        table["pca_rank"] = count - 1 - table["pca_rank"]
    known = {row_of[name]: time for name, time in corrections.known_times.items() if name in row_of}
    if len(set(known.values())) > 1:
        counted = ~(table["excluded"] | table["outlier"]).to_numpy()
        place = np.searchsorted(np.sort(rank[counted]), rank)  # images that do not count take up no time
        table["time"] = _calibrate(place, place[list(known)], np.array(list(known.values())))
    elif "time" in table:
        table["time"] = np.sort(table["time"])[rank]
    first = ["index", "name", "rank", "pseudotime", "time", "rank_low", "rank_high", "outlier", "excluded"]
    return table[[column for column in first if column in table] + [column for column in table if column not in first]]


def _corrected_order(
    fitted: pd.DataFrame, corrections: Corrections, row_of: dict[str, int], backwards: bool
) -> list[int]:
    order = np.argsort(fitted["rank"].to_numpy()).tolist()
    for name, after in corrections.moves:
        if name in row_of and (after is None or after in row_of):
            order.remove(row_of[name])
            order.insert(0 if after is None else order.index(row_of[after]) + 1, row_of[name])
    order = order[::-1] if backwards else order
    for name, side in corrections.pins.items():
        if name in row_of and (order.index(row_of[name]) < len(order) / 2) != (side == "early"):
            order.remove(row_of[name])
            order.insert(0 if side == "early" else len(order), row_of[name])
    return order


def _calibrate(place: np.ndarray, known_places: np.ndarray, known_times: np.ndarray) -> np.ndarray:
    """Times from places in the order, taking specimens to be spread evenly between the known ones."""
    stages = pd.Series(known_places).groupby(known_times).agg(["mean", "size"])
    anchors = scipy.optimize.isotonic_regression(stages["mean"], weights=stages["size"]).x
    # Known times that contradict the order end up at one place, and are averaged there.
    times = pd.Series(stages.index).groupby(anchors).mean()
    pace = np.ptp(known_times) / max(np.ptp(known_places), 1)
    return np.interp(place, times.index, times) + pace * (place - place.clip(times.index[0], times.index[-1]))
