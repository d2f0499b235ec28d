"""No measurement rests on a tracker's guess."""

import json

import numpy as np
import pandas as pd
import pytest
import tifffile
from named import nuclei, walkers
from scipy import ndimage

from ontogeny import (
    InputError,
    Stack,
    cells_table,
    link_again,
    measure_intensities,
    track_cells,
    tracked_masks,
    tracks_table,
)
from ontogeny.cli.main import main
from ontogeny.tracking.linking import solver

GRID = np.indices((3, 4)).reshape(2, -1).T * 22 + 14


def marching(places, step=4, frames=10):
    rows = [(t, y, x + step * t) for t in range(frames) for y, x in places]
    return pd.DataFrame(rows, columns=list("tyx"))


def intensities(movie, axes="TYX", **inputs):
    return measure_intensities(track_cells(movie, axes=axes, **inputs), Stack(movie, axes))


@pytest.mark.parametrize("places", [GRID[:1], GRID])
@pytest.mark.parametrize("given", ["movie", "points", "both"])
def test_cells_that_move_together_keep_their_speed(places, given):
    points = marching(places)
    movie = None if given == "points" else nuclei(points, (76, 136))
    lineage = track_cells(movie, points=None if given == "movie" else points, diameter=10)
    assert tracks_table(lineage)["speed"].mean() == pytest.approx(4, abs=0.1)
    assert not lineage.warnings


def test_motion_that_the_background_shows_is_removed_and_reported():
    points = marching(GRID[::3], step=2)
    dish = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(100, 200)), 1.5) * 40
    movie = nuclei(points, (100, 140)) + [dish[:, 40 - 2 * t : 180 - 2 * t] for t in range(10)]
    lineage = track_cells(movie, points=points, diameter=10)
    table = tracks_table(lineage)
    assert table["speed"].mean() < 0.3
    assert table["stage_x"].max() == pytest.approx(18, abs=1)
    assert "The stage moved in 9 of 9 steps" in lineage.warnings[0]


def test_a_sudden_jump_is_removed_but_not_the_steady_motion_around_it():
    points = marching(GRID, step=1)
    points.loc[points["t"] >= 5, "y"] += 7
    lineage = track_cells(points=points, diameter=10)
    assert tracks_table(lineage)["speed"].dropna().to_numpy() == pytest.approx(1)
    assert "by up to 7.0 pixels (into frame 5)" in lineage.warnings[0]


@pytest.mark.parametrize("reporter_first", [False, True])
def test_a_reporter_that_is_imaged_in_every_third_frame(reporter_first):
    movie = nuclei(walkers(9))
    reporter = movie * (np.arange(9) % 3 == 1)[:, None, None]
    both = np.stack([reporter, movie] if reporter_first else [movie, reporter], axis=1)
    lineage = track_cells(both, diameter=10)
    cells = cells_table(lineage, measure_intensities(lineage, Stack(both, "TCYX")))
    assert lineage.run.channel == reporter_first
    assert cells["mean_intensity_channel_1"].tolist() == pytest.approx(
        cells["mean_intensity_channel_0"].tolist(), rel=0.03
    )


def test_equal_cells_on_an_uneven_background():
    y, x = np.indices((76, 110))
    points = marching(GRID, step=0, frames=3)
    movie = nuclei(points, (76, 110)) + 0.6 * x + 30 * np.sin(y / 40)
    values = intensities(movie, points=points, diameter=10)["intensity_channel_0"]
    assert values.max() / values.min() < 1.1


@pytest.mark.parametrize("radius", [3, 5, 9])
def test_the_size_of_sparse_points_comes_from_the_pixels(radius):
    points = marching([(30, 30), (110, 30), (110, 110)], step=1, frames=4)
    movie = nuclei(points, (150, 150), radius)
    assert track_cells(movie, points=points).diameter == pytest.approx(2 * radius, rel=0.12)
    assert intensities(movie, points=points)["intensity_channel_0"].min() > 85


def test_a_users_own_area_and_time_survive():
    table = tracks_table(track_cells(points=walkers().assign(area=7.5, time="noon"), diameter=10))
    assert set(table["area_input"]) == {7.5}
    assert set(table["time_input"]) == {"noon"}


