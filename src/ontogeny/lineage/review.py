"""The review queue: the doubtful places of a lineage, worst first, one entry per event."""

import numpy as np
import pandas as pd
from scipy.spatial import cKDTree

from ontogeny.lineage.cells import child_counts, follow, predecessors, successors
from ontogeny.lineage.model import Lineage

LEAST_DOUBT = 0.05
SAME_EVENT = 1.2  # diameters, and frames
EDGE = 1.2  # diameters from the edge of the field within which cells come and go, half in view
EDGE_STAKE = 0.2  # how much a mistake there matters, against one further in
HASTY = 0.4  # of the usual cycle
FAINT = 1.5  # a track's mean score
# How often each kind of place is wrong, whatever the solver's confidence.
UNEXPLAINED_DOUBT, HASTY_DOUBT, DOUBT_PER_MISSED_FRAME = 0.7, 0.6, 0.05
REASONS = {
    "rival": "Another link fits nearly as well.",
    "division": "This division is unusual.",
    "short cycle": "This cell divides again too soon after its birth.",
    "start": "This track starts with no mother, away from the edge.",
    "end": "This track ends for no known reason, away from the edge.",
    "gap": "This cell was not found for a while before this frame.",
    "faint": "This whole track is faint, and may not be a cell.",
}


def review_queue(lineage: Lineage) -> pd.DataFrame:
    """Columns: `cell_id`, `t`, `kind`, `reason`, `doubt` (the chance of an error), and `stake` (rows that it affects).

    The sum of `doubt` estimates the wrong events that remain.
    """
    cells = lineage.cells
    parent, t = np.ascontiguousarray(cells["parent"]), np.ascontiguousarray(cells["t"])
    head, tail, children = follow(predecessors(parent)), follow(successors(parent)), child_counts(parent)
    length, born = t[tail] - t[head] + 1, (parent >= 0) & (children[parent] > 1)
    open_ = lineage.present & ~cells["reviewed"] & ~cells["checked"]
    way_in, way_out = open_ & ~cells["link_fixed"], open_ & ~cells["closed"]
    doubt_in, doubt_out = 1 - cells["confidence"], 1 - cells["end_confidence"]
    starts = np.flatnonzero(way_in & (parent < 0) & (t > lineage.frames[0]))
    ends = np.flatnonzero(way_out & (children == 0) & (t < lineage.frames[1]))
    mothers = np.flatnonzero(way_out & (children > 1))
    again = np.flatnonzero((children > 1) & born[head])
    waits = length[born]
    usual_cycle = max(np.median(length[again]) if len(again) else 0, np.median(waits) if len(waits) else 0)
    hasty = again[way_out[again] & (length[again] < HASTY * usual_cycle)]
    gaps = np.flatnonzero(way_in & (parent >= 0) & (t - t[parent] > lineage.stride))
    rivals = np.flatnonzero(way_in & (parent >= 0) & ~born & (doubt_in > LEAST_DOUBT))
    score = np.bincount(head, np.where(cells["pinned"], 4, cells["score"].clip(-4, 4)), len(t)) / np.bincount(
        head, minlength=len(t)
    ).clip(1)
    faint = np.flatnonzero(open_ & (head == np.arange(len(t))) & (score < FAINT))
    missed = (t[gaps] - t[parent[gaps]]) / lineage.stride - 1
    found = [
        ("start", starts, _unexplained(lineage, starts, doubt_in), 4),
        ("end", ends, _unexplained(lineage, ends, doubt_out), 4),
        ("short cycle", hasty, np.full(len(hasty), HASTY_DOUBT), length[hasty].clip(2, 10)),
        ("division", mothers, doubt_out[mothers], 2),
        ("gap", gaps, np.maximum(doubt_in[gaps], DOUBT_PER_MISSED_FRAME * missed), 1 + missed / 2),
        ("rival", rivals, 0.6 * doubt_in[rivals], 2),
        ("faint", faint, 1 / (1 + np.exp(score[faint] + 0.5)), length[faint].clip(1, 30)),
    ]
    queue = pd.concat(
        pd.DataFrame(
            {"cell_id": rows, "t": t[rows], "kind": kind, "reason": REASONS[kind], "doubt": doubt, "stake": stake}
        )
        for kind, rows, doubt, stake in found
    )
    queue = queue[queue["doubt"] > LEAST_DOUBT]
    worth = queue["doubt"] * queue["stake"] * np.maximum(_inland(lineage, queue["cell_id"].to_numpy(int)), EDGE_STAKE)
    queue = queue.iloc[np.argsort(-worth.to_numpy(), kind="stable")]
    return queue[_first_of_event(lineage, queue["cell_id"].to_numpy(int))].reset_index(drop=True)


def _unexplained(lineage: Lineage, rows: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """Cells come and go at the edge. Elsewhere they seldom do, however sure the solver is."""
    return np.maximum(0.5 * doubt[rows], UNEXPLAINED_DOUBT * _inland(lineage, rows))


def _inland(lineage: Lineage, rows: np.ndarray) -> np.ndarray:
    return 1 - np.exp(-np.square(lineage.margin(rows).clip(0) / EDGE))


def _first_of_event(lineage: Lineage, rows: np.ndarray) -> np.ndarray:
    cells = lineage.cells[rows]
    places = np.c_[cells["t"], cells["position"] * lineage.calibration.aspect / lineage.diameter]
    first = np.ones(len(rows), bool)
    first[cKDTree(places).query_pairs(SAME_EVENT, np.inf, output_type="ndarray")[:, 1]] = False
    return first
