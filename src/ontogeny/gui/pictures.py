"""Pictures that fill their space, and that are made in the background."""

import queue
import threading
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from qtpy.QtCore import QObject, Qt, QTimer, Signal
from qtpy.QtGui import QImage, QPixmap
from qtpy.QtWidgets import QLabel, QSizePolicy

from ontogeny.errors import InputError

MOST_KEPT = 2000


def as_pixmap(rgb: np.ndarray) -> QPixmap:
    rgb = np.ascontiguousarray(rgb)
    height, width, _ = rgb.shape
    image = QImage(rgb.data, width, height, rgb.strides[0], QImage.Format.Format_RGB888)
    return QPixmap.fromImage(image.copy())


class Picture(QLabel):
    """An RGB image, as large as fits."""

    def __init__(self) -> None:
        super().__init__(alignment=Qt.AlignmentFlag.AlignCenter)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._whole = QPixmap()

    def show_rgb(self, rgb: np.ndarray | None) -> None:
        self._whole = QPixmap() if rgb is None else as_pixmap(rgb)
        self.resizeEvent(None)

    def resizeEvent(self, event: Any) -> None:
        if self._whole.isNull():
            self.clear()
            return
        ratio = self.devicePixelRatioF()
        modes = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
        fitted = self._whole.scaled(self.size() * ratio, *modes)
        fitted.setDevicePixelRatio(ratio)
        self.setPixmap(fitted)


class PictureStore(QObject):
    """Pictures by key, made in a thread, the most recently wanted first."""

    arrived = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._ready: dict[Hashable, np.ndarray] = {}
        self._wanted: queue.LifoQueue[Any] = queue.LifoQueue()
        self._news = threading.Event()
        self._maker: threading.Thread | None = None
        QTimer(self, interval=80, timeout=self._announce).start()

    def clear(self) -> None:
        self._ready = {}  # a new one, as the thread may still fill the old

    def get(self, key: Hashable, make: Callable[[], np.ndarray]) -> np.ndarray | None:
        """None until it is ready."""
        if key not in self._ready:
            for old in list(self._ready)[:-MOST_KEPT]:
                del self._ready[old]
            self._wanted.put((self._ready, key, make))
            if self._maker is None or not self._maker.is_alive():
                self._maker = threading.Thread(target=_make_all, args=(self._wanted, self._news))
                self._maker.daemon = True
                self._maker.start()
        return self._ready.get(key)

    def _announce(self) -> None:
        if self._news.is_set():
            self._news.clear()
            self.arrived.emit()


def _make_all(wanted: queue.LifoQueue[Any], news: threading.Event) -> None:
    while True:
        try:
            ready, key, make = wanted.get(timeout=1)
        except queue.Empty:
            return
        if key not in ready:
            try:
                ready[key] = make()
            except InputError:  # the file has gone; the canvas says so
                ready[key] = np.zeros((8, 8, 3), np.uint8)
            news.set()
