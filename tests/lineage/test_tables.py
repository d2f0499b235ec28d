import numpy as np
import pytest
from named import family, lineage_of

from ontogeny import (
    Stack,
    cells_table,
    compare_lineages,
    growth_table,
    measure_intensities,
    tracks_table,
)
from ontogeny.calibration import Calibration
from ontogeny.lineage.layout import tree_layout
from ontogeny.lineage.tables import track_spans


def test_one_division_gives_three_rows():
    cells = cells_table(family()).query("lineage_id == 1")
    assert cells[
        ["track_id", "parent_track_id", "sister_track_id", "generation", "fate"]
    ].to_numpy().tolist() == [
        [3, 0, 0, 0, "divided"],
        [8, 3, 20, 1, "movie ended"],
        [20, 3, 8, 1, "movie ended"],
    ]
    assert not cells["cycle_complete"].any()


def test_uneven_timestamps_give_speed_and_cycle_time():
    calibration = Calibration((1, 0.5, 0.5), "µm", 1, "min", (0, 1, 2, 12, 13, 14, 15))
    assert tracks_table(family(calibration)).query("track_id == 5")["speed"].tolist()[1:4] == [
        0.5,
        0.5,
        0.05,
    ]
    spans = [(1, 0, 0, 1), (2, 1, 1, 4), (3, 1, 1, 7), (4, 2, 4, 7), (5, 2, 4, 7)]
    cells = cells_table(
        lineage_of([(t, 0, 9 * n, n, m) for n, m, a, b in spans for t in range(a, b)], calibration)
    )
    assert cells.query("cycle_complete")[["track_id", "cycle_time"]].to_numpy().tolist() == [
        [2, 12]
    ]


def test_intensities_less_background_also_in_a_gap_beside_a_division():
    movie = np.full((7, 2, 80, 80), 50.0)
    movie[:, 1, 20:40, 15:45] += np.arange(7)[:, None, None] * 10
    table = measure_intensities(family(), Stack(movie, "TCYX", channels=("BF", "Nanog GFP")))
    daughter = table.query("track_id == 20")
    assert daughter["intensity_Nanog_GFP"].tolist() == [30, 40, 50, 60]
    assert daughter["interpolated"].tolist() == [False, True, False, False]
    assert not table["intensity_BF"].any()


def test_growth():
    assert growth_table(tracks_table(family())).query("lineage_id == 1")["cells"].tolist() == [
        1,
        1,
        1,
        2,
        2,
        2,
        2,
    ]


def test_ten_generations_are_laid_out_without_overlap():
    lineage = lineage_of([(n.bit_length(), 0, n, n, n // 2) for n in range(1, 2048)])
    layout = tree_layout(track_spans(lineage))
    assert layout.query("generation == 10")["lane"].tolist() == list(range(1024))
    daughters = layout.groupby("parent_track_id")["lane"].mean().drop(0)
    assert daughters.tolist() == layout["lane"][daughters.index].tolist()


def test_comparing_with_a_reference():
    truth = tracks_table(family())
    assert compare_lineages(family(), truth, radius=2) == (0, 0, 1, 0, 1, 1)
    faulty = truth.assign(x=truth["x"] + 1, parent_track_id=0).drop(
        index=truth.query("track_id == 5 and t == 3").index[0]
    )
    scores = compare_lineages(faulty, truth, radius=2)
    assert (scores.position_error, scores.link_errors, scores.division_f1) == (1, 3, 0)
    assert scores.count_error == pytest.approx(1 / 3 / 7)
