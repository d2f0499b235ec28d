"""Plan a batch, run what is left of it, and pool its tables."""

import hashlib
import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

from ontogeny.cli.bars import progress_bar
from ontogeny.cli.batch.inputs import Input, inputs_of
from ontogeny.cli.batch.records import (
    MARKER,
    Record,
    Task,
    is_corrected,
    name_results,
    records_in,
    task_for,
)
from ontogeny.cli.batch.workers import Job, run_all
from ontogeny.errors import InputError
from ontogeny.io.files import protect_inputs, reserving, writing
from ontogeny.io.model_file import open_model
from ontogeny.io.results import SUMMARY
from ontogeny.io.settings_file import JOBS, read_settings
from ontogeny.io.sheets import read_sheet
from ontogeny.io.table import joined, read_table, write_table
from ontogeny.lineage.columns import apart_from

POOLED = "pooled.csv"
FAILED = "failed.csv"
TABLES = {
    "track": ("cells.csv", "track_id"),
    "order": ("order.csv", "rank"),
}  # and a column of each


def batch(options: Namespace) -> int:
    job = _job(options)
    out = options.out.resolve()
    protect_inputs([options.conditions], [out / POOLED, out / FAILED])
    resuming = (out / MARKER).is_file() and (out / MARKER).read_text("utf-8") == job.request
    with reserving(out, options.overwrite or resuming):
        records = records_in(out)
        inputs = name_results(inputs_of(options.inputs, job.name), records)
        failures = {name: one.error for name, one in inputs.items() if one.error}
        earlier = [n for n, record in records.items() if record.request == job.request]
        names = [name for name in dict.fromkeys([*earlier, *inputs]) if name not in failures]
        conditions = _conditions(options.conditions, names, inputs, records)
        tasks = _tasks(inputs, records, out, job.request, options.overwrite)
        with writing(out / MARKER, overwrite=True) as draft:
            draft.write_text(job.request, "utf-8")

        with progress_bar(options.quiet) as progress:
            progress("Inputs", 0, len(tasks))
            outcomes = run_all(tasks, job, options.workers, options.scheduler)
            for done, (task, error) in enumerate(outcomes, 1):
                failures |= {task.out.name: error} if error else {}
                progress("Inputs", done, len(tasks))

        finished = sorted(name for name in names if name not in failures)
        summaries = {n: json.loads((out / n / SUMMARY).read_text("utf-8")) for n in finished}
        write_table(_pooled(out, summaries, job.name, conditions), out / POOLED, overwrite=True)
        failed = pd.DataFrame(sorted(failures.items()), columns=["input", "error"])
        write_table(failed, out / FAILED, overwrite=True)
    _report(summaries, failures, tasks, out)
    return 1 if failures else 0


def _job(options: Namespace) -> Job:
    if options.workers is not None and options.workers < 1:
        raise InputError("--workers must be at least 1.")
    name = options.job or "track"
    settings: dict[str, Any] = {}
    if options.settings:
        name, settings = read_settings(options.settings, options.job)
    checked = JOBS[name].from_mapping(settings).as_mapping()
    request = {"job": name, "axes": options.axes, "settings": checked}
    model = options.model and options.model.resolve()
    if model:
        open_model(model)  # a bad one is refused before any work
        request["model"] = hashlib.sha256(model.read_bytes()).hexdigest()
    return Job(name, options.axes, settings, model, json.dumps(request))


def _tasks(
    inputs: dict[str, Input], records: dict[str, Record], out: Path, request: str, again: bool
) -> list[Task]:
    tasks = [
        task_for(one, out / name, None if again else records.get(name), request)
        for name, one in inputs.items()
        if not one.error
    ]
    # The results of earlier commands stay in the pooled table, so they follow corrections too.
    tasks += [
        Task(record.input, out / name, record)
        for name, record in records.items()
        if name not in inputs and record.request == request and is_corrected(record, out / name)
    ]
    return [task for task in tasks if task is not None]


def _conditions(
    path: Path | None, names: list[str], inputs: dict[str, Input], records: dict[str, Record]
) -> pd.DataFrame | None:
    if path is None or not names:
        return None
    sheet = read_sheet(path, names).set_axis(names)
    for name in sheet.index[sheet.isna().all(axis=1)]:
        source = inputs[name].source if name in inputs else records[name].source
        print(f"Note: {path.name} has no row for {name} ({source}).", file=sys.stderr)
    return sheet


def _pooled(
    out: Path, summaries: dict[str, Any], job: str, conditions: pd.DataFrame | None
) -> pd.DataFrame:
    file, column = TABLES[job]
    tables = {}
    for name, summary in summaries.items():
        judged = {"verdict": summary.get("verdict"), "warnings": " ".join(summary["warnings"])}
        table = read_table(out / name / file, [column], text=["name", "well"])
        tables[name] = apart_from(["input", *judged], table, "_sheet").assign(**judged)
    if not tables:
        return pd.DataFrame(columns=["input"])
    pooled = pd.concat(tables, names=["input", None]).reset_index(0)
    return pooled if conditions is None else joined(pooled, conditions, on="input")


def _report(
    summaries: dict[str, Any], failures: dict[str, str], tasks: list[Task], out: Path
) -> None:
    for task in tasks:
        if task.finished and task.out.name in summaries:
            print(f"{task.out.name}: its tables were written again, from its project.")
    for name, summary in summaries.items():
        if summary.get("verdict", "reliable") != "reliable":
            print(f"{name}: {summary['verdict']}. {summary['reason']}")
        for warning in summary["warnings"]:
            print(f"Note: {name}: {warning}")
    for name, error in sorted(failures.items()):
        print(f"Failed: {name}: {error}", file=sys.stderr)
    run_now = {task.out.name for task in tasks if not task.finished}
    from_before = len(summaries.keys() - run_now)
    print(f"{len(summaries)} done ({from_before} from before), {len(failures)} failed. Wrote {out}")
