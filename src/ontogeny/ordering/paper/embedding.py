"""The paper's kernel, and the vector diffusion maps that register and order in one solve."""

import numpy as np

from ontogeny.ordering.embedding import (
    COORDINATES,
    diffusion_map,
    kernel_of,
    leading_modes,
    standardise,
)


def median_kernel(distances: np.ndarray, scale: float) -> np.ndarray:
    """``exp(-d² / σ²)``, where σ is `scale` times the median distance."""
    sigma = scale * np.median(distances[np.triu_indices(len(distances), 1)]) + 1e-12
    return kernel_of(np.square(distances, dtype=float) / sigma**2)


def embed(weights: np.ndarray, pair_angles: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """There are no `pair_angles` where the order is of other planes than the registration."""
    if pair_angles is None:
        return diffusion_map(weights)
    return vector_diffusion_map(weights, pair_angles)


def vector_diffusion_map(
    weights: np.ndarray, pair_angles: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Products of eigenvalues, and coordinates (Singer and Wu 2012).

    A complex number stands for each 2 x 2 rotation. Coordinate k is eigenvector k over the first.
    """
    values, vectors = leading_modes(weights, COORDINATES + 1, np.exp(1j * pair_angles))
    first = vectors[:, :1]
    products = vectors[:, 1:] * np.exp(-1j * np.angle(first)) / np.abs(first).clip(1e-300)
    # An eigenvector's phase is arbitrary; take the one at which the coordinate varies most.
    phase = np.angle(np.square(products).sum(axis=0)) / 2
    return values[0] * values[1:], standardise((products * np.exp(-1j * phase)).real)
