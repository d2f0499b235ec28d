"""Kernels and their eigenvectors, from which both the angles and the order come."""

import numpy as np
import scipy

COORDINATES = 6
COPY = 0.01  # of the median distance: images this close are one image
# Past this exponent a weight falls as a power, so that a gap weakens the graph but never cuts it.
TAIL = 14.0
TAIL_POWER = 6


def neighbour_rank(count: int) -> int:
    """Whose distance sets an image's kernel scale. Large sets need more, to stay connected."""
    return min(count - 1, max(3, count // 40))


def local_scales(distances: np.ndarray, rank: int) -> np.ndarray:
    """Each row's distance to its `rank`-th neighbour, leaving out itself and its copies."""
    others = np.where(distances > COPY * np.median(distances), distances, distances.max() + 1e-12)
    return np.partition(others, rank - 1, axis=1)[:, rank - 1]


def local_kernel(distances: np.ndarray, scale: float = 1.0) -> np.ndarray:
    """``exp(-d_ij² / (s_i s_j))``, with s from `local_scales` (Zelnik-Manor and Perona 2004)."""
    reach = scale * local_scales(distances, neighbour_rank(len(distances))).astype(float)
    return kernel_of(np.square(distances, dtype=float) / np.outer(reach, reach))


def kernel_of(exponent: np.ndarray) -> np.ndarray:
    """Weights (N, N). The diagonal is zero, so that a lone image cannot hold on to the walk."""
    weights = (
        np.exp(-np.minimum(exponent, TAIL)) * (TAIL / np.maximum(exponent, TAIL)) ** TAIL_POWER
    )
    np.fill_diagonal(weights, 0)
    return weights


def leading_modes(
    weights: np.ndarray, count: int, phases: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues and right eigenvectors of the walk ``D⁻¹ (weights * phases)``.

    D holds the row sums of `weights`. The symmetric ``D^-½ W D^-½`` has the same eigenvalues.
    """
    root = weights.sum(axis=1) ** -0.5
    matrix = weights * np.outer(root, root)
    if phases is not None:
        matrix = matrix * phases
    size = len(weights)
    values, vectors = scipy.linalg.eigh(matrix, subset_by_index=[max(0, size - count), size - 1])
    return values[::-1], (vectors * root[:, None])[:, ::-1]


def diffusion_map(weights: np.ndarray, count: int = COORDINATES) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues and coordinates (N, count), without the constant one (Coifman et al. 2005)."""
    values, vectors = leading_modes(weights, count + 1)
    return values[1:], standardise(vectors[:, 1:])


def synchronise(weights: np.ndarray, pair_angles: np.ndarray) -> np.ndarray:
    """One angle per image that agrees best with all pairwise angles (Singer 2011)."""
    return np.angle(leading_modes(weights, 1, np.exp(1j * pair_angles))[1][:, 0])


def first_component(vectors: np.ndarray, references: np.ndarray) -> np.ndarray:
    """Each vector's score on the first principal component of the references."""
    centred = references - references.mean(axis=0)
    last = len(centred) - 1
    scores = scipy.linalg.eigh(centred @ centred.T, subset_by_index=[last, last])[1][:, 0]
    return vectors @ (scores @ centred)


def ranks_of(values: np.ndarray) -> np.ndarray:
    """From 0, with ties broken by position."""
    return np.argsort(np.argsort(values, kind="stable"), kind="stable")


def rank_agreement(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's correlation; 0 if either does not vary."""
    if not (np.ptp(first) and np.ptp(second)):
        return 0.0
    return float(scipy.stats.spearmanr(first, second).statistic)


def standardise(coordinates: np.ndarray) -> np.ndarray:
    """Each column with mean 0, variance 1 and a positive skew, as the solver's sign is chance."""
    centred = coordinates - coordinates.mean(axis=0)
    signs = np.where((centred**3).sum(axis=0) < 0, -1, 1)
    return centred * signs / (centred.std(axis=0) + 1e-300)
