"""What the learned scorer is told of each cell, move and division.

Features have no units and lie near 0, and most are relative to this movie's own fit. One that is
unknown, such as brightness without a movie, is 0. After any change, train the scorer again.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from ontogeny.tracking.linking.beliefs import Beliefs
from ontogeny.tracking.linking.context import Context, dots, norms
from ontogeny.tracking.linking.division import Triples, geometry_of, log_kinship, log_signs
from ontogeny.tracking.linking.events import Events
from ontogeny.tracking.linking.motion import LEAST_STEP, log_likeness, step_scatter
from ontogeny.tracking.linking.rates import EDGE, Rates
from ontogeny.tracking.linking.scene import Links, Scene
from ontogeny.tracking.linking.weights import FittedScorer

LIMIT = 4  # of any feature, either way
SUREST_SCORE = 4.6  # the network's, in log odds
USUAL_CYCLE = 50  # frames, until the movie shows its own
TREND = 3  # frames over which a change of looks is taken

Columns = dict[str, Any]  # each an array with one value a row, or one value for all


class Subjects(NamedTuple):
    """Rows of a scene, and of its events."""

    cells: np.ndarray
    moves: np.ndarray
    divisions: np.ndarray


class Features(NamedTuple):
    """A table (rows, features) for each of the `Subjects`."""

    cells: np.ndarray
    moves: np.ndarray
    divisions: np.ndarray


def describe(
    scene: Scene,
    context: Context,
    fitted: FittedScorer,
    events: Events,
    beliefs: Beliefs,
    subjects: Subjects,
) -> Features:
    """An event is told by its own features, and by its first cell's past and its last's future."""
    moves = events.only(subjects.moves)
    divisions = events.only(subjects.divisions)
    ends = [moves.source, moves.first, divisions.source, divisions.first, divisions.second]
    rows = np.flatnonzero(np.bincount(np.concatenate([subjects.cells, *ends])))
    place = np.zeros(len(scene), int)
    place[rows] = np.arange(len(rows))

    usual_step = float(np.median(context.speed_around)) + LEAST_STEP
    cycle = fitted.shortest_cycle or USUAL_CYCLE
    movie = _of_the_movie(scene, fitted, usual_step)
    own = _table(_of_cells(scene, context, fitted, rows))
    past = np.c_[own, _table(_of_pasts(scene, context, rows, usual_step, cycle))]
    future = np.c_[own, _table(_of_futures(scene, context, rows, usual_step, cycle))]

    of_cells = {
        way: _odds(getattr(beliefs, way)[subjects.cells]) for way in ("enter", "leave", "drop")
    }
    of_moves = {"odds": _odds(beliefs.event[subjects.moves])}
    of_moves |= _of_moves(scene, context, fitted, moves)
    of_divisions = {"odds": _odds(beliefs.event[subjects.divisions])}
    of_divisions |= _of_divisions(scene, context, fitted, divisions, usual_step)
    sisters = future[place[divisions.first]], future[place[divisions.second]]
    cells = place[subjects.cells]
    return Features(
        np.c_[_table(of_cells | movie), past[cells], future[cells, own.shape[1] :]],
        np.c_[_table(of_moves | movie), past[place[moves.source]], future[place[moves.first]]],
        np.c_[
            _table(of_divisions | movie),
            past[place[divisions.source]],
            np.minimum(*sisters),  # sisters have no order
            np.maximum(*sisters),
        ],
    )


def _table(columns: Columns) -> np.ndarray:
    table = np.array(np.broadcast_arrays(*columns.values()), np.float32).clip(-LIMIT, LIMIT)
    table[np.isnan(table)] = 0
    return table.T


def _odds(probability: np.ndarray) -> np.ndarray:
    return logit(probability.clip(1e-6, 1 - 1e-6)) / 5


def _of_the_movie(scene: Scene, fitted: FittedScorer, usual_step: float) -> Columns:
    ways = ("divide", "enter", "leave", "miss")
    rates = {way: getattr(fitted.rates, way) / getattr(Rates(), way) for way in ways}
    return {
        **{f"rate to {way}": np.log(ratio) / 3 for way, ratio in rates.items()},
        "usual step": np.log(10 * usual_step),
        "usual overlap": fitted.overlaps.of_steps,
        "has looks": scene.has_looks,
        "all are cells": np.isposinf(scene.score).all(),
    }


def _of_cells(scene: Scene, context: Context, fitted: FittedScorer, rows: np.ndarray) -> Columns:
    doubt = (SUREST_SCORE - scene.score.clip(-SUREST_SCORE, SUREST_SCORE)) / 3
    head = context.head[rows]
    return {
        "doubt": doubt[rows],
        "its track's": np.bincount(context.head, doubt)[head] / np.bincount(context.head)[head],
        "nearness to the edge": np.exp(-scene.margin[rows].clip(0)),
        "room": np.log(scene.neighbours.distance[rows, 0].clip(0.1, 6)),
        "smallness": scene.smallness[rows],
        "is a splinter": fitted.is_splinter[rows],
        "brightness": scene.appearance[rows, 1] - fitted.motion.looks.centre[1],
    }


def _of_pasts(
    scene: Scene, context: Context, rows: np.ndarray, usual_step: float, cycle: float
) -> Columns:
    head = context.head[rows]
    age = scene.t[rows] - scene.t[head] + 1
    was_born = context.born[head]
    is_unexplained = (scene.t[head] > scene.frames[0]) & (scene.margin[head] > EDGE)
    area, brightness = _trend(scene, context.before, rows)
    return {
        "youth": 1 / age,
        "was born": was_born,
        "age in cycles": was_born * np.log(age / cycle) / 2,
        "came from nowhere": ~was_born & is_unexplained,
        "area before": area,
        "brightness before": brightness,
        "speed before": np.log((context.speed_before[rows] + LEAST_STEP) / usual_step),
        "is in the first frame": scene.t[rows] == scene.frames[0],
    }


def _of_futures(
    scene: Scene, context: Context, rows: np.ndarray, usual_step: float, cycle: float
) -> Columns:
    tail = context.tail[rows]
    life = scene.t[tail] - scene.t[rows] + 1
    will_divide = context.children[tail] > 1
    is_unexplained = (scene.t[tail] < scene.frames[1]) & (scene.margin[tail] > EDGE)
    area, brightness = _trend(scene, context.after, rows)
    return {
        "brevity": 1 / life,
        "will divide": will_divide,
        "life in cycles": will_divide * np.log(life / cycle) / 2,
        "will vanish": ~will_divide & is_unexplained,
        "area after": area,
        "brightness after": brightness,
        "speed after": np.log((context.speed_after[rows] + LEAST_STEP) / usual_step),
        "is in the last frame": scene.t[rows] == scene.frames[1],
    }


def _trend(scene: Scene, onward: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(2, rows): how log area and log brightness change along the track."""
    other = rows
    for _ in range(TREND):
        other = np.where(onward[other] >= 0, onward[other], other)
    return 2 * (scene.appearance[other, :2] - scene.appearance[rows, :2]).T


