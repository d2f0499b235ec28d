"""A window for a figure: choose its size, parts and labels, and save it or its table."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QCheckBox, QDialog, QFormLayout, QLineEdit, QSpinBox, QWidget

from ontogeny.errors import InputError
from ontogeny.gui import dialogs
from ontogeny.gui.actions import action, export
from ontogeny.gui.pictures import Picture
from ontogeny.gui.runner import Runner, in_background
from ontogeny.gui.session import Session
from ontogeny.gui.widgets import column, heading, page, row
from ontogeny.io.table import write_table
from ontogeny.progress import Progress

DPI = 170
SIZE = (1100, 600)
OPTIONS_WIDTH = 220


async def show_figure(
    parent: QWidget, session: Session, name: str, prepare: Callable[[Progress], Any]
) -> None:
    """`prepare` gives a `Drawing`. It is called, and the figure rendered, in the background."""
    title = session.source.name if session.source else ""

    def work(progress: Progress) -> tuple[Any, np.ndarray]:
        drawing = prepare(progress)
        return drawing, _rendered(_figure(drawing, drawing.parts, {"title": title}))

    FigureWindow(parent, session, name, title, *await in_background(work)).show()


def _figure(drawing: Any, parts: list[str], style: dict[str, Any]) -> Any:
    from ontogeny.figures.canvas import Style, styled  # Matplotlib is slow to import

    return styled(drawing.draw(parts), Style(**style))


def _rendered(figure: Any) -> np.ndarray:
    from ontogeny.io.write_figure import render_figure

    return render_figure(figure, DPI)


class FigureWindow(QDialog):
    def __init__(
        self,
        parent: QWidget,
        session: Session,
        name: str,
        title: str,
        drawing: Any,
        picture: np.ndarray,
    ) -> None:
        super().__init__(parent, windowTitle=name.capitalize())
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.session = session
        self.table = drawing.table
        self._drawing = drawing
        self._file = name.replace(" ", "-")
        self._painter = Runner()
        self._painter.failed.connect(session.refuse)
        self._soon = QTimer(self, singleShot=True, interval=400, timeout=self._redraw)
        self.view = Picture()
        self.view.show_rgb(picture)
        self.texts = {"title": QLineEdit(title), "x_label": QLineEdit(), "y_label": QLineEdit()}
        self.numbers = {
            "width_mm": QSpinBox(minimum=29, maximum=600, suffix=" mm", specialValueText="auto"),
            "height_mm": QSpinBox(minimum=29, maximum=600, suffix=" mm", specialValueText="auto"),
            "font_size": QSpinBox(minimum=4, maximum=24, value=8, suffix=" pt"),
        }
        self.parts = {
            part: QCheckBox(part.replace("&", "&&").replace("_", " "), checked=True)
            for part in drawing.parts
        }
        fields = QWidget()
        form = QFormLayout(fields)
        for option, field in (self.texts | self.numbers).items():
            form.addRow(option.removesuffix("_mm").replace("_", " ").capitalize(), field)
            field.textChanged.connect(lambda _: self._soon.start())
        for box in self.parts.values():
            box.toggled.connect(lambda _: self._soon.start())
        parts = [heading("Show"), *self.parts.values()] if self.parts else []
        figure = action(session, "Save figure…", "As SVG, PDF or PNG.", self._save_figure)
        table = action(session, "Save table…", "The numbers behind it.", self._save_table)
        options = column(page(fields, *parts), figure, table, top=False)
        options.setFixedWidth(OPTIONS_WIDTH)
        column(row(self.view, options, stretch=0), into=self, top=False)
        self.resize(*SIZE)

    def figure_maker(self) -> Callable[[], Any]:
        """It draws the figure as now chosen, on any thread."""
        parts = [part for part, box in self.parts.items() if box.isChecked()]
        if self.parts and not parts:
            raise InputError("Tick at least one thing to show.")
        style: dict[str, Any] = {name: field.text() for name, field in self.texts.items()}
        style |= {name: box.value() for name, box in self.numbers.items() if box.text() != "auto"}
        drawing = self._drawing
        return lambda: _figure(drawing, parts, style)

    def _redraw(self) -> None:
        async def paint() -> None:
            make = self.figure_maker()
            self.view.show_rgb(await in_background(lambda _: _rendered(make())))

        if self._painter.busy:
            self._soon.start()
        else:
            self._painter.start(paint())

    def closeEvent(self, event: Any) -> None:
        self._painter.failed.disconnect()
        self._painter.cancel()
        super().closeEvent(event)

    async def _save_figure(self) -> None:
        from ontogeny.io.write_figure import write_figure

        make = self.figure_maker()

        def write(path: Path, _: Progress) -> None:
            write_figure(make(), path, overwrite=True)

        name = f"{self._file}.svg"
        await export(self, self.session, "Save the figure", name, dialogs.FIGURES, write)

    async def _save_table(self) -> None:
        def write(path: Path, _: Progress) -> None:
            write_table(self.table, path, overwrite=True)

        await export(
            self, self.session, "Save the table", f"{self._file}.csv", "CSV (*.csv)", write
        )
