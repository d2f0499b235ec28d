"""`compare_conditions`: from several results to their statistics, tables and figures."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from ontogeny.errors import InputError
from ontogeny.figures import conditions as plots
from ontogeny.figures.canvas import Drawing, Style, styled, text_pages
from ontogeny.figures.ordering import stage_strip
from ontogeny.figures.words import lineage_changes, ordering_changes
from ontogeny.io.files import PathLike, filling
from ontogeny.io.project import PROJECT
from ontogeny.io.table import write_table
from ontogeny.io.write_figure import write_figure, write_pages
from ontogeny.io.write_images import write_stack
from ontogeny.lineage.model import Lineage
from ontogeny.lineage.tables import measured_columns
from ontogeny.lineage.verdict import judge_lineage
from ontogeny.ordering.views import average_stack
from ontogeny.progress import Progress, silent, steps
from ontogeny.stack import Stack
from ontogeny.study import lineages, snapshots
from ontogeny.study.conditions import Result, assign, open_results, read_conditions
from ontogeny.study.statistics import statistics_of

GROUP = ["condition", "replicate"]
MEASURE = ["measure", "value", "observations", "unit"]
TESTS = (
    "Each condition was compared with {reference} by a t test on one value per replicate, with 95% "
    "intervals. The test was Student's for groups of one size from three up, and else Welch's. "
    "P values were adjusted for all comparisons by Holm's method."
)
LINEAGE_METHODS = (
    "Cells were tracked with napari-ontogeny. A replicate's cycle time is the Kaplan-Meier median "
    "over cells whose birth was seen, with those not seen to divide censored. Its doubling time is "
    "from a line through log2 of the cell count. Other measures are means over cells."
)
SNAPSHOT_METHODS = (
    "Images were registered and put on one clock with napari-ontogeny; where other channels could "
    "set that clock, the compared one did not. The {intensity} was averaged in a band "
    "{path}, and adjusted for age by a trend that all conditions share."
)


PATHS = {"rim": "just inside the rim", "length": "along the long axis", "line": "along a line"}


class Comparison(NamedTuple):
    """The result of `compare_conditions`.

    Attributes
    ----------
    tables : dict of str to DataFrame
        By name: `statistics`, `replicates`, and those behind the figures.
    drawings : dict of str to Drawing
        Each figure's `table` and `parts`, and the function that draws some of those.
    averages : dict of str to Stack
        For snapshots, each condition's average movie.
    methods : str
        A paragraph for a paper.
    notes : list of str
        What was left out, corrected or checked, and what is in doubt.
    """

    tables: dict[str, pd.DataFrame]
    drawings: dict[str, Drawing]
    averages: dict[str, Stack]
    methods: str
    notes: list[str]

    @property
    def figures(self) -> dict[str, Figure]:
        """Each drawing, whole."""
        return {name: drawing.whole() for name, drawing in self.drawings.items()}


def compare_conditions(
    results: Sequence[PathLike],
    conditions: PathLike | pd.DataFrame,
    *,
    progress: Progress = silent,
    **filters: Any,
) -> Comparison:
    """Compare lineages, or snapshots, between conditions.

    Parameters
    ----------
    results : sequence of path
        Projects, results folders or batch folders.
    conditions : path or DataFrame
        With `name`, `condition` and optionally `replicate`. A name is a result's, or for snapshots
        an image's. The first condition is the reference.
    progress : callable, optional
        Called with (stage, done, total); it may raise `Cancelled`.
    **filters
        For lineages: `checked_only`, `tag`, `generations`, `without_border`, `least_confidence`
        and `shortest`. See Compare conditions, in the manual.

    Returns
    -------
    Comparison
    """
    sheet = conditions if isinstance(conditions, pd.DataFrame) else read_conditions(conditions)
    opened = open_results(results, progress)
    if isinstance(opened[0].project.result, Lineage):
        return _of_lineages(opened, sheet, lineages.Filters(**filters), progress)
    return _of_snapshots(opened, sheet, progress)


def _of_lineages(
    results: list[Result], sheet: pd.DataFrame, filters: lineages.Filters, progress: Progress
) -> Comparison:
    groups, conditions, notes = assign([result.name for result in results], sheet)
    results = [result for result in results if result.name in groups.index]
    units = _lineage_in(results[0]).calibration
    parts: dict[str, list[pd.DataFrame]] = {
        name: [] for name in ("cells", "growth", "displacement", "traces")
    }
    for result in steps(results, "Measuring", progress):
        lineage = lineages.in_units_of(_lineage_in(result), units, result.name)
        tracks, cells = lineages.measured(result, lineage, filters)
        persistence, displacement = lineages.movement(tracks, lineage.calibration)
        cells = cells.assign(mean_persistence=cells["track_id"].map(persistence))
        growth = tracks.groupby("time").size().rename("cells").reset_index()
        traces = lineages.mean_traces(tracks, cells, units.interval)
        for part, table in zip(parts.values(), (cells, growth, displacement, traces)):
            part.append(table.assign(name=result.name, **groups.loc[result.name]))
        notes += _history_of(result.name, lineage)
    tables = {name: pd.concat(part, ignore_index=True) for name, part in parts.items()}
    if tables["cells"].empty:
        raise InputError(f"No cell is left. {_filters_in_words(filters)}")
    traced = [name for name in measured_columns(tables["traces"]) if tables["traces"][name].count()]
    traces = tables["traces"].groupby([*GROUP, "aligned_to", "time"])[traced].mean()
    tables["traces"] = traces.reset_index()
    growth_of = dict(iter(tables["growth"].groupby(GROUP)))
    rows = [
        (*group, *measure)
        for group, cells in tables["cells"].groupby(GROUP, sort=False)
        for measure in lineages.measures_of(cells, growth_of[group], units)
    ]
    tables["replicates"] = pd.DataFrame(rows, columns=[*GROUP, *MEASURE])
    tables["statistics"] = statistics_of(tables["replicates"], conditions)
    figures = {
        "measures": _measures(tables, conditions),
        "time-courses": Drawing(
            lambda _: plots.time_courses(tables, conditions, units), tables["cells"]
        ),
        "traces": Drawing(
            partial(plots.mean_traces, tables["traces"], conditions, units),
            tables["traces"],
            traced,
        ),
    }
    methods = f"{LINEAGE_METHODS} {TESTS.format(reference=conditions[0])}"
    return Comparison(tables, figures, {}, methods, [_filters_in_words(filters), *notes])


def _measures(tables: dict[str, pd.DataFrame], conditions: list[str]) -> Drawing:
    replicates = tables["replicates"]
    draw = partial(plots.measures, replicates, tables["statistics"], conditions)
    return Drawing(draw, replicates, replicates.dropna(subset="value")["measure"].unique().tolist())


def _lineage_in(result: Result) -> Lineage:
    assert isinstance(result.project.result, Lineage)
    return result.project.result


def _history_of(name: str, lineage: Lineage) -> list[str]:
    verdict = judge_lineage(lineage)
    facts = [f"{verdict.label}. {verdict.reason}"] * (verdict.label != "reliable")
    facts += lineage_changes(lineage)
    return [f"{name}: {' '.join(facts)}"] * bool(facts)


def _filters_in_words(filters: lineages.Filters) -> str:
    rules = {
        "only checked clones": filters.checked_only,
        f"only cells tagged '{filters.tag}'": filters.tag,
        "generations {} to {}".format(*filters.generations or (0, 0)): filters.generations,
        "no cells at the border": filters.without_border,
        f"cells seen in at least {filters.shortest} frames": filters.shortest > 1,
        f"cycle times from divisions of confidence {filters.least_confidence:g} or more": True,
    }
    return f"Filters: {'; '.join(rule for rule, applies in rules.items() if applies)}."


def _of_snapshots(results: list[Result], sheet: pd.DataFrame, progress: Progress) -> Comparison:
    sets = [snapshots.set_of(result) for result in results]
    listed = {str(name).casefold() for name in sheet.get("name", [])}
    by_set = any(one.name.casefold() in listed for one in sets)
    key = "set" if by_set else "name"
    names = [one.name for one in sets]
    if not by_set:
        names = list(dict.fromkeys(name for one in sets for name in one.ordering.table["name"]))
    groups, conditions, notes = assign(names, sheet)
    profiles = snapshots.profiles_of(sets, progress).join(groups, on=key, how="inner")
    is_own = profiles["replicate"] == profiles[key]  # by default each embryo is one
    profiles["replicate"] = profiles["replicate"].mask(
        is_own, profiles["set"] + "/" + profiles["name"]
    )

    each = ["channel", *GROUP, "set", "name"]
    embryos = profiles.groupby(each, sort=False)[["time", "intensity"]].mean().reset_index()
    by_channel = embryos.groupby("channel", sort=False)
    embryos["value"] = pd.concat([snapshots.at_equal_age(rows) for _, rows in by_channel])
    replicates = embryos.assign(measure="intensity_" + embryos["channel"].str.replace(" ", "_"))
    replicates = replicates.groupby([*GROUP, "measure"], sort=False)["value"]
    replicates = replicates.agg(value="mean", observations="size").reset_index().assign(unit="")
    tables = {
        "statistics": statistics_of(replicates, conditions),
        "replicates": replicates,
        "embryos": embryos,
        "profiles": profiles,
        "differences": snapshots.differences_by_stage(profiles, conditions),
    }
    first = sets[0]
    band = first.ordering.corrections.band
    labels = plots.Labels(
        clock="time" if "time" in first.ordering.table else "pseudotime",
        position=band.position_label(first.images.unit),
        intensity=band.intensity_label(first.images.channel_names),
    )
    figures = {"measures": _measures(tables, conditions)}
    for channel, rows in profiles.groupby("channel", sort=False):
        draw = partial(plots.profiles, tables, channel, conditions, labels)
        figures[f"profiles-{len(figures)}-{_plain(channel)}"] = Drawing(
            draw, rows, plots.PROFILE_PARTS
        )
    averages = {}
    for title, one in _by_condition(snapshots.on_one_clock(sets, progress), embryos).items():
        averages[title] = average_stack(one.images, one.ordering)
        strip = Drawing(partial(_strip, title, one), one.ordering.table, one.images.channel_names)
        figures[f"stages-{len(averages)}-{_plain(title)}"] = strip
    for name, _, ordering in sets:
        verdict = f"{ordering.verdict.label}. {ordering.verdict.reason}"
        notes += [f"{name}: {line}" for line in (verdict, *ordering_changes(ordering))]
    methods = SNAPSHOT_METHODS.format(intensity=labels.intensity, path=PATHS[band.path])
    methods = f"{methods} {TESTS.format(reference=conditions[0])}"
    return Comparison(tables, figures, averages, methods, notes)


def _strip(title: str, one: snapshots.Set, channels: Sequence[str]) -> Figure:
    return styled(stage_strip(one.images, one.ordering, channels=channels), Style(title))


def _by_condition(sets: list[snapshots.Set], embryos: pd.DataFrame) -> dict[str, snapshots.Set]:
    """Each set once for each of its conditions, with all other images excluded."""
    parts = {}
    for one in sets:
        ordering = one.ordering
        for condition, rows in embryos[embryos["set"] == one.name].groupby("condition", sort=False):
            others = tuple(set(ordering.table["name"]) - set(rows["name"]))
            alone = replace(ordering, corrections=replace(ordering.corrections, excluded=others))
            title = condition if len(sets) == 1 else f"{condition} {one.name}"
            parts[title] = one._replace(ordering=alone)
    return parts


def _plain(title: str) -> str:
    """Fit for a file's name."""
    return "".join(letter if letter.isalnum() else "-" for letter in title)


