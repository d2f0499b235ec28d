"""One angle and handedness per image, from pairwise alignments."""

from typing import NamedTuple

import numpy as np

from ontogeny.ordering.alignment import align_pairs
from ontogeny.ordering.embedding import kernel, leading_modes, local_scales, neighbour_rank, synchronise
from ontogeny.ordering.polar import turn
from ontogeny.ordering.settings import OrderSettings
from ontogeny.progress import Progress, silent

VOTERS = 8  # neighbours whose agreement is an angle's confidence


class Comparison(NamedTuple):
    """Images (rows) against references (columns)."""

    distances: np.ndarray
    angles: np.ndarray  # radians that turn the image onto the reference
    handedness: np.ndarray  # how much worse the image's mirror image fits; 1 where mirrors are not allowed

    def among(self, kept: np.ndarray) -> "Comparison":
        return Comparison(*(matrix[np.ix_(kept, kept)] for matrix in self))


class Pose(NamedTuple):
    angles: np.ndarray
    mirrored: np.ndarray
    confidence: np.ndarray
    distances: np.ndarray  # to each reference, after alignment


def compare(images: np.ndarray, references: np.ndarray | None, mirror: bool, progress: Progress = silent) -> Comparison:
    distances, angles = align_pairs(images, references, progress)
    if not mirror:
        return Comparison(distances, angles, np.broadcast_to(np.float32(1), distances.shape))
    flipped = turn(images, np.zeros(len(images)), np.ones(len(images), bool))
    other, _ = align_pairs(flipped, images if references is None else references, progress)
    return Comparison(np.minimum(distances, other), angles, other**2 - distances**2)


def register_together(images: np.ndarray, pairs: Comparison, settings: OrderSettings) -> tuple[Pose, np.ndarray]:
    """Synchronise a set that was compared with itself. Also returns the pairwise angles, after any mirroring."""
    mirrored = np.zeros(len(images), bool)
    widen = 1.9 if settings.method == "auto" else 1.0  # angles gain more than order does from further votes
    if settings.mirror:
        weights = kernel(pairs.distances, settings, widen)
        clarity = np.abs(pairs.handedness) / (np.abs(pairs.handedness) + pairs.distances**2 + 1e-30) + 1e-9
        mirrored = leading_modes(weights * clarity, 1, np.sign(pairs.handedness))[1][:, 0] < 0
        mirrored ^= mirrored.sum() + 0.5 * mirrored[0] > len(mirrored) / 2 + 0.25  # leave the majority as it is
        pairs = compare(turn(images, np.zeros(len(images)), mirrored), None, False)
    angles = synchronise(kernel(pairs.distances, settings, widen), pairs.angles)
    confidence = _agreement(pairs.distances + np.diag(np.full(len(images), np.inf)), pairs.angles + angles, angles)
    return Pose(angles, mirrored, confidence, pairs.distances), pairs.angles


def register_onto(images: np.ndarray, registered: np.ndarray, mirror: bool, progress: Progress = silent) -> Pose:
    """Align each image to its nearest references, which are already registered."""
    pairs = compare(images, registered, mirror, progress)
    mirrored = (neighbour_weights(pairs.distances) * pairs.handedness).sum(axis=1) < 0
    if mirror:
        pairs = compare(turn(images, np.zeros(len(images)), mirrored), registered, False, progress)
    angles = np.angle((neighbour_weights(pairs.distances) * np.exp(1j * pairs.angles)).sum(axis=1))
    return Pose(angles, mirrored, _agreement(pairs.distances, pairs.angles, angles), pairs.distances)


def neighbour_weights(distances: np.ndarray) -> np.ndarray:
    """How much each reference says about each image. Rows sum to 1."""
    reach = 0.55 * local_scales(distances, max(1, neighbour_rank(distances.shape[1])))
    exponent = np.square(distances / reach[:, None])
    weights = np.exp(-np.minimum(exponent - exponent.min(axis=1, keepdims=True), 60))
    return weights / weights.sum(axis=1, keepdims=True)


def _agreement(distances: np.ndarray, votes: np.ndarray, angles: np.ndarray) -> np.ndarray:
    voters = max(1, min(VOTERS, distances.shape[1] - 1))
    nearest = np.argpartition(distances, voters - 1, axis=1)[:, :voters]
    return np.cos(np.take_along_axis(votes, nearest, axis=1) - angles[:, None]).mean(axis=1).clip(0, 1)


def pose_matrix(angle: float, mirrored: bool) -> np.ndarray:
    """Mirror left and right, then turn counter-clockwise as displayed. Acts on (y, x)."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, -sin], [sin, cos]]) * [1, -1 if mirrored else 1]
