"""Where each track lies in a drawing of the lineage tree, and the values that can colour it."""

import numpy as np
import pandas as pd


def tree_layout(spans: pd.DataFrame) -> pd.DataFrame:
    """Add `lane` and `mother_lane` to `track_spans`.

    Each leaf has a lane; a mother lies amid her leaves.
    """
    above = spans.index.get_indexer(spans["parent_track_id"])
    generation = spans["generation"].to_numpy()
    by_depth = np.argsort(generation, kind="stable")
    levels = np.split(by_depth, np.flatnonzero(np.diff(generation[by_depth])) + 1)
    leaves = (np.bincount(above + 1, minlength=len(spans) + 1)[1:] == 0).astype(float)
    for rows in levels[:0:-1]:
        np.add.at(leaves, above[rows], leaves[rows])
    start = np.zeros(len(spans) + 1)
    for level in levels:
        rows = level[np.argsort(above[level], kind="stable")]
        before = np.cumsum(leaves[rows]) - leaves[rows]
        start[rows] = (
            start[above[rows]] + before - before[np.searchsorted(above[rows], above[rows])]
        )
    lane = start[:-1] + (leaves - 1) / 2
    mother_end = spans["end_t"].to_numpy()[above]
    return spans.assign(
        lane=lane,
        mother_lane=np.where(above >= 0, lane[above], lane),
        from_t=np.where(above >= 0, mother_end, spans["birth_t"]),
    )


def frame_segments(layout: pd.DataFrame, tracks: pd.DataFrame) -> np.ndarray:
    """(rows, 2, 2) points of (t, lane): the piece of its branch for each row of a tracks table."""
    t = tracks["t"].to_numpy()
    branch = layout.loc[tracks["track_id"]]
    before = tracks.groupby("track_id")["t"].shift().to_numpy()
    times = np.c_[np.where(np.isnan(before), branch["from_t"], before), t]
    return np.stack([times, branch[["lane", "lane"]].to_numpy()], axis=-1)


def tree_segments(layout: pd.DataFrame) -> np.ndarray:
    """(tracks, 3, 2) points of (t, lane): across from the mother's end, then along the track."""
    times = layout[["from_t", "from_t", "end_t"]].to_numpy(float)
    return np.stack([times, layout[["mother_lane", "lane", "lane"]].to_numpy()], axis=-1)