def write_comparison(
    comparison: Comparison,
    folder: PathLike,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> None:
    """Write the tables, the figures as SVG, any average movies, and report.pdf.

    Parameters
    ----------
    comparison : Comparison
    folder : path
        Not one that holds a job's results.
    overwrite : bool
        Allow a folder that is not empty.
    progress : callable, optional
        Called with (stage, done, total); it may raise `Cancelled`.
    """
    if (Path(folder) / PROJECT).exists():  # its own report and cells.csv would be replaced
        raise InputError(f"The folder {folder} holds a job's results. Choose another.")
    with filling(folder, overwrite) as draft:
        for name, table in comparison.tables.items():
            write_table(table, draft / f"{name}.csv")
        figures = comparison.figures
        for name, figure in figures.items():
            write_figure(figure, draft / f"{name}.svg")
        for number, (title, stack) in enumerate(comparison.averages.items(), 1):
            write_stack(
                stack, draft / f"average-{number}-{_plain(title)}.ome.tif", progress=progress
            )
        text = [comparison.methods, *statistics_in_words(comparison), *comparison.notes]
        pages = [*figures.values(), *text_pages("Methods and results", text)]
        write_pages(pages, draft / "report.pdf")


def statistics_in_words(comparison: Comparison) -> list[str]:
    lines = []
    for row in comparison.tables["statistics"].itertuples():
        what = f"{row.measure.replace('_', ' ')}, {row.condition} less {row.reference}"
        size = f"{row.difference:.3g} {row.unit}".strip()
        test = f"95% interval {row.low:.3g} to {row.high:.3g}; adjusted p {row.p_adjusted:.2g}."
        lines.append(f"{what}: {size} (n = {row.n} and {row.reference_n}). {row.note or test}")
    return lines
