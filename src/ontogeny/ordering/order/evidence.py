"""Measure the shape that a set of images makes: a line, separate groups, a loop or a sheet."""

from typing import NamedTuple

import numpy as np

from ontogeny.ordering.embedding import (
    diffusion_map,
    local_kernel,
    local_scales,
    neighbour_rank,
    rank_agreement,
    ranks_of,
)

STRETCHES = 12  # images within one such part of the order are neighbours
FEWEST_FOR_A_GAP = 8
HARMONIC_WINDOW = 0.03  # of the set, over which a coordinate is predicted from the first
INDEPENDENT = 0.5  # the share of a coordinate that the first leaves unexplained


class Evidence(NamedTuple):
    images: int
    trend: float  # share of the differences between images that their place in the order explains
    gap: float  # the widest break in the order, in usual distances between neighbours
    width: float  # extent of a second, independent direction, as a share of the first
    # Distance between the ends, as a share of that between images a half of the order apart.
    closure: float
    # The break between the last images and the first, as a multiple of the widest within the order.
    join: float
    # How closely the two widest directions trace a ring: 1 for a circle, about 0.6 for a disc.
    hollow: float
    stability: float  # agreement of resampled orders with this one
    expected_rho: float  # Spearman's, with the truth, if the ranks' errors are as estimated
    consensus: float  # agreement of the order at a broader kernel scale with this one


def gather_evidence(
    distances: np.ndarray, coordinate: np.ndarray, stability: float, error: np.ndarray
) -> Evidence:
    """`error` is each rank's, as a share of the set."""
    count = len(distances)
    order = np.argsort(coordinate, kind="stable")
    ordered = distances[np.ix_(order, order)].astype(float)
    gap, gap_distance = _widest_gap(ordered)
    # One fixed kernel, so that the verdict means the same for every method and setting.
    values, coordinates = diffusion_map(local_kernel(ordered))
    width, second = _width(values, coordinates)
    radius = np.hypot(coordinates[:, 0], coordinates[:, second])
    end = max(2, count // STRETCHES)
    between_ends = ordered[:end, -end:]
    half_apart = np.median(np.diagonal(ordered, count // 2))
    return Evidence(
        images=count,
        trend=_trend(ordered),
        gap=gap,
        width=width,
        closure=float(np.median(between_ends) / (half_apart + 1e-30)),
        join=float(between_ends.min() / (gap_distance + 1e-30)),
        hollow=float(1 - radius.std() / radius.mean()),
        stability=stability,
        expected_rho=float(1 - 6 * np.square(error).mean()),
        consensus=abs(rank_agreement(coordinates[:, 0], np.arange(count))),
    )


def _trend(ordered: np.ndarray) -> float:
    count = len(ordered)
    if count < 4:
        return 0.0
    squared = np.square(ordered)
    near = np.mean(
        [np.diagonal(squared, step).mean() for step in range(1, max(2, count // STRETCHES) + 1)]
    )
    return float(1 - near / (squared.sum() / (count * (count - 1)) + 1e-30))


def _widest_gap(ordered: np.ndarray) -> tuple[float, float]:
    """The widest break in the order: relative to the spacing around it, and as a distance."""
    count = len(ordered)
    if count < FEWEST_FOR_A_GAP:
        return 0.0, 0.0
    spacing = local_scales(ordered, neighbour_rank(count))
    # across[i, j]: the closest pair with one image at or before i and the other at or after j
    across = np.minimum.accumulate(np.minimum.accumulate(ordered, axis=0)[:, ::-1], axis=1)[:, ::-1]
    reach = max(3, count // STRETCHES)
    cuts = np.arange(reach, count - reach + 1)
    usual = np.array(
        [
            max(np.median(spacing[cut - reach : cut]), np.median(spacing[cut : cut + reach]))
            for cut in cuts
        ]
    )
    gaps = across[cuts - 1, cuts] / usual
    return float(gaps.max()), float(across[cuts - 1, cuts].max())


def _width(values: np.ndarray, coordinates: np.ndarray) -> tuple[float, int]:
    """The extent and index of the second direction.

    Harmonics, being functions of the first, are set aside.
    """
    count = len(coordinates)
    rank = ranks_of(coordinates[:, 0]) / count
    weights = np.exp(-0.5 * np.square((rank[:, None] - rank) / max(HARMONIC_WINDOW, 1 / count)))
    np.fill_diagonal(weights, 0)
    unexplained = (coordinates - weights @ coordinates / weights.sum(axis=1, keepdims=True)).var(
        axis=0
    )
    independent = np.flatnonzero(unexplained[1:] > INDEPENDENT) + 1
    if not len(independent):
        return 0.0, 0
    second = int(independent[0])
    # A direction's length goes with 1 over the root of its eigenvalue's distance from 1.
    return float(np.sqrt(max(1 - values[0], 0) / max(1 - values[second], 1e-15))), second
