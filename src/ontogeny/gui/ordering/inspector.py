"""The "Inspect the order" dock: views that share one selected image."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QCheckBox, QLabel, QTabWidget, QWidget

from ontogeny.figures.pixels import channel_colors, composite
from ontogeny.gui.ordering.contact_sheet import SIDE, ContactSheet
from ontogeny.gui.ordering.session import OrderSession
from ontogeny.gui.plots import ACCENT, Plot
from ontogeny.gui.widgets import as_pixmap, column, row
from ontogeny.ordering.features import preview
from ontogeny.ordering.views import window_weights

PANELS = ("Raw", "What the algorithm sees", "Registered", "Its neighbours' average", "Image (magenta) on average")


class Inspector(QWidget):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self.session = session = OrderSession.of(napari_viewer)
        self.sheet, self.tabs = ContactSheet(session), QTabWidget()
        self.embedding, self.spectrum = Plot(session, " ", " "), Plot(session, "coordinate", "eigenvalue")
        self.matrix, self._image = Plot(session, "distances, in order", " "), pg.ImageItem(axisOrder="row-major")
        self._image.setColorMap(pg.colormap.get("magma"))
        self.matrix.addItem(self._image)
        self.matrix.invertY()
        self._dots, self._values = (
            pg.ScatterPlotItem(size=6, pen=None),
            self.spectrum.plot(pen=None, symbol="o", symbolBrush=ACCENT, symbolSize=7),
        )
        self.embedding.addItem(self._dots)
        self._rings = self.embedding.ring(), self.matrix.ring()
        self.panels = [QLabel(alignment=Qt.AlignmentFlag.AlignCenter) for _ in PANELS]
        titles = [QLabel(title, alignment=Qt.AlignmentFlag.AlignCenter, wordWrap=True) for title in PANELS]
        registered = QCheckBox("Registered", checked=True, toggled=self.sheet.show_registered)
        self.tabs.addTab(self.sheet, "Contact sheet")
        self.tabs.addTab(row(self.embedding, self.spectrum, self.matrix), "Diagnostics")
        self.tabs.addTab(row(*(column(panel, title) for panel, title in zip(self.panels, titles))), "This image")
        self.tabs.setCornerWidget(registered)
        column(self.tabs, into=self, top=False)
        self._later = QTimer(self, singleShot=True, interval=60, timeout=lambda: session.attempt(self._show_image))
        self.tabs.currentChanged.connect(self._refresh)
        self.embedding.clicked.connect(self._pick_dot)
        self.matrix.clicked.connect(self._pick_row)
        session.changed.connect(self._refresh)
        session.selected.connect(self._follow_selection)
        self._refresh()

    def _refresh(self) -> None:
        if self.session.project is None:
            return
        ordering = self.session.ordering
        self.sheet.refresh()
        if self.tabs.currentIndex() == 1:
            palette = [pg.mkBrush(color) for color in pg.colormap.get("viridis").getLookupTable(0.15, 1, 32).tolist()]
            self._dots.setData(
                *ordering.coordinates[:, :2].T, brush=[palette[i] for i in ordering.rank * 32 // len(ordering)]
            )
            self.embedding.setLabels(**dict(zip(("bottom", "left"), ordering.coordinate_names)))
            self._values.setData(np.arange(len(ordering.eigenvalues)) + 1, ordering.eigenvalues)
            self._image.setImage(ordering.distances_in_order()[1], rect=(0, 0, len(ordering), len(ordering)))
        self._follow_selection()

    def _follow_selection(self) -> None:
        ordering, image = self.session.ordering, self.session.image
        if len(self.sheet.sheet.rows) == len(ordering) > image:
            rank = int(ordering.rank[image])
            if self.sheet.sheet.rows[rank]["index"] == image:
                self.sheet.setCurrentIndex(self.sheet.sheet.index(rank))
            self._rings[0].setData(*ordering.coordinates[[image], :2].T)
            self._rings[1].setData([rank + 0.5], [rank + 0.5])
            self._later.start()

    def _pick_dot(self, x: float, y: float) -> None:
        if self.session.project is not None:
            offset = (self.session.ordering.coordinates[:, :2] - [x, y]) / self.embedding.getViewBox().viewPixelSize()
            self.session.select(int(np.hypot(*offset.T).argmin()))

    def _pick_row(self, _: float, y: float) -> None:
        if self.session.project is not None:
            images = self.session.ordering.distances_in_order()[0]
            self.session.select(
                int(images[int(np.clip(y / len(self.session.ordering) * len(images), 0, len(images) - 1))])
            )

    def _show_image(self) -> None:
        thumbnails, ordering, image = self.sheet.sheet.thumbnails, self.session.ordering, self.session.image
        if self.tabs.currentIndex() != 2 or thumbnails is None or len(thumbnails.stack) != len(ordering):
            return
        place = int(np.searchsorted(ordering.rank[ordering.order], ordering.rank[image]))
        weights = window_weights(ordering, place, leave_out=True)
        wanted = [image, *ordering.order[list(weights)].tolist()]
        pictures = [thumbnails.registered(index, ordering.table.iloc[index].to_dict()) for index in wanted]
        ready = [picture for picture in pictures if picture is not None]
        if len(ready) < len(wanted):
            self._later.start()
            return
        stack = thumbnails.stack
        seen = preview(
            stack.float_frame(image), ordering.settings, ordering.corrections.outlines.get(stack.image_names[image])
        )
        limits = np.c_[seen.min(axis=(1, 2, 3)), seen.max(axis=(1, 2, 3)) + 1e-9]
        average = np.average(ready[1:], 0, list(weights.values())).astype(np.uint8)
        overlay = np.stack([ready[0].max(axis=2), average.max(axis=2), ready[0].max(axis=2)], axis=2)
        views = (
            thumbnails.ready[image],
            composite(seen, channel_colors(stack), limits, SIDE),
            ready[0],
            average,
            overlay,
        )
        for panel, view in zip(self.panels, views):
            panel.setPixmap(as_pixmap(view))
