"""Outlines that are not one cell each, and the paper's own way to a genealogy."""

import numpy as np
import pandas as pd
import pytest

from ontogeny import Editor, cells_table, compare_lineages, track_cells
from ontogeny.simulate.microwell import microwells


@pytest.mark.parametrize("frames", [5, 9, 19])
def test_two_cells_that_share_an_outline_stay_two(frames):
    y, x = np.indices((100, 120))
    masks = np.zeros((30, 100, 120), int)
    for t, frame in enumerate(masks):
        apart = max((abs(t - 15) - frames // 2) / 2 + 3.5, 5)
        for label, (at_y, at_x) in enumerate([(50, 60 - apart), (50, 60 + apart), (20, 30)], 1):
            frame[np.hypot(y - at_y, x - at_x) < 5.5] = label
        if abs(t - 15) <= frames // 2:
            frame[frame == 2] = 1
    cells = cells_table(track_cells(masks=masks, axes="TYX"))
    assert list(cells["fate"]) == ["movie ended"] * 3
    assert list(cells["birth_t"]) == [0] * 3


def test_two_tracks_of_one_cell_are_merged_in_one_step():
    rows = [(t, 50, x) for t in range(8) for x in (48, 54)]
    lineage = track_cells(points=pd.DataFrame(rows, columns=list("tyx")), diameter=10)
    Editor(lineage).merge_tracks(lineage.cell_at(3, (50, 48)), lineage.cell_at(3, (50, 54)))
    assert lineage.cells["position"][lineage.present, 2].tolist() == [51] * 8
    assert len(cells_table(lineage)) == 1
    lineage.undo()
    assert len(cells_table(lineage)) == 2


def test_the_papers_genealogy_finds_the_divisions():
    movie, truth = microwells(seed=10)
    lineage = track_cells(movie, method="paper", diameter=6)
    assert compare_lineages(lineage, truth, radius=4).division_f1 >= 0.6
