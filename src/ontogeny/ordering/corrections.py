"""What the user has said about an ordering, and its effect on the fitted table."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import binary_opening, median_filter

from ontogeny.ordering.band import Band
from ontogeny.ordering.known_times import calibrated, steered
from ontogeny.ordering.prepare.thumbnails import Polygon

FIRST_COLUMNS = (
    *("index", "name", "rank", "pseudotime", "time", "rank_low", "rank_high", "resolved"),
    *("outlier", "excluded"),
)
STEP_TITLES = {
    "mirror_all": "flip all",
    "turn_deg": "turn all",
    "poses": "turn or mirror",
    "moves": "move",
    "excluded": "exclude",
    "outlines": "outline",
    "reverse": "direction",
    "pins": "pin",
    "known_times": "known times",
    "band": "measured band",
}
# Ranks are not resolved where most margins, over a stretch, exceed both of these.
WIDE_MARGIN = 0.2  # of the set
FEW_RANKS = 3
STRETCH = 0.3  # of the set


@dataclass(frozen=True)
class Corrections:
    """Images are named, not numbered, so corrections outlive a new run on more or fewer images."""

    reverse: bool | None = None  # None until the user has said which end is early
    turn_deg: float = 0.0  # of the whole set
    mirror_all: bool = False  # before `turn_deg`
    # Each image's angle, and whether it is mirrored, before those two.
    poses: Mapping[str, tuple[float, bool]] = field(default_factory=dict)
    # In turn: an image, and the one that it follows in the fitted direction.
    moves: tuple[tuple[str, str | None], ...] = ()
    excluded: tuple[str, ...] = ()
    # (y, x) corners in raw pixels, for a new run.
    outlines: Mapping[str, Polygon] = field(default_factory=dict)
    pins: Mapping[str, str] = field(default_factory=dict)  # early or late
    known_times: Mapping[str, float] = field(default_factory=dict)
    steer: bool = False  # the known times may change the ranks; in format 1 they did not
    band: Band = Band()

    @property
    def names(self) -> set[str]:
        """Of all the images that something was said about."""
        return {
            *self.poses,
            *dict(self.moves),
            *self.excluded,
            *self.outlines,
            *self.pins,
            *self.known_times,
        }

    def renamed(self, new: Mapping[str, str]) -> "Corrections":
        keyed: dict[str, Any] = {
            part: {new.get(name, name): value for name, value in getattr(self, part).items()}
            for part in ("poses", "outlines", "pins", "known_times")
        }
        moves = tuple(
            (new.get(name, name), after and new.get(after, after)) for name, after in self.moves
        )
        return replace(
            self,
            moves=moves,
            excluded=tuple(new.get(name, name) for name in self.excluded),
            **keyed,
        )


def change_in_words(before: Corrections, after: Corrections) -> str:
    """What one undo step did, such as "exclude"."""
    parts = (part for part in STEP_TITLES if getattr(before, part) != getattr(after, part))
    return STEP_TITLES.get(next(parts, ""), "no change")


def stated_direction(fitted: pd.DataFrame, corrections: Corrections) -> bool | None:
    """Whether the fitted order runs backwards.

    Known times outrank pins, and pins outrank Reverse.
    """
    rank = fitted.set_index("name")["rank"]
    times = pd.Series(corrections.known_times, dtype=float).reindex(rank.index).dropna()
    if times.nunique() > 1:
        return bool(np.cov(times.rank(), rank[times.index])[0, 1] < 0)
    sides = (
        pd.Series(corrections.pins, dtype=object)
        .reindex(rank.index)
        .dropna()
        .map({"early": -1, "late": 1})
    )
    if len(sides):
        return bool((sides * (rank[sides.index] - rank.mean())).sum() < 0)
    return corrections.reverse


def directed_ranks(fitted: pd.DataFrame, corrections: Corrections) -> np.ndarray:
    """The fitted ranks, from the early end."""
    rank = fitted["rank"].to_numpy()
    return len(rank) - 1 - rank if stated_direction(fitted, corrections) else rank


def apply_corrections(
    fitted: pd.DataFrame, corrections: Corrections, references: np.ndarray, distances: np.ndarray
) -> pd.DataFrame:
    """The table that users see: one row per image, in input order."""
    count = len(fitted)
    row_of = {name: row for row, name in enumerate(fitted["name"])}
    known = {row_of[name]: time for name, time in corrections.known_times.items() if name in row_of}
    backwards = bool(stated_direction(fitted, corrections))
    rank = directed_ranks(fitted, corrections)
    if corrections.steer:
        rank = steered(rank, references, distances, known)
    rank = np.argsort(_moved(np.argsort(rank).tolist(), corrections, row_of, backwards))
    pseudotime = np.sort(1 - fitted["pseudotime"] if backwards else fitted["pseudotime"])
    changed = {*corrections.poses, *dict(corrections.moves), *corrections.outlines}
    table = fitted.drop(columns="rank_margin").assign(
        index=np.arange(count),
        rank=rank,
        pseudotime=pseudotime[rank],
        **_poses(fitted, corrections, row_of),
        rank_low=(rank - fitted["rank_margin"]).clip(lower=0),
        rank_high=(rank + fitted["rank_margin"]).clip(upper=count - 1),
        resolved=_resolved(fitted["rank_margin"].to_numpy(), rank),
        excluded=fitted["name"].isin(corrections.excluded),
        corrected=fitted["name"].isin({*changed, *corrections.pins}),
    )
    if backwards and "pca_rank" in table:
        table["pca_rank"] = count - 1 - table["pca_rank"]
    if len(set(known.values())) > 1:
        # Images that do not count take up no time.
        counted = ~(table["excluded"] | table["outlier"]).to_numpy()
        place = np.searchsorted(np.sort(rank[counted]), rank)
        table["time"] = calibrated(place, place[list(known)], np.array(list(known.values())))
    elif "time" in table:
        table["time"] = np.sort(table["time"])[rank]
    first = [column for column in FIRST_COLUMNS if column in table]
    return table[[*first, *table.columns.drop(first)]]


def _poses(
    fitted: pd.DataFrame, corrections: Corrections, row_of: dict[str, int]
) -> dict[str, np.ndarray]:
    angle = fitted["angle_deg"].to_numpy().copy()
    mirrored = fitted["mirrored"].to_numpy().copy()
    for name in corrections.poses.keys() & row_of.keys():
        angle[row_of[name]], mirrored[row_of[name]] = corrections.poses[name]
    if corrections.mirror_all:
        angle = -angle
        mirrored = ~mirrored
    return {"mirrored": mirrored, "angle_deg": (angle + corrections.turn_deg) % 360}


def _resolved(margin: np.ndarray, rank: np.ndarray) -> np.ndarray:
    is_wide = margin[np.argsort(rank)] > max(WIDE_MARGIN * len(rank), FEW_RANKS)
    window = 2 * round(STRETCH * len(rank) / 2) + 1
    mostly_wide = median_filter(is_wide, window)
    return ~binary_opening(mostly_wide, np.ones(window // 2 + 1))[rank]


def _moved(
    order: list[int], corrections: Corrections, row_of: dict[str, int], backwards: bool
) -> list[int]:
    """The rows from early to late, after the user's moves and pins."""
    order = order[::-1] if backwards else order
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
