"""`ontogeny batch`: one settings file over many inputs, on Dask."""

import hashlib
import json
import logging
import os
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ontogeny.cli.bars import progress_bar
from ontogeny.errors import InputError
from ontogeny.io.files import check_output_folder, writing
from ontogeny.io.images import open_positions
from ontogeny.io.settings_file import JOBS, read_settings
from ontogeny.io.sheets import read_sheet
from ontogeny.io.table import joined, read_table, write_table
from ontogeny.progress import use_one_thread

MARKER = "batch.json"  # in OUT: what was asked for. In each result: the same, once it is finished.
TABLES = {"track": ("cells.csv", "track_id"), "order": ("order.csv", "rank")}


class Task(NamedTuple):
    name: str
    arguments: list[str]  # for the single-input command
    out: Path
    stamp: str  # changes with the input and the settings


def batch(options: Namespace) -> int:
    job, settings = read_settings(options.settings, options.job) if options.settings else (options.job or "track", {})
    if options.workers is not None and options.workers < 1:
        raise InputError("--workers must be at least 1.")
    out = options.out.resolve()
    request = json.dumps({"job": job, "axes": options.axes, "settings": JOBS[job].from_mapping(settings).as_mapping()})
    resuming = (out / MARKER).is_file() and (out / MARKER).read_text("utf-8") == request
    check_output_folder(out, options.overwrite or resuming)
    tasks, failures = _plan(options, job, out, request)
    conditions = _conditions(options.conditions, tasks)
    with writing(out / MARKER, True) as draft:
        draft.write_text(request, "utf-8")
    pending = [task for task in tasks if options.overwrite or not _finished(task)]
    with progress_bar(options.quiet) as progress:
        progress("Inputs", 0, len(pending))
        for done, (task, error) in enumerate(_run_all(pending, settings, options), 1):
            failures |= {task.name: error} if error else {}
            progress("Inputs", done, len(pending))
    finished = [task for task in tasks if task.name not in failures]
    write_table(_pool(finished, *TABLES[job], conditions), out / "pooled.csv", overwrite=True)
    write_table(pd.DataFrame(sorted(failures.items()), columns=["input", "error"]), out / "failed.csv", overwrite=True)
    for name, error in sorted(failures.items()):
        print(f"Failed: {name}: {error}", file=sys.stderr)
    print(f"{len(finished)} done ({len(tasks) - len(pending)} from before), {len(failures)} failed. Wrote {out}")
    return 1 if failures else 0


def _plan(options: Namespace, job: str, out: Path, request: str) -> tuple[list[Task], dict[str, str]]:
    paths = list(dict.fromkeys(path.resolve() for path in options.inputs))
    stems = [path.stem.removesuffix(".ome") for path in paths]
    uses, tasks, failures = Counter(stem.casefold() for stem in stems), [], {}
    for path, stem in zip(paths, stems):
        # The name must not depend on the order of the inputs, or a resumed batch would mix them up.
        unique = f"{path.parent.name}-{stem}-{hashlib.sha1(os.fsencode(path)).hexdigest()[:6]}"
        name = stem if uses[stem.casefold()] == 1 else unique
        try:
            stacks = open_positions(path)
        except InputError as error:
            failures[name] = str(error)
            continue
        state = [
            (file.name, file.stat().st_size, file.stat().st_mtime_ns)
            for file in (sorted(path.iterdir()) if path.is_dir() else [path])
        ]
        stamp = hashlib.sha1(repr((request, state)).encode()).hexdigest()
        several = len(stacks) > 1 and all(len(stack) > 1 for stack in stacks)
        for position in range(len(stacks)) if several else [None]:
            label = name if position is None else f"{name}-position-{position}"
            flags = [
                f"--{flag}={value}"
                for flag, value in (("position", position), ("axes", options.axes))
                if value is not None
            ]
            tasks.append(
                Task(
                    label,
                    [job, str(path), f"--out={out / label}", "--quiet", "--overwrite", *flags],
                    out / label,
                    stamp,
                )
            )
    return tasks, failures


def _finished(task: Task) -> bool:
    return (task.out / MARKER).is_file() and (task.out / MARKER).read_text("utf-8") == json.dumps(task.stamp)


def run_task(task: Task, settings: dict[str, Any]) -> str:
    """Run one input, on a worker. Returns what went wrong, or nothing."""
    from ontogeny.cli import jobs, main

    options = main.build_parser().parse_args(task.arguments)
    vars(options).update(settings, silent=True)
    try:
        (task.out / MARKER).unlink(missing_ok=True)
        getattr(jobs, task.arguments[0])(options)
        with writing(task.out / MARKER) as draft:
            draft.write_text(json.dumps(task.stamp), "utf-8")
    except Exception as error:  # whatever is wrong with one input, the others go on
        return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return ""


def _connect(scheduler: str | None, workers: int) -> Any:
    import dask.config
    from distributed import Client

    if scheduler:
        try:
            return Client(scheduler, timeout=15)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach the Dask scheduler: {error}") from None
    # By default Dask has workers hand freed memory back at once, which makes every frame pay for fresh pages.
    memory = {"MALLOC_TRIM_THRESHOLD_": 2**28, "MALLOC_MMAP_THRESHOLD_": 2**25}
    config = {f"distributed.nanny.pre-spawn-environ.{name}": value for name, value in memory.items()}
    with dask.config.set(config | {"distributed.worker.profile.enabled": False}):
        client = Client(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            silence_logs=logging.CRITICAL,
            memory_limit=0,
        )
    client.run(use_one_thread)
    return client


def _run_all(tasks: list[Task], settings: dict[str, Any], options: Namespace) -> Iterator[tuple[Task, str]]:
    workers = min(options.workers or os.cpu_count() or 1, len(tasks))
    if not tasks or (workers == 1 and not options.scheduler):
        yield from ((task, run_task(task, settings)) for task in tasks)
        return
    from distributed import as_completed

    with _connect(options.scheduler, workers) as client:
        futures = {client.submit(run_task, task, settings, pure=False): task for task in tasks}
        for future in as_completed(list(futures)):
            task, lost = futures.pop(future), future.status != "finished"
            yield task, "Its worker died or was lost; it may need more memory." if lost else future.result()


def _conditions(path: Path | None, tasks: list[Task]) -> pd.DataFrame | None:
    names = [task.name for task in tasks]
    if path is None or not names:
        return None
    sheet = read_sheet(path, names).set_axis(names)
    for name in sheet.index[sheet.isna().all(axis=1)]:
        print(f"Note: {path.name} has no row for {name}.", file=sys.stderr)
    return sheet


def _pool(tasks: list[Task], file: str, key: str, conditions: pd.DataFrame | None) -> pd.DataFrame:
    tables = {task.name: read_table(task.out / file, [key], text=["name", "well"]) for task in tasks}
    if not tables:
        return pd.DataFrame(columns=["input"])
    pooled = pd.concat(tables, names=["input", None]).reset_index(0)
    return pooled if conditions is None else joined(pooled, conditions, on="input")
