"""Open what new snapshots are placed on: earlier results, or a live movie."""

from pathlib import Path
from typing import Any, NamedTuple

from ontogeny.errors import InputError
from ontogeny.io.files import PathLike
from ontogeny.io.images import open_images
from ontogeny.io.project import open_project
from ontogeny.ordering.pipeline import as_snapshots
from ontogeny.ordering.result import Ordering
from ontogeny.ordering.views import registered_stack
from ontogeny.stack import Stack


class Timeline(NamedTuple):
    images: Stack
    times: list[float] | None  # None for the movie's own clock
    roles: dict[str, Any]  # whether size and brightness were signal in the earlier ordering

    def settings(self, given: dict[str, Any]) -> dict[str, Any]:
        return self.roles | {name: value for name, value in given.items() if name not in self.roles or value != "auto"}


def open_timeline(path: PathLike) -> Timeline:
    path = Path(path)
    if path.suffix != ".ontogeny" and not (path / "project.ontogeny").exists():
        return Timeline(open_images(path), None, {})
    project = open_project(path)
    ordering, saved = project.result, (path if path.is_dir() else path.parent) / "ordered.ome.tif"
    if not isinstance(ordering, Ordering):
        raise InputError(f"{path.name} is a lineage, not an ordering.")
    if ordering.verdict.label == "no-trajectory":
        raise InputError(f"{path.name} is no timeline: its verdict is no-trajectory.")
    try:
        if project.images is None:
            raise InputError("They were never saved.")
        images = registered_stack(project.images.open(), ordering)
    except InputError as error:
        if not saved.exists() or project.has_edits:
            raise InputError(
                f"The images of {path.name} cannot be used. {error} Open it in napari to find them."
            ) from None
        images = as_snapshots(open_images(saved), None)
    rows = ordering.table.iloc[ordering.order]
    sound = [place for place, outlier in enumerate(rows["outlier"]) if not outlier]
    roles = {name: getattr(ordering.settings, name) for name in ("size", "brightness")}
    return Timeline(images.take(sound), rows["time" if "time" in rows else "pseudotime"].iloc[sound].tolist(), roles)
