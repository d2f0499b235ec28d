"""Keep a copy of unsaved work on disk, a second behind the user at most."""

import atexit
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from qtpy.QtCore import QObject, QTimer, Signal

from ontogeny.gui.runner import explain
from ontogeny.io.autosave import new_autosave_path
from ontogeny.io.project import Project, save_project

INTERVAL_MS = 1000


class Autosaver(QObject):
    failed = Signal(str)

    def __init__(self, job: str, snapshot: Callable[[], Project]) -> None:
        super().__init__()
        self.path, self._job, self._snapshot = new_autosave_path(job), job, snapshot
        self.edits, self._behind = 0, False
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._timer = QTimer(self, interval=INTERVAL_MS, timeout=self._tick)
        atexit.register(self.flush)

    def touch(self) -> None:
        """The project was changed."""
        self.edits, self._behind = self.edits + 1, True
        if not self._timer.isActive():
            self._timer.start()

    def flush(self) -> None:
        """Bring the copy up to date now."""
        self._collect()
        if self._behind:
            try:
                save_project(self._snapshot(), self.path, overwrite=True, compress=False)
                self._behind = False
            except Exception as error:
                self._complain(error)

    def start_anew(self) -> bool:
        """Leave the copy for recovery, and begin another. Returns whether one was left."""
        self.flush()
        left, self.path = self.path.exists(), new_autosave_path(self._job)
        return left

    def discard(self) -> None:
        """The work is saved elsewhere."""
        self._collect()
        self._behind = False
        self.path.unlink(missing_ok=True)

    def _collect(self) -> None:
        """Wait for the write that is under way."""
        writing, self._writing = self._writing, None
        if writing is not None and (error := writing.exception()) is not None:
            self._behind = True
            self._complain(error)

    def _complain(self, error: BaseException) -> None:
        self.failed.emit(f"Autosave failed; save your work elsewhere. {explain(error)}")

    def _tick(self) -> None:
        if self._writing is not None and not self._writing.done():
            return
        self._collect()
        if not self._behind:
            self._timer.stop()
            return
        self._behind = False
        self._writing = self._writer.submit(save_project, self._snapshot(), self.path, overwrite=True, compress=False)
