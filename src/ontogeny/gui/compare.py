"""The "Compare" dock."""

from pathlib import Path
from typing import Any

import pandas as pd
from qtpy.QtWidgets import (
    QAbstractItemView,
    QCheckBox,
    QComboBox,
    QHeaderView,
    QLineEdit,
    QSpinBox,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)
from superqt import QCollapsible

import ontogeny
from ontogeny.errors import InputError
from ontogeny.gui import dialogs
from ontogeny.gui.actions import action
from ontogeny.gui.dock import WIDTH, Status
from ontogeny.gui.figure_window import show_figure
from ontogeny.gui.runner import in_background
from ontogeny.gui.session import Session
from ontogeny.gui.source import Source
from ontogeny.gui.widgets import Entries, column, grid, menu_button, note, page, row
from ontogeny.lineage.model import Lineage
from ontogeny.progress import Progress

COLUMNS = ("name", "condition", "replicate")
HOW = "Add results, select rows, and name their condition. The first condition is the reference."


class CompareSession(Session):
    job = "compare"


class CompareDock(QWidget):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self.session = session = CompareSession.of(napari_viewer)
        self.paths: list[Path] = []
        self.comparison: Any = None
        self.table = QTableWidget(0, len(COLUMNS), minimumHeight=170)
        self.table.setHorizontalHeaderLabels([name.capitalize() for name in COLUMNS])
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.table.verticalHeader().hide()
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.table.itemChanged.connect(self._forget_outcome)
        self.condition = QLineEdit(placeholderText="such as control")
        self.filters = {
            "checked_only": QCheckBox("Checked clones only"),
            "without_border": QCheckBox("No border cells"),
        }
        for box in self.filters.values():
            box.toggled.connect(self._forget_outcome)
        self.tag = QLineEdit(placeholderText="any")
        self.generations = [QSpinBox(), QSpinBox(value=99)]
        self.shortest = QSpinBox(minimum=1, maximum=9999, suffix=" frames")
        self.confidence = QSpinBox(value=50, maximum=100, suffix=" %")
        for field in (self.tag, *self.generations, self.shortest, self.confidence):
            field.textChanged.connect(self._forget_outcome)
        which = QCollapsible("Which cells count")
        which.setDuration(0)
        which.addWidget(
            column(
                *self.filters.values(),
                row("Tag", self.tag, stretch=1),
                row("From generation", self.generations[0]),
                row("To generation", self.generations[1]),
                row("Seen for at least", self.shortest),
                row("Divisions surer than", self.confidence),
            )
        )
        self.figure = QComboBox()
        self.outcome = note(HOW)
        entries: Entries = {
            "A results or batch folder…": lambda: self.add(dialogs.open_folder(self, "Results")),
            "A project…": lambda: self.add(dialogs.open_file(self, "Project")),
            "A sheet of conditions…": self._load_sheet,
            "Start again": self._clear,
        }
        self.add_button = menu_button("Add", "What to compare.", entries, session.attempt)
        name = action(session, "Set", "Give the selected rows this condition.", self._name_rows)
        self.run_button = action(session, "Compare", "With one value per replicate.", self.compare)
        save = action(session, "Save all…", "Tables, figures and a report.", self._save)
        atlas = action(session, "Atlas…", "One average movie of every stain.", self._atlas)
        show = action(session, "Show", "Open this figure.", self.show_figure)
        parts = [self.add_button, self.table, row("Condition", self.condition, name, stretch=1)]
        parts += [which, grid(self.run_button, save, atlas, columns=3)]
        parts += [row("Figure", self.figure, show, stretch=1), self.outcome]
        column(page(*parts), Status(session), into=self, top=False)
        self.layout().setStretch(0, 1)
        self.setMinimumWidth(WIDTH)

    @property
    def sheet(self) -> pd.DataFrame:
        cells = [
            [self.table.item(at, field).text() for field in range(len(COLUMNS))]
            for at in range(self.table.rowCount())
        ]
        return pd.DataFrame(cells, columns=COLUMNS)

    def _fill(self, sheet: pd.DataFrame) -> None:
        values = sheet.reindex(columns=COLUMNS).astype(object).fillna("").to_numpy()
        self.table.setRowCount(len(values))
        for at, cells in enumerate(values):
            for field, value in enumerate(cells):
                self.table.setItem(at, field, QTableWidgetItem(str(value)))

    async def add(self, path: Path | None) -> None:
        """The rows are the results; or, of a lone ordering, its images."""
        if path is None:
            return

        def list_names(progress: Progress) -> list[str]:
            from ontogeny.study.conditions import open_results

            results = open_results([*self.paths, path], progress)
            first = results[0].project.result
            if len(results) == 1 and not isinstance(first, Lineage):
                return list(first.table["name"])
            return [result.name for result in results]

        names = await in_background(list_names)
        self.paths.append(path)
        self._fill(pd.DataFrame({"name": names}).merge(self.sheet, "left", "name"))

    def _load_sheet(self) -> None:
        from ontogeny.study.conditions import read_conditions

        if path := dialogs.open_file(self, "Conditions", dialogs.TABLES):
            self._fill(read_conditions(path))

    def _clear(self) -> None:
        self.paths = []
        self.table.setRowCount(0)
        self._forget_outcome()

    def _name_rows(self) -> None:
        rows = {index.row() for index in self.table.selectedIndexes()}
        if not rows:
            raise InputError("Select some rows first.")
        for at in rows:
            self.table.item(at, COLUMNS.index("condition")).setText(self.condition.text())

    def _forget_outcome(self, *_: object) -> None:
        self.comparison = None
        self.figure.clear()
        self.outcome.setText(HOW)

    def _results(self) -> list[Path]:
        if not self.paths:
            raise InputError("Add some results first.")
        return list(self.paths)

    def _compared(self) -> Any:
        if self.comparison is None:
            raise InputError("Press Compare first.")
        return self.comparison

    async def compare(self) -> None:
        paths = self._results()
        sheet = self.sheet
        first, last = (box.value() for box in self.generations)
        filters = {
            **{name: box.isChecked() for name, box in self.filters.items()},
            "tag": self.tag.text().strip() or None,
            "generations": (first, last) if first or last < self.generations[1].maximum() else None,
            "shortest": self.shortest.value(),
            "least_confidence": self.confidence.value() / 100,
        }

        def work(progress: Progress) -> tuple[Any, list[str]]:
            from ontogeny.study.compare import statistics_in_words

            comparison = ontogeny.compare_conditions(paths, sheet, progress=progress, **filters)
            return comparison, [*statistics_in_words(comparison), *comparison.notes]

        self.comparison, lines = await in_background(work)
        self.outcome.setText("\n\n".join(lines))
        self.figure.clear()
        self.figure.addItems(list(self.comparison.drawings))

    async def show_figure(self) -> None:
        comparison = self._compared()
        name = self.figure.currentText()
        await show_figure(self, self.session, name, lambda _: comparison.drawings[name])

    def _folder(self) -> Path | None:
        folder = dialogs.open_folder(self, "Choose a folder to write to")
        is_free = folder is None or not any(folder.iterdir())
        return folder if is_free or dialogs.confirm(self, "Replace files in that folder?") else None

    async def _save(self) -> None:
        comparison = self._compared()
        if folder := self._folder():
            write = ontogeny.write_comparison
            await in_background(lambda _: write(comparison, folder, overwrite=True), writes=True)
            self.session.say(f"Wrote the comparison to {folder}.")

    async def _atlas(self) -> None:
        paths = self._results()
        if folder := self._folder():
            atlas = await in_background(lambda report: ontogeny.make_atlas(paths, progress=report))
            write = ontogeny.write_atlas
            await in_background(lambda _: write(atlas, folder, overwrite=True), writes=True)
            await self.session.show_input(Source.of("atlas", atlas.movie))
            self.session.say(" ".join([f"Wrote the atlas to {folder}.", *atlas.notes]))
