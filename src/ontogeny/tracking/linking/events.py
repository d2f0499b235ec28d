"""The optimisation problem: every cell takes one way in and one way out, or is dropped."""

from typing import NamedTuple

import numpy as np

from ontogeny.lineage.cells import child_counts

NEVER = -60.0  # a log weight that stands for "impossible" without making infinities


class Events(NamedTuple):
    """Moves and divisions, and what each cell weighs if none claims it. All weights are logs."""

    source: np.ndarray
    first: np.ndarray
    second: np.ndarray  # -1 for a move
    weight: np.ndarray
    enter: np.ndarray  # per cell
    leave: np.ndarray
    drop: np.ndarray

    def only(self, kept: np.ndarray) -> "Events":
        per_event = ("source", "first", "second", "weight")
        return self._replace(**{name: getattr(self, name)[kept] for name in per_event})

    def parents(self, chosen: np.ndarray) -> np.ndarray:
        """Each cell's parent, given events that do not conflict."""
        parent = np.full(len(self.enter) + 1, -1)  # the last is for `second` of -1
        parent[self.first[chosen]] = parent[self.second[chosen]] = self.source[chosen]
        return parent[:-1]


class Constraints(NamedTuple):
    """What the user has settled, per cell."""

    parent: np.ndarray  # read where `fixed`
    fixed: np.ndarray  # the incoming link, or the lack of one
    closed: np.ndarray  # it gains no child besides its fixed ones
    forbidden: np.ndarray  # (M, 2) source and target rows


def constrain(events: Events, constraints: Constraints) -> Events:
    """Remove what the constraints rule out. A cell whose links are settled costs nothing."""
    count = len(events.enter)
    forced = np.where(constraints.fixed, constraints.parent, -1)
    children = child_counts(forced)
    # A cell with one forced child may still divide, but only by an event that includes that child.
    moves = (events.second < 0) & (forced[events.first] == events.source)
    open_to_divide = np.zeros(count, bool)
    open_to_divide[events.source[moves]] = True
    open_to_divide &= (children == 1) & ~constraints.closed
    settled_out = (constraints.closed | (children > 0)) & ~open_to_divide
    banned = constraints.forbidden[:, 0] * count + constraints.forbidden[:, 1]
    allowed = ~settled_out[events.source]
    honours = ~open_to_divide[events.source]
    for target in (events.first, events.second):
        wanted = (target >= 0) & (forced[target] == events.source)
        free = ~constraints.fixed[target] & ~np.isin(events.source * count + target, banned)
        allowed &= (target < 0) | wanted | free
        honours |= wanted
    awaited = (forced >= 0) & open_to_divide[forced]
    return events.only(allowed & honours)._replace(
        enter=np.where(awaited, NEVER, np.where(constraints.fixed, 0, events.enter)),
        leave=np.where(open_to_divide, NEVER, np.where(settled_out, 0, events.leave)),
        drop=np.where((forced >= 0) | (children > 0), NEVER * 3, events.drop),
    )
