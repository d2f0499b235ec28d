"""Tracks as CSV: our own, btrack's, napari's, and TrackMate's spots with their edges."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from ontogeny.errors import InputError
from ontogeny.io.formats.graph import edge_rows, frame_clock, imported
from ontogeny.io.sheets import read_points
from ontogeny.io.table import read_table, write_table
from ontogeny.io.units import short_unit
from ontogeny.lineage.build import cells_from_table, link_cells, link_tracks
from ontogeny.lineage.columns import extra_columns, numeric_columns, plain_name
from ontogeny.lineage.model import Calibration, Lineage
from ontogeny.lineage.tables import tracks_table


def write(lineage: Lineage, path: Path) -> None:
    write_table(tracks_table(lineage), path)


def read(file: Path) -> Lineage:
    spots = _sibling(file, "edges", "spots")
    table = read_points(spots or file).rename(columns=plain_name)
    if "position_t" in table and "id" in table:
        return _read_trackmate(table, spots or file)
    if "track_id" not in table and "id" not in table:
        raise InputError("The table has no column track_id. To link its points, track them (--points).")
    table = table.rename(columns={} if "track_id" in table else {"id": "track_id"})
    calibration = _calibration(table)
    if "interpolated" in table:
        filled = table["interpolated"].astype(str).str.lower().isin(["true", "1", "1.0", "yes"])
        table = table[~filled].reset_index(drop=True)
    cells = cells_from_table(table)
    notes = link_tracks(cells, table)
    for field, default in (("confidence", 1), ("lineage_id", 0), ("label", 0)):
        cells[field] = pd.to_numeric(table[field], errors="coerce").fillna(default) if field in table else default
    if "area" in table or "volume" in table:
        size = pd.to_numeric(table["area" if "area" in table else "volume"], errors="coerce").fillna(0).clip(lower=0)
        cells["radius"] = (
            np.sqrt(size / np.pi) if "area" in table else np.cbrt(size * 0.75 / np.pi)
        ) / calibration.spacing[2]
    lineage = imported(cells, calibration, notes)
    if "well" in table:
        codes, names = pd.factorize(table["well"], sort=True)
        cells["well"], lineage.wells = codes + 1, tuple(map(str, names))
    lineage.extras = extra_columns(table)
    return lineage


def _calibration(table: pd.DataFrame) -> Calibration:
    """Our own tables have each position both in pixels and calibrated."""
    if table.empty or not {"x_calibrated", "unit", "time", "time_unit"} <= set(table):
        return Calibration()
    steps = {}
    for axis in [axis for axis in "zyx" if axis in table and f"{axis}_calibrated" in table]:
        pixels, calibrated = np.abs(numeric_columns(table, [axis, f"{axis}_calibrated"])).sum(axis=0)
        if pixels and calibrated:
            steps[axis] = float(f"{calibrated / pixels:.10g}")
    z, y, x = (steps.get(axis, steps.get("x", 1.0)) for axis in "zyx")
    interval, stamps = frame_clock(*numeric_columns(table, ["t", "time"]).T)
    return Calibration((z, y, x), str(table["unit"].iloc[0]), interval, str(table["time_unit"].iloc[0]), stamps)


def _sibling(file: Path, ours: str, theirs: str) -> Path | None:
    name = re.sub(ours, theirs, file.name, flags=re.IGNORECASE).lower()
    return next((other for other in file.parent.iterdir() if other.name.lower() == name != file.name.lower()), None)


def _read_trackmate(spots: pd.DataFrame, file: Path) -> Lineage:
    edges_file = _sibling(file, "spots", "edges")
    if edges_file is None:
        raise InputError(
            "TrackMate's links are in its edges table. Put it beside this one: NAME_spots.csv, NAME_edges.csv."
        )
    ends = ["spot_source_id", "spot_target_id"]
    edges = numeric_columns(read_table(edges_file, ends[:1], ends[1:]).rename(columns=plain_name), ends)
    cells = cells_from_table(spots)
    cells["radius"] = numeric_columns(spots, ["radius"]).ravel() if "radius" in spots else 0
    rows, notes = edge_rows(numeric_columns(spots, ["id"]).ravel(), edges)
    with file.open(encoding="utf-8-sig") as text:  # the row of units is the only one with bracketed cells
        head = [re.split("[,;\t]", text.readline().strip()) for _ in range(4)]
    units = {
        key.lower(): cell[1:-1] for row in head for key, cell in zip(head[0], row) if re.fullmatch(r"\(.*\)", cell)
    }
    interval, stamps = frame_clock(cells["t"], numeric_columns(spots, ["position_t"]).ravel())
    unit, time_unit = short_unit(units.get("position_x")), short_unit(units.get("position_t"), "frame")
    return imported(cells, Calibration((1, 1, 1), unit, interval, time_unit, stamps), notes + link_cells(cells, rows))
