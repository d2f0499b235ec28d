import shutil

import numpy as np
import pandas as pd
import pytest
from hands import LEFT, NONE, choose, click, drag, finish, key, press, wait_for
from named import family, nuclei, walkers
from qtpy.QtCore import QPointF, Qt
from qtpy.QtTest import QTest

from ontogeny import (
    Stack,
    open_project,
    read_tracks,
    track_cells,
    tracks_table,
    write_stack,
    write_tracks,
)
from ontogeny.gui.figure_window import FigureWindow
from ontogeny.gui.launch import TRACK, TREE, open_dock
from ontogeny.gui.tracking import canvas
from ontogeny.io.autosave import recoverable

CONTROL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def dock(viewer):
    viewer.add_image(nuclei(walkers()), name="movie")
    dock = open_dock(viewer, TRACK)
    press(dock, "Run")
    return dock


def pick(viewer, t, place):
    viewer.dims.set_current_step(0, t)
    click(viewer, place)


def test_napari_s_own_tools_edit_the_lineage(viewer, dock):
    lineage, points = dock.session.lineage, viewer.layers["cells"]
    row = lineage.cell_at(4, (22, 24))
    viewer.dims.set_current_step(0, 4)
    points.mode = "select"
    drag(viewer, (22, 24), (25, 26))
    assert lineage.cells["position"][row, 1:] == pytest.approx([25, 26], abs=0.7)
    key(viewer, "Delete")
    assert (len(lineage), len(points.data)) == (23, 23)
    points.mode = "add"
    click(viewer, (22, 24))
    assert tracks_table(lineage).query("not interpolated").groupby("track_id").size().tolist() == [
        8,
        8,
        8,
    ]
    for _ in range(3):
        key(viewer, "Z", CONTROL)
    assert not lineage.history.done
    assert lineage.cells["position"][row, 1:] == pytest.approx([22, 24], abs=0.5)


def test_keys_link_divide_and_refuse(viewer, dock):
    lineage = dock.session.lineage
    pick(viewer, 3, (21.5, 23))
    pick(viewer, 3, (21.5, 53))
    key(viewer, "J")
    assert "earlier frame" in dock.message.text() and not lineage.history.done
    pick(viewer, 2, (21, 22))
    key(viewer, "H")
    mother = lineage.cell_at(2, (21, 22))
    assert len(lineage.children(mother)) == 2
    wait_for(lambda: len(viewer.layers["tracks"].graph) == 2)
    press(dock, "Link again")
    assert len(dock.session.lineage.children(mother)) == 2
    assert [layer.name for layer in viewer.layers] == [
        "movie",
        "outlines",
        "tracks",
        "selection",
        "cells",
    ]


def test_following_a_cell_advances_the_movie(viewer, dock):
    pick(viewer, 4, (52, 39))
    key(viewer, "G")
    for place in ((58, 44), (62, 50)):
        click(viewer, place)
    track = dock.session.lineage.cells["track_id"][dock.session.selection[-1]]
    assert viewer.dims.current_step[0] == 7
    assert tracks_table(dock.session.lineage).query(f"track_id == {track}")["x"][
        4:7
    ].tolist() == pytest.approx([39, 44, 50], abs=0.7)


def test_the_queue_is_answered_by_keys(viewer, dock):
    lineage = dock.session.lineage
    dock.session.edit(lambda edits: edits.unlink(lineage.cell_at(4, (22, 24))))
    viewer.layers.selection.active = viewer.layers["cells"]
    key(viewer, "N")
    assert viewer.dims.current_step[0] in (3, 4)
    wait_for(lambda: not dock.review.strip.pixmap().isNull(), 5)
    key(viewer, "1")
    assert tracks_table(lineage)["track_id"].nunique() == 3
    assert "Nothing is left" in dock.message.text()
    key(viewer, "2")
    assert viewer.layers["cells"].mode == "add"


