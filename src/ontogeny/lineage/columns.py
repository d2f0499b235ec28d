"""The columns of a table of cells, under whatever names other programs give them."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from ontogeny.errors import InputError


def _coordinate(axis: str) -> tuple[str, ...]:
    prefixes = ("position", "centroid", "center", "centre", "location_center", "areashape_center")
    return (axis, *(f"{prefix}_{axis}" for prefix in prefixes), f"{axis}m")


SYNONYMS = {  # best first
    "t": ("frame", "t", "timepoint", "time_point", "imagenumber", "slice", "time", "position_t"),
    "z": _coordinate("z"),
    "y": _coordinate("y"),
    "x": _coordinate("x"),
    "track_id": ("track_id", "trackid", "track", "tracklet_id", "particle"),
    "parent_track_id": ("parent_track_id", "parent_track", "parent_id", "parent", "mother"),
}
# What tracks.csv works out from the lineage itself.
OUR_NUMBERS = (
    *("lineage_id", "confidence", "cell_id", "speed", "time", "area", "volume"),
    *("perimeter", "circularity", "aspect_ratio"),
    *(f"{axis}_calibrated" for axis in "zyx"),
    *(f"stage_{axis}" for axis in "zyx"),
)
DERIVED = (*OUR_NUMBERS, "interpolated", "edited", "unit", "time_unit")


def plain_name(name: object) -> str:
    """Lower case, with underscores, and no unit in brackets."""
    return re.sub(r"[\s\-]+", "_", re.sub(r"[(\[].*", "", str(name)).strip().lower())


def standard_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Rename the columns that `SYNONYMS` knows, and count frames and slices from 0.

    The result's `attrs["may_be_calibrated"]` says that the table's program gives positions in the
    movie's own unit of length, where the movie has one.
    """
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            f"Points must be a DataFrame with columns t, y and x, not {type(table).__name__}."
        )
    if "may_be_calibrated" in table.attrs and set("tyx") <= set(table):
        return table.reset_index(drop=True)  # it has been through here
    theirs = {plain_name(column): column for column in reversed(table.columns)}
    found = _find_columns(theirs)
    missing = [column for column in "tyx" if column not in found]
    if missing:
        columns = ", ".join(map(str, table.columns))
        raise InputError(f"The table has no column {' or '.join(missing)}; it has {columns}.")

    from_fiji = _is_from_fiji(table, found)
    if from_fiji and found["t"] == "frame" and "slice" in theirs and "z" not in found:
        found["z"] = "slice"
    renaming = {theirs[name]: ours for ours, name in found.items()}
    renaming |= {c: f"{c}_input" for c in table if c in found and c not in renaming}
    standard = table.rename(columns=renaming).reset_index(drop=True)
    for axis in "tz":
        name = found.get(axis)
        if name in ("imagenumber", "slice") or (from_fiji and name == "frame"):
            numbers = numeric_columns(standard, [axis]).ravel()
            standard[axis] = numbers - 1 if numbers.min(initial=1) >= 1 else numbers
    standard.attrs = table.attrs | {"may_be_calibrated": from_fiji or found["x"] == "position_x"}
    return standard


def _find_columns(theirs: dict[str, object]) -> dict[str, str]:
    """For each of our names, the plain name of the column that serves."""
    found = {}
    for ours, names in SYNONYMS.items():
        if name := next((name for name in names if name in theirs), None):
            found[ours] = name
    if found.get("t") == "slice" and "time" in theirs:
        found |= {"t": "time", "z": found.get("z", "slice")}
    for prefix in ("axis_", "centroid_"):  # napari and scikit-image number their axes
        numbered = sorted(name for name in theirs if re.fullmatch(prefix + r"\d", name))
        if "x" not in found and 1 < len(numbered) < 5:
            lead = [] if "t" in found else ["t"]
            found |= dict(zip([*lead, *"zyx"[len(lead) - len(numbered) :]], numbered))
    return found


def _is_from_fiji(table: pd.DataFrame, found: dict[str, str]) -> bool:
    """Fiji's Results table has Slice or Frame, which count from 1, as its rows do."""
    if found["x"] not in ("x", "xm") or found["t"] not in ("slice", "frame"):
        return False
    has_slice = any(plain_name(column) == "slice" for column in table)
    return has_slice or ("Frame" in table and bool(table.attrs.get("counts_rows_from_one")))


def numeric_columns(table: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """The columns as floats (rows, columns), or an error that names the first bad value."""
    values = (
        table[list(columns)].apply(pd.to_numeric, errors="coerce").to_numpy(float, na_value=np.nan)
    )
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        given = table[columns[column]].iloc[row]
        problem = "is empty" if pd.isna(given) else f"is '{given}', which is not a number"
        raise InputError(f"In data row {row + 1}, {columns[column]} {problem}.")
    return values


def is_ours(table: pd.DataFrame) -> bool:
    """Whether this is a tracks.csv that we wrote."""
    return {"track_id", "interpolated", "x_calibrated", "unit", "time", "time_unit"} <= set(table)


def extra_columns(table: pd.DataFrame) -> pd.DataFrame:
    """The user's own columns, which are carried along as they are."""
    ours = {"t", "z", "y", "x"}
    if {"interpolated", "x_calibrated", "time_unit"} <= set(table):
        ours |= set(DERIVED)
    extras = table[[column for column in table if column not in ours]]
    extras.attrs = {}
    return extras


def apart_from(
    taken: Iterable[object], theirs: pd.DataFrame, suffix: str = "_input"
) -> pd.DataFrame:
    """A user's columns, with a suffix on each whose name is taken."""
    taken = set(taken)
    names: list[object] = []
    for column in theirs.columns:
        name = column
        while name in taken or name in names or (name != column and name in theirs.columns):
            name = f"{name}{suffix}"
        names.append(name)
    return theirs.set_axis(names, axis=1)
