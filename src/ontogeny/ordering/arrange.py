"""Register a set of tiles. Past `MAX_REFERENCES`, the rest are placed against that many, so time grows linearly."""

from typing import NamedTuple

import numpy as np

from ontogeny.ordering import features
from ontogeny.ordering.alignment import plain_distances
from ontogeny.ordering.outliers import LONELY, find_outliers, misfit
from ontogeny.ordering.polar import as_vectors, describe, turn
from ontogeny.ordering.recentre import centre_offsets
from ontogeny.ordering.registration import Comparison, Pose, compare, register_onto, register_together
from ontogeny.ordering.settings import OrderSettings
from ontogeny.ordering.tiles import Tiles
from ontogeny.progress import Progress

MAX_REFERENCES = 500


class Arrangement(NamedTuple):
    pose: Pose
    offsets: np.ndarray  # (N, 2): refinement of each centre, in tile pixels
    references: np.ndarray  # the rows that define the trajectory
    outlier: np.ndarray
    vectors: np.ndarray  # (N, F): the registered ordering features
    distances: np.ndarray  # (N, references), on those features
    pair_angles: np.ndarray | None  # among the references, where one solve gives both angles and order


def arrange(tiles: Tiles, usable: np.ndarray, settings: OrderSettings, progress: Progress) -> Arrangement:
    """`usable` marks the rows that may define the trajectory."""
    planes = features.alignment_planes(tiles, settings)
    descriptors, offsets = describe(planes), np.zeros((len(tiles), 2))
    references = np.flatnonzero(usable)[:MAX_REFERENCES]
    automatic = settings.method == "auto"
    pairs = _compare(descriptors[references], settings, progress)
    outlier = np.zeros(len(tiles), bool)
    if automatic:
        sound = ~find_outliers(pairs.distances)
        outlier[references[~sound]] = True
        references, pairs = references[sound], pairs.among(sound)
    pose, pair_angles = _register(descriptors, references, pairs, settings, progress)
    if automatic and settings.centre and not tiles.are_profiles:
        offsets = centre_offsets(planes, pose, references, progress)
        descriptors = describe(planes, offsets)
        pairs = _compare(descriptors[references], settings, progress)
        pose, pair_angles = _register(descriptors, references, pairs, settings, progress)
    same = features.orders_on_same_planes(tiles, settings)
    descriptors = descriptors if same else features.order_descriptors(tiles, settings, offsets)
    vectors = as_vectors(turn(descriptors, pose.angles, pose.mirrored))
    distances = pose.distances if same else plain_distances(vectors, vectors[references])
    distances[references, np.arange(len(references))] = 0
    if automatic and len(references) >= 10:
        placed = np.setdiff1d(np.arange(len(tiles)), references)
        outlier[placed] |= misfit(pose.distances, pose.distances[references])[placed] > LONELY
    joint = same and settings.task == "both"
    return Arrangement(pose, offsets, references, outlier, vectors, distances, pair_angles if joint else None)


def _compare(descriptors: np.ndarray, settings: OrderSettings, progress: Progress) -> Comparison:
    if settings.task != "order":
        return compare(descriptors, None, settings.mirror, progress)
    distances = plain_distances(as_vectors(descriptors), as_vectors(descriptors))
    np.fill_diagonal(distances, 0)
    return Comparison(distances, np.zeros_like(distances), np.ones_like(distances))


def _register(
    descriptors: np.ndarray, references: np.ndarray, pairs: Comparison, settings: OrderSettings, progress: Progress
) -> tuple[Pose, np.ndarray]:
    count = len(descriptors)
    pose = Pose(np.zeros(count), np.zeros(count, bool), np.ones(count), np.zeros((count, len(references)), np.float32))
    if settings.task == "order":
        vectors = as_vectors(descriptors)
        return pose._replace(distances=plain_distances(vectors, vectors[references])), pairs.angles
    together, pair_angles = register_together(descriptors[references], pairs, settings)
    parts = [(references, together)]
    others = np.setdiff1d(np.arange(count), references)
    if len(others):
        registered = turn(descriptors[references], together.angles, together.mirrored)
        parts.append((others, register_onto(descriptors[others], registered, settings.mirror, progress)))
    for rows, part in parts:
        for whole, values in zip(pose, part):
            whole[rows] = values
    return pose, pair_angles
