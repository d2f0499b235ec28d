"""Results as the plain facts and arrays that a project file holds, and back."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from ontogeny.errors import InputError
from ontogeny.history import History
from ontogeny.lineage.cells import CELL
from ontogeny.lineage.model import Calibration, Change, Lineage
from ontogeny.ordering.corrections import Corrections
from ontogeny.ordering.result import Ordering
from ontogeny.ordering.settings import OrderSettings
from ontogeny.ordering.verdict import Verdict
from ontogeny.tracking.settings import TrackSettings

Arrays = dict[str, np.ndarray]


def table_facts(table: pd.DataFrame) -> dict[str, Any]:
    return {
        "index": table.index.tolist() if len(table.columns) else [],
        "columns": table.rename(columns=str).to_dict("list"),
    }


def table_of(saved: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(saved["columns"], saved["index"])


def ordering_parts(ordering: Ordering) -> tuple[dict[str, Any], Arrays]:
    facts = {
        "fitted": table_facts(ordering.fitted),
        "verdict": ordering.verdict,
        "settings": ordering.settings.as_mapping(),
        "notes": ordering.notes,
        "corrections": asdict(ordering.corrections),
    }
    return facts, {name: getattr(ordering, name) for name in ("eigenvalues", "coordinates", "references", "distances")}


def ordering_of(facts: dict[str, Any], arrays: Arrays) -> Ordering:
    ordering = Ordering(
        fitted=table_of(facts["fitted"]),
        verdict=Verdict(*facts["verdict"]),
        settings=OrderSettings.from_mapping(facts["settings"]),
        notes=tuple(facts["notes"]),
        corrections=corrections_of(facts["corrections"]),
        **arrays,
    )
    if len(ordering.table) != len(ordering.coordinates):
        raise InputError("Its parts do not fit together.")
    return ordering


def corrections_of(saved: dict[str, Any]) -> Corrections:
    poses = {name: tuple(pose) for name, pose in saved["poses"].items()}
    corrections = Corrections(**saved)
    return replace(corrections, poses=poses, moves=tuple(map(tuple, saved["moves"])), excluded=tuple(saved["excluded"]))


def lineage_parts(lineage: Lineage) -> tuple[dict[str, Any], Arrays]:
    changes = lineage.history.done + lineage.history.undone
    facts = {
        name: getattr(lineage, name) for name in ("ndim", "diameter", "frames", "stride", "shape", "wells", "warnings")
    }
    facts |= {
        "calibration": asdict(lineage.calibration),
        "settings": None if lineage.settings is None else lineage.settings.as_mapping(),
        "extras": table_facts(lineage.extras),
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


def lineage_of(facts: dict[str, Any], arrays: Arrays) -> Lineage:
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
        extras=table_of(facts["extras"]),
        forbidden={(a, b) for a, b in facts["forbidden"]},
        history=History(changes[: facts["steps_done"]], changes[facts["steps_done"] :]),
    )
    lineage.validate()
    return lineage
