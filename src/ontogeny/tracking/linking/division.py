"""How likely a cell is to be the mother of two others: by geometry and by looks."""

from typing import NamedTuple

import numpy as np

from ontogeny.tracking.linking.context import Context, norms
from ontogeny.tracking.linking.densities import MAX_SAMPLES, Spread, spread
from ontogeny.tracking.linking.motion import LOOKS_WEIGHT, Motion, expected_step, looks_evidence, step_scatter
from ontogeny.tracking.linking.scene import Links, Scene

SHAPE = 4  # the appearance features that do not depend on direction
ONE_SIDED = 0.2  # share of divisions
MOST_SISTERS = 12  # tried for each daughter: a lone cell before a crowd would have very many
FEWEST_DIVISIONS, FEWEST_MOVES = 8, 50  # to learn the signs of a division from
BUILD_UP = 4  # frames over which a mother's looks change
PARTING = 0.1  # diameters a frame, past which the speed at which sisters part counts by its logarithm
SIGN_LIMITS = (-4, 8)  # of the log ratio that the signs can give


class Triples(NamedTuple):
    mother: np.ndarray
    first: np.ndarray
    second: np.ndarray


class Division(NamedTuple):
    midpoint: Spread  # of the daughters, from where the mother was heading
    separation: Spread  # log distance between the daughters, less what crowding explains
    crowding: float  # how that distance goes with the spacing of cells: in an embryo, both shrink
    inherit: Spread  # the daughters' mean looks, less the mother's
    differ: Spread  # between the sisters' looks
    signs: Spread | None  # how a mother looks, has changed and lies, and how her daughters go on
    no_signs: Spread | None  # the same for triples that are not divisions


def first_division(scene: Scene, motion: Motion) -> Division:
    looks = motion.looks.scatter[:SHAPE, :SHAPE]
    dims = scene.position.shape[1]
    midpoint = spread([0.7] * dims)
    zero = np.zeros(SHAPE)
    return Division(midpoint, spread([0.5], np.log(0.9), 3), 0.0, Spread(zero, looks), Spread(zero, looks), None, None)


def divisions_in(context: Context) -> Triples:
    daughters = np.flatnonzero(context.born & (context.children[context.parent] == 2))
    daughters = daughters[np.argsort(context.parent[daughters], kind="stable")]
    return Triples(context.parent[daughters[::2]], daughters[::2], daughters[1::2])


def candidate_divisions(steps: Links, needy: np.ndarray) -> Triples:
    """Pairs of one cell's candidate steps, where at least one leads to a `needy` cell that lacks a good parent."""
    source, target = steps
    chosen = np.flatnonzero(needy[target])
    low, high = np.searchsorted(source, source[chosen]), np.searchsorted(source, source[chosen], "right")
    high = np.minimum(high, low + MOST_SISTERS)
    first = np.repeat(chosen, high - low)
    second = np.arange(len(first)) + np.repeat(low - np.cumsum(high - low) + high - low, high - low)
    once = (second > first) | ((second < first) & ~needy[target[second]])
    return Triples(source[first[once]], target[first[once]], target[second[once]])


