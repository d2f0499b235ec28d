import numpy as np
import pandas as pd
from hands import choose, click, drag, finish, press, wait_for
from named import nuclei, walkers
from qtpy.QtCore import QItemSelectionModel

import ontogeny
from ontogeny.gui.launch import COMPARE, ORDER, TRACK, open_dock
from ontogeny.simulate.snapshots import embryo_sections


def tracked(viewer):
    viewer.add_image(nuclei(walkers()))
    dock = open_dock(viewer, TRACK)
    press(dock, "Run")
    finish(dock)
    return dock


def test_painting_an_outline_is_one_undo_step(viewer):
    dock = tracked(viewer)
    lineage = dock.session.lineage
    assert dock.verdict.text().startswith("Reliable")
    viewer.dims.set_current_step(0, 0)
    row = lineage.cell_at(0, (20, 20))
    before = lineage.cells["radius"][row]
    click(viewer, (0, 20, 20))
    press(dock, "Paint")
    drag(viewer, (0, 22, 20), (0, 34, 20))
    wait_for(lambda: lineage.history.done)
    assert [step.title for step in lineage.history.done] == ["Paint"]
    assert lineage.cells["radius"][row] > before
    wait_for(lambda: viewer.layers["outlines"].data[0][32, 20] == lineage.cells["track_id"][row])
    dock.session.step_history(-1)
    wait_for(lambda: viewer.layers["outlines"].data[0][32, 20] == 0)


def test_teach_says_whether_it_helped_and_is_undone(viewer, monkeypatch):
    monkeypatch.setitem(ontogeny.learn.__kwdefaults__, "steps", 20)
    dock = tracked(viewer)
    dock.session.edit(lambda edits: edits.check_clone(0))
    press(dock, "Teach")
    finish(dock)
    assert "before teaching" in dock.message.text()
    assert dock.session.lineage.model is not None
    dock.session.step_history(-1)
    assert dock.session.lineage.model is None


def test_slides_are_cut_and_channels_named(viewer):
    images = np.asarray(embryo_sections(24, 96).images.data)[:, 0]
    viewer.add_image(images.reshape(6, 2, 2, 96, 96).swapaxes(2, 3).reshape(6, 192, 192))
    dock = open_dock(viewer, ORDER)
    dock.channel_names.setText("DAPI")
    press(dock, "Run")
    finish(dock)
    assert (len(dock.session.ordering), dock.shows_result()) == (24, True)
    assert dock.session.movie.channel_names == ("DAPI",)


def test_conditions_are_named_and_compared_by_clicks(viewer, answer, tmp_path):
    for index in range(4):
        points = walkers()
        points["x"] += index * points["t"] / 4
        (tmp_path / "batch" / f"w{index}").mkdir(parents=True)
        project = ontogeny.Project(ontogeny.track_cells(points=points, diameter=10))
        ontogeny.save_project(project, tmp_path / "batch" / f"w{index}" / "project.ontogeny")
    dock = open_dock(viewer, COMPARE)
    answer(open_folder=tmp_path / "batch")
    choose(dock.add_button, "A results or batch folder…")
    finish(dock)
    for condition, rows in (("slow", (0, 1)), ("fast", (2, 3))):
        dock.table.clearSelection()
        for at in rows:
            index = dock.table.model().index(at, 0)
            dock.table.selectionModel().select(index, QItemSelectionModel.SelectionFlag.Select)
        dock.condition.setText(condition)
        press(dock, "Set")
    press(dock, "Compare")
    finish(dock)
    assert "speed, fast less slow" in dock.outcome.text()
    (tmp_path / "out").mkdir()
    answer(open_folder=tmp_path / "out")
    press(dock, "Save all…")
    finish(dock)
    table = pd.read_csv(tmp_path / "out" / "statistics.csv").set_index("measure")
    assert table.loc["speed", "n"] == 2
