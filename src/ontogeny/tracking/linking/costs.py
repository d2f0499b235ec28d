"""The whole cost model: fitted to a provisional solution, and applied to every candidate event."""

from typing import NamedTuple

import numpy as np

from ontogeny.tracking.linking.beliefs import Beliefs, propagate
from ontogeny.tracking.linking.context import Context
from ontogeny.tracking.linking.cycles import shortest_cycle, timing
from ontogeny.tracking.linking.densities import MAX_SAMPLES
from ontogeny.tracking.linking.division import (
    Division,
    candidate_divisions,
    first_division,
    fit_division,
    log_divide,
)
from ontogeny.tracking.linking.events import NEVER, Constraints, Events, constrain
from ontogeny.tracking.linking.motion import Motion, first_motion, fit_motion, log_move
from ontogeny.tracking.linking.scene import Links, Scene

EDGE = 0.6  # diameters: cells this near the edge of the field come and go freely
PRIOR_CELLS = 200  # the first rates count as much as this many observed cells
UNEXPLAINED = 0.2  # of the starts in a provisional solution, the share that is not a missed link or division
GAP_DECAY = 0.7  # per further missed frame
SCORE_WEIGHT = 2.5  # a detection's score, against the log weights of its links
BENEFIT_OF_DOUBT = 2.25  # the log weight by which a detection of even odds is kept, if it links well
HOPELESS = 3.0  # a step that weighs this much less than an end and a start is not considered
# Misses, as multiples of the gaps closed so far: a detector misses cells far more often than those suggest.
MISSED_IN_TABLE, MISSED_IN_IMAGES = 0.7, 8.0
LATE_DAUGHTER = 0.1  # the chance of missing a daughter's first frame, against that of any other miss
NEEDY = 0.02  # a cell whose best way in weighs less than the inverse of this may be a daughter
LOOSE = 0.03  # the probability of having no link past which a cell looks further afield

Part = tuple[np.ndarray, ...]  # source, first, second and weight of some events


class Rates(NamedTuple):
    """Per cell and frame."""

    divide: float = 0.01
    miss: float = 0.004  # of going undetected for a while
    enter: float = 0.003
    leave: float = 0.003
    cross: float = 0.1  # of entering or leaving, at the edge
    typical_move: float = 0.0  # log weight, against which a doubtful detection is judged


class Model(NamedTuple):
    motion: Motion
    division: Division
    rates: Rates
    shortest_cycle: float = 0.0  # frames; 0 if unknown


def first_model(scene: Scene) -> Model:
    motion = first_motion(scene)
    typical = -scene.position.shape[1] * np.log(2.5 * motion.pace[0] + 0.03) - 1
    return Model(motion, first_division(scene, motion), Rates(typical_move=typical))


