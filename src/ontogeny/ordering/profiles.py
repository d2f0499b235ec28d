"""Intensity around the rim or along a line, for every snapshot in order."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage

from ontogeny.errors import InputError
from ontogeny.ordering.band_points import BandPlacer
from ontogeny.ordering.result import Ordering
from ontogeny.ordering.views import registered_stack
from ontogeny.progress import Progress, in_threads, silent
from ontogeny.stack import is_blank


def measure_profiles(
    images: Any,
    ordering: Ordering,
    *,
    line: np.ndarray | None = None,
    line_width: float = 5.0,
    axes: str | None = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Measure intensity in the ordering's `Band`: by default, raw and around each rim.

    Z-stacks are measured on their maximum projection. A blank channel gives missing values.

    Parameters
    ----------
    images : array, dask array or Stack
    ordering : Ordering
    line : ndarray, shape (corners, 2), optional
        (y, x) in pixels of the registered images, in place of the band's own path.
    line_width : float
        In pixels.
    axes : str, optional
        One letter per axis of `images`.
    progress : callable, optional
        Called with (stage, done, total); it may raise `Cancelled`.

    Returns
    -------
    DataFrame
        One row per image, `channel` and `position`, with the `intensity` there. A position is in
        degrees counter-clockwise from the bottom, from -180 to 180; in % of length; or in the
        stack's unit along the line.
    """
    stack = registered_stack(images, ordering, axes=axes)
    band = ordering.corrections.band
    if line is not None:
        band = replace(band, path="line", line=line, line_width=line_width)  # type: ignore[arg-type]
    if band.normalise_to not in (None, *range(stack.size("C"))):
        raise InputError(f"There is no channel {band.normalise_to} to normalise to.")
    placer = BandPlacer(stack, band) if stack.size("Y") > 1 else None
    position = placer.positions if placer else np.arange(stack.size("X")) * 360 / stack.size("X")

    def measure(place: int) -> np.ndarray:
        frame = stack.float_frame(place)
        planes = frame.max(axis=1)
        values = planes[:, 0].copy()
        if placer:
            points, background = placer.place(frame)
            bands = [
                ndimage.map_coordinates(one, points, order=1, mode="nearest") for one in planes
            ]
            values = np.mean(bands, axis=1) - band.subtract_background * background[:, None]
        values[[is_blank(plane) for plane in planes]] = np.nan
        if band.normalise_to is not None:
            values /= values[band.normalise_to].mean() or np.nan
        return values

    values = np.array(list(in_threads(measure, range(len(stack)), "Measuring profiles", progress)))
    rows = ordering.table.iloc[ordering.order]
    rows = rows.filter(["name", "rank", "pseudotime", "time", "outlier", "resolved"])
    where = pd.MultiIndex.from_product(
        [stack.channel_names, position], names=["channel", "position"]
    )
    return rows.merge(where.to_frame(index=False), how="cross").assign(intensity=values.ravel())
