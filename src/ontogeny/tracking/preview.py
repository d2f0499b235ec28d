"""The cells of single frames, as a run with these settings would first find them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ontogeny.stack import Stack
from ontogeny.tracking.detection.frames import choose_channel, frame_range, read_volume
from ontogeny.tracking.detection.protocol import Task
from ontogeny.tracking.inputs import as_movie, click_rows
from ontogeny.tracking.network.shipped import Model
from ontogeny.tracking.settings import TrackSettings
from ontogeny.tracking.stages import stages_for


class Previewer:
    """The automatic choices are made once, for all frames. `chosen` shows them as settings."""

    def __init__(
        self,
        movie: Stack,
        request: TrackSettings,
        examples: pd.DataFrame | None,
        model: Model | None = None,
    ) -> None:
        movie = as_movie(movie, None)
        frames = frame_range(len(movie), request.frames)
        channel = choose_channel(movie, frames, request.channel)
        self._task = Task(movie, channel, frames, request, click_rows(examples, movie), model)
        self._stages = stages_for(request)
        self._detector = self._stages.make_detector(self._task)
        self.chosen = replace(
            request, channel=channel, detector=self._detector.name, diameter=self._detector.diameter
        )

    def cells_in(self, t: int) -> np.ndarray:
        movie = self._task.movie
        reach = self._stages.preview_reach
        sightings = [
            self._detector.find(read_volume(movie, near, self._task.channel), near)
            for near in range(max(0, t - reach), min(len(movie), t + reach + 1))
        ]
        cells = self._detector.settle(sightings).cells
        return cells[(cells["t"] == t) & (cells["score"] > 0)]