def fit_model(scene: Scene, context: Context, present: np.ndarray, start: Model) -> Model:
    motion = fit_motion(scene, context, start.motion)
    edge = _at_edge(scene)
    starts = present & (context.parent < 0) & (scene.t > scene.t.min())
    ends = present & (context.children == 0) & (scene.t < scene.t.max())
    linked = np.flatnonzero(context.before >= 0)
    inside = (present * (1 - edge)).sum() + PRIOR_CELLS
    sample = linked[:: len(linked) // MAX_SAMPLES + 1]
    moves = log_move(scene, motion, context, Links(context.before[sample], sample))
    rates = Rates(
        ((context.children > 1).sum() + start.rates.divide * PRIOR_CELLS) / (present.sum() + PRIOR_CELLS),
        ((scene.t[linked] - scene.t[context.before[linked]] > 1).sum() + start.rates.miss * PRIOR_CELLS) / inside,
        ((starts * (edge < 0.1)).sum() + start.rates.enter * PRIOR_CELLS) / inside,
        ((ends * (edge < 0.1)).sum() + start.rates.leave * PRIOR_CELLS) / inside,
        (((starts * edge).sum() + (ends * edge).sum()) / 2 + start.rates.cross * 5) / ((present * edge).sum() + 5),
        float(np.mean(moves)) if len(moves) else start.rates.typical_move,
    )
    return Model(motion, fit_division(scene, motion, context, start.division), rates, shortest_cycle(scene, context))


def _at_edge(scene: Scene) -> np.ndarray:
    return np.exp(-np.square(scene.margin.clip(0) / EDGE))


def weigh_events(
    scene: Scene, model: Model, context: Context, constraints: Constraints | None, due: np.ndarray | None = None
) -> Events:
    """Steps first; then gaps and divisions, but only for cells that the steps leave wanting.

    `due` takes the place of this context's `timing`.
    """
    steps = _moves(scene, model, context, scene.steps, 0.0)
    enter, leave, drop = _unlinked_weights(scene, model.rates, steps)

    def gathered(*parts: Part) -> Events:
        source, first, second, weight = map(np.concatenate, zip(*parts))
        events = Events(source, first, second, weight, enter, leave, drop)
        return events if constraints is None else constrain(events, constraints)

    plausible = steps[3] > enter[steps[1]] + leave[steps[0]] - HOPELESS
    steps = tuple(column[plausible] for column in steps)
    wants = propagate(gathered(steps), sweeps=6)
    miss = model.rates.miss * (MISSED_IN_TABLE if np.isposinf(scene.score).all() else MISSED_IN_IMAGES)
    gaps = _gap_candidates(scene, wants, float(np.mean(context.pace_around)) or model.motion.pace[0])
    across = [
        _moves(scene, model, context, links, np.log(miss / 2 * GAP_DECAY**more)) for more, links in enumerate(gaps)
    ]
    mother, first, second, weight = _divisions(scene, model, context, wants, gaps[:1], miss)
    as_mother, as_daughter = timing(scene, context, model.shortest_cycle) if due is None else due
    weight += as_mother[mother] + as_daughter[first] + as_daughter[second]
    return gathered(steps, *across, (mother, first, second, weight))


def _moves(scene: Scene, model: Model, context: Context, links: Links, log_rate: float) -> Part:
    return *links, np.full(len(links.source), -1), log_move(scene, model.motion, context, links) + log_rate


def _unlinked_weights(scene: Scene, rates: Rates, steps: Part) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of entering, of leaving, and of being no cell at all."""
    edge = _at_edge(scene)
    room = np.maximum(np.pi * np.minimum(scene.neighbours[0][:, 2], 5) ** scene.position.shape[1] / 3, 1)
    enter = np.log((rates.enter * UNEXPLAINED + rates.cross * edge) / room)
    leave = np.log(rates.leave + rates.cross * edge)
    enter[scene.t == scene.frames[0]] = leave[scene.t == scene.frames[1]] = 0
    # Debris lies still, and so links better than any cell. A detection is judged against its own best steps.
    best = np.full((2, len(scene)), rates.typical_move)
    for ends, weights in zip(steps[:2], best):
        np.maximum.at(weights, ends, steps[3])
    best[0, scene.t == scene.frames[1]] = best[1, scene.t == scene.frames[0]] = 0  # no step leads out of the movie
    against = np.maximum(best.mean(axis=0) - BENEFIT_OF_DOUBT, enter + leave)
    return enter, leave, np.maximum(against - SCORE_WEIGHT * scene.score, 3 * NEVER)


def _gap_candidates(scene: Scene, wants: Beliefs, pace: float) -> list[Links]:
    """For each length of gap, links between the cells that lack one."""
    ends, starts = (np.flatnonzero((loose > LOOSE) | (wants.drop > 0.3)) for loose in (wants.leave, wants.enter))
    spans = range(2, scene.max_gap + 2)
    return [scene.candidates(ends, starts, span, min(scene.max_step, 0.6 + 3 * pace * span**0.5)) for span in spans]


def _divisions(scene: Scene, model: Model, context: Context, wants: Beliefs, gaps: list[Links], miss: float) -> Part:
    source, target = map(np.concatenate, zip(scene.steps, *gaps))  # a daughter may be missed in her first frame
    onward = (np.arange(len(source)) < len(scene.steps.source)) | (wants.enter[target] > LOOSE)
    needy = (wants.want_in > NEEDY) | (wants.drop > 0.05) | context.born
    triples = candidate_divisions(scene.distinct(source[onward], target[onward]), needy)
    late = sum(scene.t[rows] - scene.t[triples.mother] - 1 for rows in triples[1:])
    weight = log_divide(scene, model.motion, model.division, context, triples)
    return *triples, weight + np.log(model.rates.divide) + late * np.log(miss * LATE_DAUGHTER)
