"""Ask the user for a click, or for one shape, on the canvas."""

from collections.abc import Callable
from typing import Any

import numpy as np
from qtpy.QtCore import QTimer

from ontogeny.gui.layers import ROLE, remove_layers
from ontogeny.gui.session import Session
from ontogeny.gui.source import (
    Source,
)


def draw_once(session: Session, source: Source, mode: str, prompt: str, then: Callable[[np.ndarray], object]) -> None:
    """`then` gets the shape's (y, x) corners in the images' pixels."""
    remove_layers(session.viewer, "drawing")
    placement = {name: values[-2:] for name, values in source.placement.items()}
    layer = session.viewer.add_shapes(
        ndim=2, name="drawing", metadata={ROLE: "drawing"}, edge_color="orange", face_color="transparent", **placement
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
    """For a napari mouse callback: `if (yield from clicks(event))` is true after a left click that is no drag."""
    start, button = np.array(event.pos), event.button
    yield
    while event.type == "mouse_move":
        yield
    return button == 1 and np.abs(np.array(event.pos) - start).max() < 4
