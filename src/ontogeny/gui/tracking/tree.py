"""The "Lineage tree" dock: the clones, their tree, and the gallery. It shares the selection."""

import html
from typing import Any

import numpy as np
import pandas as pd
import pyqtgraph as pg
from matplotlib.colors import to_hex
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QCheckBox, QComboBox, QTabWidget, QWidget

from ontogeny.figures.scales import value_colors
from ontogeny.gui.launch import enlarger
from ontogeny.gui.plots import ACCENT, Plot
from ontogeny.gui.tracking.clone_table import CloneTable
from ontogeny.gui.tracking.gallery import Gallery
from ontogeny.gui.tracking.session import TrackSession
from ontogeny.gui.widgets import column, note, row
from ontogeny.lineage.clones import legible_clones
from ontogeny.lineage.layout import frame_segments, tree_layout, tree_segments
from ontogeny.lineage.tables import STAIN, cells_table, measured_columns, track_spans, tracks_table

OF_CELLS = ("lineage_id", "generation", "fate", "cycle_time", "checked")
DOUBTFUL = 0.5
MOST_MARKS = 40  # more would hide the tree
LANE = 7  # screen pixels, in which a branch is still legible
FEWEST_LANES = 12
# Per colour component: branches of one shade are one plot item, which is what keeps panning smooth.
SHADES = 16
HOW = "Click a branch to go to that cell. Drag to pan, scroll to zoom. Red crosses are doubtful."


