"""Link a scene: fit the scorer to the movie itself, then solve once."""

from copy import copy
from typing import NamedTuple

import numpy as np

from ontogeny.lineage.cells import child_counts
from ontogeny.progress import Progress, silent
from ontogeny.tracking.linking.beliefs import Beliefs, propagate
from ontogeny.tracking.linking.context import Context, read_context
from ontogeny.tracking.linking.events import Constraints, Events
from ontogeny.tracking.linking.learned import LearnedScorer
from ontogeny.tracking.linking.protocol import Scorer
from ontogeny.tracking.linking.scene import Scene
from ontogeny.tracking.linking.solver import Limit, solve

MOST_ROUNDS = 5
FEWEST_ROUNDS = 3
STEADY = 0.001  # of the cells: a round that gives so few another parent is the last
LEAST_FAVOURITE = 0.05  # the probability below which an event is in no provisional solution


class Solution(NamedTuple):
    """One row per cell of the scene."""

    parent: np.ndarray
    present: np.ndarray
    confidence: np.ndarray
    end_confidence: np.ndarray
    limits: frozenset[Limit] = frozenset()  # that cut the search short somewhere


def new_scorer(scene: Scene) -> Scorer:
    """The scorer that every link is weighed by."""
    return LearnedScorer(scene)


def link_scene(
    scene: Scene, constraints: Constraints, seconds: float, progress: Progress
) -> Solution:
    scorer = new_scorer(scene)
    context = fit_in_rounds(scorer, scene, constraints, progress)
    return _solved(scorer.conclude(scene, context, constraints), constraints, seconds, progress)


def fit_in_rounds(
    scorer: Scorer, scene: Scene, constraints: Constraints, progress: Progress
) -> Context:
    """Weigh the events and refit the scorer in turn, starting from no links at all."""
    context = read_context(scene, np.full(len(scene), -1))
    for done in range(1, MOST_ROUNDS + 1):
        progress("Linking", done, MOST_ROUNDS + 1)
        events = scorer.weigh(scene, context, constraints)
        beliefs = propagate(events)
        parent = _provisional(events, beliefs, constraints)
        is_steady = np.mean(parent != context.parent) < STEADY
        context = read_context(scene, parent)
        scorer.fit(scene, context, beliefs.drop < 0.5)
        if is_steady and done >= FEWEST_ROUNDS:
            break
    return context


def link_locally(
    scene: Scene, constraints: Constraints, seconds: float, fitted: Scorer
) -> Solution:
    """Link a few cells, starting from their present links. There are too few to fit to."""
    scorer = copy(fitted)
    events = scorer.weigh(scene, read_context(scene, constraints.parent), constraints)
    context = read_context(scene, _provisional(events, propagate(events), constraints))
    return _solved(scorer.conclude(scene, context, constraints), constraints, seconds, silent)


def assess(scene: Scene, parent: np.ndarray, present: np.ndarray) -> Solution:
    """Rate links that were made by other means."""
    context = read_context(scene, parent)
    scorer = new_scorer(scene)
    scorer.fit(scene, context, present)
    events = scorer.conclude(scene, context, None)
    return Solution(parent, present, *_confidences(events, propagate(events), parent))


def _solved(
    events: Events, constraints: Constraints, seconds: float, progress: Progress
) -> Solution:
    beliefs = propagate(events)
    chosen, dropped, limits = solve(events, beliefs, seconds, progress)
    parent = np.where(constraints.fixed, constraints.parent, events.parents(chosen))
    present = np.ones(len(parent), bool)
    present[dropped] = False
    return Solution(parent, present, *_confidences(events, beliefs, parent), limits)


def _provisional(events: Events, beliefs: Beliefs, constraints: Constraints) -> np.ndarray:
    """Each cell's parent, by the events that all their cells like best.

    That is a quick solution even where no event is likelier than not.
    """
    likely = np.flatnonzero(beliefs.event > LEAST_FAVOURITE)
    belief = beliefs.event[likely] + 1e-9 * np.random.default_rng(0).random(len(likely))  # no ties
    source, first, second = (rows[likely] for rows in (events.source, events.first, events.second))
    best_out = np.maximum(beliefs.leave, beliefs.drop)
    best_in = np.r_[np.maximum(beliefs.enter, beliefs.drop), 0]  # the last is for `second` of -1
    for best, rows in ((best_out, source), (best_in, first), (best_in, second)):
        np.maximum.at(best, rows, belief)
    is_favourite = (belief == best_out[source]) & (belief == best_in[first])
    is_favourite &= (second < 0) | (belief == best_in[second])
    return np.where(constraints.fixed, constraints.parent, events.parents(likely[is_favourite]))


def _confidences(
    events: Events, beliefs: Beliefs, parent: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The probability that each cell's way in, and its way out, are as `parent` has them."""
    count = len(parent)
    children = child_counts(parent)
    incoming = np.where(parent < 0, beliefs.enter, 0.0)
    taken = children[events.source] == np.where(events.second >= 0, 2, 1)
    for target in (events.first, events.second):
        agrees = (target >= 0) & (parent[target] == events.source)
        incoming += np.bincount(target[agrees], beliefs.event[agrees], count)
        taken &= agrees | (target < 0)
    outgoing = np.where(children == 0, beliefs.leave, 0.0)
    outgoing += np.bincount(events.source[taken], beliefs.event[taken], count)
    return incoming.clip(0, 1), outgoing.clip(0, 1)
