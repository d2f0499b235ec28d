"""A sheet of thumbnails in order. Click to select, with Ctrl or Shift for several; drag to move."""

import html
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import QAbstractListModel, QModelIndex, QRect, QSize, Qt
from qtpy.QtGui import QColor, QPainter, QPen, QPixmap
from qtpy.QtWidgets import QListView, QStyle, QStyledItemDelegate

from ontogeny.figures.pixels import channel_colors, composite
from ontogeny.gui.ordering.session import OrderSession
from ontogeny.gui.pictures import PictureStore, as_pixmap
from ontogeny.gui.plots import ACCENT
from ontogeny.ordering.remarks import has_doubtful_angle
from ontogeny.ordering.transforms import register_picture
from ontogeny.stack import Stack

SIDE = 200  # pixels, at which thumbnails are read
SIZES = (32, 56, SIDE)  # the least, the first and the most at which they are shown
LINE = 12  # pixels, of a caption
MOST_PIXMAPS = 1000
MARKS = {
    "excluded": "#888888",
    "outlier": "#e5533d",
    "angle?": "#e0a800",
    "corrected": "#3b9cff",
}


class _Model(QAbstractListModel):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[dict[str, Any]] = []

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.rows)

    def data(self, index: QModelIndex, role: int) -> Any:
        row = self.rows[index.row()]
        if role != Qt.ItemDataRole.ToolTipRole:
            return None
        facts = [f"{row['name']}: rank {row['rank_low']} to {row['rank_high']}"]
        facts += [mark for mark in MARKS if row[mark]]
        facts += ["cannot be told from its neighbours"] * (not row["resolved"])
        return html.escape("; ".join(facts))


class _Tile(QStyledItemDelegate):
    """Marks and the selection are frames, so the specimen keeps its colours."""

    def sizeHint(self, option: Any, index: QModelIndex) -> QSize:
        return self.parent().gridSize()

    def paint(self, painter: QPainter, option: Any, index: QModelIndex) -> None:
        sheet = self.parent()
        row = sheet.sheet.rows[index.row()]
        box = QRect(option.rect.x() + 3, option.rect.y() + 3, sheet.side, sheet.side)
        painter.save()
        painter.fillRect(box, QColor("black"))
        if (pixmap := sheet.pixmap_of(row)) is not None:
            painter.setOpacity(0.35 if row["excluded"] else 1)
            painter.drawPixmap(box.center() - pixmap.rect().center(), pixmap)
            painter.setOpacity(1)
        font = painter.font()
        font.setPixelSize(LINE - 2)
        painter.setFont(font)
        if mark := next((mark for mark in MARKS if row[mark]), ""):
            painter.setPen(QPen(QColor(MARKS[mark]), 2))
            painter.drawRect(box.adjusted(1, 1, -1, -1))
            painter.drawText(box.adjusted(3, 1, 0, 0), 0, mark)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setPen(QPen(QColor(ACCENT), 3))
            painter.drawRect(box.adjusted(-2, -2, 1, 1))
        painter.setPen(option.palette.text().color())
        time = f" t {row['time']:.3g}" if "time" in row else ""
        lines = [f"{'' if row['resolved'] else '≈'}{row['rank']}{time}", str(row["caption"])]
        for number, line in enumerate(lines, 1):
            text = painter.fontMetrics().elidedText(line, Qt.TextElideMode.ElideMiddle, box.width())
            painter.drawText(box.x(), box.bottom() + number * LINE, text)
        painter.restore()


