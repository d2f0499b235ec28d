"""Solve a lineage's links again, in whole or near an edit, around everything that the user has settled."""

from dataclasses import replace

import numpy as np

from ontogeny.lineage.cells import DELETED, PRESENT, UNUSED, child_counts
from ontogeny.lineage.model import Lineage
from ontogeny.progress import Progress, silent
from ontogeny.tracking.linking.context import read_context
from ontogeny.tracking.linking.costs import Model, first_model, fit_model
from ontogeny.tracking.linking.events import Constraints
from ontogeny.tracking.linking.kalman import link_by_kalman
from ontogeny.tracking.linking.optimise import Solution, assess, link_scene
from ontogeny.tracking.linking.scene import Scene
from ontogeny.tracking.settings import TrackSettings

DEFAULT_MAX_STEP = 8.0  # diameters
GAP_IN_IMAGES, GAP_IN_TABLE = 6, 2  # frames
MODEL_CELLS = 20_000  # a local solve's costs are fitted to about this many
NEAR = 2.5  # diameters around an edit within which links are solved again
TIME_LIMIT_NOTE = "The solver reached its limit, so some crowded places were rounded. Review them, or raise time_limit."


def settings_of(lineage: Lineage) -> TrackSettings:
    return lineage.settings if isinstance(lineage.settings, TrackSettings) else TrackSettings()


def max_gap_of(lineage: Lineage) -> int:
    """Cells in images hide behind their neighbours for several frames; a table of centres is seldom so patchy."""
    given = settings_of(lineage).max_gap
    from_images = np.isfinite(lineage.cells["score"][:1000]).any() or lineage.cells["label"][:1000].any()
    return given if given is not None else GAP_IN_IMAGES if from_images else GAP_IN_TABLE


def scene_of(lineage: Lineage, rows: np.ndarray) -> Scene:
    cells, settings = lineage.cells[rows], settings_of(lineage)
    scale = (lineage.calibration.aspect / lineage.diameter)[-lineage.ndim :]
    vouched = cells["pinned"] | cells["checked"]
    return Scene(
        t=-(-cells["t"].astype(np.int64) // lineage.stride),
        position=(cells["position"] - lineage.drift_at(cells["t"]))[:, -lineage.ndim :] * scale,
        appearance=cells["appearance"].astype(float),
        score=np.where(vouched, np.inf, cells["score"]),
        well=cells["well"].astype(np.int64),
        margin=lineage.margin(rows),
        frames=(-(-lineage.frames[0] // lineage.stride), -(-lineage.frames[1] // lineage.stride)),
        max_step=settings.max_step / lineage.diameter if settings.max_step else DEFAULT_MAX_STEP,
        max_gap=max_gap_of(lineage),
    )


def _within(lineage: Lineage, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each lineage row's index among `rows` (-1 for none, also at index -1), and the links among them."""
    index = np.full(len(lineage.cells) + 1, -1)
    index[rows] = np.arange(len(rows))
    return index, index[lineage.cells["parent"][rows]]


def relink(
    lineage: Lineage,
    rows: np.ndarray,
    free: np.ndarray,
    *,
    keep: np.ndarray | bool = False,
    model: Model | None = None,
    progress: Progress = silent,
) -> None:
    """Solve again the links into those of `rows` that `free` marks. The other rows give context, and keep theirs.

    Cells that `keep` marks are not dropped, however doubtful.
    """
    if not len(rows):
        return
    cells, settings = lineage.cells, settings_of(lineage)
    # Ties and samples go by position in this list, which must not be the chance order of a table's rows.
    order = np.lexsort((*cells["position"][rows].T[::-1], cells["t"][rows]))
    rows, free, keep = rows[order], free[order], np.broadcast_to(keep, len(rows))[order]
    index, start = _within(lineage, rows)
    local = cells[rows]
    outside = (local["parent"] >= 0) & (start < 0)
    fixed = ~free | local["link_fixed"] | local["checked"] | outside
    closed = local["closed"] | local["checked"] | (child_counts(cells["parent"])[rows] > child_counts(start))
    forbidden = index[np.array(sorted(lineage.forbidden), int).reshape(-1, 2)]
    constraints = Constraints(start, fixed, closed, forbidden[(forbidden >= 0).all(axis=1)])
    scene = scene_of(lineage, rows)
    held = (fixed | closed | keep) & (local["state"] == PRESENT)
    scene = replace(scene, score=np.where(held, np.inf, scene.score))
    if settings.method == "paper" and model is None:
        solution = assess(scene, *link_by_kalman(scene, constraints, progress))
    else:
        given = None if model is None else start
        solution = link_scene(
            scene, constraints, model=model, start=given, seconds=settings.time_limit, progress=progress
        )
    _adopt(cells, rows, fixed, solution)
    if solution.rounded and TIME_LIMIT_NOTE not in lineage.warnings:
        lineage.warnings += (TIME_LIMIT_NOTE,)


def _adopt(cells: np.ndarray, rows: np.ndarray, fixed: np.ndarray, solution: Solution) -> None:
    changed, parent = rows[~fixed], np.where(solution.parent >= 0, rows[solution.parent], -1)[~fixed]
    cells["only_daughter"][changed] &= cells["parent"][changed] == parent
    cells["parent"][changed], cells["confidence"][changed] = parent, solution.confidence[~fixed]
    cells["end_confidence"][changed] = solution.end_confidence[~fixed]
    cells["state"][changed] = np.where(solution.present[~fixed], PRESENT, UNUSED)


def relink_near(lineage: Lineage, touched: list[int], model: Model) -> None:
    """Solve again within a few frames and cell widths of the touched cells. No cell is dropped unasked."""
    cells, gap = lineage.cells, (max_gap_of(lineage) + 1) * lineage.stride
    t, context, free = cells["t"], np.zeros(len(cells), bool), np.zeros(len(cells), bool)
    for time in np.unique(t[touched]):
        window = np.flatnonzero(np.abs(t - time) <= 2 * gap + 4)
        places = cells["position"][[row for row in set(touched) if t[row] == time]]
        distance = np.min([lineage.distance(window, place) for place in places], axis=0) / lineage.diameter
        context[window[distance < 3 * NEAR]] = True
        free[window[(distance < NEAR) & (t[window] >= time - lineage.stride) & (t[window] <= time + gap)]] = True
    rows = np.flatnonzero(context & (cells["state"] != DELETED) & (free | lineage.present))
    relink(lineage, rows, free[rows], keep=True, model=model)


def model_of(lineage: Lineage) -> Model | None:
    """Costs fitted to the lineage as it stands, from a run of frames in its middle."""
    rows = np.flatnonzero(lineage.present)
    if len(rows) < 2:
        return None
    t = lineage.cells["t"][rows]
    offset = np.abs(t - np.median(t))
    rows = rows[offset <= max(np.quantile(offset, min(1, MODEL_CELLS / len(rows))), 2)]
    scene = scene_of(lineage, rows)
    return fit_model(
        scene, read_context(scene, _within(lineage, rows)[1]), np.ones(len(rows), bool), first_model(scene)
    )


def rate_links(lineage: Lineage) -> None:
    """Give confidences to links that were made elsewhere, so that they can be reviewed."""
    rows = np.flatnonzero(lineage.present)
    if len(rows) > 1:
        rated = assess(scene_of(lineage, rows), _within(lineage, rows)[1], np.ones(len(rows), bool))
        lineage.cells["confidence"][rows], lineage.cells["end_confidence"][rows] = (
            rated.confidence,
            rated.end_confidence,
        )
