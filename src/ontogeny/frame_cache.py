"""Keep the frames that were read last, for several threads, in bounded memory."""

import tempfile
import threading
from collections import OrderedDict
from collections.abc import Callable
from functools import cache
from typing import Generic, TypeVar

import numpy as np

Frame = TypeVar("Frame")


class FrameCache(Generic[Frame]):
    """Like `functools.lru_cache`, but a thread waits for a frame that another is already making."""

    def __init__(self, make: Callable[[int], Frame], capacity: int) -> None:
        self._make = make
        self._capacity = capacity
        self._lock = threading.Lock()
        self._entries: OrderedDict[int, tuple[threading.Lock, Callable[[], Frame]]] = OrderedDict()

    def __call__(self, index: int) -> Frame:
        with self._lock:
            if index not in self._entries:
                make = self._make
                self._entries[index] = (threading.Lock(), cache(lambda: make(index)))
            self._entries.move_to_end(index)
            making, frame = self._entries[index]
            if len(self._entries) > self._capacity:
                self._entries.popitem(last=False)
        with making:
            return frame()


def on_disk(pixels: np.ndarray) -> np.ndarray:
    """A copy in a temporary file, which goes when the array does."""
    with tempfile.TemporaryFile() as file:
        pixels.tofile(file)
        return np.memmap(file, pixels.dtype, "r", shape=pixels.shape)
