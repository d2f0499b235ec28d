import numpy as np
import pandas as pd
import pytest
from named import nuclei, walkers

from ontogeny import (
    InputError,
    Stack,
    TrackSettings,
    compare_lineages,
    judge_lineage,
    track_cells,
    tracked_masks,
    tracks_table,
)
from ontogeny.simulate.microwell import microwells
from ontogeny.stack import LazyFrames
from ontogeny.tracking.detection.frames import read_volume
from ontogeny.tracking.detection.protocol import Task
from ontogeny.tracking.paper.counting import observed_counts, paper_detector
from ontogeny.tracking.paper.crf import decode_counts


def scores(lineage, points, radius=2):
    return compare_lineages(
        lineage,
        points.assign(track_id=np.arange(len(points)) % (points["t"] == 0).sum() + 1),
        radius=radius,
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_papers_method_on_a_microwell(seed):
    movie, truth = microwells(seed=seed)
    result = compare_lineages(track_cells(movie, method="paper", diameter=6), truth, radius=3)
    assert result.count_error <= 0.1
    assert result.position_error <= 1
    detector = paper_detector(
        Task(movie, 0, range(235), TrackSettings(diameter=6), np.empty((0, 5)))
    )
    counts = observed_counts(
        [detector.find(read_volume(movie, t, 0), t).evidence for t in range(235)]
    )
    true = truth.groupby("t").size().to_numpy()
    errors = (np.abs(np.vstack([decode_counts(counts), counts]) - true) / true).mean(axis=1)
    assert errors[0] <= errors[1:].min()


def test_the_radius_range_is_learned_from_marked_cells(well):
    lineage = track_cells(
        well.images, method="paper", examples=well.truth[["t", "y", "x"]].iloc[[0, 1, 60, 90]]
    )
    assert lineage.diameter == pytest.approx(10, rel=0.2)


@pytest.mark.parametrize("inverted", [False, True])
def test_round_cells_of_either_contrast_with_nothing_given(inverted):
    movie, truth = microwells(120, 9, seed=5)
    lineage = track_cells(255 - movie.data if inverted else movie.data)
    result = compare_lineages(lineage, truth, radius=4)
    assert lineage.diameter == pytest.approx(9, rel=0.2)
    assert (result.count_error < 0.02, result.position_error < 0.5, result.division_f1 > 0.8) == (
        True,
    ) * 3


def test_wells_are_split_and_named_despite_drift():
    movie, truth = microwells(30, 8, wells=(2, 3), generations=1, drift=4)
    table = tracks_table(lineage := track_cells(movie, diameter=8))
    assert lineage.wells == ("A1", "A2", "A3", "B1", "B2", "B3")
    assert table[table["t"] == 29].groupby("well").size().tolist() == [4] * 6
    assert compare_lineages(lineage, truth, radius=4).link_f1 > 0.97


def test_dim_nuclei_beside_bright_ones():
    points = walkers(places=((20, 20), (20, 31), (50, 35)))
    lineage = track_cells(nuclei(points, brightness=[400, 40, 100]))
    assert scores(lineage, points).link_errors == 0


def test_3d_with_uneven_voxels():
    points = walkers(5, places=((20, 20), (20, 20), (50, 35))).assign(z=[3, 9, 6] * 5)
    movie = Stack(
        nuclei(points, (13, 64, 64), 6, aspect=3), "TZYX", {"Z": 1.5, "Y": 0.5, "X": 0.5}, "µm"
    )
    table = tracks_table(lineage := track_cells(movie, diameter=12))
    assert scores(lineage, points).link_errors == 0
    assert table["z_calibrated"].tolist() == pytest.approx(table["z"] * 1.5)


def test_cells_are_learned_from_examples():
    """Only the rough blobs are cells; the smooth ones are as bright."""
    cells, decoys = (
        walkers(6, ((20, 20), (20, 70), (60, 45))),
        walkers(6, ((20, 45), (60, 20), (60, 70))),
    )
    rough = nuclei(cells, (84, 100), 8) - 20
    movie = nuclei(decoys, (84, 100), 8) + rough * np.random.default_rng(1).uniform(
        0, 2, rough.shape
    )
    examples = pd.concat([cells[:6].assign(is_cell=1), decoys[:3].assign(is_cell=0)])
    assert scores(track_cells(movie, diameter=16, examples=examples), cells, 5).detection_f1 == 1


def test_channel_frames_and_region():
    movie = nuclei(walkers())
    table = tracks_table(
        track_cells(
            np.stack([0 * movie, movie], 1), diameter=10, frames=(2, 4), region=(0, 0, 40, 80)
        )
    )
    assert table.groupby("t").size().to_dict() == {2: 2, 3: 2, 4: 2}


def test_a_blank_frame_is_bridged():
    movie = nuclei(walkers(3))
    movie[1] = 0
    table = tracks_table(track_cells(movie, diameter=10))
    assert table["track_id"].nunique() == 3
    assert table["interpolated"].tolist() == [False] * 3 + [True] * 3 + [False] * 3


@pytest.mark.parametrize("method", ["auto", "paper"])
@pytest.mark.parametrize("movie", [np.zeros((3, 40, 40)), np.full((3, 40, 40), np.nan)])
@pytest.mark.parametrize("diameter", [8, None])
def test_no_cells(movie, method, diameter):
    lineage = track_cells(movie, diameter=diameter, method=method)
    assert tracks_table(lineage).empty
    assert judge_lineage(lineage).label == "no-cells"


def test_noise_holds_no_cells():
    assert (
        len(track_cells(np.random.default_rng(0).normal(100, 5, (8, 120, 120)), diameter=10)) == 0
    )


def test_a_movie_streams_frame_by_frame():
    movie = nuclei(walkers())

    class OneAtATime(LazyFrames):
        def __getitem__(self, key):
            assert isinstance(key[0], int)
            return super().__getitem__(key)

    assert len(track_cells(OneAtATime(movie.__getitem__, movie.shape, movie.dtype))) == 24


def dividing_masks():
    masks = np.zeros((6, 60, 60), "u2")
    masks[:3, 24:36, 24:36] = 7
    masks[3:, 26:35, 18:27], masks[3:, 26:35, 33:42] = 2, 900
    masks[2, 28, 50] = 7
    return masks


@pytest.mark.parametrize(
    "change", [lambda m: m, lambda m: m > 0, lambda m: (m > 0) + 1, lambda m: m.astype(">f4")]
)
def test_masks_with_a_detached_pixel_beside_a_division(change):
    table = tracks_table(track_cells(masks=change(dividing_masks())))
    assert table.groupby("track_id")["parent_track_id"].first().tolist() == [0, 1, 1]
    assert table["x"][:3].tolist() == [29.5] * 3


def test_ids_repeat_and_agree_between_table_and_masks():
    first, second = (track_cells(masks=dividing_masks()) for _ in range(2))
    table, labels = (
        tracks_table(first),
        tracked_masks(first, Stack(dividing_masks(), "TYX")).data[:],
    )
    pd.testing.assert_frame_equal(table, tracks_table(second))
    assert (
        labels[tuple(table[["t", "y", "x"]].to_numpy(int).T)].tolist() == table["track_id"].tolist()
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Give a movie"),
        ({"movie": np.ones((40, 40))}, "one image"),
        ({"movie": np.zeros((3, 40, 40)), "channel": 2}, "no channel 2"),
        (
            {"movie": np.zeros((3, 40, 40)), "masks": np.zeros((2, 40, 40))},
            "The masks have 2 frames",
        ),
        ({"masks": np.full((3, 40, 40), 0.5)}, "whole numbers"),
        ({"points": walkers().drop(columns="x")}, "no column x"),
        ({"points": walkers().assign(t=0.5)}, "frame number"),
        ({"points": walkers(), "movie": np.zeros((3, 80, 80))}, "do not fit"),
    ],
)
def test_bad_input_says_what_to_do(arguments, message):
    with pytest.raises(InputError, match=message):
        track_cells(**arguments)


