"""Accuracy on real data. benchmarks/ has the full measurements."""

import numpy as np
import pytest
import tifffile
from scipy import ndimage, stats

from ontogeny import cells_table, order_snapshots, track_cells, tracks_table


def scrambled(images):
    rng = np.random.default_rng(0)
    times = rng.permutation(len(images))
    turned = [
        ndimage.rotate(images[t], rng.uniform(0, 360), (-1, -2), False, order=1, mode="nearest")
        for t in times
    ]
    return np.array(turned), times


@pytest.mark.parametrize(
    ("file", "frames", "least"),
    [
        ("fly-live/movie2.tif", slice(14, 54), 0.999),
        ("fly-fixed/snapshots.tif", slice(None), 0.98),
        ("zebrafish-epiboly/movie.tif", slice(None), 0.99),
    ],
)
def test_real_embryos(data, file, frames, least):
    images, times = scrambled(tifffile.imread(data / "ordering" / file)[frames])
    ordering = order_snapshots(images)
    assert abs(stats.spearmanr(ordering.rank, times)[0]) >= least
    assert ordering.verdict.label == "reliable"


def test_the_model_labelled_division_of_a_blood_stem_cell(data):
    lineage = track_cells(tifffile.imread(data / "tracking" / "hsc-brightfield" / "movie.tif")[:12])
    near = tracks_table(lineage).query(
        "t == 3 and abs(y - 289) < 25 and abs(x - 265) < 25 and parent_track_id > 0"
    )
    assert (len(near), near["parent_track_id"].nunique()) == (2, 1)


def test_the_model_labelled_divisions_of_nuclei(data):
    lineage = track_cells(tifffile.imread(data / "tracking" / "nuclei-mitocheck" / "movie.tif"))
    assert len(cells_table(lineage).query("fate == 'divided' and end_t <= 15")) == 3