class LineageTree(QWidget):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self.session = session = TrackSession.of(napari_viewer)
        self.plot = Plot(session, "frame", " ")
        self.clones = CloneTable(session)
        self.gallery = Gallery(session)
        self.key = note()
        self.layout_table = pd.DataFrame()
        self.color_by = QComboBox(
            toolTip="Intensities are listed once measured, in the Export tab."
        )
        self.color_by.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.one_clone = QCheckBox("Only this clone")
        self.one_clone.setToolTip("Limit the canvas and the review to the selected cell's clone.")
        self._curves: list[Any] = []
        self._fitted: object = None  # what the view was last fitted to
        self._project: object = None  # that the ticks are of
        self._doubts = pg.ScatterPlotItem(size=7, symbol="x", pen=None, brush="#e5533d")
        self._now = pg.InfiniteLine(pen=pg.mkPen(ACCENT, width=1))
        self._ring = self.plot.ring()
        self._doubts.setZValue(5)
        for item in (self._doubts, self._now):
            self.plot.addItem(item, ignoreBounds=True)
        self.plot.invertY()
        self.plot.getAxis("left").showLabel(False)
        self.plot.getAxis("bottom").showLabel(False)
        self.plot.setToolTip(HOW)
        tree = column(row("Colour by", self.color_by, self.key, stretch=2), self.plot, top=False)
        self.tabs = QTabWidget()
        self.tabs.addTab(row(self.clones, tree, stretch=1), "Clones")
        self.tabs.addTab(self.gallery, "Divisions and deaths")
        self.tabs.setCornerWidget(row(self.one_clone, enlarger(self)))
        column(self.tabs, into=self, top=False)
        self._soon = QTimer(self, singleShot=True, interval=300, timeout=self.redraw)
        self.color_by.activated.connect(self.redraw)
        self.clones.listed.ticks_changed.connect(self.redraw)
        self.one_clone.clicked.connect(self._limit)
        self.plot.clicked.connect(self._pick)
        self.plot.getViewBox().sigYRangeChanged.connect(self._name_clones)
        session.changed.connect(self._soon.start)
        session.selected.connect(self._follow_selection)
        session.connect_while(self, session.viewer.dims.events.point, self._mark_time)
        self.redraw()

    def resizeEvent(self, event: Any) -> None:
        self._soon.start()

    def redraw(self, *_: object) -> None:
        session = self.session
        if session.project is None:
            return
        if self._project != session.autosaver.path:
            self._project = session.autosaver.path
            self.clones.listed.ticked = set()
        spans = track_spans(session.lineage)
        self.clones.refresh(spans)
        self.one_clone.setChecked(session.clone_of is not None)
        clones = self._chosen_clones()
        self.layout_table = layout = tree_layout(spans[spans["lineage_id"].isin(clones)])
        self._draw_branches(layout)
        self._name_clones()
        cells = session.lineage.cells
        is_open = session.lineage.present & ~cells["checked"] & ~cells["reviewed"]
        doubtful = np.flatnonzero(is_open & (cells["confidence"] < DOUBTFUL))
        t, lane = self._places(doubtful[np.argsort(cells["confidence"][doubtful])])
        self._doubts.setData(t[:MOST_MARKS], lane[:MOST_MARKS])
        if self._fitted != (view := (self._project, clones, len(layout))):
            self._fitted = view
            self.plot.autoRange()
        self._ring.setData(*self._places(np.array(session.selection[-1:], int)))
        self._mark_time()

    def _chosen_clones(self) -> set[int]:
        """The ticked ones, or else the largest that fit; and always that of the selected cell."""
        session = self.session
        clone_of = session.lineage.cells["lineage_id"]
        if session.clone_of is not None:
            return {int(clone_of[session.clone_of])}
        lanes = max(FEWEST_LANES, self.plot.height() // LANE)
        chosen = self.clones.listed.ticked or legible_clones(self.clones.clones, lanes)
        return {*chosen, *clone_of[session.selection[-1:]].tolist()}

    def _name_clones(self, *_: object) -> None:
        """As many as there is room for. Zooming in shows the others."""
        layout = self.layout_table
        if not len(layout):
            self.plot.getAxis("left").setTicks([[]])
            return
        view = self.plot.getViewBox()
        room = self.fontMetrics().height() * np.ptp(view.viewRange()[1]) / max(view.height(), 1)
        founders = layout[layout["generation"] == 0].sort_values("lane")
        ticks: list[tuple[float, str]] = []
        for lane, clone in zip(founders["lane"], founders["lineage_id"]):
            if not ticks or lane - ticks[-1][0] >= room:
                ticks.append((lane, f"clone {clone}"))
        self.plot.getAxis("left").setTicks([ticks])

    def _draw_branches(self, layout: pd.DataFrame) -> None:
        lineage = self.session.lineage
        measured = self.session.measured
        name = self._color_choice()
        segments = tree_segments(layout)[:, [0, 1, 1, 2]].reshape(-1, 2, 2)
        if name in OF_CELLS[:2]:
            values = layout[name].repeat(2)
        elif (
            name in ("speed", "area", "volume") or "intensity_" in name
        ):  # it varies along a branch
            tracks = tracks_table(lineage) if measured is None else measured
            rows = tracks[tracks["track_id"].isin(layout.index)]
            segments = np.r_[segments[::2], frame_segments(layout, rows)]
            values = pd.concat([pd.Series(np.nan, layout.index, name=name), rows[name]])
        else:
            cells = cells_table(lineage, pd.DataFrame({"track_id": []})).set_index("track_id")
            values = cells[name][layout.index].repeat(2)
        colors, key = value_colors(values)
        self._show_key(key)
        for curve in self._curves:
            self.plot.removeItem(curve)
        shades, group = np.unique(
            (colors[:, :3] * (SHADES - 1)).round(), axis=0, return_inverse=True
        )
        width = 2 if len(layout) < 300 else 1
        self._curves = []
        for index, shade in enumerate(shades):
            pen = pg.mkPen((shade * 255 / (SHADES - 1)).tolist(), width=width)
            points = segments[group == index].reshape(-1, 2).T
            self._curves.append(pg.PlotCurveItem(*points, connect="pairs", pen=pen))
            self.plot.addItem(self._curves[-1])

    def _color_choice(self) -> str:
        lineage = self.session.lineage
        measured = self.session.measured
        names = [*OF_CELLS, *["tags"] * bool(lineage.tags), *["well"] * bool(lineage.wells)]
        names += [name for name in lineage.extras if str(name).startswith(STAIN)]
        names += ["speed", "area" if lineage.ndim == 2 else "volume"]
        if measured is not None:
            names += [name for name in measured_columns(measured) if "intensity_" in name]
        wanted = self.color_by.currentData()
        self.color_by.clear()
        for name in names:
            self.color_by.addItem("clone" if name == "lineage_id" else name.replace("_", " "), name)
        self.color_by.setCurrentIndex(names.index(wanted) if wanted in names else 0)
        return str(self.color_by.currentData())

    def _show_key(self, key: Any) -> None:
        self.key.setTextFormat(Qt.TextFormat.RichText)
        if not isinstance(key, dict):
            self.key.setText(f"{key.norm.vmin:.3g} (purple) to {key.norm.vmax:.3g} (yellow)")
            return
        marks = (f'<span style="color: {to_hex(color)}">■</span>' for color in key.values())
        self.key.setText(" ".join(f"{mark} {html.escape(name)}" for mark, name in zip(marks, key)))

    def _places(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cells = self.session.lineage.cells
        lane = self.layout_table["lane"].reindex(cells["track_id"][rows]).to_numpy()
        return cells["t"][rows][np.isfinite(lane)], lane[np.isfinite(lane)]

    def _follow_selection(self) -> None:
        if len(self.layout_table):
            t, lane = self._places(np.array(self.session.selection[-1:], int))
            self._ring.setData(t, lane)
            if not len(lane):
                self._soon.start()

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
        along = (np.clip(t, layout["birth_t"], layout["end_t"]) - t) / per_t
        pixels = np.hypot(along, (layout["lane"] - lane) / per_lane)
        cells = self.session.lineage.cells
        rows = np.flatnonzero((cells["track_id"] == pixels.idxmin()) & self.session.lineage.present)
        if pixels.min() < 12 and len(rows):
            nearest = int(rows[np.abs(cells["t"][rows] - t).argmin()])
            self.session.canvas.reveal(nearest)
            self.session.select(nearest)
