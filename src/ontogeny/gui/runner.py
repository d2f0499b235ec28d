"""Run long work off the GUI thread, one job at a time, with progress and Cancel."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QCoreApplication, QObject, QTimer, Signal

from ontogeny.errors import Cancelled, InputError
from ontogeny.progress import Progress

POLL_MS = 40


def explain(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Crop or bin the images."
    logging.getLogger("ontogeny").error("Unexpected failure", exc_info=error)
    return f"Something went wrong ({type(error).__name__}: {error})."


class Runner(QObject):
    """The thread never touches Qt: a timer reads its state, so closing a dock or the window mid-run is safe."""

    progressed = Signal(str, int, int)
    busy_changed = Signal(bool)
    failed = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._thread: threading.Thread | None = None
        self._stop, self._state = threading.Event(), ("", 0, 0)
        self._outcome: Any = None
        self._then: Callable[[Any], object] = print
        self._timer = QTimer(self, interval=POLL_MS, timeout=self._poll)
        QCoreApplication.instance().aboutToQuit.connect(self.cancel)

    @property
    def busy(self) -> bool:
        return self._thread is not None

    def start(self, work: Callable[[Progress], Any], then: Callable[[Any], object]) -> None:
        """`then` gets the result of `work`, on the GUI thread."""
        if self.busy:
            raise InputError("Something is still running. Wait for it, or press Cancel.")

        def run() -> None:
            try:
                self._outcome = work(self._report)
            except Exception as error:
                self._outcome = error

        self._stop.clear()
        self._state, self._then = ("Starting", 0, 0), then
        self._thread = threading.Thread(target=run, daemon=True)
        self._thread.start()
        self._timer.start()
        self.busy_changed.emit(True)

    def cancel(self) -> None:
        self._stop.set()

    def _report(self, stage: str, done: int, total: int) -> None:
        if self._stop.is_set():
            raise Cancelled
        self._state = (stage, done, total)

    def _poll(self) -> None:
        if self._thread is not None and self._thread.is_alive():
            self.progressed.emit(*self._state)
            return
        self._timer.stop()
        outcome, self._outcome, self._thread = self._outcome, None, None
        self.busy_changed.emit(False)
        try:
            if isinstance(outcome, Exception):
                raise outcome
            self._then(outcome)
        except Cancelled:
            self.failed.emit("Cancelled. Nothing was changed.")
        except Exception as error:
            self.failed.emit(explain(error))
