"""How far ranks move when the images, and the parts of each image, are resampled."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ontogeny.ordering.embedding import diffusion_map, rank_agreement, ranks_of
from ontogeny.ordering.plan import Plan
from ontogeny.ordering.register.alignment import plain_distances
from ontogeny.progress import Progress, steps

DRAWS = 24
MAX_IMAGES = 200  # per draw
KEPT_SHARE = 0.8
ADDED_SHARE = 0.7  # of another image's variation
KERNEL_WIDENING = (0.9, 1.3)
UNKNOWN_ERROR = 0.3  # of a set that is too small to resample
# Of the set: specimens of one age also differ along the trajectory, which no resampling shows.
UNSEEN = 0.01


def resample(
    vectors: np.ndarray,
    distances: np.ndarray,
    coordinate: np.ndarray,
    plan: Plan,
    progress: Progress,
) -> tuple[np.ndarray, float]:
    """Each rank's standard error as a share of the set; and how well the draws keep the order.

    A draw keeps most images, and adds to each most of the difference between another image and that
    image's neighbours in time: variation between specimens, as the set itself shows it.
    """
    count = len(vectors)
    if count < 8:
        return np.full(count, UNKNOWN_ERROR), 0.0
    rng = np.random.default_rng(0)
    order = np.argsort(coordinate, kind="stable")
    ordered = vectors[order]
    base = distances[np.ix_(order, order)]
    variation = (
        ordered - (np.r_[ordered[1:2], ordered[:-1]] + np.r_[ordered[1:], ordered[-2:-1]]) / 2
    )
    # Registered vectors can be further apart than the best pairwise alignment leaves them.
    slack = plain_distances(ordered, ordered) ** 2 - base**2
    squares = np.zeros(count)
    seen = np.zeros(count)
    agreements = []
    for _ in steps(range(DRAWS), "Resampling", progress):
        kept = np.sort(rng.permutation(count)[: min(MAX_IMAGES, round(KEPT_SHARE * count))])
        donors = (kept + rng.integers(-count // 4, count // 4 + 1, len(kept))) % count
        drawn = ordered[kept] + variation[donors] * rng.choice(
            np.array([-ADDED_SHARE, ADDED_SHARE], np.float32), (len(kept), 1)
        )
        squared = plain_distances(drawn, drawn) ** 2 - slack[np.ix_(kept, kept)]
        weights = plan.kernel(np.sqrt(np.maximum(squared, 0)), rng.uniform(*KERNEL_WIDENING))
        again = diffusion_map(weights, 1)[1][:, 0]
        before = np.arange(len(kept))
        agreement = rank_agreement(again, before)
        agreements.append(abs(agreement))
        squares[kept] += np.square(
            (ranks_of(again if agreement > 0 else -again) - before) / len(kept)
        )
        seen[kept] += 1
    # A few draws say little about one image, so each borrows from its neighbours in rank.
    pooled = gaussian_filter1d(squares, count / 20) / gaussian_filter1d(seen, count / 20)
    variance = (squares + DRAWS / 2 * pooled) / (seen + DRAWS / 2)
    return np.sqrt(variance + UNSEEN**2)[ranks_of(coordinate)], float(np.percentile(agreements, 25))
