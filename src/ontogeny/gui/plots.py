"""Interactive plots that follow napari's theme, and a window for finished figures."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import pyqtgraph as pg
from napari.utils.theme import get_theme
from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QDialog, QWidget

from ontogeny.gui import dialogs
from ontogeny.gui.session import Session
from ontogeny.gui.widgets import button, column, row
from ontogeny.io.table import write_table

FIGURES = "SVG (*.svg);;PDF (*.pdf);;PNG (*.png)"
MOVIES = "MP4 (*.mp4);;GIF (*.gif)"
ACCENT = "#ff9500"


class Plot(pg.PlotWidget):
    """Drag pans, the wheel zooms, and the A in the corner shows everything."""

    clicked = Signal(float, float)

    def __init__(self, session: Session, bottom: str, left: str = "") -> None:
        super().__init__(enableMenu=False)
        self._viewer = session.viewer
        self.setLabel("bottom", bottom)
        self.setLabel("left", left) if left else self.hideAxis("left")
        self.scene().sigMouseClicked.connect(self._clicked)
        session.connect_while(self, session.viewer.events.theme, self._follow_theme)
        self._follow_theme()

    def _follow_theme(self, *_: object) -> None:
        theme = get_theme(self._viewer.theme)
        self.setBackground(theme.background.as_hex())
        for side in ("left", "bottom"):
            self.getAxis(side).enableAutoSIPrefix(False)
            self.getAxis(side).setPen(theme.text.as_hex())
            self.getAxis(side).setTextPen(theme.text.as_hex())

    def _clicked(self, event: Any) -> None:
        box = self.getPlotItem().getViewBox()
        over_plot = (
            box.sceneBoundingRect().contains(event.scenePos()) and event.currentItem is not self.plotItem.autoBtn
        )
        if event.button() == Qt.MouseButton.LeftButton and over_plot:
            point = box.mapSceneToView(event.scenePos())
            self.clicked.emit(point.x(), point.y())

    def ring(self) -> Any:
        """A marker for the selection."""
        marker = pg.ScatterPlotItem(size=13, pen=pg.mkPen(ACCENT, width=2), brush=None)
        marker.setZValue(10)
        self.addItem(marker, ignoreBounds=True)
        return marker


class FigureWindow(QDialog):
    """A Matplotlib figure, with buttons to save it and the table behind it."""

    def __init__(
        self, parent: QWidget, session: Session, name: str, figure: Any, table: pd.DataFrame | None = None
    ) -> None:
        from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg  # slow to import

        from ontogeny.io.write_figure import plain_text, write_figure

        super().__init__(parent, windowTitle=name.capitalize())
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.figure, self.table = plain_text(figure), table

        def saver(what: str, suffix: str, kinds: str, write: Callable[..., None], content: Any) -> QWidget:
            def save() -> None:
                if path := dialogs.save_file(self, f"Save the {what}", name.replace(" ", "-") + suffix, kinds):
                    write(content, path, overwrite=True)
                    session.say(f"Wrote {path.name}.")

            return button(f"Save {what}…", "", lambda: session.attempt(save))

        buttons = [saver("figure", ".svg", FIGURES, write_figure, figure)]
        buttons += [] if table is None else [saver("table", ".csv", "CSV (*.csv)", write_table, table)]
        size = (figure.get_size_inches() * 100).astype(int)
        column(FigureCanvasQTAgg(figure), row(*buttons), into=self, top=False)
        self.layout().setStretch(0, 1)
        self.resize(min(int(size[0]), 1200), min(int(size[1]) + 40, 680))
        self.show()
