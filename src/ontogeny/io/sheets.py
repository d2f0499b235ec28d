"""The small tables that users bring: points, known times and sample sheets."""

import re
import unicodedata
from collections.abc import Sequence

import pandas as pd

from ontogeny.errors import InputError
from ontogeny.io.files import PathLike, reading
from ontogeny.io.table import read_table
from ontogeny.lineage.build import cells_from_table
from ontogeny.lineage.columns import SYNONYMS, numeric_columns, plain_name, standard_columns

KEYS = ("name", "file", "filename", "file_name", "image", "input", "index")  # columns that say which image a row is


def read_points(path: PathLike) -> pd.DataFrame:
    numbered = ("axis_1", "centroid_1")
    with reading(path):
        table = standard_columns(read_table(path, SYNONYMS["x"] + numbered, SYNONYMS["y"] + numbered))
        cells_from_table(table)  # so that a bad value is reported with the file's name
        return table


def read_sheet(path: PathLike, names: Sequence[str], *wanted: Sequence[str]) -> pd.DataFrame:
    """One row of the sheet for each of `names`."""
    with reading(path):
        table = read_table(path, KEYS, *wanted, text=KEYS[:-1])
        ours = {*KEYS, *(name for group in wanted for name in group)}
        return match_rows(names, table.rename(columns=lambda c: plain_name(c) if plain_name(c) in ours else c))


def read_known_times(path: PathLike, names: Sequence[str]) -> dict[str, float]:
    """The times, or numbered stages, of some of the images."""
    with reading(path):
        sheet = read_sheet(path, names, ("time", "stage"))
        if sheet.attrs["unmatched"]:
            raise InputError(f"There is no image '{sheet.attrs['unmatched'][0]}'.")
        column = "time" if "time" in sheet else "stage"
        known = sheet.set_axis(list(names)).dropna(subset=column)
        if pd.to_numeric(known[column], errors="coerce").isna().any():
            odd = known[column][pd.to_numeric(known[column], errors="coerce").isna()]
            raise InputError(f"The {column} of '{odd.index[0]}' is '{odd.iloc[0]}'. Give plain numbers, in one unit.")
        return dict(zip(known.index, numeric_columns(known, [column]).ravel().tolist()))


def match_rows(names: Sequence[str], sheet: pd.DataFrame) -> pd.DataFrame:
    """The sheet's row for each name, blank where it has none. Letter case, folders and extensions are ignored."""
    key = next((c for c in KEYS if c in sheet), None)
    if key is None:
        raise InputError(f"The sheet needs a column 'name' or 'index'; it has {', '.join(map(str, sheet.columns))}.")
    sheet = sheet[sheet[key].notna()]
    ours = [str(index) for index in range(len(names))] if key == "index" else list(names)
    theirs = [f"{value:g}" if isinstance(value, float) else str(value).strip() for value in sheet[key]]
    if not set(theirs) <= set(ours):
        ours, theirs = [_plain(name) for name in ours], [_plain(name) for name in theirs]
    twice = pd.Series(theirs)[pd.Series(theirs).duplicated()]
    if len(twice):
        raise InputError(f"The sheet lists '{twice.iloc[0]}' twice.")
    if not set(ours) & set(theirs):
        raise InputError(f"No {key} in the sheet matches: it has '{next(iter(theirs), '')}', the images '{ours[0]}'.")
    if key == "index" and not set(theirs) <= set(ours):
        raise InputError(f"There is no image {min(set(theirs) - set(ours))}: indices run from 0 to {len(ours) - 1}.")
    matched = sheet.drop(columns=key).set_axis(theirs).reindex(ours).reset_index(drop=True)
    matched.attrs["unmatched"] = sorted(set(theirs) - set(ours))
    return matched


def _plain(name: str) -> str:
    base = re.split(r"[/\\]", unicodedata.normalize("NFKC", name))[-1]
    return re.sub(r"(\.ome)?\.(tiff?|png|jpe?g|czi|nd2|lif|zarr)$", "", base.casefold())
