"""A window for a finished figure, with buttons to save it and the table behind it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDialog, QLabel, QSizePolicy

from ontogeny.gui import dialogs
from ontogeny.gui.runner import in_background
from ontogeny.gui.widgets import as_pixmap, column, row
from ontogeny.io.table import write_table
from ontogeny.progress import Progress

if TYPE_CHECKING:
    from ontogeny.gui.dock import JobDock

DPI = 100  # on screen; it is drawn at twice that, to stay sharp when enlarged
LARGEST = (1200, 640)


async def show_figure(dock: "JobDock", name: str, draw: Callable[[Progress], tuple[Any, pd.DataFrame]]) -> None:
    """`draw` gives a Matplotlib figure and its table. It is called, and the figure rendered, in the background."""

    def work(progress: Progress) -> tuple[Any, pd.DataFrame, np.ndarray]:
        from ontogeny.io.write_figure import render_figure  # Matplotlib is slow to import

        figure, table = draw(progress)
        return figure, table, render_figure(figure, 2 * DPI)

    FigureWindow(dock, name, *await in_background(work)).show()


class FigureWindow(QDialog):
    def __init__(self, dock: "JobDock", name: str, figure: Any, table: pd.DataFrame, picture: np.ndarray) -> None:
        from ontogeny.io.write_figure import write_figure

        super().__init__(dock, windowTitle=name.capitalize())
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.table, self._picture = table, as_pixmap(picture)
        self._view = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self._view.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

        def saver(what: str, suffix: str, kinds: str, write: Callable[..., None], content: Any) -> Any:
            title, file = f"Save the {what}", name.replace(" ", "-") + suffix
            return dock.action(
                f"Save {what}…",
                "",
                lambda: dock.export(title, file, kinds, lambda path, _: write(content, path, overwrite=True)),
            )

        buttons = row(
            saver("figure", ".svg", dialogs.FIGURES, write_figure, figure),
            saver("table", ".csv", "CSV (*.csv)", write_table, table),
        )
        column(self._view, buttons, into=self, top=False)
        self.layout().setStretch(0, 1)
        size = figure.get_size_inches() * DPI
        width, height = size * min(1, *LARGEST / size)
        self.resize(int(width), int(height) + buttons.sizeHint().height() + 8)

    def resizeEvent(self, event: Any) -> None:
        ratio, mode = self.devicePixelRatioF(), Qt.TransformationMode.SmoothTransformation
        fitted = self._picture.scaled(self._view.size() * ratio, Qt.AspectRatioMode.KeepAspectRatio, mode)
        fitted.setDevicePixelRatio(ratio)
        self._view.setPixmap(fitted)
