"""Check what a tracking run is given, and settle its axes."""

from typing import Any

import numpy as np
import pandas as pd

from ontogeny.errors import InputError
from ontogeny.lineage.columns import numeric_columns, standard_columns
from ontogeny.stack import Stack, as_stack

TRUTH_VALUES = {"true": 1, "yes": 1, "false": 0, "no": 0}


def as_movie(images: Any, axes: str | None) -> Stack:
    stack = as_stack(images, "T", axes)
    if "Y" not in stack.axes or min(stack.frame_shape[2:]) < 4:
        raise InputError(
            f"With axes {stack.axes}, each frame is under 4 pixels across. Check the axes."
        )
    if "T" not in stack.axes:
        raise InputError(
            f"This is one image (axes {stack.axes}). Open a time-lapse, or name its time axis T."
        )
    return stack


def as_masks(masks: Any, movie: Stack | None, axes: str | None = None) -> Stack:
    """Masks have no channels, so where nothing else says, a fourth axis is Z."""
    if isinstance(masks, Stack) and masks.palette_indices is not None:
        masks = masks.palette_indices()
    own_axes = axes if movie is None else None
    is_unlabelled = not isinstance(masks, Stack) or masks.guessed
    if not own_axes and is_unlabelled:
        shape = np.shape(masks.data if isinstance(masks, Stack) else masks)
        own_axes = {3: "TYX", 4: "TZYX"}.get(len(shape))
    return as_movie(masks, own_axes)


def with_truth_values(examples: pd.DataFrame) -> pd.DataFrame:
    """Example clicks whose `is_cell` is 1 or 0, however it was spelled."""
    table = standard_columns(examples)
    given = table.get("is_cell", pd.Series(1, table.index))
    spelled = given.astype(str).str.lower().map(TRUTH_VALUES)
    return table.assign(is_cell=spelled.where(spelled.notna(), given))


def click_rows(examples: pd.DataFrame | None, movie: Stack) -> np.ndarray:
    """Rows of (t, z, y, x, is a cell)."""
    if examples is None or examples.empty:
        return np.empty((0, 5))
    table = with_truth_values(examples)
    clicks = numeric_columns(table.assign(z=table.get("z", 0)), [*"tzyx", "is_cell"])
    extent = np.array([len(movie), *movie.frame_shape[1:]])
    if (clicks[:, :4] < -0.5).any() or (clicks[:, :4] > extent - 0.5).any():
        raise InputError(
            "An example lies outside the movie. "
            "Delete it, or give positions in pixels and t from 0."
        )
    return clicks
