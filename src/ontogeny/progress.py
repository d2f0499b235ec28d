"""Progress reports and cancellation, through one callback."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[str, int, int], None]
"""Called with (stage, steps done, steps in all). It cancels the work by raising `Cancelled`."""

THREADS = min(8, os.cpu_count() or 1)


def silent(stage: str, done: int, total: int) -> None:
    """Report nowhere."""


def use_one_thread() -> None:
    """For a process that shares the cores with others like it."""
    import cv2

    global THREADS
    THREADS = 1
    cv2.setNumThreads(1)
    threadpool_limits(1, "blas")


def steps(items: Sequence[Item], stage: str, progress: Progress) -> Iterator[Item]:
    """Yield the items, with a report before each and after the last."""
    for done, item in enumerate(items):
        progress(stage, done, len(items))
        yield item
    progress(stage, len(items), len(items))


def in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], stage: str, progress: Progress
) -> Iterator[Result]:
    """Yield `work(item)` in order, on all cores.

    Only a few items are in flight, so large inputs stream.
    """
    if THREADS == 1:
        yield from map(work, steps(items, stage, progress))
        return
    pending: deque[Future[Result]] = deque()
    # Each thread has a core, so a matrix product must not start threads of its own.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(THREADS) as pool:
        for item in steps(items, stage, progress):
            pending.append(pool.submit(work, item))
            if len(pending) > THREADS + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
