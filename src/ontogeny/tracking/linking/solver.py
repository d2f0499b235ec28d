"""Pick the best consistent set of events. Only contested ones go to HiGHS.

Each cell has two slots, its way in and its way out, and each event uses two or three slots. The
problem is to maximise the events' summed gain while no slot is used twice. A knot is a set of
events that are connected through their slots.
"""

import time
from enum import Enum, auto
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse.csgraph import connected_components

from ontogeny.progress import Progress, steps
from ontogeny.tracking.linking.beliefs import Beliefs
from ontogeny.tracking.linking.events import Events

DOUBT = 0.003  # events less likely than this are ruled out
BATCH = 3000  # events per call, which bounds the time between chances to cancel
LARGEST = 30_000  # a knot of more events than this is rounded instead
SECONDS_PER_CALL = 5.0


class Limit(Enum):
    """Why some knot was not solved exactly."""

    TIME = auto()  # the user's own limit
    SIZE = auto()  # one of the two fixed ones


def solve(
    events: Events, beliefs: Beliefs, seconds: float, progress: Progress
) -> tuple[np.ndarray, np.ndarray, frozenset[Limit]]:
    """The chosen events, the dropped cells, and the limits that were met."""
    count = len(events.enter)
    deadline = time.monotonic() + seconds
    likely = np.flatnonzero(beliefs.event > DOUBT)
    droppable = np.flatnonzero(beliefs.drop > DOUBT)
    # A cell's way in is slot `row`, and its way out `count + row`. Dropping it uses both.
    links = np.c_[count + events.source[likely], events.first[likely], events.second[likely]]
    drops = np.c_[count + droppable, droppable, np.full(len(droppable), -1)]
    slots = np.r_[links, drops]
    if_unused = np.r_[events.enter, events.leave, 0]
    gain = np.r_[events.weight[likely], events.drop[droppable]] - if_unused[slots].sum(axis=1)
    belief = np.r_[beliefs.event[likely], beliefs.drop[droppable]]
    users = np.r_[np.bincount(slots[slots >= 0], minlength=2 * count), 0]
    chosen = (users[slots] <= 1).all(axis=1) & (gain > 0)
    contested = np.flatnonzero(~chosen & (gain > 0))

    limits = set()
    for batch in steps(_batches(slots, contested, 2 * count), "Solving", progress):
        remaining = deadline - time.monotonic()
        best = None
        is_optimal = False
        if remaining > 0 and len(batch) <= LARGEST:
            best, is_optimal = _optimum(slots[batch], gain[batch], min(remaining, SECONDS_PER_CALL))
        if not is_optimal:
            more_time_helps = remaining < SECONDS_PER_CALL and len(batch) <= LARGEST
            limits.add(Limit.TIME if more_time_helps else Limit.SIZE)
            rounded = _greedy(slots[batch], belief[batch])
            best = rounded if best is None or gain[batch] @ rounded > gain[batch] @ best else best
        chosen[batch] = best
    return likely[chosen[: len(likely)]], droppable[chosen[len(likely) :]], frozenset(limits)


def _usage(slots: np.ndarray) -> sparse.csr_array:
    """Which event (column) uses which slot (row)."""
    event, _ = np.nonzero(slots >= 0)
    used, row = np.unique(slots[slots >= 0], return_inverse=True)
    return sparse.csr_array((np.ones(len(row)), (row, event)), shape=(len(used), len(slots)))


def _batches(slots: np.ndarray, contested: np.ndarray, slot_count: int) -> list[np.ndarray]:
    """Whole knots, gathered until each batch is worth a call."""
    if not len(contested):
        return []
    way_out = slots[contested, 0]
    ways_in = slots[contested, 1:].ravel()
    joined = (np.repeat(way_out, 2)[ways_in >= 0], ways_in[ways_in >= 0])
    joins = sparse.coo_array((np.ones(len(joined[0])), joined), (slot_count, slot_count))
    knot = connected_components(joins, directed=False)[1][way_out]
    order = np.argsort(knot, kind="stable")
    batch = np.searchsorted(knot[order], knot[order]) // BATCH
    return np.split(contested[order], np.flatnonzero(np.diff(batch)) + 1)


def _optimum(slots: np.ndarray, gain: np.ndarray, seconds: float) -> tuple[np.ndarray | None, bool]:
    """The best choice that was found in time, if any, and whether it is proven to be the best.

    The linear relaxation is solved first. Only knots that come out fractional are solved again.
    """

    def run(events: np.ndarray, whole: bool) -> Any:
        return milp(
            -gain[events],
            constraints=LinearConstraint(_usage(slots[events]), ub=1),
            integrality=int(whole),
            bounds=Bounds(0, 1),
            options={"time_limit": seconds, "presolve": whole},
        )

    result = run(np.arange(len(gain)), False)
    if not result.success:
        return None, False
    share = result.x
    fractional = np.abs(share - share.round()) > 1e-6
    if fractional.any():
        usage = _usage(slots)
        knot = connected_components(usage.T @ usage, directed=False)[1]
        events = np.flatnonzero(np.isin(knot, knot[fractional]))
        result = run(events, True)
        if result.x is None:
            return None, False
        share[events] = result.x
    return share > 0.5, result.success


def _greedy(slots: np.ndarray, belief: np.ndarray) -> np.ndarray:
    """The likeliest events first, while their slots are free."""
    chosen = np.zeros(len(slots), bool)
    taken: set[int] = set()
    for event in np.argsort(-belief, kind="stable"):
        wanted = set(slots[event].tolist()) - {-1}
        if taken.isdisjoint(wanted):
            chosen[event] = True
            taken |= wanted
    return chosen
