"""Read and write lineages in any of the track formats, chosen by the file's name."""

from importlib import import_module
from pathlib import Path

import numpy as np

from ontogeny.errors import InputError
from ontogeny.io.files import PathLike, reading, writing
from ontogeny.io.project import Project, open_project, save_project
from ontogeny.lineage.model import Lineage
from ontogeny.stack import Stack
from ontogeny.tracking.relink import rate_links

FORMATS = {
    ".csv": "table",
    ".tsv": "table",
    ".txt": "table",
    ".geff": "geff",
    ".zarr": "geff",
    ".xml": "trackmate",
    "": "ctc",
}
NAMES = "a .csv, .geff, .xml (TrackMate) or .ontogeny file, or a folder with no extension (Cell Tracking Challenge)"


def read_tracks(path: PathLike) -> Lineage:
    """Read tracks. What a lineage cannot hold, such as a merge, is listed in its `warnings`."""
    with reading(path) as file:
        if file.suffix.lower() == ".ontogeny" or (file / "project.ontogeny").exists():
            result = open_project(file).result
            if not isinstance(result, Lineage):
                raise InputError("This project is an ordering of snapshots; it has no tracks.")
            return result
        challenge = file.name in ("res_track.txt", "man_track.txt") or (file.is_dir() and any(file.glob("*_track.txt")))
        kind = "ctc" if challenge else FORMATS.get(file.suffix.lower())
        if kind is None:
            raise InputError(f"Tracks are read from {NAMES}.")
        lineage: Lineage = import_module(f"ontogeny.io.formats.{kind}").read(file)
    if np.all(lineage.cells["confidence"] == 1):
        rate_links(lineage)
    return lineage


def write_tracks(lineage: Lineage, path: PathLike, *, masks: Stack | None = None, overwrite: bool = False) -> None:
    """Write tracks. `masks` are those that the lineage was made from; only the Cell Tracking Challenge uses them."""
    path = Path(path)
    if path.suffix.lower() == ".ontogeny":
        return save_project(Project(lineage), path, overwrite=overwrite)
    if path.suffix.lower() not in (".csv", ".geff", ".xml", ""):
        raise InputError(f"Cannot write '{path.suffix}'. Tracks are written to {NAMES}.")
    kind = FORMATS[path.suffix.lower()]
    ours = {"ctc": ("mask*.tif", "res_track.txt"), "geff": (".z*", "zarr.json", "nodes", "edges")}.get(kind, ())
    if path.is_dir() and not all(any(entry.match(pattern) for pattern in ours) for entry in path.iterdir()):
        raise InputError(f"The folder {path} holds other files, so it is not replaced. Choose a new one.")
    with writing(path, overwrite) as draft:
        import_module(f"ontogeny.io.formats.{kind}").write(
            lineage, draft, **({"masks": masks} if kind == "ctc" else {})
        )
