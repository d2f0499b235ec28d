"""GEFF. We write Zarr 2, with whole frames, and pixel positions with a scale."""

from pathlib import Path
from typing import Any

import geff
import numpy as np
import pandas as pd
from geff.core_io import read_to_memory, write_arrays

from ontogeny.calibration import Calibration
from ontogeny.errors import InputError
from ontogeny.io.formats.graph import edge_rows, frame_clock, imported
from ontogeny.io.units import MICROMETRES, long_unit, short_unit
from ontogeny.lineage.build import cells_from_table, link_cells
from ontogeny.lineage.cells import FATES
from ontogeny.lineage.columns import apart_from, extra_columns
from ontogeny.lineage.model import Lineage

# GEFF's property: our field
CARRIED = {"tracklet_id": "track_id"} | {
    name: name
    for name in ("lineage_id", "radius", "confidence", "fate", "well", "label", "only_daughter")
}
SAME_FRAME = 0.25  # of the usual link's duration: cells this close in time are in one frame
WHOLE_STEPS = 0.15  # frames by which a step may miss a whole number, and still be that many


def write(lineage: Lineage, path: Path) -> None:
    rows = np.flatnonzero(lineage.present)
    cells = lineage.cells[rows]
    values = {"t": cells["t"]} | dict(zip(lineage.axes, cells["position"].T[-lineage.ndim :]))
    values |= {name: cells[field] for name, field in CARRIED.items()}
    values["only_daughter"] = values["only_daughter"].astype(np.int8)
    properties = {
        name: {"values": np.ascontiguousarray(column), "missing": None}
        for name, column in values.items()
    }
    for name, column in apart_from(values, lineage.extras.reindex(rows)).items():
        properties[str(name).replace("/", "_")] = _property(column)
    has_polygons = lineage.ndim == 2 and cells["outline"].any()
    if has_polygons:
        properties["polygon"] = _polygons(lineage, cells)
    ours = {
        "fates": FATES,
        "wells": lineage.wells,
        "timestamps": lineage.calibration.timestamps,
        "shape": lineage.shape,
    }
    metadata = geff.GeffMetadata(
        directed=True,
        axes=_axes(lineage),
        node_props_metadata={},
        edge_props_metadata={},
        sphere="radius",
        polygon="polygon" if has_polygons else None,
        track_node_props={"tracklet": "tracklet_id", "lineage": "lineage_id"},
        extra={"ontogeny": {name: list(value) for name, value in ours.items()}},
    )
    edges = np.c_[cells["parent"], rows][cells["parent"] >= 0]
    write_arrays(path, rows.astype(np.int64), properties, edges.astype(np.int64), {}, metadata)


def _polygons(lineage: Lineage, cells: np.ndarray) -> dict[str, np.ndarray | None]:
    """Each outline's corners (y, x), from the cell's centre."""
    values = np.empty(len(cells), object)
    for index, (number, centre) in enumerate(zip(cells["outline"], cells["position"][:, 1:])):
        corners = lineage.outlines.polygon(number) if number else np.empty((0, 2))
        values[index] = (corners - centre).astype(np.float32)
    missing = cells["outline"] == 0
    return {"values": values, "missing": missing if missing.any() else None}


def _property(column: pd.Series) -> dict[str, np.ndarray | None]:
    missing = column.isna().to_numpy()
    if pd.api.types.is_numeric_dtype(column):
        values = np.array(column.fillna(column.dtype.type(0)).tolist())
    else:
        values = column.astype(object).where(~missing, "").to_numpy(str)
    return {"values": values, "missing": missing if missing.any() else None}


def _axes(lineage: Lineage) -> list[dict[str, Any]]:
    scale = lineage.calibration
    time = {"name": "t", "type": "time", "unit": "frame", "scale": scale.interval}
    axes = [time | {"scaled_unit": long_unit(scale.time_unit)}]
    for name, step, offset in list(zip("zyx", scale.spacing, scale.origin))[-lineage.ndim :]:
        space = {"name": name, "type": "space", "unit": "pixel", "scale": step}
        axes.append(space | {"scaled_unit": long_unit(scale.unit), "offset": offset or None})
    return axes


