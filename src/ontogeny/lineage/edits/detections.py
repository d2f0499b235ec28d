"""Edits that add, remove or reshape detections."""

from collections.abc import Sequence

import numpy as np

from ontogeny.errors import EditError
from ontogeny.lineage import reshape
from ontogeny.lineage.cells import DIRECTION, PRESENT, UNUSED, copy_cells, descendants, new_cells
from ontogeny.lineage.edits.gesture import Gestures, Position

HALF_APART = 0.3  # diameters from a split cell's centre to each half's


class DetectionEdits(Gestures):
    def add(self, t: int, position: Position) -> int:
        """Add a cell that was missed.

        Parameters
        ----------
        t : int
            The frame.
        position : array-like, shape (2,) or (3,)
            ([z,] y, x) in pixels.

        Returns
        -------
        int
            Its `cell_id`.
        """
        first, last = self.lineage.frames
        if not first <= t <= last:
            raise EditError(f"Frame {t} is outside the movie, which runs from {first} to {last}.")
        cell = new_cells(t, self._checked(position)[None])
        cell["pinned"] = True
        if self.lineage.wells and self.lineage.present.any():
            others = np.flatnonzero(self.lineage.present)
            nearest = others[self.lineage.distance(others, cell["position"]).argmin()]
            cell["well"] = self._cells["well"][nearest]
        row = len(self._cells)
        with self.gesture("Add a cell"):
            self.lineage.cells = copy_cells(self._cells, row + 1)
            self._cells[row] = cell[0]
            if len(self.lineage.outlines):
                reshape.outline_added(self.lineage, row)
            self._touch(row)
        return row

    def move(self, row: int, position: Position) -> None:
        """Move a cell within its frame.

        Parameters
        ----------
        row : int
        position : array-like, shape (2,) or (3,)
            ([z,] y, x) in pixels.
        """
        with self.gesture("Move a cell", row):
            reshape.outline_moved(self.lineage, row, self._checked(position))
            self._place(row, position)

    def redraw(self, t: int, labels: np.ndarray) -> list[int]:
        """Give a frame's cells the outlines of a painted image.

        Parameters
        ----------
        t : int
            The frame.
        labels : ndarray, shape ([Z,] Y, X)
            That frame of `tracked_masks`, changed. A number that is no track of this frame adds a
            cell, and a cell with no pixel left is deleted.

        Returns
        -------
        list of int
            The `cell_id` of each cell that was added or reshaped.
        """
        if np.size(labels) != np.prod(self.lineage.extent):
            raise EditError(f"The painted image must have the size {self.lineage.extent}.")
        changes = reshape.painted_changes(self.lineage, t, np.reshape(labels, self.lineage.extent))
        reshaped = []
        with self.gesture("Paint"):
            for row, places in changes:
                if not len(places):
                    self.delete(row)
                    continue
                row = self.add(t, places.mean(axis=0)) if row < 0 else row
                self._place(row, places.mean(axis=0))
                reshape.set_outline(self.lineage, row, places)
                self._cells["appearance"][row] = np.nan
                self._touch(row)
                reshaped.append(row)
        return reshaped

    def delete(self, row: int) -> None:
        """Remove one detection, and join its track across the gap unless two divisions would meet.

        Parameters
        ----------
        row : int
        """
        with self.gesture("Delete a cell", row):
            parent = int(self._cells["parent"][row])
            children = self.lineage.children(row)
            bridge = parent >= 0 and (len(children) == 1 or len(self.lineage.children(parent)) == 1)
            self._cells["parent"][children] = parent if bridge else -1
            self._cells["link_fixed"][children] &= bridge and self._cells["link_fixed"][row]
            self._remove(np.array([row]))

    def delete_branch(self, row: int) -> None:
        """Remove a cell and everything that descends from it.

        Parameters
        ----------
        row : int
        """
        with self.gesture("Delete a branch", row):
            self._remove(descendants(self._cells["parent"], row))

    def delete_track(self, row: int) -> None:
        """Remove a cell from birth to end. Any daughters stay.

        Parameters
        ----------
        row : int
            Any of its detections.
        """
        with self.gesture("Delete a track", row):
            self._cut_out(self._track_of(row))

    def trim_track(self, row: int, direction: int) -> None:
        """Remove the part of a track that lies to one side of a cell. Any daughters stay.

        Parameters
        ----------
        row : int
            It stays, as the track's first or last detection.
        direction : {-1, 1}
            The frames before it go, or those after it.
        """
        with self.gesture("Trim a track", row):
            rows = self._track_of(row)
            beyond = rows[(self._cells["t"][rows] - self._cells["t"][row]) * direction > 0]
            if not len(beyond):
                raise EditError(f"Nothing lies beyond {self.lineage.describe(row)}.")
            self._cut_out(beyond)

    def _cut_out(self, rows: np.ndarray) -> None:
        orphans = np.isin(self._cells["parent"], rows)
        self._cells["parent"][orphans] = -1
        self._cells["link_fixed"][orphans] = False
        self._touch(*rows[[0, -1]])
        self._remove(rows)

    def split(self, row: int, first: Position | None = None, second: Position | None = None) -> int:
        """Say that one detection is two cells.

        Parameters
        ----------
        row : int
        first, second : array-like, shape (2,) or (3,), optional
            ([z,] y, x) of the two, in pixels. By default they lie along the cell's long axis.

        Returns
        -------
        int
            The `cell_id` of the new one, which is at `second`.
        """
        with self.gesture("Split a cell", row):
            cell = self._cells[row].copy()
            cosine, sine = np.nan_to_num(cell["appearance"][DIRECTION])
            angle = np.arctan2(sine, cosine) / 2
            half = HALF_APART * self.lineage.diameter * np.array([0, np.sin(angle), np.cos(angle)])
            places = reshape.pixels_of(self.lineage, [row])
            self._place(row, cell["position"] - half if first is None else first)
            self._cells["appearance"][row] = np.nan
            self._cells["radius"][row] = 0  # it was the size of both
            other = self.add(int(cell["t"]), cell["position"] + half if second is None else second)
            if len(places):
                reshape.share_outline(self.lineage, places, [row, other], bool(cell["radius"]))
            return other

    def merge(self, row: int, other: int) -> None:
        """Say that two detections in one frame are one cell.

        Parameters
        ----------
        row, other : int
            `row` stays, midway between them.
        """
        with self.gesture("Merge two cells", row, other):
            self._same_frame(row, other, "merged")
            self._place(row, self._cells["position"][[row, other]].mean(axis=0))
            radii = self._cells["radius"][[row, other]]
            self._cells["radius"][row] = np.linalg.norm(radii, self.lineage.ndim) * radii.all()
            if len(places := reshape.pixels_of(self.lineage, [row, other])):
                reshape.set_outline(self.lineage, row, places, measured=bool(radii.all()))
            if self._cells["parent"][row] < 0:
                for field in ("parent", "link_fixed"):
                    self._cells[field][row] = self._cells[field][other]
            for field in ("tags", "heritable_tags"):
                self._cells[field][row] |= self._cells[field][other]
            children = self.lineage.children(other)
            self._cells["parent"][children] = -1 if len(self.lineage.children(row)) else row
            self._cells["link_fixed"][children] = False
            self._remove(np.array([other]))

    def restore(self, rows: Sequence[int]) -> None:
        """Take detections that the solver passed over to be cells after all.

        Parameters
        ----------
        rows : sequence of int
        """
        with self.gesture("Restore cells"):
            unused = [row for row in rows if self._cells["state"][row] == UNUSED]
            self._cells["state"][unused] = PRESENT
            self._cells["pinned"][unused] = True
            self._touch(*unused)
