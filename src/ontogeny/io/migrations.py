"""Bring the contents of an older project file up to date, one format version at a time."""

from dataclasses import fields
from typing import Any

import numpy as np

from ontogeny.lineage.run import Kind
from ontogeny.ordering.plan import Choices
from ontogeny.tracking.stage import sudden_jumps


def _from_version_1(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Version 1 had one set of settings, with a run's own choices filled in."""
    facts = header["result"]
    facts["request"] = facts.pop("settings")
    if header["kind"] == "ordering":
        facts["choices"] = (
            _choices_in(facts["request"]) if "fit" not in facts["fitted"]["columns"] else None
        )
        return
    cells = arrays["cells"]
    settings = facts["request"] or {}
    if np.isfinite(cells["score"]).any():
        kind = Kind.PIXELS
    elif cells["label"].any():
        kind = Kind.MASKS
    else:
        kind = Kind.POINTS
    facts["run"] = {"kind": kind, "channel": settings.get("channel", 0)}
    facts["tags"] = []
    facts |= {"models": 0, "model_number": 0, "history_models": [(0, 0)] * len(facts["history"])}
    # Its speeds were net of the linker's drift, which can be the cells' own common motion.
    first, last = facts["frames"]
    steps = np.zeros((last - first + 1, 3))
    if settings.get("drift"):
        aspect = np.divide(facts["calibration"]["spacing"], facts["calibration"]["spacing"][2])
        clock = np.arange(first, last + 1.0)
        steps = sudden_jumps(cells, first, clock, facts["diameter"] / aspect, steps)
    arrays["stage"] = np.cumsum(steps, axis=0)


def _choices_in(settings: dict[str, Any]) -> dict[str, Any]:
    """Ring profiles had no outline, brightfield or equalised channels."""
    unused = {"brightfield_channels": (), "equalise_channels": ()}
    known = unused | {"outline_channels": settings["order_channels"]} | settings
    return {field.name: known[field.name] for field in fields(Choices)}


MIGRATIONS = {1: _from_version_1}  # each changes a file's header and arrays in place
