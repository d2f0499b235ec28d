"""Every division and death as a film strip, to be passed or rejected with one key or click."""

from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import QAbstractListModel, QModelIndex, QRect, QSize, Qt, QTimer
from qtpy.QtGui import QColor, QPainter, QPen
from qtpy.QtWidgets import QListView, QStyle, QStyledItemDelegate

from ontogeny.figures.review import frames_to_show, review_tiles
from ontogeny.gui.pictures import PictureStore, as_pixmap
from ontogeny.gui.plots import ACCENT
from ontogeny.gui.tracking.session import TrackSession
from ontogeny.lineage.events import events_table, pass_event, reject_event
from ontogeny.lineage.model import Lineage
from ontogeny.stack import Stack

FRAMES = 5
SIDE = 62  # pixels
BAR = 20  # under a strip, with its words and its two buttons
BUTTON = 62
ANSWERS = {  # from the right
    Qt.Key.Key_X: ("Wrong (X)", "#b5402f", reject_event),
    Qt.Key.Key_Q: ("Right (Q)", "#2e7d44", pass_event),
}


class _Model(QAbstractListModel):
    def __init__(self) -> None:
        super().__init__()
        self.events: list[dict[Any, Any]] = []

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.events)

    def data(self, index: QModelIndex, role: int) -> Any:
        return None


class _Strip(QStyledItemDelegate):
    def sizeHint(self, option: Any, index: QModelIndex) -> QSize:
        return self.parent().gridSize()

    def paint(self, painter: QPainter, option: Any, index: QModelIndex) -> None:
        gallery = self.parent()
        event = gallery.listed.events[index.row()]
        box = option.rect.adjusted(3, 3, -3, -3)
        painter.save()
        if (strip := gallery.strip_of(event)) is not None:
            painter.drawPixmap(box.topLeft(), as_pixmap(strip))
        font = painter.font()
        font.setPixelSize(11)
        painter.setFont(font)
        painter.setPen(option.palette.text().color())
        state = "right" if event["settled"] else f"doubt {event['doubt']:.0%}"
        words = f"Track {event['track_id']} {'dies' if event['kind'] == 'death' else 'divides'}"
        painter.drawText(box.x() + 2, box.bottom() - 5, f"{words}: {state}")
        for button, (text, color, _) in zip(buttons_in(option.rect), ANSWERS.values()):
            painter.fillRect(button, QColor(color))
            painter.setPen(QColor("white"))
            painter.drawText(button, Qt.AlignmentFlag.AlignCenter, text)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setPen(QPen(QColor(ACCENT), 2))
            painter.drawRect(box.adjusted(-1, -1, 1, 1))
        painter.restore()


def buttons_in(item: QRect) -> list[QRect]:
    """One for each of `ANSWERS`."""
    top = item.bottom() - BAR
    return [QRect(item.right() - at * (BUTTON + 3), top, BUTTON, BAR - 4) for at in (1, 2)]


class Gallery(QListView):
    def __init__(self, session: TrackSession) -> None:
        super().__init__(uniformItemSizes=True)
        self.session = session
        self.listed = _Model()
        self._store = PictureStore(self)
        self._movie: Stack | None = None
        self._lineage: Lineage | None = None  # a copy, which the drawing thread can read
        self.setModel(self.listed)
        self.setItemDelegate(_Strip(self))
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setMovement(QListView.Movement.Static)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setGridSize(QSize(FRAMES * (SIDE + 2) + 6, SIDE + BAR + 8))
        self._soon = QTimer(self, singleShot=True, interval=200, timeout=self.refresh)
        self._store.arrived.connect(self.viewport().update)
        session.changed.connect(self._soon.start)

    def showEvent(self, event: Any) -> None:
        self.refresh()

    def refresh(self) -> None:
        session = self.session
        self._soon.stop()
        if session.project is None or not self.isVisible():
            return
        if session.movie is not self._movie:
            self._movie = session.movie
            self._store.clear()
        self._lineage = session.lineage.copy()
        events = events_table(session.lineage)
        place = self.currentIndex().row()
        self.listed.beginResetModel()
        self.listed.events = events[session.shown()[events["cell_id"]]].to_dict("records")
        self.listed.endResetModel()
        self.setCurrentIndex(self.listed.index(min(max(place, 0), len(self.listed.events) - 1)))

    def strip_of(self, event: dict[str, Any]) -> np.ndarray | None:
        lineage = self._lineage
        movie = self._movie
        if lineage is None or movie is None:
            return None
        row = event["cell_id"]

        def draw() -> np.ndarray:
            frames = frames_to_show(event["t"], [], FRAMES, len(movie))
            limits = self.session.limits_of(movie)
            return np.hstack(review_tiles(lineage, movie, row, frames, {}, limits, SIDE))

        return self._store.get((row, *lineage.children(row).tolist()), draw)

    def answer(self, key: Qt.Key) -> None:
        """For the selected strip. The next one takes its place."""
        if self._soon.isActive():  # the lineage has changed under the list
            self.refresh()
        elif self.currentIndex().isValid():
            row = self._current_cell()
            self.session.require_on_show()
            self.session.edit(partial(ANSWERS[key][2], row=row), about=[row])
            self.refresh()
            self._reveal()

    def _current_cell(self) -> int:
        return int(self.listed.events[self.currentIndex().row()]["cell_id"])

    def _reveal(self) -> None:
        if self.currentIndex().isValid() and not self._soon.isActive():
            self.session.canvas.reveal(self._current_cell(), zoom=True)
            self.session.select(self._current_cell())

    def keyPressEvent(self, event: Any) -> None:
        if event.key() in ANSWERS and event.modifiers() == Qt.KeyboardModifier.NoModifier:
            self.session.attempt(partial(self.answer, Qt.Key(event.key())))
        elif (
            event.key() == Qt.Key.Key_Z and event.modifiers() & Qt.KeyboardModifier.ControlModifier
        ):
            is_redo = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            self.session.attempt(lambda: self.session.step_history(1 if is_redo else -1))
        else:
            super().keyPressEvent(event)
            self._reveal()

    def mousePressEvent(self, event: Any) -> None:
        place = event.position().toPoint()
        index = self.indexAt(place)
        if index.isValid():
            self.setCurrentIndex(index)
            buttons = zip(ANSWERS, buttons_in(self.visualRect(index)))
            key = next((key for key, button in buttons if button.contains(place)), None)
            self.session.attempt(partial(self.answer, key) if key else self._reveal)

    def mouseDoubleClickEvent(self, event: Any) -> None:
        """Its second click must not answer the strip that has just moved up."""
