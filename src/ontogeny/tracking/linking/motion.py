"""How likely one cell is to be another a frame or a few later: by its step, and by its looks.

A step is predicted from the cell's last and next steps and from its neighbours' flow. What is left
over follows a Student's t, whose width grows with the speed of the cell and of its neighbours.
Lengths are in diameters. Rows are picked with `take`, which is several times faster than indexing.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from ontogeny.tracking.linking.context import Context, norms
from ontogeny.tracking.linking.densities import StudentT, independent_t
from ontogeny.tracking.linking.scene import Links, Scene

# What is assumed before any link is known.
FIRST_STEP = 0.3
FIRST_RESIDUAL = 0.8  # of the typical step, along each axis
FIRST_LOOKS = 0.3  # the spread of each appearance feature
FIRST_CHANGE = 0.4  # its variance within a track, against that between cells

FEWEST_LINKS = 30  # to fit a regression
MOST_LINKS = 20_000
LEAST_STEP = 0.01  # centres are never more exact than this
# Noise in the centres makes consecutive steps oppose each other; past a half, that feeds on itself.
LEAST_CARRY = (-0.4, 0, -0.4)
MOST_CARRY = (0.9, 1, 0.5)
FAR_NEIGHBOUR = 4  # a cell with this much room around it moves as if alone
GAP_POWER = 0.7  # how far a cell gets with time: between a random walk's 0.5 and a line's 1
LEAST_LIKENESS = -2.0  # log ratio
STRAY = 1e-3  # share of steps that follow no rule but to stay within a cell's own size
LOOKS_WEIGHT = 0.4  # appearance features are neither independent nor exactly t-distributed
BESIDE_OVERLAP = 0.3  # their weight where overlap already tells of size and shape


class Carry(NamedTuple):
    """How much of each of these predicts a step."""

    last_step: float = 0.0
    flow: float = 0.0
    next_step: float = 0.0


class Motion(NamedTuple):
    carry: Carry
    scatter: np.ndarray  # a weight for each of `_scatter_terms`
    residual: StudentT  # of a step, in units of its scatter
    looks: StudentT  # of all cells
    change: StudentT  # of one cell's looks between frames

    @property
    def base_scatter(self) -> float:
        """The part of a step's scatter that all cells share."""
        return float(self.scatter[0])


