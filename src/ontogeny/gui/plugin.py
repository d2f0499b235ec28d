"""What napari.yaml points to, besides the docks: samples, readers and writers."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import napari
import numpy as np
from napari.utils.notifications import show_warning

from ontogeny.errors import InputError
from ontogeny.gui.launch import ORDER, TRACK, open_dock
from ontogeny.gui.layers import channel_data, image_options
from ontogeny.gui.runner import at_once
from ontogeny.gui.source import SOURCE, sample_source
from ontogeny.gui.tracking.layer_data import PROJECT, placement_of, track_layer_data
from ontogeny.io.formats.napari_tracks import lineage_of_tracks
from ontogeny.io.project import Project, kept_note, open_project
from ontogeny.io.samples import SAMPLES
from ontogeny.io.tracks import export_tracks, open_tracks, read_tracks
from ontogeny.lineage.model import Lineage

LayerData = tuple[Any, ...]


def _sample(name: str) -> list[LayerData]:
    source = sample_source(name)
    return [
        (data, options, "image")
        for data, options in zip(
            channel_data(source.stack), image_options(source, {SOURCE: source})
        )
    ]


embryo_sections, growing_discs, ring_profiles, microwell, crowded_nuclei = (
    partial(_sample, name) for name in SAMPLES
)


def get_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    file = Path(path[0] if isinstance(path, list) else path)
    if file.suffix.lower() == ".xml" and file.is_file():
        with file.open("rb") as text:
            return _read if b"<TrackMate" in text.read(4096) else None
    return _read if file.suffix.lower() in (".ontogeny", ".geff") else None


def _read(path: str | list[str]) -> list[LayerData]:
    """Results open in their dock, where they can be corrected.

    With no window, tracks come as a plain layer.
    """
    file = Path(path[0] if isinstance(path, list) else path)
    viewer = napari.current_viewer()
    if viewer is None:
        lineage = read_tracks(file)
        data, options = track_layer_data(lineage, np.flatnonzero(lineage.present))
        return [(data, options | placement_of(lineage).options(), "tracks")]
    if file.suffix.lower() == ".ontogeny":
        project = open_project(file)
        dock = open_dock(viewer, TRACK if isinstance(project.result, Lineage) else ORDER)
        job = partial(dock.project_bar.open, file, project)
    else:
        dock = open_dock(viewer, TRACK)
        job = partial(dock.adopt_tracks, open_tracks(file))
    if dock.session.runner.busy:
        raise InputError(f"Wait for the running job, or cancel it, before opening {file.name}.")
    at_once(job())  # napari expects the layers to be there when a reader returns
    return [(None,)]


def import_tracks() -> None:
    dock = open_dock(napari.current_viewer(), TRACK)
    dock.session.attempt(dock.import_tracks)


def write_tracks_layer(path: str, data: np.ndarray, meta: dict[str, Any]) -> list[str]:
    """napari has already asked about overwriting."""
    ours = meta.get("metadata", {}).get(PROJECT)
    project = ours() if ours else Project(lineage_of_tracks(data, meta))
    kept = export_tracks(project, path, overwrite=True)
    for note in [*(() if ours else project.result.warnings), *kept_note(kept)]:
        show_warning(note)
    return [path]
