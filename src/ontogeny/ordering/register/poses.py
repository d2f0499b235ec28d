"""One angle and handedness per image, from pairwise alignments."""

from typing import NamedTuple

import numpy as np

from ontogeny.ordering.embedding import leading_modes, local_scales, neighbour_rank, synchronise
from ontogeny.ordering.plan import Plan
from ontogeny.ordering.register.alignment import align_pairs, plain_distances
from ontogeny.ordering.register.polar import as_vectors, turn
from ontogeny.progress import Progress, silent

REACH = 0.55  # of the distance to its neighbours, within which references speak for an image
TURN_SAMPLE = 50
TURNS = 120
SAME_ANGLE = 0.98  # the cosine of 11 degrees
SURER = 0.1
VOTERS = 8  # neighbours whose agreement is an angle's confidence


class Comparison(NamedTuple):
    """Images (rows) against references (columns)."""

    distances: np.ndarray
    angles: np.ndarray  # radians that turn the image onto the reference
    handedness: (
        np.ndarray
    )  # how much worse the image's mirror image fits; 1 where mirrors are not allowed

    def among(self, kept: np.ndarray) -> "Comparison":
        return Comparison(*(matrix[np.ix_(kept, kept)] for matrix in self))


class Pose(NamedTuple):
    angles: np.ndarray
    mirrored: np.ndarray
    confidence: np.ndarray
    distances: np.ndarray  # to each reference, after alignment


def compare(
    images: np.ndarray, references: np.ndarray | None, mirror: bool, progress: Progress = silent
) -> Comparison:
    distances, angles = align_pairs(images, references, progress)
    if not mirror:
        return Comparison(distances, angles, np.broadcast_to(np.float32(1), distances.shape))
    flipped = turn(images, np.zeros(len(images)), np.ones(len(images), bool))
    other, _ = align_pairs(flipped, images if references is None else references, progress)
    return Comparison(np.minimum(distances, other), angles, other**2 - distances**2)


def register_together(images: np.ndarray, pairs: Comparison, plan: Plan) -> tuple[Pose, np.ndarray]:
    """Synchronise a set that was compared with itself.

    Also returns the pairwise angles, after any mirroring.
    """
    mirrored = np.zeros(len(images), bool)
    if plan.request.mirror:
        weights = plan.kernel(pairs.distances, plan.stages.angle_reach)
        clarity = (
            np.abs(pairs.handedness) / (np.abs(pairs.handedness) + pairs.distances**2 + 1e-30)
            + 1e-9
        )
        mirrored = leading_modes(weights * clarity, 1, np.sign(pairs.handedness))[1][:, 0] < 0
        # Either handedness would do, so the majority stay as they are; in a tie, the first image.
        excess = 2 * mirrored.sum() - len(mirrored)
        if excess > 0 or (excess == 0 and mirrored[0]):
            mirrored = ~mirrored
        pairs = compare(turn(images, np.zeros(len(images)), mirrored), None, False)
    angles = synchronise(plan.kernel(pairs.distances, plan.stages.angle_reach), pairs.angles)
    confidence = _agreement(
        pairs.distances + np.diag(np.full(len(images), np.inf)), pairs.angles + angles, angles
    )
    return Pose(angles, mirrored, confidence, pairs.distances), pairs.angles


def register_onto(
    images: np.ndarray, registered: np.ndarray, mirror: bool, progress: Progress = silent
) -> Pose:
    """Align each image to its nearest references, which are already registered."""
    pairs = compare(images, registered, mirror, progress)
    mirrored = (neighbour_weights(pairs.distances) * pairs.handedness).sum(axis=1) < 0
    if mirror:
        pairs = compare(turn(images, np.zeros(len(images)), mirrored), registered, False, progress)
    angles = np.angle((neighbour_weights(pairs.distances) * np.exp(1j * pairs.angles)).sum(axis=1))
    return Pose(
        angles, mirrored, _agreement(pairs.distances, pairs.angles, angles), pairs.distances
    )


def with_own_angles(pose: Pose, own: Pose, images: np.ndarray, registered: np.ndarray) -> Pose:
    """Help `pose`, on the references, with the images' registration among themselves.

    Where the two mostly differ, the references cannot tell single angles, and all give way.
    """
    angles = own.angles + _common_turn(turn(images, own.angles), registered)
    mostly_differ = np.median(np.cos(angles - pose.angles)) < SAME_ANGLE
    gives_way = mostly_differ | (own.confidence > pose.confidence + SURER)
    return pose._replace(
        angles=np.where(gives_way, angles, pose.angles),
        confidence=np.where(gives_way, own.confidence, pose.confidence),
    )


def _common_turn(images: np.ndarray, registered: np.ndarray) -> float:
    """The one angle that best lays a set, registered within itself, on the references."""
    sample = images[:: len(images) // TURN_SAMPLE + 1]
    references = as_vectors(registered)
    angles = np.linspace(0, 2 * np.pi, TURNS, endpoint=False)
    misfits = []
    for angle in angles:
        turned = as_vectors(turn(sample, np.full(len(sample), angle)))
        misfits.append(np.square(plain_distances(turned, references).min(axis=1)).sum())
    return float(angles[np.argmin(misfits)])


def neighbour_weights(distances: np.ndarray) -> np.ndarray:
    """How much each reference says about each image. Rows sum to 1."""
    reach = REACH * local_scales(distances, max(1, neighbour_rank(distances.shape[1])))
    exponent = np.square(distances / reach[:, None])
    weights = np.exp(-np.minimum(exponent - exponent.min(axis=1, keepdims=True), 60))
    return weights / weights.sum(axis=1, keepdims=True)


def _agreement(distances: np.ndarray, votes: np.ndarray, angles: np.ndarray) -> np.ndarray:
    voters = max(1, min(VOTERS, distances.shape[1] - 1))
    nearest = np.argpartition(distances, voters - 1, axis=1)[:, :voters]
    return (
        np.cos(np.take_along_axis(votes, nearest, axis=1) - angles[:, None]).mean(axis=1).clip(0, 1)
    )


def pose_matrix(angle: float, mirrored: bool) -> np.ndarray:
    """Mirror left and right, then turn counter-clockwise as displayed. Acts on (y, x)."""
    cos = np.cos(angle)
    sin = np.sin(angle)
    return np.array([[cos, -sin], [sin, cos]]) * [1, -1 if mirrored else 1]
