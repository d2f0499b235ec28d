"""One image over its neighbours' average, to be turned by dragging."""

from typing import Any

import cv2
import numpy as np
from qtpy.QtCore import Qt, Signal

from ontogeny.gui.pictures import Picture

LEAST_TURN = 0.5  # degrees


class Turner(Picture):
    turned = Signal(float)  # degrees counter-clockwise, when the mouse is let go

    def __init__(self) -> None:
        super().__init__()
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        self._planes: tuple[np.ndarray, np.ndarray] | None = None
        self._grabbed_at = 0.0

    def compare(self, image: np.ndarray, average: np.ndarray) -> None:
        """Both are RGB. The image shows in magenta and the average in green; together, white."""
        self._planes = image.max(axis=2), average.max(axis=2)
        self._show_turned(0)

    def _show_turned(self, degrees: float) -> None:
        if self._planes is not None:
            image, average = self._planes
            middle = ((np.array(image.shape[::-1]) - 1) / 2).tolist()
            turn = cv2.getRotationMatrix2D(middle, degrees, 1)
            image = cv2.warpAffine(image, turn, image.shape[::-1])
            self.show_rgb(np.dstack([image, average, image]))

    def _bearing(self, event: Any) -> float:
        offset = event.position().toPoint() - self.rect().center()
        return float(np.degrees(np.arctan2(-offset.y(), offset.x())))

    def mousePressEvent(self, event: Any) -> None:
        self._grabbed_at = self._bearing(event)

    def mouseMoveEvent(self, event: Any) -> None:
        self._show_turned(self._bearing(event) - self._grabbed_at)

    def mouseReleaseEvent(self, event: Any) -> None:
        degrees = self._bearing(event) - self._grabbed_at
        if self._planes is not None and abs(degrees) > LEAST_TURN:
            self.turned.emit(degrees)
