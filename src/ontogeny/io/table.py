"""Tables as people save them, and as spreadsheets can safely open them."""

import csv
import io
import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from ontogeny.errors import InputError
from ontogeny.io.files import PathLike, reading, writing
from ontogeny.lineage.columns import plain_name

SEPARATORS = (",", ";", "\t", "|", " ")
HEADER_WITHIN = 50  # lines
MAX_BYTES = 2**31
FORMULA = r"^([=+\-@\t\r])"
BLANKS = ["", "NA", "N/A", "n/a", "NaN", "nan", "None", "null", "NULL", "#N/A"]


def read_table(path: PathLike, *wanted: Collection[str], text: Collection[str] = ()) -> pd.DataFrame:
    """Read the table whose header has a column from each group of `wanted` names.

    Titles above the header, empty rows and any common separator are allowed. Columns named in `text` stay text.
    """
    with reading(path) as file:
        if file.stat().st_size > MAX_BYTES:
            raise InputError("The table is past the limit of 2 GB.")
        content = file.read_text(encoding="utf-8-sig")
        lines = content.split("\n", HEADER_WITHIN)
        start, separator, header = _find_header(lines[:HEADER_WITHIN], wanted)
        body = lines[start + 1 :]
        # TrackMate follows its keys with up to three rows of names and units, none with a digit-only field.
        while "POSITION_X" in header or "SPOT_SOURCE_ID" in header:
            if len(body) < 2 or any(re.fullmatch(r"-?[\d.]+", cell) for cell in body[0].split(separator)):
                break
            body = body[1:]
        return _parse("\n".join(body), separator, header, text, file)


def _find_header(lines: list[str], wanted: tuple[Collection[str], ...]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines):
        for separator in SEPARATORS:
            cells = [
                cell.strip()
                for cell in next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
            ]
            names = {plain_name(cell) for cell in cells}
            prose = separator == " " and any(mark in "".join(lines[number:]) for mark in ";,\t")
            if not prose and all(not names.isdisjoint(group) for group in wanted):
                return number, separator, cells
    needed = " and ".join(f"'{next(iter(group))}'" for group in wanted)
    raise InputError(f"Found no header with the columns {needed}. The first line is: {lines[0][:80]!r}")


def _parse(body: str, separator: str, header: list[str], text: Collection[str], file: Path) -> pd.DataFrame:
    named = [plain_name(name) for name in header if name]
    for name in {name for name in header if name and header.count(name) > 1} | {
        n for n in "tzyx" if named.count(n) > 1
    }:
        raise InputError(f"The column '{name}' appears twice.")
    names = [name or f"unnamed {index}" for index, name in enumerate([*header, ""])]
    table = pd.read_csv(
        io.StringIO(body),
        sep=r"\s+" if separator == " " else separator,
        names=names,
        dtype={name: str for name in names if plain_name(name) in text},
        skipinitialspace=True,
        na_values=BLANKS,
        keep_default_na=False,
        low_memory=False,
    )
    if table[names[-1]].notna().any() or not isinstance(table.index, pd.RangeIndex):
        raise InputError(f"Some rows of {file.name} have more values than the header has columns. Check the separator.")
    table = table.drop(columns=[name for name in names if name.startswith("unnamed ")]).dropna(how="all")
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = _tidy(table[name], plain_name(name) in text)
    return table.dropna(how="all").reset_index(drop=True)


def _tidy(column: pd.Series, is_text: bool) -> pd.Series:
    """Read numbers with a decimal comma, spaces or a typographic minus; take off the quote that guards a formula."""
    words = column.astype(str).where(column.notna()).str.strip().replace("", None)
    words = words.str.replace("^'" + FORMULA[1:], r"\1", regex=True)
    digits = words.str.replace("−", "-").str.replace(r"(?<=\d)[\s\u00a0\u202f'’](?=\d{3})", "", regex=True).dropna()
    if is_text or digits.empty or digits.str.fullmatch(r"[-+]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?").mean() < 0.5:
        return words
    commas = digits[digits.str.contains(",")]
    grouped = commas.str.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
    if len(commas) and grouped.all() and not digits.str.contains(r"\.|,.*,").any():
        raise InputError(
            f"In the column '{column.name}', '{commas.iloc[0]}' may have a decimal comma or a thousands separator. "
            "Save the table with decimal points."
        )
    if grouped.all():
        digits = digits.str.replace(",", "")
    else:
        digits = digits.where(~digits.str.contains(","), digits.str.replace(".", "").str.replace(",", "."))
    numbers = pd.to_numeric(digits, errors="coerce").reindex(column.index)
    return numbers if numbers.count() == len(digits) else numbers.astype(object).fillna(words)


def write_table(table: pd.DataFrame, path: PathLike, *, overwrite: bool = False) -> None:
    """Write CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    guarded = table.rename(columns=lambda name: re.sub(FORMULA, r"'\1", str(name)))
    for name in guarded.select_dtypes(exclude=["number", "bool"]):
        risky = {
            value: "'" + value
            for value in guarded[name].unique()
            if isinstance(value, str) and re.match(FORMULA, value)
        }
        guarded[name] = guarded[name].map(risky).fillna(guarded[name]) if risky else guarded[name]
    with writing(path, overwrite) as draft:
        guarded.to_csv(draft, index=False, lineterminator="\n")


def joined(table: pd.DataFrame, sheet: pd.DataFrame, on: str | None = None) -> pd.DataFrame:
    """A user's sheet beside our table. Where a name is taken, theirs gets the suffix _sheet."""
    return table.join(sheet.rename(columns=lambda name: f"{name}_sheet" if name in table else name), on=on)
