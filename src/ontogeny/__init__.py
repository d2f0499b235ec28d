"""Recover time from images: order snapshots, and build lineages.

Names load on first use, so that importing the package is instant and needs neither napari nor Qt.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "order_snapshots": "ordering.pipeline",
    "Ordering": "ordering.result",
    "OrderSettings": "ordering.settings",
    "place_snapshots": "ordering.timeline",
    "registered_stack": "ordering.views",
    "average_stack": "ordering.views",
    "variability_stack": "ordering.views",
    "register_points": "ordering.transforms",
    "Band": "ordering.band",
    "measure_profiles": "ordering.profiles",
    "track_cells": "tracking.pipeline",
    "link_again": "tracking.pipeline",
    "add_stain": "tracking.end_stain",
    "learn": "tracking.learn",
    "open_model": "io.model_file",
    "save_model": "io.model_file",
    "judge_lineage": "lineage.verdict",
    "TrackSettings": "tracking.settings",
    "Lineage": "lineage.model",
    "tracks_table": "lineage.tables",
    "cells_table": "lineage.tables",
    "growth_table": "lineage.tables",
    "Editor": "tracking.editor",
    "explain_link": "tracking.editor",
    "review_queue": "lineage.review",
    "choices_for": "lineage.choices",
    "measure_intensities": "lineage.measure",
    "compare_lineages": "lineage.compare",
    "tracked_masks": "tracking.labels",
    "compare_conditions": "study.compare",
    "write_comparison": "study.compare",
    "make_atlas": "study.atlas",
    "write_atlas": "study.atlas",
    "open_images": "io.images",
    "open_positions": "io.images",
    "read_tracks": "io.tracks",
    "write_tracks": "io.tracks",
    "Project": "io.project",
    "open_project": "io.project",
    "save_project": "io.project",
    "write_results": "io.results",
    "ImageLink": "io.image_link",
    "read_sheet": "io.sheets",
    "check_against": "ordering.sheet",
    "write_stack": "io.write_images",
    "write_movie": "io.write_images",
    "write_figure": "io.write_figure",
    "movie_frames": "figures.movie",
    "Stack": "stack",
    "InputError": "errors",
    "EditError": "errors",
    "Cancelled": "errors",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ontogeny' has no attribute {name!r}")
    return getattr(import_module(f"ontogeny.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
