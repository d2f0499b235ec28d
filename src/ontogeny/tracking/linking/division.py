"""How likely a cell is to be the mother of two others: by geometry, and by looks.

Lengths are in diameters.
"""

from typing import NamedTuple

import numpy as np

from ontogeny.lineage.cells import DIRECTION, SHAPE
from ontogeny.lineage.outlines import joined_ranges
from ontogeny.tracking.linking.context import Context, dots, norms
from ontogeny.tracking.linking.densities import MAX_SAMPLES, StudentT, independent_t
from ontogeny.tracking.linking.motion import (
    Motion,
    expected_step,
    known_rows,
    looks_evidence,
    step_scatter,
)
from ontogeny.tracking.linking.scene import Links, Scene
from ontogeny.tracking.linking.shapes import reach_along, shape_distance, together

# What is assumed before any division is known.
FIRST_MIDPOINT = 0.7  # in units of a step's scatter
FIRST_SEPARATION = 0.9

LEAST_SEPARATION = 0.02
UNEVENNESS = 0.2  # of their separation, by which the daughters' midpoint scatters further
SPACING_LIMITS = (0.2, 10)
ONE_SIDED = 0.2  # share of divisions
ONE_SIDED_OUTLINES = 0.05  # centres of outlines are true, so fewer divisions only seem so
MOST_SISTERS = 12  # tried for each daughter: a lone cell before a crowd would have very many
# The signs of a division are learned from at least this many divisions and plain moves.
FEWEST_DIVISIONS = 8
FEWEST_MOVES = 50
LEAST_SIGN_SPREAD = 1e-3
BUILD_UP = 4  # frames over which a mother's looks change
PARTING = 0.1  # a frame: past this, the speed at which sisters part counts by its logarithm
SIGNS_WEIGHT = 0.5  # they are neither independent nor exactly t-distributed
SIGN_LIMITS = (-4, 8)  # of the log ratio that the signs can give


class Triples(NamedTuple):
    mother: np.ndarray
    first: np.ndarray
    second: np.ndarray


class Geometry(NamedTuple):
    midpoint: np.ndarray  # of the daughters, from where the mother was heading
    scatter: np.ndarray  # of that midpoint
    separation: np.ndarray  # of the daughters


class Division(NamedTuple):
    midpoint: StudentT  # in units of its scatter
    separation: StudentT  # its logarithm, less what crowding explains
    crowding: float  # how separation goes with the spacing of cells: in an embryo, both shrink
    inherited: StudentT  # the daughters' mean looks, less the mother's
    difference: StudentT  # between the sisters' looks
    signs: StudentT | None = None  # see `_signs`
    no_signs: StudentT | None = None  # the same for triples that are not divisions


def first_division(scene: Scene, motion: Motion) -> Division:
    shape = motion.looks.marginal(SHAPE)
    any_change = StudentT(0 * shape.centre, shape.scatter)
    return Division(
        midpoint=independent_t([FIRST_MIDPOINT] * scene.ndim),
        separation=independent_t([0.5], np.log(FIRST_SEPARATION), 3),
        crowding=0.0,
        inherited=any_change,
        difference=any_change,
    )


def divisions_in(context: Context) -> Triples:
    daughters = np.flatnonzero(context.born & (context.children[context.parent] == 2))
    daughters = daughters[np.argsort(context.parent[daughters], kind="stable")]
    return Triples(context.parent[daughters[::2]], daughters[::2], daughters[1::2])


def candidate_divisions(steps: Links, lacks_parent: np.ndarray) -> Triples:
    """Pairs of one cell's candidate steps, of which at least one leads to a cell that lacks one."""
    source, target = steps
    chosen = np.flatnonzero(lacks_parent[target])
    start = np.searchsorted(source, source[chosen])
    count = np.minimum(np.searchsorted(source, source[chosen], "right") - start, MOST_SISTERS)
    first = np.repeat(chosen, count)
    second = joined_ranges(start, count)
    once = (second > first) | ((second < first) & ~lacks_parent[target[second]])
    return Triples(source[first[once]], target[first[once]], target[second[once]])


def fit_division(scene: Scene, motion: Motion, context: Context, start: Division) -> Division:
    found = divisions_in(context)
    together = scene.t[found.first] == scene.t[found.second]
    found = Triples(*(rows[together] for rows in found))
    geometry = geometry_of(scene, motion, context, found)
    spacing = _log_spacing(scene, found.mother)
    apart = np.log(geometry.separation)
    deviation = spacing - spacing.mean() if len(spacing) else spacing
    crowding = float(np.clip(deviation @ apart / (deviation @ deviation + 1), 0, 1))  # ridge
    inherited, difference = map(known_rows, _looks(scene, found))
    signs, no_signs = _fit_signs(scene, context, found)
    return Division(
        midpoint=start.midpoint.refit(geometry.midpoint / geometry.scatter[:, None], centred=True),
        separation=start.separation.refit((apart - crowding * spacing)[:, None]),
        crowding=crowding,
        inherited=start.inherited.refit(inherited),
        difference=start.difference.refit(difference, centred=True),
        signs=signs,
        no_signs=no_signs,
    )