def _of_moves(scene: Scene, context: Context, fitted: FittedScorer, moves: Events) -> Columns:
    source, target = links = Links(moves.source, moves.first)
    step = scene.position[target] - scene.position[source]
    length = norms(step) + LEAST_STEP
    frames = scene.t[target] - scene.t[source]
    area, brightness = 2 * np.abs(scene.appearance[target, :2] - scene.appearance[source, :2]).T

    def cosine(other: np.ndarray) -> np.ndarray:
        return dots(step, other) / (length * (norms(other) + LEAST_STEP))

    return {
        "weight": (moves.weight - fitted.rates.typical_move) / 5,
        "length": length,
        "length in scatters": np.log(length / step_scatter(scene, fitted.motion, context, links)),
        "frames": np.log(frames),
        "spans a gap": frames > 1,
        "likeness": log_likeness(scene, fitted.motion, links) / 2,
        "overlap": 2 * fitted.overlaps.of(*moves[:3]),
        "change of area": area,
        "change of brightness": brightness,
        "follows the last step": cosine(context.step_in[source]),
        "leads to the next": cosine(context.step_out[target]),
        "is provisional": context.parent[target] == source,
    }


def _of_divisions(
    scene: Scene, context: Context, fitted: FittedScorer, divisions: Events, usual_step: float
) -> Columns:
    mother, first, second = triples = Triples(*divisions[:3])
    midpoint, scatter, separation = geometry_of(scene, fitted.motion, context, triples)
    place = Triples(*(scene.position[rows] for rows in triples))
    area = Triples(*(scene.appearance[rows, 0] for rows in triples))
    light = Triples(*(scene.appearance[rows, :2].sum(axis=1) for rows in triples))
    parting = dots(context.step_out[first] - context.step_out[second], place.first - place.second)
    lopsidedness = norms(place.first - place.mother) - norms(place.second - place.mother)
    with np.errstate(invalid="ignore"):  # unknown looks stay unknown
        area_kept = np.logaddexp(area.first, area.second) - area.mother
        light_kept = np.logaddexp(light.first, light.second) - light.mother
    return {
        "weight": (divisions.weight - fitted.rates.typical_move - np.log(fitted.rates.divide)) / 5,
        "midpoint in scatters": np.log(norms(midpoint) / scatter + 0.1),
        "separation": np.log(separation),
        "lopsidedness": np.abs(lopsidedness) / separation,
        "parting": np.arcsinh(parting / separation / usual_step) / 2,
        "one is late": scene.t[first] != scene.t[second],
        "any is late": scene.t[first] + scene.t[second] > 2 * (scene.t[mother] + 1),
        "kinship": np.arcsinh(log_kinship(scene, fitted.motion, fitted.division, triples) / 3),
        "signs": log_signs(scene, fitted.division, context, triples) / 3,
        "signs are known": fitted.division.signs is not None,
        "overlap": 2 * fitted.overlaps.of(*triples),
        "unequal area": 2 * np.abs(area.first - area.second),
        "unequal light": 2 * np.abs(light.first - light.second),
        "area kept": 2 * area_kept,
        "light kept": 2 * light_kept,
        "is provisional": (context.parent[first] == mother) & (context.parent[second] == mother),
    }
