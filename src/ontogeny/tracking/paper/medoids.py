"""Weighted k-medoids on the thresholded accumulator."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist, pdist

MOST_POINTS = 300  # per region; a larger one is thinned


class Region(NamedTuple):
    """A connected patch of the accumulator. Patches lie apart, so each is clustered alone."""

    points: np.ndarray
    weights: np.ndarray


def regions_above(accumulator: np.ndarray, threshold: float) -> list[Region]:
    labels = ndimage.label(accumulator > threshold, np.ones((3, 3)))[0]
    regions = []
    for pixels in ndimage.value_indices(labels, ignore_value=0).values():
        thinned = slice(None, None, len(pixels[0]) // MOST_POINTS + 1)
        regions.append(Region(np.transpose(pixels)[thinned], accumulator[pixels][thinned]))
    return regions


def k_medoids(region: Region, k: int) -> tuple[np.ndarray, float]:
    """Partitioning Around Medoids: their indices, and the weighted sum of squared distances."""
    cost = cdist(region.points, region.points, "sqeuclidean") * region.weights

    def best_addition(others: list[int]) -> tuple[int, float]:
        totals = np.minimum(cost, cost[others].min(axis=0) if others else np.inf).sum(axis=1)
        return int(totals.argmin()), float(totals.min())

    medoids: list[int] = []
    for _ in range(k):
        added, total = best_addition(medoids)
        medoids.append(added)
    improved = k > 1
    while improved:
        improved = False
        for slot in range(k):
            swapped, new_total = best_addition(medoids[:slot] + medoids[slot + 1 :])
            if new_total < total * (1 - 1e-9):
                medoids[slot] = swapped
                total = new_total
                improved = True
    return np.array(medoids), total


def count_in(region: Region, apart: float) -> int:
    """Raise k until two centres come closer than cells can, and take the k before."""
    k = 1
    while k < len(region.points) and np.ptp(region.points, axis=0).sum() >= apart:
        if pdist(region.points[k_medoids(region, k + 1)[0]]).min() < apart:
            break
        k += 1
    return k


def centres_at(
    regions: list[Region], counts: list[int], wanted: int
) -> tuple[np.ndarray, np.ndarray]:
    """`wanted` centres and their weights: the strongest, or more by the best splits."""
    counts = list(counts)
    while sum(counts) < wanted:
        gains = [
            k_medoids(r, k)[1] - k_medoids(r, k + 1)[1] if k < len(r.points) else 0
            for r, k in zip(regions, counts)
        ]
        if max(gains, default=0) <= 0:
            break
        for index in np.argsort(gains)[::-1][: min(wanted - sum(counts), np.count_nonzero(gains))]:
            counts[index] += 1
    medoids = [k_medoids(region, k)[0] for region, k in zip(regions, counts)]
    points = np.concatenate(
        [np.empty((0, 2)), *(region.points[at] for region, at in zip(regions, medoids))]
    )
    weights = np.concatenate(
        [np.empty(0), *(region.weights[at] for region, at in zip(regions, medoids))]
    )
    strongest = np.argsort(-weights, kind="stable")[:wanted]
    return points[strongest], weights[strongest]
