"""Make cells, and their links, from a table."""

import numpy as np
import pandas as pd

from ontogeny.errors import InputError
from ontogeny.lineage.cells import child_counts, new_cells
from ontogeny.lineage.columns import numeric_columns
from ontogeny.stack import MAX_FRAMES

MAX_POSITION = 1e9
MOST_LISTED = 20  # in a report of links that were left out


def cells_from_table(table: pd.DataFrame) -> np.ndarray:
    """Unlinked cells from a table with standard columns."""
    values = numeric_columns(table, [axis for axis in "tzyx" if axis in table])
    t = values[:, 0]
    position = values[:, 1:]
    no_frame = np.flatnonzero((t != np.rint(t)) | (t < 0) | (t > MAX_FRAMES))
    if len(no_frame):
        raise InputError(
            f"In data row {no_frame[0] + 1}, t is {t[no_frame[0]]:g}. "
            f"It must be a frame number from 0 to {MAX_FRAMES:,}."
        )
    if np.abs(position).max(initial=0) > MAX_POSITION:
        raise InputError(f"A position is past the limit of {MAX_POSITION:g}.")
    return new_cells(t, position)


def link_cells(cells: np.ndarray, edges: np.ndarray) -> tuple[str, ...]:
    """Set `parent` from (M, 2) pairs of rows. Returns notes on links that a lineage cannot hold."""
    t = cells["t"]
    backwards = t[edges[:, 0]] > t[edges[:, 1]]
    edges = np.unique(np.where(backwards[:, None], edges[:, ::-1], edges), axis=0)
    same_frame = t[edges[:, 0]] == t[edges[:, 1]]
    earlier, later = edges[~same_frame].T
    # A cell with several parents keeps the nearest.
    length = np.linalg.norm(cells["position"][earlier] - cells["position"][later], axis=1)
    shortest_first = np.argsort(length, kind="stable")
    kept = shortest_first[np.unique(later[shortest_first], return_index=True)[1]]
    cells["parent"][later[kept]] = earlier[kept]
    problems = {
        "merge into a cell that has a nearer parent": np.delete(later, kept),
        "join cells in the same frame": edges[same_frame, 1],
    }
    return tuple(_left_out(cells[rows], what) for what, rows in problems.items() if len(rows))


def _left_out(ends: np.ndarray, what: str) -> str:
    places = [
        f"t={cell['t']} y={cell['position'][1]:.1f} x={cell['position'][2]:.1f}"
        for cell in ends[:MOST_LISTED]
    ]
    return f"{len(ends)} links {what}, and were left out: at {'; '.join(places)}"


def link_tracks(cells: np.ndarray, table: pd.DataFrame) -> tuple[str, ...]:
    """Set links and ids from `track_id` and `parent_track_id`. A row with no id stands alone."""
    track, mother = _track_numbers(table)
    t = cells["t"]
    rows = np.lexsort((t, track))
    rows = rows[track[rows] > 0]
    steps = np.c_[rows[:-1], rows[1:]][track[rows[:-1]] == track[rows[1:]]]
    twice = steps[t[steps[:, 0]] == t[steps[:, 1]], 1]
    if len(twice):
        name = table["track_id"].iloc[twice[0]]
        raise InputError(f"Track {name} has two rows in frame {t[twice[0]]}.")

    first = rows[np.diff(track[rows], prepend=-1) != 0]
    last = rows[np.diff(track[rows], append=-1) != 0]
    mothers = pd.Series(mother).groupby(track).max().reindex(track[first]).to_numpy()
    has_mother = (mothers > 0) & (mothers != track[first])  # btrack's founders name themselves
    her_end = pd.Series(last, track[last]).reindex(mothers, fill_value=-1).to_numpy()
    fits = has_mother & (her_end >= 0) & (t[her_end] < t[first])
    notes = link_cells(cells, np.r_[steps, np.c_[her_end, first][fits]])
    cells["track_id"] = track
    cells["only_daughter"][first[fits]] = child_counts(cells["parent"])[her_end[fits]] == 1

    orphans = table["track_id"].iloc[first[has_mother & ~fits][:MOST_LISTED]]
    if orphans.empty:
        return notes
    lost = "The mothers of these tracks are missing, or end too late, so they were not linked"
    return (*notes, f"{lost}: {', '.join(map(str, orphans))}.")


def _track_numbers(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Track and mother as whole numbers from 1, with 0 for none. Ids that are such stay."""
    both = table.reindex(columns=["track_id", "parent_track_id"])
    given = pd.concat([both["track_id"], both["parent_track_id"]], ignore_index=True)
    numbers = pd.to_numeric(given, errors="coerce").astype(float)
    given = given.mask(given.isin(["None", "null", "NULL", "NA", "nan"]))
    are_words = numbers.isna().sum() > given.isna().sum()
    if are_words or (numbers.dropna() % 1).any() or numbers.max() > 2**53:
        names = given.astype(str).where(given.notna())
        known = pd.Index(names[: len(table)].dropna().unique())
        track, mother = np.split(known.get_indexer(names) + 1, 2)
        return track, mother
    track, mother = np.split(numbers.fillna(-1).to_numpy(np.int64), 2)
    if not (track == 0).any():
        return track.clip(0), mother.clip(0)
    # Tracks count from 0. A mother of 0 is then a real one only if "none" is written another way.
    is_real = (mother > 0) | (mother < 0).any()
    return (track + 1).clip(0), np.where(is_real, mother + 1, 0).clip(0)
