"""Cut a mask into cells at its necks, and say which cuts are in doubt."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from ontogeny.lineage.cells import follow
from ontogeny.tracking.detection.pairs import Pairs

SHALLOWEST_NECK = 0.05  # as a share of the lower peak: anything less is the roughness of an outline
NECK_WEIGHT, SIZE_WEIGHT = 7.0, 3.7  # in the log odds that two basins are two cells
SURELY_ONE, SURELY_TWO = -1.5, 3.0  # between these odds, the frames before and after have a say


class Basins(NamedTuple):
    pixels: tuple[np.ndarray, ...]  # z, y and x
    cell: np.ndarray  # of each pixel
    pairs: Pairs


def cut_at_necks(height: np.ndarray, inside: np.ndarray, cell_size: float, solid: np.ndarray) -> Basins:
    """Send each pixel uphill to a peak, and join peaks that no real dip divides.

    `cell_size` is in pixels. Scraps join only a peak in a `solid` pixel, or those of noise would add up to cells.
    """
    margin = [(int(len(height) > 1),) * 2, (1, 1), (1, 1)]
    padded = np.pad(height * inside, margin)
    flat = np.flatnonzero(padded > 0)
    strides = np.array(padded.strides) // padded.itemsize
    shifts = np.array([*itertools.product((0,) if len(height) == 1 else (0, -1, 1), (0, -1, 1), (0, -1, 1))]) @ strides
    values = padded.ravel()
    row_of = np.full(padded.size, -1, np.int32)
    row_of[flat] = np.arange(len(flat))
    best, step = values.take(flat), np.zeros(len(flat), int)
    for shift in shifts[1:]:
        neighbour = values.take(flat + shift)
        step += (neighbour > best) * (shift - step)
        np.maximum(best, neighbour, out=best)
    uphill = row_of.take(flat + step)
    is_peak = uphill == np.arange(len(flat))
    tops, basin = values[flat[is_peak]], (np.cumsum(is_peak) - 1).take(follow(uphill))
    levels, pairs = [], []
    for shift in shifts[shifts > 0]:
        other = row_of.take(flat + shift)
        at = np.flatnonzero((other >= 0) & (basin.take(other) != basin))
        levels.append(np.minimum(values[flat[at]], values[flat[at] + shift]))
        pairs.append(np.c_[basin[at], basin[other[at]]])
    level, pair = _highest_passes(np.concatenate(levels), np.concatenate(pairs))
    z, y, x = np.unravel_index(flat, padded.shape)
    pixels = (z - margin[0][0], y - 1, x - 1)
    share, body = np.bincount(basin) / cell_size, solid[tuple(axis[is_peak] for axis in pixels)]
    roots, owner = np.unique(_flood(tops, share, level, pair, body), return_inverse=True)
    level, pair = _highest_passes(level, owner[pair])
    two = _odds_of_two(level, tops[roots][pair].min(axis=1), np.bincount(owner, share)[pair].min(axis=1))
    doubtful = (two < SURELY_TWO) & body[roots][pair].any(axis=1)
    return Basins(pixels, owner[basin], Pairs(pair[doubtful], two[doubtful]))


def _odds_of_two(level: Any, lower_top: Any, smaller_share: Any) -> Any:
    """Two cells have a deep neck between them, and neither is a mere scrap."""
    return NECK_WEIGHT * np.maximum(1 - level / lower_top, 0) ** 0.5 + SIZE_WEIGHT * np.log(smaller_share)


def _highest_passes(level: np.ndarray, pair: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One pass for each pair of different basins, highest first."""
    order = np.argsort(-level, kind="stable")
    low, high = np.sort(pair[order], axis=1).T
    first = np.sort(np.unique(low * (high.max(initial=0) + 1) + high, return_index=True)[1])
    first = first[low[first] != high[first]]
    return level[order[first]], np.c_[low[first], high[first]]


def _flood(tops: np.ndarray, shares: np.ndarray, levels: np.ndarray, pairs: np.ndarray, body: np.ndarray) -> np.ndarray:
    """From the top down, join basins that are surely one cell. Returns each one's highest fellow."""
    owner, top, share = list(range(len(tops))), tops.tolist(), shares.tolist()
    for level, roots in zip(levels.tolist(), pairs.tolist()):
        while any(owner[root] != root for root in roots):
            roots = [owner[root] for root in roots]
        low, high = sorted(roots, key=lambda root: (top[root], root))
        if low != high and (
            level > (1 - SHALLOWEST_NECK) * top[low]
            or (body[high] and _odds_of_two(level, top[low], min(share[low], share[high])) < SURELY_ONE)
        ):
            owner[low] = high
            share[high] += share[low]
    return follow(np.array(owner, int))
