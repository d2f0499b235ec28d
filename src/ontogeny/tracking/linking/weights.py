"""A model of motion, division and rates that is fitted to each movie."""

from typing import NamedTuple

import numpy as np

from ontogeny.tracking.linking.beliefs import Beliefs, propagate
from ontogeny.tracking.linking.context import Context
from ontogeny.tracking.linking.cycles import age_weights, shortest_cycle
from ontogeny.tracking.linking.densities import MAX_SAMPLES
from ontogeny.tracking.linking.division import (
    candidate_divisions,
    first_division,
    fit_division,
    log_divide,
)
from ontogeny.tracking.linking.events import NEVER, Constraints, Events, constrain
from ontogeny.tracking.linking.motion import (
    first_motion,
    fit_motion,
    log_likeness,
    log_move,
)
from ontogeny.tracking.linking.overlap import Overlaps
from ontogeny.tracking.linking.rates import EDGE, Rates, entering_and_leaving, fit_rates
from ontogeny.tracking.linking.scene import Links, Scene
from ontogeny.tracking.linking.sharing import shared_outlines, splinters

# Before any link is known, a typical move is taken to land within this many steps, plus diameters.
FIRST_REACH = 2.5
FIRST_BLUR = 0.03
# Two "daughters" that both fade and vanish within some frames are the pieces of a dying cell.
FRAGMENTS = -40.0  # log weight
FRAGMENT_LIFE = 10
FADED = 0.6  # in log total brightness
GAP_REACH = 0.6  # diameters, besides three steps' length, within which a gap is closed
SCORE_WEIGHT = 3.5  # a detection's score, against the log weights of its links
BENEFIT_OF_DOUBT = 3.5  # the log weight by which a well-linked detection of even odds is kept
HOPELESS = 3.0  # a step that weighs this much less than an end and a start is not considered
# Misses, as multiples of the gaps closed so far. Detectors miss far more cells than those suggest.
MISSED_IN_IMAGES = 3.0
USUAL_TURNOVER = 0.01  # of the cells, that leave in a frame
TURNOVER_POWER = 8
SPLINTER = 5.0  # log odds against a splinter being a cell
SPLINTER_AS_DAUGHTER = -3.0
FAR_BEHIND = 12.0  # log weight
LATE_DAUGHTER = 0.5  # the chance of missing a daughter's first frame, against any other miss
# Judged on steps alone, a cell is tried as a daughter past this,
DAUGHTER_VACANCY = 0.02
# and at the end of a gap past either of these probabilities.
GAP_UNLINKED = 0.03
GAP_DROP = 0.3


class Candidates(NamedTuple):
    """The first four fields of `Events`."""

    source: np.ndarray
    first: np.ndarray
    second: np.ndarray
    weight: np.ndarray


