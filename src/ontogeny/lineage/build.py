"""Make cells, or a whole lineage, from a table."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ontogeny.errors import InputError
from ontogeny.lineage.cells import child_counts, new_cells
from ontogeny.stack import MAX_FRAMES

# Names that other programs give our columns, best first.
SYNONYMS = {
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


def cells_from_table(table: pd.DataFrame) -> np.ndarray:
    """Unlinked cells from a table with standard columns."""
    values = numeric_columns(table, [axis for axis in "tzyx" if axis in table])
    t = values[:, 0]
    for row in np.flatnonzero((t != np.rint(t)) | (t < 0) | (t > MAX_FRAMES))[:1]:
        raise InputError(f"In data row {row + 1}, t is {t[row]:g}. It must be a frame number from 0 to {MAX_FRAMES:,}.")
    if np.abs(values[:, 1:]).max(initial=0) > 1e9:
        raise InputError("A position is past the limit of 1e9.")
    return new_cells(t, values[:, 1:])


def extra_columns(table: pd.DataFrame) -> pd.DataFrame:
    """The columns that are carried along as they are."""
    ours = {*SYNONYMS, *DERIVED, *(f"{axis}_calibrated" for axis in "zyx")}
    return table[[column for column in table if column not in ours]]


def link_cells(cells: np.ndarray, edges: np.ndarray) -> tuple[str, ...]:
    """Set `parent` from (M, 2) pairs of rows. Returns a report of every link that a lineage cannot hold."""
    t = cells["t"]
    edges = np.unique(np.where((t[edges[:, 0]] > t[edges[:, 1]])[:, None], edges[:, ::-1], edges), axis=0)
    level = t[edges[:, 0]] == t[edges[:, 1]]
    onward = edges[~level]
    length = np.linalg.norm(cells["position"][onward[:, 0]] - cells["position"][onward[:, 1]], axis=1)
    onward = onward[np.argsort(length, kind="stable")]
    kept = np.unique(onward[:, 1], return_index=True)[1]
    cells["parent"][onward[kept, 1]] = onward[kept, 0]
    problems = (
        (np.delete(onward[:, 1], kept), "links merge into a cell that has a nearer parent"),
        (edges[level, 1], "links join cells in the same frame"),
    )
    return tuple(
        f"{len(rows)} {what}, and were left out: at "
        + "; ".join(
            f"t={t[row]} y={cells['position'][row, 1]:.1f} x={cells['position'][row, 2]:.1f}" for row in rows[:20]
        )
        for rows, what in problems
        if len(rows)
    )


def link_tracks(cells: np.ndarray, table: pd.DataFrame) -> tuple[str, ...]:
    """Set links and ids from a table's `track_id` and `parent_track_id`. A row with no id stands alone."""
    track, mother = _track_numbers(table)
    rows = np.lexsort((cells["t"], track))
    rows = rows[track[rows] > 0]
    same = track[rows[1:]] == track[rows[:-1]]
    for row in rows[1:][same & (np.diff(cells["t"][rows]) == 0)][:1]:
        raise InputError(f"Track {table['track_id'].iloc[row]} has two rows in frame {cells['t'][row]}.")
    first, last = rows[np.r_[True, ~same][: len(rows)]], rows[np.r_[~same, True][: len(rows)]]
    wanted = pd.Series(mother).groupby(track).max().reindex(track[first]).to_numpy()
    named = (wanted > 0) & (wanted != track[first])
    source = pd.Series(last, track[last]).reindex(wanted, fill_value=-1).to_numpy()
    fits = named & (source >= 0) & (cells["t"][source] < cells["t"][first])
    notes = link_cells(cells, np.r_[np.c_[rows[:-1], rows[1:]][same], np.c_[source, first][fits]])
    cells["track_id"] = track
    cells["only_daughter"][first[fits]] = child_counts(cells["parent"])[source[fits]] == 1
    orphans = ", ".join(map(str, table["track_id"].iloc[first[named & ~fits][:20]]))
    lost = f"The mothers of these tracks are missing, or end too late, so they were not linked: {orphans}."
    return (*notes, lost) if orphans else notes


def _track_numbers(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Track and mother as whole numbers from 1, with 0 for none. Ids that are such numbers already stay."""
    given = pd.concat([table["track_id"], table.get("parent_track_id", table["track_id"].map({}))], ignore_index=True)
    numbers = pd.to_numeric(given, errors="coerce")
    if numbers.isna().sum() > given.isna().sum() or (numbers.dropna() % 1).any() or numbers.max() > 2**53:
        names = given.astype(str).where(given.notna())
        track, mother = np.split(pd.Index(names[: len(table)].dropna().unique()).get_indexer(names) + 1, 2)
        return track, mother
    track, mother = np.split(numbers.fillna(-1).to_numpy(np.int64), 2)
    # Where tracks count from 0, a mother of 0 is a real one only if "none" is written some other way.
    if (track == 0).any():
        return (track + 1).clip(0), np.where((mother > 0) | (mother < 0).any(), mother + 1, 0).clip(0)
    return track.clip(0), mother.clip(0)
