"""The review queue: go to the next doubtful place, see why, and answer with one key."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import QEvent, QObject, QTimer, Signal
from qtpy.QtWidgets import QComboBox, QSizePolicy, QWidget

import ontogeny
from ontogeny.errors import EditError, InputError
from ontogeny.figures.review import frames_to_show, in_rows, review_tiles
from ontogeny.gui.actions import result_action
from ontogeny.gui.pictures import Picture, PictureStore
from ontogeny.gui.tracking.session import TrackSession
from ontogeny.gui.widgets import column, grid, note, row
from ontogeny.lineage.choices import KEYS, Choice, choices_for
from ontogeny.lineage.doubt import estimated_errors
from ontogeny.lineage.edits import Edits
from ontogeny.lineage.model import Change, Lineage
from ontogeny.stack import Stack

COLUMNS = 3
FRAMES = 6
SIDE = 160  # pixels
KINDS = {
    "everything": (),
    "divisions": ("division", "short cycle"),
    "deaths": ("death",),
    "starts and ends": ("start", "end"),
    "rival links": ("rival",),
    "gaps": ("gap",),
    "faint tracks": ("faint",),
}


class ReviewPage(QWidget):
    asked = Signal()  # it needs to be in view

    def __init__(self, session: TrackSession) -> None:
        super().__init__()
        self.session = session
        self.entry: Any = None
        self.choices: dict[int, Choice] = {}  # by key
        self._hovered = 0  # the key of the answer that is previewed
        self._visited: list[Any] = []  # the questions before this one
        self._answered: list[tuple[Change, Any]] = []  # each answer's undo step, and its question
        self._skipped: set[int] = set()
        self._store = PictureStore(self)
        self.estimate = note("Run first, then press Next.")
        self.kind = QComboBox(toolTip="What to review.")
        self.kind.addItems(list(KINDS))
        self.reason = note()
        self.strip = Picture()
        self.strip.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.answers = {
            key: result_action(session, "", "", partial(self.pick, key)) for key in KEYS
        }
        for answer in self.answers.values():
            answer.setStyleSheet("text-align: left;")
            answer.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            answer.installEventFilter(self)
        self.moves = {"B": self.back, "N": self.next, "Q": self.accept}
        keys = grid(
            result_action(session, "Back (B)", "To the last question.", self.back),
            result_action(session, "Next (N)", "The most doubtful place that is left.", self.next),
            result_action(session, "It is right (Q)", "Accept, and go on.", self.accept),
            columns=3,
        )
        top = row(self.estimate, self.kind, stretch=0)
        column(top, keys, self.reason, self.strip, *self.answers.values(), into=self)
        self._count_soon = QTimer(self, singleShot=True, interval=400, timeout=self._count)
        self._store.arrived.connect(self._show_strip)
        self.kind.activated.connect(lambda _: session.attempt(self.next))
        session.changed.connect(self._lineage_changed)
        self._offer(None, [])

    def showEvent(self, event: Any) -> None:
        self._count_soon.start()

    def resizeEvent(self, event: Any) -> None:
        self.strip.setFixedHeight(self.width() * FRAMES // COLUMNS**2)

    def eventFilter(self, watched: QObject, event: Any) -> bool:
        if event.type() in (QEvent.Type.Enter, QEvent.Type.Leave):
            key = next(key for key, answer in self.answers.items() if answer is watched)
            self._hovered = key if event.type() == QEvent.Type.Enter else 0
            self._show_strip()
        return False

    def _lineage_changed(self) -> None:
        self._offer(None, [])
        self._count_soon.start()
        if not self.session.lineage.history.done and not self.session.lineage.history.undone:
            self._visited.clear()  # it is another project
        undone = self.session.lineage.history.undone
        if self._answered and undone and undone[-1] is self._answered[-1][0]:
            self._ask(self._answered.pop()[1])

    def _count(self) -> None:
        if self.session.project is not None and self.isVisible():
            self._queue()

    def _queue(self) -> Any:
        queue = ontogeny.review_queue(self.session.lineage)
        errors = estimated_errors(self.session.lineage)
        queue = queue[self.session.shown()[queue["cell_id"].to_numpy(int)]]
        if kinds := KINDS[self.kind.currentText()]:
            queue = queue[queue["kind"].isin(kinds)]
        self.estimate.setText(f"Doubtful places: {len(queue)}.\nErrors left: about {errors}.")
        return queue

    def next(self) -> None:
        if self.entry is not None:
            self._skipped.add(int(self.entry["cell_id"]))
            self._visited.append(self.entry)
        queue = self._queue()
        if queue["cell_id"].isin(self._skipped).all():
            self._skipped.clear()
        queue = queue[~queue["cell_id"].isin(self._skipped)]
        self.asked.emit()
        if queue.empty:
            self._offer(None, [])
            self.session.say("Nothing is left to review.")
        else:
            self._ask(queue.iloc[0])

    def back(self) -> None:
        """It shows that place as it now is. Undo takes an answer back."""
        present = self.session.lineage.present
        while self._visited:
            entry = self._visited.pop()
            row = int(entry["cell_id"])
            if present[row : row + 1].any():
                self._skipped.discard(row)
                self._ask(entry)
                return
        raise InputError("There is no earlier question.")

    def _ask(self, entry: Any) -> None:
        lineage = self.session.lineage
        row = int(entry["cell_id"])
        self.session.canvas.reveal(row, zoom=True)
        self.session.select(row)
        self.session.say("")
        self._offer(entry, choices_for(lineage, row, entry["kind"]))
        self.reason.setText(f"{lineage.describe(row).capitalize()}. {entry['reason']}")

    def accept(self) -> None:
        if self.entry is None:
            raise InputError("Press Next first.")
        row = int(self.entry["cell_id"])
        self._answer(lambda edits: edits.accept(row))

    def pick(self, key: int) -> None:
        if key not in self.choices:
            raise InputError(f"There is no answer {key} here.")
        self._answer(self.choices[key].apply)

    def _answer(self, gesture: Callable[[Edits], object]) -> None:
        question = self.entry
        self.session.edit(gesture)
        self._answered += [(step, question) for step in self.session.lineage.history.done[-1:]]
        self._visited.append(question)
        self.next()

    def _offer(self, entry: Any, choices: list[Choice]) -> None:
        """Number keys answer only while there is a question; otherwise they are napari's."""
        self.entry = entry
        self.choices = {choice.key: choice for choice in choices}
        self._hovered = 0
        self._store.clear()
        self.reason.clear()
        self.strip.show_rgb(None)
        points = self.session.canvas.points
        for key, answer in self.answers.items():
            answer.setVisible(key in self.choices)
            answer.setText(f"{key}  {self.choices[key].text}" if key in self.choices else "")
            answer.setToolTip(answer.text())
            if points is not None:
                press = (lambda _, answer=answer: answer.click()) if choices else None
                points.bind_key(str(key), press, overwrite=True)
        self._show_strip()

    def _show_strip(self) -> None:
        movie = self.session.movie
        self.strip.setVisible(self.entry is not None and movie is not None)
        if self.entry is not None and movie is not None:
            row = int(self.entry["cell_id"])
            lineage = self.session.lineage.copy()
            draw = partial(self._strip, lineage, movie, row, self.choices, self._hovered)
            if (picture := self._store.get(self._hovered, draw)) is not None:
                self.strip.show_rgb(picture)

    def _strip(
        self, lineage: Lineage, movie: Stack, row: int, choices: dict[int, Choice], previewed: int
    ) -> np.ndarray:
        """With an answer `previewed`, the rings are as that would leave them."""
        t = lineage.cells["t"]
        labels = {one.other: str(key) for key, one in reversed(choices.items()) if one.other != row}
        others = [one.other for key, one in choices.items() if key == previewed]
        others += [one.other for one in choices.values()]
        frames = frames_to_show(int(t[row]), t[others].tolist(), FRAMES, len(movie))
        if previewed in choices:
            with suppress(EditError):  # a click will say why
                choices[previewed].apply(Edits(lineage))
        limits = self.session.limits_of(movie)
        return in_rows(review_tiles(lineage, movie, row, frames, labels, limits, SIDE), COLUMNS)
