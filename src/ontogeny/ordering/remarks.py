"""Where to doubt an ordering: stretches of ranks, angles, and known times."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ontogeny.ordering.corrections import Corrections, directed_ranks
from ontogeny.ordering.known_times import left_out_times

ARBITRARY_DIRECTION = "The direction of time is arbitrary until you say which end is early."
LEAST_AGREEMENT = 0.8  # Spearman's rho with the known times
FEWEST_TO_CHECK = 4  # known times
MOST_TO_CHECK = 200
FAR_OFF = 0.3  # of the known times' range
DOUBTFUL_ANGLE = 0.8  # `angle_confidence`
MOST_NAMED = 8  # images in one warning


def unresolved_stretches(table: pd.DataFrame) -> list[tuple[int, int]]:
    """The first and last rank of each run of images that are not `resolved`."""
    is_open = np.r_[0, ~table.sort_values("rank")["resolved"], 0]
    edges = np.flatnonzero(np.diff(is_open)).reshape(-1, 2)
    return [(first, after - 1) for first, after in edges.tolist()]


def remarks_on(
    table: pd.DataFrame, fitted: pd.DataFrame, corrections: Corrections
) -> Iterator[str]:
    names = table["name"]
    for first, last in unresolved_stretches(table):
        yield f"{_stretch_in_words(first, last, len(table))} cannot be told apart."
    if outliers := names[table["outlier"]].tolist():
        yield f"Unlike all others, so ranked by guess: {_listed(outliers)}."
    if doubtful := names[has_doubtful_angle(table)].tolist():
        yield f"These may be turned wrongly: {_listed(doubtful)}."
    if absent := sorted(corrections.names - set(names)):
        yield f"You corrected images that are not in this set: {_listed(absent)}."
    known = names.map(dict(corrections.known_times)).dropna()
    rank = table["rank"] if not corrections.steer else directed_ranks(fitted, corrections)
    rho = known.corr(pd.Series(rank), "spearman") if known.nunique() > 2 else 1
    if rho < LEAST_AGREEMENT:
        yield (
            f"The known times contradict this order (rho {rho:.2f}), so do not trust the other "
            "times."
        )
    elif known.nunique() >= FEWEST_TO_CHECK and len(known) <= MOST_TO_CHECK:
        miss = (known - left_out_times(np.asarray(rank), known.to_dict())).abs()
        if far := names[miss.index[miss > FAR_OFF * np.ptp(known)]].tolist():
            yield f"Left out in turn, these fall far from their known times: {_listed(far)}."


def has_doubtful_angle(table: pd.DataFrame) -> pd.Series:
    is_settled = table["outlier"] | table["excluded"] | table["corrected"]
    return (table["angle_confidence"] < DOUBTFUL_ANGLE) & ~is_settled


def _stretch_in_words(first: int, last: int, count: int) -> str:
    if first == 0:
        return f"The first {last + 1} images"
    if last == count - 1:
        return f"The last {count - first} images"
    return f"The images of ranks {first} to {last}"


def _listed(names: list[str]) -> str:
    return f"{', '.join(names[:MOST_NAMED])} ({len(names)} in all)"