def test_the_tree_shares_its_selection_and_never_rebuilds_the_tracks(viewer, dock):
    tree, rebuilt = open_dock(viewer, TREE), []
    QTest.qWait(500)
    viewer.layers["tracks"].events.rebuild_graph.connect(rebuilt.append)
    spot = tree.plot.mapFromScene(
        tree.plot.getViewBox().mapViewToScene(QPointF(5, tree.layout_table["lane"][3]))
    )
    QTest.mouseClick(tree.plot.viewport(), LEFT, NONE, spot)
    assert dock.session.lineage.describe(dock.session.selection[-1]) == "track 3 in frame 5"
    assert viewer.dims.current_step[0] == 5
    click(viewer, (22.5, 55))
    track = dock.session.lineage.cells["track_id"][dock.session.lineage.cell_at(5, (22.5, 55))]
    assert tree._ring.getData()[1].tolist() == [tree.layout_table["lane"][track]]
    QTest.qWait(300)
    assert not rebuilt
    tree.one_clone.click()
    assert len(viewer.layers["cells"].data) == 8
    for index in range(tree.color_by.count()):
        tree.color_by.setCurrentIndex(index)
        tree.redraw()
        assert len(tree.layout_table) == 1


def test_scale_and_translation_in_3d(viewer):
    points = walkers(4).assign(z=[1, 3, 2] * 4)
    placement = {
        "scale": (1, 5, 1.5, 1.5),
        "translate": (0, 10, 100, -30),
        "units": ("pixel", "um", "um", "um"),
    }
    viewer.add_image(nuclei(points, (5, 64, 64), aspect=5 / 1.5), **placement)
    dock = open_dock(viewer, TRACK)
    assert dock.picker.axes.text() == "TZYX" and "guess" in dock.picker.summary.text()
    press(dock, "Run")
    viewer.dims.set_point([0, 1], [2, 25])
    click(viewer, (100 + 21 * 1.5, -30 + 52 * 1.5))
    assert dock.session.lineage.cells["position"][dock.session.selection[-1]] == pytest.approx(
        [3, 21, 52], abs=0.7
    )
    assert dock.session.lineage.calibration.spacing == (5, 1.5, 1.5)


@pytest.mark.parametrize("layout", ["TCYX", "TYXC"])
def test_channels_on_a_slider_and_rgb(viewer, layout):
    movie = nuclei(walkers()).clip(0, 255).astype("u1")
    viewer.add_image(
        np.stack([0 * movie, movie, 0 * movie], layout.index("C")), rgb=layout == "TYXC"
    )
    dock = open_dock(viewer, TRACK)
    assert dock.picker.axes.text() == layout
    press(dock, "Run")
    click(viewer, (20 + dock.session.canvas.frame / 2, 20 + dock.session.canvas.frame))
    assert (len(dock.session.lineage), len(dock.session.selection)) == (24, 1)


def test_preview_and_example_clicks(viewer):
    viewer.add_image(nuclei(walkers()))
    dock = open_dock(viewer, TRACK)
    viewer.dims.set_current_step(0, 0)
    press(dock, "Preview")
    wait_for(lambda: dock.preview.found.text() == "3 cells")
    press(dock, "Click cells")
    for place in ((20, 20), (20, 50), (50, 35)):
        click(viewer, place)
    press(dock, "Run")
    assert (len(dock.session.project.table) > 0, len(dock.session.lineage)) == (True, 24)


def test_masks_and_points_without_a_movie(viewer, tmp_path, answer):
    dock = open_dock(viewer, TRACK)
    viewer.add_labels((nuclei(walkers()) > 80).astype("u1"))
    press(dock, "Run")
    assert np.unique(viewer.layers["outlines"].data[3]).tolist() == [0, 1, 2, 3]
    walkers(5).to_csv(tmp_path / "points.csv")
    answer(open_file=tmp_path / "points.csv")
    choose(dock.inputs.open_button, "Points")
    finish(dock)
    press(dock, "Run")
    assert len(viewer.layers["cells"].data) == 15


