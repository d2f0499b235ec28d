"""The record kept for each detection, and the forest that their `parent` fields make."""

import numpy as np

UNUSED, PRESENT, DELETED = 0, 1, 2  # a candidate that the solver passed over; a cell; one that the user removed
FATES = ("", "died", "left", "lost")
APPEARANCE = 6  # log area, log brightness, log peak, elongation, and the elongation's two direction components

CELL = np.dtype(
    [
        ("t", "i4"),
        ("position", "f8", 3),  # z, y, x in pixels
        ("radius", "f4"),  # in x pixels; 0 where unknown
        ("score", "f4"),  # log odds that the detection is a cell; infinite for cells that the user supplied
        ("appearance", "f4", APPEARANCE),  # NaN where unknown
        ("label", "i8"),  # its value in the user's masks; 0 for none
        ("well", "i4"),  # from 1; 0 for none
        ("state", "i1"),
        ("parent", "i4"),  # row of the same cell, or of its mother, in an earlier frame; -1 for none
        ("only_daughter", "?"),  # starts a new track although its parent has no other child
        ("track_id", "i8"),
        ("lineage_id", "i8"),
        ("confidence", "f4"),  # that the incoming link, or the lack of one, is right
        ("end_confidence", "f4"),  # the same for the outgoing links
        ("fate", "i1"),  # index into FATES
        ("pinned", "?"),  # the user vouches for this cell
        ("link_fixed", "?"),  # the user vouches for its `parent`
        ("closed", "?"),  # the user says that it has no further children
        ("checked", "?"),  # part of a clone that the user checked: all three of the above
        ("reviewed", "?"),
    ],
    align=True,
)


def new_cells(t: np.ndarray | int, position: np.ndarray) -> np.ndarray:
    """Present, unlinked cells at (N, 2) or (N, 3) positions."""
    cells = np.zeros(len(position), CELL)
    cells["t"], cells["position"][:, 3 - position.shape[1] :] = t, position
    cells["score"], cells["appearance"], cells["state"], cells["parent"] = np.inf, np.nan, PRESENT, -1
    cells["confidence"] = cells["end_confidence"] = 1
    return cells


def child_counts(parent: np.ndarray) -> np.ndarray:
    return np.bincount(parent + 1, minlength=len(parent) + 1)[1:]


def follow(pointer: np.ndarray) -> np.ndarray:
    """Where each row ends up by following `pointer` until it is -1."""
    end = np.where(pointer >= 0, pointer, np.arange(len(pointer)))
    for _ in range(len(pointer).bit_length() + 1):
        further = end[end]
        if np.array_equal(further, end):
            break
        end = further
    return end


def predecessors(parent: np.ndarray) -> np.ndarray:
    """The previous row of the same track: `parent`, but -1 for a daughter."""
    return np.where((parent >= 0) & (child_counts(parent)[parent] == 1), parent, -1)


def successors(parent: np.ndarray) -> np.ndarray:
    """The next row of the same track, or -1."""
    before, after = predecessors(parent), np.full(len(parent), -1)
    after[before[before >= 0]] = np.flatnonzero(before >= 0)
    return after


def descendants(parent: np.ndarray, row: int) -> np.ndarray:
    """`row` and everything after it."""
    cut = parent.copy()
    cut[row] = -1
    return np.flatnonzero(follow(cut) == row)


def renumber(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Track and lineage ids that fit the links, and differ as little as possible from those in `cells`.

    An id stays with the earliest track that starts with it. Other tracks get numbers that were never used.
    """
    parent, present = np.ascontiguousarray(cells["parent"]), cells["state"] == PRESENT
    unbroken = predecessors(parent)
    unbroken[cells["only_daughter"]] = -1
    heads = follow(unbroken)
    return _ids(cells, "track_id", heads, present), _ids(cells, "lineage_id", follow(parent), present)


def _ids(cells: np.ndarray, field: str, first: np.ndarray, present: np.ndarray) -> np.ndarray:
    old = np.ascontiguousarray(cells[field])
    starts = np.flatnonzero(present & (first == np.arange(len(cells))))
    starts = starts[np.lexsort((*cells["position"][starts].T[::-1], cells["t"][starts]))]
    # A track whose first cell is new, or was cut from another track, may still have its old id at its far end.
    t, named = np.ascontiguousarray(cells["t"]), np.flatnonzero(present & (old > 0) & (old != old[first]))
    named = named[np.argsort(t[named], kind="stable")]
    latest = np.zeros(len(cells), old.dtype)
    latest[first[named]] = old[named]
    lost = np.ones(len(starts), bool)
    lost[np.unique(old[starts], return_index=True)[1]] = False
    claims = np.r_[old[starts], np.where(lost | (old[starts] == 0), latest[starts], 0)]
    won = np.zeros(len(claims), bool)
    won[np.unique(claims, return_index=True)[1]] = True
    ids = (claims * won).reshape(2, -1).sum(axis=0)
    ids[ids == 0] = old.max(initial=0) + 1 + np.arange((ids == 0).sum())
    by_start = np.zeros_like(old)
    by_start[starts] = ids
    return np.where(present, by_start[first], old)
