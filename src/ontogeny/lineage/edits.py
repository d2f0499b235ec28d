"""What a user can do to a lineage. Each method is one undo step, applied whole or refused whole."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from ontogeny.errors import EditError
from ontogeny.lineage.cells import DELETED, FATES, PRESENT, UNUSED, descendants, new_cells, successors
from ontogeny.lineage.model import SAME_DETECTION, Lineage, copy_cells

CUT_REACH = 7  # frames on either side

Position = Sequence[float] | np.ndarray


class Edits:
    """Cells are given by their row in `lineage.cells`, the `cell_id` of the tables. Positions are ([z,] y, x)."""

    def __init__(self, lineage: Lineage) -> None:
        self.lineage = lineage
        self._touched: list[int] | None = None

    @property
    def _cells(self) -> np.ndarray:
        return self.lineage.cells

    def settle(self, rows: list[int]) -> None:
        """Called at the end of each gesture, inside its undo step, with the cells whose surroundings changed."""

    def rate(self, row: int) -> None:
        """Called in place of `settle` when a cell's links were only confirmed."""

    @contextmanager
    def gesture(self, title: str, *rows: int) -> Iterator[None]:
        """Group edits into one step. `rows` must be present cells."""
        for row in rows:
            if not 0 <= row < len(self._cells) or self._cells["state"][row] != PRESENT:
                raise EditError(f"There is no cell {row}.")
        if self._touched is not None:
            self._touched += rows
            yield
            return
        self._touched = list(rows)
        try:
            with self.lineage.edit(title):
                yield
                self.lineage.validate()
                self.settle(self._touched)
        finally:
            self._touched = None

    def add(self, t: int, position: Position) -> int:
        first, last = self.lineage.frames
        if not first <= t <= last:
            raise EditError(f"Frame {t} is outside the movie, which runs from {first} to {last}.")
        cell, row = new_cells(t, self._checked(position)[None]), len(self._cells)
        cell["pinned"] = True
        if self.lineage.wells and self.lineage.present.any():
            others = np.flatnonzero(self.lineage.present)
            cell["well"] = self._cells["well"][others[self.lineage.distance(others, cell["position"]).argmin()]]
        with self.gesture("Add a cell"):
            self.lineage.cells = copy_cells(self._cells, row + 1)
            self._cells[row] = cell[0]
            self._touch(row)
        return row

    def move(self, row: int, position: Position) -> None:
        with self.gesture("Move a cell", row):
            self._cells["position"][row], self._cells["pinned"][row] = self._checked(position), True

    def delete(self, row: int) -> None:
        """Remove one detection. Its track is joined across the gap, unless that would run two divisions together."""
        with self.gesture("Delete a cell", row):
            parent, children = int(self._cells["parent"][row]), self.lineage.children(row)
            bridge = parent >= 0 and (len(children) == 1 or len(self.lineage.children(parent)) == 1)
            self._cells["parent"][children] = parent if bridge else -1
            self._cells["link_fixed"][children] &= bridge and self._cells["link_fixed"][row]
            self._remove(np.array([row]))

    def delete_branch(self, row: int) -> None:
        """Remove a cell and everything that descends from it."""
        with self.gesture("Delete a branch", row):
            self._remove(descendants(self._cells["parent"], row))

    def delete_track(self, row: int) -> None:
        """Remove a cell from birth to end. Any daughters stay."""
        with self.gesture("Delete a track", row):
            rows = np.flatnonzero((self._cells["track_id"] == self._cells["track_id"][row]) & self.lineage.present)
            orphans = np.isin(self._cells["parent"], rows)
            self._cells["parent"][orphans], self._cells["link_fixed"][orphans] = -1, False
            self._touch(*rows[self._cells["t"][rows].argsort()[[0, -1]]])
            self._remove(rows)

    def split(self, row: int, first: Position, second: Position) -> int:
        """One detection was two cells. Returns the new one, which is at `second`."""
        with self.gesture("Split a cell", row):
            self.move(row, first)
            self._cells["appearance"][row] = np.nan
            return self.add(int(self._cells["t"][row]), second)

    def merge(self, row: int, other: int) -> None:
        """Two detections in one frame were one cell."""
        with self.gesture("Merge two cells", row, other):
            self._same_frame(row, other, "merged")
            self.move(row, self._cells["position"][[row, other]].mean(axis=0))
            if self._cells["parent"][row] < 0:
                for field in ("parent", "link_fixed"):
                    self._cells[field][row] = self._cells[field][other]
            children = self.lineage.children(other)
            self._cells["parent"][children] = -1 if len(self.lineage.children(row)) else row
            self._cells["link_fixed"][children] = False
            self._remove(np.array([other]))

    def link(self, first: int, second: int) -> None:
        """Say that these are one cell. This replaces the later one's link, and the earlier one's."""
        with self.gesture("Link", first, second):
            earlier, later = sorted((first, second), key=lambda row: self._cells["t"][row])
            self._set_children(earlier, [later])

    def divide(self, mother: int, *daughters: int) -> None:
        """Say that `mother`, in her last frame, gives exactly these daughters."""
        with self.gesture("Mark a division", mother, *daughters):
            if len(set(daughters)) < 2:
                raise EditError("A division needs a mother and at least two daughters.")
            self._set_children(mother, daughters)
            self._cells["closed"][mother] = True

    def unlink(self, row: int) -> None:
        """Cut the link into this cell, and never make it again. The cell may still get another."""
        with self.gesture("Unlink", row):
            parent = int(self._cells["parent"][row])
            if parent < 0:
                raise EditError(f"There is no link into {self.lineage.describe(row)}.")
            self._detach(row)
            # Nor may the solver skip over the cut, as if the cell had been missed for a frame.
            earlier, later = self._run(parent, self._cells["parent"]), self._run(row, successors(self._cells["parent"]))
            self.lineage.forbidden |= {(a, b) for a in earlier for b in later}
            self._touch(parent)
            self._cells["pinned"][[parent, row]] = True

    def start_here(self, row: int) -> None:
        """Say that this cell comes from no earlier one."""
        with self.gesture("Start a track", row):
            self._fix(row, -1)

    def swap(self, first: int, second: int) -> None:
        """Two cells in one frame have each other's past."""
        with self.gesture("Swap identities", first, second):
            self._same_frame(first, second, "swapped")
            parents = self._cells["parent"][[first, second]].tolist()
            if parents[0] == parents[1]:
                raise EditError("These two cells have the same past, so there is nothing to swap.")
            self._fix(first, parents[1])
            self._fix(second, parents[0])

    def move_division(self, mother: int, frames: int) -> int:
        """Make a division one frame later (1) or earlier (-1). Returns the mother's new last row."""
        with self.gesture("Move a division", mother):
            daughters = self.lineage.children(mother).tolist()
            if len(daughters) != 2 or frames not in (1, -1):
                raise EditError("Select a mother in her last frame, or one of her two daughters in its first.")
            return self._divide_later(mother, daughters) if frames == 1 else self._divide_earlier(mother, daughters)

    def _divide_later(self, mother: int, daughters: list[int]) -> int:
        onward = [self.lineage.children(daughter) for daughter in daughters]
        if [len(rows) for rows in onward] != [1, 1]:
            raise EditError("Both daughters must go on for another frame before the division can be later.")
        self.merge(*daughters)
        self.link(mother, daughters[0])
        self.divide(daughters[0], *(int(rows[0]) for rows in onward))
        return daughters[0]

    def _divide_earlier(self, mother: int, daughters: list[int]) -> int:
        before = int(self._cells["parent"][mother])
        if before < 0 or len(self.lineage.children(before)) > 1:
            raise EditError("The mother must exist a frame sooner before the division can be earlier.")
        position, apart = self._cells["position"][mother].copy(), np.diff(self._cells["position"][daughters], axis=0)[0]
        sister = self.split(mother, position - apart / 4, position + apart / 4)
        self._detach(daughters[1])
        self.link(mother, daughters[0])
        self.link(sister, daughters[1])
        self.divide(before, mother, sister)
        return before

    def follow(self, row: int, t: int, position: Position) -> int:
        """Say that the cell is at `position` in frame `t`, earlier or later. Adds a detection if none is there."""
        with self.gesture("Follow a cell", row):
            found = self.lineage.cell_at(t, self._checked(position), SAME_DETECTION * self.lineage.diameter)
            found = self.add(t, position) if found is None else found
            earlier, later = (row, found) if t > self._cells["t"][row] else (found, row)
            if self._cells["parent"][later] == earlier:  # following through a division keeps the sister
                self._fix(later, earlier)
            else:
                self.link(row, found)
            return found

    def set_fate(self, row: int, fate: str) -> None:
        """End the track at this cell: it died, left or was lost. An empty fate takes the mark off."""
        if fate not in FATES:
            raise EditError(f"A fate is one of {', '.join(FATES[1:])}, not {fate!r}.")
        with self.gesture("Mark a fate", row):
            if fate:
                self._set_children(row, [])
            self._cells["fate"][row], self._cells["closed"][row] = FATES.index(fate), bool(fate)

    def check_clone(self, row: int, checked: bool = True) -> None:
        """Mark the whole clone as right. No later run or local solve changes it."""
        with self.gesture("Check a clone", row):
            clone = (self._cells["lineage_id"] == self._cells["lineage_id"][row]) & self.lineage.present
            self._cells["checked"][clone] = checked

    def accept(self, row: int) -> None:
        """Say that the links into and out of this cell are right."""
        earlier = list(self._touched or [])
        with self.gesture("Accept", row):
            self._fix(row, int(self._cells["parent"][row]))
            self._set_children(row, self.lineage.children(row).tolist())
            self._cells["closed"][row] = self._cells["reviewed"][row] = True
            self.rate(row)
            self._touched = earlier  # no link changed, so no other may

    def restore(self, rows: Sequence[int]) -> None:
        """Take detections that the solver passed over to be cells after all."""
        with self.gesture("Restore cells"):
            unused = [row for row in rows if self._cells["state"][row] == UNUSED]
            self._cells["state"][unused], self._cells["pinned"][unused] = PRESENT, True
            self._touch(*unused)

    def _run(self, row: int, onward: np.ndarray) -> list[int]:
        rows = [row]
        while len(rows) < CUT_REACH and onward[rows[-1]] >= 0:
            rows.append(int(onward[rows[-1]]))
        return rows

    def _set_children(self, parent: int, children: Sequence[int]) -> None:
        for other in set(self.lineage.children(parent).tolist()) - set(children):
            self._detach(other)
        for child in children:
            self._fix(child, parent)
        self._cells["pinned"][parent] = True

    def _fix(self, row: int, parent: int) -> None:
        cells, old = self._cells, int(self._cells["parent"][row])
        if parent >= 0 and cells["t"][parent] >= cells["t"][row]:
            raise EditError(
                f"Cannot link {self.lineage.describe(parent)} to {self.lineage.describe(row)}: "
                "a link runs from an earlier frame to a later one."
            )
        if old != parent:
            cells["only_daughter"][row] = False
            if old >= 0:
                cells["closed"][old] = False
                self._touch(old)
            if parent >= 0:
                cells["fate"][parent] = 0
        cells["parent"][row], cells["confidence"][row] = parent, 1
        cells["link_fixed"][row] = cells["pinned"][row] = True
        self.lineage.forbidden.discard((parent, row))

    def _detach(self, row: int) -> None:
        parent = int(self._cells["parent"][row])
        self.lineage.forbidden.add((parent, row))
        self._cells["parent"][row], self._cells["link_fixed"][row] = -1, False
        self._cells["only_daughter"][row] = self._cells["closed"][parent] = False
        self._touch(row)

    def _remove(self, rows: np.ndarray) -> None:
        self._cells["state"][rows], self._cells["parent"][rows], self._cells["link_fixed"][rows] = DELETED, -1, False

    def _touch(self, *rows: int) -> None:
        if self._touched is not None:
            self._touched += map(int, rows)

    def _same_frame(self, first: int, second: int, verb: str) -> None:
        if first == second or self._cells["t"][first] != self._cells["t"][second]:
            raise EditError(f"Only two different cells in the same frame can be {verb}.")

    def _checked(self, position: Position) -> np.ndarray:
        point = np.asarray(position, float)
        if point.shape not in ((self.lineage.ndim,), (3,)) or not np.isfinite(point).all():
            raise EditError(f"A position is {self.lineage.ndim} numbers: {', '.join(self.lineage.axes)}.")
        return np.pad(point, (3 - len(point), 0))
