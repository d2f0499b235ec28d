"""Tables as people save them, and as spreadsheets can safely open them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ontogeny.errors import InputError
from ontogeny.io.files import PathLike, read_text, reading, writing
from ontogeny.io.table_values import FORMULA, MISSING, NOTHING, as_found, as_numbers, as_text
from ontogeny.lineage.columns import apart_from, plain_name

SEPARATORS = (",", ";", "\t", "|", " ")
HEADER_WITHIN = 50  # lines
LONGEST_HEADER = 100_000  # characters
MAX_BYTES = 2**31
WORKBOOKS = (".xlsx", ".xlsm")


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]


def read_table(
    path: PathLike,
    *wanted: Collection[str],
    text: Collection[str] = (),
    numbers: Collection[str] = (),
) -> pd.DataFrame:
    """Read the table whose header has a column from each group of `wanted` names.

    Titles above the header, empty rows and any common separator are allowed. Columns named in
    `text` stay text, and those in `numbers` take any spelling of a number. The others become
    numbers only if that changes none of their values.

    The result's `attrs` has `units`, from TrackMate's row of them, and `counts_rows_from_one`.
    """
    with reading(path) as file:
        if file.stat().st_size > MAX_BYTES:
            raise InputError("The table is past the limit of 2 GB.")
        pages = [page.split("\n", HEADER_WITHIN) for page in _pages(file)]
        for lines in pages:
            if header := _find_header(lines[:HEADER_WITHIN], wanted):
                body, units = _without_subtitles(lines[header.line + 1 :], header)
                table = _parse("\n".join(body), header, text, numbers)
                table.attrs["units"] = units
                return table
        needed = " and ".join(f"'{next(iter(group))}'" for group in wanted)
        raise InputError(
            f"Found no header with the columns {needed}. The first line is: {pages[0][0][:80]!r}"
        )


def _pages(file: Path) -> list[str]:
    """The text of the file, or of each sheet of a workbook."""
    if file.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"Tables are not read from {file.suffix}. Save it as .xlsx or CSV.")
    if file.suffix.lower() not in WORKBOOKS:
        return [read_text(file)]
    sheets = pd.read_excel(file, sheet_name=None, header=None, dtype=str, na_filter=False)
    return [s.to_csv(header=False, index=False, lineterminator="\n") for s in sheets.values()]


def _find_header(lines: list[str], wanted: tuple[Collection[str], ...]) -> Header | None:
    for number, line in enumerate(lines):
        has_other_separator = any(mark in "".join(lines[number:]) for mark in ";,\t")
        for separator in SEPARATORS:
            if separator == " " and has_other_separator:
                continue  # this line is a title, whose words are no columns
            rows = csv.reader([line[:LONGEST_HEADER]], delimiter=separator, skipinitialspace=True)
            names = [cell.strip() for cell in next(rows, [])]
            plain = set(map(plain_name, names))
            if all(not plain.isdisjoint(group) for group in wanted):
                return Header(number, separator, names)
    return None


def _without_subtitles(body: list[str], header: Header) -> tuple[list[str], dict[str, str]]:
    """TrackMate follows its keys with up to three rows of names and units, which hold no number."""
    units = {}
    while len(body) > 1 and {"POSITION_X", "SPOT_SOURCE_ID"} & set(header.names):
        cells = body[0].split(header.separator)
        if any(re.fullmatch(r"-?[\d.,]+", cell) for cell in cells):
            break
        for name, cell in zip(header.names, cells):
            if re.fullmatch(r"\(.*\)", cell):
                units[name.lower()] = cell[1:-1]
        body = body[1:]
    return body, units


def _parse(
    body: str, header: Header, text: Collection[str], numbers: Collection[str]
) -> pd.DataFrame:
    _refuse_repeats(header.names)
    # One more than the header has, to catch rows that are too long.
    names = [name or f"unnamed {index}" for index, name in enumerate([*header.names, ""])]
    numeric = [name for name in names if plain_name(name) in numbers]
    table = pd.read_csv(
        io.StringIO(body),
        sep=r"\s+" if header.separator == " " else header.separator,
        names=names,
        dtype={name: str for name in names if name not in numeric},
        skipinitialspace=True,
        na_values={name: ["", *MISSING, *NOTHING] if name in numeric else [""] for name in names},
        keep_default_na=False,
        low_memory=False,
    )
    if table[names[-1]].notna().any() or not isinstance(table.index, pd.RangeIndex):
        raise InputError(
            "Some rows have more values than the header has columns. Check the separator."
        )
    from_one = not header.names[0] and table[names[0]].head(1).tolist() == ["1"]
    table = table.drop(columns=[name for name in names if name.startswith("unnamed ")])
    for name in table.select_dtypes(exclude=["number", "bool"]):
        read = as_numbers if name in numeric else as_text if plain_name(name) in text else as_found
        table[name] = read(table[name])
    table = table.dropna(how="all").reset_index(drop=True)
    table.attrs["counts_rows_from_one"] = from_one
    return table.rename(columns=lambda name: re.sub(f"^'({FORMULA})", r"\1", name))


def _refuse_repeats(names: list[str]) -> None:
    """A name may not appear twice, nor may a coordinate in two spellings."""
    keys = [plain_name(name) if plain_name(name) in set("tzyx") else name for name in names if name]
    for name, uses in Counter(keys).items():
        if uses > 1:
            raise InputError(f"The column '{name}' appears twice.")


def write_table(table: pd.DataFrame, path: PathLike, *, overwrite: bool = False) -> None:
    """Write CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    guarded = table.rename(columns=lambda name: re.sub(f"^({FORMULA})", r"'\1", str(name)))
    for name in guarded.select_dtypes(exclude=["number", "bool"]):
        words = (value for value in guarded[name].unique() if isinstance(value, str))
        risky = {word: "'" + word for word in words if re.match(FORMULA, word)}
        if risky:
            guarded[name] = guarded[name].map(risky).fillna(guarded[name])
    with writing(path, overwrite) as draft:
        guarded.to_csv(draft, index=False, lineterminator="\n")


def joined(table: pd.DataFrame, sheet: pd.DataFrame, on: str | None = None) -> pd.DataFrame:
    """A user's sheet beside our table. Where a name is taken, theirs gets the suffix _sheet."""
    return table.join(apart_from(table.columns, sheet, "_sheet"), on=on)
