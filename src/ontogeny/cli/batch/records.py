"""What each results folder of a batch was made from, and so what is left to do."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ontogeny.cli.batch.inputs import Input
from ontogeny.errors import InputError
from ontogeny.io.files import files_of, writing
from ontogeny.io.project import PROJECT, linked_images, revision_of

MARKER = "batch.json"  # in OUT: what was asked for. In each finished result: its `Record`.


class Record(NamedTuple):
    source: str
    position: int | None
    request: str = ""  # empty while the result is unfinished
    file_state: str = ""
    digest: str = ""
    revision: str = ""  # of the project that the tables were written from

    @property
    def input(self) -> Input:
        return Input(self.source, self.position)


class Task(NamedTuple):
    input: Input
    out: Path
    finished: Record | None = None  # if only its tables must be brought up to date


def write_record(record: Record, folder: Path) -> None:
    with writing(folder / MARKER, overwrite=True) as draft:
        draft.write_text(json.dumps(record._asdict()), "utf-8")


def records_in(out: Path) -> dict[str, Record]:
    """By the name of each folder."""
    records = {}
    for project in sorted(out.glob(f"*/{PROJECT}")):
        with suppress(InputError):
            records[project.parent.name] = _record_of(project.parent)
    return records


def _record_of(folder: Path) -> Record:
    marker = folder / MARKER
    saved = json.loads(marker.read_text("utf-8")) if marker.is_file() else None
    if isinstance(saved, dict):
        return Record(**saved)
    # Release 0.1.0 marked a finished result with a bare string. Its project names its input.
    link = linked_images(folder / PROJECT)
    request = (folder.parent / MARKER).read_text("utf-8") if saved else ""
    return Record(link.path, link.position, request) if link else Record("", None)


def name_results(inputs: Sequence[Input], records: dict[str, Record]) -> dict[str, Input]:
    """Each input's folder: the one that it has already, also if it was moved; or a free one."""
    digest_of = cache(Input.digest)
    name_of = {record.input: name for name, record in records.items()}
    given = {Input(one.source, one.position) for one in inputs}
    unclaimed = {name: record for name, record in records.items() if record.input not in given}
    uses = Counter(one.name.casefold() for one in inputs)
    taken = {name.casefold() for name in records}
    named = {}
    for one in inputs:
        name = name_of.get(Input(one.source, one.position))
        for other, record in unclaimed.items() if name is None and not one.error else ():
            may_be_it = other == one.name or not files_of(record.source)
            with suppress(InputError):
                if may_be_it and other not in named and record.digest == digest_of(one):
                    name = other
                    break
        if name is None:
            is_free = uses[one.name.casefold()] == 1 and one.name.casefold() not in taken
            name = one.name if is_free else one.unique_name
        named[name] = one
    return named


def task_for(one: Input, folder: Path, record: Record | None, request: str) -> Task | None:
    """None if the result is up to date."""
    if record is None or record.request != request or not _is_unchanged(one, record, folder):
        return Task(one, folder)
    if record.input != one or is_corrected(record, folder):
        return Task(one, folder, record)
    if record.file_state != one.file_state():  # it was only touched
        write_record(record._replace(file_state=one.file_state()), folder)
    return None


def is_corrected(record: Record, folder: Path) -> bool:
    """Whether the project was saved again after its tables were written."""
    return revision_of(folder / PROJECT) != record.revision


def _is_unchanged(one: Input, record: Record, folder: Path) -> bool:
    try:
        if record.digest:
            return record.file_state == one.file_state() or record.digest == one.digest()
        link = linked_images(folder / PROJECT)
        return link is not None and bool(link.open(one.source))
    except InputError:
        return False