def test_imported_tracks_can_be_edited_and_saved_from_napari(viewer, tmp_path):
    write_tracks(family(), tmp_path / "in.geff")
    viewer.open(tmp_path / "in.geff", plugin="napari-ontogeny")
    assert viewer.layers["tracks"].graph == {8: [3], 20: [3]}
    pick(viewer, 5, (30, 23))
    press(open_dock(viewer, TRACK), "Died")
    viewer.layers["tracks"].save(str(tmp_path / "out.xml"), plugin="napari-ontogeny")
    assert (read_tracks(tmp_path / "out.xml").cells["parent"] >= 0).sum() == 14
    foreign = viewer.add_tracks([[1, 0, 5, 5], [2, 1, 5, 2], [3, 1, 5, 8]], graph={2: [1], 3: [1]})
    foreign.save(str(tmp_path / "foreign.csv"), plugin="napari-ontogeny")
    assert pd.read_csv(tmp_path / "foreign.csv")["parent_track_id"].tolist() == [0, 1, 1]


def test_closing_the_dock_and_deleting_layers_lose_nothing(viewer, dock, qtbot):
    pick(viewer, 4, (22, 24))
    key(viewer, "K")
    session = dock.session
    wait_for(session.autosaver.path.exists, 5)
    assert len(open_project(session.autosaver.path).result) == 25
    viewer.layers.clear()
    viewer.window.remove_dock_widget(dock)
    dock.deleteLater()
    QTest.qWait(100)
    dock = open_dock(viewer, TRACK)
    choose(dock.project_bar.menu, "Show the result")
    finish(dock)
    assert len(viewer.layers["cells"].data) == 25
    viewer.add_image(nuclei(walkers(3)))
    press(dock, "Run")
    assert len(session.lineage) == 9
    press(dock, dock.project_bar.recovery.text())
    assert len(session.lineage) == 25 and not recoverable("track")
    press(dock, "Undo")
    assert len(session.lineage) == 24


def test_moved_images_are_asked_for(viewer, tmp_path, answer):
    write_stack(Stack(nuclei(walkers()), "TYX"), tmp_path / "movie.tif")
    answer(open_file=tmp_path / "movie.tif", save_file=tmp_path / "a.ontogeny")
    dock = open_dock(viewer, TRACK)
    choose(dock.picker.open_button, "File")
    finish(dock)
    press(dock, "Run")
    press(dock, "Save")
    viewer.layers.clear()
    answer(confirm=True, open_file=shutil.move(tmp_path / "movie.tif", tmp_path / "renamed.tif"))
    viewer.open(tmp_path / "a.ontogeny", plugin="napari-ontogeny")
    assert viewer.layers["renamed"].data.shape == (8, 72, 80)
    assert len(viewer.layers["cells"].data) == 24


def test_every_export_works_from_memory(viewer, dock, tmp_path, answer):
    pick(viewer, 4, (22, 24))
    for text, name in (("Tracks…", "a.csv"), ("Tracks…", "ctc"), ("Overlay movie…", "a.mp4")):
        answer(save_file=tmp_path / name)
        press(dock, text)
        assert dock.message.text() == f"Wrote {name}."
    answer(choose=0, open_file=tmp_path / "a.csv")
    for count, text in enumerate(
        ("Tree", "Growth", "Cycle times", "Traces", "Film strip", "Tracks through time"), 1
    ):
        press(dock, text)
        assert len(dock.findChildren(FigureWindow)) == count
    press(dock, "Compare with…")
    assert "link errors 0" in dock.message.text()


def test_cancel_a_second_press_and_a_layer_removed_during_a_run(viewer, go):
    dock = open_dock(viewer, TRACK)
    dock.run_button.click()
    assert not dock.run_button.isEnabled() and dock.bar.isVisible()
    dock.session.runner.cancel()
    go.set()
    finish(dock)
    assert "Cancelled" in dock.message.text() and dock.session.project is None
    dock.run_button.click()
    viewer.layers.clear()
    finish(dock)
    assert len(viewer.layers["cells"].data) == 24


def test_a_large_lineage_is_shown_a_window_at_a_time(viewer, monkeypatch):
    monkeypatch.setattr(canvas, "WHOLE", 50)
    monkeypatch.setattr(canvas, "WINDOW", 15)
    viewer.add_points(walkers(40).to_numpy())
    dock = open_dock(viewer, TRACK)
    press(dock, "Run")
    for t in (3, 31):
        viewer.dims.set_current_step(0, t)
        shown = viewer.layers["cells"].data[:, 0]
        assert len(shown) <= 15 and (shown == t).sum() == 3


