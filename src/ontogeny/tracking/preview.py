"""The cells of single frames, as a run with these settings would first find them."""

import numpy as np
import pandas as pd

from ontogeny.progress import silent
from ontogeny.stack import Stack
from ontogeny.tracking.detection.counting import detect_by_paper
from ontogeny.tracking.detection.detector import choose_detector
from ontogeny.tracking.detection.frames import choose_channel, read_volume
from ontogeny.tracking.inputs import as_movie, click_rows
from ontogeny.tracking.settings import TrackSettings

AROUND = 5  # frames on either side, over which the paper's method decodes its count


class Previewer:
    """The automatic choices are made once, for all frames."""

    def __init__(self, movie: Stack, settings: TrackSettings, examples: pd.DataFrame | None) -> None:
        self.movie = as_movie(movie, None)
        self.settings, self.clicks = choose_channel(self.movie, settings), click_rows(examples, self.movie)
        self.detector = None if settings.method == "paper" else choose_detector(self.movie, settings, self.clicks)

    def __call__(self, t: int) -> tuple[np.ndarray, TrackSettings]:
        """The cells, and the settings with the choices filled in."""
        if self.detector is None:
            frames = range(max(0, t - AROUND), min(len(self.movie), t + AROUND + 1))
            cells, chosen = detect_by_paper(self.movie, frames, self.settings, self.clicks, silent)
            return cells[cells["t"] == t], chosen
        cells = self.detector(read_volume(self.movie, t, self.detector.settings), t)
        return cells[cells["score"] > 0], self.detector.settings
