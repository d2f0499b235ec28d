"""Run the tasks of a batch: here, in local processes, or on a Dask cluster."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ontogeny.cli.batch.records import MARKER, Record, Task, write_record
from ontogeny.errors import OUT_OF_MEMORY, InputError
from ontogeny.io.project import PROJECT, open_project, revision_of
from ontogeny.io.results import write_results
from ontogeny.progress import use_one_thread


class Job(NamedTuple):
    """What is the same for every task."""

    name: str  # order or track
    axes: str | None
    settings: dict[str, Any]
    model: Path | None
    request: str  # all those, as text


def run_task(task: Task, job: Job) -> str:
    """Returns what went wrong, or nothing."""
    try:
        record = _rewrite_tables(task, task.finished) if task.finished else _run(task, job)
        write_record(record._replace(revision=revision_of(task.out / PROJECT)), task.out)
    except InputError as error:
        return str(error)
    except MemoryError:
        return OUT_OF_MEMORY
    except Exception as error:  # whatever is wrong with one input, the others go on
        return f"{type(error).__name__}: {error}"
    return ""


def _run(task: Task, job: Job) -> Record:
    from ontogeny.cli import jobs, main

    source, position, _ = task.input
    words = [job.name, source, f"--out={task.out}", "--quiet", "--overwrite"]
    options = main.build_parser().parse_args(words)
    vars(options).update(
        job.settings, position=position, axes=job.axes, model=job.model, silent=True
    )
    (task.out / MARKER).unlink(missing_ok=True)
    state = task.input.file_state()
    getattr(jobs, job.name)(options)
    return Record(source, position, job.request, state, task.input.digest())


def _rewrite_tables(task: Task, record: Record) -> Record:
    """From the project as the user saved it."""
    project = open_project(task.out)
    has_moved = task.input != record.input
    if has_moved and project.images is not None:
        project.images = project.images._replace(path=task.input.source)
    write_results(project, task.out, overwrite=True)
    return record._replace(source=task.input.source, position=task.input.position)


def run_all(
    tasks: list[Task], job: Job, workers: int | None, scheduler: str | None
) -> Iterator[tuple[Task, str]]:
    """Each task as it ends, with what went wrong."""
    workers = min(workers or os.cpu_count() or 1, len(tasks))
    if not tasks or (workers == 1 and not scheduler):
        yield from ((task, run_task(task, job)) for task in tasks)
        return
    from distributed import as_completed

    with _remote_client(scheduler) if scheduler else _local_client(workers) as client:
        futures = {client.submit(run_task, task, job, pure=False): task for task in tasks}
        for future in as_completed(list(futures)):
            if future.status == "finished":
                yield futures.pop(future), future.result()
            else:
                yield futures.pop(future), "Its worker died or was lost; it may need more memory."


def _remote_client(scheduler: str) -> Any:
    from distributed import Client

    try:
        return Client(scheduler, timeout=15)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the Dask scheduler: {error}") from None


def _local_client(workers: int) -> Any:
    import dask.config
    from distributed import Client

    # Dask has workers hand freed memory back at once, which makes each frame pay for fresh pages.
    memory = {"MALLOC_TRIM_THRESHOLD_": 2**28, "MALLOC_MMAP_THRESHOLD_": 2**25}
    config = {f"distributed.nanny.pre-spawn-environ.{name}": size for name, size in memory.items()}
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
