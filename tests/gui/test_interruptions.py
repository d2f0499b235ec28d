"""What happens when the user, or the system, does not wait for a job."""

import os
import subprocess
import sys

import pytest
from hands import choose, finish, press, wait_for
from named import nuclei, walkers

from ontogeny import Project, open_project, save_project, track_cells
from ontogeny.gui.launch import TRACK, open_dock
from ontogeny.gui.tracking import canvas
from ontogeny.gui.tracking.layer_data import coordinates
from ontogeny.io.autosave import recoverable

IN_A_WINDOW = """
import time, napari
from hands import choose, finish, press, wait_for
from named import nuclei, walkers
from qtpy.QtCore import QTimer
from ontogeny.gui.launch import TRACK, open_dock
from ontogeny.stack import LazyFrames

viewer, movie, delay = napari.Viewer(), nuclei(walkers()), 0
viewer.add_image(LazyFrames(lambda t: time.sleep(delay) or movie[t], movie.shape, movie.dtype))
dock = open_dock(viewer, TRACK)
press(dock, "Run")
dock.session.edit(lambda edits: edits.delete(4))
"""


def run_script(ending):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run(
        [sys.executable, "-c", IN_A_WINDOW + ending],
        env=environment,
        capture_output=True,
        text=True,
    )


@pytest.fixture
def held_run(viewer, go):
    """A dock with a result, whose second run waits until `go` is set."""
    dock = open_dock(viewer, TRACK)
    go.set()
    press(dock, "Run")
    dock.session.edit(lambda edits: edits.delete(4))
    go.clear()
    dock.run_button.click()
    return dock, go


def test_during_a_run_saving_works_and_other_jobs_and_edits_are_refused(held_run, tmp_path, answer):
    dock, go = held_run
    answer(save_file=tmp_path / "a.ontogeny")
    assert not dock.session.attempt(dock.run) and "still running" in dock.message.text()
    assert not dock.session.attempt(lambda: dock.session.step_history(-1))
    choose(dock.project_bar.menu, "Save as")
    wait_for(lambda: not dock.session.saver.busy)
    assert len(open_project(tmp_path / "a.ontogeny").result) == 23
    go.set()
    finish(dock)
    assert len(dock.session.lineage) == 23


def test_closing_the_dock_during_a_run_keeps_its_result(viewer, held_run):
    dock, go = held_run
    session, before = dock.session, dock.session.lineage
    viewer.window.remove_dock_widget(dock)
    go.set()
    wait_for(lambda: not session.runner.busy)
    assert session.lineage is not before and len(viewer.layers["cells"].data) == 23


def test_layers_deleted_while_the_result_is_being_shown_can_be_shown_again(viewer):
    viewer.add_image(nuclei(walkers()))
    dock = open_dock(viewer, TRACK)
    dock.run_button.click()
    wait_for(lambda: "tracks" in viewer.layers)
    viewer.layers.clear()
    finish(dock)
    dock.session.canvas.refresh()
    assert len(viewer.layers["cells"].data) == 24 and not dock.message.styleSheet()


def test_closing_napari_during_a_run_exits_cleanly_and_keeps_the_edit(viewer):
    ended = run_script(
        "delay = 0.2; dock.run_button.click(); QTimer.singleShot(100, viewer.close); napari.run()"
    )
    assert ended.returncode == 0 and "Traceback" not in ended.stderr
    assert [len(open_project(path).result) for path in recoverable("track")] == [23]


def test_an_edit_outlives_a_kill(viewer):
    ended = run_script(
        "wait_for(dock.session.autosaver.path.exists); import os; os.kill(os.getpid(), 9)"
    )
    assert ended.returncode == -9
    assert [len(open_project(path).result) for path in recoverable("track")] == [23]


def test_one_movie_after_another_does_not_crash_the_canvas(viewer, tmp_path):
    ended = run_script(f"""
import os, pathlib, tifffile
def steps():
    for frames in (5, 6, 7, 5):
        path = pathlib.Path({str(tmp_path)!r}, f"{{frames}}.tif")
        tifffile.imwrite(path, nuclei(walkers(frames)))
        yield dock.session.attempt(lambda: dock.picker.open(path))
        yield dock.run_button.click()
    os._exit(len(dock.session.lineage))
script = steps()
timer = QTimer(interval=300, timeout=lambda: dock.session.runner.busy or next(script))
timer.start()
napari.run()
""")
    assert ended.returncode == 15


@pytest.mark.parametrize("by_click", [False, True])
def test_going_elsewhere_while_the_layers_appear(viewer, monkeypatch, by_click):
    monkeypatch.setattr(canvas, "WHOLE", 50)
    monkeypatch.setattr(canvas, "WINDOW", 15)
    viewer.add_points(walkers(40).to_numpy())
    dock = open_dock(viewer, TRACK)
    session = dock.session
    dock.run_button.click()
    wait_for(lambda: "tracks" in viewer.layers)
    session.canvas.reveal(105) if by_click else viewer.dims.set_current_step(0, 35)
    finish(dock)
    assert (
        viewer.layers["cells"].data.tolist()
        == coordinates(session.lineage, session.canvas.rows).tolist()
    )
    assert 105 in session.canvas.rows and len(viewer.layers) == 5


def test_an_edit_during_a_save_stays_and_is_autosaved(viewer, tmp_path, answer):
    viewer.add_image(nuclei(walkers()))
    dock = open_dock(viewer, TRACK)
    press(dock, "Run")
    answer(save_file=tmp_path / "a.ontogeny")
    choose(dock.project_bar.menu, "Save as")
    dock.session.edit(lambda edits: edits.delete(4))
    finish(dock)
    wait_for(dock.session.autosaver.path.exists, 5)
    assert [
        len(open_project(path).result) for path in (dock.session.path, dock.session.autosaver.path)
    ] == [24, 23]


def test_cancel_stops_a_project_from_opening(viewer, tmp_path, answer):
    save_project(Project(track_cells(points=walkers())), tmp_path / "a.ontogeny")
    answer(open_file=tmp_path / "a.ontogeny")
    dock = open_dock(viewer, TRACK)
    choose(dock.project_bar.menu, "Open")
    press(dock, "Cancel")
    assert "Cancelled" in dock.message.text() and dock.session.project is None and not viewer.layers


def test_cancel_does_not_wait_for_work_that_is_stuck(held_run):
    dock, go = held_run
    before = dock.session.lineage
    press(dock, "Cancel")
    assert "Cancelled" in dock.message.text() and not go.is_set()
    dock.session.step_history(-1)
    go.set()
    finish(dock)
    assert dock.session.lineage is before and len(before) == 24
