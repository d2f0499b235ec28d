"""Refine each angle against the average of the images of like age, once those are known.

Pairs of images line up on their strongest features, such as two stripes that fit either way round.
Here each feature counts by how well images of one age agree on it, so a faint landmark can decide.
"""

import numpy as np

from ontogeny.ordering.register.alignment import align_to_each
from ontogeny.ordering.register.polar import turn
from ontogeny.ordering.register.poses import Pose

WINDOW = 0.15  # of the set: the spread of the ages that make one average
LEAST_VARIANCE = 0.1  # of the mean over all features
ROUNDS = 4
BLOCK = 500  # images at a time, which bounds the memory


def refined(pose: Pose, descriptors: np.ndarray, place: np.ndarray, references: np.ndarray) -> Pose:
    """`place` is each image's rank, as a share of the set. An angle that moves far is doubtful."""
    angles = pose.angles.copy()

    def registered(rows: np.ndarray) -> np.ndarray:
        return turn(descriptors[rows], angles[rows], pose.mirrored[rows])

    def averages(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        weights = np.exp(-0.5 * np.square((place[rows, None] - place[references]) / WINDOW))
        weights *= rows[:, None] != references
        weights /= weights.sum(axis=1, keepdims=True)
        return np.tensordot(weights.astype(np.float32), others.view(np.float32), 1).view(
            others.dtype
        )

    rest = np.setdiff1d(np.arange(len(angles)), references)
    for rows in [references] * ROUNDS + np.split(rest, range(BLOCK, len(rest), BLOCK)):
        others = np.ascontiguousarray(registered(references))
        variance = np.square(np.abs(others - averages(references, others))).mean(axis=0)
        trust = 1 / (variance + LEAST_VARIANCE * variance.mean() + 1e-20)
        angles[rows] += align_to_each(registered(rows), averages(rows, others) * trust)
    agreement = (1 + np.cos(angles - pose.angles)) / 2
    return pose._replace(angles=angles, confidence=np.minimum(pose.confidence, agreement))
