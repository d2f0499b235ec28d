"""Where intensity is measured: its controls, and its outline on the ordered image."""

from typing import Any

import numpy as np
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QCheckBox, QSpinBox, QWidget

from ontogeny.gui.actions import result_action
from ontogeny.gui.layers import ROLE, layers_with, remove_layers
from ontogeny.gui.mouse import draw_once
from ontogeny.gui.ordering.session import OrderSession
from ontogeny.gui.picker import narrow_combo
from ontogeny.gui.runner import Runner, in_background
from ontogeny.gui.widgets import column, row
from ontogeny.ordering.band import PATHS
from ontogeny.ordering.band_points import BandPlacer
from ontogeny.ordering.views import registered_stack

BAND = "band"  # the layer's name and role
PATH_WORDS = ("around the rim", "along the length", "along a line")


class BandForm(QWidget):
    def __init__(self, session: OrderSession) -> None:
        super().__init__()
        self.session = session
        self.path = narrow_combo("Where intensity is measured.")
        self.path.addItems(PATH_WORDS)
        self.thickness = QSpinBox(minimum=1, maximum=99, value=20, keyboardTracking=False)
        self.thickness.setFixedWidth(108)
        self.thickness.setToolTip("The band's thickness.")
        self.background = QCheckBox("Less background")
        self.normalise = narrow_combo("Divide by this channel's mean in the band.")
        self.stages = QSpinBox(minimum=1, maximum=12, value=4, keyboardTracking=False)
        self.shown = QCheckBox("Show the band")
        draw = result_action(session, "Draw…", "Drag a line across the ordered image.", self._draw)
        column(
            row(self.path, self.thickness, draw, stretch=0),
            row(self.background, self.normalise, stretch=1),
            row(self.shown, "Stages", self.stages, stretch=0),
            into=self,
        )
        self._painter = Runner()
        self._painter.failed.connect(session.refuse)
        self._soon = QTimer(self, singleShot=True, interval=100, timeout=self._redraw)
        self.path.activated.connect(self._path_chosen)
        self.thickness.valueChanged.connect(self._thickness_typed)
        self.background.clicked.connect(lambda on: self._change(subtract_background=on))
        self.normalise.activated.connect(
            lambda at: self._change(normalise_to=at - 1 if at else None)
        )
        self.stages.valueChanged.connect(lambda count: self._change(stages=count))
        self.shown.toggled.connect(lambda _: self._soon.start())
        session.changed.connect(self._show_values)
        session.selected.connect(self._soon.start)

    def _change(self, **changes: Any) -> None:
        session = self.session
        session.attempt(lambda: session.fix(lambda ordering: ordering.with_band(**changes)))
        if session.project is not None:
            self.shown.setChecked(True)
            self._show_values()

    def _path_chosen(self, index: int) -> None:
        session = self.session
        if (
            PATHS[index] == "line"
            and session.project
            and not session.ordering.corrections.band.line
        ):
            session.attempt(self._draw)
        else:
            self._change(path=PATHS[index])

    def _thickness_typed(self, value: int) -> None:
        is_line = PATHS[self.path.currentIndex()] == "line"
        self._change(**{"line_width": value} if is_line else {"depth": value / 100})

    def _draw(self) -> None:
        session = self.session
        session.flat_images()
        session.show_raw(False)
        draw_once(
            session,
            session.ordered_placement(),
            "add_line",
            "Drag a line across the ordered image.",
            lambda corners: self._change(path="line", line=corners),
        )

    def _show_values(self) -> None:
        band = self.session.ordering.corrections.band
        is_line = band.path == "line"
        movie = self.session.movie
        self.path.setCurrentIndex(PATHS.index(band.path))
        self.background.setChecked(band.subtract_background)
        self.normalise.clear()
        self.normalise.addItem("not normalised")
        self.normalise.addItems([f"over {name}" for name in (movie.channel_names if movie else ())])
        self.normalise.setCurrentIndex(0 if band.normalise_to is None else band.normalise_to + 1)
        self.thickness.setSuffix(" px" if is_line else " %")
        thickness = band.line_width if is_line else 100 * band.depth
        for box, value in ((self.thickness, thickness), (self.stages, band.stages)):
            box.blockSignals(True)
            box.setValue(round(value))
            box.blockSignals(False)
        self._soon.start()

    def _redraw(self) -> None:
        session = self.session
        is_flat = session.movie is not None and session.movie.size("Y") > 1
        if not (self.shown.isChecked() and is_flat and layers_with(session.viewer, "ordered")):
            remove_layers(session.viewer, BAND)
        elif self._painter.busy:
            self._soon.start()
        else:
            self._painter.start(self._paint())

    async def _paint(self) -> None:
        session = self.session
        ordering = session.ordering
        band = ordering.corrections.band
        stack = registered_stack(session.images().stack, ordering)
        place = int(np.argmax(ordering.order == session.image))
        placed = await in_background(
            lambda _: BandPlacer(stack, band).place(stack.float_frame(place))
        )
        edges = [placed.points[:, side].T for side in (0, -1)]
        if band.path == "rim":
            edges = [np.r_[edge, edge[:1]] for edge in edges]
        if not layers_with(session.viewer, "ordered"):  # other images were opened meanwhile
            return
        # As vectors, because napari may compile for many seconds before its first shape.
        segments = np.concatenate([np.stack([one[:-1], np.diff(one, axis=0)], 1) for one in edges])
        if not layers_with(session.viewer, BAND):
            active = session.viewer.layers.selection.active
            options = session.ordered_placement().in_plane().options() | {"axis_labels": ("y", "x")}
            options |= {"vector_style": "line", "edge_color": "white", "opacity": 1}
            session.viewer.add_vectors(segments, name=BAND, metadata={ROLE: BAND}, **options)
            session.viewer.layers.selection.active = active
        (layer,) = layers_with(session.viewer, BAND)
        layer.data = segments
        layer.edge_width = stack.size("X") / 300
