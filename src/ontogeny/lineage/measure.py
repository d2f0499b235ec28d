"""Each cell's intensity in each channel, less the background around it."""

import numpy as np
import pandas as pd
from scipy import ndimage

from ontogeny.errors import InputError
from ontogeny.lineage.columns import apart_from
from ontogeny.lineage.model import Lineage
from ontogeny.lineage.tables import tracks_table
from ontogeny.progress import Progress, in_threads, silent
from ontogeny.stack import Stack, is_blank

CORE = 0.35  # diameters: the radius that is measured where there is no mask
CORE_SAMPLES = 9  # along each axis of the core
CLEARANCE = 0.9  # diameters from every cell's centre, beyond which is background
GRID_STEPS = 3  # per diameter, of the grid on which background is sampled
WINDOW = 5  # steps of that grid on each side of a cell, within which background is its own
FEWEST_SAMPLES = 8
# If cells leave less than the first share of the field clear, its clearest part is background.
LEAST_CLEAR_SHARE = 0.01
CLEAREST_SHARE = 0.1


def measure_intensities(
    lineage: Lineage, movie: Stack, *, labels: Stack | None = None, progress: Progress = silent
) -> pd.DataFrame:
    """Measure each cell in each channel and frame.

    A value is the mean over the cell, less the median of the cell-free pixels around it in its
    own slice. It is missing where the channel was not imaged. A row that fills a gap is measured
    where the cell is presumed to be.

    Parameters
    ----------
    lineage : Lineage
    movie : Stack
    labels : Stack, optional
        From `tracked_masks`; by default the lineage's own outlines. A cell with no outline is
        what lies within 0.35 diameters of its centre.
    progress : callable, optional
        Called with (stage, done, total); it may raise `Cancelled`.

    Returns
    -------
    DataFrame
        `tracks_table`, with a column `intensity_CHANNEL` for each channel, in the camera's units.
        With outlines, `total_intensity_CHANNEL` is that times the cell's number of pixels.
    """
    table = tracks_table(lineage)
    if len(table) and table["t"].max() >= len(movie):
        raise InputError(
            f"The lineage reaches frame {table['t'].max()}, but the movie has {len(movie)} frames."
        )
    if len(lineage.outlines) and lineage.extent != movie.frame_shape[1:]:
        raise InputError(f"The outlines are of frames of {lineage.extent}, which this movie lacks.")
    position = table.reindex(columns=list("zyx"), fill_value=0).to_numpy(float)
    tracks = table["track_id"].to_numpy()
    diameter = lineage.diameter / lineage.calibration.aspect  # in pixels along z, y and x
    core = _unit_ball(lineage.ndim) * CORE * diameter
    last_pixel = np.array(movie.frame_shape[1:]) - 1
    rows_in = table.groupby("t").indices

    cell_ids = table["cell_id"].to_numpy()
    outline = np.where(cell_ids >= 0, lineage.cells["outline"][cell_ids], 0)

    def mask_of(t: int) -> np.ndarray | None:
        if labels is not None:
            return labels.frame(t)[0]
        if not len(lineage.outlines):
            return None
        mask = np.zeros(movie.frame_shape[1:], np.int64)
        lineage.outlines.paint(mask, outline[rows_in[t]], tracks[rows_in[t]])
        return mask

    def measure(t: int) -> np.ndarray:
        rows = rows_in[t]
        frame = _with_blanks_missing(movie.frame(int(t)))
        mask = mask_of(int(t))
        z, y, x = np.rint(position[rows, None] + core).astype(int).clip(0, last_pixel).T
        means = _mean_of_known(frame[:, z, y, x].swapaxes(1, 2))
        if mask is not None:
            means = _mask_means(frame, mask, tracks[rows], means)
        centres = position[rows].clip(0, last_pixel)
        return (means - local_background(frame, centres, diameter, mask)).T

    values = np.empty((len(table), movie.size("C")))
    measured = in_threads(measure, list(rows_in), "Measuring", progress)
    for rows, intensities in zip(rows_in.values(), measured, strict=True):
        values[rows] = intensities
    names = [f"intensity_{name.replace(' ', '_')}" for name in movie.channel_names]
    if labels is not None or len(lineage.outlines):
        size = table["area" if lineage.ndim == 2 else "volume"].to_numpy()
        pixels = size / np.prod(lineage.calibration.spacing[-lineage.ndim :])
        values = np.c_[values, values * np.rint(pixels)[:, None]]
        names += [f"total_{name}" for name in names]
    return apart_from(names, table).join(apart_from((), pd.DataFrame(values, columns=names)))


