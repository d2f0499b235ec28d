"""An action acts on what the user sees, says what it did, and replaces nothing unasked."""

import numpy as np
import pytest
import tifffile
from hands import choose, click, finish, key, press, wait_for
from named import nuclei, walkers
from PIL import Image
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

from ontogeny import Editor, open_project, save_project, tracks_table
from ontogeny.gui.figure_window import FigureWindow
from ontogeny.gui.launch import ORDER, TRACK, open_dock
from ontogeny.io.autosave import recoverable


@pytest.fixture
def dock(viewer):
    viewer.add_image(nuclei(walkers()), name="movie")
    dock = open_dock(viewer, TRACK)
    press(dock, "Run")
    return dock


def type_into(field, text):
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Qt.Key.Key_Return)
    QTest.qWait(50)


def test_an_edit_acts_where_the_ring_is_and_says_so(viewer, dock):
    lineage = dock.session.lineage
    viewer.dims.set_current_step(0, 2)
    click(viewer, (21, 22))
    viewer.dims.set_current_step(0, 6)
    key(viewer, "U")
    assert lineage.cells["t"][lineage.cells["parent"] < 0].max() == 6
    assert dock.message.text().endswith("in frame 6.")

    click(viewer, (23, 56))
    press(dock, "Delete track")
    press(dock, "Delete track")
    assert (len(lineage), dock.message.text()) == (16, "Click a cell first.")
    assert recoverable("track") == []  # not even once it is autosaved
    wait_for(dock.session.autosaver.path.exists)
    assert recoverable("track") == []


@pytest.mark.parametrize("replace", [False, True])
def test_a_project_that_was_saved_from_elsewhere(dock, tmp_path, answer, replace):
    answer(save_file=tmp_path / "a.ontogeny")
    press(dock, "Save")
    theirs = open_project(tmp_path / "a.ontogeny")
    Editor(theirs.result).delete_track(0)
    save_project(theirs, tmp_path / "a.ontogeny", overwrite=True)
    dock.session.edit(lambda edits: edits.delete(0))
    answer(confirm=replace, save_file=tmp_path / "b.ontogeny")
    press(dock, "Save")
    assert sorted(len(open_project(path).result) for path in tmp_path.glob("*.ontogeny")) == [
        16,
        23,
    ]
    assert ("a-earlier-1.ontogeny" in dock.message.text()) == replace


def test_a_calibration_applies_at_once_and_is_saved(viewer, dock, tmp_path, answer):
    type_into(dock.picker.calibration.fields["X"], "0,5")
    type_into(dock.picker.calibration.fields["T"], "5")
    answer(save_file=tmp_path / "a.ontogeny")
    press(dock, "Save")
    table = tracks_table(open_project(tmp_path / "a.ontogeny").result)
    assert (table["time"].max(), table["time_unit"][0], table["unit"][0]) == (35, "min", "µm")
    assert table["speed"].mean() == pytest.approx(np.hypot(1, 0.5) * 0.5 / 5, rel=0.1)


def test_a_layer_that_is_turned_before_or_after_a_run(viewer):
    movie = viewer.add_image(nuclei(walkers()), rotate=30)
    dock = open_dock(viewer, TRACK)
    press(dock, "Run")
    for affine in (np.eye(3), [[1, 0.3, 20], [0, 1, -9], [0, 0, 1]]):
        movie.affine = affine
        QTest.qWait(300)
        place = viewer.layers["cells"].data[5]
        for name in ("cells", "tracks"):
            assert viewer.layers[name].data_to_world(place) == pytest.approx(
                movie.data_to_world(place)
            )


def test_another_movie_does_not_inherit_the_diameter_or_the_result(viewer, dock):
    dock.form.set_values({"diameter": 10, "max_gap": 3})
    viewer.add_image(nuclei(walkers(5), radius=3), name="next")
    assert (dock.form.settings().diameter, dock.form.settings().max_gap) == (None, 3)
    press(dock, "Growth")
    assert "'next' is shown" in dock.message.text() and not dock.findChildren(FigureWindow)
    choose(dock.project_bar.menu, "Show the result")
    finish(dock)
    press(dock, "Growth")
    assert len(dock.findChildren(FigureWindow)) == 1


def test_a_heat_map_is_not_of_a_set_that_is_no_longer_shown(viewer, embryos):
    viewer.add_image(embryos.images.data[:, 0], name="first")
    dock = open_dock(viewer, ORDER)
    press(dock, "Run")
    viewer.add_image(embryos.images.data[:20, 2], name="second")
    press(dock, "Heat map")
    assert "'second' is shown" in dock.message.text() and not dock.findChildren(FigureWindow)


def test_masks_beside_the_frames_are_offered_as_masks(viewer, tmp_path, answer):
    for t, frame in enumerate(nuclei(walkers(4))):
        tifffile.imwrite(tmp_path / f"f{t}.tif", frame)
        Image.fromarray((frame > 70).astype("u1")).save(tmp_path / f"f{t}_cp_masks.png")
    dock = open_dock(viewer, TRACK)
    answer(open_folder=tmp_path, confirm=True)
    choose(dock.picker.open_button, "Folder")
    wait_for(lambda: dock.inputs.layer is not None)
    finish(dock)
    press(dock, "Run")
    assert (dock.session.lineage.run.kind, len(dock.session.lineage)) == ("masks", 12)


def test_the_extra_columns_of_points_survive(viewer, tmp_path, answer):
    walkers().assign(marker=["007", "b", "c"] * 8).to_csv(tmp_path / "a.csv", index=False)
    dock = open_dock(viewer, TRACK)
    answer(open_file=tmp_path / "a.csv")
    choose(dock.inputs.open_button, "Points")
    finish(dock)
    press(dock, "Run")
    type_into(dock.picker.calibration.fields["T"], "2")
    table = tracks_table(dock.session.lineage)
    assert (set(table["marker"]), table["time"].max()) == ({"007", "b", "c"}, 14)