class ContactSheet(QListView):
    def __init__(self, session: OrderSession) -> None:
        super().__init__(uniformItemSizes=True)
        self.session = session
        self.sheet = _Model()
        self.store = PictureStore(self)
        self.stack: Stack | None = None
        self.side = SIZES[1]
        self.caption = "name"  # a column of the table, or of the sample sheet
        self._registered = True
        self._pixmaps: dict[tuple[Any, ...], QPixmap] = {}
        self._dragged = -1
        self.setModel(self.sheet)
        self.setItemDelegate(_Tile(self))
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setMovement(QListView.Movement.Static)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setSelectionRectVisible(False)
        self.resize_tiles(self.side)
        self.store.arrived.connect(self.viewport().update)

    def refresh(self) -> None:
        session = self.session
        table = session.ordering.table
        known = session.current().table
        names = table["name"].mask(table["name"].str.isdigit(), "#" + table["name"])
        is_sheets = known is not None and self.caption in known
        captions = known[self.caption] if known is not None and is_sheets else names
        table = table.assign(caption=captions.astype("string").fillna(""))
        table["angle?"] = has_doubtful_angle(table)
        if session.movie is not self.stack:
            self.stack = session.movie
            self.store.clear()
            self._pixmaps.clear()
        scrolled = self.verticalScrollBar().value()
        self.sheet.beginResetModel()
        self.sheet.rows = table.sort_values("rank").to_dict("records")
        self.sheet.endResetModel()
        self.verticalScrollBar().setValue(scrolled)

    def resize_tiles(self, side: int) -> None:
        self.side = side
        self._pixmaps.clear()
        self.setGridSize(QSize(side + 6, side + 2 * LINE + 6))

    def show_registered(self, registered: bool) -> None:
        self._registered = registered
        self._pixmaps.clear()
        self.viewport().update()

    def raw(self, image: int) -> np.ndarray | None:
        if self.stack is None:
            return None
        return self.store.get(image, partial(_thumbnail, self.stack, image, self.session.limits))

    def registered(self, row: dict[Any, Any]) -> np.ndarray | None:
        raw = self.raw(row["index"])
        if raw is None or self.stack is None:
            return None
        return register_picture(raw, row, self.stack.frame_shape)

    def pixmap_of(self, row: dict[str, Any]) -> QPixmap | None:
        key = (row["index"], row["angle_deg"], row["mirrored"], row["scale"], row["shift_x"])
        if key not in self._pixmaps:
            rgb = self.registered(row) if self._registered else self.raw(row["index"])
            if rgb is None:
                return None
            if len(self._pixmaps) > MOST_PIXMAPS:
                self._pixmaps.clear()
            modes = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
            self._pixmaps[key] = as_pixmap(rgb).scaled(self.side, self.side, *modes)
        return self._pixmaps[key]

    def show_selection(self) -> None:
        rank = self.session.ordering.rank
        picks = self.selectionModel()
        picks.setCurrentIndex(self.sheet.index(rank[self.session.image]), picks.SelectionFlag.Clear)
        for image in self.session.chosen:
            picks.select(self.sheet.index(rank[image]), picks.SelectionFlag.Select)

    def _tell_selection(self) -> None:
        images = [self.sheet.rows[index.row()]["index"] for index in self.selectedIndexes()]
        if images:
            current = self.sheet.rows[self.currentIndex().row()]["index"]
            self.session.select(current if current in images else images[-1], images)

    def keyPressEvent(self, event: Any) -> None:
        super().keyPressEvent(event)
        self._tell_selection()

    def mousePressEvent(self, event: Any) -> None:
        super().mousePressEvent(event)
        is_plain = event.modifiers() == Qt.KeyboardModifier.NoModifier
        self._dragged = self.indexAt(event.position().toPoint()).row() if is_plain else -1
        self._tell_selection()

    def mouseMoveEvent(self, event: Any) -> None:
        if self._dragged >= 0:
            self.setCursor(Qt.CursorShape.ClosedHandCursor)
            beyond = int(event.position().y() > self.height()) - int(event.position().y() < 0)
            self.verticalScrollBar().setValue(self.verticalScrollBar().value() + 8 * beyond)

    def mouseReleaseEvent(self, event: Any) -> None:
        origin = self._dragged
        rank = self.indexAt(event.position().toPoint()).row()
        self._dragged = -1
        self.unsetCursor()
        if min(origin, rank) >= 0:
            image = self.sheet.rows[origin]["index"]
            self.session.select(image)
            if origin != rank:
                move = partial(self.session.fix, lambda ordering: ordering.move(image, rank))
                self.session.attempt(move)


def _thumbnail(stack: Stack, image: int, limits: np.ndarray) -> np.ndarray:
    return composite(stack.float_frame(image), channel_colors(stack), limits, SIDE)
