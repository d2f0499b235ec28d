"""The gate: bounds are within about 15% of what benchmarks/accuracy.py measures."""

import numpy as np
import pytest
import sequences
import snapshot_cases

from ontogeny import compare_lineages, track_cells
from ontogeny.simulate import colony
from ontogeny.simulate.rods import rods


@pytest.mark.parametrize(
    ("name", "given", "most_errors", "least_division_f1"),
    [
        ("worm-lineage", "points", 54, 0.95),
        ("ascidian-1", "points", 14, 0.985),
        ("epidermis", "masks", 295, 0.8),
        ("ecoli", "masks", 17, 0.9),
    ],
)
def test_real_lineages(data, name, given, most_errors, least_division_f1):
    sequence = sequences.Sequence.named(name, data)
    scores = sequence.score(sequence.track(**{given: getattr(sequence, given)}))
    assert scores.link_errors <= most_errors
    assert scores.division_f1 >= least_division_f1


def test_cells_that_never_divide_get_no_divisions(data):
    sequence = sequences.Sequence.named("t-cells", data)
    lineage = sequence.track(points=sequence.points)
    assert np.bincount(lineage.cells["parent"] + 1)[1:].max() == 1
    assert sequence.score(lineage).link_errors <= 155


def test_rods_that_double_every_few_frames_lose_no_division():
    masks, truth = rods(34)
    scores = compare_lineages(track_cells(masks=masks, axes="TYX"), truth, radius=6)
    assert scores.division_f1 == 1


def test_fast_nuclei_are_told_apart_by_their_looks():
    movie, masks, truth = colony.nuclei(40, founders=25, speed=0.4)
    for given, most in (({}, 27), ({"masks": masks}, 18)):
        assert compare_lineages(track_cells(movie, **given), truth, radius=7).link_errors <= most


@pytest.mark.parametrize(
    ("name", "least_rho"),
    [("fly-fixed, rough", 0.985), ("zebrafish-mixed", 0.93), ("worm", 0.98)],
)
def test_real_orders(real_cases, name, least_rho):
    assert snapshot_cases.score(real_cases[name])["rho"] >= least_rho


def test_embryos_from_five_movies(data):
    cases = [case for case in snapshot_cases.real_cases(data, 0) if case.name == "fly-mixed"]
    assert np.mean([snapshot_cases.score(case)["rho"] for case in cases]) >= 0.87


@pytest.fixture(scope="module")
def real_cases(data):
    return {case.name: case for case in snapshot_cases.real_cases(data, 0)}
