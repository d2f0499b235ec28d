"""Keep a copy of unsaved work on disk, a second behind the user at most."""

import atexit
import zipfile
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from qtpy.QtCore import QObject, QTimer, Signal

from ontogeny.gui.runner import explain
from ontogeny.io.autosave import claim_autosave, release_autosave
from ontogeny.io.files import writing
from ontogeny.io.project import Project, write_archive

INTERVAL_MS = 1000


class Autosaver(QObject):
    failed = Signal(str)

    def __init__(self, job: str, snapshot: Callable[[], Project]) -> None:
        super().__init__()
        self.path = claim_autosave(job)
        self.edits = 0
        self._job = job
        self._snapshot = snapshot
        self._behind = False
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._timer = QTimer(self, interval=INTERVAL_MS, timeout=self._tick)
        atexit.register(self.flush)

    def touch(self) -> None:
        """The project was changed."""
        self.edits += 1
        self._behind = True
        if not self._timer.isActive():
            self._timer.start()

    def flush(self) -> None:
        """Bring the copy up to date now."""
        self._collect()
        if self._behind:
            try:
                _write(self._snapshot(), self.path)
                self._behind = False
            except Exception as error:
                self._complain(error)

    def start_anew(self) -> bool:
        """Leave the copy for recovery, and begin another. Returns whether one was left."""
        self.flush()
        was_left = self.path.exists()
        release_autosave(self.path)
        self.path = claim_autosave(self._job)
        return was_left

    def take_over(self, recovered: Path) -> None:
        """Make an orphaned copy this window's own, so that no other is offered it."""
        recovered.replace(self.path)

    def discard(self) -> None:
        """The work is saved elsewhere."""
        self._collect()
        self._behind = False
        self.path.unlink(missing_ok=True)

    def _collect(self) -> None:
        """Wait for the write that is under way."""
        if self._writing is not None and (error := self._writing.exception()) is not None:
            self._behind = True
            self._complain(error)
        self._writing = None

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
        self._writing = self._writer.submit(_write, self._snapshot(), self.path)


def _write(project: Project, path: Path) -> None:
    with writing(path, overwrite=True) as draft:
        write_archive(project, draft, path.resolve().parent, zipfile.ZIP_STORED)
