"""Join a sample sheet to an ordering, and check the order against it."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ontogeny.errors import InputError
from ontogeny.ordering.result import Ordering

AGE_COLUMN = re.compile(r"stage|expert|time|(?<![a-z])(rank|order|age|hpf)", re.IGNORECASE)
KEYS = ("name", "file", "filename", "file_name", "image", "input", "index")  # columns that say which image a row is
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


def match_rows(names: Sequence[str], sheet: pd.DataFrame) -> pd.DataFrame:
    """The sheet's row for each name, blank where it has none. Letter case, folders and extensions are ignored."""
    key = next((c for c in KEYS if c in sheet), None)
    if key is None:
        raise InputError(f"The sheet needs a column 'name' or 'index'; it has {', '.join(map(str, sheet.columns))}.")
    sheet = sheet[sheet[key].notna()]
    ours = [str(index) for index in range(len(names))] if key == "index" else list(names)
    theirs = [f"{value:g}" if isinstance(value, float) else str(value).strip() for value in sheet[key]]
    if not set(theirs) <= set(ours):
        ours, theirs = [_plain(name) for name in ours], [_plain(name) for name in theirs]
    twice = pd.Series(theirs)[pd.Series(theirs).duplicated()]
    if len(twice):
        raise InputError(f"The sheet lists '{twice.iloc[0]}' twice.")
    if not set(ours) & set(theirs):
        raise InputError(f"No {key} in the sheet matches: it has '{next(iter(theirs), '')}', the images '{ours[0]}'.")
    if key == "index" and not set(theirs) <= set(ours):
        raise InputError(f"There is no image {min(set(theirs) - set(ours))}: indices run from 0 to {len(ours) - 1}.")
    matched = sheet.drop(columns=key).set_axis(theirs).reindex(ours).reset_index(drop=True)
    matched.attrs["unmatched"] = sorted(set(theirs) - set(ours))
    return matched


def _plain(name: str) -> str:
    base = re.split(r"[/\\]", unicodedata.normalize("NFKC", name))[-1]
    return re.sub(r"(\.ome)?\.(tiff?|png|jpe?g|czi|nd2|lif|zarr)$", "", base.casefold())


def _as_numbers(values: pd.Series) -> pd.Series:
    """Stages may be written as 'stage 5' or '6b'."""
    if pd.api.types.is_numeric_dtype(values):
        return values
    return values.astype(str).str.extract(r"(-?\d+\.?\d*)")[0].astype(float)


def _spearman(rank: pd.Series, values: pd.Series) -> float:
    known = values.notna()
    return float(rank[known].rank().corr(values[known].rank())) if values.nunique() > 1 else np.nan
