"""Register a set of tiles.

Past `MAX_REFERENCES`, the rest are placed against that many, so that time grows linearly.
"""

from typing import NamedTuple

import numpy as np

from ontogeny.ordering.plan import Plan
from ontogeny.ordering.prepare.tiles import Tiles
from ontogeny.ordering.register import features
from ontogeny.ordering.register.alignment import plain_distances
from ontogeny.ordering.register.outliers import FEWEST_IMAGES, LONELY, find_outliers, misfit
from ontogeny.ordering.register.polar import as_vectors, describe, turn
from ontogeny.ordering.register.poses import (
    Comparison,
    Pose,
    compare,
    register_onto,
    register_together,
)
from ontogeny.ordering.register.recentre import centre_offsets
from ontogeny.progress import Progress

MAX_REFERENCES = 500


class Arrangement(NamedTuple):
    pose: Pose
    offsets: np.ndarray  # (N, 2): refinement of each centre, in tile pixels
    references: np.ndarray  # the rows that define the trajectory
    outlier: np.ndarray
    descriptors: np.ndarray  # of the planes that set the angles, not yet turned
    vectors: np.ndarray  # (N, F): the registered ordering features
    distances: np.ndarray  # (N, references), on those features
    pair_angles: np.ndarray | None  # among the references, if angles and order share their planes


def arrange(tiles: Tiles, usable: np.ndarray, plan: Plan, progress: Progress) -> Arrangement:
    """`usable` marks the rows that may define the trajectory."""
    tiles = features.as_compared(tiles, plan)
    planes = features.alignment_planes(tiles, plan.choices)
    descriptors = describe(planes)
    references = np.flatnonzero(usable)[:MAX_REFERENCES]
    pairs = _compare(descriptors[references], plan, progress)
    outlier = np.zeros(len(tiles), bool)
    if plan.stages.is_robust:
        sound = ~find_outliers(pairs.distances)
        outlier[references[~sound]] = True
        references = references[sound]
        pairs = pairs.among(sound)
    pose, pair_angles = _register(descriptors, references, pairs, plan, progress)

    offsets = np.zeros((len(tiles), 2))
    if plan.stages.is_robust and plan.choices.centre and not tiles.are_profiles:
        offsets = centre_offsets(planes, pose, references, progress)
        descriptors = describe(planes, offsets)
        pairs = _compare(descriptors[references], plan, progress)
        pose, pair_angles = _register(descriptors, references, pairs, plan, progress)

    same_planes = features.orders_on_same_planes(tiles, plan.choices)
    ordered = descriptors
    if not same_planes:
        ordered = features.order_descriptors(tiles, plan.choices, offsets)
    vectors = as_vectors(turn(ordered, pose.angles, pose.mirrored))
    distances = pose.distances if same_planes else plain_distances(vectors, vectors[references])
    distances[references, np.arange(len(references))] = 0
    if plan.stages.is_robust and len(references) >= FEWEST_IMAGES:
        placed = np.setdiff1d(np.arange(len(tiles)), references)
        outlier[placed] |= misfit(pose.distances, pose.distances[references])[placed] > LONELY
    shared_angles = pair_angles if same_planes and plan.request.task == "both" else None
    return Arrangement(
        pose, offsets, references, outlier, descriptors, vectors, distances, shared_angles
    )


def _compare(descriptors: np.ndarray, plan: Plan, progress: Progress) -> Comparison:
    if plan.request.task != "order":
        return compare(descriptors, None, plan.request.mirror, progress)
    distances = plain_distances(as_vectors(descriptors), as_vectors(descriptors))
    np.fill_diagonal(distances, 0)
    return Comparison(distances, np.zeros_like(distances), np.ones_like(distances))


def _register(
    descriptors: np.ndarray,
    references: np.ndarray,
    pairs: Comparison,
    plan: Plan,
    progress: Progress,
) -> tuple[Pose, np.ndarray]:
    """Every image's pose, and the angles among the references."""
    count = len(descriptors)
    distances = np.zeros((count, len(references)), np.float32)
    pose = Pose(np.zeros(count), np.zeros(count, bool), np.ones(count), distances)
    if plan.request.task == "order":
        vectors = as_vectors(descriptors)
        return pose._replace(distances=plain_distances(vectors, vectors[references])), pairs.angles
    together, pair_angles = register_together(descriptors[references], pairs, plan)
    parts = [(references, together)]
    others = np.setdiff1d(np.arange(count), references)
    if len(others):
        registered = turn(descriptors[references], together.angles, together.mirrored)
        placed = register_onto(descriptors[others], registered, plan.request.mirror, progress)
        parts.append((others, placed))
    for rows, part in parts:
        for whole, values in zip(pose, part):
            whole[rows] = values
    return pose, pair_angles
