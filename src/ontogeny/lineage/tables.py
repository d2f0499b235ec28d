"""A lineage as tables: one row per cell and frame, per cell, or per clone and frame."""

import numpy as np
import pandas as pd

from ontogeny.errors import InputError
from ontogeny.lineage.cells import FATES, child_counts
from ontogeny.lineage.columns import apart_from
from ontogeny.lineage.deaths import seem_to_die
from ontogeny.lineage.doubt import division_confidence, link_confidence
from ontogeny.lineage.model import Lineage
from ontogeny.lineage.outlines import SHAPE_MEASURES
from ontogeny.lineage.tags import tags_of_tracks

# With the intensities, these are averaged per cell.
MEASUREMENTS = ("area", "volume", *SHAPE_MEASURES, "speed")
INTENSITIES = ("intensity_", "total_intensity_")
ALIGNMENTS = ("clock", "birth", "division")
STAIN = "end_stain_"  # begins the columns of an end-point stain, among the extras
# A track has left the field if this many more of its steps would bring it this near the edge.
LEAVING_STEPS = 2
LEAVING_MARGIN = 0.6  # diameters
LEAST_HEADWAY = 0.02  # diameters a frame, towards the edge
HEADING_STEPS = 3  # the last steps of a track, which give its heading


def track_spans(lineage: Lineage) -> pd.DataFrame:
    """One row per track, indexed by `track_id`: its ends, its mother and its generation."""
    cells = lineage.cells
    rows = np.flatnonzero(lineage.present)
    # One key for track and time sorts several times faster than two.
    t = cells["t"][rows].astype(np.int64)
    track_number = np.unique(cells["track_id"][rows], return_inverse=True)[1]
    rows = rows[np.argsort(track_number * (t.max(initial=0) + 1) + t)]
    ids = cells["track_id"][rows]
    first = rows[np.diff(ids, prepend=-1) != 0]
    last = rows[np.diff(ids, append=-1) != 0]
    track = cells["track_id"][first]
    parent = cells["parent"][first]
    mother = np.where(parent >= 0, cells["track_id"][parent], 0)
    spans = {
        "parent_track_id": mother,
        "lineage_id": cells["lineage_id"][first],
        "generation": _depths(np.where(mother > 0, np.searchsorted(track, mother), -1)),
        "birth_t": cells["t"][first],
        "end_t": cells["t"][last],
        "daughters": child_counts(cells["parent"])[last],
        "first_row": first,
        "last_row": last,
    }
    return pd.DataFrame(spans, pd.Index(track, name="track_id"))


def _depths(parent: np.ndarray) -> np.ndarray:
    """How many ancestors each node of a forest has."""
    depth = np.zeros(len(parent), int)
    ancestor = parent
    while (ancestor >= 0).any():
        depth += ancestor >= 0
        ancestor = np.where(ancestor >= 0, parent[ancestor], -1)
    return depth


def tracks_table(lineage: Lineage) -> pd.DataFrame:
    """The rows of tracks.csv: one per cell per frame.

    Parameters
    ----------
    lineage : Lineage

    Returns
    -------
    DataFrame
        Sorted by `t` and `track_id`. Gaps are filled by straight lines; `cell_id` is -1 there.
        The columns are described under Formats, in the manual.
    """
    cells = lineage.cells
    calibration = lineage.calibration
    owner, frames_before, position = _with_gaps_filled(lineage)
    filled = frames_before > 0
    table = pd.DataFrame({"t": cells["t"][owner] - frames_before * lineage.stride})
    table[lineage.axes] = position[:, -lineage.ndim :]
    table["track_id"] = cells["track_id"][owner]
    mothers = track_spans(lineage)["parent_track_id"]
    table["parent_track_id"] = mothers.reindex(table["track_id"]).to_numpy()
    table["lineage_id"] = cells["lineage_id"][owner]
    table["interpolated"] = filled
    table["confidence"] = link_confidence(cells)[owner]
    table["cell_id"] = np.where(filled, -1, owner)
    table["edited"] = (cells["pinned"] | cells["link_fixed"])[owner]
    if lineage.wells:
        table["well"] = _well_names(lineage, owner)
    if cells["label"].any():
        table["label"] = np.where(filled, 0, cells["label"][owner])
    table["time"] = calibration.time(table["t"].to_numpy())
    table["time_unit"] = calibration.time_unit
    calibrated = calibration.position(position)[:, -lineage.ndim :]
    table[[f"{axis}_calibrated" for axis in lineage.axes]] = calibrated
    radius = cells["radius"][owner] * calibration.spacing[2]
    radius = np.where(filled | (radius == 0), np.nan, radius)
    if lineage.ndim == 2:
        table["area"] = np.pi * radius**2
    else:
        table["volume"] = 4 / 3 * np.pi * radius**3
    if len(lineage.outlines):
        shapes = lineage.outlines.shapes_of(cells["outline"][owner] * ~filled)
        table[list(SHAPE_MEASURES)] = shapes * [calibration.spacing[2], 1, 1]
    table["speed"] = _speeds(lineage, owner)
    table["unit"] = calibration.unit
    if lineage.stage.any():
        stage = lineage.stage_at(table["t"].to_numpy())[:, -lineage.ndim :]
        table[[f"stage_{axis}" for axis in lineage.axes]] = stage
    extras = apart_from(table.columns, lineage.extras)
    if not table["cell_id"].isin(extras.index).all():  # blanks must not make whole numbers floats
        extras = extras.astype(dict.fromkeys(extras.select_dtypes("integer"), "Int64"))
    return table.join(extras, on="cell_id").sort_values(["t", "track_id"], ignore_index=True)


