"""The review queue: go to the next doubtful place, see why, and answer with one key."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QLabel, QSizePolicy, QWidget

import ontogeny
from ontogeny.errors import InputError
from ontogeny.figures.pixels import display_limits
from ontogeny.figures.review import review_strip
from ontogeny.gui.runner import Runner, in_background
from ontogeny.gui.widgets import as_pixmap, column, grid, heading, note
from ontogeny.lineage.choices import MOST_CHOICES, Choice, choices_for
from ontogeny.lineage.edits import Edits
from ontogeny.lineage.model import Change, Lineage
from ontogeny.stack import Stack

if TYPE_CHECKING:
    from ontogeny.gui.tracking.dock import TrackDock


class ReviewPage(QWidget):
    def __init__(self, dock: "TrackDock") -> None:
        super().__init__()
        self.dock, self.session = dock, dock.session
        self.entry: Any = None
        self.choices: list[Choice] = []
        self._answered: list[tuple[Change, Any]] = []  # each answer's undo step, and its question
        self._skipped: set[int] = set()
        self._limits: tuple[Stack | None, np.ndarray] = (None, np.empty(0))  # of the last movie shown
        self._painter = Runner()
        self._painter.failed.connect(self.session.refuse)
        self.estimate, self.reason, self.strip = note("Run first, then press Next."), note(), QLabel()
        self.answers = [dock.action("", "", partial(self.pick, index)) for index in range(MOST_CHOICES)]
        for answer in self.answers:
            answer.setStyleSheet("text-align: left;")
            answer.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        keys = grid(
            dock.action("Next (N)", "Go to the most doubtful place that is left.", self.next),
            dock.action("It is right (Q)", "Accept, and go on.", self.accept),
        )
        self._instead = heading("Or instead")
        column(self.estimate, keys, self.reason, self.strip, self._instead, *self.answers, into=self)
        self._count_soon = QTimer(self, singleShot=True, interval=400, timeout=self._count)
        self.session.changed.connect(self._lineage_changed)
        self._offer([])

    def showEvent(self, event: Any) -> None:
        self._count_soon.start()

    def _lineage_changed(self) -> None:
        self.entry = None
        self._offer([])
        self._count_soon.start()
        undone = self.session.lineage.history.undone
        if self._answered and undone and undone[-1] is self._answered[-1][0]:
            self._ask(self._answered.pop()[1])

    def _count(self) -> None:
        if self.session.project is not None and self.isVisible():
            self._queue()

    def _queue(self) -> Any:
        queue = ontogeny.review_queue(self.session.lineage)
        queue = queue[self.session.shown()[queue["cell_id"].to_numpy(int)]]
        self.estimate.setText(f"Doubtful places: {len(queue)}. Errors left: about {queue['doubt'].sum():.0f}.")
        return queue

    def next(self) -> None:
        if self.entry is not None:
            self._skipped.add(int(self.entry["cell_id"]))
        queue = self._queue()
        if queue["cell_id"].isin(self._skipped).all():
            self._skipped.clear()
        queue = queue[~queue["cell_id"].isin(self._skipped)]
        self.dock.tabs.setCurrentWidget(self.parentWidget().parentWidget().parentWidget())
        if queue.empty:
            self.entry = None
            self._offer([])
            self.session.say("Nothing is left to review.")
            return
        self._ask(queue.iloc[0])

    def _ask(self, entry: Any) -> None:
        self.entry, lineage = entry, self.session.lineage
        row = int(self.entry["cell_id"])
        self.session.canvas.reveal(row, zoom=True)
        self.session.select(row)
        self.session.say("")
        self._offer(choices_for(lineage, row, self.entry["kind"]))
        self.reason.setText(f"{lineage.describe(row).capitalize()}. {self.entry['reason']}")
        if not self._painter.busy:
            self._painter.start(self._paint_strip())

    def accept(self) -> None:
        if self.entry is None:
            raise InputError("Press Next first.")
        row = int(self.entry["cell_id"])
        self._answer(lambda edits: edits.accept(row))

    def pick(self, index: int) -> None:
        self._answer(self.choices[index].apply)

    def _answer(self, gesture: Callable[[Edits], object]) -> None:
        question = self.entry
        self.session.edit(gesture)
        self._answered += [(step, question) for step in self.session.lineage.history.done[-1:]]
        self.next()

    def _offer(self, choices: list[Choice]) -> None:
        """Number keys answer only while there is a question; otherwise they are napari's."""
        self.choices, points = choices, self.session.canvas.points
        self._instead.setVisible(bool(choices))
        self.reason.clear()
        self.strip.clear()
        for index, answer in enumerate(self.answers):
            offered = index < len(choices)
            answer.setVisible(offered)
            answer.setText(f"{index + 1}  {choices[index].text}" if offered else "")
            answer.setToolTip(answer.text())
            if points is not None:
                points.bind_key(
                    str(index + 1), (lambda _, answer=answer: answer.click()) if offered else None, overwrite=True
                )

    async def _paint_strip(self) -> None:
        """Frames can be slow to read, so the user may be at another place by the time that they are."""
        painted = None
        while self.entry is not None and self.entry is not painted and (movie := self.session.movie) is not None:
            painted, row = self.entry, int(self.entry["cell_id"])
            numbered = reversed(list(enumerate(self.choices, 1)))
            labels = {choice.other: str(number) for number, choice in numbered if choice.other != row}
            picture = await in_background(partial(self._strip, self.session.lineage.copy(), movie, row, labels))
            if self.entry is painted:
                self.strip.setPixmap(as_pixmap(picture))

    def _strip(self, lineage: Lineage, movie: Stack, row: int, labels: dict[int, str], _: object) -> np.ndarray:
        if self._limits[0] is not movie:
            self._limits = (movie, display_limits(movie))
        return review_strip(lineage, movie, row, labels, self._limits[1])
