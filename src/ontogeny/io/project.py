"""The project file: a zip of JSON and plain arrays that holds a result, its corrections and their history."""

import hashlib
import json
import os
import zipfile
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ontogeny import __version__
from ontogeny.errors import InputError
from ontogeny.history import History
from ontogeny.io.files import PathLike, reading, writing
from ontogeny.io.images import open_images
from ontogeny.lineage.cells import CELL
from ontogeny.lineage.model import Calibration, Change, Lineage
from ontogeny.ordering.corrections import Corrections
from ontogeny.ordering.result import Ordering
from ontogeny.ordering.settings import OrderSettings
from ontogeny.ordering.verdict import Verdict
from ontogeny.stack import Stack
from ontogeny.tracking.settings import TrackSettings

FORMAT_VERSION = 1
MAX_UNPACKED = 2**33
MAX_PACKING = 2000  # no honest project shrinks by this factor

Arrays = dict[str, np.ndarray]


class ImageLink(NamedTuple):
    """Where a project's images are, and how they were read."""

    path: str
    axes: str
    shape: tuple[int, ...]
    position: int | None = None
    fingerprint: str = ""
    calibration: tuple[dict[str, float], str, str] = ({}, "pixel", "frame")  # as used: the user may have set it

    @classmethod
    def to(cls, stack: Stack | None) -> "ImageLink | None":
        if stack is None or not stack.source:
            return None
        calibration = dict(stack.spacing), stack.unit, stack.time_unit
        return cls(stack.source, stack.axes, tuple(stack.data.shape), stack.position, _fingerprint(stack), calibration)

    def open(self, moved_to: PathLike | None = None) -> Stack:
        stack = open_images(moved_to or self.path, position=self.position)
        name, (spacing, unit, time_unit) = Path(stack.source).name, self.calibration
        if tuple(stack.data.shape) != self.shape:
            raise InputError(f"{name} has shape {stack.data.shape}; the project's images had {self.shape}.")
        stack = stack.with_axes(self.axes)
        if self.fingerprint not in ("", _fingerprint(stack)):
            raise InputError(f"{name} is not what it was when the project was made.")
        return (
            stack
            if unit == "pixel" and time_unit == "frame"
            else replace(stack, spacing=spacing, unit=unit, time_unit=time_unit)
        )


