"""Solve a lineage's links, in whole or near an edit, around all that the user has settled."""

from dataclasses import replace

import numpy as np

from ontogeny.calibration import typical_step
from ontogeny.lineage.cells import DELETED, PRESENT, UNUSED, child_counts
from ontogeny.lineage.model import Lineage
from ontogeny.progress import Progress, silent
from ontogeny.tracking.linking.bodies import Bodies
from ontogeny.tracking.linking.context import read_context
from ontogeny.tracking.linking.events import Constraints
from ontogeny.tracking.linking.optimise import Solution, assess, link_locally, new_scorer
from ontogeny.tracking.linking.protocol import Scorer
from ontogeny.tracking.linking.scene import Scene
from ontogeny.tracking.linking.solver import Limit
from ontogeny.tracking.settings import TrackSettings
from ontogeny.tracking.stages import stages_for

DEFAULT_MAX_STEP = 8.0  # diameters
SCORER_CELLS = 20_000  # a local solve's weights are fitted to about this many
NEAR = 2.5  # diameters around an edit within which links are solved again
SOLVER_NOTES = {
    Limit.TIME: "The solver reached its time limit, so the links in some crowded places may not "
    "be the best. Review them, or raise time_limit.",
    Limit.SIZE: "Some crowded places are past the limit of what can be solved exactly, so their "
    "links may not be the best. Review them; a lower max_step may help.",
}


def request_of(lineage: Lineage) -> TrackSettings:
    """Imported tracks are linked again as by default."""
    return lineage.request if isinstance(lineage.request, TrackSettings) else TrackSettings()


def max_gap_of(lineage: Lineage) -> int:
    asked = request_of(lineage).max_gap
    return lineage.run.usual_gap if asked is None else asked


def max_step_of(lineage: Lineage) -> float:
    """In diameters."""
    asked = request_of(lineage).max_step
    return DEFAULT_MAX_STEP if asked is None else asked / lineage.diameter


def scene_of(lineage: Lineage, rows: np.ndarray) -> Scene:
    cells = lineage.cells[rows]
    steadied = (cells["position"] - lineage.drift_at(cells["t"]))[:, -lineage.ndim :]
    first, last = _in_strides(np.array(lineage.frames), lineage).tolist()
    t = _in_strides(cells["t"], lineage)
    bodies = None
    if cells["outline"].any():
        size = lineage.diameter / lineage.calibration.aspect
        bodies = Bodies(lineage.outlines, cells["outline"], t, lineage.drift_at(cells["t"]), size)
    return Scene(
        t=t,
        clock=_clock(cells["t"], lineage),
        position=steadied * (lineage.calibration.aspect / lineage.diameter)[-lineage.ndim :],
        appearance=cells["appearance"].astype(float),
        radius=cells["radius"] / lineage.diameter,
        score=np.where(cells["pinned"] | cells["checked"], np.inf, cells["score"]),
        well=cells["well"].astype(np.int64),
        margin=lineage.margin(rows),
        frames=(first, last),
        max_step=max_step_of(lineage),
        max_gap=max_gap_of(lineage),
        bodies=bodies,
    )


def _clock(t: np.ndarray, lineage: Lineage) -> np.ndarray:
    """Real times where the file has them, so that a pause allows a longer step."""
    if len(lineage.calibration.timestamps) < 2:
        return _in_strides(t, lineage).astype(float)
    usual = typical_step(lineage.calibration.timestamps) * lineage.stride
    return lineage.calibration.time(t) / (usual or 1)


def _in_strides(t: np.ndarray, lineage: Lineage) -> np.ndarray:
    return np.ceil(t / lineage.stride).astype(np.int64)


def _index_among(lineage: Lineage, rows: np.ndarray) -> np.ndarray:
    """Each lineage row's index among `rows`, or -1. The row -1 has the index -1."""
    index = np.full(len(lineage.cells) + 1, -1)
    index[rows] = np.arange(len(rows))
    return index


def _parents_among(lineage: Lineage, rows: np.ndarray) -> np.ndarray:
    return _index_among(lineage, rows)[lineage.cells["parent"][rows]]


