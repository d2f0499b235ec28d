"""What all edits share: one undo step for each gesture, and the smallest changes to the links."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from ontogeny.errors import EditError
from ontogeny.lineage.cells import DELETED, PRESENT, in_three_dimensions
from ontogeny.lineage.model import Lineage

Position = Sequence[float] | np.ndarray


class Gestures:
    def __init__(self, lineage: Lineage) -> None:
        self.lineage = lineage
        self._touched: list[int] | None = None  # within a gesture: cells whose surroundings changed

    @property
    def _cells(self) -> np.ndarray:
        return self.lineage.cells

    def _settle(self, rows: list[int]) -> None:
        """Called with the touched cells at the end of each gesture, inside its undo step."""

    def _rate(self, row: int) -> None:
        """Called instead when a cell's links were only confirmed."""

    @contextmanager
    def gesture(self, title: str, *rows: int) -> Iterator[None]:
        """Group the edits of a `with` block into one undo step.

        Parameters
        ----------
        title : str
            What undo calls it.
        *rows : int
            The cells that it is about, which must exist.
        """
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
                self._settle(self._touched)
        finally:
            self._touched = None

    @contextmanager
    def _note(self, title: str, row: int) -> Iterator[None]:
        """A gesture after which no link is solved again."""
        touched_before = list(self._touched or [])
        with self.gesture(title, row):
            yield
            self._touched = touched_before

    def _place(self, row: int, position: Position) -> None:
        self._cells["position"][row] = self._checked(position)
        self._cells["pinned"][row] = True

    def _set_children(self, parent: int, children: Sequence[int]) -> None:
        for other in set(self.lineage.children(parent).tolist()) - set(children):
            self._detach(other)
        for child in children:
            self._fix(child, parent)
        self._cells["pinned"][parent] = True

    def _fix(self, row: int, parent: int) -> None:
        """Set a cell's parent, or -1 for none, as the user's word."""
        cells = self._cells
        old = int(cells["parent"][row])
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
        cells["parent"][row] = parent
        cells["confidence"][row] = 1
        cells["link_fixed"][row] = True
        cells["pinned"][row] = True
        self.lineage.forbidden.discard((parent, row))

    def _detach(self, row: int) -> None:
        parent = int(self._cells["parent"][row])
        self.lineage.forbidden.add((parent, row))
        self._cells["parent"][row] = -1
        self._cells["link_fixed"][row] = False
        self._cells["only_daughter"][row] = False
        self._cells["closed"][parent] = False
        self._touch(row)

    def _remove(self, rows: np.ndarray) -> None:
        self._cells["state"][rows] = DELETED
        self._cells["parent"][rows] = -1
        self._cells["link_fixed"][rows] = False

    def _touch(self, *rows: int) -> None:
        if self._touched is not None:
            self._touched += map(int, rows)

    def _same_frame(self, first: int, second: int, verb: str) -> None:
        if first == second or self._cells["t"][first] != self._cells["t"][second]:
            raise EditError(f"Only two different cells in the same frame can be {verb}.")

    def _checked(self, position: Position) -> np.ndarray:
        point = np.asarray(position, float)
        if point.shape not in ((self.lineage.ndim,), (3,)) or not np.isfinite(point).all():
            axes = ", ".join(self.lineage.axes)
            raise EditError(f"A position is {self.lineage.ndim} numbers: {axes}.")
        return in_three_dimensions(point)

    def _track_of(self, row: int) -> np.ndarray:
        """Its rows, from first to last."""
        same_track = self._cells["track_id"] == self._cells["track_id"][row]
        rows = np.flatnonzero(same_track & self.lineage.present)
        return rows[np.argsort(self._cells["t"][rows])]
