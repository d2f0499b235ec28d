"""A lineage as tables: one row per cell and frame, per cell, or per clone and frame."""

import numpy as np
import pandas as pd

from ontogeny.lineage.cells import FATES, child_counts
from ontogeny.lineage.model import Lineage


def track_spans(lineage: Lineage) -> pd.DataFrame:
    """One row per track, indexed by `track_id`: its first and last rows and frames, mother and generation."""
    cells, rows = lineage.cells, np.flatnonzero(lineage.present)
    ids, t = cells["track_id"][rows], cells["t"][rows].astype(np.int64)
    order = np.argsort(np.unique(ids, return_inverse=True)[1] * (np.ptp(t) + 1 if len(t) else 1) + t)
    rows, ids = rows[order], ids[order]
    first, last = rows[np.diff(ids, prepend=-1) != 0], rows[np.diff(ids, append=-1) != 0]
    parent, track = cells["parent"][first], cells["track_id"][first]
    mother = np.where(parent >= 0, cells["track_id"][parent], 0)
    generation, above = np.zeros(len(track), int), np.where(mother > 0, np.searchsorted(track, mother), -1)
    ancestor = above
    while (ancestor >= 0).any():
        generation += ancestor >= 0
        ancestor = np.where(ancestor >= 0, above[ancestor], -1)
    spans = {
        "parent_track_id": mother,
        "lineage_id": cells["lineage_id"][first],
        "generation": generation,
        "birth_t": cells["t"][first],
        "end_t": cells["t"][last],
        "daughters": child_counts(cells["parent"])[last],
        "first_row": first,
        "last_row": last,
    }
    return pd.DataFrame(spans, pd.Index(track, name="track_id"))


def tracks_table(lineage: Lineage) -> pd.DataFrame:
    """The rows of tracks.csv. Gaps are filled by straight lines; `cell_id` is -1 there."""
    cells, calibration = lineage.cells, lineage.calibration
    rows = np.flatnonzero(lineage.present)
    parent = cells["parent"][rows]
    span = np.where(parent >= 0, -((cells["t"][parent] - cells["t"][rows]) // lineage.stride), 1)
    owner, origin, length = (np.repeat(column, span) for column in (rows, parent, span))
    back = np.repeat(np.cumsum(span), span) - np.arange(span.sum()) - 1  # frames before the detection
    filled = back > 0
    position = cells["position"][owner]
    position[filled] += (cells["position"][origin[filled]] - position[filled]) * (back / length)[filled, None]
    table = pd.DataFrame(
        {"t": cells["t"][owner] - back * lineage.stride} | dict(zip(lineage.axes, position.T[-lineage.ndim :]))
    )
    table["track_id"] = cells["track_id"][owner]
    table["parent_track_id"] = track_spans(lineage)["parent_track_id"].reindex(table["track_id"]).to_numpy()
    table["lineage_id"], table["interpolated"] = cells["lineage_id"][owner], filled
    table["confidence"] = cells["confidence"][owner]
    table["cell_id"] = np.where(filled, -1, owner)
    table["edited"] = (cells["pinned"] | cells["link_fixed"])[owner]
    if lineage.wells:
        table["well"] = np.array(["", *lineage.wells])[cells["well"][owner]]
    if cells["label"].any():
        table["label"] = np.where(filled, 0, cells["label"][owner])
    table["time"], table["time_unit"] = calibration.time(table["t"].to_numpy()), calibration.time_unit
    for axis, step in zip(lineage.axes, calibration.spacing[-lineage.ndim :]):
        table[f"{axis}_calibrated"] = table[axis] * step
    radius = cells["radius"][owner] * calibration.spacing[2]
    size = np.pi * radius**2 if lineage.ndim == 2 else 4 / 3 * np.pi * radius**3
    table["area" if lineage.ndim == 2 else "volume"] = np.where(filled | (radius == 0), np.nan, size)
    elapsed = calibration.time(cells["t"][owner]) - calibration.time(cells["t"][origin])
    step = _steadied(lineage, owner) - _steadied(lineage, origin)
    travelled = np.linalg.norm(step * calibration.spacing, axis=1)
    table["speed"] = np.divide(travelled, elapsed, out=np.full(len(owner), np.nan), where=(origin >= 0) & (elapsed > 0))
    table["unit"] = calibration.unit
    table = table.join(lineage.extras.drop(columns=table.columns, errors="ignore"), on="cell_id")
    return table.sort_values(["t", "track_id"], ignore_index=True)


def _steadied(lineage: Lineage, rows: np.ndarray) -> np.ndarray:
    return lineage.cells["position"][rows] - lineage.drift_at(lineage.cells["t"][rows])


def cells_table(lineage: Lineage, tracks: pd.DataFrame | None = None) -> pd.DataFrame:
    """The rows of cells.csv: one per track. Measurements in `tracks` are averaged over each."""
    spans, cells, clock = track_spans(lineage), lineage.cells, lineage.calibration.time
    tracks = tracks_table(lineage) if tracks is None else tracks
    table = spans[["parent_track_id", "lineage_id", "generation"]].copy()
    family = spans.index.to_series().groupby(spans["parent_track_id"])
    born = (spans["parent_track_id"] > 0) & (family.transform("size") > 1)
    table["sister_track_id"] = np.where(
        born & (family.transform("size") == 2), family.transform("sum") - spans.index, 0
    )
    # A daughter is born in the frame after her mother's last, even if she goes undetected for a while.
    table["birth_t"] = (
        (spans["parent_track_id"].map(spans["end_t"]) + lineage.stride).fillna(spans["birth_t"]).astype(int)
    )
    table["end_t"] = spans["end_t"]
    stated = np.array(FATES)[cells["fate"][spans["last_row"]]]
    table["fate"] = np.select(
        [spans["daughters"] > 1, spans["daughters"] == 1, stated != "", spans["end_t"] >= lineage.frames[1]],
        ["divided", "continued", stated, "movie ended"],
        "unknown",
    )
    table["birth_time"], table["end_time"] = clock(table["birth_t"].to_numpy()), clock(table["end_t"].to_numpy())
    table["cycle_time"] = (
        clock((table["end_t"] + (spans["daughters"] > 1) * lineage.stride).to_numpy()) - table["birth_time"]
    )
    table["birth_seen"], table["cycle_complete"] = born, born & (spans["daughters"] > 1)
    table["time_unit"], table["checked"] = lineage.calibration.time_unit, cells["checked"][spans["first_row"]]
    if lineage.wells:
        table["well"] = np.array(["", *lineage.wells])[cells["well"][spans["first_row"]]]
    measured = [c for c in tracks if c in ("area", "volume", "speed") or str(c).startswith("intensity_")]
    return table.join(tracks.groupby("track_id")[measured].mean().add_prefix("mean_")).reset_index()


def growth_table(tracks: pd.DataFrame) -> pd.DataFrame:
    """The number of cells in each clone, and so in each well, frame by frame."""
    keys = [key for key in ("well", "lineage_id", "t", "time") if key in tracks]
    return tracks.groupby(keys).size().rename("cells").reset_index()
