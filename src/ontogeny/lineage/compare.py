"""Score a lineage against a reference."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ontogeny.lineage.build import cells_from_table, link_tracks
from ontogeny.lineage.cells import child_counts, follow, predecessors
from ontogeny.lineage.columns import standard_columns
from ontogeny.lineage.model import Lineage
from ontogeny.lineage.tables import tracks_table

TOO_FAR = 1e9
FIRST_FRAMES = 3  # of a daughter, by which she is recognised


class Scores(NamedTuple):
    count_error: float  # mean over frames of |found - true| / true (Jachowski and Ranganath)
    position_error: float  # mean over frames of the mean distance between paired cells, in pixels
    detection_f1: float
    link_errors: int  # missed plus false links
    link_f1: float
    division_f1: float  # the same mother and daughters, within one frame; NaN if there are none

    def __str__(self) -> str:
        parts = (f"{name.replace('_', ' ')} {value:.4g}" for name, value in self._asdict().items())
        return ", ".join(parts) + "."


def compare_lineages(
    result: Lineage | pd.DataFrame,
    reference: Lineage | pd.DataFrame,
    *,
    radius: float,
    region: tuple[float, float, float, float] | None = None,
) -> Scores:
    """Score detections, links and divisions against a reference.

    Parameters
    ----------
    result, reference : Lineage or DataFrame
        A table has the columns t, [z,] y, x, track_id and parent_track_id.
    radius : float
        Cells are paired frame by frame, one to one, within this many pixels.
    region : tuple of float, optional
        Top, left, bottom and right of what the reference covers. Unpaired cells outside it, and
        their links, do not count.

    Returns
    -------
    Scores
        With `count_error`, `position_error`, `detection_f1`, `link_errors`, `link_f1` and
        `division_f1`. A missed or false cell inside a track is one link error.
    """
    ours = as_cells(result)
    true = as_cells(reference)
    partner, distance = pair_cells(ours, true, radius)
    paired = partner >= 0
    counted = paired | _inside(ours, region)
    ours["parent"][~counted | ~counted[ours["parent"]]] = -1

    true_counts = pd.Series(true["t"]).value_counts()
    counts = pd.Series(ours["t"][counted]).value_counts().reindex(true_counts.index, fill_value=0)
    right = int(right_links(ours, true, partner).sum())
    links = int((ours["parent"] >= 0).sum() + (true["parent"] >= 0).sum())
    return Scores(
        count_error=float(((counts - true_counts).abs() / true_counts).mean()),
        position_error=float(pd.Series(distance[paired]).groupby(ours["t"][paired]).mean().mean()),
        detection_f1=_f1(int(paired.sum()), int(counted.sum()) + len(true)),
        link_errors=links - 2 * right,
        link_f1=_f1(right, links),
        division_f1=_division_f1(ours, true, partner),
    )


def as_cells(source: Lineage | pd.DataFrame) -> np.ndarray:
    """One cell for each row of the table, gaps included."""
    table = tracks_table(source) if isinstance(source, Lineage) else standard_columns(source)
    cells = cells_from_table(table)
    link_tracks(cells, table)
    return cells


def _inside(cells: np.ndarray, region: tuple[float, float, float, float] | None) -> np.ndarray:
    if region is None:
        return np.ones(len(cells), bool)
    place = cells["position"][:, 1:]
    return np.asarray(((place >= region[:2]) & (place <= region[2:])).all(axis=1))


def pair_cells(ours: np.ndarray, true: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """Each of our cells' true partner, or -1; and the distance to it."""
    partner = np.full(len(ours), -1)
    distance = np.zeros(len(ours))
    true_rows = pd.Series(true["t"]).groupby(true["t"]).indices
    for t, rows in pd.Series(ours["t"]).groupby(ours["t"]).indices.items():
        if t in true_rows:
            apart = cdist(ours["position"][rows], true["position"][true_rows[t]])
            i, j = linear_sum_assignment(np.where(apart <= radius, apart, TOO_FAR))
            near = apart[i, j] <= radius
            partner[rows[i[near]]] = true_rows[t][j[near]]
            distance[rows[i[near]]] = apart[i, j][near]
    return partner, distance


def right_links(ours: np.ndarray, true: np.ndarray, partner: np.ndarray) -> np.ndarray:
    """Which of our cells come from the same paired cell as their partners do."""
    is_found = np.isin(np.arange(len(true)), partner)
    ancestor = nearest_kept(ours["parent"], partner >= 0)
    true_ancestor = np.r_[nearest_kept(true["parent"], is_found), -1][partner]
    return (partner >= 0) & (ancestor >= 0) & (partner[ancestor] == true_ancestor)


def nearest_kept(parent: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Each row's nearest ancestor among `kept`, so that a missed cell costs one link, not three."""
    landing = follow(np.where(kept, -1, parent))[parent]
    return np.where((parent >= 0) & kept[landing], landing, -1)


def _division_f1(ours: np.ndarray, true: np.ndarray, partner: np.ndarray) -> float:
    head = follow(predecessors(ours["parent"]))
    true_head = follow(predecessors(true["parent"]))
    is_young = (ours["parent"][head] >= 0) & (ours["t"] - ours["t"][head] < FIRST_FRAMES)
    rows = np.flatnonzero(is_young & (partner >= 0))
    seen = pd.DataFrame({"daughter": head[rows], "true_daughter": true_head[partner[rows]]})
    seen["mother"] = ours["parent"][seen["daughter"]]
    seen["true_mother"] = true["parent"][seen["true_daughter"]]
    on_time = np.abs(ours["t"][seen["mother"]] - true["t"][seen["true_mother"]]) <= 1
    seen = seen[(seen["true_mother"] >= 0) & on_time]
    has_both = (seen.groupby(["mother", "true_mother"]).nunique() > 1).all(axis=1)
    right = has_both[has_both].index.get_level_values("true_mother").nunique()
    return _f1(right, sum(int((child_counts(cells["parent"]) > 1).sum()) for cells in (ours, true)))


def _f1(right: int, total: int) -> float:
    return 2 * right / total if total else np.nan
