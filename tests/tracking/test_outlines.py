import numpy as np
import pandas as pd
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis.extra.numpy import arrays
from hypothesis.strategies import integers
from named import nuclei, walkers

import ontogeny
from ontogeny import Editor, Project, Stack, track_cells, tracked_masks, tracks_table
from ontogeny.lineage.outlines import outlines_in


def ellipses():
    y, x = np.indices((60, 90))
    frame = (np.hypot(y - 30, x - 20) < 12) + 2 * (np.hypot((y - 30) / 6, (x - 60) / 18) < 1)
    return np.repeat(frame[None], 4, axis=0).astype("u2")


def drawn(lineage):
    return np.asarray(tracked_masks(lineage).data)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(arrays("i4", (2, 6, 7), elements=integers(0, 4)))
def test_any_labels_come_back_as_they_were(labels):
    values, outlines = outlines_in(labels)
    again = np.zeros_like(labels)
    outlines.paint(again, np.arange(1, len(values) + 1), values)
    assert np.array_equal(again, labels)


def test_shapes_and_intensities_of_a_disc_and_an_ellipse():
    masks = ellipses()
    movie = Stack(10 + 50.0 * (masks > 0), "TYX", {"Y": 0.5, "X": 0.5}, "µm", channels=("GFP",))
    table = ontogeny.measure_intensities(track_cells(movie, masks=masks), movie)
    disc, ellipse = table[table["t"] == 0].sort_values("x").to_dict("records")
    assert disc["perimeter"] == pytest.approx(np.sqrt(4 * np.pi * disc["area"]), rel=0.03)
    assert (disc["circularity"], disc["aspect_ratio"]) == pytest.approx((1, 1), abs=0.04)
    assert (ellipse["circularity"], ellipse["aspect_ratio"]) == pytest.approx((0.66, 3), rel=0.07)
    assert disc["total_intensity_GFP"] == pytest.approx(50 * (masks[0] == 1).sum())


def test_edits_keep_outlines_right_and_are_undone_and_saved(tmp_path):
    lineage = track_cells(masks=ellipses())
    before = drawn(lineage)
    editor = Editor(lineage)
    long = lineage.cell_at(1, (30, 60))
    half = editor.split(long, (30, 52), (30, 68))
    assert np.array_equal(drawn(lineage)[1] > 0, before[1] > 0)
    assert drawn(lineage)[1, 30, 50] != drawn(lineage)[1, 30, 70]
    editor.merge(long, half)
    assert len(np.unique(drawn(lineage)[1][before[1] == before[1, 30, 60]])) == 1

    editor.move(long, (31, 62))  # within its outline
    assert np.array_equal(drawn(lineage)[1] > 0, before[1] > 0)
    editor.move(long, (51, 62))
    assert (drawn(lineage)[1, 50, 60] > 0, drawn(lineage)[1, 30, 60]) == (True, 0)
    added = editor.add(2, (8, 40))
    assert drawn(lineage)[2, 8, 40] == lineage.cells["track_id"][added]
    assert tracks_table(lineage).query("cell_id == @added")["area"].isna().all()

    ontogeny.save_project(Project(lineage), tmp_path / "a.ontogeny")
    opened = ontogeny.open_project(tmp_path / "a.ontogeny").result
    assert np.array_equal(drawn(opened), drawn(lineage))
    while opened.history.done:
        opened.undo()
    assert np.array_equal(drawn(opened), before)


def test_painting_reshapes_adds_and_deletes_and_outlives_a_new_run():
    lineage = track_cells(masks=ellipses())
    painted = drawn(lineage)[2]
    disc = painted[30, 20]
    painted[painted == painted[30, 60]] = 0
    painted[25:35, 30:38] = disc
    painted[2:8, 70:76] = 99
    Editor(lineage).redraw(2, painted)
    again = track_cells(masks=ellipses(), previous=lineage)
    for result in (lineage, again):
        areas = tracks_table(result).query("t == 2 and not interpolated")["area"]
        assert sorted(areas) == pytest.approx([36, (painted == disc).sum()])


def test_outlines_go_into_each_export(tmp_path):
    lineage = track_cells(nuclei(walkers(3)), diameter=10)
    for name in ("ctc", "a.xml", "a.geff"):
        ontogeny.write_tracks(lineage, tmp_path / name)
    assert np.array_equal(tifffile.imread(tmp_path / "ctc" / "mask001.tif"), drawn(lineage)[1])
    assert (tmp_path / "a.xml").read_text().count("ROI_N_POINTS") == 9
    geff = pytest.importorskip("geff.core_io").read_to_memory(tmp_path / "a.geff")
    y, x = geff["node_props"]["polygon"]["values"][0].T
    area = abs(y @ np.roll(x, 1) - x @ np.roll(y, 1)) / 2
    assert area == pytest.approx(np.pi * lineage.cells["radius"][0] ** 2, rel=0.05)
    columns = ["t", "y", "x", "track_id"]
    read = tracks_table(ontogeny.read_tracks(tmp_path / "a.geff"))
    pd.testing.assert_frame_equal(read[columns], tracks_table(lineage)[columns])
