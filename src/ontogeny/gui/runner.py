"""Run long jobs without holding the window, one at a time, with progress and Cancel.

A job is a coroutine. It runs on the GUI thread, except for the work that it hands to
`in_background`.
"""

import atexit
import itertools
import logging
import threading
import types
from collections.abc import Callable, Coroutine, Generator
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple, TypeVar

from qtpy.QtCore import QCoreApplication, QObject, QTimer, Signal

from ontogeny.errors import OUT_OF_MEMORY, Cancelled, InputError
from ontogeny.progress import Progress, silent

POLL_MS = 15
# Each report repaints the window, which takes time from the work where there is no GPU.
POLLS_PER_REPORT = 12
LAST_WAIT = 30  # seconds for which work that is under way may delay the program's exit

Result = TypeVar("Result")
Job = Coroutine[Any, Any, object]


class Work(NamedTuple):
    do: Callable[[Progress], Any]
    writes: bool


@types.coroutine
def in_background(
    work: Callable[[Progress], Result], *, writes: bool = False
) -> Generator[Any, Any, Result]:
    """Await this for the result of `work`, which must not touch Qt or napari.

    Cancel leaves the work behind at once; but if it `writes` files, Cancel waits for it to stop or
    finish.
    """
    done: Future[Result] = yield Work(work, writes)
    return done.result()


@types.coroutine
def breathe() -> Generator[None, Any, None]:
    """Await this before each slow step that needs the GUI thread, such as adding a layer.

    A job changes nothing before its first breath, and cannot be cancelled after it.
    """
    yield None


def at_once(job: Job) -> None:
    """Run a whole job now, on this thread."""
    done = None
    try:
        while True:
            work = job.send(done)
            done = work and _settle(Future(), work.do, silent)
    except StopIteration:
        return


def _settle(done: Future[Any], work: Callable[[Progress], Any], progress: Progress) -> Future[Any]:
    try:
        done.set_result(work(progress))
    except Exception as error:
        done.set_exception(error)
    return done


def explain(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, Cancelled):
        return "Cancelled. Nothing was changed."
    if isinstance(error, MemoryError):
        return OUT_OF_MEMORY
    logging.getLogger("ontogeny").error("Unexpected failure", exc_info=error)
    return f"Something went wrong ({type(error).__name__}: {error})."


class Runner(QObject):
    """A timer reads the thread's state, so closing a dock or the window mid-run is safe."""

    progressed = Signal(str, int, int)
    busy_changed = Signal(bool)
    committed = Signal()  # it is too late to cancel
    failed = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._job: Job | None = None
        self._awaited: Future[Any] | None = None
        self._thread: threading.Thread | None = None
        self._writes = False
        self._stop = threading.Event()
        self._state = ("", 0, 0)
        self._polls = itertools.count()
        self._committed = False
        self._timer = QTimer(self, singleShot=True, interval=POLL_MS, timeout=self._poll)
        QCoreApplication.instance().aboutToQuit.connect(self.cancel)

    @property
    def busy(self) -> bool:
        return self._job is not None

    def start(self, job: Job) -> None:
        """The job runs at once as far as its first wait."""
        if self.busy:
            job.close()
            raise InputError("Something is still running. Wait for it, or press Cancel.")
        # A new one, as work that was left behind still reads the old.
        self._stop = threading.Event()
        self._polls = itertools.count()
        self._committed = False
        self._state = ("Working", 0, 0)
        self._awaited = None
        self._resume(job)

    def cancel(self) -> None:
        self._stop.set()

    def _resume(self, job: Job) -> None:
        try:
            work = job.send(self._awaited)
            if self._stop.is_set() and not self._committed:
                work = job.throw(Cancelled())
        except Exception as error:
            self._awaited = None
            self._set_job(None)
            if not isinstance(error, StopIteration):
                self.failed.emit(explain(error))
            return
        self._awaited = work and Future()
        if work is not None:
            report = partial(self._report, threading.Event() if self._committed else self._stop)
            self._thread = threading.Thread(
                target=_settle, args=(self._awaited, work.do, report), daemon=True
            )
            self._writes = work.writes
            self._thread.start()
        self._set_job(job)
        if work is None and not self._committed:
            self._committed = True
            self.committed.emit()
        self._timer.start()

    def _set_job(self, job: Job | None) -> None:
        was_busy = self.busy
        self._job = job
        if self.busy != was_busy:
            atexit.register(self._wind_up) if self.busy else atexit.unregister(self._wind_up)
            self.busy_changed.emit(self.busy)

    def _wind_up(self) -> None:
        self.cancel()
        if self._thread is not None:
            self._thread.join(LAST_WAIT)

    def _report(self, stop: threading.Event, stage: str, done: int, total: int) -> None:
        if stop.is_set():
            raise Cancelled
        self._state = (stage, done, total)

    def _poll(self) -> None:
        if self._stop.is_set() and not self._committed and not self._writes:
            self._awaited = Future()
            self._awaited.set_exception(Cancelled())
        if self._awaited is not None and not self._awaited.done():
            if next(self._polls) % POLLS_PER_REPORT == 0:
                self.progressed.emit(*self._state)
            self._timer.start()
        elif self._job is not None:
            self._resume(self._job)
