"""Check an order against a sample sheet, and against brightness."""

import re

import numpy as np
import pandas as pd

from ontogeny.ordering.result import Ordering

AGE_COLUMN = re.compile(r"stage|expert|time|(?<![a-z])(rank|order|age|hpf)", re.IGNORECASE)
SUSPECT_RHO = 0.7


def check_against(ordering: Ordering, sheet: pd.DataFrame | None = None) -> tuple[dict[str, float], list[str]]:
    """Spearman's rho with each column of stages in `sheet`, and warnings where the order follows something else.

    `sheet` has one row per image, in input order, as `match_rows` gives it.
    """
    table = ordering.table
    counted = ~(table["excluded"] | table["outlier"])
    agreements, warnings = {}, []
    brightness = _spearman(table["rank"][counted], table["brightness"][counted])
    if ordering.settings.brightness != "signal" and abs(brightness) > SUSPECT_RHO:
        warnings.append(
            f"The order follows overall brightness (rho {abs(brightness):.2f}). Check that this is biology."
        )
    if sheet is not None and (missing := int(sheet.isna().all(axis=1).sum())):
        warnings.append(f"The sample sheet has nothing for {missing} of the {len(sheet)} images. Check its names.")
    for name, column in {} if sheet is None else sheet.items():
        known = counted & column.notna()
        rank, values = table["rank"][known], column[known]
        if AGE_COLUMN.search(str(name)):
            rho = _spearman(rank, _as_numbers(values))
            agreements[str(name)] = rho if ordering.direction_known else abs(rho)
        elif 1 < values.nunique() <= len(values) / 3:
            explained = float(rank.groupby(values).transform("mean").var() / rank.var())
            if explained > SUSPECT_RHO**2:
                warnings.append(f"The order largely follows '{name}', which explains {explained:.0%} of the ranks.")
    return {name: rho for name, rho in agreements.items() if np.isfinite(rho)}, warnings


def _as_numbers(values: pd.Series) -> pd.Series:
    """Stages may be written as 'stage 5' or '6b'."""
    if pd.api.types.is_numeric_dtype(values):
        return values
    return values.astype(str).str.extract(r"(-?\d+\.?\d*)")[0].astype(float)


def _spearman(rank: pd.Series, values: pd.Series) -> float:
    known = values.notna()
    return float(rank[known].rank().corr(values[known].rank())) if values.nunique() > 1 else np.nan
