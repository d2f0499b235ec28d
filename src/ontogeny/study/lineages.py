"""What is measured of each movie's cells, and of each replicate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats

from ontogeny.calibration import Calibration
from ontogeny.errors import InputError
from ontogeny.figures.units import unit_of
from ontogeny.io.files import reading
from ontogeny.io.table import read_table
from ontogeny.io.units import MICROMETRES, SECONDS
from ontogeny.lineage.model import Lineage
from ontogeny.lineage.tables import (
    ALIGNMENTS,
    INTENSITIES,
    STAIN,
    aligned,
    cells_table,
    measured_columns,
    tracks_table,
)
from ontogeny.lineage.tags import has_tag
from ontogeny.study.conditions import Result

PLACE = ("cell_id", "t", "y", "x")
BORDER = 1.0  # diameters
FEWEST_PAIRS = 5  # for a correlation
LONGEST_LAG = 10  # frames


@dataclass(frozen=True)
class Filters:
    """Which cells count. They hold for every measure and figure.

    Attributes
    ----------
    checked_only : bool
        Only the clones that the user checked.
    tag : str, optional
        Only the cells that have this tag.
    generations : tuple of int, optional
        The first and the last; founders are generation 0.
    without_border : bool
        Leave out cells that are born or end within a diameter of the field's edge.
    least_confidence : float
        A cycle that begins or ends with a division more doubtful than this gives no cycle time.
    shortest : int
        The fewest frames in which a cell must be seen.
    """

    checked_only: bool = False
    tag: str | None = None
    generations: tuple[int, int] | None = None
    without_border: bool = False
    least_confidence: float = 0.5
    shortest: int = 1


def in_units_of(lineage: Lineage, wanted: Calibration, name: str) -> Lineage:
    """The same lineage, calibrated in the units of another."""
    own = lineage.calibration

    def factor(ours: str, theirs: str, sizes: dict[str, float]) -> float:
        if ours != theirs and not {ours, theirs} <= sizes.keys():
            raise InputError(f"{name} is measured in {ours}, but others in {theirs}. Calibrate it.")
        return sizes.get(ours, 1) / sizes.get(theirs, 1)

    length = factor(own.unit, wanted.unit, MICROMETRES)
    time = factor(own.time_unit, wanted.time_unit, SECONDS)
    z, y, x = (length * step for step in own.spacing)
    timestamps = tuple(time * stamp for stamp in own.timestamps)
    units = {"unit": wanted.unit, "time_unit": wanted.time_unit}
    calibration = replace(
        own, spacing=(z, y, x), interval=time * own.interval, timestamps=timestamps
    )
    return lineage.copy(calibration=replace(calibration, **units))  # type: ignore[arg-type]


def measured(
    result: Result, lineage: Lineage, filters: Filters
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tracks and cells that pass the filters."""
    tracks = _with_saved_intensities(tracks_table(lineage), result)
    cells = cells_table(lineage, tracks)
    seen = tracks[~tracks["interpolated"]].groupby("track_id")["cell_id"]
    kept = cells["track_id"].map(seen.size()) >= filters.shortest
    kept &= cells["checked"] | (not filters.checked_only)
    kept &= cells["generation"].between(*filters.generations or (0, np.inf))
    if filters.tag:
        kept &= has_tag(cells["tags"], filters.tag) if "tags" in cells else False
    for end in (seen.first(), seen.last()) if filters.without_border else ():
        kept &= lineage.margin(cells["track_id"].map(end).to_numpy()) > BORDER

    sure = cells.set_index("track_id")["division_confidence"]
    doubtful = cells["parent_track_id"].map(sure) < filters.least_confidence
    doubtful |= cells["division_confidence"] < filters.least_confidence
    cells = cells.assign(
        **{name: cells[name] & ~doubtful for name in ("birth_seen", "cycle_complete")}
    )
    cells = cells[kept]
    return tracks[tracks["track_id"].isin(cells["track_id"])], cells


def _with_saved_intensities(tracks: pd.DataFrame, result: Result) -> pd.DataFrame:
    """From the tracks.csv beside the project, for each cell that is still where it was then."""
    file = result.path.with_name("tracks.csv")
    if not file.exists():
        return tracks
    with reading(file):
        saved = pd.read_csv(
            file, usecols=lambda name: name in PLACE or name.startswith(INTENSITIES)
        )
    if not set(PLACE) <= set(saved):  # another program has saved it in its own way
        saved = read_table(file, ["cell_id"], numbers=PLACE)
    saved = saved[saved["cell_id"] >= 0].set_index("cell_id").reindex(tracks["cell_id"])
    place = ["t", "y", "x"]
    unmoved = np.isclose(saved[place].to_numpy(float), tracks[place], atol=0.01).all(axis=1)
    names = [name for name in saved if name.startswith(INTENSITIES) and name not in tracks]
    values = saved[names].apply(pd.to_numeric, errors="coerce").to_numpy(float)
    return tracks.join(pd.DataFrame(np.where(unmoved[:, None], values, np.nan), columns=names))


