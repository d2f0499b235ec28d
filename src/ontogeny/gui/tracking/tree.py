"""The "Lineage tree" dock. It shares its selection with the canvas."""

import html
from typing import Any

import numpy as np
import pandas as pd
import pyqtgraph as pg
from matplotlib.colors import to_hex
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QCheckBox, QComboBox, QWidget

from ontogeny.figures.scales import value_colors
from ontogeny.gui.plots import ACCENT, Plot
from ontogeny.gui.tracking.session import TrackSession
from ontogeny.gui.widgets import column, note, row
from ontogeny.lineage.layout import tree_layout, tree_segments
from ontogeny.lineage.tables import cells_table, track_spans, tracks_table

PLAIN = ("lineage_id", "generation", "fate", "cycle_time", "checked")  # need no measurement of each frame
DOUBTFUL, MOST_MARKS = 0.5, 40  # more marks would hide the tree
SHADES = 16  # per colour component: branches of one shade are one plot item, which is what keeps panning smooth


class LineageTree(QWidget):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self.session = session = TrackSession.of(napari_viewer)
        self.plot, self.key = Plot(session, "frame"), note()
        self.layout_table = pd.DataFrame()
        self.color_by = QComboBox(toolTip="Intensities are listed once they are measured, in the Export tab.")
        self.one_clone = QCheckBox(
            "Only this clone", toolTip="Limit the tree, the canvas and the review to the selected cell's clone."
        )
        self.color_by.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self._curves: list[Any] = []
        self._drawn: object = None
        self._doubts = pg.ScatterPlotItem(size=7, symbol="x", pen=None, brush="#e5533d")
        self._now, self._ring = pg.InfiniteLine(pen=pg.mkPen(ACCENT, width=1)), self.plot.ring()
        self._doubts.setZValue(5)
        for item in (self._doubts, self._now):
            self.plot.addItem(item, ignoreBounds=True)
        self.plot.invertY()
        self.plot.setToolTip(
            "Click a branch to go to that cell. Drag to pan, scroll to zoom. Red crosses are doubtful links."
        )
        column(row("Colour by", self.color_by, self.one_clone, self.key, stretch=3), self.plot, into=self, top=False)
        self._soon = QTimer(self, singleShot=True, interval=300, timeout=self.redraw)
        self.color_by.activated.connect(self.redraw)
        self.one_clone.clicked.connect(self._limit)
        self.plot.clicked.connect(self._pick)
        session.changed.connect(self._soon.start)
        session.selected.connect(self._mark)
        session.connect_while(self, session.viewer.dims.events.point, self._mark_time)
        self.redraw()

    def redraw(self, *_: object) -> None:
        session = self.session
        if session.project is None:
            return
        lineage, shown, spans = session.lineage, session.shown(), track_spans(session.lineage)
        self.one_clone.setChecked(session.clone_of is not None)
        self.layout_table = layout = tree_layout(spans[shown[spans["first_row"]]])
        colors, key = value_colors(self._values().reindex(layout.index))
        self.key.setText(
            f"{key.norm.vmin:.3g} (purple) to {key.norm.vmax:.3g} (yellow)" if hasattr(key, "norm") else ""
        )
        if isinstance(key, dict) and key:
            self.key.setTextFormat(Qt.TextFormat.RichText)
            self.key.setText(
                " ".join(
                    f'<span style="color: {to_hex(color)}">■</span> {html.escape(name)}' for name, color in key.items()
                )
            )
        for curve in self._curves:
            self.plot.removeItem(curve)
        shades, group = np.unique((colors[:, :3] * (SHADES - 1)).round(), axis=0, return_inverse=True)
        segments, width = tree_segments(layout), 2 if len(layout) < 300 else 1
        self._curves = [
            pg.PlotCurveItem(
                *segments[group == index][:, [0, 1, 1, 2]].reshape(-1, 2).T,
                connect="pairs",
                pen=pg.mkPen((shade * 255 / (SHADES - 1)).tolist(), width=width),
            )
            for index, shade in enumerate(shades)
        ]
        for curve in self._curves:
            self.plot.addItem(curve, ignoreBounds=False)
        cells = lineage.cells
        doubtful = np.flatnonzero(shown & (cells["confidence"] < DOUBTFUL) & ~cells["checked"] & ~cells["reviewed"])
        self._doubts.setData(*self._places(doubtful[np.argsort(cells["confidence"][doubtful])[:MOST_MARKS]]))
        if self._drawn != (view := (session.autosaver.path, session.clone_of)):
            self._drawn = view
            self.plot.autoRange()
        self._mark()
        self._mark_time()

    def _values(self) -> pd.Series:
        lineage, measured, wanted = self.session.lineage, self.session.measured, self.color_by.currentData() or PLAIN[0]
        names = [*PLAIN, "mean_speed", "mean_area" if lineage.ndim == 2 else "mean_volume"] + ["well"] * bool(
            lineage.wells
        )
        names += [] if measured is None else [f"mean_{name}" for name in measured if str(name).startswith("intensity_")]
        wanted = wanted if wanted in names else PLAIN[0]
        self.color_by.clear()
        for name in names:
            self.color_by.addItem(name.removesuffix("_id").replace("_", " "), name)
        self.color_by.setCurrentIndex(names.index(wanted))
        if wanted in PLAIN[:2]:
            return track_spans(lineage)[wanted]
        unmeasured = (
            tracks_table(lineage) if wanted.startswith("mean_") and measured is None else pd.DataFrame({"track_id": []})
        )
        return cells_table(lineage, unmeasured if measured is None else measured).set_index("track_id")[wanted]

    def _places(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cells = self.session.lineage.cells
        lane = self.layout_table["lane"].reindex(cells["track_id"][rows]).to_numpy()
        return cells["t"][rows][np.isfinite(lane)], lane[np.isfinite(lane)]

    def _mark(self) -> None:
        if len(self.layout_table):
            t, lane = self._places(np.array(self.session.selection[-1:], int))
            self._ring.setData(t, lane)
            low, high = self.plot.viewRange()[1]
            if len(lane) and not low <= lane[0] <= high:
                self.plot.setYRange(lane[0] - (high - low) / 2, lane[0] + (high - low) / 2, padding=0)

    def _mark_time(self, *_: object) -> None:
        if self.session.project is not None:
            self._now.setValue(self.session.canvas.frame)

    def _limit(self, limited: bool) -> None:
        if not self.session.attempt(lambda: self.session.limit_to_clone(limited)):
            self.one_clone.setChecked(False)

    def _pick(self, t: float, lane: float) -> None:
        layout = self.layout_table
        if not len(layout):
            return
        per_t, per_lane = self.plot.getViewBox().viewPixelSize()
        pixels = np.hypot(
            (np.clip(t, layout["birth_t"], layout["end_t"]) - t) / per_t, (layout["lane"] - lane) / per_lane
        )
        cells = self.session.lineage.cells
        rows = np.flatnonzero((cells["track_id"] == pixels.idxmin()) & self.session.lineage.present)
        if pixels.min() < 12 and len(rows):
            self.session.select(int(rows[np.abs(cells["t"][rows] - t).argmin()]), reveal=True)
