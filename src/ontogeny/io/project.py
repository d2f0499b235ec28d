"""The project file: a zip of JSON and arrays with a result, its corrections and their history."""

import itertools
import json
import math
import os
import shutil
import zipfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ontogeny import __version__
from ontogeny.errors import InputError
from ontogeny.history import History
from ontogeny.io import project_parts as parts
from ontogeny.io.files import PathLike, reading, writing
from ontogeny.io.image_link import ImageLink
from ontogeny.io.migrations import MIGRATIONS
from ontogeny.lineage.model import Lineage
from ontogeny.ordering.corrections import Corrections
from ontogeny.ordering.result import Ordering

FORMAT_VERSION = 2
PROJECT = "project.ontogeny"  # its name in a results folder
MAX_UNPACKED = 2**33
MAX_PACKING = 2000  # no honest project shrinks by this factor


@dataclass(eq=False)
class Project:
    """A result, with all that is needed to go on working on it.

    Attributes
    ----------
    result : Ordering or Lineage
    images, masks : ImageLink or None
        Where the images are, and the masks that a lineage was made from.
    table : DataFrame or None
        An ordering's sample sheet, or a lineage's example clicks.
    fixes : History
        An ordering's corrections before and after each undo step. A lineage has its own.
    revisions : set of str
        The saved states that this project was read from or written as; see `revision_of`.
    """

    result: Ordering | Lineage
    images: ImageLink | None = None
    masks: ImageLink | None = None
    table: pd.DataFrame | None = None
    fixes: History[tuple[Corrections, Corrections]] = field(default_factory=History)
    revisions: set[str] = field(default_factory=set)

    @property
    def has_edits(self) -> bool:
        """Whether it holds any correction."""
        if isinstance(self.result, Lineage):
            return bool(self.result.history.done)
        return self.result.corrections != Corrections()

    def ordered_again(self, ordering: Ordering, images: ImageLink | None) -> "Project":
        """A new run's project, with this one's sheet and undo history."""
        assert isinstance(self.result, Ordering)
        names = ordering.new_names(self.result)
        fixes = self.fixes.map(lambda step: (step[0].renamed(names), step[1].renamed(names)))
        sheet = self.table
        if sheet is not None:
            sheet = sheet.set_axis([names.get(name, name) for name in self.result.table["name"]])
            sheet = sheet[~sheet.index.duplicated()].reindex(ordering.table["name"])
            sheet = sheet.reset_index(drop=True)
        return Project(ordering, images, table=sheet, fixes=fixes)

    def knows(self, path: PathLike) -> bool:
        """Whether writing over `path` loses nothing, as it is this project's own earlier state."""
        return not Path(path).exists() or revision_of(path) in self.revisions


def save_project(project: Project, path: PathLike, *, overwrite: bool = False) -> Path | None:
    """Write a project file, atomically.

    Parameters
    ----------
    project : Project
    path : path
        Usually ending in .ontogeny. The images are linked relative to it.
    overwrite : bool
        Allow a file that exists. If that file holds corrections, and `project` was neither read
        from it nor saved as it, it is first copied to NAME-earlier-N.ontogeny.

    Returns
    -------
    Path or None
        That copy, if one was made.
    """
    path = Path(path)
    with writing(path, overwrite) as draft:
        write_archive(project, draft, path.resolve().parent, zipfile.ZIP_DEFLATED)
        kept = None if project.knows(path) else _keep_if_corrected(path)
        revision = revision_of(draft)
    project.revisions.add(revision)
    return kept


def kept_note(kept: Path | None) -> list[str]:
    """The line that names a copy which `save_project` made, if it made one."""
    return [f"The earlier project's corrections are kept in {kept.name}."] if kept else []


