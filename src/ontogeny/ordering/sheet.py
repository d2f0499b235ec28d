"""Check an order against a sample sheet, and against brightness."""

import re

import numpy as np
import pandas as pd

from ontogeny.ordering.result import Ordering

# A column gives the specimens' age if its name has one of the first words, and none but these.
AGE_WORDS = {
    *("stage", "stages", "staging", "expert", "time", "timepoint", "rank", "ranking", "order"),
    *("age", "hpf", "dpf", "ael", "somite", "somites"),
}
QUALIFIERS = {
    *("true", "known", "manual", "estimated", "dev", "developmental", "embryo", "embryonic"),
    *("point", "in", "of", "by", "no", "number", "count", "score", "after", "since", "post"),
    *("fertilization", "fertilisation", "gastrulation", "s", "sec", "min", "mins", "minutes"),
    *("h", "hr", "hrs", "hours", "d", "days", "a", "b"),
}
SUSPECT_RHO = 0.7
CLEAR_RHO = 0.3  # a column of ages must agree this well, either way, to set the direction


def tells_age(column: object) -> bool:
    """Whether a column's name means the specimen's own age.

    >>> [tells_age(name) for name in ("Expert stage", "time (min)", "exposure_time", "agent")]
    [True, True, False, False]
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"[(\[].*", "", str(column)))
    words = set(re.findall(r"[a-z]+", spaced.lower()))
    return "expert" in words or (bool(words & AGE_WORDS) and words <= AGE_WORDS | QUALIFIERS)


def directed_by(ordering: Ordering, sheet: pd.DataFrame | None) -> Ordering:
    """Let the sheet's ages say which end is early, unless the user has."""
    if sheet is None or ordering.direction_known:
        return ordering
    rho = max(_agreements(ordering, sheet).values(), key=abs, default=0)
    if abs(rho) < CLEAR_RHO:
        return ordering
    return ordering.keep_direction() if rho > 0 else ordering.reverse()


def check_against(
    ordering: Ordering, sheet: pd.DataFrame | None = None
) -> tuple[dict[str, float], list[str]]:
    """Compare an order with what else is known about the images.

    Parameters
    ----------
    ordering : Ordering
    sheet : DataFrame, optional
        One row per image, in input order, as `read_sheet` gives it.

    Returns
    -------
    agreement : dict of str to float
        Spearman's rho with each column of stages or ages. It is negative if they run against the
        order.
    warnings : list of str
        Where the order follows something else, such as brightness, a batch or an exposure time.
    """
    rank = _counted_ranks(ordering)
    warnings = []
    brightness = abs(_spearman(rank, ordering.table["brightness"]))
    if ordering.settings.brightness != "signal" and brightness > SUSPECT_RHO:
        warnings.append(
            f"The order follows overall brightness (rho {brightness:.2f}). "
            "Check that this is biology."
        )
    if sheet is None:
        return {}, warnings
    if missing := int(sheet.isna().all(axis=1).sum()):
        warnings.append(
            f"The sample sheet has nothing for {missing} of the {len(sheet)} images. "
            "Check its names."
        )
    agreements = _agreements(ordering, sheet)
    for name, rho in agreements.items():
        if rho < -CLEAR_RHO:
            warnings.append(f"The order runs against '{name}'. Check which end is early.")
    for name, column in sheet.items():
        explained = 0 if tells_age(name) else _share_explained(rank, column)
        if explained > SUSPECT_RHO**2:
            warnings.append(
                f"The order largely follows '{name}', which explains {explained:.0%} of the ranks."
            )
    return agreements, warnings


def _counted_ranks(ordering: Ordering) -> pd.Series:
    table = ordering.table
    return table["rank"][~(table["excluded"] | table["outlier"])]


def _agreements(ordering: Ordering, sheet: pd.DataFrame) -> dict[str, float]:
    rank = _counted_ranks(ordering)
    rhos = {
        str(name): _spearman(rank, _as_ages(column))
        for name, column in sheet.items()
        if tells_age(name)
    }
    return {name: rho for name, rho in rhos.items() if np.isfinite(rho)}


def _share_explained(rank: pd.Series, column: pd.Series) -> float:
    """Of the ranks' variance: by a column's groups, or by its trend if it has many numbers."""
    values = column[rank.index].dropna()
    rank = rank[values.index]
    if 1 < values.nunique() <= len(values) / 3:
        return float(rank.groupby(values).transform("mean").var() / rank.var())
    is_measured = pd.api.types.is_numeric_dtype(values) and len(values) > 5
    return _spearman(rank, values) ** 2 if is_measured else 0.0


def _as_ages(values: pd.Series) -> pd.Series:
    """Stages may be written as 'stage 5' or '6b'."""
    if pd.api.types.is_numeric_dtype(values):
        return values
    return values.astype(str).str.extract(r"(-?\d+\.?\d*)")[0].astype(float)


def _spearman(rank: pd.Series, values: pd.Series) -> float:
    """Over the rows that both have; NaN if the values do not vary."""
    values = values[rank.index].astype(float)
    return float(rank.corr(values, "spearman")) if values.nunique() > 1 else np.nan
