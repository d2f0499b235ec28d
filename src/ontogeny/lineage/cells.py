"""The record kept for each detection, and the forest that their `parent` fields make."""

from collections.abc import Sequence

import numpy as np

# A detection's state.
UNUSED = 0  # a candidate that the solver passed over
PRESENT = 1
DELETED = 2  # by the user

FATES = ("", "died", "left", "lost")

# The columns of `appearance`: log area, log brightness, log peak and elongation, which do not
# change when a cell turns; then the elongation times the cosine and the sine of twice its angle.
APPEARANCE = 6
SHAPE = slice(0, 4)
DIRECTION = slice(4, 6)

CELL = np.dtype(
    [
        ("t", "i4"),
        ("position", "f8", 3),  # z, y, x in pixels
        ("radius", "f4"),  # in x pixels; 0 where unknown
        ("score", "f4"),  # log odds that it is a cell; infinite for cells that the user supplied
        ("appearance", "f4", APPEARANCE),  # NaN where unknown
        ("outline", "i4"),  # its number in the lineage's `outlines`; 0 for none
        ("label", "i8"),  # its value in the user's masks; 0 for none
        ("well", "i4"),  # from 1; 0 for none
        ("state", "i1"),
        ("parent", "i4"),  # row of the same cell, or its mother, in an earlier frame; or -1
        ("only_daughter", "?"),  # starts a new track, though its parent has no other child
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
        ("tags", "u4"),  # a bit for each of the lineage's `tags` that its track has
        ("heritable_tags", "u4"),  # those of them that pass to daughters
    ],
    align=True,
)


def new_cells(t: np.ndarray | int, position: np.ndarray) -> np.ndarray:
    """Present, unlinked cells at (N, 2) or (N, 3) positions."""
    cells = np.zeros(len(position), CELL)
    cells["t"] = t
    cells["position"][:, 3 - position.shape[1] :] = position
    cells["score"] = np.inf
    cells["appearance"] = np.nan
    cells["state"] = PRESENT
    cells["parent"] = -1
    cells["confidence"] = 1
    cells["end_confidence"] = 1
    return cells


def with_all_fields(cells: np.ndarray) -> np.ndarray:
    """Records as an earlier release saved them. The fields that they lack are 0."""
    records = np.zeros(len(cells), CELL)
    for name in cells.dtype.names or ():
        records[name] = cells[name]
    return records


def in_three_dimensions(position: Sequence[float] | np.ndarray) -> np.ndarray:
    """(z, y, x) from ([z,] y, x)."""
    return np.pad(np.asarray(position, float), (3 - len(position), 0))


def as_words(cells: np.ndarray) -> np.ndarray:
    """A view of the records as rows of integers, which NumPy copies and compares far faster."""
    return cells.view(np.uint64).reshape(len(cells), cells.itemsize // 8)


def copy_cells(cells: np.ndarray, length: int | None = None) -> np.ndarray:
    """A copy, cut or padded to `length`."""
    copy = np.zeros(len(cells) if length is None else length, cells.dtype)
    as_words(copy)[: len(cells)] = as_words(cells)[: len(copy)]
    return copy


def child_counts(parent: np.ndarray) -> np.ndarray:
    """How many rows have each row as their parent."""
    return np.bincount(parent + 1, minlength=len(parent) + 1)[1:]


def follow(pointer: np.ndarray) -> np.ndarray:
    """Where each row ends up by following `pointer` until it is -1."""
    end = np.where(pointer >= 0, pointer, np.arange(len(pointer)))
    for _ in range(len(pointer).bit_length() + 1):  # each pass doubles the distance covered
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
    before = predecessors(parent)
    after = np.full(len(parent), -1)
    after[before[before >= 0]] = np.flatnonzero(before >= 0)
    return after


def descendants(parent: np.ndarray, row: int) -> np.ndarray:
    """`row` and everything after it."""
    cut = parent.copy()
    cut[row] = -1
    return np.flatnonzero(follow(cut) == row)


def renumber(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Track and lineage ids that fit the links, and differ as little as they can from the old.

    An id stays with the earliest track that starts with it. Other tracks get unused numbers.
    """
    parent = np.ascontiguousarray(cells["parent"])
    within_track = predecessors(parent)
    within_track[cells["only_daughter"]] = -1
    track_ids = _ids(cells, "track_id", follow(within_track))
    return track_ids, _ids(cells, "lineage_id", follow(parent))


def _ids(cells: np.ndarray, field: str, head: np.ndarray) -> np.ndarray:
    """An id for each row, shared by all rows with the same `head`."""
    old = np.ascontiguousarray(cells[field])
    present = cells["state"] == PRESENT
    starts = np.flatnonzero(present & (head == np.arange(len(cells))))
    starts = starts[np.lexsort((*cells["position"][starts].T[::-1], cells["t"][starts]))]

    # A track whose first cell is new, or was cut from another, may have its old id at its far end.
    renamed = np.flatnonzero(present & (old > 0) & (old != old[head]))
    renamed = renamed[np.argsort(cells["t"][renamed], kind="stable")]
    id_at_end = np.zeros_like(old)
    id_at_end[head[renamed]] = old[renamed]

    # Each track claims the id that it starts with, and failing that the one that it ends with.
    first_claims = old[starts]
    must_change = ~_is_first_of_its_value(first_claims) | (first_claims == 0)
    claims = np.r_[first_claims, np.where(must_change, id_at_end[starts], 0)]
    ids = np.where(_is_first_of_its_value(claims), claims, 0).reshape(2, -1).sum(axis=0)
    ids[ids == 0] = old.max(initial=0) + 1 + np.arange((ids == 0).sum())

    id_of_head = np.zeros_like(old)
    id_of_head[starts] = ids
    return np.where(present, id_of_head[head], old)


def _is_first_of_its_value(values: np.ndarray) -> np.ndarray:
    first = np.zeros(len(values), bool)
    first[np.unique(values, return_index=True)[1]] = True
    return first
