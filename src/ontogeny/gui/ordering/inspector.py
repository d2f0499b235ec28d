"""The "Inspect the order" dock: views that share one selection."""

from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QCheckBox, QComboBox, QLabel, QSlider, QTabWidget, QWidget

from ontogeny.figures.pixels import channel_colors, composite
from ontogeny.gui.launch import enlarger
from ontogeny.gui.ordering.contact_sheet import SIDE, SIZES, ContactSheet
from ontogeny.gui.ordering.diagnostics import Diagnostics
from ontogeny.gui.ordering.session import OrderSession
from ontogeny.gui.ordering.turner import Turner
from ontogeny.gui.pictures import Picture
from ontogeny.gui.widgets import column, row
from ontogeny.ordering.result import Ordering
from ontogeny.ordering.stages import preview
from ontogeny.ordering.window import window_weights
from ontogeny.stack import Stack

PANELS = ("Raw", "As compared", "Registered", "Neighbours' average", "Drag to turn it")


class Inspector(QWidget):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self.session = session = OrderSession.of(napari_viewer)
        self.sheet = ContactSheet(session)
        self.diagnostics = Diagnostics(session)
        self.turner = Turner()
        self.panels = [*(Picture() for _ in PANELS[1:]), self.turner]
        self._one_image = row(*map(_titled, self.panels, PANELS))
        self.caption = QComboBox(toolTip="What is written under each image.")
        self.caption.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.tile_size = QSlider(Qt.Orientation.Horizontal, toolTip="The size of the images.")
        self.tile_size.setRange(SIZES[0], SIZES[2])
        self.tile_size.setValue(SIZES[1])
        self.tile_size.setFixedWidth(70)
        registered = QCheckBox("Registered", checked=True, toggled=self.sheet.show_registered)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.sheet, "Contact sheet")
        self.tabs.addTab(self.diagnostics, "Diagnostics")
        self.tabs.addTab(self._one_image, "This image")
        self.tabs.setCornerWidget(row(self.caption, self.tile_size, registered, enlarger(self)))
        column(self.tabs, into=self, top=False)
        self._later = QTimer(self, singleShot=True, interval=60, timeout=self._show_image)
        self.tabs.currentChanged.connect(self._refresh)
        self.tile_size.valueChanged.connect(self.sheet.resize_tiles)
        self.caption.activated.connect(self._refresh)
        self.turner.turned.connect(self._turn)
        session.changed.connect(self._refresh)
        session.selected.connect(self._follow_selection)
        self._refresh()

    def _refresh(self, *_: object) -> None:
        if self.session.project is None:
            return
        known = self.session.current().table
        chosen = self.caption.currentText()
        self.caption.clear()
        self.caption.addItems(
            list(dict.fromkeys(["name", *map(str, () if known is None else known)]))
        )
        self.caption.setCurrentText(chosen)
        self.sheet.caption = self.caption.currentText()
        self.sheet.refresh()
        if self.tabs.currentWidget() is self.diagnostics:
            self.diagnostics.refresh()
        self._follow_selection()

    def _follow_selection(self) -> None:
        if len(self.sheet.sheet.rows) == len(self.session.ordering) > max(self.session.chosen):
            self.sheet.show_selection()
            self.diagnostics.show_selection()
            self._later.start()

    def _turn(self, degrees: float) -> None:
        image = self.session.image
        turn = partial(self.session.fix, lambda ordering: ordering.turn(image, degrees))
        if not self.session.attempt(turn):
            self._later.start()

    def _show_image(self) -> None:
        stack = self.sheet.stack
        ordering = self.session.ordering
        image = self.session.image
        is_in_view = self.tabs.currentWidget() is self._one_image
        if not is_in_view or stack is None or len(stack) != len(ordering):
            return
        place = int(np.searchsorted(ordering.rank[ordering.order], ordering.rank[image]))
        weights = window_weights(ordering, place, leave_out=True)
        rows = ordering.table.iloc[[image, *ordering.order[list(weights)]]].to_dict("records")
        key = (image, ordering.settings, str(ordering.corrections.outlines))
        seen = self.sheet.store.get(key, partial(_as_compared, stack, ordering, image))
        ready = [one for one in map(self.sheet.registered, rows) if one is not None]
        if seen is None or len(ready) < len(rows):
            self._later.start()
            return
        average = np.average(ready[1:], 0, list(weights.values())).astype(np.uint8)
        for panel, view in zip(self.panels, (self.sheet.raw(image), seen, ready[0], average)):
            panel.show_rgb(view)
        self.turner.compare(ready[0], average)


def _titled(picture: Picture, title: str) -> QWidget:
    label = QLabel(title, alignment=Qt.AlignmentFlag.AlignCenter, wordWrap=True)
    both = column(picture, label, top=False)
    both.layout().setStretch(0, 1)
    return both


def _as_compared(stack: Stack, ordering: Ordering, image: int) -> np.ndarray:
    outline = ordering.corrections.outlines.get(stack.image_names[image])
    seen = preview(stack.float_frame(image), ordering.settings, outline)
    limits = np.c_[seen.min(axis=(1, 2, 3)), seen.max(axis=(1, 2, 3)) + 1e-9]
    return composite(seen, channel_colors(stack), limits, SIDE)
