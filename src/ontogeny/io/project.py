"""The project file: a zip of JSON and plain arrays that holds a result, its corrections and their history."""

import json
import math
import os
import zipfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ontogeny import __version__
from ontogeny.errors import InputError
from ontogeny.history import History
from ontogeny.io.files import PathLike, reading, writing
from ontogeny.io.image_link import ImageLink
from ontogeny.io.project_parts import (
    corrections_of,
    lineage_of,
    lineage_parts,
    ordering_of,
    ordering_parts,
    table_facts,
    table_of,
)
from ontogeny.lineage.model import Lineage
from ontogeny.ordering.corrections import Corrections
from ontogeny.ordering.result import Ordering

FORMAT_VERSION = 1
MAX_UNPACKED = 2**33
MAX_PACKING = 2000  # no honest project shrinks by this factor


@dataclass(eq=False)
class Project:
    result: Ordering | Lineage
    images: ImageLink | None = None
    masks: ImageLink | None = None
    table: pd.DataFrame | None = None  # an ordering's sample sheet, or a lineage's example clicks
    fixes: History[tuple[Corrections, Corrections]] = field(default_factory=History)  # an ordering's: before, after

    @property
    def has_edits(self) -> bool:
        return bool(self.result.history.done if isinstance(self.result, Lineage) else self.fixes.done)


def save_project(project: Project, path: PathLike, *, overwrite: bool = False, compress: bool = True) -> None:
    result, folder = project.result, Path(path).resolve().parent
    facts, arrays = lineage_parts(result) if isinstance(result, Lineage) else ordering_parts(result)
    header = {
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "kind": "lineage" if isinstance(result, Lineage) else "ordering",
        "images": _relative(project.images, folder),
        "masks": _relative(project.masks, folder),
        "table": None if project.table is None else table_facts(project.table),
        "fixes": asdict(project.fixes),
        "result": facts,
    }
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with writing(path, overwrite) as draft, zipfile.ZipFile(draft, "w", method, compresslevel=1) as archive:
        archive.writestr("project.json", json.dumps(header, default=plain_value))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def open_project(path: PathLike) -> Project:
    """Open a project file, or the one in a results folder. The images are not opened: see `ImageLink.open`."""
    path = Path(path) / "project.ontogeny" if Path(path).is_dir() else path
    with reading(path) as file, zipfile.ZipFile(file) as archive:
        header = _header(file, archive)
        arrays = {
            name.removesuffix(".npy"): _read_array(archive, name)
            for name in archive.namelist()
            if name.endswith(".npy")
        }
        done, undone = (
            [(corrections_of(a), corrections_of(b)) for a, b in header["fixes"][k]] for k in ("done", "undone")
        )
        return Project(
            (lineage_of if header["kind"] == "lineage" else ordering_of)(header["result"], arrays),
            _absolute(header["images"], file.resolve().parent),
            _absolute(header["masks"], file.resolve().parent),
            None if header["table"] is None else table_of(header["table"]),
            History(done, undone),
        )


def linked_images(path: PathLike) -> ImageLink | None:
    """Which images a project is of, without reading its arrays."""
    with reading(path) as file, zipfile.ZipFile(file) as archive:
        return _absolute(_header(file, archive)["images"], file.resolve().parent)


def _header(file: Path, archive: zipfile.ZipFile) -> dict[str, Any]:
    if sum(member.file_size for member in archive.infolist()) > min(MAX_UNPACKED, MAX_PACKING * file.stat().st_size):
        raise InputError("It claims to unpack to more than a project can hold.")
    header: dict[str, Any] = json.loads(archive.read("project.json"))
    if header["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"It was saved by a newer version ({header['written_by']}). Update napari-ontogeny to open it."
        )
    return header


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if math.prod(shape) * dtype.itemsize > archive.getinfo(name).file_size:
            raise InputError(f"It is damaged: {name} claims more than it holds.")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)


def plain_value(value: Any) -> Any:
    """For `json.dumps`: NumPy values as Python's, and anything else as text."""
    return value.tolist() if hasattr(value, "tolist") else None if value is pd.NA else str(value)


def _relative(link: ImageLink | None, folder: Path) -> dict[str, Any] | None:
    if link is None:
        return None
    same_drive = Path(link.path).drive == folder.drive
    return link._asdict() | {"path": Path(os.path.relpath(link.path, folder) if same_drive else link.path).as_posix()}


def _absolute(saved: dict[str, Any] | None, folder: Path) -> ImageLink | None:
    if saved is None:
        return None
    link = ImageLink(**saved)
    return link._replace(path=os.path.normpath(folder / link.path), shape=tuple(link.shape))
