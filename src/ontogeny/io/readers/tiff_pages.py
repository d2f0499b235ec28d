"""Single pages of a TIFF."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np


def is_whole(page: Any) -> bool:
    """Whether a page's pixels are all in its file."""
    if page is None or not page.dataoffsets or not any(page.dataoffsets):
        return False
    return bool(page.dataoffsets[-1] + page.databytecounts[-1] <= page.parent.filehandle.size)


@contextmanager
def opened(page: Any) -> Iterator[None]:
    """A file is open only while it is read, so that it can be moved or replaced."""
    handle = page.parent.filehandle
    was_closed = handle.closed
    handle.open()
    try:
        yield
    finally:
        if was_closed:
            handle.close()


def read_page(page: Any, lock: threading.Lock) -> np.ndarray:
    with lock, opened(page):
        return page.asarray()
