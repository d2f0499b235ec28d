"""The best rotation between every pair of images, by one matrix product per angular frequency."""

import numpy as np

from ontogeny.filters import peak_offset
from ontogeny.progress import Progress, silent, steps

BLOCK_PAIRS = 12_000  # keeps one block's correlations in the processor's cache
KEPT_ENERGY = 0.9999


def align_pairs(
    images: np.ndarray, references: np.ndarray | None = None, progress: Progress = silent
) -> tuple[np.ndarray, np.ndarray]:
    """Compare descriptors (N, K, D) with references (M, K, D), or with each other.

    Returns the distances (N, M) after alignment, and the angles that turn each image onto each
    reference. For descriptors a and b, the squared distance after a turn by θ is
    ``|a|² + |b|² - 2 Re Σ_k (a_k · conj(b_k)) exp(-ikθ)``, which is sampled at many θ at once.
    """
    symmetric = references is None
    references = images if references is None else references
    # What no rotation changes can be taken off first, which keeps float32 exact enough for near
    # pairs.
    common = np.zeros(images.shape[1:], images.dtype)
    common[0] = references[:, 0].mean(axis=0)
    right = np.ascontiguousarray((references - common).transpose(1, 0, 2))
    left = right if symmetric else np.ascontiguousarray((images - common).transpose(1, 0, 2))
    spectrum = np.square(np.abs(right)).sum(axis=(1, 2))
    kept = min(
        len(right), max(4, np.searchsorted(np.cumsum(spectrum), KEPT_ENERGY * spectrum.sum()) + 1)
    )
    left = left[:kept]
    right = right[:kept].conj().transpose(0, 2, 1)
    energy = np.square(np.abs(left)).sum(axis=(0, 2))[:, None] + np.square(np.abs(right)).sum(
        axis=(0, 1)
    )
    waves = _waves(kept, max(48, 3 * kept))

    peaks = np.zeros(energy.shape, np.float32)
    angles = np.zeros(energy.shape, np.float32)
    side = int(np.sqrt(BLOCK_PAIRS))
    for top in steps(range(0, len(images), side), "Aligning pairs", progress):
        for first in range(top if symmetric else 0, len(references), side):
            rows = slice(top, top + side)
            columns = slice(first, first + side)
            cross = np.ascontiguousarray((left[:, rows] @ right[:, :, columns]).transpose(1, 2, 0))
            peak, angle = _peak(cross.view(np.float32).reshape(-1, 2 * kept) @ waves)
            peaks[rows, columns] = peak.reshape(cross.shape[:2])
            angles[rows, columns] = angle.reshape(cross.shape[:2])
    distances = np.sqrt(np.maximum(energy - 2 * peaks, 0))
    if symmetric:
        distances = np.triu(distances, 1)
        angles = np.triu(angles, 1)
        return distances + distances.T, angles - angles.T
    return distances, angles


def align_to_each(images: np.ndarray, templates: np.ndarray) -> np.ndarray:
    """The angle that turns each descriptor onto its own template."""
    cross = np.ascontiguousarray((images * templates.conj()).sum(axis=2), np.complex64)
    return _peak(cross.view(np.float32) @ _waves(images.shape[1], 360))[1]


def _waves(frequencies: int, samples: int) -> np.ndarray:
    """The cosine and then the sine of each frequency, as rows."""
    phase = np.outer(np.arange(frequencies), np.arange(samples) * 2 * np.pi / samples)
    return np.stack([np.cos(phase), np.sin(phase)], axis=1).reshape(-1, samples).astype(np.float32)


def _peak(correlations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The height and angle of each row's maximum, between its samples."""
    samples = correlations.shape[1]
    best = correlations.argmax(axis=1)
    start = np.arange(len(correlations)) * samples
    before, top, after = (
        correlations.ravel()[start + (best + step) % samples] for step in (-1, 0, 1)
    )
    offset = peak_offset(before, top, after)
    return top - (before - after) * offset / 4, (best + offset) * (2 * np.pi / samples)


def plain_distances(vectors: np.ndarray, references: np.ndarray) -> np.ndarray:
    """Euclidean distances between rows, with no alignment."""
    mean = references.mean(axis=0)
    left = vectors - mean
    right = references - mean
    squared = (
        np.square(left).sum(axis=1)[:, None] + np.square(right).sum(axis=1) - 2 * left @ right.T
    )
    return np.sqrt(np.maximum(squared, 0))
