"""Safe reading and writing: clear errors, and no half-written or silently replaced file."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ontogeny.errors import Cancelled, InputError

PathLike = str | os.PathLike[str]


@contextmanager
def reading(path: PathLike) -> Iterator[Path]:
    """Turn whatever a library raises on a damaged file into a message that names the file."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    try:
        yield path
    except Cancelled:
        raise
    except InputError as error:
        raise error if path.name in str(error) else InputError(f"{path.name}: {error}") from None
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} is not UTF-8 text. Save it again as UTF-8 (in Excel, 'CSV UTF-8').") from error
    except Exception as error:
        cause = (str(error).splitlines() or [type(error).__name__])[0][:200]
        raise InputError(f"Cannot read {path.name}; it may be cut short or damaged ({cause}).") from error


@contextmanager
def _scratch(beside: Path) -> Iterator[Path]:
    try:
        beside.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".ontogeny-", dir=beside.parent, ignore_cleanup_errors=True) as folder:
            yield Path(folder)
    except OSError as error:
        raise InputError(f"Cannot write {beside}: {error.strerror or error}. Choose another place.") from error


@contextmanager
def writing(path: PathLike, overwrite: bool = False) -> Iterator[Path]:
    """Yield a place to write a file or folder. It takes `path`'s place only once it is whole."""
    path = Path(path).resolve()
    if _occupied(path) and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or allow overwriting (--overwrite).")
    with _scratch(path) as scratch:
        yield scratch / path.name
        _put_in_place(scratch / path.name, path)


def check_output_folder(path: PathLike, overwrite: bool) -> None:
    if Path(path).is_file():
        raise InputError(f"{path} is a file. The output is a folder.")
    if _occupied(Path(path)) and not overwrite:
        raise InputError(f"The folder {path} is not empty. Choose another, or allow overwriting (--overwrite).")


@contextmanager
def filling(path: PathLike, overwrite: bool = False, stale: tuple[str, ...] = ()) -> Iterator[Path]:
    """Yield a folder whose files move into `path` once all are written. Other files there stay, except `stale` ones."""
    path = Path(path).resolve()
    check_output_folder(path, overwrite)
    with _scratch(path / "results" if path.exists() else path) as scratch:
        draft = scratch / "draft"
        draft.mkdir()
        yield draft
        path.mkdir(exist_ok=True)
        written = sorted(draft.iterdir(), key=lambda file: file.name == "summary.json")  # last: it marks a finished run
        for old in [file for pattern in stale for file in path.glob(pattern) if not (draft / file.name).exists()]:
            old.unlink()
        for file in written:
            _put_in_place(file, path / file.name)


def _occupied(path: Path) -> bool:
    return any(path.iterdir()) if path.is_dir() else path.exists()


def _put_in_place(draft: Path, path: Path) -> None:
    if draft.is_file():
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
    elif path.exists():  # a folder cannot be replaced in one step; the old one waits outside the scratch folder
        old = path.rename(path.with_name(f"{path.name}{draft.parent.name}"))
        draft.replace(path)
        shutil.rmtree(old) if old.is_dir() else old.unlink()
        return
    draft.replace(path)
