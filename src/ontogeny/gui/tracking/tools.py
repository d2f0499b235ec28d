"""napari's own point tools, clicks and keys on the layer of cells, as edits of the lineage."""

from typing import Any

import numpy as np
from qtpy.QtCore import QTimer

from ontogeny.errors import EditError
from ontogeny.gui.mouse import clicks
from ontogeny.gui.tracking.canvas import Canvas
from ontogeny.gui.tracking.gestures import GESTURES
from ontogeny.gui.tracking.layer_data import coordinates
from ontogeny.lineage.edits import Edits

TITLES = {"added": "Add cells", "changed": "Move cells", "removed": "Delete cells"}


class Tools:
    def __init__(self, canvas: Canvas) -> None:
        self.canvas = canvas
        self.session = canvas.session
        canvas.cells_added.connect(self.attach)

    def attach(self, layer: Any) -> None:
        session = self.session
        layer.events.data.connect(self._points_edited)
        layer.selected_data.events.items_changed.connect(self._points_selected)
        layer.mouse_drag_callbacks.append(self._on_press)
        keys = {gesture.key: gesture.act for gesture in GESTURES if gesture.key}
        keys |= {
            "Control-Z": lambda _: session.step_history(-1),
            "Control-Shift-Z": lambda _: session.step_history(1),
        }
        keys["Control-V"] = lambda _: session.refuse(
            "Cells cannot be pasted. Add them with the + tool."
        )
        for key, act in keys.items():
            layer.bind_key(
                key, lambda _, act=act: session.attempt(lambda: act(self.canvas)), overwrite=True
            )

    def _points_selected(self, *_: object) -> None:
        canvas = self.canvas
        chosen = self.canvas.held
        if (
            not canvas.writing
            and 0 < len(chosen) <= 3
            and len(canvas.points.data) == len(canvas.rows)
        ):
            self.session.select(*chosen.tolist())

    def _points_edited(self, event: Any) -> None:
        if self.canvas.writing or event.action not in TITLES:
            return
        data = np.array(event.value)
        rows = self.canvas.rows
        indices = list(event.data_indices)

        def apply(edits: Edits) -> list[int]:
            with edits.gesture(TITLES[event.action]):
                return _as_edits(edits, rows, data, indices if event.action == "removed" else None)

        def commit() -> None:
            if not self.session.attempt(lambda: self.session.select(*self.session.edit(apply))):
                self.canvas.refresh()  # the layer goes back to what the lineage holds

        QTimer.singleShot(0, commit)  # napari is still inside its own mouse handler

    def _on_press(self, layer: Any, event: Any) -> Any:
        if layer.mode == "pan_zoom" and (yield from clicks(event)):
            t, *position = layer.world_to_data(event.position)
            self.session.attempt(lambda: self._clicked(round(t), np.array(position)))

    def _clicked(self, t: int, position: np.ndarray) -> None:
        session = self.session
        canvas = self.canvas
        if canvas.following:
            (row,) = session.picked(1)
            session.select(session.edit(lambda edits: edits.follow(row, t, position)))
            canvas.go_to_frame(t + canvas.following)
        elif (found := session.lineage.cell_at(t, position)) is not None:
            session.select(found)


def _as_edits(
    edits: Edits, rows: np.ndarray, data: np.ndarray, removed: list[int] | None
) -> list[int]:
    """Make the lineage agree with the layer's data. Returns the cells that were added or moved."""
    if removed is not None:
        for row in rows[removed]:
            edits.delete(int(row))
        return []
    if len(data) < len(rows):
        raise EditError("Delete cells with the layer's own tool.")
    moved = np.flatnonzero((data[: len(rows)] != coordinates(edits.lineage, rows)).any(axis=1))
    for index in moved:
        edits.move(int(rows[index]), data[index, 1:])
    return rows[moved].tolist() + [
        edits.add(round(point[0]), point[1:]) for point in data[len(rows) :]
    ]
