"""Tiny lineages and movies for tests."""

import numpy as np
import pandas as pd

from ontogeny import track_cells, tracks_table
from ontogeny.calibration import Calibration
from ontogeny.io.formats.graph import imported
from ontogeny.lineage.build import cells_from_table, link_tracks

COLUMNS = ["t", "y", "x", "track_id", "parent_track_id"]


def lineage_of(rows, calibration=None, columns=COLUMNS):
    table = pd.DataFrame(rows, columns=columns)
    cells = cells_from_table(table)
    cells["radius"] = 4
    return imported(cells, calibration or Calibration(), link_tracks(cells, table))


def family(calibration=None):
    """Track 3 divides into 8 and 20 after frame 2; 20 is missed in frame 4. Track 5 looks on."""
    rows = [(t, 30, 30, 3, 0) for t in range(3)] + [(t, 60, 20 + t, 5, 0) for t in range(7)]
    rows += [(t, 30, 28 - t, 8, 3) for t in range(3, 7)] + [
        (t, 30, 32 + t, 20, 3) for t in (3, 5, 6)
    ]
    return lineage_of(rows, calibration)


def walkers(frames=8, places=((20, 20), (20, 50), (50, 35))):
    return pd.DataFrame(
        [(t, y + 0.5 * t, x + t) for t in range(frames) for y, x in places], columns=list("tyx")
    )


def tracked_walkers(frames=8):
    return track_cells(points=walkers(frames), diameter=10)


def nuclei(points, shape=(72, 80), radius=5.0, aspect=1, brightness=100):
    """A fluorescence movie of soft balls at the points."""
    movie = np.random.default_rng(0).normal(20, 2, (points["t"].max() + 1, *shape)).astype("f4")
    axes, grid = [axis for axis in "zyx" if axis in points], np.indices(shape)
    for (_, row), level in zip(points.iterrows(), np.resize(brightness, len(points))):
        squared = sum(((g - row[a]) * (aspect if a == "z" else 1)) ** 2 for g, a in zip(grid, axes))
        movie[int(row["t"])] += level * (0.5 - 0.5 * np.tanh(np.sqrt(squared) - radius))
    return movie


def essentials(lineage):
    return tracks_table(lineage)[[*COLUMNS, "interpolated"]]


def same_cells(first, second):
    return len(first) == len(second) and all(
        np.array_equal(first[name], second[name], equal_nan=first[name].dtype.kind == "f")
        for name in first.dtype.names
    )