def _unit_ball(ndim: int) -> np.ndarray:
    """Evenly spread (z, y, x) offsets within a disc or ball of radius 1."""
    depth = CORE_SAMPLES if ndim == 3 else 1
    offsets = np.indices((depth, CORE_SAMPLES, CORE_SAMPLES)).reshape(3, -1).T
    offsets = (offsets - offsets.mean(axis=0)) / (CORE_SAMPLES // 2)
    return offsets[np.linalg.norm(offsets, axis=1) <= 1]


def _with_blanks_missing(frame: np.ndarray) -> np.ndarray:
    frame = frame.astype(np.float32)
    for plane in np.ndindex(frame.shape[:2]):
        if is_blank(frame[plane]):
            frame[plane] = np.nan
    return frame


def _mean_of_known(samples: np.ndarray) -> np.ndarray:
    """Along the last axis; NaN where none is known."""
    known = np.isfinite(samples)
    count = known.sum(axis=-1)
    return np.where(known, samples, 0).sum(axis=-1, dtype=float) / np.where(count, count, np.nan)


def _median_of_known(samples: np.ndarray) -> np.ndarray:
    """The same for the median. NumPy's own takes a slow path for NaN."""
    ordered = np.sort(samples, axis=-1)  # NaN goes last
    count = (~np.isnan(samples)).sum(axis=-1, keepdims=True)
    middle = np.concatenate([(count - 1) // 2, count // 2], axis=-1).clip(0)
    return np.take_along_axis(ordered, middle, axis=-1).mean(axis=-1)


def _mask_means(
    frame: np.ndarray, mask: np.ndarray, tracks: np.ndarray, otherwise: np.ndarray
) -> np.ndarray:
    """Means (C, N) over each track's mask, or `otherwise` where it has none."""
    inside = np.flatnonzero(mask)
    cell = np.searchsorted(tracks, mask.ravel()[inside])
    means = otherwise.copy()
    for mean, volume in zip(means, frame):
        values = volume.ravel()[inside]
        known = np.isfinite(values)
        size = np.bincount(cell[known], minlength=len(tracks))
        total = np.bincount(cell[known], values[known], len(tracks))
        np.divide(total, size, out=mean, where=size > 0)
    return means


def local_background(
    frame: np.ndarray, centres: np.ndarray, diameter: np.ndarray, mask: np.ndarray | None
) -> np.ndarray:
    """The median (C, N) of the cell-free pixels around each centre, in its own slice.

    A cell inside a colony takes the background of the nearest free place.
    """
    step = np.r_[1, np.rint(diameter[1:] / GRID_STEPS).clip(1)].astype(int)
    grid = frame[:, :, :: step[1], :: step[2]]
    at = np.rint(centres / step).astype(int).clip(0, np.array(grid.shape[1:]) - 1)
    clear = _clear_of_cells(grid.shape[1:], at, step / diameter)
    if mask is not None:
        off_mask = ~ndimage.maximum_filter(mask[:, :: step[1], :: step[2]] > 0, size=(1, 3, 3))
        clear = clear & off_mask if (clear & off_mask).sum() >= FEWEST_SAMPLES else clear

    def windows(volume: np.ndarray, centres: np.ndarray, outside: float) -> np.ndarray:
        padded = np.pad(
            volume, [(0, 0), (WINDOW, WINDOW), (WINDOW, WINDOW)], constant_values=outside
        )
        views = np.lib.stride_tricks.sliding_window_view(padded, (2 * WINDOW + 1,) * 2, (1, 2))
        return views[tuple(centres.T)].reshape(len(centres), -1)

    enclosed = windows(clear, at, False).sum(axis=1) < FEWEST_SAMPLES
    if enclosed.any():
        nearest = ndimage.distance_transform_edt(
            ~clear, step / diameter, return_distances=False, return_indices=True
        )
        at[enclosed] = nearest[(slice(None), *at[enclosed].T)].T
    return np.array(
        [_median_of_known(windows(np.where(clear, volume, np.nan), at, np.nan)) for volume in grid]
    )


def _clear_of_cells(shape: tuple[int, ...], at: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Which points of a grid are far from all cells. `step` is the grid's, in diameters."""
    empty = np.ones(shape, bool)
    empty[tuple(at.T)] = False
    distance = ndimage.distance_transform_edt(empty, step)
    if (distance > CLEARANCE).mean() >= LEAST_CLEAR_SHARE:
        return distance > CLEARANCE
    return distance >= np.quantile(distance, 1 - CLEAREST_SHARE)
