"""Interactive plots that follow napari's theme."""

from typing import Any

import pyqtgraph as pg
from napari.utils.theme import get_theme
from qtpy.QtCore import Qt, Signal

from ontogeny.gui.session import Session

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
            box.sceneBoundingRect().contains(event.scenePos())
            and event.currentItem is not self.plotItem.autoBtn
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
