"""Frames as colour pictures, and movies of them with a scale bar and a clock."""

from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np
import pandas as pd
from matplotlib import font_manager
from matplotlib.colors import is_color_like, to_rgb
from PIL import Image, ImageDraw, ImageFont

from ontogeny.figures.colors import id_colors
from ontogeny.lineage.model import Calibration
from ontogeny.progress import Progress, silent, steps
from ontogeny.stack import Stack

CHANNEL_COLORS = ("#ff00ff", "#00ff00", "#00b0ff", "#ffff00", "#ff0000", "#0000ff")
PURE = {"gray": "#ffffff", "grey": "#ffffff", "green": "#00ff00"}
MOVIE_WIDTH = (480, 1600)
TRAIL = 8  # frames


def channel_colors(stack: Stack) -> list[str]:
    """The stack's own colours, as #rrggbb or a name; or ours."""
    count = stack.size("C")
    if len(stack.colors) == count and all(map(is_color_like, stack.colors)):
        return [PURE.get(color, color) for color in stack.colors]
    return ["#ffffff"] if count == 1 else [CHANNEL_COLORS[channel % len(CHANNEL_COLORS)] for channel in range(count)]


def display_limits(stack: Stack) -> np.ndarray:
    """Black and white (C, 2) for the whole stack, from a few frames."""
    picks = np.unique(np.linspace(0, len(stack) - 1, 3).astype(int))
    step = max(1, stack.size("X") // 200)
    sample = np.stack([stack.float_frame(int(index)).max(axis=1)[:, ::step, ::step] for index in picks], axis=1)
    low, high = np.percentile(sample.reshape(len(sample), -1), [0.2, 99.9], axis=1)
    return np.c_[low, np.where(high > low, high, np.maximum(sample.max(axis=(1, 2, 3)), low + 1))]


def composite(frame: np.ndarray, colors: list[str], limits: np.ndarray, width: int | None = None) -> np.ndarray:
    """A (C, Z, Y, X) frame's maximum projection as (Y, X, 3) uint8, with its longer side `width` if given."""
    planes = frame.max(axis=1).astype(np.float32)
    if planes.shape[1] == 1:  # a ring profile becomes a band
        planes = np.repeat(planes, max(1, planes.shape[2] // 4), axis=1)
    if width is not None:
        zoom = width / max(planes.shape[1:])
        size = [max(2, round(side * zoom / 2) * 2) for side in planes.shape[:0:-1]]
        planes = np.array(
            [cv2.resize(p, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR) for p in planes]
        )
    levels = np.nan_to_num((np.moveaxis(planes, 0, -1) - limits[:, 0]) / np.ptp(limits, axis=1)).clip(0, 1)
    return (np.minimum(levels @ np.array([to_rgb(color) for color in colors]), 1) * 255).astype(np.uint8)


def movie_frames(
    stack: Stack, *, tracks: pd.DataFrame | None = None, captions: list[str] | None = None, progress: Progress = silent
) -> Iterator[np.ndarray]:
    """RGB frames with a scale bar, and a clock or `captions`. `tracks` are drawn over them, coloured by clone."""
    colors, limits, calibration = channel_colors(stack), display_limits(stack), Calibration.of(stack)
    width = int(np.clip(max(stack.frame_shape[2:]), *MOVIE_WIDTH))
    zoom = width / max(stack.frame_shape[2:])
    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), width // 30)
    length = _round_length(stack.size("X") * calibration.spacing[2] / 5)
    rows_in = {} if tracks is None else tracks.groupby("t").indices
    for t in steps(range(len(stack)), "Drawing frames", progress):
        picture = Image.fromarray(composite(stack.float_frame(t), colors, limits, width))
        pen, margin = ImageDraw.Draw(picture), width // 40
        if tracks is not None and t in rows_in:
            recent = np.concatenate([rows_in[past] for past in range(t - TRAIL, t + 1) if past in rows_in])
            _draw_tracks(pen, tracks.iloc[recent], t, zoom)
        outlined: dict[str, Any] = {"font": font, "fill": "white", "stroke_width": 1, "stroke_fill": "black"}
        pen.text((margin, margin), captions[t] if captions else _clock(calibration, t), **outlined)
        right, bottom = picture.width - margin, picture.height - margin
        pen.rectangle(
            (right - length / calibration.spacing[2] * zoom, bottom - margin // 2, right, bottom), "white", "black"
        )
        pen.text((right, bottom - margin), f"{length:g} {calibration.unit}", anchor="rs", **outlined)
        yield np.asarray(picture)


def _draw_tracks(pen: ImageDraw.ImageDraw, recent: pd.DataFrame, t: int, zoom: float) -> None:
    places, times = (recent[["x", "y"]].to_numpy() + 0.5) * zoom, recent["t"].to_numpy()
    colors = (id_colors(recent["lineage_id"].to_numpy())[:, :3] * 255).astype(int).tolist()
    for rows in recent.groupby("track_id").indices.values():
        if times[rows[-1]] == t:
            pen.line(places[rows].ravel().tolist(), tuple(colors[rows[0]]), 2)
            pen.circle(places[rows[-1]].tolist(), 3, tuple(colors[rows[0]]))


def _clock(calibration: Calibration, t: int) -> str:
    time, seconds = float(calibration.time(np.array(t))), {"ms": 1e-3, "s": 1, "min": 60, "h": 3600}
    if calibration.time_unit not in seconds or calibration.interval * seconds[calibration.time_unit] < 1:
        return f"frame {t}" if calibration.time_unit == "frame" else f"{time:.4g} {calibration.time_unit}"
    minutes, rest = divmod(round(time * seconds[calibration.time_unit]), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{rest:02d}"


def _round_length(length: float) -> float:
    power = 10 ** np.floor(np.log10(length))
    return float(max(step for step in (1, 2, 5) if step * power <= length * 1.0001) * power)


def crop_around(movie: Stack, t: int, position: Sequence[float], reach: float) -> tuple[np.ndarray, np.ndarray]:
    """The square around (z, y, x) in its own slice, as (C, 1, S, S), and its corner (y, x) in the frame."""
    z, y, x = np.rint(position).astype(int)
    side = np.arange(-int(reach) - 1, int(reach) + 2)
    plane = movie.frame(t)[:, np.clip(z, 0, movie.size("Z") - 1)]
    crop = plane.take(y + side, axis=1, mode="clip").take(x + side, axis=2, mode="clip")
    return crop[:, None], np.array([y, x]) + side[0]
