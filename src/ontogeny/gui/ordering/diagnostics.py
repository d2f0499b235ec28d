"""The embedding, the spectrum and the distances. A click selects an image."""

import numpy as np
import pyqtgraph as pg
from qtpy.QtWidgets import QWidget

from ontogeny.gui.ordering.session import OrderSession
from ontogeny.gui.plots import ACCENT, Plot
from ontogeny.gui.widgets import column, row

SHADES = 32


class Diagnostics(QWidget):
    def __init__(self, session: OrderSession) -> None:
        super().__init__()
        self.session = session
        self.embedding = Plot(session, " ", " ")
        self.spectrum = Plot(session, "coordinate", "eigenvalue")
        self.matrix = Plot(session, "distances, in order", " ")
        self.dots = pg.ScatterPlotItem(size=6, pen=None)
        self._values = self.spectrum.plot(pen=None, symbol="o", symbolBrush=ACCENT, symbolSize=7)
        self._image = pg.ImageItem(axisOrder="row-major")
        self._image.setColorMap(pg.colormap.get("magma"))
        self.matrix.addItem(self._image)
        self.matrix.invertY()
        self.embedding.addItem(self.dots)
        self._dot_ring = self.embedding.ring()
        self._row_ring = self.matrix.ring()
        column(row(self.embedding, self.spectrum, self.matrix), into=self, top=False)
        self.embedding.clicked.connect(self._pick_dot)
        self.matrix.clicked.connect(self._pick_row)

    def refresh(self) -> None:
        ordering = self.session.ordering
        count = len(ordering)
        colors = pg.colormap.get("viridis").getLookupTable(0.15, 1, SHADES).tolist()
        palette = [pg.mkBrush(color) for color in colors]
        brushes = [palette[shade] for shade in ordering.rank * SHADES // count]
        self.dots.setData(*ordering.coordinates[:, :2].T, brush=brushes)
        self.embedding.setLabels(**dict(zip(("bottom", "left"), ordering.coordinate_names)))
        self._values.setData(np.arange(len(ordering.eigenvalues)) + 1, ordering.eigenvalues)
        self._image.setImage(ordering.distances_in_order()[1], rect=(0, 0, count, count))

    def show_selection(self) -> None:
        ordering = self.session.ordering
        place = [ordering.rank[self.session.image] + 0.5]
        self._dot_ring.setData(*ordering.coordinates[[self.session.image], :2].T)
        self._row_ring.setData(place, place)

    def _pick_dot(self, x: float, y: float) -> None:
        if self.session.project is not None:
            offset = self.session.ordering.coordinates[:, :2] - [x, y]
            pixels = offset / self.embedding.getViewBox().viewPixelSize()
            self.session.select(int(np.hypot(*pixels.T).argmin()))

    def _pick_row(self, _: float, y: float) -> None:
        if self.session.project is not None:
            images = self.session.ordering.distances_in_order()[0]
            place = np.clip(y / len(self.session.ordering) * len(images), 0, len(images) - 1)
            self.session.select(int(images[int(place)]))