def survival(cells: pd.DataFrame) -> pd.Series:
    """Kaplan and Meier's share of cells that have not yet divided, by the time since birth."""
    born = cells[cells["birth_seen"]]
    if born.empty:
        return pd.Series(dtype=float)
    sample = stats.CensoredData.right_censored(born["cycle_time"], ~born["cycle_complete"])
    curve = stats.ecdf(sample).sf
    return pd.Series(curve.probabilities, curve.quantiles)


def movement(tracks: pd.DataFrame, calibration: Calibration) -> tuple[pd.Series, pd.DataFrame]:
    """Each track's persistence, and the mean squared displacement by lag, net of the stage.

    Persistence is the mean cosine between one step and the next.
    """
    rows = tracks.sort_values(["track_id", "t"])
    axes = [axis for axis in "zyx" if axis in rows]
    stage = rows.reindex(columns=[f"stage_{axis}" for axis in axes], fill_value=0).to_numpy()
    place = (rows[axes].to_numpy() - stage) * calibration.spacing[-len(axes) :]
    place[rows["interpolated"].to_numpy()] = np.nan
    track, time = rows["track_id"].to_numpy(), rows["time"].to_numpy()

    def steps(lag: int) -> np.ndarray:
        return np.where((track[lag:] == track[:-lag])[:, None], place[lag:] - place[:-lag], np.nan)

    lags = []
    for lag in range(1, LONGEST_LAG + 1):
        squares = np.square(steps(lag)).sum(axis=1)
        if (known := np.isfinite(squares)).any():
            lags.append((lag, (time[lag:] - time[:-lag])[known].mean(), squares[known].mean()))
    length = np.linalg.norm(steps(1), axis=1, keepdims=True)
    heading = steps(1) / np.where(length > 0, length, np.nan)
    cosine = pd.Series((heading[1:] * heading[:-1]).sum(axis=1))
    return cosine.groupby(track[2:]).mean(), pd.DataFrame(lags, columns=["lag", "time", "msd"])


def mean_traces(tracks: pd.DataFrame, cells: pd.DataFrame, interval: float) -> pd.DataFrame:
    """Each measurement's mean over the cells, by `time` since each thing in `aligned_to`."""
    columns = measured_columns(tracks)
    parts = {}
    for to in ALIGNMENTS:
        rows = aligned(tracks[["track_id", "time", *columns]], cells, to)
        # Movies whose clocks jitter must still share their times.
        parts[to] = rows.groupby((rows["time"] / interval).round() * interval)[columns].mean()
    return pd.concat(parts, names=["aligned_to"]).reset_index()


def measures_of(
    cells: pd.DataFrame, growth: pd.DataFrame, units: Calibration
) -> Iterator[tuple[str, float, int, str]]:
    """(measure, value, observations, unit) of one replicate, which may be several movies."""
    time = units.time_unit
    curve = survival(cells)
    yield "cycle_time", curve.index[curve <= 0.5].min(), cells["birth_seen"].sum(), time
    yield "doubling_time", _doubling_time(growth), len(cells), time
    watched = cells["cycle_time"].sum() or np.nan
    yield "death_rate", (cells["fate"] == "died").sum() / watched, len(cells), f"1/{time}"

    complete = cells[cells["cycle_complete"]].set_index(["name", "track_id"])
    for measure, kin in (("sister", "sister_track_id"), ("mother_daughter", "parent_track_id")):
        relative = complete.index.droplevel(1), complete[kin]
        theirs = complete["cycle_time"].reindex(pd.MultiIndex.from_arrays(relative))
        pairs = pd.DataFrame(
            {"ours": complete["cycle_time"].to_numpy(), "theirs": theirs.to_numpy()}
        )
        pairs = pairs.dropna()
        count = len(pairs) // (2 if measure == "sister" else 1)  # each sister lists the other
        rho = pairs.corr("spearman").iloc[0, 1] if count >= FEWEST_PAIRS else np.nan
        yield f"{measure}_correlation", rho, count, ""

    for column in cells.filter(regex=f"^(mean_|{STAIN})"):
        measure = column.removeprefix("mean_")
        yield (
            measure,
            cells[column].mean(),
            cells[column].count(),
            unit_of(measure, units.unit, time),
        )


def _doubling_time(growth: pd.DataFrame) -> float:
    """From the slope of log2(cells) on time, with each movie about its own mean."""
    logs = growth.assign(cells=np.log2(growth["cells"]))[["time", "cells"]]
    time, cells = (logs - logs.groupby(growth["name"]).transform("mean")).to_numpy().T
    return float(time @ time / (time @ cells)) if time @ cells > 1e-9 else np.nan
