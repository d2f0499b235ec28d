"""Edits that say which detections are one cell, and which are mother and daughters."""

import numpy as np

from ontogeny.errors import EditError
from ontogeny.lineage.cells import successors
from ontogeny.lineage.edits.detections import DetectionEdits
from ontogeny.lineage.edits.gesture import Position
from ontogeny.lineage.model import SAME_DETECTION

CUT_REACH = 7  # frames on either side of a cut link, between which no other may be made


class LinkEdits(DetectionEdits):
    def link(self, first: int, second: int) -> None:
        """Say that two detections are one cell. This replaces the links that compete with it.

        Parameters
        ----------
        first, second : int
            In different frames, and in either order.
        """
        with self.gesture("Link", first, second):
            earlier, later = sorted((first, second), key=lambda row: self._cells["t"][row])
            self._set_children(earlier, [later])

    def divide(self, mother: int, *daughters: int) -> None:
        """Say that a cell gives exactly these daughters.

        Parameters
        ----------
        mother : int
            In her last frame.
        *daughters : int
            Two or more, each in her first frame.
        """
        with self.gesture("Mark a division", mother, *daughters):
            if len(set(daughters)) < 2:
                raise EditError("A division needs a mother and at least two daughters.")
            self._set_children(mother, daughters)
            self._cells["closed"][mother] = True

    def unlink(self, row: int) -> None:
        """Cut the link into a cell, and never make it again. The cell may still get another.

        Parameters
        ----------
        row : int
        """
        with self.gesture("Unlink", row):
            parent = int(self._cells["parent"][row])
            if parent < 0:
                raise EditError(f"There is no link into {self.lineage.describe(row)}.")
            self._detach(row)
            # Nor may the solver skip over the cut, as if the cell had been missed for a frame.
            earlier = _stretch(parent, self._cells["parent"])
            later = _stretch(row, successors(self._cells["parent"]))
            self.lineage.forbidden |= {(a, b) for a in earlier for b in later}
            self._touch(parent)
            self._cells["pinned"][[parent, row]] = True

    def start_here(self, row: int) -> None:
        """Say that a cell comes from no earlier one.

        Parameters
        ----------
        row : int
        """
        with self.gesture("Start a track", row):
            self._fix(row, -1)

    def swap(self, first: int, second: int) -> None:
        """Say that two cells have each other's past.

        Parameters
        ----------
        first, second : int
            Both in the first frame that is wrong.
        """
        with self.gesture("Swap identities", first, second):
            self._same_frame(first, second, "swapped")
            of_first, of_second = self._cells["parent"][[first, second]].tolist()
            if of_first == of_second:
                raise EditError("These two cells have the same past, so there is nothing to swap.")
            self._fix(first, of_second)
            self._fix(second, of_first)

    def move_division(self, mother: int, frames: int) -> int:
        """Make a division one frame later or earlier.

        Parameters
        ----------
        mother : int
            Any detection of the mother or of a daughter. The nearer division of its track moves.
        frames : {1, -1}

        Returns
        -------
        int
            The mother's new last detection.
        """
        with self.gesture("Move a division", mother):
            nearest = self.division_near(mother)
            if nearest is None or frames not in (1, -1):
                raise EditError("Select a mother, or one of her two daughters.")
            mother = nearest
            daughters = self.lineage.children(mother).tolist()
            if frames == 1:
                return self._divide_later(mother, daughters)
            return self._divide_earlier(mother, daughters)

    def division_near(self, row: int) -> int | None:
        """Find the division that begins or ends a cell's track.

        Parameters
        ----------
        row : int

        Returns
        -------
        int or None
            The mother's last detection; of two divisions, that nearer in time.
        """
        track = self._track_of(row)
        ends = [int(track[-1]), int(self._cells["parent"][track[0]])]
        mothers = [end for end in ends if end >= 0 and len(self.lineage.children(end)) == 2]
        t = self._cells["t"]
        return min(mothers, key=lambda mother: abs(t[mother] + 0.5 - t[row]), default=None)

    def _divide_later(self, mother: int, daughters: list[int]) -> int:
        onward = [self.lineage.children(daughter) for daughter in daughters]
        if [len(rows) for rows in onward] != [1, 1]:
            raise EditError(
                "Both daughters must go on for another frame before the division can be later."
            )
        self.merge(*daughters)
        self.link(mother, daughters[0])
        self.divide(daughters[0], *(int(rows[0]) for rows in onward))
        return daughters[0]

    def _divide_earlier(self, mother: int, daughters: list[int]) -> int:
        before = int(self._cells["parent"][mother])
        if before < 0 or len(self.lineage.children(before)) > 1:
            raise EditError(
                "The mother must exist a frame sooner before the division can be earlier."
            )
        position = self._cells["position"][mother].copy()
        apart = np.diff(self._cells["position"][daughters], axis=0)[0]
        sister = self.split(mother, position - apart / 4, position + apart / 4)
        self._detach(daughters[1])
        self.link(mother, daughters[0])
        self.link(sister, daughters[1])
        self.divide(before, mother, sister)
        return before

    def merge_tracks(self, row: int, other: int) -> None:
        """Say that two tracks are one cell. In the frames that they share, they are merged.

        Parameters
        ----------
        row, other : int
            Any detection of each.
        """
        with self.gesture("Merge two tracks", row, other):
            ours, theirs = (self._track_of(one).tolist() for one in (row, other))
            if ours == theirs:
                raise EditError("These two are of one track already.")
            t = self._cells["t"]
            ends = sorted({*ours, *theirs}, key=lambda one: t[one])
            daughters = self.lineage.children(ends[-1]).tolist()
            row_in = {t[one]: one for one in ours}
            for one in theirs:
                if row_in.setdefault(t[one], one) != one:
                    self.merge(row_in[t[one]], one)
            joined = [row_in[frame] for frame in sorted(row_in)]
            for earlier, later in zip(joined, joined[1:]):
                self._set_children(earlier, [later])
            self._set_children(joined[-1], daughters)

    def follow(self, row: int, t: int, position: Position) -> int:
        """Say where a cell is in another frame. This adds a detection if none is there.

        Parameters
        ----------
        row : int
        t : int
            An earlier or a later frame.
        position : array-like, shape (2,) or (3,)
            ([z,] y, x) in pixels.

        Returns
        -------
        int
            The `cell_id` there.
        """
        with self.gesture("Follow a cell", row):
            reach = SAME_DETECTION * self.lineage.diameter
            found = self.lineage.cell_at(t, self._checked(position), reach)
            found = self.add(t, position) if found is None else found
            earlier, later = (row, found) if t > self._cells["t"][row] else (found, row)
            if self._cells["parent"][later] == earlier:  # through a division, the sister stays
                self._fix(later, earlier)
            else:
                self.link(row, found)
            return found


def _stretch(row: int, onward: np.ndarray) -> list[int]:
    """`row`, and the next few cells in the direction of `onward`."""
    rows = [row]
    while len(rows) < CUT_REACH and onward[rows[-1]] >= 0:
        rows.append(int(onward[rows[-1]]))
    return rows
