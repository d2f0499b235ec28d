"""The columns of a table of cells, under whatever names other programs give them."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ontogeny.errors import InputError

SYNONYMS = {  # best first
    "t": ("frame", "t", "timepoint", "time_point", "time", "position_t"),
    "z": ("z", "position_z", "centroid_z", "center_z"),
    "y": ("y", "position_y", "centroid_y", "center_y", "ym"),
    "x": ("x", "position_x", "centroid_x", "center_x", "xm"),
    "track_id": ("track_id", "trackid", "track", "tracklet_id", "particle"),
    "parent_track_id": ("parent_track_id", "parent_track", "parent_id", "parent", "mother"),
}
DERIVED = {"lineage_id", "interpolated", "confidence", "cell_id", "edited", "speed", "unit", "time", "time_unit"}


def plain_name(name: object) -> str:
    """Lower case, with no unit in brackets."""
    return re.sub(r"[\s\-]+", "_", re.sub(r"[(\[].*", "", str(name)).strip().lower())


def standard_columns(table: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Points must be a DataFrame with columns t, y and x, not {type(table).__name__}.")
    plain = {plain_name(column): column for column in reversed(table.columns)}
    names = {
        plain[found]: ours for ours, all_ in SYNONYMS.items() if (found := next((n for n in all_ if n in plain), ""))
    }
    for prefix in ("axis_", "centroid_"):  # napari and scikit-image number their axes
        numbered = sorted(name for name in plain if re.fullmatch(prefix + r"\d", name))
        if "x" not in names.values() and 1 < len(numbered) < 5:
            lead = [] if "t" in names.values() else ["t"]
            names |= dict(zip(map(plain.__getitem__, numbered), lead + list("zyx"[len(lead) - len(numbered) :])))
    table = table.drop(columns=[ours for ours in names.values() if ours in table and ours not in names]).rename(
        columns=names
    )
    missing = [column for column in "tyx" if column not in table]
    if missing:
        raise InputError(
            f"The table has no column {' or '.join(missing)}; it has {', '.join(map(str, table.columns))}."
        )
    return table.reset_index(drop=True)


def numeric_columns(table: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    values = table[list(columns)].apply(pd.to_numeric, errors="coerce").to_numpy(float)
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        given = table[columns[column]].iloc[row]
        problem = "is empty" if pd.isna(given) else f"is '{given}', which is not a number"
        raise InputError(f"In data row {row + 1}, {columns[column]} {problem}.")
    return values


def extra_columns(table: pd.DataFrame) -> pd.DataFrame:
    """The columns that are carried along as they are."""
    ours = {*SYNONYMS, *DERIVED, *(f"{axis}_calibrated" for axis in "zyx")}
    return table[[column for column in table if column not in ours]]