def _fingerprint(stack: Stack) -> str:
    """Of a few frames' pixels, and of a folder's file names: enough to notice other images, or another order."""
    digest = hashlib.sha1(repr(stack.names if Path(stack.source).is_dir() and stack.position is None else ()).encode())
    for index in sorted({0, len(stack) // 2, len(stack) - 1}):
        digest.update(stack.frame(index)[:, :, ::4, ::4].astype("<f4").tobytes())
    return digest.hexdigest()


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
    facts, arrays = _lineage_parts(result) if isinstance(result, Lineage) else _ordering_parts(result)
    header = {
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "kind": "lineage" if isinstance(result, Lineage) else "ordering",
        "images": _relative(project.images, folder),
        "masks": _relative(project.masks, folder),
        "table": None if project.table is None else _columns(project.table),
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
        if sum(member.file_size for member in archive.infolist()) > min(
            MAX_UNPACKED, MAX_PACKING * file.stat().st_size
        ):
            raise InputError("It claims to unpack to more than a project can hold.")
        header = json.loads(archive.read("project.json"))
        if header["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"It was saved by a newer version ({header['written_by']}). Update napari-ontogeny to open it."
            )
        arrays = {
            name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name), allow_pickle=False)
            for name in archive.namelist()
            if name.endswith(".npy")
        }
        done, undone = ([(_corrections(a), _corrections(b)) for a, b in header["fixes"][k]] for k in ("done", "undone"))
        return Project(
            (_lineage if header["kind"] == "lineage" else _ordering)(header["result"], arrays),
            _absolute(header["images"], file.resolve().parent),
            _absolute(header["masks"], file.resolve().parent),
            None if header["table"] is None else _table(header["table"]),
            History(done, undone),
        )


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


def _columns(table: pd.DataFrame) -> dict[str, Any]:
    return {
        "index": table.index.tolist() if len(table.columns) else [],
        "columns": table.rename(columns=str).to_dict("list"),
    }


def _table(saved: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(saved["columns"], saved["index"])


def _ordering_parts(ordering: Ordering) -> tuple[dict[str, Any], Arrays]:
    facts = {
        "fitted": _columns(ordering.fitted),
        "verdict": ordering.verdict,
        "settings": ordering.settings.as_mapping(),
        "notes": ordering.notes,
        "corrections": asdict(ordering.corrections),
    }
    return facts, {name: getattr(ordering, name) for name in ("eigenvalues", "coordinates", "references", "distances")}


def _ordering(facts: dict[str, Any], arrays: Arrays) -> Ordering:
    ordering = Ordering(
        fitted=_table(facts["fitted"]),
        verdict=Verdict(*facts["verdict"]),
        settings=OrderSettings.from_mapping(facts["settings"]),
        notes=tuple(facts["notes"]),
        corrections=_corrections(facts["corrections"]),
        **arrays,
    )
    if len(ordering.table) != len(ordering.coordinates):
        raise InputError("Its parts do not fit together.")
    return ordering


def _corrections(saved: dict[str, Any]) -> Corrections:
    poses = {name: tuple(pose) for name, pose in saved["poses"].items()}
    corrections = Corrections(**saved)
    return replace(corrections, poses=poses, moves=tuple(map(tuple, saved["moves"])), excluded=tuple(saved["excluded"]))


def _lineage_parts(lineage: Lineage) -> tuple[dict[str, Any], Arrays]:
    changes = lineage.history.done + lineage.history.undone
    facts = {
        name: getattr(lineage, name) for name in ("ndim", "diameter", "frames", "stride", "shape", "wells", "warnings")
    }
    facts |= {
        "calibration": asdict(lineage.calibration),
        "settings": None if lineage.settings is None else lineage.settings.as_mapping(),
        "extras": _columns(lineage.extras),
        "forbidden": sorted(lineage.forbidden),
        "history": [(change.title, len(change.before), len(change.after), change.toggled) for change in changes],
        "steps_done": len(lineage.history.done),
    }
    arrays = {"cells": lineage.cells, "drift": lineage.drift}
    for part, empty in (("rows", np.empty(0, int)), ("before", lineage.cells[:0]), ("after", lineage.cells[:0])):
        arrays[f"history_{part}"] = np.concatenate(
            [empty, *(getattr(change, part) for change in changes)], dtype=empty.dtype
        )
    return facts, arrays


def _lineage(facts: dict[str, Any], arrays: Arrays) -> Lineage:
    cells, before, after = (arrays[name].astype(CELL) for name in ("cells", "history_before", "history_after"))
    changes, old, new = [], 0, 0
    for title, old_count, new_count, toggled in facts["history"]:
        rows, links = arrays["history_rows"][new : new + new_count], np.array(toggled, int).reshape(-1, 2)
        changes.append(Change(title, rows, before[old : old + old_count], after[new : new + new_count], links))
        old, new = old + old_count, new + new_count
    calibration = {
        name: tuple(value) if isinstance(value, list) else value for name, value in facts["calibration"].items()
    }
    lineage = Lineage(
        cells=cells,
        ndim=facts["ndim"],
        diameter=facts["diameter"],
        frames=(facts["frames"][0], facts["frames"][1]),
        calibration=Calibration(**calibration),  # type: ignore[arg-type]
        shape=tuple(facts["shape"]),
        drift=arrays["drift"],
        stride=facts["stride"],
        wells=tuple(facts["wells"]),
        settings=None if facts["settings"] is None else TrackSettings.from_mapping(facts["settings"]),
        warnings=tuple(facts["warnings"]),
        extras=_table(facts["extras"]),
        forbidden={(a, b) for a, b in facts["forbidden"]},
        history=History(changes[: facts["steps_done"]], changes[facts["steps_done"] :]),
    )
    lineage.validate()
    return lineage
