"""The cells' outlines as a Labels layer, and napari's brush as an edit of the lineage."""

from typing import Any

import numpy as np
from napari.utils.colormaps import CyclicLabelColormap
from qtpy.QtCore import QTimer

from ontogeny.errors import EditError
from ontogeny.figures.colors import track_colors
from ontogeny.gui.layers import ROLE, layers_with, remove_layers
from ontogeny.gui.placement import Placement
from ontogeny.gui.tracking.state import LineageState
from ontogeny.stack import LazyFrames
from ontogeny.tracking.labels import has_masks, tracked_masks

OUTLINES = "outlines"  # the layer's name and role
MOST_COLORS = 60_000
NEW_CELL = (1, 1, 1, 1)  # the colour of a number that no track has


class PaintableFrames(LazyFrames):
    """Frames that are drawn on demand. One that is written to is kept, in `painted`."""

    def __init__(self, frames: LazyFrames) -> None:
        self.painted: dict[int, np.ndarray] = {}
        super().__init__(
            lambda t: self.painted[t] if t in self.painted else frames.read(t),
            frames.shape,
            frames.dtype,
        )

    def __setitem__(self, key: tuple[Any, ...], values: np.ndarray) -> None:
        for t, frame in zip(range(len(self))[key[0]], values, strict=True):
            self.painted.setdefault(t, self.read(t))[key[1:]] = frame


class OutlineLayer:
    def __init__(self, session: LineageState) -> None:
        self.session = session
        self.viewer = session.viewer
        self._colored = np.empty((2, 0))  # the tracks and clones that the colours are of
        session.selected.connect(self._take_selected_label)

    @property
    def layer(self) -> Any:
        return next(iter(layers_with(self.viewer, OUTLINES)), None)

    def show(self, placement: Placement) -> None:
        lineage = self.session.lineage
        if not has_masks(lineage, self.session.masks):
            remove_layers(self.viewer, OUTLINES)
            return
        frames = self._frames()
        tracks, first = np.unique(lineage.cells["track_id"], return_index=True)
        colored = np.array([tracks, lineage.cells["lineage_id"][first]])
        if self.layer is None:
            self._add(frames, placement, _colormap(colored))
        else:
            self.layer.data = frames
            if not np.array_equal(colored, self._colored):
                self.layer.colormap = _colormap(colored)
        self._colored = colored

    def _frames(self) -> PaintableFrames:
        return PaintableFrames(tracked_masks(self.session.lineage, self.session.masks).data)

    def _add(self, frames: PaintableFrames, placement: Placement, colormap: Any) -> None:
        looks = {"colormap": colormap, "opacity": 1, **placement.options()}
        layer = self.viewer.add_labels(frames, name=OUTLINES, metadata={ROLE: OUTLINES}, **looks)
        layer.contour = 1
        layer.brush_size = max(1, round(self.session.lineage.diameter / 4))
        # napari is still inside its own mouse handler when it says that a stroke has ended.
        layer.events.paint.connect(lambda _: QTimer.singleShot(0, self._commit))
        for key, direction in (("Control-Z", -1), ("Control-Shift-Z", 1)):
            layer.bind_key(key, self._history_step(direction), overwrite=True)

    def _history_step(self, direction: int) -> Any:
        return lambda _: self.session.attempt(lambda: self.session.step_history(direction))

    def start_painting(self) -> None:
        self.session.picked(1)
        if self.layer is None:
            raise EditError("These cells have no outlines: they came from a table of centres.")
        self._take_selected_label()
        self.layer.visible = True
        self.viewer.layers.selection.active = self.layer
        self.layer.mode = "paint"
        self.session.say("Paint the selected cell, or erase. Then pick the layer 'cells' again.")

    def _take_selected_label(self) -> None:
        if self.layer is not None and self.session.selection:
            track = self.session.lineage.cells["track_id"][self.session.selection[-1]]
            self.layer.selected_label = int(track)

    def _commit(self) -> None:
        if self.layer is None or not self.layer.data.painted:
            return
        painted = dict(self.layer.data.painted)
        self.layer.data.painted.clear()

        def redraw(edits: Any) -> list[int]:
            with edits.gesture("Paint"):
                return [row for t, labels in painted.items() for row in edits.redraw(t, labels)]

        if not self.session.attempt(lambda: self.session.edit(redraw)):
            self.layer.refresh()  # back to what the lineage holds
        elif self.layer is not None:  # at once, as the next stroke must start from this one
            self.layer.data = self._frames()


def _colormap(colored: np.ndarray) -> CyclicLabelColormap:
    """One turn of the cycle holds every track. A direct colormap takes seconds to compile."""
    tracks, clones = colored[:, colored[0] > 0]
    count = min(tracks.max(initial=0) + 1, MOST_COLORS)
    colors = np.full((count + 1, 4), NEW_CELL, np.float32)
    colors[0] = 0
    colors[(tracks - 1) % count + 1] = track_colors(clones, tracks)
    return CyclicLabelColormap(colors=colors)
