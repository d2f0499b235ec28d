"""Settings as TOML, with a table for each job: [order] and [track]."""

import tomllib
from typing import Any

import tomli_w

from ontogeny.errors import InputError
from ontogeny.io.files import PathLike, read_text, reading, writing
from ontogeny.ordering.settings import OrderSettings
from ontogeny.settings import Settings
from ontogeny.tracking.settings import TrackSettings

JOBS: dict[str, type[Settings]] = {"order": OrderSettings, "track": TrackSettings}


def read_settings(path: PathLike, job: str | None = None) -> tuple[str, dict[str, Any]]:
    """The job, and its checked settings.

    Names outside any table belong to `job`, or else to tracking.
    """
    with reading(path) as file:
        try:
            content = {
                name.lower(): value for name, value in tomllib.loads(read_text(file)).items()
            }
        except tomllib.TOMLDecodeError as error:
            raise InputError(
                f"This is not valid TOML: {error}. Lines look like: diameter = 12.5, or method = "
                '"auto"'
            ) from None
        tables = {name: content.pop(name) for name in JOBS if isinstance(content.get(name), dict)}
        if job is None and len(tables) > 1:
            raise InputError("It has settings for both jobs. Say which to run, with --job.")
        job = job or next(iter(tables), "track")
        if tables and job not in tables:
            raise InputError(f"It has no [{job}] table; these settings are for the other job.")
        return job, JOBS[job].from_mapping(content | tables.get(job, {})).as_mapping()


def write_settings(settings: Settings, path: PathLike, *, overwrite: bool = False) -> None:
    job = next(name for name, kind in JOBS.items() if isinstance(settings, kind))
    with writing(path, overwrite) as draft:
        draft.write_text(tomli_w.dumps({job: settings.as_mapping()}), "utf-8")
