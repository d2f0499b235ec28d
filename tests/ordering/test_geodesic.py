import numpy as np
from scipy.spatial.distance import cdist

from ontogeny.ordering.embedding import rank_agreement
from ontogeny.ordering.geodesic import geodesic_coordinate, unfolds


def arc(count=90):
    """Distances along two thirds of a noisy circle, with one image given twice."""
    time = np.r_[0, np.linspace(0, 4, count - 1)]
    points = np.c_[np.cos(time), np.sin(time)] + np.random.default_rng(0).normal(0, 0.02, (count, 2))
    points[0] = points[1]
    return cdist(points, points), time


def test_path_lengths_follow_a_curve_in_the_direction_asked_for():
    distances, time = arc()
    assert rank_agreement(geodesic_coordinate(distances, time), time) > 0.99
    assert rank_agreement(geodesic_coordinate(distances, -time), time) < -0.99


def test_only_a_folded_order_is_replaced():
    distances, time = arc()
    geodesic = geodesic_coordinate(distances, time)
    assert unfolds(distances, geodesic, np.abs(time - 1.3))
    assert not unfolds(distances, geodesic, time)
