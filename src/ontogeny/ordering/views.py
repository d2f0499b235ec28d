"""Lazy stacks seen through an ordering: registered, average and variability."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ontogeny.errors import InputError
from ontogeny.ordering.prepare.slides import with_cuts
from ontogeny.ordering.result import Ordering
from ontogeny.ordering.transforms import register_frame, restore_type
from ontogeny.ordering.window import Window
from ontogeny.stack import Cut, LazyFrames, Stack, as_stack

CUT_COLUMNS = ["source_y", "source_x", "cut_size", "cut_by_edge", "cut_number"]


def registered_stack(
    images: Any, ordering: Ordering, *, axes: str | None = None, labels: bool = False
) -> Stack:
    """The images registered and in order, at their raw resolution.

    Parameters
    ----------
    images : array, dask array or Stack
        Those that were ordered, or any other stack of the same snapshots.
    ordering : Ordering
    axes : str, optional
        One letter per axis of `images`.
    labels : bool
        Take each pixel's nearest neighbour, as masks need.

    Returns
    -------
    Stack
        Lazy, and without the excluded images.
    """
    stack = snapshots_of(images, ordering, axes)
    order = ordering.order
    table = ordering.table

    def read(place: int) -> np.ndarray:
        image = int(order[place])
        return register_frame(stack.frame(image), table.iloc[image], labels=labels)

    return replace(_view(stack, read, len(order)), names=tuple(table["name"].iloc[order]))


def snapshots_of(images: Any, ordering: Ordering, axes: str | None = None) -> Stack:
    """The images as they were ordered: cut apart, if they were."""
    stack = as_stack(images, "N", axes)
    table = ordering.table
    if "cut_size" in table and not stack.cuts:
        image = pd.Index(stack.image_names).get_indexer(table["source"])
        places = table[CUT_COLUMNS].itertuples(index=False)
        if (image >= 0).all():
            stack = with_cuts(stack, tuple(Cut(at, *place) for at, place in zip(image, places)))
    if len(stack) != len(ordering):
        raise InputError(
            f"The ordering is of {len(ordering)} snapshots, but this stack has {len(stack)}."
        )
    return stack


def average_stack(images: Any, ordering: Ordering, *, axes: str | None = None) -> Stack:
    """The average trajectory: a Gaussian window over ranks (Dsilva et al., equation 18).

    Outliers are left out, and so is a channel in each image where it is blank.

    Parameters
    ----------
    images : array, dask array or Stack
    ordering : Ordering
        Its setting `smoothing` is the window's width.
    axes : str, optional
        One letter per axis of `images`.

    Returns
    -------
    Stack
        Lazy, with the shape and type of `registered_stack`.
    """
    stack = registered_stack(images, ordering, axes=axes)
    window = Window(stack, ordering)
    return _view(stack, lambda place: restore_type(window.mean(place), stack.dtype), len(stack))


def variability_stack(images: Any, ordering: Ordering, *, axes: str | None = None) -> Stack:
    """The standard deviation in the window of `average_stack`.

    Parameters
    ----------
    images : array, dask array or Stack
    ordering : Ordering
    axes : str, optional
        One letter per axis of `images`.

    Returns
    -------
    Stack
        Lazy, of float32, in the camera's units.
    """
    stack = registered_stack(images, ordering, axes=axes)
    return _view(stack, Window(stack, ordering).deviation, len(stack), np.float32)


def _view(stack: Stack, read: Callable[[int], np.ndarray], count: int, dtype: Any = None) -> Stack:
    axes = "".join(axis for axis in "CZYX" if axis in stack.axes)
    shape = [stack.size(axis) for axis in axes]
    data = LazyFrames(lambda at: read(at).reshape(shape), (count, *shape), dtype or stack.dtype)
    spacing = {axis: step for axis, step in stack.spacing.items() if axis != "T"}
    return Stack(
        data, "N" + axes, spacing, stack.unit, channels=stack.channels, colors=stack.colors
    )
