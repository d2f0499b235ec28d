"""The inputs of a batch: one for each movie or set, however they were given."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ontogeny.errors import InputError
from ontogeny.io.file_names import SeveralSeries, are_timed, parts_of
from ontogeny.io.files import files_of, is_pattern
from ontogeny.io.folders import entries_of
from ontogeny.io.image_file import companions_of, is_zarr
from ontogeny.io.images import open_images, open_positions


class Input(NamedTuple):
    source: str  # a file, folder or pattern
    position: int | None = None
    error: str = ""  # why it cannot be opened

    @property
    def name(self) -> str:
        path = Path(self.source)
        stem = path.stem.removesuffix(".ome")
        if is_pattern(path):
            stem = "".join(mark for mark in stem if mark not in "*?[]").strip("_- ")
            stem = f"{path.parent.name}-{stem}".strip("-")
        return stem + self._position_suffix

    @property
    def unique_name(self) -> str:
        """For where another input has the plain name."""
        path = Path(self.source)
        mark = hashlib.sha1(os.fsencode(path)).hexdigest()[:6]
        return f"{path.parent.name}-{Input(self.source).name}-{mark}{self._position_suffix}"

    @property
    def _position_suffix(self) -> str:
        return "" if self.position is None else f"-position-{self.position}"

    def file_state(self) -> str:
        """This changes whenever a file may have. It is quick, and reads no pixels."""
        files = {*files_of(self.source), *companions_of(Path(self.source))}
        stats = [(str(file), file.stat()) for file in sorted(files)]
        state = [(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats]
        return hashlib.sha1(repr(state).encode()).hexdigest()

    def digest(self) -> str:
        """This changes only if the images do."""
        stack = open_images(self.source, position=self.position)
        facts = (stack.data.shape, sorted(stack.spacing.items()), stack.timestamps, stack.channels)
        digest = hashlib.sha1(repr(facts).encode())
        for index in range(len(stack)):
            digest.update(stack.frame(index).tobytes())
        return digest.hexdigest()


def inputs_of(paths: Sequence[Path], job: str) -> list[Input]:
    found = [one for path in paths for one in _inputs_in(path.resolve(), job)]
    return list(dict.fromkeys(found))


def _inputs_in(path: Path, job: str) -> Iterator[Input]:
    try:
        parts = _separate_entries(path, job)
        stacks = [] if parts else open_positions(path)
    except SeveralSeries as error:
        movies = [series for series in error.series if not series.are_masks]
        if not movies or not all(series.is_timed for series in movies):
            yield Input(str(path), error=str(error))
            return
        parts = [series.pattern for series in movies]
        stacks = []
    except InputError as error:
        yield Input(str(path), error=str(error))
        return
    for part in parts:
        yield from _inputs_in(part, job)
    if len(stacks) > 1 and all(len(stack) > 1 for stack in stacks):
        yield from (Input(str(path), position) for position in range(len(stacks)))
    elif stacks:
        yield Input(str(path))


def _separate_entries(path: Path, job: str) -> list[Path]:
    """The stacks in a folder of movies, or those of a pattern that the shell left as it was."""
    is_folder = path.is_dir() and not is_zarr(path)
    if not is_pattern(path) and not (is_folder and job == "track"):
        return []
    entries = entries_of(path)
    stems = [entry.stem for entry in entries]
    if not entries or are_timed(stems) or any(part.channel for part in parts_of(stems)):
        return []
    for entry in entries:
        try:
            first = open_positions(entry)[0]
        except InputError:
            continue  # it is reported on its own
        return entries if len(first) > 1 else []
    return []