def test_nothing_of_one_movie_carries_over_to_the_next(viewer, dock, answer):
    pick(viewer, 0, (20, 20))
    press(dock, "Delete track")
    press(dock, "Click cells")
    click(viewer, (20, 20))
    viewer.add_labels(np.zeros((8, 72, 80), "u1"))
    viewer.layers.remove("movie")
    viewer.add_image(nuclei(walkers()), name="movie")
    answer(confirm=False)
    press(dock, "Run")
    assert (len(dock.session.lineage), dock.session.project.table) == (24, None)
    assert "new project" in dock.message.text()


def test_a_calibration_set_on_the_layer_is_saved(viewer, tmp_path, answer):
    write_stack(Stack(nuclei(walkers()), "TYX"), tmp_path / "movie.tif")
    (layer,) = viewer.open(tmp_path / "movie.tif")
    layer.scale, layer.units = (2, 0.5, 0.5), ("min", "um", "um")
    dock = open_dock(viewer, TRACK)
    answer(save_file=tmp_path / "a.ontogeny")
    press(dock, "Run")
    press(dock, "Save")
    viewer.layers.clear()
    viewer.open(tmp_path / "a.ontogeny", plugin="napari-ontogeny")
    press(dock, "Run")
    scale = dock.session.lineage.calibration
    assert (scale.spacing[2], scale.unit, scale.interval, scale.time_unit) == (0.5, "µm", 2, "min")


def test_the_preview_follows_the_method(viewer, well):
    viewer.add_image(well.images.data)
    dock = open_dock(viewer, TRACK)
    dock.form.set_values({"method": "paper", "diameter": 10})
    viewer.dims.set_current_step(0, 0)
    press(dock, "Preview")
    wait_for(lambda: dock.preview.found.text() == "2 cells")
    run = track_cells(well.images.data, method="paper", diameter=10, frames=(0, 5)).cells
    assert viewer.layers["preview"].data[:, 1:] == pytest.approx(run["position"][run["t"] == 0, 1:])


def test_a_typed_calibration_reaches_the_tables_and_bad_text_is_explained(viewer, dock):
    fields = dock.picker.calibration.fields
    QTest.keyClicks(fields["X"], "half")
    press(dock, "Run")
    assert "'Pixel' must be a number" in dock.message.text()
    fields["X"].setText("0,5")
    fields["T"].setText("3 min")
    press(dock, "Run")
    last = tracks_table(dock.session.lineage).iloc[-1]
    assert (last["time"], last["time_unit"], last["x_calibrated"], last["unit"]) == (
        21,
        "min",
        last["x"] / 2,
        "µm",
    )


def test_undo_asks_the_question_again(viewer, dock):
    dock.session.edit(lambda edits: edits.unlink(dock.session.lineage.cell_at(4, (22, 24))))
    press(dock, "Next")
    question = dock.review.reason.text()
    dock.review.pick(1)
    assert not dock.review.reason.text()
    press(dock, "Undo")
    assert dock.review.reason.text() == question != ""


def test_edits_reach_layers_that_are_hidden(viewer, dock):
    pick(viewer, 7, (50 + 3.5, 42))
    for layer in viewer.layers:
        layer.visible = False
    press(dock, "Delete track")
    assert dock.message.text() == "Delete a track: track 3 in frame 7."
    assert len(viewer.layers["cells"].data) == 16 and not viewer.layers["cells"].visible


def test_a_flat_movie_after_a_deep_one_shows_one_frame_at_a_time(viewer):
    dock = open_dock(viewer, TRACK)
    viewer.add_points(walkers(4).assign(z=[1, 3, 2] * 4)[list("tzyx")].to_numpy())
    press(dock, "Run")
    assert viewer.dims.thickness[1] > 0
    viewer.layers.clear()
    viewer.add_image(nuclei(walkers()))
    press(dock, "Run")
    assert not any(viewer.dims.thickness)


def test_the_counts_do_not_stand_under_another_movie(viewer, dock):
    assert dock.summary.isVisible()
    viewer.add_image(nuclei(walkers(3)))
    assert not dock.summary.isVisible()
    press(dock, "Run")
    assert dock.summary.isVisible() and "Detections: 9" in dock.summary.text()
