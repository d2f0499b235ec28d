"""Tracks as a table: our own, btrack's, napari's, a table of nodes, or TrackMate's spots."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from ontogeny.calibration import Calibration
from ontogeny.errors import InputError
from ontogeny.io.formats.graph import edge_rows, frame_clock, imported
from ontogeny.io.sheets import read_points
from ontogeny.io.table import read_table, write_table
from ontogeny.io.units import short_unit
from ontogeny.lineage.build import cells_from_table, link_cells, link_tracks
from ontogeny.lineage.columns import extra_columns, is_ours, numeric_columns, plain_name
from ontogeny.lineage.model import Lineage
from ontogeny.lineage.tables import tracks_table

NODE_IDS = ("id", "node_id", "spot_id", "cell_id")
NODE_PARENTS = ("parent_id", "parent_track_id")
LINKS = ("track_id", "parent_track_id")
SPOT_COLUMNS = ("id", "position_t", "radius", "visibility", "label")  # read into the lineage itself


def write(lineage: Lineage, path: Path) -> None:
    write_table(tracks_table(lineage), path)


def read(file: Path) -> Lineage:
    file = _sibling(file, "edges", "spots") or file
    given = read_points(file)
    if is_ours(given):
        return _read_ours(given)
    table = given.rename(columns=plain_name)
    table = table.loc[:, ~table.columns.duplicated()]
    cells = cells_from_table(table)
    calibration = Calibration()
    used: tuple[str, ...] = ()
    if "position_t" in table and "id" in table:
        notes = _link_spots(cells, table, file)
        calibration = _spot_calibration(cells, table, given.attrs["units"])
        cells["radius"] = _numbers(table, "radius")
        used = SPOT_COLUMNS
    elif node_columns := _node_columns(table):
        notes = _link_nodes(cells, table, *node_columns)
    elif "track_id" in table or "id" in table:
        used = () if "track_id" in table else ("id",)
        notes = link_tracks(cells, table.rename(columns=dict.fromkeys(used, "track_id")))
    else:
        raise InputError(
            "The table has no column track_id. To link its points, track them (--points)."
        )
    lineage = imported(cells, calibration, notes)
    unused = [name for name in given if plain_name(name) not in (*LINKS, *used)]
    lineage.extras = extra_columns(given[unused])
    return lineage


def _read_ours(table: pd.DataFrame) -> Lineage:
    calibration = _our_calibration(table)
    filled = table["interpolated"].astype(str).str.lower().isin(["true", "1", "1.0", "yes"])
    table = table[~filled].reset_index(drop=True)
    cells = cells_from_table(table)
    notes = link_tracks(cells, table)
    cells["confidence"] = _numbers(table, "confidence", default=1)
    cells["lineage_id"] = _numbers(table, "lineage_id")
    cells["label"] = _numbers(table, "label")
    if "volume" in table:
        radius = np.cbrt(_numbers(table, "volume").clip(0) / (4 / 3 * np.pi))
    else:
        radius = np.sqrt(_numbers(table, "area").clip(0) / np.pi)
    cells["radius"] = radius / calibration.spacing[2]
    lineage = imported(cells, calibration, notes)
    if "well" in table:
        codes, names = pd.factorize(table["well"], sort=True)
        cells["well"] = codes + 1
        lineage.wells = tuple(map(str, names))
    stage = [f"stage_{axis}" for axis in "zyx"]
    if len(table) and "stage_x" in table:
        known = table.reindex(columns=["t", *stage], fill_value=0).groupby("t").first()
        every = np.arange(lineage.frames[0], lineage.frames[1] + 1)
        lineage.stage = known.reindex(every).interpolate().to_numpy(float)
    lineage.extras = extra_columns(table.drop(columns=[*LINKS, "well", "label"], errors="ignore"))
    return lineage


def _numbers(table: pd.DataFrame, name: str, default: float = 0) -> np.ndarray:
    if name not in table:
        return np.full(len(table), default)
    return pd.to_numeric(table[name], errors="coerce").fillna(default).to_numpy(float)


def _our_calibration(table: pd.DataFrame) -> Calibration:
    """Our own tables have each position both in pixels and calibrated."""
    if table.empty:
        return Calibration()
    steps = {}
    origin = dict.fromkeys("zyx", 0.0)
    for axis in "xyz":
        if axis not in table or f"{axis}_calibrated" not in table:
            continue
        pixels, lengths = numeric_columns(table, [axis, f"{axis}_calibrated"]).T
        if np.ptp(pixels) and np.ptp(lengths):
            steps[axis] = float(f"{np.ptp(lengths) / np.ptp(pixels):.10g}")
        elif pixels[0] and lengths[0] / pixels[0] > 0:  # one value cannot show an origin too
            steps[axis] = float(f"{lengths[0] / pixels[0]:.10g}")
        origin[axis] = round(float(np.mean(lengths - steps.get(axis, 1.0) * pixels)), 6)
    z, y, x = (steps.get(axis, steps.get("x", 1.0)) for axis in "zyx")
    interval, stamps = frame_clock(*numeric_columns(table, ["t", "time"]).T)
    unit, time_unit = map(str, table[["unit", "time_unit"]].iloc[0])
    corner = (origin["z"], origin["y"], origin["x"])
    return Calibration((z, y, x), unit, interval, time_unit, stamps, corner)


def _node_columns(table: pd.DataFrame) -> tuple[str, str] | None:
    """The columns of each row's own id and of its parent's, if parents are rows and not tracks."""
    node = next((name for name in NODE_IDS if name in table and table[name].is_unique), None)
    parent = next((name for name in NODE_PARENTS if name in table), None)
    if node is None or parent is None:
        return None
    has_tracks = "track_id" in table and not table["track_id"].is_unique
    if has_tracks and table.groupby("track_id")[parent].nunique(dropna=False).max() == 1:
        return None  # a whole track has one parent, so that is a track
    return node, parent


def _link_nodes(cells: np.ndarray, table: pd.DataFrame, node: str, parent: str) -> tuple[str, ...]:
    ids, parents = (table[name].astype(object) for name in (node, parent))
    # A founder's parent is blank, negative, itself, or a 0 that names no row.
    number = pd.to_numeric(parents, errors="coerce")
    none = parents.isna() | (number < 0) | (parents.fillna("") == ids)
    if not (ids == 0).any() or not none.any():
        is_first = cells["t"] == cells["t"].min(initial=2**30)
        none |= (number == 0) & (is_first | (not (ids == 0).any()))
    rows, notes = edge_rows(ids, np.c_[parents, ids][~none])
    cells["track_id"] = _numbers(table, "track_id").clip(0)
    return notes + link_cells(cells, rows)


def _sibling(file: Path, ours: str, theirs: str) -> Path | None:
    """TrackMate names its tables NAME_spots.csv and NAME_edges.csv."""
    name = re.sub(ours, theirs, file.name, flags=re.IGNORECASE).lower()
    if name == file.name.lower():
        return None
    return next((other for other in file.parent.iterdir() if other.name.lower() == name), None)


def _link_spots(cells: np.ndarray, spots: pd.DataFrame, file: Path) -> tuple[str, ...]:
    edges_file = _sibling(file, "spots", "edges")
    if edges_file is None:
        # TrackMate's track is a whole clone. It says what follows what only if it never splits.
        if (
            "track_id" not in spots
            or spots.dropna(subset="track_id").duplicated(["track_id", "t"]).any()
        ):
            raise InputError(
                "Where tracks split, TrackMate's links are in its edges table. "
                "Put it beside this one: NAME_spots.csv, NAME_edges.csv."
            )
        return link_tracks(cells, spots[["track_id"]])
    ends = ["spot_source_id", "spot_target_id"]
    edges = read_table(edges_file, ends[:1], ends[1:], numbers=ends).rename(columns=plain_name)
    rows, notes = edge_rows(numeric_columns(spots, ["id"]).ravel(), numeric_columns(edges, ends))
    return notes + link_cells(cells, rows)


def _spot_calibration(cells: np.ndarray, spots: pd.DataFrame, units: dict[str, str]) -> Calibration:
    interval, stamps = frame_clock(cells["t"], numeric_columns(spots, ["position_t"]).ravel())
    unit = short_unit(units.get("position_x"))
    time_unit = short_unit(units.get("position_t"), "frame")
    return Calibration((1, 1, 1), unit, interval, time_unit, stamps)
