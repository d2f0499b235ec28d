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


class Scores(NamedTuple):
    count_error: float  # mean over frames of |found - true| / true (Jachowski and Ranganath)
    position_error: float  # mean over frames of the mean distance between paired cells, in pixels
    detection_f1: float
    link_errors: int  # missed plus false links
    link_f1: float
    division_f1: float  # the same mother and daughters, within one frame; NaN if neither has a division

    def __str__(self) -> str:
        return ", ".join(f"{name.replace('_', ' ')} {value:.4g}" for name, value in self._asdict().items()) + "."


def compare_lineages(result: Lineage | pd.DataFrame, reference: Lineage | pd.DataFrame, *, radius: float) -> Scores:
    """Cells are paired frame by frame, one to one, within `radius` pixels. Tables have the columns of tracks.csv."""
    ours, true = _as_cells(result), _as_cells(reference)
    partner, distance = _pair(ours, true, radius)
    paired = partner >= 0
    true_counts = pd.Series(true["t"]).value_counts()
    counts = pd.Series(ours["t"]).value_counts().reindex(true_counts.index, fill_value=0)
    ancestor = _nearest_kept(ours["parent"], paired)[paired]
    true_ancestor = _nearest_kept(true["parent"], np.isin(np.arange(len(true)), partner))[partner[paired]]
    right = int(((ancestor >= 0) & (partner[ancestor] == true_ancestor)).sum())
    links = int((ours["parent"] >= 0).sum() + (true["parent"] >= 0).sum())
    return Scores(
        float(((counts - true_counts).abs() / true_counts).mean()),
        float(pd.Series(distance[paired]).groupby(ours["t"][paired]).mean().mean()),
        _f1(int(paired.sum()), len(ours) + len(true)),
        links - 2 * right,
        _f1(right, links),
        _division_f1(ours, true, partner),
    )


def _as_cells(source: Lineage | pd.DataFrame) -> np.ndarray:
    table = tracks_table(source) if isinstance(source, Lineage) else standard_columns(source)
    cells = cells_from_table(table)
    link_tracks(cells, table)
    return cells


def _pair(ours: np.ndarray, true: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    partner, distance = np.full(len(ours), -1), np.zeros(len(ours))
    true_rows = pd.Series(true["t"]).groupby(true["t"]).indices
    for t, rows in pd.Series(ours["t"]).groupby(ours["t"]).indices.items():
        if t in true_rows:
            apart = cdist(ours["position"][rows], true["position"][true_rows[t]])
            i, j = linear_sum_assignment(np.where(apart <= radius, apart, 1e9))
            i, j = i[apart[i, j] <= radius], j[apart[i, j] <= radius]
            partner[rows[i]], distance[rows[i]] = true_rows[t][j], apart[i, j]
    return partner, distance


def _nearest_kept(parent: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Each row's nearest ancestor among `kept`, so that one missed cell costs one link and not three."""
    landing = follow(np.where(kept, -1, parent))[parent]
    return np.where((parent >= 0) & kept[landing], landing, -1)


def _division_f1(ours: np.ndarray, true: np.ndarray, partner: np.ndarray) -> float:
    head, true_head = follow(predecessors(ours["parent"])), follow(predecessors(true["parent"]))
    # Each daughter is known by the true mother of the cells in her first three frames.
    rows = np.flatnonzero((ours["parent"][head] >= 0) & (ours["t"] - ours["t"][head] < 3) & (partner >= 0))
    mother, true_daughter = ours["parent"][head[rows]], true_head[partner[rows]]
    seen = pd.DataFrame({"mother": mother, "true": true["parent"][true_daughter], "a": head[rows], "b": true_daughter})
    seen = seen[(seen["true"] >= 0) & (np.abs(ours["t"][mother] - true["t"][seen["true"]]) <= 1)]
    both = (seen.groupby(["mother", "true"]).nunique() > 1).all(axis=1)
    total = sum(int((child_counts(cells["parent"]) > 1).sum()) for cells in (ours, true))
    return _f1(both[both].index.get_level_values("true").nunique(), total)


def _f1(right: int, total: int) -> float:
    return 2 * right / total if total else np.nan
