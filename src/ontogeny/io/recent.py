"""The projects that were last opened or saved in a window."""

import json
from contextlib import suppress
from pathlib import Path

from ontogeny.errors import InputError
from ontogeny.io.autosave import autosave_folder
from ontogeny.io.files import writing

MOST = 8


def recent_projects() -> list[Path]:
    """Newest first, without those that have gone."""
    try:
        paths = [Path(name) for name in json.loads(_list_file().read_text("utf-8"))]
    except (OSError, ValueError):
        return []
    return [path for path in paths if path.exists()]


def remember_project(path: Path) -> None:
    paths = list(dict.fromkeys([path.resolve(), *recent_projects()]))[:MOST]
    # The list is a convenience, and must never fail a save.
    with suppress(InputError), writing(_list_file(), overwrite=True) as draft:
        draft.write_text(json.dumps([*map(str, paths)]), "utf-8")


def _list_file() -> Path:
    return autosave_folder() / "recent.json"
