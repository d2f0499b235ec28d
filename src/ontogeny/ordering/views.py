"""Lazy stacks seen through an ordering: registered, average and variability."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from ontogeny.errors import InputError
from ontogeny.ordering.result import Ordering
from ontogeny.ordering.transforms import register_frame, restore_type
from ontogeny.stack import LazyFrames, Stack, as_stack

CACHE_BYTES = 2**28
WINDOW_SIGMAS = 3


def registered_stack(images: Any, ordering: Ordering, *, axes: str | None = None, labels: bool = False) -> Stack:
    """The images registered and in order, at raw resolution. Any stack of the same snapshots will do."""
    stack, order, table = _matching(images, ordering, axes), ordering.order, ordering.table

    def read(place: int) -> np.ndarray:
        return register_frame(stack.frame(int(order[place])), table.iloc[order[place]], labels=labels)

    return replace(_view(stack, read, len(order)), names=tuple(table["name"].iloc[order]))


def average_stack(images: Any, ordering: Ordering, *, axes: str | None = None) -> Stack:
    """The average trajectory: a Gaussian window over ranks (Dsilva et al., equation 18). Outliers are left out."""
    window = _Window(registered_stack(images, ordering, axes=axes), ordering)
    stack = window.registered
    return _view(stack, lambda place: restore_type(window.mean(place), stack.data.dtype), len(stack))


def variability_stack(images: Any, ordering: Ordering, *, axes: str | None = None) -> Stack:
    """The standard deviation in the same window."""
    window = _Window(registered_stack(images, ordering, axes=axes), ordering)
    return _view(window.registered, window.deviation, len(window.registered), np.float32)


def window_weights(ordering: Ordering, place: int, *, leave_out: bool = False) -> dict[int, float]:
    """The places in the ordered stack that are averaged for `place`, with weights that sum to 1."""
    sound = np.flatnonzero(~ordering.table["outlier"].to_numpy()[ordering.order])
    sound = sound if len(sound) > 1 else np.arange(len(ordering.order))
    sound = sound[sound != place] if leave_out else sound
    exponent = np.square((sound - place) / ordering.settings.smoothing)
    near = exponent - exponent.min() <= WINDOW_SIGMAS**2
    weights = np.exp(exponent.min() - exponent[near])
    return dict(zip(sound[near].tolist(), (weights / weights.sum()).tolist()))


class _Window:
    def __init__(self, registered: Stack, ordering: Ordering) -> None:
        self.registered, self.ordering = registered, ordering
        held = min(64, CACHE_BYTES // (4 * int(np.prod(registered.frame_shape))))
        self.frame = lru_cache(held)(registered.float_frame)

    def mean(self, place: int) -> np.ndarray:
        return np.asarray(sum(w * self.frame(other) for other, w in window_weights(self.ordering, place).items()))

    def deviation(self, place: int) -> np.ndarray:
        mean, weights = self.mean(place), window_weights(self.ordering, place)
        return np.sqrt(sum(w * np.square(self.frame(other) - mean) for other, w in weights.items()))


def _matching(images: Any, ordering: Ordering, axes: str | None) -> Stack:
    stack = as_stack(images, "N", axes)
    if len(stack) != len(ordering):
        raise InputError(f"The ordering is of {len(ordering)} snapshots, but this stack has {len(stack)}.")
    return stack


def _view(stack: Stack, read: Callable[[int], np.ndarray], count: int, dtype: Any = None) -> Stack:
    axes = [axis for axis in "CZYX" if axis in stack.axes]
    shape = [stack.size(axis) for axis in axes]
    data = LazyFrames(lambda place: read(place).reshape(shape), (count, *shape), dtype or stack.dtype)
    spacing = {axis: step for axis, step in stack.spacing.items() if axis != "T"}
    return Stack(data, "N" + "".join(axes), spacing, stack.unit, channels=stack.channels, colors=stack.colors)
