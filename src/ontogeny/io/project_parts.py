"""Results as the plain facts and arrays that a project file holds, and back."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from ontogeny.calibration import Calibration
from ontogeny.errors import InputError
from ontogeny.history import History
from ontogeny.lineage.cells import CELL, with_all_fields
from ontogeny.lineage.model import Change, Lineage
from ontogeny.lineage.outlines import Outlines
from ontogeny.lineage.run import Kind, Run
from ontogeny.ordering.band import Band
from ontogeny.ordering.corrections import Corrections
from ontogeny.ordering.order.verdict import Verdict
from ontogeny.ordering.plan import Choices
from ontogeny.ordering.result import Ordering
from ontogeny.ordering.settings import OrderSettings
from ontogeny.tracking.settings import TrackSettings

Facts = dict[str, Any]
Arrays = dict[str, np.ndarray]

ORDERING_ARRAYS = ("eigenvalues", "coordinates", "references", "distances")
OUTLINE_ARRAYS = ("runs", "counts", "shapes")
LINEAGE_FACTS = ("ndim", "diameter", "frames", "stride", "shape", "wells", "tags", "warnings")


def table_facts(table: pd.DataFrame) -> Facts:
    return {
        "index": table.index.tolist() if len(table.columns) else [],
        "columns": table.rename(columns=str).to_dict("list"),
    }


def table_of(saved: Facts) -> pd.DataFrame:
    columns = {}
    for name, values in saved["columns"].items():
        whole_with_blanks = set(map(type, values)) == {int, type(None)}
        columns[name] = pd.array(values, "Int64") if whole_with_blanks else values
    return pd.DataFrame(columns, saved["index"])


def ordering_parts(ordering: Ordering) -> tuple[Facts, Arrays]:
    facts = {
        "fitted": table_facts(ordering.fitted),
        "verdict": ordering.verdict,
        "request": ordering.request.as_mapping(),
        "choices": ordering.choices and asdict(ordering.choices),
        "notes": ordering.notes,
        "corrections": asdict(ordering.corrections),
    }
    return facts, {name: getattr(ordering, name) for name in ORDERING_ARRAYS}


def ordering_of(facts: Facts, arrays: Arrays) -> Ordering:
    ordering = Ordering(
        fitted=table_of(facts["fitted"]),
        verdict=Verdict(*facts["verdict"]),
        request=OrderSettings.from_mapping(facts["request"]),
        choices=facts["choices"] and Choices(**_with_tuples(facts["choices"])),
        notes=tuple(facts["notes"]),
        corrections=_corrections_of(facts["corrections"]),
        **arrays,
    )
    if len(ordering.table) != len(ordering.coordinates):
        raise InputError("Its parts do not fit together.")
    return ordering


def fixes_of(saved: Facts) -> History[tuple[Corrections, Corrections]]:
    history = History(saved["done"], saved["undone"])
    return history.map(lambda step: (_corrections_of(step[0]), _corrections_of(step[1])))


def _corrections_of(saved: Facts) -> Corrections:
    return replace(
        Corrections(**saved),
        poses={name: tuple(pose) for name, pose in saved["poses"].items()},
        moves=tuple(map(tuple, saved["moves"])),
        excluded=tuple(saved["excluded"]),
        band=Band(**saved.get("band", {})),
    )


def lineage_parts(lineage: Lineage) -> tuple[Facts, Arrays]:
    changes = lineage.history.done + lineage.history.undone
    facts = {name: getattr(lineage, name) for name in LINEAGE_FACTS} | {
        "calibration": asdict(lineage.calibration),
        "request": None if lineage.request is None else lineage.request.as_mapping(),
        "run": asdict(lineage.run),
        "extras": table_facts(lineage.extras),
        "forbidden": sorted(lineage.forbidden),
        "history": [(c.title, len(c.before), len(c.after), c.toggled) for c in changes],
        "history_models": [change.models for change in changes],
        "model_number": lineage.model_number,
        "models": len(lineage.models),
        "steps_done": len(lineage.history.done),
    }
    arrays = {"cells": lineage.cells, "drift": lineage.drift, "stage": lineage.stage}
    arrays |= {f"outline_{name}": getattr(lineage.outlines, name) for name in OUTLINE_ARRAYS}
    for number, model in enumerate(lineage.models):
        arrays |= {f"model{number}_{name}": values for name, values in model.items()}
    for part, dtype in (("rows", np.dtype(int)), ("before", CELL), ("after", CELL)):
        pieces = [np.empty(0, dtype), *(getattr(change, part) for change in changes)]
        arrays[f"history_{part}"] = np.concatenate(pieces, dtype=dtype)
    return facts, arrays


def _with_tuples(saved: Facts) -> Facts:
    """JSON turns them into lists."""
    return {name: tuple(one) if isinstance(one, list) else one for name, one in saved.items()}


def lineage_of(facts: Facts, arrays: Arrays) -> Lineage:
    request = facts["request"]
    lineage = Lineage(
        cells=with_all_fields(arrays["cells"]),
        ndim=facts["ndim"],
        diameter=facts["diameter"],
        frames=(facts["frames"][0], facts["frames"][1]),
        calibration=Calibration(**_with_tuples(facts["calibration"])),
        shape=tuple(facts["shape"]),
        drift=arrays["drift"],
        stage=arrays["stage"],
        stride=facts["stride"],
        wells=tuple(facts["wells"]),
        tags=tuple(facts["tags"]),
        outlines=Outlines(**_named(arrays, "outline_")),
        models=tuple(_named(arrays, f"model{number}_") for number in range(facts["models"])),
        model_number=facts["model_number"],
        request=None if request is None else TrackSettings.from_mapping(request),
        run=replace(Run(**facts["run"]), kind=Kind(facts["run"]["kind"])),
        warnings=tuple(facts["warnings"]),
        extras=table_of(facts["extras"]),
        forbidden={(earlier, later) for earlier, later in facts["forbidden"]},
        history=_history_of(facts, arrays),
    )
    lineage.validate()
    outlines = lineage.outlines
    beyond = outlines.runs[:, :3] + np.outer(outlines.runs[:, 3] - 1, [0, 0, 1]) >= lineage.extent
    unlisted = lineage.cells["outline"].max(initial=0) > len(outlines)
    if beyond.any() or unlisted or outlines.counts.sum() != len(outlines.runs):
        raise InputError("Its outlines do not fit its cells.")
    return lineage


def _named(arrays: Arrays, prefix: str) -> Arrays:
    """The arrays whose names start with `prefix`, without it."""
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}


def _history_of(facts: Facts, arrays: Arrays) -> History[Change]:
    """The steps' records lie end to end in three arrays."""
    before = with_all_fields(arrays["history_before"])
    after = with_all_fields(arrays["history_after"])
    changes = []
    old = new = slice(0)
    steps = zip(facts["history"], facts["history_models"], strict=True)
    for (title, old_count, new_count, toggled), (was, became) in steps:
        old = slice(old.stop, old.stop + old_count)
        new = slice(new.stop, new.stop + new_count)
        links = np.array(toggled, int).reshape(-1, 2)
        rows = arrays["history_rows"][new]
        changes.append(Change(title, rows, before[old], after[new], links, (was, became)))
    return History(changes[: facts["steps_done"]], changes[facts["steps_done"] :])
