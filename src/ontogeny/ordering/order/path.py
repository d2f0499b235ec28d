"""Polish an order into a shortest path through the images."""

import numpy as np

from ontogeny.ordering.embedding import rank_agreement

LONGEST_MOVE = 3
LEAST_STRETCH = 1.2  # of two steps against the longer of them


def shortest_path(distances: np.ndarray, order: np.ndarray, sweeps: int) -> np.ndarray:
    """Improve `order` by reversing stretches and moving short runs, until neither shortens it."""
    count = len(order)
    # A free extra stop turns the open path into a tour.
    cost = np.pad(distances.astype(float), (0, 1))
    tour = np.r_[count, order, count]
    for _ in range(sweeps):
        length = cost[tour[:-1], tour[1:]].sum()
        for start in range(1, count + 1):
            _reverse_best(cost, tour, start)
            for run in range(1, min(LONGEST_MOVE, count + 1 - start) + 1):
                tour = _move_best(cost, tour, start, run)
        if cost[tour[:-1], tour[1:]].sum() > length - 1e-12:
            break
    return tour[1:-1]


def _reverse_best(cost: np.ndarray, tour: np.ndarray, start: int) -> None:
    before = tour[start - 1]
    first = tour[start]
    last = tour[start:-1]
    after = tour[start + 1 :]
    gain = cost[before, first] + cost[last, after] - cost[before, last] - cost[first, after]
    if gain.max() > 1e-12:
        stop = start + gain.argmax() + 1
        tour[start:stop] = tour[start:stop][::-1].copy()


def _move_best(cost: np.ndarray, tour: np.ndarray, start: int, run: int) -> np.ndarray:
    moved = tour[start : start + run]
    rest = np.concatenate([tour[:start], tour[start + run :]])
    extra = cost[rest[:-1], moved[0]] + cost[moved[-1], rest[1:]] - cost[rest[:-1], rest[1:]]
    best = extra.argmin()
    return (
        np.concatenate([rest[: best + 1], moved, rest[best + 1 :]])
        if extra[best] < extra[start - 1] - 1e-12
        else tour
    )


def is_chain(distances: np.ndarray, path: np.ndarray, coordinate: np.ndarray) -> bool:
    """Whether the path can be believed over the diffusion coordinate.

    Along frames of one specimen, two steps are clearly longer than one. Between different specimens
    they are not, and the shortest path then follows likeness that has nothing to do with age.
    """
    if len(path) < 6:
        return False
    one = distances[path[:-1], path[1:]]
    two = distances[path[:-2], path[2:]]
    stretch = np.median(two / (np.maximum(one[:-1], one[1:]) + 1e-12))
    return bool(stretch > LEAST_STRETCH and abs(rank_agreement(np.argsort(path), coordinate)) > 0.9)