class FittedScorer:
    """A `Scorer` that starts from a guess, and takes all else from the movie itself."""

    def __init__(self, scene: Scene) -> None:
        self.motion = first_motion(scene)
        self.division = first_division(scene, self.motion)
        reach = FIRST_REACH * self.motion.base_scatter + FIRST_BLUR
        self.rates = Rates(typical_move=-scene.ndim * np.log(reach) - 1)
        self.shortest_cycle = 0.0
        self._guess = (self.motion, self.division, self.rates)
        self.is_splinter = np.zeros(1, bool)
        self.overlaps: Overlaps  # of the last `weigh`
        self._hopeful_steps: Links | None = None
        self._by_age: np.ndarray | None = None

    def fit(self, scene: Scene, context: Context, present: np.ndarray) -> None:
        motion, division, rates = self._guess
        self.motion = fit_motion(scene, context, motion)
        self.division = fit_division(scene, self.motion, context, division)
        self.rates = fit_rates(scene, context, present, rates)
        self.shortest_cycle = shortest_cycle(scene, context)
        linked = np.flatnonzero(context.before >= 0)
        linked = linked[:: len(linked) // MAX_SAMPLES + 1]
        if len(linked):
            moves = log_move(scene, self.motion, context, Links(context.before[linked], linked))
            self.rates = self.rates._replace(typical_move=float(moves.mean()))

    def weigh(self, scene: Scene, context: Context, constraints: Constraints | None) -> Events:
        """Steps come first. Gaps and divisions are tried only where no step fits well."""
        overlaps = self.overlaps = Overlaps(scene, self.motion, context)
        all_are_sure = np.isposinf(scene.score).all()
        has_links = (context.before >= 0).any()
        may_be_misdrawn = scene.bodies is not None and has_links and not all_are_sure
        # Once dropped, a splinter is no longer seen to be one; so it is remembered.
        latest = splinters(scene, context) if may_be_misdrawn else np.zeros(len(scene), bool)
        self.is_splinter = self.is_splinter | latest
        steps = self._moves(scene, context, self._hopeful_steps or scene.steps, 0.0)
        steps.weight[:] += overlaps.evidence(*steps[:3])
        enter, leave, drop = _unlinked_weights(scene, self.rates, steps)
        drop += SPLINTER * self.is_splinter

        def gathered(*parts: Candidates) -> Events:
            source, first, second, weight = map(np.concatenate, zip(*parts))
            events = Events(source, first, second, weight, enter, leave, drop)
            return events if constraints is None else constrain(events, constraints)

        plausible = steps.weight > enter[steps.first] + leave[steps.source] - HOPELESS
        steps = Candidates(*(column[plausible] for column in steps))
        on_steps = propagate(gathered(steps), sweeps=6)
        if has_links:  # the motion is now known well enough to give up on some steps for good
            is_hopeful = _are_hopeful(steps, on_steps)
            self._hopeful_steps = Links(steps.source[is_hopeful], steps.first[is_hopeful])
        miss = self.rates.miss * (1 if all_are_sure else MISSED_IN_IMAGES)
        speed = float(np.mean(context.speed_around)) or self.motion.base_scatter
        gaps = _gap_candidates(scene, on_steps, speed)
        across = [self._moves(scene, context, links, np.log(miss / 2)) for links in gaps]
        divisions = self._divisions(scene, context, on_steps, gaps[:1], miss)
        divisions.weight[:] += overlaps.evidence(*divisions[:3])
        if scene.bodies is not None and has_links and scene.max_gap:
            across.append(self._shared_outlines(scene, context))
        return gathered(steps, *across, divisions)

    def conclude(self, scene: Scene, context: Context, constraints: Constraints | None) -> Events:
        return self.weigh(scene, context, constraints)

    def _shared_outlines(self, scene: Scene, context: Context) -> Candidates:
        links, weight = shared_outlines(scene, context)
        weight += log_likeness(scene, self.motion, links)
        # Where cells often leave and others divide, many such pairs arise by chance.
        weight -= TURNOVER_POWER * np.log(max(1, self.rates.leave / USUAL_TURNOVER))
        return Candidates(*links, np.full(len(weight), -1), weight)

    def _moves(self, scene: Scene, context: Context, links: Links, log_rate: float) -> Candidates:
        weight = log_move(scene, self.motion, context, links) + log_rate
        return Candidates(links.source, links.target, np.full(len(weight), -1), weight)

    def _divisions(
        self, scene: Scene, context: Context, on_steps: Beliefs, gaps: list[Links], miss: float
    ) -> Candidates:
        """`gaps` are of one frame, as a daughter may be missed in her first."""
        source, target = map(np.concatenate, zip(scene.steps, *gaps))
        is_step = np.arange(len(source)) < len(scene.steps.source)
        onward = is_step | (on_steps.enter[target] > GAP_UNLINKED)
        lacks_parent = on_steps.vacancy > DAUGHTER_VACANCY
        links = scene.distinct(source[onward], target[onward])
        mother, first, second = triples = candidate_divisions(links, lacks_parent | context.born)
        frames_late = scene.t[first] + scene.t[second] - 2 * (scene.t[mother] + 1)
        weight = log_divide(scene, self.motion, self.division, context, triples)
        weight = weight + np.log(self.rates.divide) + frames_late * np.log(miss * LATE_DAUGHTER)
        weight += FRAGMENTS * _are_fragments(scene, context, mother, np.array([first, second]))
        weight += SPLINTER_AS_DAUGHTER * self.is_splinter[[first, second]].any(axis=0)
        if self.shortest_cycle:
            # Without a running mean, two divisions that rule each other out would both be dropped
            # in one round, and both be made in the next.
            latest = age_weights(scene, context, self.shortest_cycle)
            self._by_age = latest if self._by_age is None else (self._by_age + latest) / 2
        if self._by_age is not None:
            as_mother, as_daughter = self._by_age
            weight += as_mother[mother] + as_daughter[first] + as_daughter[second]
        return Candidates(mother, first, second, weight)


def _are_hopeful(steps: Candidates, on_steps: Beliefs) -> np.ndarray:
    """Steps that come near the best one out of their first cell, or into their second."""
    best_out, best_in = np.full((2, len(on_steps.enter)), -np.inf)
    np.maximum.at(best_out, steps.source, steps.weight)
    np.maximum.at(best_in, steps.first, steps.weight)
    return steps.weight > np.minimum(best_out[steps.source], best_in[steps.first]) - FAR_BEHIND


def _are_fragments(
    scene: Scene, context: Context, mother: np.ndarray, daughters: np.ndarray
) -> np.ndarray:
    """Whether both tracks soon end, well below half their mother's light, for no other reason."""
    tail = context.tail
    ends = (context.children[tail] == 0) & (scene.t[tail] < scene.frames[1])
    vanishes = ends & (scene.t[tail] - scene.t < FRAGMENT_LIFE) & (scene.margin[tail] > EDGE)
    light = scene.appearance[:, 0] + scene.appearance[:, 1]
    has_faded = light[tail[daughters]] < light[mother] - np.log(2) - FADED
    is_fleeting = context.born & (context.after < 0)
    return (vanishes[daughters] & (has_faded | is_fleeting[daughters])).all(axis=0)


def _unlinked_weights(
    scene: Scene, rates: Rates, steps: Candidates
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each cell's log weights of entering, of leaving, and of being no cell at all."""
    enter, leave = entering_and_leaving(scene, rates)
    is_first = scene.t == scene.frames[0]
    is_last = scene.t == scene.frames[1]

    # Debris lies still, and so links better than any cell. So a detection must earn its place
    # against its own best steps.
    best_out = np.full(len(scene), rates.typical_move)
    best_in = best_out.copy()
    np.maximum.at(best_out, steps.source, steps.weight)
    np.maximum.at(best_in, steps.first, steps.weight)
    best_out[is_last] = 0
    best_in[is_first] = 0
    to_beat = np.maximum((best_out + best_in) / 2 - BENEFIT_OF_DOUBT, enter + leave)
    return enter, leave, np.maximum(to_beat - SCORE_WEIGHT * scene.score, 3 * NEVER)


def _gap_candidates(scene: Scene, on_steps: Beliefs, speed: float) -> list[Links]:
    """For each length of gap, links between the cells that no step joins."""
    doubtful = on_steps.drop > GAP_DROP
    ends = np.flatnonzero((on_steps.leave > GAP_UNLINKED) | doubtful)
    starts = np.flatnonzero((on_steps.enter > GAP_UNLINKED) | doubtful)
    return [
        scene.candidates(ends, starts, span, min(scene.max_step, GAP_REACH + 3 * speed * span**0.5))
        for span in range(2, scene.max_gap + 2)
    ]
