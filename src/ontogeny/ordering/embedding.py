"""Kernels and their eigenvectors: diffusion maps, angular synchronisation and vector diffusion maps."""

import numpy as np
import scipy

from ontogeny.ordering.settings import OrderSettings

COORDINATES = 6


def neighbour_rank(count: int) -> int:
    """Whose distance sets an image's kernel scale. Large sets need more neighbours to stay connected."""
    return min(count - 1, max(3, count // 40))


def local_scales(distances: np.ndarray, rank: int) -> np.ndarray:
    """Each row's distance to its `rank`-th neighbour. Copies of an image, and the image itself, are no neighbours."""
    others = np.where(distances > 0.01 * np.median(distances), distances, distances.max() + 1e-12)
    return np.partition(others, rank - 1, axis=1)[:, rank - 1]


def kernel(distances: np.ndarray, settings: OrderSettings, widen: float = 1.0) -> np.ndarray:
    """Weights (N, N) from distances. The diagonal is zero, so that a lone image cannot hold on to the walk."""
    scale = (settings.kernel_scale or 1.0) * widen
    squared = np.square(distances, dtype=float)
    if settings.method == "paper":
        exponent = squared / (scale * np.median(distances[np.triu_indices(len(distances), 1)]) + 1e-12) ** 2
    else:
        reach = scale * local_scales(distances, neighbour_rank(len(distances))).astype(float)
        exponent = squared / np.outer(reach, reach)
    # Past this point weights fall as a power, so that a gap weakens the graph but never cuts it.
    tail = 14.0
    weights = np.exp(-np.minimum(exponent, tail)) * (tail / np.maximum(exponent, tail)) ** 6
    np.fill_diagonal(weights, 0)
    return weights


def leading_modes(weights: np.ndarray, count: int, phases: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues and right eigenvectors of the random walk on `weights`, times `phases` if given."""
    root = weights.sum(axis=1) ** -0.5
    matrix = weights * np.outer(root, root)
    size = len(weights)
    values, vectors = scipy.linalg.eigh(
        matrix if phases is None else matrix * phases, subset_by_index=[max(0, size - count), size - 1]
    )
    return values[::-1], (vectors * root[:, None])[:, ::-1]


def diffusion_map(weights: np.ndarray, count: int = COORDINATES) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues and coordinates (N, count), without the constant one (Coifman et al. 2005)."""
    values, vectors = leading_modes(weights, count + 1)
    return values[1:], standardise(vectors[:, 1:])


def synchronise(weights: np.ndarray, pair_angles: np.ndarray) -> np.ndarray:
    """One angle per image that agrees best with all pairwise angles (Singer 2011)."""
    return np.angle(leading_modes(weights, 1, np.exp(1j * pair_angles))[1][:, 0])


def vector_diffusion_map(weights: np.ndarray, pair_angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalue products and coordinates (Singer and Wu 2012). A complex number stands for each 2 x 2 block."""
    values, vectors = leading_modes(weights, COORDINATES + 1, np.exp(1j * pair_angles))
    products = vectors[:, 1:] * np.exp(-1j * np.angle(vectors[:, :1])) / np.abs(vectors[:, :1]).clip(1e-300)
    # An eigenvector's phase is arbitrary; take the one at which the coordinate varies most.
    coordinates = (products * np.exp(-0.5j * np.angle(np.square(products).sum(axis=0)))).real
    return values[0] * values[1:], standardise(coordinates)


def first_component(vectors: np.ndarray, references: np.ndarray) -> np.ndarray:
    """Each vector's score on the first principal component of the references."""
    centred = references - references.mean(axis=0)
    scores = scipy.linalg.eigh(centred @ centred.T, subset_by_index=[len(centred) - 1] * 2)[1][:, 0]
    return vectors @ (scores @ centred)


def ranks_of(values: np.ndarray) -> np.ndarray:
    return np.argsort(np.argsort(values, kind="stable"), kind="stable")


def rank_agreement(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's correlation, with ties broken by position."""
    count = len(first)
    return 1 - 6 * float(np.square(ranks_of(first) - ranks_of(second), dtype=float).sum()) / (count**3 - count)


def standardise(coordinates: np.ndarray) -> np.ndarray:
    centred = coordinates - coordinates.mean(axis=0)
    signs = np.where((centred**3).sum(axis=0) < 0, -1, 1)  # the solver's own choice of sign is not repeatable
    return centred * signs / (centred.std(axis=0) + 1e-300)
