"""The Points and Tracks layers as a view of the lineage."""

from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtCore import QTimer

import ontogeny
from ontogeny.gui.layers import ROLE, current_frame, go_to, layers_with, remove_layers, show_images, write_points
from ontogeny.gui.runner import at_once, breathe
from ontogeny.gui.tracking.layer_data import LINEAGE, coordinates, placement_of, point_layer_data, track_layer_data
from ontogeny.gui.tracking.tools import Tools

if TYPE_CHECKING:
    from ontogeny.gui.tracking.session import TrackSession

WHOLE = 20_000  # a larger lineage is shown a window of frames at a time, as napari redraws a layer whole
WINDOW = 5_000
TAIL = 15


class Canvas:
    def __init__(self, session: "TrackSession") -> None:
        self.session, self.viewer = session, session.viewer
        self.rows = np.empty(0, int)  # the cell behind each point
        self.following = 0  # while clicks follow a cell: 1 forwards, -1 backwards
        self._span, self.writing = (-np.inf, np.inf), False
        self._thick = False  # whether we widened the slice that napari shows
        self._tools = Tools(self)
        self._tracks_soon = QTimer(session, singleShot=True, interval=150, timeout=self._update_tracks)
        self.viewer.dims.events.point.connect(self._slider_moved)

    @property
    def points(self) -> Any:
        return next(iter(layers_with(self.viewer, "cells")), None)

    @property
    def held(self) -> np.ndarray:
        """The cells that napari's select tool has picked."""
        return self.rows[
            [at for at in self.points.selected_data if at < len(self.rows)] if self.points is not None else []
        ]

    @property
    def placement(self) -> dict[str, Any]:
        source, lineage = self.session.source, self.session.lineage
        return (
            source.placement if source is not None and len(source.scale) == lineage.ndim + 1 else placement_of(lineage)
        )

    @property
    def frame(self) -> int:
        return current_frame(self.viewer, self.placement["scale"], self.placement["translate"])

    def refresh(self) -> None:
        at_once(self.show())

    async def show(self) -> None:
        """Bring the layers up to date, and add any that are missing. Tracks follow a moment later."""
        missing = self.points is None or self.points.ndim != self.session.lineage.ndim + 1
        if missing:
            await self._add_other_layers()
        # Nothing is awaited from here on: `rows` must match the layer, or an edit would hit other cells.
        held_rows, drawn, self.rows = self.held, self.rows, self._rows_in_view()
        data, options = point_layer_data(self.session.lineage, self.rows)
        self.writing = True
        try:
            if self.points is None:
                self._add_points(data, options)
            else:
                write_points(self.points, data, **options)
                if self.points.mode == "select":  # a point that was dragged stays in hand
                    self.points.selected_data = set(np.flatnonzero(np.isin(self.rows, held_rows)).tolist())
        finally:
            self.writing = False
        if not (missing and np.array_equal(drawn, self.rows)):  # or else the tracks were just drawn
            self._tracks_soon.start()
        self.mark_selection()

    def _rows_in_view(self) -> np.ndarray:
        lineage, shown = self.session.lineage, np.flatnonzero(self.session.shown())
        self._span = (-np.inf, np.inf)
        if len(shown) > WHOLE:
            t, now = lineage.cells["t"][shown], int(np.clip(self.frame, *lineage.frames))
            reach = int(np.clip(WINDOW * (np.ptp(lineage.frames) + 1) / len(shown) / 2, 1, 100))
            shown, self._span = shown[np.abs(t - now) <= reach], (now - reach // 2, now + reach)
        return shown

    def to_front(self) -> None:
        """Show the result above any images that were opened since."""
        for role in ("tracked masks", "tracks", "selection", "cells"):
            for layer in layers_with(self.viewer, role):
                layer.visible = True
                self.viewer.layers.move(self.viewer.layers.index(layer), len(self.viewer.layers))
        self.viewer.layers.selection.active = self.points

    def clear(self) -> None:
        self.following = 0
        if self._thick:  # it would fall on the time axis of a 2D movie
            self._thick, self.viewer.dims.thickness = False, (0,) * self.viewer.dims.ndim
        for role in ("cells", "tracks", "selection", "tracked masks", "field"):
            remove_layers(self.viewer, role)

    @property
    def _point_placement(self) -> dict[str, Any]:
        ndim = self.session.lineage.ndim
        return {"ndim": ndim + 1, **self.placement} | ({"projection_mode": "all"} if ndim == 3 else {})

    async def _add_other_layers(self) -> None:
        """All that lie under the cells. A click between two of them may add every one itself."""
        self.clear()
        self.rows = self._rows_in_view()
        lineage, session = self.session.lineage, self.session
        if session.source is None:  # something must give the slider its range
            blank = np.broadcast_to(
                np.uint8(0), (lineage.frames[1] + 1, *np.minimum(lineage.extent[-lineage.ndim :], 2048))
            )
            self.viewer.add_image(
                blank,
                name="field",
                metadata={ROLE: "field"},
                contrast_limits=(0, 1),
                rgb=False,
                blending="additive",
                **self.placement,
            )
        await breathe()
        self._update_tracks(adding=True)
        await breathe()
        if self.points is not None:
            return
        self.viewer.add_points(
            name="selection",
            metadata={ROLE: "selection"},
            size=1.3 * lineage.diameter,
            face_color="transparent",
            border_width=0.08,
            **self._point_placement,
        )
        await breathe()

    def _add_points(self, data: np.ndarray, options: dict[str, Any]) -> None:
        lineage, session = self.session.lineage, self.session
        metadata = {ROLE: "cells", LINEAGE: lambda: session.lineage}
        layer = self.viewer.add_points(
            data,
            name="cells",
            metadata=metadata,
            size=0.4 * lineage.diameter,
            border_width=0.15,
            **self._point_placement,
            **options if len(data) else {},
        )
        if lineage.ndim == 3:  # show a cell in every slice that it reaches
            depth = lineage.diameter * self.placement["scale"][-1]
            self._thick, self.viewer.dims.thickness = True, (0,) * (self.viewer.dims.ndim - 3) + (depth, 0, 0)
        self._tools.attach(layer)

    def _update_tracks(self, adding: bool = False) -> None:
        session, layers = self.session, layers_with(self.viewer, "tracks")
        if not adding and self.points is None:  # the layers were deleted, or the viewer closed
            return
        active = self.viewer.layers.selection.active
        if session.masks is not None and session.source is not None:
            labels = session.source._replace(
                name="tracked masks", stack=ontogeny.tracked_masks(session.lineage, session.masks)
            )
            at_once(show_images(self.viewer, labels, "tracked masks", labels=True, opacity=0.35))
        else:
            remove_layers(self.viewer, "tracked masks")
        data, options = track_layer_data(session.lineage, self.rows)
        if not len(data):  # a Tracks layer cannot be empty
            remove_layers(self.viewer, "tracks")
        elif layers:
            layers[0].color_by = "track_id"
            layers[0].data = data
            for name, value in options.items():
                setattr(layers[0], name, value)
            layers[0].display_graph = bool(options["graph"])  # napari goes on drawing a graph that was emptied
        else:
            metadata = {ROLE: "tracks", LINEAGE: lambda: session.lineage}
            self.viewer.add_tracks(
                data,
                name="tracks",
                metadata=metadata,
                tail_length=TAIL,
                blending="translucent",
                **options,
                **self.placement,
            )
        if not adding:
            self.viewer.layers.selection.active = active

    def mark_selection(self) -> None:
        """Ring the selected cell along its track, and more faintly the cells picked before it."""
        layer = next(iter(layers_with(self.viewer, "selection")), None)
        if layer is None:
            return
        selection, track = np.array(self.session.selection, int), self.session.lineage.cells["track_id"]
        along = self.rows[track[self.rows] == track[selection[-1]]] if len(selection) else selection
        rows = np.r_[selection[:-1], along]
        border = np.where(np.arange(len(rows))[:, None] < len(selection) - 1, [1, 1, 1, 0.7], [1, 0.6, 0, 1])
        write_points(layer, coordinates(self.session.lineage, rows), border_color=border)

    def reveal(self, row: int, zoom: bool = False) -> None:
        """Go to a cell's frame and slice, and centre it."""
        place, scale, translate = (
            coordinates(self.session.lineage, np.array([row]))[0],
            self.placement["scale"],
            self.placement["translate"],
        )
        if self.points is None:
            self.refresh()
        go_to(self.viewer, scale, translate, np.rint(place[:-2]))
        camera = self.viewer.scene.camera
        camera.center = tuple((place * scale + translate)[np.array(self.viewer.dims.displayed) - self.viewer.dims.ndim])
        if zoom:
            camera.zoom = max(camera.zoom, 36 / (self.session.lineage.diameter * scale[-1]))
        self.viewer.layers.selection.active = self.points

    def step(self, frames: int, start: int) -> None:
        go_to(self.viewer, self.placement["scale"], self.placement["translate"], [start + frames])

    def _slider_moved(self) -> None:
        if (
            not self.writing
            and self.points is not None
            and not self._span[0] <= np.clip(self.frame, *self.session.lineage.frames) <= self._span[1]
        ):
            self.refresh()