def _with_gaps_filled(lineage: Lineage) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row of the table: its detection, how many frames before that it is, and where.

    A row in a gap belongs to the detection that ends the gap.
    """
    cells = lineage.cells
    rows = np.flatnonzero(lineage.present)
    parent = cells["parent"][rows]
    elapsed = np.ceil((cells["t"][rows] - cells["t"][parent]) / lineage.stride).astype(int)
    span = np.where(parent >= 0, elapsed, 1)
    owner = np.repeat(rows, span)
    frames_before = np.repeat(np.cumsum(span), span) - np.arange(len(owner)) - 1
    filled = frames_before > 0
    share = (frames_before / np.repeat(span, span))[filled, None]
    position = cells["position"][owner]
    position[filled] += (
        cells["position"][cells["parent"][owner[filled]]] - position[filled]
    ) * share
    return owner, frames_before, position


def _speeds(lineage: Lineage, rows: np.ndarray) -> np.ndarray:
    """Over the link into each cell, net of the stage's motion. NaN where there is no link."""
    cells = lineage.cells
    clock = lineage.calibration.time
    parent = cells["parent"][rows]
    now = cells["t"][rows]
    then = cells["t"][parent]
    step = cells["position"][rows] - cells["position"][parent]
    step -= lineage.stage_at(now) - lineage.stage_at(then)
    travelled = np.linalg.norm(step * lineage.calibration.spacing, axis=1)
    elapsed = clock(now) - clock(then)
    known = (parent >= 0) & (elapsed > 0)
    return np.divide(travelled, elapsed, out=np.full(len(rows), np.nan), where=known)


def _well_names(lineage: Lineage, rows: np.ndarray) -> np.ndarray:
    return np.array(["", *lineage.wells])[lineage.cells["well"][rows]]


def measured_columns(tracks: pd.DataFrame) -> list[str]:
    """The columns of a tracks table that are measurements."""
    numeric = map(str, tracks.select_dtypes("number").columns)
    return [name for name in numeric if name in MEASUREMENTS or name.startswith(INTENSITIES)]


def cells_table(lineage: Lineage, tracks: pd.DataFrame | None = None) -> pd.DataFrame:
    """The rows of cells.csv: one per cell, from its birth to its division or end.

    Parameters
    ----------
    lineage : Lineage
    tracks : DataFrame, optional
        From `measure_intensities`. Its measurements are averaged over each cell, leaving out
        missing values. By default, `tracks_table`.

    Returns
    -------
    DataFrame
        With the family, fate, cycle time and mean measurements. Times are in `time_unit`.
    """
    spans = track_spans(lineage)
    clock = lineage.calibration.time
    tracks = tracks_table(lineage) if tracks is None else tracks
    family = spans.index.to_series().groupby(spans["parent_track_id"])
    siblings = family.transform("size")
    born = (spans["parent_track_id"] > 0) & (siblings > 1)
    divided = spans["daughters"] > 1

    table = spans[["parent_track_id", "lineage_id", "generation"]].copy()
    sister = family.transform("sum") - spans.index
    table["sister_track_id"] = np.where(born & (siblings == 2), sister, 0)
    # A daughter is born in the frame after her mother's last, even if she is not found at once.
    after_mother = spans["parent_track_id"].map(spans["end_t"]) + lineage.stride
    table["birth_t"] = after_mother.fillna(spans["birth_t"]).astype(int)
    table["end_t"] = spans["end_t"]
    table["fate"] = _fates(lineage, spans)
    table["birth_time"] = clock(table["birth_t"].to_numpy())
    table["end_time"] = clock(table["end_t"].to_numpy())
    next_birth_t = table["end_t"] + divided * lineage.stride
    table["cycle_time"] = clock(next_birth_t.to_numpy()) - table["birth_time"]
    table["birth_seen"] = born
    table["cycle_complete"] = born & divided
    sure = _division_confidence(lineage, spans).where(divided)
    table["division_confidence"] = sure
    table["cycle_confidence"] = sure * spans["parent_track_id"].map(sure)
    table["time_unit"] = lineage.calibration.time_unit
    table["checked"] = lineage.cells["checked"][spans["first_row"]]
    if lineage.wells:
        table["well"] = _well_names(lineage, spans["first_row"])
    if lineage.tags:
        table["tags"] = tags_of_tracks(lineage, spans)
    stains = [name for name in lineage.extras if str(name).startswith(STAIN)]
    table[stains] = lineage.extras[stains].reindex(spans["last_row"]).to_numpy()
    means = tracks.groupby("track_id")[measured_columns(tracks)].mean()
    return table.join(means.add_prefix("mean_")).reset_index()


