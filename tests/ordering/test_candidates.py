import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import cdist

from ontogeny import order_snapshots
from ontogeny.ordering.embedding import rank_agreement
from ontogeny.ordering.order.candidates import geodesic_coordinate, unexplained
from ontogeny.simulate.snapshots import embryo_sections


def arc(count=90):
    """Distances along two thirds of a noisy circle, with one image given twice."""
    time = np.r_[0, np.linspace(0, 4, count - 1)]
    points = np.c_[np.cos(time), np.sin(time)] + np.random.default_rng(0).normal(
        0, 0.02, (count, 2)
    )
    points[0] = points[1]
    return cdist(points, points), time


def test_path_lengths_follow_a_curve():
    distances, time = arc()
    assert abs(rank_agreement(geodesic_coordinate(distances), time)) > 0.99


def test_a_folded_order_explains_less():
    distances, time = arc()
    assert unexplained(distances, time) < 0.2 * unexplained(distances, np.abs(time - 1.3))


def nuclei_only(count=40):
    """Embryos of one shape, whose nuclei lie anywhere and grow in number."""
    rng = np.random.default_rng(0)
    numbers = rng.permutation(np.geomspace(20, 400, count)).astype(int)
    y, x = np.indices((160, 160)) - 79.5
    images = []
    for number in numbers:
        spots = np.zeros((160, 160))
        places = 55 * np.sqrt(rng.random(number)) * np.exp(2j * np.pi * rng.random(number))
        np.add.at(spots, (80 + places.imag.astype(int), 80 + places.real.astype(int)), 1)
        nuclei = gaussian_filter(spots, 16 / np.sqrt(number))
        images.append(30 * (np.hypot(y, x) < 60) + 12_000 / number**0.5 * nuclei**0.5)
    return np.array(images) + rng.normal(10, 1, (count, 160, 160)), numbers


def test_embryos_that_differ_only_in_their_nuclei():
    images, numbers = nuclei_only()
    assert abs(rank_agreement(order_snapshots(images).rank, numbers)) > 0.95


def test_one_embryo_in_varied_focus_is_not_reliable(embryos):
    image = np.asarray(embryos.images.data[5], float)
    blurred = [gaussian_filter(image, (0, blur, blur)) for blur in np.linspace(0, 3, 30)]
    assert order_snapshots(np.array(blurred)).verdict.label != "reliable"


def test_a_batch_that_is_out_of_focus_does_not_fold_the_order():
    images, truth = embryo_sections(60)
    pixels = np.asarray(images.data, "f4")
    pixels[::2] = gaussian_filter(pixels[::2], (0, 0, 1.5, 1.5))
    assert abs(rank_agreement(order_snapshots(pixels).rank, truth["time"])) > 0.98
