"""Put a new run's detections into a lineage that the user has already worked on."""

import numpy as np
from scipy.spatial import cKDTree

from ontogeny.errors import InputError
from ontogeny.lineage.cells import DELETED, PRESENT, UNUSED, copy_cells
from ontogeny.lineage.model import SAME_DETECTION, Lineage
from ontogeny.lineage.outlines import gathered
from ontogeny.progress import Progress
from ontogeny.tracking.relink import relink, request_of
from ontogeny.tracking.settings import TrackSettings

MEASURED = ("score", "appearance", "label", "well")
OF_THE_NEW_RUN = ("request", "run", "diameter", "calibration", "shape", "movie", "warnings")
FRAME_APART = 10.0  # diameters between frames, when all are laid out in one space


def in_scope(cells: np.ndarray, request: TrackSettings) -> np.ndarray:
    """Which cells lie within the frames and the region that were asked for."""
    first, last = request.frames or (-np.inf, np.inf)
    top, left, bottom, right = request.region or (-np.inf, -np.inf, np.inf, np.inf)
    place = cells["position"][:, 1:]
    in_region = ((place >= [top, left]) & (place <= [bottom, right])).all(axis=1)
    return (cells["t"] >= first) & (cells["t"] <= last) & in_region


def run_again(previous: Lineage, fresh: Lineage, progress: Progress) -> Lineage:
    """`previous`, with the unlinked cells of `fresh` merged in and linked, as one undo step."""
    if previous.shape and fresh.shape and tuple(previous.shape) != tuple(fresh.shape):
        raise InputError("The earlier lineage is of a movie of another size.")
    frames = (min(previous.frames[0], fresh.frames[0]), max(previous.frames[1], fresh.frames[1]))
    times = np.arange(frames[0], frames[1] + 1)
    redone = (times > fresh.frames[0]) & (times <= fresh.frames[1])
    lineage = previous.copy(
        frames=frames,
        drift=_spliced(redone, fresh.drift_at(times), previous.drift_at(times)),
        stage=_spliced(redone, fresh.stage_at(times), previous.stage_at(times)),
        wells=fresh.wells or previous.wells,
        **{name: getattr(fresh, name) for name in OF_THE_NEW_RUN},
    )
    with lineage.edit("Run"):
        lineage.use_model(fresh.model)
        scope = in_scope(lineage.cells, request_of(fresh))
        both, lineage.outlines = gathered(
            [previous.cells[:0], fresh.cells], [previous.outlines, fresh.outlines]
        )
        rows, in_play = merge_detections(lineage, both, scope)
        cells = lineage.cells
        # Links that cross out of the scope are solved again too, but their outer cells stay.
        crossing = (cells["parent"] >= 0) & in_play[cells["parent"]]
        loose = (cells["parent"] < 0) & (cells["t"] == fresh.frames[1] + 1)
        present = np.flatnonzero(lineage.present)
        free = (in_play | crossing | loose)[present]
        relink(lineage, present, free, keep=~in_play[present], progress=progress)
    if len(fresh.extras.columns):
        lineage.extras = fresh.extras.set_axis(rows).combine_first(previous.extras)
    return lineage


def _spliced(redone: np.ndarray, new: np.ndarray, old: np.ndarray) -> np.ndarray:
    """A path (frames, 3) with the steps of `new` into the frames `redone`, and else of `old`."""
    new_steps, old_steps = (np.diff(path, axis=0, prepend=0) for path in (new, old))
    return np.cumsum(np.where(redone[:, None], new_steps, old_steps), axis=0)


def vouched_for(lineage: Lineage) -> np.ndarray:
    """Cells that the user made, moved or checked, and the parents of links that the user made."""
    cells = lineage.cells
    vouched = cells["pinned"] | cells["checked"] | cells["link_fixed"] | cells["closed"]
    vouched &= lineage.present
    parents = cells["parent"][vouched & (cells["link_fixed"] | cells["checked"])]
    vouched[parents[parents >= 0]] = True
    return vouched


def merge_detections(
    lineage: Lineage, found: np.ndarray, scope: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Replace the cells that `scope` marks. Returns each found cell's row, and which are in play.

    A detection that matches an old cell takes its row, so ids and forbidden links carry over.
    Cells that the user vouched for stay where they are, and a deleted cell swallows its detection.
    """
    old = lineage.cells
    settled = vouched_for(lineage) | (old["state"] == DELETED)
    rows = _match(lineage, found, np.flatnonzero(scope), settled)
    is_new = rows < 0
    added = int(is_new.sum())
    rows[is_new] = len(old) + np.arange(added)
    cells = copy_cells(old, len(old) + added)
    cells[rows[is_new]] = found[is_new]
    stays = np.r_[settled, np.ones(added, bool)][rows]
    cells["position"][rows[~stays]] = found["position"][~stays]
    cells["state"][rows[~stays]] = PRESENT
    for field in MEASURED:
        cells[field][rows] = found[field]
    # The user may have shaped a cell that they vouch for. One with no size yet gains one.
    reshaped = ~stays | (cells["radius"][rows] == 0) | (cells["outline"][rows] == 0)
    for field in ("outline", "radius"):
        cells[field][rows[reshaped]] = found[field][reshaped]

    gone = np.setdiff1d(np.flatnonzero(scope & ~settled), rows)
    # A cell beyond the scope that descends from one inside keeps its mother.
    beyond = ~scope & ~np.isin(old["t"], old["t"][scope] + 1)
    gone = np.setdiff1d(gone, old["parent"][beyond])
    cells["state"][gone] = UNUSED
    cells["score"][gone] = -np.inf
    cells["parent"][gone] = -1
    cells["parent"][np.isin(cells["parent"], gone)] = -1
    lineage.cells = cells
    return rows, np.r_[scope, np.ones(added, bool)] & (cells["state"] == PRESENT)


def _match(
    lineage: Lineage, found: np.ndarray, candidates: np.ndarray, preferred: np.ndarray
) -> np.ndarray:
    """The old row of each found cell, or -1. The user's cells go first, then the nearest pairs."""
    rows = np.full(len(found), -1)
    if not len(found) or not len(candidates):
        return rows

    def tree_of(cells: np.ndarray) -> cKDTree:
        position = cells["position"] * lineage.calibration.aspect / lineage.diameter
        return cKDTree(np.c_[cells["t"] * FRAME_APART, position])

    old_tree = tree_of(lineage.cells[candidates])
    pairs = tree_of(found).sparse_distance_matrix(old_tree, SAME_DETECTION, output_type="ndarray")
    # The very same point as before is that cell, whatever lies near it.
    goes_second = ~preferred[candidates[pairs["j"]]] & (pairs["v"] > 1e-9)
    pairs = pairs[np.argsort(pairs["v"] + goes_second, kind="stable")]
    while len(pairs):
        best_of_new = np.unique(pairs["i"], return_index=True)[1]
        best_of_old = np.unique(pairs["j"], return_index=True)[1]
        mutual = pairs[np.intersect1d(best_of_new, best_of_old)]
        rows[mutual["i"]] = candidates[mutual["j"]]
        pairs = pairs[(rows[pairs["i"]] < 0) & ~np.isin(pairs["j"], mutual["j"])]
    return rows
