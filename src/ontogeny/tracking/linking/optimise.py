"""Link a scene: fit the costs to the movie itself, then solve once."""

from typing import NamedTuple

import numpy as np

from ontogeny.lineage.cells import child_counts
from ontogeny.progress import Progress, silent
from ontogeny.tracking.linking.beliefs import Beliefs, propagate
from ontogeny.tracking.linking.context import read_context
from ontogeny.tracking.linking.costs import Model, first_model, fit_model, weigh_events
from ontogeny.tracking.linking.cycles import timing
from ontogeny.tracking.linking.events import NEVER, Constraints, Events
from ontogeny.tracking.linking.scene import Scene
from ontogeny.tracking.linking.solver import solve

ROUNDS, LOCAL_ROUNDS = 6, 2
DIVISION_DOUBT = 0.5  # the power of a daughter's doubt: divisions are wrong more often than their weights say
TEMPER = 0.4  # scales all log weights when confidences are worked out


class Solution(NamedTuple):
    parent: np.ndarray
    present: np.ndarray
    confidence: np.ndarray
    end_confidence: np.ndarray
    rounded: bool = False  # the time limit cut the search short somewhere


def link_scene(
    scene: Scene,
    constraints: Constraints | None = None,
    *,
    model: Model | None = None,
    start: np.ndarray | None = None,
    seconds: float = 120.0,
    progress: Progress = silent,
) -> Solution:
    """A given `model` is used as it is. `start` is a provisional solution to read velocities and ages from."""
    guess = model or first_model(scene)
    parent = np.full(len(scene), -1) if start is None else start
    present, rounds = np.ones(len(scene), bool), ROUNDS if model is None else LOCAL_ROUNDS
    due = None
    for turn in range(rounds):
        progress("Linking", turn, rounds)
        context = read_context(scene, parent)
        fitted = fit_model(scene, context, present, guess) if turn and model is None else guess
        if fitted.shortest_cycle:
            # Two divisions that rule each other out would be dropped together and made together, turn by turn.
            latest = timing(scene, context, fitted.shortest_cycle)
            due = latest if due is None else (due + latest) / 2
        events = weigh_events(scene, fitted, context, constraints, due)
        beliefs = propagate(events)
        parent, present = _with_fixed(events.parents(_favourites(events, beliefs)), constraints), beliefs.drop < 0.5
    chosen, dropped, rounded = solve(events, beliefs, seconds, progress)
    parent = _with_fixed(events.parents(chosen), constraints)
    present = np.ones(len(scene), bool)
    present[dropped] = False
    return Solution(parent, present, *_confidence(events, propagate(_tempered(events)), parent), rounded)


def assess(scene: Scene, parent: np.ndarray, present: np.ndarray) -> Solution:
    """Rate links that were made by other means."""
    context = read_context(scene, parent)
    events = weigh_events(scene, fit_model(scene, context, present, first_model(scene)), context, None)
    return Solution(parent, present, *_confidence(events, propagate(_tempered(events)), parent))


def _favourites(events: Events, beliefs: Beliefs) -> np.ndarray:
    """The events that all their cells like best: a quick solution, even where no event is likelier than not."""
    chosen = np.flatnonzero(beliefs.event > 0.05)
    belief = beliefs.event[chosen] + 1e-9 * np.random.default_rng(0).random(len(chosen))  # breaks ties
    source, first, second = (rows[chosen] for rows in events[:3])
    best_out, best_in = np.maximum(beliefs.leave, beliefs.drop), np.r_[np.maximum(beliefs.enter, beliefs.drop), 0]
    for best, rows in ((best_out, source), (best_in, first), (best_in, second)):
        np.maximum.at(best, rows, belief)
    return chosen[
        (belief == best_out[source]) & (belief == best_in[first]) & ((second < 0) | (belief == best_in[second]))
    ]


def _tempered(events: Events) -> Events:
    """The costs were fitted to the solution itself, and so are too sure of it."""
    return Events(*events[:3], *(np.where(log > NEVER, TEMPER * log, log) for log in events[3:]))


def _with_fixed(parent: np.ndarray, constraints: Constraints | None) -> np.ndarray:
    return parent if constraints is None else np.where(constraints.fixed, constraints.parent, parent)


def _confidence(events: Events, beliefs: Beliefs, parent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = len(parent)
    incoming = np.where(parent < 0, beliefs.enter, 0.0)
    agrees = np.ones(len(events.source), bool)
    for target in (events.first, events.second):
        kept = (target >= 0) & (parent[target] == events.source)
        incoming += np.bincount(target[kept], beliefs.event[kept], count)
        agrees &= kept | (target < 0)
    children = child_counts(parent)
    agrees &= children[events.source] == 1 + (events.second >= 0)
    outgoing = np.where(children == 0, beliefs.leave, 0.0) + np.bincount(
        events.source[agrees], beliefs.event[agrees], count
    )
    both = np.array([incoming, outgoing]).clip(0, 1)
    divides = np.array([(parent >= 0) & (children[parent] > 1), children > 1])
    incoming, outgoing = np.where(divides, 1 - (1 - both) ** DIVISION_DOUBT, both)
    return incoming, outgoing
