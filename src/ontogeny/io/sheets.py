"""The small tables that users bring: points, known times and sample sheets."""

from collections.abc import Sequence

import pandas as pd

from ontogeny.errors import InputError
from ontogeny.io.files import PathLike, reading
from ontogeny.io.table import read_table
from ontogeny.lineage.build import SYNONYMS, cells_from_table, numeric_columns, plain_name, standard_columns
from ontogeny.ordering.sheet import KEYS, match_rows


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
