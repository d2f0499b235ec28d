"""Times for new images, from their distances (images, frames) to the frames of a timeline."""

import numpy as np
import scipy

from ontogeny.ordering.order.verdict import Verdict

SOFTNESS = 0.2  # a frame counts while its squared distance is within about this share of the best
MOST_EXTRA_COST = 1.25  # of keeping to the images' own order, over placing each alone
PATH_REACH = 0.2  # of the timeline: frames further than this from the path do not count
LEAST_FIT = 0.5
MOST_SPREAD = 0.25  # of the timeline


def weighted_times(distances: np.ndarray, clock: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the standard deviation of the times of the frames that each image resembles."""
    squared = np.square(distances, dtype=float)
    best = squared.min(axis=1, keepdims=True)
    weights = np.exp(-np.minimum((squared - best) / (SOFTNESS * best + 1e-12), 60))
    weights /= weights.sum(axis=1, keepdims=True)
    time = weights @ clock
    return time, np.sqrt(np.maximum(weights @ clock**2 - time**2, 0))


def times_along_own_order(
    distances: np.ndarray, clock: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The same for images that have a trajectory of their own, and are given along it.

    One image alone may resemble an early and a late frame alike; its neighbours settle which. The
    order is kept only if the timeline fits it nearly as well as it fits the images one by one.
    """
    squared = np.square(distances[:, np.argsort(clock)], dtype=float)
    way = _direction(squared)
    cost, steps = _cheapest_rising_path(squared[::way])
    if cost > MOST_EXTRA_COST * squared.min(axis=1).sum():
        return weighted_times(distances, clock)
    path = np.sort(clock)[steps][::way]
    far = np.abs(clock - path[:, None]) > PATH_REACH * np.ptp(clock)
    time, spread = weighted_times(np.where(far, 10 * distances.max(), distances), clock)
    rising = scipy.optimize.isotonic_regression(time[::way]).x
    rising += 1e-9 * np.ptp(clock) * np.arange(len(time))  # so that equal times keep their order
    return rising[::way], spread


def _direction(squared: np.ndarray) -> int:
    """1 if later images are nearer to later frames, and else -1.

    With both axes centred, a frame that is near to every image has no say.
    """
    images, frames = (np.arange(count) - (count - 1) / 2 for count in squared.shape)
    return 1 if images @ squared @ frames <= 0 else -1


def _cheapest_rising_path(costs: np.ndarray) -> tuple[float, list[int]]:
    """One column for each row, never going back, by dynamic programming; and its cost."""
    total = costs.copy()
    for row in range(1, len(total)):
        total[row] += np.minimum.accumulate(total[row - 1])
    path = [int(total[-1].argmin())]
    for row in range(len(total) - 2, -1, -1):
        path.append(int(total[row, : path[-1] + 1].argmin()))
    return float(total[-1].min()), path[::-1]


def judge_placing(fit: np.ndarray, spread: np.ndarray) -> Verdict:
    """`spread` is each time's standard deviation, as a share of the timeline."""
    advice = "Check that both show the same structure, and that the timeline covers these stages."
    if np.median(fit) < LEAST_FIT:
        reason = "Most images resemble no frame of the timeline closely."
        return Verdict("uncertain", reason, advice)
    if np.percentile(spread, 80) > MOST_SPREAD:
        reason = "Many images fit widely different times about equally well."
        return Verdict("uncertain", reason, advice)
    return Verdict("reliable", "Most images closely resemble one stretch of the timeline.")
