"""Refine each specimen's centre against the average of the images most like it."""

import cv2
import numpy as np

from ontogeny.ordering.register.poses import Pose, neighbour_weights, pose_matrix
from ontogeny.progress import Progress, steps

STEP = 0.7  # of the displacement: the templates are off centre too, so a full step would overshoot
LIMIT = 0.08  # of a tile's width: further than this, the images simply differ


def centre_offsets(
    planes: np.ndarray, pose: Pose, references: np.ndarray, progress: Progress
) -> np.ndarray:
    """How far (y, x) each specimen's centre lies from the middle of its tile.

    `planes` is (N, P, S, S).
    """
    width = planes.shape[-1]
    to_registered = np.array([pose_matrix(a, m) for a, m in zip(pose.angles, pose.mirrored)])

    def registered(row: int) -> np.ndarray:
        linear = to_registered[row][::-1, ::-1]
        middle = np.full(2, (width - 1) / 2)
        matrix = np.c_[linear, middle - linear @ middle]
        return np.array(
            [
                cv2.warpAffine(plane, matrix, (width, width))
                for plane in planes[row].astype(np.float32)
            ]
        )

    templates = np.array([registered(row).ravel() for row in references])
    distances = pose.distances.copy()
    # An image is not its own template.
    distances[references, np.arange(len(references))] = distances.max()
    weights = neighbour_weights(distances).astype(np.float32)
    offsets = np.zeros((len(planes), 2))
    for start in steps(range(0, len(planes), 64), "Refining shifts", progress):
        rows = range(start, min(start + 64, len(planes)))
        images = np.array([registered(row) for row in rows])
        offsets[rows] = _displacement(images, (weights[rows] @ templates).reshape(images.shape))
    return STEP * np.einsum("nji,nj->ni", to_registered, offsets).clip(
        -LIMIT * width, LIMIT * width
    )


def _displacement(images: np.ndarray, templates: np.ndarray) -> np.ndarray:
    """One step of Lucas and Kanade (1981): least squares for ``slope · shift = difference``."""
    slopes = np.stack(np.gradient((images + templates) / 2, axis=(2, 3)), axis=1).reshape(
        len(images), 2, -1
    )
    normal = slopes @ slopes.transpose(0, 2, 1) + 1e-6 * np.eye(2)
    return np.linalg.solve(normal, slopes @ (templates - images).reshape(len(images), -1, 1))[
        :, :, 0
    ]
