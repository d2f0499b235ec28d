"""The small tables that users bring: points, known times and sample sheets."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ontogeny.errors import InputError
from ontogeny.io.files import PathLike, reading
from ontogeny.io.table import read_table
from ontogeny.lineage.build import cells_from_table
from ontogeny.lineage.columns import OUR_NUMBERS, SYNONYMS, plain_name, standard_columns

# The columns that can say which image a row is of, best first.
NAME_KEYS = ("name", "file", "filename", "file_name", "image", "input")
KEYS = (*NAME_KEYS, "index")
NUMBERED_AXES = tuple(f"{prefix}_{axis}" for prefix in ("axis", "centroid") for axis in range(4))


def read_points(path: PathLike) -> pd.DataFrame:
    """A table of cells, with the columns t, [z,] y and x under those names."""
    numbered = ("axis_1", "centroid_1")
    coordinates = [name for axis in "tzyx" for name in SYNONYMS[axis]]
    with reading(path):
        table = read_table(
            path,
            SYNONYMS["x"] + numbered,
            SYNONYMS["y"] + numbered,
            numbers={*coordinates, *NUMBERED_AXES, *OUR_NUMBERS},
        )
        table = standard_columns(table)
        cells_from_table(table)  # so that a bad value is reported with the file's name
        return table


def read_sheet(path: PathLike, names: Sequence[str], *wanted: Sequence[str]) -> pd.DataFrame:
    """Read a sample sheet, and put its rows in the order of the images.

    Parameters
    ----------
    path : path
        A CSV or .xlsx table with a column `name` or `index`, and any others.
    names : sequence of str
        The images' names, as in `Stack.image_names`. Letter case and extensions do not matter.
    *wanted : sequence of str
        Groups of names. The sheet must have a column of numbers from each group.

    Returns
    -------
    DataFrame
        One row for each of `names`, blank where the sheet has none.
    """
    numbers = {"index", *(name for group in wanted for name in group)}
    with reading(path):
        table = read_table(path, KEYS, *wanted, text=NAME_KEYS, numbers=numbers)
        ours = [column for column in table if plain_name(column) in {*KEYS, *numbers}]
        return match_rows(names, table.rename(columns={c: plain_name(c) for c in ours}))


def read_known_times(path: PathLike, names: Sequence[str]) -> dict[str, float]:
    """The times, or numbered stages, of some of the images."""
    with reading(path):
        sheet = read_sheet(path, names, ("time", "stage"))
        if sheet.attrs["unmatched"]:
            raise InputError(f"There is no image '{sheet.attrs['unmatched'][0]}'.")
        column = "time" if "time" in sheet else "stage"
        given = sheet[column].set_axis(list(names)).dropna()
        times = pd.to_numeric(given, errors="coerce").astype(float)
        odd = given[~np.isfinite(times)]
        if len(odd):
            raise InputError(
                f"The {column} of '{odd.index[0]}' is '{odd.iloc[0]}'. "
                "Give plain numbers, in one unit."
            )
        return dict(times.to_dict())


def match_rows(names: Sequence[str], sheet: pd.DataFrame) -> pd.DataFrame:
    """The sheet's row for each name. Its rows for no image are listed in `attrs["unmatched"]`."""
    key = next((column for column in KEYS if column in sheet), None)
    if key is None:
        columns = ", ".join(map(str, sheet.columns))
        raise InputError(f"The sheet needs a column 'name' or 'index'; it has {columns}.")
    sheet = sheet[sheet[key].notna()]
    ours = [str(index) for index in range(len(names))] if key == "index" else list(names)
    theirs = [f"{v:g}" if isinstance(v, float) else str(v).strip() for v in sheet[key]]
    if not set(theirs) <= set(ours):
        ours = list(map(_plain, ours))
        theirs = list(map(_plain, theirs))
    twice = pd.Index(theirs)[pd.Index(theirs).duplicated()]
    if len(twice):
        raise InputError(f"The sheet lists '{twice[0]}' twice.")
    if set(ours).isdisjoint(theirs):
        example = next(iter(theirs), "")
        raise InputError(
            f"No {key} in the sheet matches: it has '{example}', the images '{ours[0]}'."
        )
    unmatched = sorted(set(theirs) - set(ours))
    if key == "index" and unmatched:
        raise InputError(
            f"There is no image {unmatched[0]}: indices run from 0 to {len(ours) - 1}."
        )
    rows = sheet.drop(columns=key).set_axis(theirs)
    if not set(ours) <= set(theirs):  # blank rows must not turn whole numbers into floats
        rows = rows.astype(dict.fromkeys(rows.select_dtypes("integer"), "Int64"))
    matched = rows.reindex(ours).reset_index(drop=True)
    matched.attrs = {"unmatched": unmatched}
    return matched


def _plain(name: str) -> str:
    """Without its folder, its extension or capitals."""
    base = re.split(r"[/\\]", unicodedata.normalize("NFKC", name))[-1]
    extension = r"(\.ome)?\.(tiff?|png|jpe?g|bmp|czi|nd2|lif|lsm|zarr|avi|mp4|mov)$"
    return re.sub(extension, "", base.casefold())