def fit_division(scene: Scene, motion: Motion, context: Context, start: Division) -> Division:
    found = divisions_in(context)
    found = Triples(*(rows[scene.t[found.first] == scene.t[found.second]] for rows in found))
    midpoint, scatter, separation = _geometry(scene, motion, context, found)
    spacing, apart = _log_spacing(scene, found.mother), np.log(separation)
    deviation = spacing - spacing.mean() if len(spacing) else spacing
    crowding = float(np.clip(deviation @ apart / (deviation @ deviation + 1), 0, 1))
    inherit, differ = (values[np.isfinite(values[:, 0])] for values in _looks(scene, found))
    moving = np.flatnonzero((context.after >= 0) & (scene.neighbours[1][context.after, 0] >= 0))
    moving = moving[:: len(moving) // MAX_SAMPLES + 1]
    others = Triples(moving, context.after[moving], scene.neighbours[1][context.after[moving], 0])
    signs = no_signs = None
    if len(found.mother) >= FEWEST_DIVISIONS and len(moving) >= FEWEST_MOVES:
        ordinary = _signs(scene, context, others)
        no_signs = spread(ordinary.std(axis=0) + 1e-3, ordinary.mean(axis=0), 5).refit(ordinary, prior=200)
        signs = no_signs.refit(_signs(scene, context, found), prior=10)
    return Division(
        start.midpoint.refit(midpoint / scatter[:, None], centred=True),
        start.separation.refit((apart - crowding * spacing)[:, None]),
        crowding,
        start.inherit.refit(inherit),
        start.differ.refit(differ, centred=True),
        signs,
        no_signs,
    )


def _geometry(scene: Scene, motion: Motion, context: Context, triples: Triples) -> tuple[np.ndarray, ...]:
    """The daughters' midpoint from where the mother was heading, its scatter, and the daughters' distance."""
    mother, first, second = (scene.position[rows] for rows in triples)
    midpoint = (first + second) / 2 - mother - expected_step(motion, context, triples.mother)
    separation = norms(first - second) + 0.02
    scatter = np.hypot(step_scatter(scene, motion, context, Links(*triples[:2])), 0.2 * separation)
    return midpoint, scatter, separation


def _log_spacing(scene: Scene, rows: np.ndarray) -> np.ndarray:
    distance = scene.neighbours[0][rows, :3]
    return np.log(distance.clip(0.2, 10).mean(axis=1) / 2)


def _looks(scene: Scene, triples: Triples) -> tuple[np.ndarray, np.ndarray]:
    mother, first, second = (scene.appearance[rows, :SHAPE] for rows in triples)
    return (first + second) / 2 - mother, first - second


def _signs(scene: Scene, context: Context, triples: Triples) -> np.ndarray:
    mother, first, second = triples
    apart = scene.position[first] - scene.position[second]
    axis = apart / (norms(apart)[:, None] + 1e-9)
    parting = np.einsum("ij,ij->i", context.step_out[first] - context.step_out[second], axis)
    signs = [np.arcsinh(parting / PARTING)[:, None]]
    if np.isfinite(scene.appearance[:, 0]).any():
        looks, earlier = scene.appearance, mother
        for _ in range(BUILD_UP):
            earlier = np.where(context.before[earlier] >= 0, context.before[earlier], earlier)
        doubled = np.stack([axis[:, -1] ** 2 - axis[:, -2] ** 2, 2 * axis[:, -1] * axis[:, -2]], axis=1)
        lie = [np.einsum("ij,ij->i", looks[rows, SHAPE:], doubled) for rows in triples]
        signs += [looks[mother, :SHAPE], looks[mother, :SHAPE] - looks[earlier, :SHAPE], np.c_[lie[0], lie[1] + lie[2]]]
    return np.nan_to_num(np.concatenate(signs, axis=1))


def log_divide(scene: Scene, motion: Motion, division: Division, context: Context, triples: Triples) -> np.ndarray:
    """As `log_move`, for two daughters."""
    dims = scene.position.shape[1]
    midpoint, scatter, separation = _geometry(scene, motion, context, triples)
    sphere = (dims - 1) * np.pi * separation**dims  # half the shell, as the sisters are interchangeable
    apart = np.log(separation) - division.crowding * _log_spacing(scene, triples.mother)
    # Some divisions are one-sided: a daughter stays where the mother was, held by a wall or by its neighbours.
    half = (scene.position[triples.first] - scene.position[triples.second]) / 2
    even, *one_sided = (
        division.midpoint.log_density((midpoint + side * half) / scatter[:, None]) for side in (0, 1, -1)
    )
    weight = np.logaddexp(even, np.maximum(*one_sided) + np.log(ONE_SIDED)) - dims * np.log(scatter)
    weight += division.separation.log_density(apart[:, None]) - np.log(sphere)
    if np.isfinite(scene.appearance[:, 0]).any():
        inherit, differ = _looks(scene, triples)
        anyone = Spread(motion.looks.centre[:SHAPE], motion.looks.scatter[:SHAPE, :SHAPE], motion.looks.freedom)
        ratio = division.inherit.log_density(inherit) + division.differ.log_density(differ)
        ratio -= sum(anyone.log_density(scene.appearance[rows, :SHAPE]) for rows in triples[1:])
        weight += looks_evidence(ratio)
    if division.signs is not None and division.no_signs is not None:
        signs = _signs(scene, context, triples)
        weight += LOOKS_WEIGHT * (division.signs.log_density(signs) - division.no_signs.log_density(signs)).clip(
            *SIGN_LIMITS
        )
    return weight
