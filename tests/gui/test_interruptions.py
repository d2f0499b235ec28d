"""What happens when the user, or the system, does not wait for a job."""

import os
import subprocess
import sys
import threading

import pytest
from hands import finish, press, wait_for
from named import nuclei, walkers

from ontogeny import open_project
from ontogeny.gui.launch import TRACK, open_dock
from ontogeny.io.autosave import recoverable
from ontogeny.stack import LazyFrames

IN_A_WINDOW = """
import time, napari
from hands import finish, press, wait_for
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
    return subprocess.run([sys.executable, "-c", IN_A_WINDOW + ending], env=environment, capture_output=True, text=True)


@pytest.fixture
def held_run(viewer):
    """A dock with a result, whose second run waits until `go` is set."""
    movie, go = nuclei(walkers()), threading.Event()

    def read(t):
        return movie[t] if threading.current_thread() is threading.main_thread() or go.wait(20) else None

    viewer.add_image(LazyFrames(read, movie.shape, movie.dtype), contrast_limits=(0, 150))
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
    next(action for action in dock.project_bar.menu.menu().actions() if action.text() == "Save as…").trigger()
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
    ended = run_script("delay = 0.2; dock.run_button.click(); QTimer.singleShot(100, viewer.close); napari.run()")
    assert ended.returncode == 0 and "Traceback" not in ended.stderr
    assert [len(open_project(path).result) for path in recoverable("track")] == [23]


def test_an_edit_outlives_a_kill(viewer):
    ended = run_script("wait_for(dock.session.autosaver.path.exists); import os; os.kill(os.getpid(), 9)")
    assert ended.returncode == -9
    assert [len(open_project(path).result) for path in recoverable("track")] == [23]
