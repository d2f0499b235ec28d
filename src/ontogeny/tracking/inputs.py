"""Check what a tracking run is given, and settle its axes."""

from typing import Any

import numpy as np
import pandas as pd

from ontogeny.errors import InputError
from ontogeny.lineage.columns import numeric_columns, standard_columns
from ontogeny.stack import Stack, as_stack


def as_movie(images: Any, axes: str | None) -> Stack:
    stack = as_stack(images, "T", axes)
    if "Y" not in stack.axes or min(stack.frame_shape[2:]) < 4:
        raise InputError(f"With axes {stack.axes}, each frame is under 4 pixels across. Check the axes.")
    if "T" not in stack.axes:
        raise InputError(f"This is one image (axes {stack.axes}). Open a time-lapse, or name its time axis T.")
    return stack


def as_masks(masks: Any, movie: Stack | None, axes: str | None = None) -> Stack:
    """Masks have no channels, so where nothing else says, a fourth axis is Z."""
    own = axes if movie is None else None
    if not own and getattr(masks, "guessed", not isinstance(masks, Stack)):
        own = {3: "TYX", 4: "TZYX"}.get(len(np.shape(masks.data if isinstance(masks, Stack) else masks)))
    return as_movie(masks, own)


def click_rows(examples: pd.DataFrame | None, movie: Stack) -> np.ndarray | None:
    """Rows of (t, z, y, x, is a cell)."""
    if examples is None or examples.empty:
        return None
    table = standard_columns(examples)
    clicks = numeric_columns(table.assign(z=table.get("z", 0), is_cell=table.get("is_cell", 1)), [*"tzyx", "is_cell"])
    if (clicks[:, :4] < -0.5).any() or (clicks[:, :4] > np.array([len(movie), *movie.frame_shape[1:]]) - 0.5).any():
        raise InputError("An example lies outside the movie. Delete it, or give positions in pixels and t from 0.")
    return clicks