def read(folder: Path) -> Lineage:
    graph = read_to_memory(folder, edge_props=[])
    meta = graph["metadata"]
    time, space = _time_and_space(meta.axes or [])
    ours = (meta.extra or {}).get("ontogeny", {})
    table = _node_table(graph["node_props"])
    rows, notes = edge_rows(graph["node_ids"], graph["edge_ids"])
    clock = table[time.name].to_numpy(float)
    frame_name = next((name for name in table if name.lower() == "frame"), None)
    if frame_name:
        t = table[frame_name].to_numpy()
    elif time.unit in (None, "frame") and not (clock % 1).any():
        t = clock
    else:
        t = _frames(clock, rows)
    places = {letter: table[axis.name] for letter, axis in space.items()}
    cells = cells_from_table(pd.DataFrame({"t": t} | places))

    ids = meta.track_node_props or {}
    foreign = {ids.get("tracklet"): "track_id", ids.get("lineage"): "lineage_id"}
    foreign |= {"RADIUS": "radius", meta.sphere: "radius"}
    carried = {
        name: field
        for name, field in (CARRIED if ours else foreign).items()
        if name in table and pd.api.types.is_numeric_dtype(table[name])
    }
    for name, field in carried.items():
        cells[field] = table[name].fillna(0)
        if field.endswith("_id") and cells[field].min(initial=1) == 0:
            cells[field] += 1  # ours count from 1
    cells["lineage_id"] = cells["lineage_id"].clip(0)

    interval, stamps = frame_clock(cells["t"], clock * (time.scale or 1) + (time.offset or 0))
    spacing, unit, origin = _lengths(space)
    calibration = Calibration(
        spacing,
        unit,
        (time.scale or 1.0) if ours else interval,
        short_unit(time.scaled_unit or time.unit, "frame"),
        tuple(ours.get("timestamps", stamps)),
        origin,
    )
    notes += link_cells(cells, rows)
    lineage = imported(cells, calibration, notes, tuple(ours.get("shape", ())))
    lineage.wells = tuple(ours.get("wells", ()))
    used = {time.name, frame_name, *(axis.name for axis in space.values()), *carried}
    rest = table[[name for name in table if name not in used]]
    lineage.extras = extra_columns(apart_from("tzyx", rest))
    return lineage


def _time_and_space(axes: list[Any]) -> tuple[Any, dict[str, Any]]:
    """The time axis, and those of space by our letters: from their names, or else their order."""
    time = next((axis for axis in axes if axis.type == "time"), None)
    space = [axis for axis in axes if axis.type == "space"]
    if time is None or len(space) not in (2, 3):
        raise InputError("The graph must declare a time axis, and two or three of space.")
    letters = "zyx"[-len(space) :]
    named = {axis.name[-1].lower(): axis for axis in space}
    return time, named if set(named) == set(letters) else dict(zip(letters, space))


def _node_table(properties: dict[str, Any]) -> pd.DataFrame:
    """The properties that have one value for each node, or a few."""
    columns = {}
    for name, entry in properties.items():
        values = entry["values"]
        if values.dtype == object or values.ndim > 2:
            continue
        parts = [values] if values.ndim == 1 else values.T
        for index, part in enumerate(parts):
            column = pd.Series(part)
            if entry["missing"] is not None and entry["missing"].any():
                column = column.convert_dtypes().mask(entry["missing"])
            columns[name if values.ndim == 1 else f"{name}_{index}"] = column
    return pd.DataFrame(columns)


def _lengths(space: dict[str, Any]) -> tuple[Any, str, Any]:
    """The spacing, unit and origin. An offset is added after the scale."""
    units = {letter: short_unit(axis.scaled_unit or axis.unit) for letter, axis in space.items()}
    spacing = []
    origin = []
    for letter in "zyx":
        axis = space.get(letter, space["x"])
        factor = MICROMETRES.get(units.get(letter, units["x"]), 1) / MICROMETRES.get(units["x"], 1)
        spacing.append((axis.scale or 1.0) * factor)
        origin.append((axis.offset or 0.0) * factor if letter in space else 0.0)
    return tuple(spacing), units["x"], tuple(origin)


def _frames(clock: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Frame numbers from real times, which may jitter, pause, or not start at zero."""
    times, which = np.unique(clock, return_inverse=True)
    if len(times) < 2:
        return np.zeros(len(clock))
    durations = np.abs(clock[edges[:, 0]] - clock[edges[:, 1]])
    durations = durations[durations > 0] if durations.any() else np.diff(times)
    usual = np.percentile(durations, 50, method="lower")
    opens_frame = np.r_[True, np.diff(times) > SAME_FRAME * usual]
    # A step of several whole intervals skips frames. Any other long step is a pause.
    steps = np.diff(times[opens_frame], prepend=0) / usual
    is_whole = np.abs(steps - steps.round()) < WHOLE_STEPS
    steps = np.where(is_whole, steps.round(), 1).clip(1)
    first = times[0] / usual
    steps[0] = round(first) if np.isclose(first, round(first)) and 0 < first < len(clock) else 0
    return np.cumsum(steps)[np.cumsum(opens_frame) - 1][which]
