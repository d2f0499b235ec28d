"""Flag torn, blank and foreign images."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from ontogeny.ordering.embedding import local_scales

NEIGHBOURS = 3
LONELY = 2.0  # times further from its neighbours than they are from theirs
FEWEST_IMAGES = 10
MOST_OUTLIERS = 0.3  # of the set: more than this are no exceptions
LEAST_SPACING = 0.35  # of the median distance
MAX_GROUP = 0.12  # a detached group larger than this share is a cluster, which the verdict reports


def misfit(distances: np.ndarray, among_references: np.ndarray) -> np.ndarray:
    """Each image's distance to its nearest references, over what is usual there."""
    rank = max(1, min(NEIGHBOURS, len(among_references) - 1))
    spacing = local_scales(among_references, rank)
    nearest = np.argsort(distances, axis=1)[:, : 3 * rank]
    usual = np.maximum(
        np.median(spacing[nearest], axis=1),
        max(np.median(spacing), _least_spacing(among_references)),
    )
    return local_scales(distances, rank) / usual


def _least_spacing(distances: np.ndarray) -> float:
    """In a dense set, an odd image must also be far off for the size of the whole trajectory."""
    return LEAST_SPACING * float(np.median(distances))


def find_outliers(distances: np.ndarray) -> np.ndarray:
    """Which images of a set stand alone, or in a small group far from all the others."""
    count = len(distances)
    outlier = np.zeros(count, bool)
    if count < FEWEST_IMAGES:
        return outlier
    for _ in range(3):  # outliers hide each other
        kept = np.flatnonzero(~outlier)
        found = misfit(distances[:, kept], distances[np.ix_(kept, kept)]) > LONELY
        if found.mean() > MOST_OUTLIERS or (found == outlier).all():
            break
        outlier = found
    spacing = local_scales(distances, NEIGHBOURS)
    reach = LONELY * max(np.percentile(spacing[~outlier], 75), _least_spacing(distances))
    _, group = connected_components(distances < reach, directed=False)
    detached = np.bincount(group)[group] <= MAX_GROUP * count
    return outlier | detached if detached.mean() < MOST_OUTLIERS else outlier
