"""A scrolling sheet of thumbnails in order. Click to select; drag to another rank."""

import html
import queue
import threading
from typing import Any

import numpy as np
from qtpy.QtCore import QAbstractListModel, QModelIndex, QSize, Qt, QTimer
from qtpy.QtGui import QColor, QPainter, QPen, QPixmap
from qtpy.QtWidgets import QListView

from ontogeny.errors import InputError
from ontogeny.figures.pixels import channel_colors, composite
from ontogeny.gui.ordering.session import OrderSession
from ontogeny.gui.widgets import as_pixmap
from ontogeny.ordering.transforms import register_frame
from ontogeny.stack import Stack

SIDE = 96
DOUBTFUL = 0.3  # a rank interval wider than this share of the set
MARKS = {"excluded": "#888888", "outlier": "#e5533d", "doubtful": "#e0a800", "corrected": "#3b9cff"}


class Thumbnails:
    """Raw thumbnails, read in the background, most recently wanted first."""

    def __init__(self, stack: Stack, limits: np.ndarray) -> None:
        self.stack, self._limits = stack, limits
        self.ready: dict[int, np.ndarray] = {}
        self._wanted: queue.LifoQueue[int] = queue.LifoQueue()
        self._reader: threading.Thread | None = None

    def get(self, image: int) -> np.ndarray | None:
        if image not in self.ready:
            self._wanted.put(image)
            if self._reader is None or not self._reader.is_alive():
                self._reader = threading.Thread(target=self._read, daemon=True)
                self._reader.start()
        return self.ready.get(image)

    def registered(self, image: int, row: dict[str, Any]) -> np.ndarray | None:
        if (raw := self.get(image)) is None:
            return None
        zoom = raw.shape[1] / self.stack.size("X")
        row = row | {"shift_y": row["shift_y"] * zoom, "shift_x": row["shift_x"] * zoom}
        ring = self.stack.size("Y") == 1
        moved = register_frame(np.moveaxis(raw[:1] if ring else raw, -1, 0)[:, None], row)
        return np.broadcast_to(np.moveaxis(moved[:, 0], 0, -1), raw.shape)

    def _read(self) -> None:
        while True:
            try:
                image = self._wanted.get(timeout=1)
                if image not in self.ready:
                    self.ready[image] = composite(
                        self.stack.float_frame(image), channel_colors(self.stack), self._limits, SIDE
                    )
            except queue.Empty:
                return
            except InputError:  # the file has gone; the canvas says so
                self.ready[image] = np.zeros((SIDE, SIDE, 3), np.uint8)


class _Model(QAbstractListModel):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[dict[str, Any]] = []
        self.thumbnails: Thumbnails | None = None
        self.registered = True

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.rows)

    def data(self, index: QModelIndex, role: int) -> Any:
        row = self.rows[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return f"{row['rank']}: {'#' * row['name'].isdigit()}{row['name'].rsplit('.', 1)[0]}"
        if role == Qt.ItemDataRole.ToolTipRole:
            return html.escape(f"{row['name']}: rank {row['rank_low']} to {row['rank_high']} {self._mark(row)}")
        return self._picture(row) if role == Qt.ItemDataRole.DecorationRole else None

    def _mark(self, row: dict[str, Any]) -> str:
        doubtful = row["rank_high"] - row["rank_low"] > DOUBTFUL * len(self.rows) or row["angle_confidence"] < 0.5
        return next((mark for mark in MARKS if row.get(mark, doubtful)), "")

    def _picture(self, row: dict[str, Any]) -> QPixmap:
        tile = QPixmap(SIDE, SIDE)
        tile.fill(QColor("black"))
        painter, rgb = QPainter(tile), None
        if self.thumbnails is not None:
            rgb = (
                self.thumbnails.registered(row["index"], row) if self.registered else self.thumbnails.get(row["index"])
            )
        if rgb is not None:
            painter.setOpacity(0.35 if row["excluded"] else 1)
            painter.drawPixmap((SIDE - rgb.shape[1]) // 2, (SIDE - rgb.shape[0]) // 2, as_pixmap(rgb))
        if mark := self._mark(row):
            painter.setOpacity(1)
            painter.setPen(QPen(QColor(MARKS[mark]), 3))
            painter.drawRect(1, 1, SIDE - 3, SIDE - 3)
            painter.drawText(6, 15, mark)
        painter.end()
        return tile


class ContactSheet(QListView):
    def __init__(self, session: OrderSession) -> None:
        super().__init__(uniformItemSizes=True, toolTip="Drag an image to give it another rank.")
        self.session, self.sheet = session, _Model()
        self._dragged, self._painted = -1, 0
        self.setModel(self.sheet)
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setMovement(QListView.Movement.Static)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setSelectionRectVisible(False)
        self.setGridSize(QSize(SIDE + 10, SIDE + 26))
        QTimer(self, interval=80, timeout=self._paint_arrivals).start()

    def refresh(self) -> None:
        session, scrolled = self.session, self.verticalScrollBar().value()
        self.sheet.beginResetModel()
        self.sheet.rows = session.ordering.table.sort_values("rank").to_dict("records")
        if session.source is None:
            self.sheet.thumbnails = None
        elif self.sheet.thumbnails is None or self.sheet.thumbnails.stack.data is not session.source.stack.data:
            self.sheet.thumbnails = Thumbnails(session.source.stack, session.limits)
        self.sheet.endResetModel()
        self.verticalScrollBar().setValue(scrolled)

    def show_registered(self, registered: bool) -> None:
        self.sheet.registered = registered
        self.viewport().update()

    def currentChanged(self, current: QModelIndex, previous: QModelIndex) -> None:
        super().currentChanged(current, previous)
        if current.isValid() and self.hasFocus() and self.sheet.rows[current.row()]["index"] != self.session.image:
            self.session.select(self.sheet.rows[current.row()]["index"])

    def mousePressEvent(self, event: Any) -> None:
        self._dragged = self.indexAt(event.position().toPoint()).row()
        if self._dragged >= 0:
            self.session.select(self.sheet.rows[self._dragged]["index"])

    def mouseMoveEvent(self, event: Any) -> None:
        if self._dragged >= 0:
            self.setCursor(Qt.CursorShape.ClosedHandCursor)
            beyond = int(event.position().y() > self.height()) - int(event.position().y() < 0)
            self.verticalScrollBar().setValue(self.verticalScrollBar().value() + 8 * beyond)

    def mouseReleaseEvent(self, event: Any) -> None:
        origin, rank, self._dragged = self._dragged, self.indexAt(event.position().toPoint()).row(), -1
        self.unsetCursor()
        if min(origin, rank) >= 0 and origin != rank:
            image = self.sheet.rows[origin]["index"]
            self.session.attempt(lambda: self.session.fix(lambda ordering: ordering.move(image, rank)))

    def _paint_arrivals(self) -> None:
        if self.sheet.thumbnails is not None and len(self.sheet.thumbnails.ready) != self._painted:
            self._painted = len(self.sheet.thumbnails.ready)
            self.viewport().update()
