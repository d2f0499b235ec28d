"""Open whatever is dropped on the window, in the dock that it belongs to."""

from pathlib import Path
from typing import Any

from qtpy.QtCore import QEvent, QObject, QTimer
from qtpy.QtWidgets import QWidget

from ontogeny.errors import InputError
from ontogeny.gui import dialogs
from ontogeny.gui.dock import JobDock
from ontogeny.gui.launch import ORDER, PLUGIN, TRACK, open_dock
from ontogeny.gui.session import Session
from ontogeny.io.folders import entries_of
from ontogeny.io.project import PROJECT

RESULTS = (".ontogeny", ".geff", ".xml")
TABLES = (".csv", ".tsv", ".xlsx")
KINDS = {"Snapshots of fixed specimens, to be ordered": ORDER, "A time-lapse, to be tracked": TRACK}
DRAGS = (QEvent.Type.DragEnter, QEvent.Type.DragMove, QEvent.Type.Drop)


def open_path(parent: QWidget, viewer: Any, path: Path) -> None:
    """Images go to the job that is in view. If none is, the user says which."""
    path = path / PROJECT if (path / PROJECT).exists() else path
    if path.suffix.lower() in RESULTS:
        viewer.open(path, plugin=PLUGIN)
        return
    if path.suffix.lower() in TABLES:
        dock = open_dock(viewer, TRACK)
        dock.session.attempt(lambda: dock.inputs.open_points(path))
        return
    docks = parent.window().findChildren(JobDock)
    dock = next((dock for dock in docks if not dock.visibleRegion().isEmpty()), None)
    if dock is None:
        answer = dialogs.choose(parent, f"{path.name} holds:", list(KINDS))
        if answer is None:
            return
        dock = open_dock(viewer, list(KINDS.values())[answer])
    dock.session.attempt(lambda: dock.picker.open(path))


def accept_drops(window: QWidget, session: Session) -> None:
    """In place of napari's own readers, which lose axes, calibration and names."""
    catcher = _Catcher(window, session)
    window.setAcceptDrops(True)
    for widget in (window, *window.findChildren(QWidget)):
        if widget.acceptDrops():
            widget.installEventFilter(catcher)


class _Catcher(QObject):
    def __init__(self, window: QWidget, session: Session) -> None:
        super().__init__(window)
        self.session = session

    def eventFilter(self, watched: QObject, event: Any) -> bool:
        if event.type() not in DRAGS:
            return False
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if paths and event.type() == QEvent.Type.Drop:
            # The program that the files came from waits until this returns.
            QTimer.singleShot(0, self, lambda: self.session.attempt(lambda: self._open(paths)))
        if paths:
            event.acceptProposedAction()
        return bool(paths)

    def _open(self, paths: list[Path]) -> None:
        folder = paths[0].parent
        if len(paths) > 1 and not set(entries_of(folder)) <= set(paths):
            raise InputError("Drop one file, or a folder that holds just the images that you want.")
        open_path(self.parent(), self.session.viewer, folder if len(paths) > 1 else paths[0])
