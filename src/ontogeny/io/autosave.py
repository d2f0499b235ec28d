"""Unsaved work, kept in the user's own application folder until it is saved or discarded."""

import os
import time
import uuid
from pathlib import Path

import platformdirs
import psutil

from ontogeny.errors import InputError
from ontogeny.io.project import linked_images


def autosave_folder() -> Path:
    return Path(os.environ.get("ONTOGENY_AUTOSAVE_DIR") or platformdirs.user_state_path("napari-ontogeny") / "autosave")


def new_autosave_path(job: str) -> Path:
    return autosave_folder() / f"{job}_{os.getpid()}_{uuid.uuid4().hex[:8]}.ontogeny"


def recoverable(job: str, in_use: Path | None = None) -> list[Path]:
    """Autosaves that no other running program is writing, newest first."""
    found = [path for path in autosave_folder().glob(f"{job}_*_*.ontogeny") if path != in_use and not _is_live(path)]
    return sorted(found, key=lambda path: -path.stat().st_mtime)


def describe(path: Path) -> str:
    """Of which images it is, and when it was saved."""
    try:
        images = linked_images(path)
        name = Path(images.path).name if images else "unnamed images"
    except InputError:
        name = "damaged"
    return f"{name}, {time.strftime('%d %b %H:%M', time.localtime(path.stat().st_mtime))}"


def _is_live(path: Path) -> bool:
    try:
        owner = psutil.Process(int(path.name.split("_")[1]))
        # Process numbers are reused, so the owner must also be older than the file.
        alive = owner.status() != psutil.STATUS_ZOMBIE and owner.create_time() <= path.stat().st_mtime
        return bool(alive and owner.pid != os.getpid())
    except (psutil.Error, ValueError):
        return False
