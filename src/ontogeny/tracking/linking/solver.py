"""Pick the best consistent set of events. Only contested ones go to HiGHS."""

import time

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse.csgraph import connected_components

from ontogeny.progress import Progress, steps
from ontogeny.tracking.linking.beliefs import Beliefs
from ontogeny.tracking.linking.events import Events

DOUBT = 0.003  # events less likely than this are ruled out, and those within it of certain are taken
BATCH = 3000  # variables per call, which bounds the time between chances to cancel
LARGEST = 30_000  # a knot of more variables than this is rounded instead
SECONDS_PER_CALL = 5.0


def solve(events: Events, beliefs: Beliefs, seconds: float, progress: Progress) -> tuple[np.ndarray, np.ndarray, bool]:
    """The chosen events, the dropped cells, and whether time or size forced any rounding."""
    count, deadline = len(events.enter), time.monotonic() + seconds
    likely = np.flatnonzero(beliefs.event > DOUBT)
    droppable = np.flatnonzero(beliefs.drop > DOUBT)
    # Dropping a cell is one more event, which uses up both of its slots: in (row) and out (count + row).
    source, first, second = (rows[likely] for rows in events[:3])
    slots = np.r_[
        np.c_[count + source, first, second], np.c_[count + droppable, droppable, np.full(len(droppable), -1)]
    ]
    idle = np.r_[events.enter, events.leave, 0]
    gain = np.r_[events.weight[likely], events.drop[droppable]] - idle[slots].sum(axis=1)
    belief = np.r_[beliefs.event[likely], beliefs.drop[droppable]]
    users = np.r_[np.bincount(slots[slots >= 0], minlength=2 * count), 0]
    chosen = (users[slots] <= 1).all(axis=1) & (gain > 0)
    contested = np.flatnonzero(~chosen & (gain > 0))
    rounded = False
    for batch in steps(_batches(slots, contested, 2 * count), "Solving", progress):
        remaining = min(deadline - time.monotonic(), SECONDS_PER_CALL)
        best = _optimum(slots[batch], gain[batch], remaining) if remaining > 0 and len(batch) <= LARGEST else None
        rounded |= best is None
        chosen[batch] = _greedy(slots[batch], belief[batch]) if best is None else best
    return likely[chosen[: len(likely)]], droppable[chosen[len(likely) :]], rounded


def _usage(slots: np.ndarray) -> sparse.csr_array:
    """Which variable (column) uses which slot (row)."""
    variable, _ = np.nonzero(slots >= 0)
    used, row = np.unique(slots[slots >= 0], return_inverse=True)
    return sparse.csr_array((np.ones(len(row)), (row, variable)), shape=(len(used), len(slots)))


def _batches(slots: np.ndarray, contested: np.ndarray, slot_count: int) -> list[np.ndarray]:
    """Whole connected knots, gathered until each batch is worth a call."""
    if not len(contested):
        return []
    ends = slots[contested]
    hub, other = np.repeat(ends[:, 0], 2), ends[:, 1:].ravel()
    joins = sparse.coo_array((np.ones((other >= 0).sum()), (hub[other >= 0], other[other >= 0])), (slot_count,) * 2)
    knot = connected_components(joins, directed=False)[1][ends[:, 0]]
    order = np.argsort(knot, kind="stable")
    batch = np.searchsorted(knot[order], knot[order]) // BATCH
    return np.split(contested[order], np.flatnonzero(np.diff(batch)) + 1)


def _optimum(slots: np.ndarray, gain: np.ndarray, seconds: float) -> np.ndarray | None:
    """Solve the relaxation; then, as integers, only the knots that came out fractional."""

    def run(rows: np.ndarray, whole: bool) -> np.ndarray | None:
        once = LinearConstraint(_usage(slots[rows]), ub=1)
        options = {"time_limit": seconds, "presolve": whole}
        return milp(-gain[rows], constraints=once, integrality=int(whole), bounds=Bounds(0, 1), options=options).x

    share = run(np.arange(len(gain)), False)
    if share is None:
        return None
    fractional = np.abs(share - share.round()) > 1e-6
    if fractional.any():
        usage = _usage(slots)
        knot = connected_components(usage.T @ usage, directed=False)[1]
        rows = np.flatnonzero(np.isin(knot, knot[fractional]))
        if (whole := run(rows, True)) is None:
            return None
        share[rows] = whole
    return share > 0.5


def _greedy(slots: np.ndarray, belief: np.ndarray) -> np.ndarray:
    chosen, taken = np.zeros(len(slots), bool), set[int]()
    for variable in np.argsort(-belief, kind="stable"):
        wanted = set(slots[variable].tolist()) - {-1}
        if taken.isdisjoint(wanted):
            chosen[variable] = True
            taken |= wanted
    return chosen
