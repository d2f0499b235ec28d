"""Make cells, or a whole lineage, from a table."""

import numpy as np
import pandas as pd

from ontogeny.errors import InputError
from ontogeny.lineage.cells import child_counts, new_cells
from ontogeny.lineage.columns import numeric_columns
from ontogeny.stack import MAX_FRAMES


def cells_from_table(table: pd.DataFrame) -> np.ndarray:
    """Unlinked cells from a table with standard columns."""
    values = numeric_columns(table, [axis for axis in "tzyx" if axis in table])
    t = values[:, 0]
    for row in np.flatnonzero((t != np.rint(t)) | (t < 0) | (t > MAX_FRAMES))[:1]:
        raise InputError(f"In data row {row + 1}, t is {t[row]:g}. It must be a frame number from 0 to {MAX_FRAMES:,}.")
    if np.abs(values[:, 1:]).max(initial=0) > 1e9:
        raise InputError("A position is past the limit of 1e9.")
    return new_cells(t, values[:, 1:])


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
