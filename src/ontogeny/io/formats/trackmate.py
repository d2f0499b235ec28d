"""TrackMate's session XML. Its positions are calibrated, and its "track" is a whole clone."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np
import pandas as pd
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import parse

from ontogeny.calibration import Calibration
from ontogeny.errors import InputError
from ontogeny.io.formats.graph import edge_rows, frame_clock, imported
from ontogeny.io.units import short_unit
from ontogeny.lineage.build import cells_from_table, link_cells
from ontogeny.lineage.cells import child_counts
from ontogeny.lineage.columns import apart_from, extra_columns, numeric_columns
from ontogeny.lineage.model import Lineage

OUR_TRACK = "ONTOGENY_TRACK_ID"
POSITIONS = ["POSITION_Z", "POSITION_Y", "POSITION_X"]
# feature: its dimension. These of no dimension are whole numbers.
SPOT_FEATURES = dict.fromkeys(POSITIONS, "POSITION") | {
    "QUALITY": "QUALITY",
    "POSITION_T": "TIME",
    "FRAME": "NONE",
    "RADIUS": "LENGTH",
    "VISIBILITY": "NONE",
    OUR_TRACK: "NONE",
}
FEATURES = {
    "SpotFeatures": SPOT_FEATURES,
    "EdgeFeatures": {"SPOT_SOURCE_ID": "NONE", "SPOT_TARGET_ID": "NONE", "LINK_COST": "COST"},
    "TrackFeatures": {"TRACK_ID": "NONE", "TRACK_INDEX": "NONE"},
}
DEFAULTS = {"POSITION_Z": "0", "POSITION_T": "0", "RADIUS": "0", "VISIBILITY": "1", OUR_TRACK: "0"}
NOT_FEATURES = ("ID", "name", "ROI_N_POINTS")
STEPS = ("voxeldepth", "pixelheight", "pixelwidth")


def read(file: Path) -> Lineage:
    root, model = _session(file)
    image: dict[str, str] = next((data.attrib for data in root.iter("ImageData")), {})
    z, y, x = (float(image.get(key, 1)) or 1.0 for key in STEPS)
    given = pd.DataFrame([DEFAULTS | spot.attrib for spot in model.iter("Spot")])
    needed = ["ID", *(name for name in SPOT_FEATURES if name != "QUALITY")]
    spots = pd.DataFrame(numeric_columns(given.reindex(columns=needed), needed), columns=needed)
    edges, shown, notes = _as_shown(model, spots)
    spots = spots[shown]

    places = pd.DataFrame(spots[POSITIONS].to_numpy() / [z, y, x], columns=list("zyx"))
    cells = cells_from_table(places.assign(t=spots["FRAME"].to_numpy()))
    cells["radius"] = spots["RADIUS"] / x
    cells["track_id"] = spots[OUR_TRACK]
    rows, missing = edge_rows(spots["ID"], edges)
    notes += missing + link_cells(cells, rows)
    track = cells["track_id"]
    parent = cells["parent"]
    is_only_child = (parent >= 0) & (child_counts(parent)[parent] == 1)
    starts_a_track = (track != track[parent]) & (track > 0) & (track[parent] > 0)
    cells["only_daughter"] = is_only_child & starts_a_track

    interval, stamps = frame_clock(cells["t"], spots["POSITION_T"].to_numpy())
    unit = short_unit(model.get("spatialunits"))
    time_unit = short_unit(model.get("timeunits"), "frame")
    shape = tuple(int(image.get(key, 0)) for key in ("nslices", "height", "width"))
    calibration = Calibration((z, y, x), unit, interval, time_unit, stamps)
    lineage = imported(cells, calibration, notes, shape if all(shape) else ())
    features = given[shown].drop(columns=[*needed, *NOT_FEATURES], errors="ignore")
    features = features.apply(pd.to_numeric, errors="coerce").reset_index(drop=True)
    if (
        "QUALITY" in features and (features["QUALITY"] == 1).all()
    ):  # as we write it, for want of one
        features = features.drop(columns="QUALITY")
    lineage.extras = extra_columns(apart_from("tzyx", features))
    return lineage


def _session(file: Path) -> tuple[Element, Element]:
    try:
        root = parse(file).getroot()
    except DefusedXmlException:
        raise InputError(
            "It defines XML entities, which TrackMate never does and which are not safe to expand."
        ) from None
    model = root.find("Model")
    if model is None:
        raise InputError(
            "This is not a TrackMate session. "
            "Its 'Export tracks to XML' has no divisions: use Save instead."
        )
    return root, model


def _as_shown(model: Element, spots: pd.DataFrame) -> tuple[np.ndarray, pd.Series, tuple[str, ...]]:
    """The edges and spots that TrackMate shows, and notes on what its filters hide."""
    tracks = model.findall("AllTracks/Track")
    listed = model.find("FilteredTracks")
    passed = {track.get("TRACK_ID") for track in (tracks if listed is None else listed)}
    hidden = [track for track in tracks if track.get("TRACK_ID") not in passed]
    edges = _edges([track for track in tracks if track.get("TRACK_ID") in passed])
    filtered = (spots["VISIBILITY"] == 0) & ~spots["ID"].isin(edges.ravel())
    notes = []
    if hidden:
        notes.append(f"Tracks that TrackMate had filtered out were left out: {len(hidden)}.")
    if filtered.any():
        notes.append(f"Spots that TrackMate had filtered out were left out: {filtered.sum()}.")
    return edges, ~filtered & ~spots["ID"].isin(_edges(hidden).ravel()), tuple(notes)


def _edges(tracks: list[Element]) -> np.ndarray:
    edges = [edge.attrib for track in tracks for edge in track.iter("Edge")]
    return np.array([(edge["SPOT_SOURCE_ID"], edge["SPOT_TARGET_ID"]) for edge in edges], float)


def write(lineage: Lineage, path: Path) -> None:
    scale = lineage.calibration
    root = Element("TrackMate", version="7.11.1")
    model = _add(root, "Model", spatialunits=scale.unit, timeunits=scale.time_unit)
    # A spot's features are numbers, and their names must do as XML attributes.
    extras = lineage.extras.select_dtypes(["number", "bool"]).astype(float)
    extras = extras.rename(columns=lambda name: re.sub(r"\W|^(?=\d)", "_", str(name), flags=re.A))
    extras = apart_from([*NOT_FEATURES, *DEFAULTS, *POSITIONS, "FRAME"], extras)
    _add_declarations(model, [name for name in extras if name not in SPOT_FEATURES])
    rows = np.flatnonzero(lineage.present)
    _add_spots(_add(model, "AllSpots", nspots=len(rows)), lineage, rows, extras)
    _add_tracks(model, lineage.cells, rows)
    _add_settings(_add(root, "Settings"), lineage)
    _add(root, "GUIState", state="ConfigureViews")
    indent(root)
    ElementTree(root).write(path, encoding="UTF-8", xml_declaration=True)


def _add_declarations(model: Element, own_features: list[str]) -> None:
    declarations = _add(model, "FeatureDeclarations")
    for group, features in FEATURES.items():
        parent = _add(declarations, group)
        own = dict.fromkeys(own_features, "NONE") if features is SPOT_FEATURES else {}
        for name, dimension in (features | own).items():
            is_whole = str(dimension == "NONE" and name not in own).lower()
            names = {"feature": name, "name": name, "shortname": name}
            _add(parent, "Feature", **names, dimension=dimension, isint=is_whole)


def _add_spots(spots: Element, lineage: Lineage, rows: np.ndarray, extras: pd.DataFrame) -> None:
    scale = lineage.calibration
    cells = lineage.cells[rows]
    table = pd.DataFrame(scale.position(cells["position"]), rows, POSITIONS)
    table["POSITION_T"] = scale.time(cells["t"])
    table["FRAME"] = cells["t"]
    radius = np.where(cells["radius"] > 0, cells["radius"], lineage.diameter / 2)
    table["RADIUS"] = radius * scale.spacing[2]
    table["VISIBILITY"] = 1
    table[OUR_TRACK] = cells["track_id"]
    table = table.join(extras)
    frames = {t: _add(spots, "SpotsInFrame", frame=t) for t in np.unique(cells["t"]).tolist()}
    for row, features in zip(rows.tolist(), table.to_dict("records")):
        known = {name: value for name, value in features.items() if not pd.isna(value)}
        known = {"ID": row, "name": f"ID{row}", "QUALITY": 1.0} | known
        spot = _add(frames[features["FRAME"]], "Spot", **known)
        if lineage.ndim == 2 and lineage.cells["outline"][row]:
            _add_contour(spot, lineage, lineage.cells[row])


def _add_contour(spot: Element, lineage: Lineage, cell: np.void) -> None:
    """TrackMate lists x and y by turns, calibrated, from the spot's centre."""
    corners = lineage.outlines.polygon(int(cell["outline"])) - cell["position"][1:]
    corners *= lineage.calibration.spacing[1:]
    spot.set("ROI_N_POINTS", str(len(corners)))
    spot.text = " ".join(f"{value:.5g}" for value in corners[:, ::-1].ravel())


