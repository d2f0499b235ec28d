"""An atlas as a strip of stages, with a row for each stain."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ontogeny.figures.units import scale_bar
from ontogeny.stack import Stack

STAGES = 8


def atlas_strip(movie: Stack, counts: pd.DataFrame) -> Figure:
    """`counts` has each frame's `time`, and the number of images for each channel."""
    frames = np.unique(np.linspace(0, len(movie) - 1, STAGES).round().astype(int)).tolist()
    figure = Figure((1.1 * len(frames) + 0.4, 1.1 * movie.size("C") + 0.5), layout="constrained")
    panels = figure.subplots(movie.size("C"), len(frames), squeeze=False)
    for (channel, column), axes in np.ndenumerate(panels):
        stain = movie.channel_names[channel]
        axes.imshow(movie.frame(frames[column])[channel, 0], "gray", vmin=0, vmax=1)
        count = counts[stain][frames[column]]
        axes.text(0.03, 0.88, f"n = {count:.0f}", color="w", size=6, transform=axes.transAxes)
        axes.set(xticks=[], yticks=[], ylabel=None if column else stain)
    for axes, frame in zip(panels[0], frames):
        axes.set_title(f"time {counts['time'][frame]:.2g}", fontsize=8)
    scale_bar(panels[-1, -1], movie, (0, movie.size("X"), movie.size("Y")))
    return figure
