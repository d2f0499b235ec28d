"""`learn`: teach the network one kind of cell."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ontogeny.errors import InputError
from ontogeny.lineage.model import Lineage
from ontogeny.lineage.run import Kind
from ontogeny.progress import Progress, silent
from ontogeny.tracking.detection.frames import choose_channel
from ontogeny.tracking.detection.learned import view_for
from ontogeny.tracking.detection.protocol import Task
from ontogeny.tracking.inputs import as_movie, click_rows
from ontogeny.tracking.network.lessons import lessons_from_clicks, lessons_from_lineage
from ontogeny.tracking.network.shipped import Model, shipped_model
from ontogeny.tracking.network.teaching import STEPS, Taught, teach
from ontogeny.tracking.pipeline import track_cells
from ontogeny.tracking.settings import TrackSettings


def learn(
    movie: Any,
    cells: Any = None,
    *,
    examples: pd.DataFrame | None = None,
    model: Model | None = None,
    diameter: float | None = None,
    channel: int | None = None,
    steps: int = STEPS,
    progress: Progress = silent,
) -> Taught:
    """Teach the network to find the cells of this movie, and of others like it.

    Parameters
    ----------
    movie : array, dask array or Stack
    cells : Lineage, DataFrame, or label masks
        A lineage gives what the user corrected or checked in it. A table (t, [z,] y, x) marks
        every cell in the frames that it lists, and masks do so in the frames that are not empty.
    examples : DataFrame, optional
        Clicked places, as for `track_cells`. They say nothing of the rest of their frames.
    model : dict, optional
        One that was taught before, to go on from. By default the lineage's, or the shipped one.
    diameter : float, optional
        Of a typical cell, in pixels.
    channel : int, optional
    steps : int
        Of training. The default takes about a minute on two cores.
    progress : callable, optional
        Called with (stage, done, total); it may raise `Cancelled`.

    Returns
    -------
    Taught
    """
    movie = as_movie(movie, None)
    frames = range(len(movie))
    request = TrackSettings(diameter=diameter, channel=channel)
    clicks = click_rows(examples, movie)
    lessons = lessons_from_clicks(clicks)
    if isinstance(cells, pd.DataFrame):
        marked = click_rows(cells, movie)
        lessons += lessons_from_clicks(marked, complete=True)
        clicks = np.r_[clicks, marked]
    elif cells is not None:
        lineage = cells if isinstance(cells, Lineage) else track_cells(movie, masks=cells)
        if lineage.frames[1] >= len(movie) or lineage.shape not in ((), movie.frame_shape[1:]):
            raise InputError("These cells are of another movie: its size or its length differs.")
        lessons += lessons_from_lineage(lineage, complete=lineage.run.kind != Kind.PIXELS)
        model = model or lineage.model
        request = replace(
            request,
            diameter=diameter or lineage.diameter,
            channel=lineage.run.channel if channel is None else channel,
        )
    progress("Looking at the cells", 0, 1)
    task = Task(movie, choose_channel(movie, frames, request.channel), frames, request, clicks)
    model = model or shipped_model()
    return teach(model, task, view_for(task, model), lessons, steps, progress)
