"""Safe reading and writing: clear errors, and no half-written or silently replaced file."""

import glob
import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from filelock import FileLock, Timeout

from ontogeny.errors import Cancelled, InputError

PathLike = str | os.PathLike[str]

SCRATCH = ".ontogeny-"  # starts the name of a draft's hidden folder, and of that folder's lock
LOCK_WAIT = 0.5  # seconds; another writer holds a lock only this briefly when it clears up

_reserved: ContextVar[dict[Path, Path]] = ContextVar("reserved")  # results folder: its scratch


def is_pattern(path: PathLike) -> bool:
    """Whether a path such as ``frames/t*.tif`` stands for the files that it matches."""
    return bool(set(Path(path).name) & set("*?[")) and not os.path.lexists(path)


def files_of(path: PathLike) -> list[Path]:
    """Every file that a file, folder or pattern stands for."""
    path = Path(path)
    entries = sorted(path.parent.glob(path.name)) if is_pattern(path) else [path]
    inside = (sorted(entry.rglob("*")) if entry.is_dir() else [entry] for entry in entries)
    return [file for files in inside for file in files if file.is_file()]


@contextmanager
def reading(path: PathLike) -> Iterator[Path]:
    """Turn whatever a library raises on a damaged file into a message that names the file."""
    path = Path(path)
    if not is_pattern(path) and not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    try:
        yield path
    except (Cancelled, MemoryError):
        raise
    except InputError as error:
        if path.name in str(error):
            raise
        raise InputError(f"{path.name}: {error}") from None
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    except Exception as error:
        cause = (str(error).splitlines() or [type(error).__name__])[0][:200]
        raise InputError(
            f"Cannot read {path.name}; it may be cut short or damaged ({cause})."
        ) from error


def read_text(file: Path) -> str:
    """Text as Excel and Notepad save it: UTF-8, UTF-16 with its mark, or Windows-1252."""
    from bs4 import UnicodeDammit  # slow to import

    decoded = UnicodeDammit(file.read_bytes(), user_encodings=["utf-8", "windows-1252"])
    return (decoded.unicode_markup or "").replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def writing(path: PathLike, overwrite: bool = False) -> Iterator[Path]:
    """Yield a place to write a file or folder. It takes `path`'s place only once it is whole."""
    path = Path(path).resolve()
    with _scratch(path.parent, path) as scratch:
        if _occupied(path) and not overwrite:
            raise InputError(
                f"{path} exists. Choose another name, or allow overwriting (--overwrite)."
            )
        yield scratch / path.name
        _put_in_place(scratch / path.name, path)


@contextmanager
def reserving(folder: PathLike, overwrite: bool) -> Iterator[Path]:
    """Keep other runs out of a results folder, and yield a hidden folder in it for drafts.

    A block inside another that has the folder shares its reservation.
    """
    folder = Path(folder).resolve()
    held = _reserved.get({})
    if folder in held:
        yield held[folder]
        return
    if folder.is_file():
        raise InputError(f"{folder} is a file. The output is a folder.")
    is_new = not folder.exists()
    try:
        with _scratch(folder, folder) as scratch:
            if _occupied(folder) and not overwrite:
                raise InputError(
                    f"The folder {folder} is not empty. "
                    "Choose another, or allow overwriting (--overwrite)."
                )
            before = _reserved.set(held | {folder: scratch})
            try:
                yield scratch
            finally:
                _reserved.reset(before)
    except BaseException:
        if is_new:
            with suppress(OSError):  # it stays unless it is empty
                folder.rmdir()
        raise


@contextmanager
def filling(
    folder: PathLike, overwrite: bool = False, stale: tuple[str, ...] = ()
) -> Iterator[Path]:
    """Yield a folder whose files move into `folder` once all are written.

    Other files there stay, except those named in `stale`.
    """
    folder = Path(folder).resolve()
    with reserving(folder, overwrite) as scratch:
        draft = scratch / "draft"
        draft.mkdir()
        yield draft
        for name in stale:
            if not (draft / name).exists():
                (folder / name).unlink(missing_ok=True)
        # summary.json goes last, as it marks a finished run.
        for file in sorted(draft.iterdir(), key=lambda file: file.name == "summary.json"):
            _put_in_place(file, folder / file.name)
        draft.rmdir()


def protect_inputs(inputs: Iterable[PathLike | None], outputs: Iterable[PathLike]) -> None:
    """Refuse to write over an input, under whatever name or link it was given."""
    targets = [Path(output).resolve() for output in outputs]
    for given in (Path(path) for path in inputs if path):
        for target in targets:
            if _is_part_of(target, given):
                raise InputError(
                    f"The results would be written over {given}. Choose another place for them."
                )


def _is_part_of(target: Path, given: Path) -> bool:
    if is_pattern(given):
        return target.parent == given.parent.resolve() and target.match(given.name)
    places = (target, target.parent) if given.is_dir() else (target,)
    return given.exists() and any(place.exists() and place.samefile(given) for place in places)


def literal(name: str) -> str:
    """A name as a pattern that matches nothing else."""
    return glob.escape(name)


def _occupied(path: Path) -> bool:
    if path.is_dir():
        return any(not entry.name.startswith(SCRATCH) for entry in path.iterdir())
    return path.exists()


@contextmanager
def _scratch(parent: Path, target: Path) -> Iterator[Path]:
    """A hidden folder in `parent` for the draft of `target`. One writer has it at a time."""
    folder = parent / (SCRATCH + hashlib.sha1(os.fsencode(target.name)).hexdigest()[:12])
    try:
        parent.mkdir(parents=True, exist_ok=True)
        _clear_abandoned(parent)
        with _owning(folder, LOCK_WAIT):
            folder.mkdir(exist_ok=True)
            yield folder
    except Timeout:
        raise InputError(f"Another run is writing {target}. Choose another place.") from None
    except OSError as error:
        reason = error.strerror or error
        raise InputError(f"Cannot write {target}: {reason}. Choose another place.") from error


@contextmanager
def _owning(folder: Path, wait: float) -> Iterator[None]:
    """Lock a scratch folder, and remove it afterwards. The system frees a killed writer's lock."""
    lock = folder.with_suffix(".lock")
    with FileLock(lock, timeout=wait):
        try:
            yield
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):  # on Windows, releasing the lock removes it
                lock.unlink()


def _clear_abandoned(parent: Path) -> None:
    for folder in {entry.with_suffix("") for entry in parent.glob(SCRATCH + "*")}:
        with suppress(OSError), _owning(folder, 0):  # one that is in use cannot be locked
            pass


def _put_in_place(draft: Path, path: Path) -> None:
    if draft.is_file():
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    elif path.exists():
        # A folder cannot be replaced in one step. The old one waits where no clearing reaches it.
        old = path.rename(path.with_name(path.name + draft.parent.name))
        draft.replace(path)
        if old.is_dir():
            shutil.rmtree(old)
        else:
            old.unlink()
    else:
        draft.replace(path)
