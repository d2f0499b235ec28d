"""Put a new run's detections into a lineage that the user has already worked on."""

import numpy as np
from scipy.spatial import cKDTree

from ontogeny.lineage.cells import DELETED, PRESENT, UNUSED
from ontogeny.lineage.model import SAME_DETECTION, Lineage, copy_cells

MEASURED = ("position", "radius", "score", "appearance", "label", "well")


def vouched_for(lineage: Lineage) -> np.ndarray:
    """Cells that the user made, moved or checked, and the parents of links that the user made."""
    cells = lineage.cells
    vouched = (cells["pinned"] | cells["checked"] | cells["link_fixed"] | cells["closed"]) & lineage.present
    parents = cells["parent"][vouched & (cells["link_fixed"] | cells["checked"])]
    vouched[parents[parents >= 0]] = True
    return vouched


def merge_detections(lineage: Lineage, found: np.ndarray, scope: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Replace the cells that `scope` marks with `found`. Returns the row of each found cell, and the rows now in play.

    A detection that matches an old cell takes its row, so ids and forbidden links carry over. Cells that the user
    vouched for stay where they are, and a deleted cell swallows its new detection.
    """
    old, vouched = lineage.cells, vouched_for(lineage)
    rows = _match(lineage, found, np.flatnonzero(scope), vouched | (old["state"] == DELETED))
    fresh = rows < 0
    rows[fresh] = len(old) + np.arange(fresh.sum())
    cells = copy_cells(old, len(old) + int(fresh.sum()))
    cells[rows[fresh]] = found[fresh]
    kept = np.r_[vouched | (old["state"] == DELETED), np.ones(fresh.sum(), bool)]
    for field in MEASURED:
        updated = ~kept[rows] if field == "position" else slice(None)
        cells[field][rows[updated]] = found[field][updated]
    gone = np.setdiff1d(np.flatnonzero(scope & ~kept[: len(old)]), rows)
    # A cell outside the scope that descends from one inside keeps its mother.
    gone = np.setdiff1d(gone, old["parent"][~scope & ~np.isin(old["t"], old["t"][scope] + 1)])
    cells["state"][gone], cells["parent"][gone], cells["score"][gone] = UNUSED, -1, -np.inf
    cells["parent"][np.isin(cells["parent"], gone)] = -1
    cells["state"][rows[~kept[rows]]] = PRESENT
    lineage.cells = cells
    playing = np.r_[scope, np.ones(fresh.sum(), bool)] & (cells["state"] == PRESENT)
    return rows, playing


def _match(lineage: Lineage, found: np.ndarray, candidates: np.ndarray, preferred: np.ndarray) -> np.ndarray:
    """The old row of each found cell, or -1. Nearest pairs go first, and the user's cells before others."""
    rows = np.full(len(found), -1)
    if not len(found) or not len(candidates):
        return rows

    def laid_out(cells: np.ndarray) -> np.ndarray:
        return np.c_[cells["t"] * 10.0, cells["position"] * lineage.calibration.aspect / lineage.diameter]

    trees = cKDTree(laid_out(found)), cKDTree(laid_out(lineage.cells[candidates]))
    pairs = trees[0].sparse_distance_matrix(trees[1], SAME_DETECTION, output_type="ndarray")
    # The very same point as before is that cell, whatever lies near it.
    pairs = pairs[np.argsort(pairs["v"] + ~preferred[candidates[pairs["j"]]] * (pairs["v"] > 1e-9), kind="stable")]
    while len(pairs):
        first = np.intersect1d(np.unique(pairs["i"], return_index=True)[1], np.unique(pairs["j"], return_index=True)[1])
        rows[pairs["i"][first]] = candidates[pairs["j"][first]]
        pairs = pairs[(rows[pairs["i"]] < 0) & ~np.isin(pairs["j"], pairs["j"][first])]
    return rows
