"""GEFF. We write zarr 2, whole frames, pixel positions with a scale, and numeric properties only."""

from pathlib import Path

import geff
import numpy as np
import pandas as pd
from geff.core_io import read_to_memory, write_arrays

from ontogeny.errors import InputError
from ontogeny.io.formats.graph import edge_rows, frame_clock, imported
from ontogeny.io.units import long_unit, short_unit
from ontogeny.lineage.build import cells_from_table, link_cells
from ontogeny.lineage.cells import FATES
from ontogeny.lineage.model import Calibration, Lineage

CARRIED = {"tracklet_id": "track_id", "lineage_id": "lineage_id", "radius": "radius"} | {
    name: name for name in ("confidence", "fate", "well", "label", "only_daughter")
}


def write(lineage: Lineage, path: Path) -> None:
    rows, scale = np.flatnonzero(lineage.present), lineage.calibration
    cells = lineage.cells[rows]
    values = {"t": cells["t"]} | dict(zip(lineage.axes, cells["position"].T[-lineage.ndim :]))
    values |= {
        name: cells[field].astype(np.int8 if cells[field].dtype == bool else cells[field].dtype)
        for name, field in CARRIED.items()
    }
    axes = [
        {
            "name": "t",
            "type": "time",
            "unit": "frame",
            "scale": scale.interval,
            "scaled_unit": long_unit(scale.time_unit),
        }
    ]
    for axis, step in zip(lineage.axes, scale.spacing[-lineage.ndim :]):
        axes.append(
            {"name": axis, "type": "space", "unit": "pixel", "scale": step, "scaled_unit": long_unit(scale.unit)}
        )
    ours = {"fates": FATES, "wells": lineage.wells, "timestamps": scale.timestamps, "shape": lineage.shape}
    metadata = geff.GeffMetadata(
        directed=True,
        axes=axes,
        node_props_metadata={},
        edge_props_metadata={},
        sphere="radius",
        track_node_props={"tracklet": "tracklet_id", "lineage": "lineage_id"},
        extra={"ontogeny": {name: list(value) for name, value in ours.items()}},
    )
    properties = {name: {"values": np.ascontiguousarray(column), "missing": None} for name, column in values.items()}
    edges = np.c_[cells["parent"], rows][cells["parent"] >= 0]
    write_arrays(path, rows.astype(np.int64), properties, edges.astype(np.int64), {}, metadata)


def read(folder: Path) -> Lineage:
    graph = read_to_memory(folder, edge_props=[])
    meta, values = graph["metadata"], {name: entry["values"] for name, entry in graph["node_props"].items()}
    time = next((axis for axis in meta.axes or () if axis.type == "time"), None)
    space = [axis for axis in meta.axes or () if axis.type == "space"]
    if time is None or len(space) not in (2, 3):
        raise InputError("The graph must declare a time axis, and two or three of space.")
    named = {axis.name[-1].lower(): axis for axis in space}
    named = named if named.keys() <= set("zyx") and len(named) == len(space) else dict(zip("zyx"[-len(space) :], space))
    ours = (meta.extra or {}).get("ontogeny", {})
    clock = values[time.name].astype(float)
    t = _frames(clock, time.unit, values)
    cells = cells_from_table(pd.DataFrame({"t": t} | {letter: values[axis.name] for letter, axis in named.items()}))
    foreign = {meta.sphere: "radius", "RADIUS": "radius"}
    for name, field in (CARRIED if ours else foreign).items():
        if name in values:
            cells[field] = np.nan_to_num(values[name])
    interval, stamps = frame_clock(t, clock * (time.scale or 1))
    z, y, x = (named.get(letter, named["x"]).scale or 1.0 for letter in "zyx")
    calibration = Calibration(
        (z, y, x),
        short_unit(named["x"].scaled_unit or named["x"].unit),
        (time.scale or 1.0) if ours else interval,
        short_unit(time.scaled_unit or time.unit, "frame"),
        tuple(ours.get("timestamps", stamps)),
    )
    rows, notes = edge_rows(graph["node_ids"], graph["edge_ids"])
    lineage = imported(cells, calibration, notes + link_cells(cells, rows), tuple(ours.get("shape", ())))
    lineage.wells = tuple(ours.get("wells", ()))
    return lineage


def _frames(clock: np.ndarray, unit: str | None, values: dict[str, np.ndarray]) -> np.ndarray:
    """Frame numbers, where the time axis may be in minutes."""
    for name in values:
        if name.lower() == "frame":
            return values[name]
    if unit in (None, "frame") and not (clock % 1).any():
        return clock
    distinct = np.unique(clock)
    return np.rint(clock / np.diff(distinct).min()) if len(distinct) > 1 else np.zeros(len(clock))
