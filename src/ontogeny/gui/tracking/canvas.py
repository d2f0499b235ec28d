"""The Points and Tracks layers as a view of the lineage."""

from typing import Any

import numpy as np
from qtpy.QtCore import QObject, QTimer, Signal

from ontogeny.errors import EditError
from ontogeny.gui.layers import (
    ROLE,
    layers_with,
    raise_layers,
    remove_layers,
    write_points,
)
from ontogeny.gui.placement import Placement
from ontogeny.gui.runner import at_once, breathe
from ontogeny.gui.tracking.layer_data import (
    PROJECT,
    coordinates,
    placement_of,
    point_layer_data,
    track_layer_data,
)
from ontogeny.gui.tracking.outlines import OUTLINES, OutlineLayer
from ontogeny.gui.tracking.state import LineageState

# A larger lineage is shown a window of frames at a time, as napari redraws a layer whole.
WHOLE = 20_000
WINDOW = 5_000
TAIL = 15
RING = 1.25  # diameters across the ring around a cell
CLOSE_UP = 36  # screen pixels across a cell
NUMBERED_FROM = 17


class Canvas(QObject):
    cells_added = Signal(object)  # a new layer of cells

    def __init__(self, session: LineageState) -> None:
        super().__init__()
        self.session = session
        self.viewer = session.viewer
        self.rows = np.empty(0, int)  # the cell behind each point
        self.following = 0  # while clicks follow a cell: 1 forwards, -1 backwards
        self._span = (-np.inf, np.inf)
        self.outlines = OutlineLayer(session)
        self.writing = False
        self._numbered = True
        self._thick = False  # whether we widened the slice that napari shows
        session.selected.connect(self.mark_selection)
        self._tracks_soon = QTimer(
            session, singleShot=True, interval=150, timeout=self._update_tracks
        )
        self.viewer.dims.events.point.connect(self._slider_moved)
        self.viewer.scene.camera.events.zoom.connect(self._zoomed)

    @property
    def points(self) -> Any:
        return next(iter(layers_with(self.viewer, "cells")), None)

    @property
    def held(self) -> np.ndarray:
        """The cells that napari's select tool has picked."""
        return self.rows[
            [at for at in self.points.selected_data if at < len(self.rows)]
            if self.points is not None
            else []
        ]

    @property
    def placement(self) -> Placement:
        source = self.session.source
        lineage = self.session.lineage
        return (
            source.placement
            if source is not None and source.placement.ndim == lineage.ndim + 1
            else placement_of(lineage)
        )

    @property
    def frame(self) -> int:
        return self.placement.frame_in(self.viewer)

    def refresh(self) -> None:
        at_once(self.show())

    async def show(self) -> None:
        """Bring the layers up to date, and add any that are missing.

        Tracks follow a moment later.
        """
        missing = self.points is None or self.points.ndim != self.session.lineage.ndim + 1
        if missing:
            await self._add_other_layers()
        # Nothing is awaited from here on: `rows` must match the layer, or an edit would hit other
        # cells.
        held_rows = self.held
        drawn = self.rows
        self.rows = self._rows_in_view()
        data, options = point_layer_data(self.session.lineage, self.rows)
        self.writing = True
        try:
            if self.points is None:
                self._add_points(data, options)
            else:
                write_points(self.points, data, **options)
                if self.points.mode == "select":  # a point that was dragged stays in hand
                    self.points.selected_data = set(
                        np.flatnonzero(np.isin(self.rows, held_rows)).tolist()
                    )
        finally:
            self.writing = False
        self._add_numbers()
        if not (missing and np.array_equal(drawn, self.rows)):  # or else the tracks were just drawn
            self._tracks_soon.start()
        self.mark_selection()

    def _rows_in_view(self) -> np.ndarray:
        lineage = self.session.lineage
        shown = np.flatnonzero(self.session.shown())
        self._span = (-np.inf, np.inf)
        if len(shown) > WHOLE:
            t = lineage.cells["t"][shown]
            now = int(np.clip(self.frame, *lineage.frames))
            reach = int(np.clip(WINDOW * (np.ptp(lineage.frames) + 1) / len(shown) / 2, 1, 100))
            shown = shown[np.abs(t - now) <= reach]
            self._span = (now - reach // 2, now + reach)
        return shown

    def to_front(self) -> None:
        """Show the result above any images that were opened since."""
        for role in (OUTLINES, "tracks", "selection", "cells"):
            raise_layers(self.viewer, role)
        self.viewer.layers.selection.active = self.points

    def clear(self) -> None:
        self.following = 0
        if self._thick:  # it would fall on the time axis of a 2D movie
            self._thick = False
            self.viewer.dims.thickness = (0,) * self.viewer.dims.ndim
        for role in ("cells", "tracks", "selection", OUTLINES, "field"):
            remove_layers(self.viewer, role)

    @property
    def _point_placement(self) -> dict[str, Any]:
        ndim = self.session.lineage.ndim
        return {"ndim": ndim + 1, **self.placement.options()} | (
            {"projection_mode": "all"} if ndim == 3 else {}
        )

    async def _add_other_layers(self) -> None:
        """All that lie under the cells. A click between two of them may add every one itself."""
        self.clear()
        self.rows = self._rows_in_view()
        lineage = self.session.lineage
        session = self.session
        if session.source is None:  # something must give the slider its range
            blank = np.broadcast_to(
                np.uint8(0),
                (lineage.frames[1] + 1, *np.minimum(lineage.extent[-lineage.ndim :], 2048)),
            )
            self.viewer.add_image(
                blank,
                name="field",
                metadata={ROLE: "field"},
                contrast_limits=(0, 1),
                rgb=False,
                blending="additive",
                **self.placement.options(),
            )
        await breathe()
        self.outlines.show(self.placement)
        await breathe()
        self._update_tracks(adding=True)
        await breathe()
        if self.points is not None:
            return
        self.viewer.add_points(
            name="selection",
            metadata={ROLE: "selection"},
            size=(RING + 0.5) * lineage.diameter,
            face_color="transparent",
            border_width=0.05,
            **self._point_placement,
        )
        await breathe()

    def _add_points(self, data: np.ndarray, options: dict[str, Any]) -> None:
        lineage = self.session.lineage
        session = self.session
        metadata = {ROLE: "cells", PROJECT: session.snapshot}
        layer = self.viewer.add_points(
            data,
            name="cells",
            metadata=metadata,
            size=RING * lineage.diameter,
            border_width=0.05,
            **self._point_placement,
            **options if len(data) else {},
        )
        if lineage.ndim == 3:  # show a cell in every slice that it reaches
            depth = lineage.diameter * self.placement.scale[-1]
            self._thick = True
            self.viewer.dims.thickness = (0,) * (self.viewer.dims.ndim - 3) + (depth, 0, 0)
        self.cells_added.emit(layer)

    def show_numbers(self, wanted: bool) -> None:
        self._numbered = wanted
        self._zoomed()

    def _zoomed(self) -> None:
        """Numbers would hide cells that are small on the screen."""
        if self.points is not None:
            width = self.session.lineage.diameter * abs(self.placement.scale[-1])
            is_legible = self.viewer.scene.camera.zoom * width >= NUMBERED_FROM
            self.points.text.visible = bool(self._numbered and is_legible)

    def _add_numbers(self) -> None:
        """Each track's, above its cell."""
        if "track_id" in self.points.features and not self.points.text.translation.any():
            above = np.zeros(self.points.ndim)
            above[-2] = -0.6 * RING * self.session.lineage.diameter
            looks = {"size": 7, "color": "yellow", "translation": above}
            self.points.text = {"string": "track_id", **looks}
        self._zoomed()

    def _update_tracks(self, adding: bool = False) -> None:
        session = self.session
        layers = layers_with(self.viewer, "tracks")
        if not adding and self.points is None:  # the layers were deleted, or the viewer closed
            return
        active = self.viewer.layers.selection.active
        if not adding:
            self.outlines.show(self.placement)
        data, options = track_layer_data(session.lineage, self.rows)
        if not len(data):  # a Tracks layer cannot be empty
            remove_layers(self.viewer, "tracks")
        elif layers:
            layers[0].color_by = "track_id"
            layers[0].data = data
            for name, value in options.items():
                setattr(layers[0], name, value)
            layers[0].display_graph = bool(
                options["graph"]
            )  # napari goes on drawing a graph that was emptied
        else:
            metadata = {ROLE: "tracks", PROJECT: session.snapshot}
            self.viewer.add_tracks(
                data,
                name="tracks",
                metadata=metadata,
                tail_length=TAIL,
                tail_width=1,
                opacity=0.7,
                blending="translucent",
                **options,
                **self.placement.options(),
            )
        if not adding:
            self.viewer.layers.selection.active = active

    def mark_selection(self) -> None:
        """Ring the selected cell along its track, and more faintly the cells picked before it."""
        layer = next(iter(layers_with(self.viewer, "selection")), None)
        if layer is None:
            return
        selection = np.array(self.session.selection, int)
        track = self.session.lineage.cells["track_id"]
        along = self.rows[track[self.rows] == track[selection[-1]]] if len(selection) else selection
        rows = np.r_[selection[:-1], along]
        border = np.where(
            np.arange(len(rows))[:, None] < len(selection) - 1, [1, 1, 1, 0.7], [1, 0.6, 0, 1]
        )
        write_points(layer, coordinates(self.session.lineage, rows), border_color=border)

    def ringed(self, count: int) -> list[int]:
        """The last `count` cells that were picked, as the frame in view shows them.

        The ring follows its cell from frame to frame, and so do edits.
        """
        rows = self.session.picked(count)
        cells = self.session.lineage.cells
        times = set(cells["t"][rows].tolist())
        if self.frame in times:
            return rows
        here = np.flatnonzero((cells["t"] == self.frame) & self.session.lineage.present)
        row_of = dict(zip(cells["track_id"][here].tolist(), here.tolist()))
        tracks = cells["track_id"][rows].tolist()
        if len(times) > 1 or not set(tracks) <= set(row_of):
            picked = " and ".join(map(self.session.lineage.describe, rows))
            raise EditError(f"You picked {picked}, not in this frame. Go back, or click again.")
        return [row_of[track] for track in tracks]

    def reveal(self, row: int, zoom: bool = False) -> None:
        """Go to a cell's frame and slice, and centre it."""
        place = coordinates(self.session.lineage, np.array([row]))[0]
        if self.points is None:
            self.refresh()
        self.placement.go_to(self.viewer, np.rint(place[:-2]))
        displayed = np.array(self.viewer.dims.displayed) - self.viewer.dims.ndim
        camera = self.viewer.scene.camera
        camera.center = tuple(self.placement.to_world(place)[displayed])
        if zoom:
            width = self.session.lineage.diameter * abs(self.placement.scale[-1])
            camera.zoom = max(camera.zoom, CLOSE_UP / width)
        self.viewer.layers.selection.active = self.points

    def go_to_frame(self, t: int) -> None:
        self.placement.go_to(self.viewer, [t])

    def _slider_moved(self) -> None:
        if (
            not self.writing
            and self.points is not None
            and not self._span[0]
            <= np.clip(self.frame, *self.session.lineage.frames)
            <= self._span[1]
        ):
            self.refresh()