def _add_tracks(model: Element, cells: np.ndarray, rows: np.ndarray) -> None:
    tracks = _add(model, "AllTracks")
    shown = _add(model, "FilteredTracks")
    linked = rows[cells["parent"][rows] >= 0]
    clones = pd.Series(linked).groupby(cells["lineage_id"][linked])
    for index, (clone, members) in enumerate(clones):
        track = _add(tracks, "Track", name=f"Track_{clone}", TRACK_ID=clone, TRACK_INDEX=index)
        for row, source, sure in zip(
            members, cells["parent"][members], cells["confidence"][members]
        ):
            _add(track, "Edge", SPOT_SOURCE_ID=source, SPOT_TARGET_ID=row, LINK_COST=1 - sure)
        _add(shown, "TrackID", TRACK_ID=clone)


def _add_settings(settings: Element, lineage: Lineage) -> None:
    scale = lineage.calibration
    depth, height, width = lineage.extent
    sizes = {"width": width, "height": height, "nslices": depth, "nframes": lineage.frames[1] + 1}
    movie = Path(lineage.movie)
    where = {"filename": movie.name, "folder": movie.parent if movie.name else ""}
    steps = dict(zip(STEPS, scale.spacing))
    _add(settings, "ImageData", **where, **sizes, **steps, timeinterval=scale.interval)
    ends = {f"{axis}end": size - 1 for axis, size in zip("xyzt", sizes.values())}
    _add(settings, "BasicSettings", xstart=0, ystart=0, zstart=0, tstart=0, **ends)
    _add(settings, "InitialSpotFilter", feature="QUALITY", value=0.0, isabove="true")
    _add(settings, "SpotFilterCollection")
    _add(settings, "TrackFilterCollection")


def _add(parent: Element, tag: str, /, **attributes: object) -> Element:
    return SubElement(parent, tag, {name: str(value) for name, value in attributes.items()})