def first_motion(scene: Scene) -> Motion:
    """A guess from each cell's distance to the nearest one in the next frame."""
    rows = np.arange(0, len(scene), len(scene) // 5000 + 1)
    distance = scene.nearest(rows, 1, 1, scene.max_step).distance
    distance = distance[np.isfinite(distance)]
    step = float(np.median(distance)) if len(distance) else FIRST_STEP
    known = known_rows(scene.appearance)
    centre = np.median(known, axis=0) if len(known) else 0.0
    looks = independent_t(np.full(known.shape[1], FIRST_LOOKS), centre).refit(known)
    return Motion(
        carry=Carry(),
        scatter=np.array([step, 0, 0, 0, 0, 0, 0]),
        residual=independent_t([FIRST_RESIDUAL] * scene.ndim, freedom=3),
        looks=looks,
        change=StudentT(0 * looks.centre, FIRST_CHANGE * looks.scatter),
    )


def fit_motion(scene: Scene, context: Context, start: Motion) -> Motion:
    """Two regressions on the provisional links: one for the step, and one for its scatter."""
    target = np.flatnonzero((context.before >= 0) & (scene.t - scene.t[context.before] == 1))
    target = target[:: len(target) // MOST_LINKS + 1]
    source = context.before[target]
    if len(target) < FEWEST_LINKS:
        return start
    step = scene.position.take(target, 0) - scene.position.take(source, 0)
    step /= scene.elapsed(source, target)[:, None] ** GAP_POWER
    terms = np.stack(
        [
            context.step_in.take(source, 0),
            context.flow.take(source, 0),
            context.step_out.take(target, 0),
        ],
        -1,
    )
    weight = 1 / (norms(step) + np.median(norms(step)) + LEAST_STEP)[:, None]
    carry = np.linalg.lstsq((terms * weight[..., None]).reshape(-1, 3), (step * weight).ravel())[0]
    carry = carry.clip(LEAST_CARRY, MOST_CARRY)

    miss = step - terms @ carry
    terms = np.stack(_scatter_terms(scene, context, Links(source, target)), axis=1)
    scatter = np.full(len(miss), np.median(norms(miss)) + LEAST_STEP)
    for _ in range(2):  # each link is weighted by the scatter that the last round gave it
        weights = nnls(terms / scatter[:, None], norms(miss) / scatter)[0]
        scatter = terms @ weights + LEAST_STEP
    residual = start.residual.refit(miss / scatter[:, None], prior=FEWEST_LINKS, centred=True)
    change = known_rows(scene.appearance.take(target, 0) - scene.appearance.take(source, 0))
    return Motion(
        carry=Carry(*carry),
        scatter=weights,
        residual=residual._replace(freedom=2),
        looks=start.looks,
        change=start.change.refit(change, centred=True),
    )


def known_rows(looks: np.ndarray) -> np.ndarray:
    return looks[np.isfinite(looks[:, 0])]


def _scatter_terms(scene: Scene, context: Context, links: Links) -> list[np.ndarray]:
    source, target = links
    return [
        np.ones(len(source)),
        context.speed_before[source],
        context.speed_after[target],
        context.speed_around[source],
        context.born[source],
        np.minimum(scene.neighbours.distance[source, 1], FAR_NEIGHBOUR),
        # A centre shifts within its outline as that grows or shrinks.
        np.abs(scene.radius[source] - scene.radius[target]),
    ]


def expected_step(motion: Motion, context: Context, source: np.ndarray) -> np.ndarray:
    """As far as the past tells."""
    carry = motion.carry
    return carry.last_step * context.step_in.take(source, 0) + carry.flow * context.flow.take(
        source, 0
    )


def step_scatter(scene: Scene, motion: Motion, context: Context, links: Links) -> np.ndarray:
    terms = zip(motion.scatter, _scatter_terms(scene, context, links))
    return sum((weight * term for weight, term in terms), np.array(LEAST_STEP))


def log_move(scene: Scene, motion: Motion, context: Context, links: Links) -> np.ndarray:
    """``log p(step) + w log(p(change of looks) / p(any cell's looks))`` for each link."""
    source, target = links
    stretch = scene.elapsed(source, target) ** GAP_POWER
    step = scene.position.take(target, 0) - scene.position.take(source, 0)
    expected = expected_step(motion, context, source)
    expected += motion.carry.next_step * context.step_out.take(target, 0)
    scatter = step_scatter(scene, motion, context, links) * stretch
    usual = motion.residual.log_density((step - expected * stretch[:, None]) / scatter[:, None])
    stray = independent_t([0.5] * scene.ndim, freedom=5).log_density(step) + np.log(STRAY)
    density = np.logaddexp(usual - scene.ndim * np.log(scatter), stray)
    return density + log_likeness(scene, motion, links)


def log_likeness(scene: Scene, motion: Motion, links: Links) -> np.ndarray | float:
    source, target = links
    if not scene.has_looks:
        return 0.0
    alike = motion.change.log_density(
        scene.appearance.take(target, 0) - scene.appearance.take(source, 0)
    )
    return looks_evidence(scene, alike - motion.looks.log_density(scene.appearance)[target])


def looks_evidence(scene: Scene, log_ratio: np.ndarray) -> np.ndarray:
    """Looks can change at once, in mitosis or by a detection error, so they rule no link out."""
    return (LOOKS_WEIGHT if scene.bodies is None else BESIDE_OVERLAP) * np.logaddexp(
        np.nan_to_num(log_ratio), LEAST_LIKENESS
    )
