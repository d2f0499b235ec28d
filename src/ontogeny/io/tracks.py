"""Read and write lineages in any of the track formats, chosen by the file's name."""

from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from ontogeny.errors import InputError
from ontogeny.io.files import PathLike, protect_inputs, reading, writing
from ontogeny.io.image_link import ImageLink
from ontogeny.io.project import PROJECT, Project, open_project, save_project
from ontogeny.lineage.model import Lineage
from ontogeny.stack import Stack
from ontogeny.tracking.relink import rate_links

# suffix: module in formats/
WRITTEN = {".csv": "table", ".geff": "geff", ".xml": "trackmate", "": "ctc"}
READ = WRITTEN | {".tsv": "table", ".txt": "table", ".xlsx": "table", ".zarr": "geff"}
# All that a folder in one of these formats may hold, if it is to be replaced.
CONTENTS = {"ctc": ("mask*.tif", "res_track.txt"), "geff": (".z*", "zarr.json", "nodes", "edges")}
NAMES = (
    "a .csv, .geff, .xml (TrackMate) or .ontogeny file, "
    "or a folder with no extension (Cell Tracking Challenge)"
)


def read_tracks(path: PathLike) -> Lineage:
    """Read tracks that were made here or by another program.

    Parameters
    ----------
    path : path
        A table, GEFF, TrackMate XML, a Cell Tracking Challenge folder, a project, or a results
        folder.

    Returns
    -------
    Lineage
        What it cannot hold, such as a merge, is listed in its `warnings`.
    """
    project = _saved_project(Path(path))
    return _lineage_in(project) if project else _imported(Path(path))


def open_tracks(path: PathLike) -> Project:
    """`read_tracks`, with links to the images and masks where the source has them."""
    path = Path(path)
    if project := _saved_project(path):
        _lineage_in(project)
        return project
    project = Project(_imported(path))
    if _format_of(path) == "ctc":
        project.masks = ImageLink.to(_module("ctc").open_masks(path))
    return project


def _saved_project(path: Path) -> Project | None:
    is_project = path.suffix.lower() == ".ontogeny" or (path / PROJECT).exists()
    return open_project(path) if is_project else None


def _lineage_in(project: Project) -> Lineage:
    if not isinstance(project.result, Lineage):
        raise InputError("This project is an ordering of snapshots; it has no tracks.")
    return project.result


def _format_of(path: Path) -> str:
    if path.name in ("res_track.txt", "man_track.txt") or any(path.glob("*_track.txt")):
        return "ctc"
    if path.suffix.lower() not in READ:
        raise InputError(f"Tracks are read from {NAMES}.")
    return READ[path.suffix.lower()]


def _module(name: str) -> ModuleType:
    return import_module(f"ontogeny.io.formats.{name}")


def _imported(path: Path) -> Lineage:
    with reading(path):
        lineage: Lineage = _module(_format_of(path)).read(path)
    if np.all(lineage.cells["confidence"] == 1):
        rate_links(lineage)
    return lineage


def write_tracks(
    lineage: Lineage, path: PathLike, *, masks: Stack | None = None, overwrite: bool = False
) -> None:
    """Write tracks for another program.

    Parameters
    ----------
    lineage : Lineage
    path : path
        Its ending chooses the format: .csv, .geff, .xml (TrackMate), .ontogeny, or none for a
        Cell Tracking Challenge folder.
    masks : Stack, optional
        As for `tracked_masks`. In a Challenge folder, a cell with no outline is a small ball.
    overwrite : bool
        Allow a file that exists.
    """
    export_tracks(Project(lineage), path, masks=masks, overwrite=overwrite)


def export_tracks(
    project: Project, path: PathLike, *, masks: Stack | None = None, overwrite: bool = False
) -> Path | None:
    """`write_tracks`, with the project's own masks. Returns any copy that `save_project` made."""
    path = Path(path)
    if path.suffix.lower() == ".ontogeny":
        return save_project(project, path, overwrite=overwrite)
    if path.suffix.lower() not in WRITTEN:
        raise InputError(f"Cannot write '{path.suffix}'. Tracks are written to {NAMES}.")
    name = WRITTEN[path.suffix.lower()]
    for entry in path.iterdir() if path.is_dir() else ():
        if not any(entry.match(pattern) for pattern in CONTENTS.get(name, ())):
            raise InputError(
                f"The folder {path} holds other files, so it is not replaced. Choose a new one."
            )
    extras = {}
    if name == "ctc":
        if masks is None and project.masks is not None:
            masks = project.masks.open()
        if masks is not None:
            protect_inputs([masks.source], [path / "mask000.tif"])
        extras["masks"] = masks
    with writing(path, overwrite) as draft:
        _module(name).write(_lineage_in(project), draft, **extras)
    return None
