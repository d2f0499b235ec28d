"""TrackMate's session XML. Its positions are calibrated, and its "track" is a whole clone."""

from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np
import pandas as pd
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import parse

from ontogeny.errors import InputError
from ontogeny.io.formats.graph import edge_rows, frame_clock, imported
from ontogeny.io.units import short_unit
from ontogeny.lineage.build import cells_from_table, link_cells
from ontogeny.lineage.cells import child_counts
from ontogeny.lineage.columns import numeric_columns
from ontogeny.lineage.model import Calibration, Lineage

OUR_TRACK = "ONTOGENY_TRACK_ID"
# feature: dimension; those of no dimension are whole numbers
FEATURES = {
    "SpotFeatures": {
        "QUALITY": "QUALITY",
        "POSITION_T": "TIME",
        "FRAME": "NONE",
        "RADIUS": "LENGTH",
        "VISIBILITY": "NONE",
    }
    | {f"POSITION_{axis}": "POSITION" for axis in "XYZ"}
    | {OUR_TRACK: "NONE"},
    "EdgeFeatures": {"SPOT_SOURCE_ID": "NONE", "SPOT_TARGET_ID": "NONE", "LINK_COST": "COST"},
    "TrackFeatures": {"TRACK_ID": "NONE", "TRACK_INDEX": "NONE"},
}
DEFAULTS = {"POSITION_Z": "0", "POSITION_T": "0", "RADIUS": "0", "VISIBILITY": "1", OUR_TRACK: "0"}
STEPS = ("voxeldepth", "pixelheight", "pixelwidth")


def read(file: Path) -> Lineage:
    try:
        root = parse(file).getroot()
    except DefusedXmlException:
        raise InputError(
            "It defines XML entities, which TrackMate never does and which are not safe to expand."
        ) from None
    model = root.find("Model")
    if model is None:
        raise InputError(
            "This is not a TrackMate session. Its 'Export tracks to XML' has no divisions: use Save instead."
        )
    image: dict[str, str] = next((data.attrib for data in root.iter("ImageData")), {})
    z, y, x = (float(image.get(key, 1)) or 1.0 for key in STEPS)
    columns = ["ID", "FRAME", "POSITION_Z", "POSITION_Y", "POSITION_X", "POSITION_T", "RADIUS", "VISIBILITY", OUR_TRACK]
    spots = pd.DataFrame(
        [[spot.get(key, DEFAULTS.get(key)) for key in columns] for spot in model.iter("Spot")], columns=columns
    )
    values = numeric_columns(spots, columns)
    edges = np.array(
        [[float(edge.attrib[f"SPOT_{end}_ID"]) for end in ("SOURCE", "TARGET")] for edge in model.iter("Edge")]
    )
    shown = (values[:, 7] != 0) | np.isin(values[:, 0], edges)
    ids, t, *position, time, radius, _, track = values[shown].T
    cells = cells_from_table(pd.DataFrame({"t": t} | dict(zip("zyx", np.array(position) / [[z], [y], [x]]))))
    cells["radius"], cells["track_id"] = radius / x, track
    rows, notes = edge_rows(ids, edges)
    notes += link_cells(cells, rows) + (f"Spots that TrackMate had filtered out were left out: {(~shown).sum()}.",) * (
        not shown.all()
    )
    parent = cells["parent"]
    cells["only_daughter"] = (
        (parent >= 0) & (child_counts(parent)[parent] == 1) & (track != track[parent]) & (track * track[parent] > 0)
    )
    interval, stamps = frame_clock(cells["t"], time)
    units = short_unit(model.get("spatialunits")), short_unit(model.get("timeunits"), "frame")
    shape = tuple(int(image.get(key, 0)) for key in ("nslices", "height", "width"))
    return imported(
        cells, Calibration((z, y, x), units[0], interval, units[1], stamps), notes, shape if all(shape) else ()
    )


def write(lineage: Lineage, path: Path) -> None:
    scale, cells = lineage.calibration, lineage.cells
    root = Element("TrackMate", version="7.11.1")
    model = _add(root, "Model", spatialunits=scale.unit, timeunits=scale.time_unit)
    declarations = _add(model, "FeatureDeclarations")
    for group, features in FEATURES.items():
        parent = _add(declarations, group)
        for name, dimension in features.items():
            whole = str(dimension == "NONE").lower()
            _add(parent, "Feature", feature=name, name=name, shortname=name, dimension=dimension, isint=whole)
    rows = np.flatnonzero(lineage.present)
    _add_spots(_add(model, "AllSpots", nspots=len(rows)), lineage, rows)
    tracks, shown = _add(model, "AllTracks"), _add(model, "FilteredTracks")
    linked = rows[cells["parent"][rows] >= 0]
    for index, (clone, members) in enumerate(pd.Series(linked).groupby(cells["lineage_id"][linked])):
        track = _add(tracks, "Track", name=f"Track_{clone}", TRACK_ID=clone, TRACK_INDEX=index)
        for row, source, sure in zip(members, cells["parent"][members], cells["confidence"][members]):
            _add(track, "Edge", SPOT_SOURCE_ID=source, SPOT_TARGET_ID=row, LINK_COST=1 - sure)
        _add(shown, "TrackID", TRACK_ID=clone)
    depth, height, width = lineage.extent
    settings = _add(root, "Settings")
    sizes = {"width": width, "height": height, "nslices": depth, "nframes": lineage.frames[1] + 1}
    _add(
        settings,
        "ImageData",
        filename="",
        folder="",
        **sizes,
        **dict(zip(STEPS, scale.spacing)),
        timeinterval=scale.interval,
    )
    ends = {f"{axis}end": size - 1 for axis, size in zip("xyzt", sizes.values())}
    _add(settings, "BasicSettings", xstart=0, ystart=0, zstart=0, tstart=0, **ends)
    _add(settings, "InitialSpotFilter", feature="QUALITY", value=0.0, isabove="true")
    for empty in ("SpotFilterCollection", "TrackFilterCollection"):
        _add(settings, empty)
    _add(root, "GUIState", state="ConfigureViews")
    indent(root)
    ElementTree(root).write(path, encoding="UTF-8", xml_declaration=True)


def _add_spots(spots: Element, lineage: Lineage, rows: np.ndarray) -> None:
    scale = lineage.calibration
    for t, members in pd.Series(rows).groupby(lineage.cells["t"][rows]):
        frame, cells, time = _add(spots, "SpotsInFrame", frame=t), lineage.cells[members], scale.time(np.array(t))
        radii = np.where(cells["radius"] > 0, cells["radius"], lineage.diameter / 2) * scale.spacing[2]
        for row, place, radius, track in zip(
            members, (cells["position"] * scale.spacing).tolist(), radii, cells["track_id"]
        ):
            where = {f"POSITION_{axis}": value for axis, value in zip("ZYXT", [*place, time])}
            _add(
                frame,
                "Spot",
                ID=row,
                name=f"ID{row}",
                FRAME=t,
                RADIUS=radius,
                QUALITY=1.0,
                VISIBILITY=1,
                **where,
                **{OUR_TRACK: track},
            )


def _add(parent: Element, tag: str, /, **attributes: object) -> Element:
    return SubElement(parent, tag, {name: str(value) for name, value in attributes.items()})
