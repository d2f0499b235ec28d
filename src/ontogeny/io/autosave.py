"""Unsaved work, kept in the user's own application folder until it is saved or discarded."""

import os
import time
import uuid
from pathlib import Path

import platformdirs
import psutil

from ontogeny.errors import InputError
from ontogeny.io.project import linked_images

_in_use: set[Path] = set()  # by this program's own windows


def autosave_folder() -> Path:
    usual = platformdirs.user_state_path("napari-ontogeny") / "autosave"
    return Path(os.environ.get("ONTOGENY_AUTOSAVE_DIR") or usual)


def claim_autosave(job: str) -> Path:
    """A new place for a window's autosave. No other window is offered it until it is released."""
    path = autosave_folder() / f"{job}_{os.getpid()}_{uuid.uuid4().hex[:8]}.ontogeny"
    _in_use.add(path)
    return path


def release_autosave(path: Path) -> None:
    _in_use.discard(path)


def recoverable(job: str) -> list[Path]:
    """Autosaves that no open window is writing, newest first."""
    found = [path for path in autosave_folder().glob(f"{job}_*_*.ontogeny") if not _is_live(path)]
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
        if owner.pid == os.getpid():
            return path in _in_use
        # Process numbers are reused, so the owner must also be older than the file.
        is_older = owner.create_time() <= path.stat().st_mtime
        return bool(is_older and owner.status() != psutil.STATUS_ZOMBIE)
    except (psutil.Error, ValueError):
        return False
