"""How likely one cell is to be another a frame or a few later: by its step, and by its looks."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from ontogeny.tracking.linking.context import Context, norms
from ontogeny.tracking.linking.densities import Spread, spread
from ontogeny.tracking.linking.scene import Links, Scene

FEWEST_LINKS = 30  # to fit a regression
LEAST_STEP = 0.01  # diameters: centres are never more exact than this
GAP_POWER = 0.7  # how far a cell gets with time: between a random walk's 0.5 and a straight line's 1
LEAST_LIKENESS = -2.0  # log ratio
STRAY = 1e-3  # share of steps that follow no rule but to stay within a cell's own size
LOOKS_WEIGHT = 0.5  # appearance features are neither independent nor exactly t-distributed


class Motion(NamedTuple):
    carry: np.ndarray  # how much of the last step, the neighbours' steps and the next step predicts this one
    pace: np.ndarray  # weights of the terms that predict the step's scatter
    residual: Spread  # in units of that scatter
    looks: Spread  # of all cells
    change: Spread  # of one cell's looks between frames


def first_motion(scene: Scene) -> Motion:
    """A guess from each cell's distance to the nearest one in the next frame."""
    rows = np.arange(0, len(scene), len(scene) // 5000 + 1)
    distance = scene.nearest(rows, 1, 1, scene.max_step)[0]
    step = float(np.median(distance[np.isfinite(distance)])) if np.isfinite(distance).any() else 0.3
    known = scene.appearance[np.isfinite(scene.appearance[:, 0])]
    looks = spread(np.full(known.shape[1], 0.3), np.median(known, axis=0) if len(known) else 0.0).refit(known)
    dims = scene.position.shape[1]
    change = Spread(0 * looks.centre, 0.4 * looks.scatter)
    return Motion(np.zeros(3), np.array([step, 0, 0, 0, 0, 0]), spread([0.8] * dims, freedom=3), looks, change)


def fit_motion(scene: Scene, context: Context, start: Motion) -> Motion:
    target = np.flatnonzero((context.before >= 0) & (scene.t - scene.t[context.before] == 1))
    target = target[:: len(target) // 20_000 + 1]
    links = Links(context.before[target], target)
    if len(target) < FEWEST_LINKS:
        return start
    step = scene.position[target] - scene.position[links.source]
    terms = np.stack([context.step_in[links.source], context.flow[links.source], context.step_out[target]], axis=-1)
    weight = 1 / (norms(step) + np.median(norms(step)) + LEAST_STEP)[:, None]
    carry = np.linalg.lstsq((terms * weight[..., None]).reshape(-1, 3), (step * weight).ravel(), rcond=None)[0]
    # Detection noise makes consecutive steps oppose each other; past a half, that would feed on itself.
    carry = carry.clip([-0.4, 0, -0.4], [0.9, 1, 0.5])
    miss = step - terms @ carry
    paces = _pace_terms(scene, context, links)
    scatter = np.full(len(miss), np.median(norms(miss)) + LEAST_STEP)
    for _ in range(2):
        pace = nnls(paces / scatter[:, None], np.minimum(norms(miss) / scatter, 6))[0]
        scatter = paces @ pace + LEAST_STEP
    residual = start.residual.refit(miss / scatter[:, None], prior=30, centred=True)._replace(freedom=2.0)
    change = scene.appearance[target] - scene.appearance[links.source]
    return Motion(
        carry, pace, residual, start.looks, start.change.refit(change[np.isfinite(change[:, 0])], centred=True)
    )


def _pace_terms(scene: Scene, context: Context, links: Links) -> np.ndarray:
    source, target = links
    spacing = np.minimum(scene.neighbours[0][source, 1], 4)
    paces = context.pace_before[source], context.pace_after[target], context.pace_around[source]
    return np.stack([np.ones(len(source)), *paces, context.born[source], spacing], axis=1)


def expected_step(motion: Motion, context: Context, source: np.ndarray) -> np.ndarray:
    return motion.carry[0] * context.step_in[source] + motion.carry[1] * context.flow[source]


def step_scatter(scene: Scene, motion: Motion, context: Context, links: Links) -> np.ndarray:
    return _pace_terms(scene, context, links) @ motion.pace + LEAST_STEP


def log_move(scene: Scene, motion: Motion, context: Context, links: Links) -> np.ndarray:
    """Log density of each link's step, plus the log ratio by which its ends look more alike than any two cells."""
    source, target = links
    frames, dims = scene.t[target] - scene.t[source], scene.position.shape[1]
    step = scene.position[target] - scene.position[source]
    expected = expected_step(motion, context, source) + motion.carry[2] * context.step_out[target]
    scatter = step_scatter(scene, motion, context, links) * frames**GAP_POWER
    usual = motion.residual.log_density((step - expected * frames[:, None] ** GAP_POWER) / scatter[:, None])
    stray = spread([0.5] * dims, freedom=5).log_density(step) + np.log(STRAY)
    density = np.logaddexp(usual - dims * np.log(scatter), stray)
    if np.isnan(scene.appearance[:, 0]).all():
        return density
    alike = motion.change.log_density(scene.appearance[target] - scene.appearance[source])
    return density + looks_evidence(alike - motion.looks.log_density(scene.appearance)[target])


def looks_evidence(log_ratio: np.ndarray) -> np.ndarray:
    """Looks can change at once, in mitosis or by a detection error, so they never rule a link out."""
    return LOOKS_WEIGHT * np.logaddexp(np.nan_to_num(log_ratio), LEAST_LIKENESS)
