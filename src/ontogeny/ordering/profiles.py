"""Intensity around the rim or along a line, for every snapshot in order."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage

from ontogeny.errors import InputError
from ontogeny.ordering.features import choose_preparation
from ontogeny.ordering.prepare_auto import find_outline
from ontogeny.ordering.result import Ordering
from ontogeny.ordering.settings import OrderSettings
from ontogeny.ordering.thumbnails import make_thumbnail
from ontogeny.ordering.views import registered_stack
from ontogeny.progress import Progress, in_threads, silent

RIM = np.linspace(0.78, 0.98, 8)  # the band that is averaged, as fractions of the way out to the outline
POSITIONS = 120


def measure_profiles(
    images: Any,
    ordering: Ordering,
    *,
    line: np.ndarray | None = None,
    line_width: float = 5.0,
    axes: str | None = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """A tidy table of raw intensity: one row per image, channel and position.

    Without `line`, `position` is the angle around each specimen's own rim in degrees, counter-clockwise from the
    bottom, from -180 to 180. With `line`, (y, x) corners in the registered image, it is the distance along the line.
    Z-stacks are measured on their maximum projection.
    """
    stack = registered_stack(images, ordering, axes=axes)
    position, points = np.arange(POSITIONS) * 360 / POSITIONS - 180 + 180 / POSITIONS, None
    if stack.size("Y") == 1:
        position = np.arange(stack.size("X")) * 360 / stack.size("X")
    elif line is not None:
        position, points = _along(np.asarray(line, float), line_width)
        position = position * stack.spacing.get("X", 1.0)
    sample = [make_thumbnail(stack.float_frame(i), OrderSettings()) for i in range(0, len(stack), len(stack) // 8 + 1)]
    settings = choose_preparation(sample, OrderSettings())

    def measure(place: int) -> np.ndarray:
        frame = stack.float_frame(place)
        if stack.size("Y") == 1:
            return frame[:, 0, 0]
        at = _around(frame, settings, position) if points is None else points
        return np.array([ndimage.map_coordinates(c.max(axis=0), at, order=1, mode="nearest").mean(0) for c in frame])

    values = np.array(list(in_threads(measure, range(len(stack)), "Measuring profiles", progress)))
    rows = ordering.table.iloc[ordering.order].filter(["name", "rank", "pseudotime", "time", "outlier"])
    where = pd.MultiIndex.from_product([stack.channel_names, position], names=["channel", "position"])
    return rows.merge(where.to_frame(index=False), how="cross").assign(intensity=values.ravel())


def _around(frame: np.ndarray, settings: OrderSettings, degrees: np.ndarray) -> np.ndarray:
    """Points (2, across, along) in a band just inside the specimen's outline."""
    mask = find_outline(make_thumbnail(frame, settings), settings)
    middle = (len(mask) - 1) / 2
    direction = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])[:, None]
    rays = middle + direction * np.arange(0, len(mask) * 0.7, 0.5)[:, None]
    reach = 0.5 * ndimage.map_coordinates(mask.astype(float), rays, order=1).sum(axis=0)
    centre = (np.array(frame.shape[2:]) - 1) / 2
    return centre[:, None, None] + direction * RIM[:, None] * reach * max(frame.shape[2:]) / len(mask)


def _along(corners: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray]:
    if corners.ndim != 2 or corners.shape[1] != 2 or not np.ptp(corners, axis=0).any():
        raise InputError("A line needs at least two different (y, x) corners.")
    travelled = np.r_[0, np.cumsum(np.linalg.norm(np.diff(corners, axis=0), axis=1))]
    position = np.linspace(0, travelled[-1], POSITIONS)
    path = np.array([np.interp(position, travelled, coordinate) for coordinate in corners.T])
    dy, dx = np.gradient(path, axis=1)
    normal = np.array([-dx, dy]) / (np.hypot(dy, dx) + 1e-12)
    return position, path[:, None] + normal[:, None] * np.linspace(-width / 2, width / 2, 7)[:, None]
