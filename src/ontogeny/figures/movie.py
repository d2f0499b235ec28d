"""The frames of a movie to show, with tracks, a scale bar and a clock."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from ontogeny.calibration import Calibration
from ontogeny.figures.colors import id_colors
from ontogeny.figures.pixels import composite, display_limits, safe_colors
from ontogeny.figures.units import round_length
from ontogeny.progress import Progress, silent, steps
from ontogeny.stack import Stack

MOVIE_WIDTH = (480, 1600)
TRAIL = 8  # frames


def movie_frames(
    stack: Stack,
    *,
    tracks: pd.DataFrame | None = None,
    captions: list[str] | None = None,
    progress: Progress = silent,
) -> Iterator[np.ndarray]:
    """Draw the frames of a movie to show, with a scale bar and a clock.

    Parameters
    ----------
    stack : Stack
    tracks : DataFrame, optional
        From `tracks_table`. They are drawn over the frames, coloured by clone.
    captions : list of str, optional
        One per frame, in place of the clock.
    progress : callable, optional
        Called with (stage, done, total); it may raise `Cancelled`.

    Returns
    -------
    iterator of ndarray
        Each (Y, X, 3) of uint8, for `write_movie`.
    """
    colors = safe_colors(stack)
    limits = display_limits(stack)
    calibration = Calibration.of(stack)
    width = int(np.clip(max(stack.frame_shape[2:]), *MOVIE_WIDTH))
    zoom = width / max(stack.frame_shape[2:])
    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), width // 30)
    length = round_length(stack.size("X") * calibration.spacing[2] / 5)
    rows_in = {} if tracks is None else tracks.groupby("t").indices
    for t in steps(range(len(stack)), "Drawing frames", progress):
        picture = Image.fromarray(composite(stack.float_frame(t), colors, limits, width))
        pen = ImageDraw.Draw(picture)
        margin = width // 40
        if tracks is not None and t in rows_in:
            recent = np.concatenate(
                [rows_in[past] for past in range(t - TRAIL, t + 1) if past in rows_in]
            )
            _draw_tracks(pen, tracks.iloc[recent], t, zoom)
        outlined: dict[str, Any] = {
            "font": font,
            "fill": "white",
            "stroke_width": 1,
            "stroke_fill": "black",
        }
        pen.text((margin, margin), captions[t] if captions else _clock(calibration, t), **outlined)
        right = picture.width - margin
        bottom = picture.height - margin
        pen.rectangle(
            (right - length / calibration.spacing[2] * zoom, bottom - margin // 2, right, bottom),
            "white",
            "black",
        )
        pen.text(
            (right, bottom - margin), f"{length:g} {calibration.unit}", anchor="rs", **outlined
        )
        yield np.asarray(picture)


def _draw_tracks(pen: ImageDraw.ImageDraw, recent: pd.DataFrame, t: int, zoom: float) -> None:
    places = (recent[["x", "y"]].to_numpy() + 0.5) * zoom
    times = recent["t"].to_numpy()
    colors = (id_colors(recent["lineage_id"].to_numpy())[:, :3] * 255).astype(int).tolist()
    for rows in recent.groupby("track_id").indices.values():
        if times[rows[-1]] == t:
            pen.line(places[rows].ravel().tolist(), tuple(colors[rows[0]]), 2)
            pen.circle(places[rows[-1]].tolist(), 3, tuple(colors[rows[0]]))


def _clock(calibration: Calibration, t: int) -> str:
    time = float(calibration.time(np.array(t)))
    seconds = {"ms": 1e-3, "s": 1, "min": 60, "h": 3600}
    if (
        calibration.time_unit not in seconds
        or calibration.interval * seconds[calibration.time_unit] < 1
    ):
        return (
            f"frame {t}"
            if calibration.time_unit == "frame"
            else f"{time:.4g} {calibration.time_unit}"
        )
    minutes, rest = divmod(round(time * seconds[calibration.time_unit]), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{rest:02d}"
