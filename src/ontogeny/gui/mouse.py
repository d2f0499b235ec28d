"""Ask the user for a click, or for one shape, on the canvas."""

from collections.abc import Callable
from typing import Any

import numpy as np
from qtpy.QtCore import QTimer

from ontogeny.gui.layers import ROLE, remove_layers
from ontogeny.gui.placement import Placement
from ontogeny.gui.session import Session

LEFT_BUTTON = 1
LEAST_DRAG = 4  # screen pixels


def draw_once(
    session: Session, on: Placement, mode: str, prompt: str, then: Callable[[np.ndarray], object]
) -> None:
    """`then` gets the shape's (y, x) corners, in the pixels that `on` places."""
    remove_layers(session.viewer, "drawing")
    layer = session.viewer.add_shapes(
        ndim=2,
        name="drawing",
        metadata={ROLE: "drawing"},
        edge_color="orange",
        face_color="transparent",
        **on.in_plane().options() | {"axis_labels": ("y", "x")},
    )
    layer.mode = mode
    session.say(prompt)

    def finish() -> None:
        if len(layer.data) and layer in session.viewer.layers:
            corners = np.array(layer.data[-1], float)
            remove_layers(session.viewer, "drawing")
            session.attempt(lambda: then(corners))

    def on_data(event: Any) -> None:
        if event.action == "added":
            QTimer.singleShot(0, finish)  # napari is still inside its own mouse handler

    layer.events.data.connect(on_data)


def clicks(event: Any) -> Any:
    """In a mouse callback, `(yield from clicks(event))` is true after a left click with no drag."""
    start = np.array(event.pos)
    button = event.button
    yield
    while event.type == "mouse_move":
        yield
    return button == LEFT_BUTTON and np.abs(np.array(event.pos) - start).max() < LEAST_DRAG
