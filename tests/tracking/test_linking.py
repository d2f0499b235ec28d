import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from named import essentials, nuclei, walkers

from ontogeny import Cancelled, Stack, compare_lineages, explain_link, track_cells, tracks_table
from ontogeny.progress import silent
from ontogeny.simulate.microwell import microwells
from ontogeny.tracking.linking.beliefs import propagate
from ontogeny.tracking.linking.events import NEVER, Events
from ontogeny.tracking.linking.solver import solve

POINTS = st.lists(st.tuples(st.integers(3, 9), st.integers(0, 30), st.integers(0, 30)), max_size=25)


@given(POINTS, st.sampled_from(["auto", "paper"]))
def test_any_points_are_kept_as_they_are_and_linked_validly(rows, method):
    lineage = track_cells(points=pd.DataFrame(rows, columns=list("tyx")), method=method)
    lineage.validate()
    table = tracks_table(lineage)
    assert sorted(map(tuple, table[~table["interpolated"]][list("tyx")].to_numpy())) == sorted(rows)
    assert table["confidence"].between(0, 1).all()
    assert not table.duplicated(["t", "track_id"]).any()


@pytest.mark.parametrize("seed", range(8))
def test_the_solver_finds_the_optimum(seed):
    rng = np.random.default_rng(seed)
    options = [(s, t, -1) for s in (0, 1) for t in (2, 3, 4)] + [
        (s, *pair) for s in (0, 1) for pair in ((2, 3), (3, 4))
    ]
    events = Events(
        *np.array(options).T,
        rng.normal(0, 1, 10),
        *rng.normal(-1, 0.5, (2, 5)),
        np.full(5, 3 * NEVER),
    )

    def worth(chosen):
        sources, targets = (
            [options[e][0] for e in chosen],
            [t for e in chosen for t in options[e][1:] if t >= 0],
        )
        valid = len(set(sources + targets)) == len(sources + targets)
        return (
            events.weight[list(chosen)].sum()
            - events.leave[sources].sum()
            - events.enter[targets].sum()
            - 99 * (not valid)
        )

    best = max(
        worth(chosen) for size in range(3) for chosen in itertools.combinations(range(10), size)
    )
    assert worth(solve(events, propagate(events), 10, silent)[0]) == pytest.approx(best)


@pytest.mark.parametrize(("method", "least"), [("auto", 0.9), ("paper", 0.6)])
def test_divisions_from_true_centres(method, least):
    truth = microwells(120, 6, wells=(1, 3), seed=1).truth
    result = compare_lineages(
        track_cells(points=truth[list("tyx")], diameter=6, method=method), truth, radius=1
    )
    assert result.link_f1 > 0.99
    assert result.division_f1 >= least


def test_the_row_order_of_points_does_not_change_the_ids():
    points = microwells(60, 6, seed=3).truth[list("tyx")]
    tables = [
        essentials(track_cells(points=p, diameter=6))
        for p in (points, points.sample(frac=1, random_state=0))
    ]
    pd.testing.assert_frame_equal(*tables)


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_a_gap_of_two_frames_is_bridged(method):
    table = tracks_table(
        track_cells(points=walkers().drop(index=[9, 12]), diameter=10, method=method)
    )
    assert table["track_id"].nunique() == 3
    assert table[table["interpolated"]][list("tyx")].to_numpy().tolist() == [
        [3, 21.5, 23],
        [4, 22, 24],
    ]


def test_a_slice_away_loses_to_three_pixels_away():
    points = pd.DataFrame([(0, 2, 10, 10), (1, 3, 10, 10), (1, 2, 10, 13)], columns=list("tzyx"))
    movie = Stack(np.zeros((2, 6, 30, 30)), "TZYX", {"Z": 5, "Y": 1, "X": 1}, "µm")
    lineage = track_cells(movie, points=points, diameter=3, max_step=4)
    assert lineage.cells["parent"].tolist() == [-1, -1, 0]


@pytest.mark.parametrize("with_movie", [False, True])
def test_a_jump_of_the_stage(with_movie):
    places = (
        np.random.default_rng(0).permutation(np.indices((6, 6)).reshape(2, -1).T)[:14] * 16 + 12
    )
    points = walkers(6, places)
    points.loc[points["t"] >= 3, ["y", "x"]] += [19, 26]
    lineage = track_cells(
        nuclei(points, (140, 140)) if with_movie else None, points=points, diameter=10
    )
    assert lineage.cells["parent"][14:].tolist() == list(range(70))
    assert tracks_table(lineage)["speed"].max() < 2


def test_a_dense_grid_of_equal_costs_is_bounded_and_can_be_cancelled():
    grid = np.indices((25, 25)).reshape(2, -1).T * 4.0
    points = pd.concat(
        pd.DataFrame(grid + 2 * (t % 2), columns=list("yx")).assign(t=t) for t in range(4)
    )
    lineage = track_cells(points=points, diameter=4, drift=False, time_limit=0)
    assert "limit" in lineage.warnings[0]
    assert (lineage.cells["parent"] >= 0).sum() > 1600

    def cancel(stage, done, total):
        if stage == "Solving":
            raise Cancelled

    with pytest.raises(Cancelled):
        track_cells(points=points, diameter=4, drift=False, progress=cancel)


def test_a_step_just_past_the_limit_is_explained():
    lineage = track_cells(
        points=pd.DataFrame({"t": [0, 1], "y": 0, "x": [0, 5.1]}), diameter=8, max_step=5
    )
    assert explain_link(lineage, 0, 1) == "The step is 5.1 pixels, past the limit of 5 (max_step)."


def test_further_columns_are_carried_along():
    table = tracks_table(track_cells(points=walkers().assign(Marker=list("abc") * 8), diameter=10))
    assert table.groupby("track_id")["Marker"].agg(set).tolist() == [{"a"}, {"b"}, {"c"}]


def test_frames_numbered_in_steps_of_five():
    table = tracks_table(
        track_cells(points=walkers().eval("t = 5 * t + 2").drop(index=9), diameter=10)
    )
    assert table.groupby("track_id").size().tolist() == [8, 8, 8]
    assert table[table["interpolated"]]["t"].tolist() == [17]
