"""Open what new snapshots are placed on: earlier results, or a live movie."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ontogeny.errors import InputError
from ontogeny.io.files import PathLike
from ontogeny.io.images import open_images
from ontogeny.io.project import PROJECT, Project, open_project
from ontogeny.io.table import read_table
from ontogeny.ordering.order.verdict import Verdict
from ontogeny.ordering.pipeline import as_snapshots
from ontogeny.ordering.result import Ordering
from ontogeny.ordering.timeline import place_snapshots
from ontogeny.ordering.views import registered_stack
from ontogeny.progress import Progress
from ontogeny.stack import Stack


class Timeline(NamedTuple):
    images: Stack
    times: list[float] | None = None  # None for the movie's own clock
    ordering: Ordering | None = None  # that it was made from

    def place(self, images: Stack, progress: Progress, settings: dict[str, Any]) -> Ordering:
        """Size and brightness count as in the timeline's ordering, whose doubts pass on."""
        if self.ordering is not None:
            for role in ("size", "brightness"):
                if settings.get(role, "auto") == "auto":
                    settings = settings | {role: getattr(self.ordering.settings, role)}
        placed = place_snapshots(
            images, self.images, times=self.times, progress=progress, **settings
        )
        if self.ordering is None:
            return placed
        if not self.ordering.direction_known:
            note = "Nobody has said which end of the timeline is early, so time may run backwards."
            placed = replace(placed, notes=(*placed.notes, note))
        earlier = self.ordering.verdict
        if placed.verdict.label == "reliable" and earlier.label != "reliable":
            reason = f"The timeline itself is uncertain. {earlier.reason}"
            placed = replace(placed, verdict=Verdict("uncertain", reason, earlier.advice))
        return placed


def open_timeline(path: PathLike) -> Timeline:
    path = Path(path)
    if path.suffix != ".ontogeny" and not (path / PROJECT).exists():
        return Timeline(open_images(path))
    project = open_project(path)
    ordering = project.result
    if not isinstance(ordering, Ordering):
        raise InputError(f"{path.name} is a lineage, not an ordering.")
    if ordering.verdict.label == "no-trajectory":
        raise InputError(f"{path.name} is no timeline: its verdict is no-trajectory.")
    return _along(_registered(project, ordering, path), ordering)


def timeline_of(images: Stack, ordering: Ordering) -> Timeline:
    return _along(registered_stack(images, ordering), ordering)


def _along(registered: Stack, ordering: Ordering) -> Timeline:
    rows = ordering.table.iloc[ordering.order]
    sound = np.flatnonzero(~rows["outlier"]).tolist()
    times = rows["time" if "time" in rows else "pseudotime"].iloc[sound].tolist()
    return Timeline(registered.take(sound), times, ordering)


def _registered(project: Project, ordering: Ordering, path: Path) -> Stack:
    """From the raw images; or, if those are gone, from the stack that was written beside it."""
    try:
        if project.images is None:
            raise InputError("They were never saved.")
        return registered_stack(project.images.open(), ordering)
    except InputError as error:
        written = (path if path.is_dir() else path.parent) / "ordered.ome.tif"
        # After a later correction, that stack no longer shows the project's order.
        if not written.exists() or not _is_current(written.with_name("order.csv"), ordering):
            raise InputError(
                f"The images of {path.name} cannot be used. {error} Open it in napari to find them."
            ) from None
        return as_snapshots(open_images(written), None)


def _is_current(table: Path, ordering: Ordering) -> bool:
    columns = ["rank", "angle_deg", "mirrored", "excluded"]
    written = read_table(table, ["rank"], numbers=columns)[columns].to_numpy(float)
    saved = ordering.table[columns].to_numpy(float)
    return written.shape == saved.shape and np.allclose(written, saved)
