"""A second way to lay images on a line, for sets on which the diffusion map folds.

A random walk lingers in a tight group of images, such as one specimen's or one long stage's, and so puts that group
at an end of the order even where it belongs in the middle. Lengths of paths do not.
"""

import numpy as np
from scipy import linalg
from scipy.sparse.csgraph import shortest_path

from ontogeny.ordering.embedding import kernel, rank_agreement, ranks_of, standardise
from ontogeny.ordering.settings import OrderSettings

POWER = 3  # of the distances, which makes paths keep to short steps
FEWEST_IMAGES = 40  # in smaller sets, either order may explain the distances better by chance
LEAST_GAIN = 0.17  # in the correlation between distances and differences in rank
MOST_STRAIN = 1.2  # how much further apart in rank it may put images that are alike


def geodesic_coordinate(distances: np.ndarray, like: np.ndarray) -> np.ndarray:
    """Classical scaling of path lengths, as in Isomap, running the same way as `like`."""
    # SciPy takes a length near zero for no edge at all, so even copies are kept a little apart.
    squared = np.square(shortest_path((1000 * distances / distances.max() + 1).astype(float) ** POWER, "FW"))
    inner = squared.mean(axis=0) + squared.mean(axis=1)[:, None] - squared - squared.mean()
    coordinate = standardise(linalg.eigh(inner, subset_by_index=[len(inner) - 1] * 2)[1])[:, 0]
    return coordinate if rank_agreement(coordinate, like) >= 0 else -coordinate


def unfolds(distances: np.ndarray, geodesic: np.ndarray, diffusion: np.ndarray) -> bool:
    """Whether the geodesic order explains far images much better than the diffusion order, and near ones as well."""
    alike = kernel(distances, OrderSettings(kernel_scale=1.0))
    apart = [np.abs(rank[:, None] - rank) for rank in map(ranks_of, (geodesic, diffusion))]
    fit, strain = np.transpose([(np.corrcoef(distances.ravel(), d.ravel())[0, 1], (alike * d).sum()) for d in apart])
    return bool(
        len(distances) >= FEWEST_IMAGES and fit[0] > fit[1] + LEAST_GAIN and strain[0] < MOST_STRAIN * strain[1]
    )
