"""Each cell's intensity in each channel, less the background."""

import numpy as np
import pandas as pd
from scipy.spatial import cKDTree

from ontogeny.errors import InputError
from ontogeny.lineage.model import Lineage
from ontogeny.lineage.tables import tracks_table
from ontogeny.progress import Progress, in_threads, silent
from ontogeny.stack import Stack

CORE = 0.35  # of the diameter: the radius measured where there is no mask
CLEARANCE = 0.8  # diameters from every cell at which background is sampled
MOST_SAMPLES = 9  # along each axis of a cell


def measure_intensities(
    lineage: Lineage, movie: Stack, *, labels: Stack | None = None, progress: Progress = silent
) -> pd.DataFrame:
    """`tracks_table` with a column `intensity_<channel>` for each channel.

    Each value is the mean over the cell's core, or over its mask in `labels` (whose values are track ids), less
    the median of the frame away from all cells. Rows that fill a gap are measured where the cell is presumed to be.
    """
    table = tracks_table(lineage)
    if len(table) and table["t"].max() >= len(movie):
        raise InputError(f"The lineage reaches frame {table['t'].max()}, but the movie has {len(movie)} frames.")
    position = table.reindex(columns=list("zyx"), fill_value=0).to_numpy(float)
    unit = lineage.diameter / lineage.calibration.aspect
    ball = np.indices((MOST_SAMPLES if lineage.ndim == 3 else 1, MOST_SAMPLES, MOST_SAMPLES)).reshape(3, -1).T
    ball = (ball - ball.mean(axis=0)) / (MOST_SAMPLES // 2)
    ball = ball[np.linalg.norm(ball, axis=1) <= 1] * CORE * unit
    extent = np.array(movie.frame_shape[1:])
    anywhere = (np.random.default_rng(0).random((1500, 3)) * extent).astype(int)
    frames = list(table.groupby("t").indices.items())

    def measure(item: tuple[int, np.ndarray]) -> np.ndarray:
        t, rows = int(item[0]), item[1]
        frame = movie.float_frame(t)
        clear = cKDTree(position[rows] / unit).query(anywhere / unit)[0] > CLEARANCE
        background = np.median(frame[(slice(None), *anywhere[clear if clear.sum() > 20 else slice(None)].T)], axis=1)
        inside = np.rint(position[rows, None] + ball).astype(int).clip(0, extent - 1)
        means = frame[(slice(None), *np.moveaxis(inside, -1, 0))].mean(axis=2)
        if labels is not None:
            _over_masks(means, frame, labels.frame(t)[0], table["track_id"].to_numpy()[rows])
        return means.T - background

    values = np.empty((len(table), movie.size("C")))
    for (_, rows), measured in zip(frames, in_threads(measure, frames, "Measuring", progress), strict=True):
        values[rows] = measured
    names = [f"intensity_{name.replace(' ', '_')}" for name in movie.channel_names]
    return table.assign(**dict(zip(names, values.T)))


def _over_masks(means: np.ndarray, frame: np.ndarray, mask: np.ndarray, tracks: np.ndarray) -> None:
    inside = np.flatnonzero(mask)
    cell = np.searchsorted(tracks, mask.ravel()[inside])
    size = np.bincount(cell, minlength=len(tracks))
    for mean, volume in zip(means, frame):
        np.divide(np.bincount(cell, volume.ravel()[inside], len(tracks)), size, out=mean, where=size > 0)