@pytest.mark.parametrize("trouble", ["black border", "noise", "noisy first channel"])
def test_nuclei_despite(trouble):
    movie, rng = nuclei(walkers()) + 500, np.random.default_rng(1)
    if trouble == "black border":
        movie[:, :6] = movie[:, :, -9:] = 0
    elif trouble == "noise":
        movie += rng.normal(0, 45, movie.shape)
    else:
        movie = np.stack([rng.normal(500, 50, movie.shape), movie], axis=1)
    assert scores(track_cells(movie, diameter=10), walkers(), 3).link_errors == 0


def test_scraps_of_noise_in_a_z_stack_do_not_add_up_to_cells():
    points = walkers(4).assign(z=6)
    movie = Stack(
        nuclei(points, (14, 72, 80), 6, aspect=4, brightness=12),
        "TZYX",
        {"Z": 4, "Y": 1, "X": 1},
        "µm",
    )
    assert len(track_cells(movie, diameter=12)) == len(points)


def test_a_short_movie_keeps_its_smaller_cells():
    still = np.maximum(
        nuclei(walkers(1)), nuclei(pd.DataFrame({"t": [0], "y": 55, "x": 65}), radius=4)
    )
    assert [
        len(track_cells(np.repeat(still, frames, axis=0), diameter=14)) for frames in (1, 2, 3)
    ] == [4, 8, 12]


@pytest.mark.parametrize("brightness", [30, 3000])
def test_the_measured_size_does_not_depend_on_brightness(brightness):
    flat = tracks_table(track_cells(nuclei(walkers(3), brightness=brightness), diameter=10))
    assert flat["area"].mean() == pytest.approx(np.pi * 5**2, rel=0.12)
    balls = nuclei(walkers(3).assign(z=6), (14, 72, 80), aspect=2, brightness=brightness)
    deep = tracks_table(
        track_cells(Stack(balls, "TZYX", {"Z": 2, "Y": 1, "X": 1}, "µm"), diameter=10)
    )
    assert deep["volume"].mean() == pytest.approx(4 / 3 * np.pi * 5**3, rel=0.2)
