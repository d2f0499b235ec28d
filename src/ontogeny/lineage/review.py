"""The review queue: the doubtful places of a lineage, worst first, one entry per event."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import cKDTree
from scipy.special import expit

from ontogeny.lineage.cells import child_counts, follow, predecessors, successors
from ontogeny.lineage.deaths import seem_to_die
from ontogeny.lineage.doubt import division_confidence, inland
from ontogeny.lineage.model import Lineage

LEAST_DOUBT = 0.015
SAME_EVENT = 1.2  # diameters, and frames
EDGE_STAKE = 0.2  # how much a mistake at the edge of the field matters, against one further in
HASTY = 0.4  # of the usual cycle
FAINT = 1.5  # a track's mean score
SUREST_SCORE = 4
RIVAL_SHARE = 0.6  # of a link's doubt: the rest is counted at its rival
# How often each kind of place is wrong, whatever the solver's confidence.
UNEXPLAINED_DOUBT = 0.7
HASTY_DOUBT = 0.6
DOUBT_PER_MISSED_FRAME = 0.05
DEATH_DOUBT = 0.3
REASONS = {
    "rival": "Another link fits nearly as well.",
    "division": "This division is unusual.",
    "short cycle": "This cell divides again too soon after its birth.",
    "start": "This track starts with no mother, away from the edge.",
    "end": "This track ends for no known reason, away from the edge.",
    "death": "This cell shrinks or fades, and is then gone. It is taken to have died.",
    "gap": "This cell was not found for a while before this frame.",
    "faint": "The network is unsure of this whole track. It may not be a cell.",
}


class Places(NamedTuple):
    """All the doubtful places of one kind."""

    kind: str
    cell_id: np.ndarray
    doubt: np.ndarray | float
    stake: np.ndarray | float


def review_queue(lineage: Lineage) -> pd.DataFrame:
    """List the places to check, with the one most worth a look first.

    Parameters
    ----------
    lineage : Lineage

    Returns
    -------
    DataFrame
        With `cell_id`, `t`, `kind`, `reason`, `doubt` (the chance of an error) and `stake` (the
        rows that it would affect).
    """
    queue = pd.concat(pd.DataFrame(places._asdict()) for places in _doubtful_places(lineage))
    queue = queue[queue["doubt"] > LEAST_DOUBT]
    rows = queue["cell_id"].to_numpy(int)
    queue = queue.assign(t=lineage.cells["t"][rows], reason=queue["kind"].map(REASONS))
    worth = queue["doubt"] * queue["stake"] * np.maximum(inland(lineage, rows), EDGE_STAKE)
    order = np.argsort(-worth.to_numpy(), kind="stable")
    queue = queue.iloc[order[_first_of_event(lineage, rows[order])]]
    return queue[["cell_id", "t", "kind", "reason", "doubt", "stake"]].reset_index(drop=True)


def _doubtful_places(lineage: Lineage) -> Iterator[Places]:
    cells = lineage.cells
    parent = np.ascontiguousarray(cells["parent"])
    t = np.ascontiguousarray(cells["t"])
    head = follow(predecessors(parent))
    length = t[follow(successors(parent))] - t[head] + 1
    children = child_counts(parent)
    born = (parent >= 0) & (children[parent] > 1)
    unreviewed = lineage.present & ~cells["reviewed"] & ~cells["checked"]
    open_in = unreviewed & ~cells["link_fixed"]
    open_out = unreviewed & ~cells["closed"]
    doubt_in = 1 - cells["confidence"]
    doubt_out = 1 - cells["end_confidence"]

    starts = np.flatnonzero(open_in & (parent < 0) & (t > lineage.frames[0]))
    yield Places("start", starts, _unexplained(lineage, starts, doubt_in), 4)
    ends = np.flatnonzero(open_out & (children == 0) & (t < lineage.frames[1]))
    died = seem_to_die(lineage, ends)
    yield Places("death", ends[died], DEATH_DOUBT, 4)
    ends = ends[~died]
    yield Places("end", ends, _unexplained(lineage, ends, doubt_out), 4)

    cycled = np.flatnonzero((children > 1) & born[head])
    usual_cycle = max(np.median(one) if len(one) else 0 for one in (length[cycled], length[born]))
    hasty = cycled[open_out[cycled] & (length[cycled] < HASTY * usual_cycle)]
    yield Places("short cycle", hasty, HASTY_DOUBT, length[hasty].clip(2, 10))
    mothers = np.flatnonzero(open_out & (children > 1))
    yield Places("division", mothers, 1 - division_confidence(cells)[mothers], 2)

    gaps = np.flatnonzero(open_in & (parent >= 0) & (t - t[parent] > lineage.stride))
    missed = (t[gaps] - t[parent[gaps]]) / lineage.stride - 1
    gap_doubt = np.maximum(doubt_in[gaps], DOUBT_PER_MISSED_FRAME * missed)
    yield Places("gap", gaps, gap_doubt, 1 + missed / 2)
    rivals = np.flatnonzero(open_in & (parent >= 0) & ~born & (doubt_in > LEAST_DOUBT))
    yield Places("rival", rivals, RIVAL_SHARE * doubt_in[rivals], 2)

    score = np.where(cells["pinned"], np.inf, cells["score"]).clip(-SUREST_SCORE, SUREST_SCORE)
    mean_score = np.bincount(head, score, len(t)) / np.bincount(head, minlength=len(t)).clip(1)
    faint = np.flatnonzero(unreviewed & (head == np.arange(len(t))) & (mean_score < FAINT))
    yield Places("faint", faint, expit(-mean_score[faint] - 0.5), length[faint].clip(1, 30))


def _unexplained(lineage: Lineage, rows: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """Cells come and go at the edge. Elsewhere they seldom do, however sure the solver is."""
    return np.maximum(0.5 * doubt[rows], UNEXPLAINED_DOUBT * inland(lineage, rows))


def _first_of_event(lineage: Lineage, rows: np.ndarray) -> np.ndarray:
    """Which rows have no earlier one close by, in space and time."""
    cells = lineage.cells[rows]
    places = np.c_[cells["t"], cells["position"] * lineage.calibration.aspect / lineage.diameter]
    first = np.ones(len(rows), bool)
    first[cKDTree(places).query_pairs(SAME_EVENT, np.inf, output_type="ndarray")[:, 1]] = False
    return first