def write_archive(project: Project, file: Path, home: Path, compression: int) -> None:
    """`home` is the folder that the file will lie in."""
    result = project.result
    if isinstance(result, Lineage):
        facts, arrays = parts.lineage_parts(result)
    else:
        facts, arrays = parts.ordering_parts(result)
    header = {
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "kind": "lineage" if isinstance(result, Lineage) else "ordering",
        "images": _relative(project.images, home),
        "masks": _relative(project.masks, home),
        "table": None if project.table is None else parts.table_facts(project.table),
        "fixes": asdict(project.fixes),
        "result": facts,
    }
    with zipfile.ZipFile(file, "w", compression, compresslevel=1) as archive:
        archive.writestr("project.json", json.dumps(header, default=plain_value))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def _keep_if_corrected(path: Path) -> Path | None:
    try:
        worth_keeping = open_project(path).has_edits
    except InputError:  # it may be from a newer version
        worth_keeping = True
    if not worth_keeping:
        return None
    names = (path.with_stem(f"{path.stem}-earlier-{number}") for number in itertools.count(1))
    kept = next(name for name in names if not name.exists())
    with writing(kept) as draft:
        shutil.copyfile(path, draft)
    return kept


def revision_of(path: PathLike) -> str:
    """What tells one saved state from another: the checksums in its zip. Empty if it is no zip."""
    try:
        with zipfile.ZipFile(path) as archive:
            return _revision(archive)
    except (OSError, zipfile.BadZipFile):
        return ""


def _revision(archive: zipfile.ZipFile) -> str:
    return "".join(f"{member.CRC:08x}" for member in archive.infolist())


def open_project(path: PathLike) -> Project:
    """Read a project file of this or any earlier release.

    Parameters
    ----------
    path : path
        A project file, or a results folder.

    Returns
    -------
    Project
        Its images are not opened: see `ImageLink.open`.
    """
    path = Path(path) / PROJECT if Path(path).is_dir() else path
    with reading(path) as file, zipfile.ZipFile(file) as archive:
        header = _header(file, archive)
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        arrays = {name.removesuffix(".npy"): _read_array(archive, name) for name in names}
        for version in range(header["format_version"], FORMAT_VERSION):
            MIGRATIONS[version](header, arrays)
        result_of = parts.lineage_of if header["kind"] == "lineage" else parts.ordering_of
        project = Project(
            result_of(header["result"], arrays),
            _absolute(header["images"], file.resolve().parent),
            _absolute(header["masks"], file.resolve().parent),
            None if header["table"] is None else parts.table_of(header["table"]),
            parts.fixes_of(header["fixes"]),
            {_revision(archive)},
        )
    if isinstance(project.result, Lineage) and (link := project.images or project.masks):
        project.result.movie = link.path
    return project


def linked_images(path: PathLike) -> ImageLink | None:
    """Which images a project is of, without reading its arrays."""
    with reading(path) as file, zipfile.ZipFile(file) as archive:
        return _absolute(_header(file, archive)["images"], file.resolve().parent)


def _header(file: Path, archive: zipfile.ZipFile) -> dict[str, Any]:
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > min(MAX_UNPACKED, MAX_PACKING * file.stat().st_size):
        raise InputError("It claims to unpack to more than a project can hold.")
    header: dict[str, Any] = json.loads(archive.read("project.json"))
    if header["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"It was saved by a newer version ({header['written_by']}). "
            "Update napari-ontogeny to open it."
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
    if hasattr(value, "tolist"):
        return value.tolist()
    return None if value is pd.NA else str(value)


def _relative(link: ImageLink | None, folder: Path) -> dict[str, Any] | None:
    if link is None:
        return None
    same_drive = Path(link.path).drive == folder.drive
    path = os.path.relpath(link.path, folder) if same_drive else link.path
    return link._asdict() | {"path": Path(path).as_posix()}


def _absolute(saved: dict[str, Any] | None, folder: Path) -> ImageLink | None:
    if saved is None:
        return None
    link = ImageLink(**saved)
    return link._replace(
        path=os.path.normpath(folder / link.path),
        shape=tuple(link.shape),
        channels=tuple(link.channels),
        colors=tuple(link.colors),
        calibration=tuple(link.calibration),  # type: ignore[arg-type]
    )