def test_two_distant_cells_of_one_class():
    masks = np.zeros((3, 60, 90), "u1")
    for value, (y, x) in zip([1, 1, 2, 3], [(5, 5), (45, 70), (5, 70), (45, 5)]):
        masks[:, y : y + 10, x : x + 10] = value
    assert tracks_table(track_cells(masks=masks))["track_id"].nunique() == 4


def test_a_monolayer_is_no_array_of_wells():
    rng = np.random.default_rng(0)
    centres = np.indices((7, 7)).reshape(2, -1).T * 40 + 20 + rng.uniform(-4, 4, (49, 2))
    pixels = np.indices((280, 280)).reshape(2, -1).T
    movie, masks = [], []
    for _ in range(8):
        centres = centres + rng.normal(0, 1.5, centres.shape)
        distance = np.linalg.norm(pixels[:, None] - centres, axis=2)
        nearest, second = np.sort(distance, axis=1)[:, :2].T
        movie.append(
            100 - 60 * np.exp(-np.square((second - nearest) / 3)) + rng.normal(0, 2, 78400)
        )
        masks.append((distance.argmin(axis=1) + 1) * (nearest < 5))
    lineage = track_cells(np.reshape(movie, (8, 280, 280)), masks=np.reshape(masks, (8, 280, 280)))
    assert (lineage.wells, len(cells_table(lineage))) == ((), 49)


def test_a_cell_that_heads_out_has_left():
    points = pd.concat([marching([(20, 50)], frames=8), marching([(50, 20)], step=0, frames=12)])
    lineage = track_cells(nuclei(points), points=points, diameter=10)
    assert sorted(cells_table(lineage)["fate"]) == ["left", "movie ended"]


@pytest.mark.parametrize("setting", [{"diameter": 50}, {"frames": (0, 2)}, {"drift": False}])
def test_linking_again_refuses_what_it_cannot_apply(setting):
    with pytest.raises(InputError, match="cannot change"):
        link_again(track_cells(points=walkers(), diameter=10), **setting)


def test_the_request_is_kept_apart_from_the_choices():
    lineage = link_again(track_cells(points=walkers()), max_gap=1)
    assert (lineage.request.diameter, lineage.settings.diameter) == (None, lineage.diameter)
    assert lineage.settings.max_gap == 1


def test_masks_of_only_the_tracked_frames():
    movie = nuclei(walkers())
    masks = Stack(movie[3:6] > 70, "TYX")
    lineage = track_cells(movie, masks=masks, frames=(3, 5))
    assert tracks_table(lineage)["t"].unique().tolist() == [3, 4, 5]
    assert np.array_equal(tracked_masks(lineage, masks).data[4] > 0, movie[4] > 70)


def test_points_that_fiji_gave_in_micrometres(tmp_path):
    points = walkers()
    metadata = {"axes": "TYX", "unit": "um"}
    tifffile.imwrite(
        tmp_path / "a.tif", nuclei(points), imagej=True, resolution=(2, 2), metadata=metadata
    )
    fiji = pd.DataFrame({"X": points["x"] / 2, "Y": points["y"] / 2, "Slice": points["t"] + 1})
    fiji.set_axis(fiji.index + 1).to_csv(tmp_path / "Results.csv")
    words = [
        "track",
        tmp_path / "a.tif",
        "--points",
        tmp_path / "Results.csv",
        "-o",
        tmp_path / "o",
    ]
    assert main(list(map(str, words))) == 0
    assert sorted(pd.read_csv(tmp_path / "o" / "tracks.csv")["x"]) == sorted(points["x"])
    assert json.loads((tmp_path / "o" / "summary.json").read_text())["cells"] == 3


@pytest.mark.parametrize(("time_limit", "advice"), [(1, "raise time_limit"), (120, "max_step")])
def test_a_knot_that_highs_leaves_unfinished_is_not_called_optimal(monkeypatch, time_limit, advice):
    exact = solver.milp

    def stopped(*arguments, **options):
        result = exact(*arguments, **options)
        result.update(status=1, success=False)
        return result

    monkeypatch.setattr(solver, "milp", stopped)
    grid = np.indices((25, 25)).reshape(2, -1).T * 4.0
    frames = [pd.DataFrame(grid + 2 * (t % 2), columns=list("yx")).assign(t=t) for t in range(4)]
    lineage = track_cells(points=pd.concat(frames), diameter=4, drift=False, time_limit=time_limit)
    (note,) = lineage.warnings
    assert advice in note
    monkeypatch.undo()
    assert not link_again(lineage, time_limit=120).warnings