def relink(
    lineage: Lineage,
    rows: np.ndarray,
    free: np.ndarray,
    *,
    keep: np.ndarray | bool = False,
    scorer: Scorer | None = None,
    progress: Progress = silent,
) -> None:
    """Solve the links into those of `rows` that `free` marks. The other rows give context.

    Cells that `keep` marks are not dropped, however doubtful. With a fitted `scorer`, the solve is
    a quick one that starts from the present links.
    """
    if not len(rows):
        return
    cells = lineage.cells
    request = request_of(lineage)
    # Ties and samples go by place in this list, which must not be the chance order of a table.
    order = np.lexsort((*cells["position"][rows].T[::-1], cells["t"][rows]))
    rows = rows[order]
    constraints = _constraints(lineage, rows, free[order])
    held = constraints.fixed | constraints.closed | np.broadcast_to(keep, len(rows))[order]
    held &= cells["state"][rows] == PRESENT
    scene = scene_of(lineage, rows)
    scene = replace(scene, score=np.where(held, np.inf, scene.score))
    if scorer is None:
        solution = stages_for(request).link(scene, constraints, request.time_limit, progress)
    else:
        solution = link_locally(scene, constraints, request.time_limit, scorer)
    _adopt(cells, rows, ~constraints.fixed, solution)
    notes = (note for limit, note in SOLVER_NOTES.items() if limit in solution.limits)
    lineage.warnings = tuple(dict.fromkeys((*lineage.warnings, *notes)))


def _constraints(lineage: Lineage, rows: np.ndarray, free: np.ndarray) -> Constraints:
    cells = lineage.cells[rows]
    parent = _parents_among(lineage, rows)
    parent_is_outside = (cells["parent"] >= 0) & (parent < 0)
    child_is_outside = child_counts(lineage.cells["parent"])[rows] > child_counts(parent)
    cut = _index_among(lineage, rows)[np.array(sorted(lineage.forbidden), int).reshape(-1, 2)]
    return Constraints(
        parent=parent,
        fixed=~free | cells["link_fixed"] | cells["checked"] | parent_is_outside,
        closed=cells["closed"] | cells["checked"] | child_is_outside,
        forbidden=cut[(cut >= 0).all(axis=1)],
    )


def _adopt(cells: np.ndarray, rows: np.ndarray, solved: np.ndarray, solution: Solution) -> None:
    changed = rows[solved]
    parent = np.where(solution.parent >= 0, rows[solution.parent], -1)[solved]
    cells["only_daughter"][changed] &= cells["parent"][changed] == parent
    cells["parent"][changed] = parent
    cells["confidence"][changed] = solution.confidence[solved]
    cells["end_confidence"][changed] = solution.end_confidence[solved]
    cells["state"][changed] = np.where(solution.present[solved], PRESENT, UNUSED)


def relink_near(lineage: Lineage, touched: list[int], scorer: Scorer) -> None:
    """Solve again within a few frames and cell widths of the touched cells. None is dropped."""
    cells = lineage.cells
    t = cells["t"]
    gap = (max_gap_of(lineage) + 1) * lineage.stride
    context = np.zeros(len(cells), bool)
    free = np.zeros(len(cells), bool)
    for time in np.unique(t[touched]):
        window = np.flatnonzero(np.abs(t - time) <= 2 * gap + 4)
        places = cells["position"][[row for row in set(touched) if t[row] == time]]
        distances = [lineage.distance(window, place) for place in places]
        distance = np.min(distances, axis=0) / lineage.diameter
        within_reach = (t[window] >= time - lineage.stride) & (t[window] <= time + gap)
        context[window[distance < 3 * NEAR]] = True
        free[window[(distance < NEAR) & within_reach]] = True
    rows = np.flatnonzero(context & (cells["state"] != DELETED) & (free | lineage.present))
    relink(lineage, rows, free[rows], keep=True, scorer=scorer)


def scorer_of(lineage: Lineage) -> Scorer | None:
    """A scorer that is fitted to the lineage as it stands, from a run of frames in its middle."""
    rows = np.flatnonzero(lineage.present)
    if len(rows) < 2:
        return None
    t = lineage.cells["t"][rows]
    from_middle = np.abs(t - np.median(t))
    reach = np.quantile(from_middle, min(1, SCORER_CELLS / len(rows)))
    rows = rows[from_middle <= max(reach, 2)]
    scene = scene_of(lineage, rows)
    scorer = new_scorer(scene)
    scorer.fit(scene, read_context(scene, _parents_among(lineage, rows)), np.ones(len(rows), bool))
    return scorer


def rate_links(lineage: Lineage) -> None:
    """Give confidences to links that were made elsewhere, so that they can be reviewed."""
    rows = np.flatnonzero(lineage.present)
    if len(rows) > 1:
        parent = _parents_among(lineage, rows)
        rated = assess(scene_of(lineage, rows), parent, np.ones(len(rows), bool))
        lineage.cells["confidence"][rows] = rated.confidence
        lineage.cells["end_confidence"][rows] = rated.end_confidence
