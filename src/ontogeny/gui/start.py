"""The "Start" dock: choose a job, a recent project or a demo."""

import gc
from functools import partial
from pathlib import Path
from typing import Any

import napari
from qtpy.QtWidgets import QListWidget, QWidget

from ontogeny.gui.demo import start_demo
from ontogeny.gui.dock import WIDTH, Status
from ontogeny.gui.drops import accept_drops, open_path
from ontogeny.gui.launch import COMPARE, ORDER, START, TRACK, open_dock
from ontogeny.gui.session import Session
from ontogeny.gui.widgets import button, column, grid, heading, note, page
from ontogeny.io.recent import recent_projects

JOBS = {
    ORDER: "Fixed embryos of unknown age, at any angle: register them and put them in order.",
    TRACK: "A time-lapse: find the cells, follow them through divisions, and correct them.",
    COMPARE: "Results of either job: test mutant against wild type, or drug against control.",
}


class StartSession(Session):
    job = "start"


class StartDock(QWidget):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self.session = StartSession.of(napari_viewer)
        viewer = self.session.viewer
        self._paths: list[Path] = []
        self.recent = QListWidget(maximumHeight=150)
        self.recent.itemClicked.connect(self._open_recent)
        parts = [heading("What do you have?")]
        for name, words in JOBS.items():
            parts += [button(name, words, partial(open_dock, viewer, name)), note(words)]
        demos = (
            button(
                f"Demo: {name.lower()}", "On simulated images.", partial(start_demo, viewer, name)
            )
            for name in (ORDER, TRACK)
        )
        parts += [heading("New here?"), grid(*demos, columns=1), heading("Recent projects")]
        parts += [self.recent, note("You can also drop a file or a folder on the window.")]
        column(page(*parts), Status(self.session), into=self, top=False)
        self.layout().setStretch(0, 1)
        self.setMinimumWidth(WIDTH)

    def showEvent(self, event: Any) -> None:
        self._paths = recent_projects()
        self.recent.clear()
        self.recent.addItems([f"{path.stem}  ({path.parent.name})" for path in self._paths])

    def _open_recent(self, item: Any) -> None:
        path = self._paths[self.recent.row(item)]
        self.session.attempt(lambda: open_path(self, self.session.viewer, path))


def open_viewer() -> Any:
    viewer = napari.Viewer(title="Ontogeny")
    start = open_dock(viewer, START)
    accept_drops(start.window(), start.session)
    # Each full collection, as napari asks for whenever a layer is removed, would walk all of napari
    # again.
    gc.freeze()
    return viewer


def launch(with_demo: bool) -> None:
    viewer = open_viewer()
    if with_demo:
        start_demo(viewer)
    napari.run()
