"""A table of the clones, to sort, search and tick."""

from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from qtpy.QtWidgets import QLineEdit, QTableView, QWidget

from ontogeny.errors import InputError
from ontogeny.gui.tracking.session import TrackSession
from ontogeny.gui.widgets import column
from ontogeny.lineage.clones import clones_table

COLUMNS = ("clone", "cells", "frames", "doubt", "checked", "tags")
WIDTH = 250
STYLE = """
QHeaderView::section { padding: 1px; font-size: 11px; }
QTableView::indicator { border: 1px solid gray; width: 10px; height: 10px; }
QTableView::indicator:checked { background: #ff9500; }
"""


class _Model(QAbstractTableModel):
    ticks_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.rows = pd.DataFrame(columns=COLUMNS)
        self.ticked: set[int] = set()
        self._order = ("cells", False)

    def show(self, rows: pd.DataFrame) -> None:
        name, ascending = self._order
        self.beginResetModel()
        self.rows = rows.sort_values(name, ascending=ascending, kind="stable")
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder) -> None:
        self._order = (COLUMNS[column], order == Qt.SortOrder.AscendingOrder)
        self.show(self.rows)

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int) -> Any:
        is_title = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return COLUMNS[section].capitalize() if is_title else None

    def flags(self, index: QModelIndex) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsUserCheckable

    def data(self, index: QModelIndex, role: int) -> Any:
        name = COLUMNS[index.column()]
        if role == Qt.ItemDataRole.CheckStateRole and name == "clone":
            is_ticked = self.rows["clone"].iloc[index.row()] in self.ticked
            return Qt.CheckState.Checked if is_ticked else Qt.CheckState.Unchecked
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        value = self.rows[name].iloc[index.row()]
        return "yes" * bool(value) if name == "checked" else str(value)

    def setData(self, index: QModelIndex, value: Any, role: int) -> bool:
        self.ticked ^= {int(self.rows["clone"].iloc[index.row()])}
        self.dataChanged.emit(index, index)
        self.ticks_changed.emit()
        return True


class CloneTable(QWidget):
    def __init__(self, session: TrackSession) -> None:
        super().__init__()
        self.session = session
        self.listed = _Model()
        self.clones = pd.DataFrame(columns=COLUMNS)
        self._spans = pd.DataFrame({"lineage_id": []})
        self.search = QLineEdit(placeholderText="Find a track, a clone or a tag")
        self.view = QTableView(sortingEnabled=True, toolTip="Tick clones to see them in the tree.")
        self.view.setModel(self.listed)
        self.view.sortByColumn(COLUMNS.index("cells"), Qt.SortOrder.DescendingOrder)
        self.view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.view.verticalHeader().hide()
        self.view.verticalHeader().setDefaultSectionSize(18)
        self.view.horizontalHeader().setDefaultSectionSize(54)
        self.view.setStyleSheet(STYLE)
        column(self.search, self.view, into=self, top=False)
        self.setFixedWidth(WIDTH)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(lambda: session.attempt(self._go_to_track))
        self.view.clicked.connect(self._go_to_clone)

    def refresh(self, spans: pd.DataFrame) -> None:
        self._spans = spans
        self.clones = clones_table(self.session.lineage, spans)
        self._filter()

    def _filter(self, *_: object) -> None:
        text = self.search.text().strip()
        matches = self.clones["tags"].astype(str).str.contains(text, case=False, regex=False)
        if text.isdecimal():
            of_track = self._spans["lineage_id"][self._spans.index == int(text)]
            matches |= self.clones["clone"].isin([int(text), *of_track])
        self.listed.show(self.clones[matches])

    def _go_to_track(self) -> None:
        text = self.search.text().strip()
        if not text.isdecimal() or int(text) not in self._spans.index:
            raise InputError(f"There is no track '{text}'.")
        self._reveal(self._spans["first_row"][int(text)])

    def _go_to_clone(self, index: QModelIndex) -> None:
        if index.column():
            self._reveal(self.listed.rows["first_row"].iloc[index.row()])

    def _reveal(self, row: np.integer) -> None:
        if self.session.lineage.present[row : row + 1].any():
            self.session.canvas.reveal(int(row))
            self.session.select(int(row))
