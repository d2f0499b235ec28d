"""Find the results of a study, and say which condition each belongs to."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ontogeny.errors import InputError
from ontogeny.io.files import PathLike
from ontogeny.io.project import PROJECT, Project, open_project
from ontogeny.io.sheets import NAME_KEYS, match_rows
from ontogeny.io.table import read_table
from ontogeny.lineage.columns import plain_name
from ontogeny.progress import Progress, silent, steps

WORDS = (*NAME_KEYS, "condition", "replicate")


class Result(NamedTuple):
    name: str
    path: Path  # of its project file
    project: Project


def open_results(paths: Sequence[PathLike], progress: Progress = silent) -> list[Result]:
    """Each path is a project, a results folder or a batch's folder."""
    files = list(dict.fromkeys(file for path in paths for file in _projects_in(Path(path))))
    names = [file.parent.name if file.name == PROJECT else file.stem for file in files]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two results are named '{twice[0]}'. Rename one.")
    opened = [open_project(file) for file in steps(files, "Opening results", progress)]
    if len({type(project.result) for project in opened}) != 1:
        raise InputError("Give lineages, or orderings of snapshots, but not both.")
    return [Result(*one) for one in zip(names, files, opened)]


def _projects_in(path: Path) -> list[Path]:
    path = path.resolve()
    if not path.is_dir():
        return [path]
    if (path / PROJECT).exists():
        return [path / PROJECT]
    if found := sorted(path.glob(f"*/{PROJECT}")):
        return found
    raise InputError(f"The folder {path.name} holds no results.")


def read_conditions(path: PathLike) -> pd.DataFrame:
    sheet = read_table(path, NAME_KEYS, ("condition",), text=WORDS)
    return sheet.rename(columns={c: plain_name(c) for c in sheet if plain_name(c) in WORDS})


def assign(names: Sequence[str], sheet: pd.DataFrame) -> tuple[pd.DataFrame, list[str], list[str]]:
    """The `condition` and `replicate` of each name that has one; the conditions; and notes.

    Spellings that differ only in letter case are one condition.
    """
    if "condition" not in sheet:
        raise InputError("The sheet needs a column 'condition'.")
    spelled = sheet["condition"].astype("string").str.strip().replace("", pd.NA)
    sheet = sheet.assign(condition=spelled.groupby(spelled.str.casefold()).transform("first"))
    rows = match_rows(names, sheet)
    notes = []
    if rows.attrs["unmatched"]:
        notes.append(
            f"These rows of the sheet match nothing: {', '.join(rows.attrs['unmatched'])}."
        )
    groups = rows.reindex(columns=["condition", "replicate"]).set_axis(list(names)).astype(object)
    if left_out := groups.index[groups["condition"].isna()].tolist():
        notes.append(f"Left out, as they have no condition: {', '.join(left_out)}.")
    groups = groups.dropna(subset="condition")
    is_unnamed = groups["replicate"].isna() | (groups["replicate"] == "")
    groups["replicate"] = groups["replicate"].mask(is_unnamed, groups.index.to_series()).astype(str)
    conditions = [
        one for one in sheet["condition"].dropna().unique() if one in {*groups["condition"]}
    ]
    if len(conditions) < 2:
        raise InputError("A comparison needs at least two conditions.")
    return groups, conditions, notes
