import os
import threading

import napari
import pytest
from named import nuclei, walkers
from qtpy.QtWidgets import QApplication

from ontogeny.gui import dialogs
from ontogeny.gui.session import Session
from ontogeny.stack import LazyFrames


@pytest.fixture
def viewer(qtbot, request, caplog):
    """A real window, the size of a small laptop's screen."""
    if os.environ.get("QT_QPA_PLATFORM") == "offscreen":
        (pytest.fail if request.config.getoption("--require-gui") else pytest.skip)(
            "needs a screen, or Xvfb"
        )
    viewer = napari.Viewer()
    viewer.window.set_geometry(0, 0, 1366, 768)
    yield viewer
    for session in Session._open.values():
        session.runner.cancel()
        session.autosaver.flush()
    viewer.close()
    QApplication.processEvents()
    assert [record for record in caplog.get_records("call") if record.name == "ontogeny"] == []


@pytest.fixture
def go(viewer):
    """Adds a movie that background work cannot read until this event is set."""
    movie, event = nuclei(walkers()), threading.Event()

    def read(t):
        return (
            movie[t]
            if threading.current_thread() is threading.main_thread() or event.wait(20)
            else None
        )

    viewer.add_image(LazyFrames(read, movie.shape, movie.dtype), contrast_limits=(0, 150))
    return event


@pytest.fixture
def answer(monkeypatch):
    """`answer(open_file=path)` stands in for the user at that dialog."""

    def set_answers(**answers):
        for name, value in answers.items():
            monkeypatch.setattr(dialogs, name, lambda *_, value=value: value)

    return set_answers