def _fit_signs(
    scene: Scene, context: Context, found: Triples
) -> tuple[StudentT, StudentT] | tuple[None, None]:
    """Divisions are set against plain moves, each with the nearest cell as a false sister."""
    nearest = scene.neighbours.row[:, 0]
    moving = np.flatnonzero((context.after >= 0) & (nearest[context.after] >= 0))
    moving = moving[:: len(moving) // MAX_SAMPLES + 1]
    if len(found.mother) < FEWEST_DIVISIONS or len(moving) < FEWEST_MOVES:
        return None, None
    onward = context.after[moving]
    plain = _signs(scene, context, Triples(moving, onward, nearest[onward]))
    no_signs = independent_t(plain.std(axis=0) + LEAST_SIGN_SPREAD, plain.mean(axis=0), 5)
    no_signs = no_signs.refit(plain, prior=200)
    return no_signs.refit(_signs(scene, context, found), prior=10), no_signs


def geometry_of(scene: Scene, motion: Motion, context: Context, triples: Triples) -> Geometry:
    mother, first, second = (scene.position.take(rows, 0) for rows in triples)
    midpoint = (first + second) / 2 - mother - expected_step(motion, context, triples.mother)
    separation = norms(first - second) + LEAST_SEPARATION
    of_a_step = step_scatter(scene, motion, context, Links(triples.mother, triples.first))
    return Geometry(midpoint, np.hypot(of_a_step, UNEVENNESS * separation), separation)


def _log_spacing(scene: Scene, rows: np.ndarray) -> np.ndarray:
    distance = scene.neighbours.distance[rows, :3]
    return np.log(distance.clip(*SPACING_LIMITS).mean(axis=1) / 2)


def _looks(scene: Scene, triples: Triples) -> tuple[np.ndarray, np.ndarray]:
    """What the daughters inherit, and how they differ."""
    mother, first, second = (scene.appearance[rows, SHAPE] for rows in triples)
    return (first + second) / 2 - mother, first - second


def _signs(scene: Scene, context: Context, triples: Triples) -> np.ndarray:
    """How fast the daughters part; how the mother looks and has changed; and how all three lie."""
    mother, first, second = triples
    apart = scene.position.take(first, 0) - scene.position.take(second, 0)
    axis = apart / (norms(apart)[:, None] + 1e-9)
    parting = dots(context.step_out.take(first, 0) - context.step_out.take(second, 0), axis)
    signs = [np.arcsinh(parting / PARTING)]
    if scene.has_looks:
        earlier = mother
        for _ in range(BUILD_UP):
            earlier = np.where(context.before[earlier] >= 0, context.before[earlier], earlier)
        shape = scene.appearance[:, SHAPE]
        # An axis has no head or tail, so axes are compared at twice their angles.
        y, x = axis[:, -2:].T
        doubled = np.c_[x**2 - y**2, 2 * x * y]
        along = Triples(*(dots(scene.appearance[rows, DIRECTION], doubled) for rows in triples))
        signs += [shape[mother], shape[mother] - shape[earlier]]
        signs += [along.mother, along.first + along.second]
    if scene.radius.any():
        signs += _fit_of_outlines(scene, triples)
    return np.nan_to_num(np.column_stack(signs))


def _fit_of_outlines(scene: Scene, triples: Triples) -> list[np.ndarray]:
    """The daughters together, against the mother: in area and in shape. And whether they touch."""
    hers, first, second = (scene.ellipses.at(rows) for rows in triples)
    area = Triples(*(np.sqrt(one.determinant) for one in (hers, first, second)))
    apart = scene.position.take(triples.first, 0) - scene.position.take(triples.second, 0)
    theirs = together(first, second, apart, area.first / (area.first + area.second))
    touching = reach_along(first, apart) + reach_along(second, apart)
    return [
        np.log((area.first + area.second) / area.mother),
        np.sqrt(shape_distance(hers, theirs)),
        np.log(norms(apart) / touching + 0.1),
    ]


def log_divide(
    scene: Scene, motion: Motion, division: Division, context: Context, triples: Triples
) -> np.ndarray:
    """``log p(midpoint) + log p(separation)``, plus the evidence of looks and of signs."""
    midpoint, scatter, separation = geometry_of(scene, motion, context, triples)
    # In a one-sided division a daughter stays where the mother was, held by a wall or neighbours.
    half = (scene.position.take(triples.first, 0) - scene.position.take(triples.second, 0)) / 2
    even, first_stays, second_stays = (
        division.midpoint.log_density((midpoint + side * half) / scatter[:, None])
        for side in (0, 1, -1)
    )
    one_sided = np.maximum(first_stays, second_stays) + np.log(
        ONE_SIDED if scene.bodies is None else ONE_SIDED_OUTLINES
    )
    weight = np.logaddexp(even, one_sided) - scene.ndim * np.log(scatter)

    # From a density of log distance to one in space, over half a shell: sisters have no order.
    shell = (scene.ndim - 1) * np.pi * separation**scene.ndim
    apart = np.log(separation) - division.crowding * _log_spacing(scene, triples.mother)
    weight += division.separation.log_density(apart[:, None]) - np.log(shell)

    if scene.has_looks:
        weight += looks_evidence(scene, log_kinship(scene, motion, division, triples))
    return weight + SIGNS_WEIGHT * log_signs(scene, division, context, triples)


def log_kinship(scene: Scene, motion: Motion, division: Division, triples: Triples) -> np.ndarray:
    """How much likelier the daughters' looks are as hers, than as any two cells'."""
    inherited, difference = _looks(scene, triples)
    any_cell = motion.looks.marginal(SHAPE)
    ratio = division.inherited.log_density(inherited)
    ratio += division.difference.log_density(difference)
    for daughter in (triples.first, triples.second):
        ratio -= any_cell.log_density(scene.appearance[daughter, SHAPE])
    return ratio


def log_signs(scene: Scene, division: Division, context: Context, triples: Triples) -> np.ndarray:
    """How much likelier the `_signs` are of a division, than of a move beside another cell."""
    if division.signs is None or division.no_signs is None:
        return np.zeros(len(triples.mother))
    signs = _signs(scene, context, triples)
    ratio = division.signs.log_density(signs) - division.no_signs.log_density(signs)
    return ratio.clip(*SIGN_LIMITS)