def _division_confidence(lineage: Lineage, spans: pd.DataFrame) -> pd.Series:
    last = lineage.cells[spans["last_row"]]
    vouched = last["closed"] | last["checked"]
    confidence = division_confidence(lineage.cells)[spans["last_row"]]
    return pd.Series(np.where(vouched, 1, confidence), spans.index, dtype=float)


def _fates(lineage: Lineage, spans: pd.DataFrame) -> np.ndarray:
    last = spans["last_row"].to_numpy()
    stated = np.array(FATES)[lineage.cells["fate"][last]]
    fates = [
        (spans["daughters"] > 1, "divided"),
        (spans["daughters"] == 1, "continued"),
        (stated != "", stated),
        (spans["end_t"] >= lineage.frames[1], "movie ended"),
        (_heads_out(lineage, last), "left"),
        (seem_to_die(lineage, last), "died"),
    ]
    return np.select([applies for applies, _ in fates], [fate for _, fate in fates], "unknown")


def _heads_out(lineage: Lineage, rows: np.ndarray) -> np.ndarray:
    """Whether each cell is at an edge of the field, and moving towards it."""
    cells = lineage.cells
    if not len(rows):
        return np.zeros(0, bool)
    earlier = rows
    for _ in range(HEADING_STEPS):
        earlier = np.where(cells["parent"][earlier] >= 0, cells["parent"][earlier], earlier)
    frames = ((cells["t"][rows] - cells["t"][earlier]) / lineage.stride).clip(1)
    per_diameter = lineage.calibration.aspect / lineage.diameter
    position = cells["position"][rows]
    step = (position - cells["position"][earlier]) / frames[:, None] * per_diameter
    low, high = lineage.field_of_view()
    room = np.where(step > 0, high - position, position - low) * per_diameter
    headway = np.abs(step)
    leaves = (headway > LEAST_HEADWAY) & (room - LEAVING_STEPS * headway < LEAVING_MARGIN)
    # Without images, a cell at the edge of the others is not known to be at the edge of the field.
    return leaves[:, high > low].any(axis=1) & bool(lineage.shape)


def aligned(tracks: pd.DataFrame, cells: pd.DataFrame, to: str) -> pd.DataFrame:
    """The rows with `time` counted from each cell's "birth" or "division", if that was seen."""
    if to == "clock":
        return tracks
    if to not in ALIGNMENTS:
        raise InputError(f"Traces are aligned to {', '.join(ALIGNMENTS)}, not to {to!r}.")
    seen = cells[cells["birth_seen"] if to == "birth" else cells["fate"] == "divided"]
    zero = tracks["track_id"].map(
        seen.set_index("track_id")["birth_time" if to == "birth" else "end_time"]
    )
    return tracks.assign(time=(tracks["time"] - zero).round(9))[zero.notna()]


def growth_table(tracks: pd.DataFrame) -> pd.DataFrame:
    """The rows of growth.csv: how many cells each clone has, frame by frame.

    Parameters
    ----------
    tracks : DataFrame
        From `tracks_table`.

    Returns
    -------
    DataFrame
        With the columns [`well`,] `lineage_id`, `t`, `time` and `cells`.
    """
    keys = [key for key in ("well", "lineage_id", "t", "time") if key in tracks]
    return tracks.groupby(keys, dropna=False).size().rename("cells").reset_index()
