"""Make a few candidate orders, and let one score choose among them.

Snapshots are compared in two views: registered pixels, and texture. An order's score is how well
each image, left out, is predicted by its neighbours in that order.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.special import softmax

from ontogeny.ordering.embedding import diffusion_map, rank_agreement, ranks_of, standardise
from ontogeny.ordering.plan import Plan

POWER = 3  # of the distances, which makes paths keep to short steps
TEXTURE_SHARES = (0.0, 0.5, 0.9)  # of the squared distances
WINDOW = 0.06  # of the set: the spread of the neighbours that predict an image
NARROWEST_WINDOW = 4  # ranks
# Texture counts in full where it leaves little unexplained, or where pixels leave nearly all.
TEXTURE_LEAVES = (0.15, 0.25)  # shares of the variation, from full weight to none
# Texture that the order on pixels leaves this unexplained follows focus or batch, not age.
UNRELATED = (0.4, 0.6)
PIXELS_SUFFICE = (0.1, 0.2)  # where they leave so little, texture has nothing to add
PIXELS_LEAVE = (0.5, 0.8)  # from no weight to full
TEXTURE_BY_CHANCE = 0.45  # it has few features, so even in noise some order explains half of it
# Scores are in logarithms of the unexplained variation, times the root of the count.
HEAD_START = 0.5  # of the diffusion map on pixels
AGAINST_TEXTURE = 1.0  # where it has no weight
CLOSE = 0.35  # an order that scores this much worse has 1 / e of the say
POSSIBLE = 1.5  # the same, for its say in the error
FEWEST_IMAGES = 12


class Consensus(NamedTuple):
    time: np.ndarray
    texture_share: float
    spread: np.ndarray  # of each image's rank among the candidates, as a share of the set


def texture_weight(pixels: np.ndarray, texture: np.ndarray, share: float) -> float:
    """The factor by which texture's distances make up this share of the whole."""
    scale = np.median(pixels) / (np.median(texture) + 1e-30)
    return float(scale * np.sqrt(share / (1 - share)))


def best_order(pixels: np.ndarray, texture: np.ndarray, plain: np.ndarray, plan: Plan) -> Consensus:
    """The mean of the candidates' ranks, weighted by their scores.

    `pixels` and `texture` are distances, and `plain` is the diffusion map's order on pixels.
    """
    count = len(plain)
    if count < FEWEST_IMAGES or not pixels.any():
        return Consensus(plain, 0.0, np.zeros(count))
    shares, times = zip((0.0, plain), *_rivals(pixels, texture, plan))
    score = _scores(pixels, texture, times, np.array(shares) > 0)
    best = int(score.argmin())
    leader = _along(times[best], plain)
    places = np.array([ranks_of(_along(time, leader)) for time in times]) / count
    mean = softmax(-score / CLOSE) @ places
    spread = np.sqrt(softmax(-score / POSSIBLE) @ np.square(places - mean))
    return Consensus(np.sort(leader)[ranks_of(mean)], shares[best], spread)


def _along(time: np.ndarray, other: np.ndarray) -> np.ndarray:
    return time if rank_agreement(time, other) >= 0 else -time


def _scores(
    pixels: np.ndarray, texture: np.ndarray, times: Sequence[np.ndarray], uses_texture: np.ndarray
) -> np.ndarray:
    """Lower is better. The first order is the plain one."""
    of_pixels, of_texture = (
        np.array([unexplained(view, time) for time in times]) for view in (pixels, texture)
    )
    is_clear = np.interp(of_texture.min(), TEXTURE_LEAVES, (1, 0))
    is_clear *= np.interp(of_texture[0], UNRELATED, (1, 0))
    is_clear *= np.interp(of_pixels.min(), PIXELS_SUFFICE, (0, 1))
    is_needed = np.interp(of_pixels.min(), PIXELS_LEAVE, (0, 1))
    weight = max(is_clear, is_needed) * (of_texture.min() < TEXTURE_BY_CHANCE)
    score = (np.log(of_pixels) + weight * np.log(of_texture)) * np.sqrt(len(pixels))
    score[0] -= HEAD_START
    return score + uses_texture * AGAINST_TEXTURE * (1 - weight)


def _rivals(
    pixels: np.ndarray, texture: np.ndarray, plan: Plan
) -> Iterator[tuple[float, np.ndarray]]:
    """Each with texture's share in it."""
    for share in TEXTURE_SHARES if texture.any() else TEXTURE_SHARES[:1]:
        mixed = np.hypot(pixels, texture * texture_weight(pixels, texture, share))
        yield share, geodesic_coordinate(mixed)
        if share:
            yield share, diffusion_map(plan.kernel(mixed), 1)[1][:, 0]


def unexplained(distances: np.ndarray, time: np.ndarray) -> float:
    """The share of the variation that is left when each image is predicted by its neighbours.

    For weights w that sum to 1, ``|x_i - sum w_j x_j|² = sum w_j d_ij² - sum w_j w_k d_jk² / 2``.
    """
    rank = ranks_of(time)
    spread = max(WINDOW * len(rank), NARROWEST_WINDOW)
    weights = np.exp(-0.5 * np.square((rank[:, None] - rank) / spread))
    np.fill_diagonal(weights, 0)
    weights /= weights.sum(axis=1, keepdims=True)
    squared = np.square(distances, dtype=float)
    left = (weights * (squared - weights @ squared / 2)).sum(axis=1).mean()
    return float(max(left, 1e-30) / (squared.mean() / 2 + 1e-30))


def geodesic_coordinate(distances: np.ndarray) -> np.ndarray:
    """Classical scaling of path lengths, as in Isomap.

    A random walk lingers in a tight group of images, such as one long stage's, and so puts that
    group at an end of the order even where it belongs in the middle. Lengths of paths do not.
    """
    lengths = (distances / distances.max()).astype(np.float32) ** POWER
    for via in range(len(lengths)):  # Floyd and Warshall; SciPy's takes three times as long
        np.minimum(lengths, lengths[:, via, None] + lengths[via], out=lengths)
    squared = np.square(lengths, dtype=float)
    inner = squared.mean(axis=0) + squared.mean(axis=1)[:, None] - squared - squared.mean()
    return standardise(linalg.eigh(inner, subset_by_index=[len(inner) - 1] * 2)[1])[:, 0]
