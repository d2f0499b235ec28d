"""Edits that say something of a cell or a clone: its fate, a tag, or that it is right."""

from ontogeny.errors import EditError
from ontogeny.lineage.cells import FATES, follow
from ontogeny.lineage.edits.gesture import Gestures
from ontogeny.lineage.tags import bit_of


class MarkEdits(Gestures):
    def set_fate(self, row: int, fate: str) -> None:
        """End a track at this cell.

        Parameters
        ----------
        row : int
        fate : {"died", "left", "lost", ""}
            An empty one takes the mark off.
        """
        if fate not in FATES:
            raise EditError(f"A fate is one of {', '.join(FATES[1:])}, not {fate!r}.")
        with self.gesture("Mark a fate", row):
            if fate:
                self._set_children(row, [])
            self._cells["fate"][row] = FATES.index(fate)
            self._cells["closed"][row] = bool(fate)

    def check_clone(self, row: int, checked: bool = True) -> None:
        """Mark a whole clone as right, so that no later run or solve changes it.

        Parameters
        ----------
        row : int
            Any of its cells.
        checked : bool
            False takes the mark off.
        """
        with self.gesture("Check a clone", row):
            same_clone = self._cells["lineage_id"] == self._cells["lineage_id"][row]
            self._cells["checked"][same_clone & self.lineage.present] = checked

    def accept(self, row: int) -> None:
        """Say that the links into and out of a cell are right. No link changes.

        Parameters
        ----------
        row : int
        """
        with self._note("Accept", row):
            self._fix(row, int(self._cells["parent"][row]))
            self._set_children(row, self.lineage.children(row).tolist())
            self._cells["closed"][row] = True
            self._cells["reviewed"][row] = True
            self._rate(row)

    def tag(self, row: int, tag: str, *, heritable: bool = False) -> None:
        """Give a cell a word, such as its type. It appears in the column `tags` of cells.csv.

        Parameters
        ----------
        row : int
            Any of its detections.
        tag : str
        heritable : bool
            Whether all its descendants have it too.
        """
        with self._note("Tag", row):
            bit = bit_of(self.lineage, tag)
            self._cells["tags"][row] |= bit
            self._cells["heritable_tags"][row] |= bit * heritable
            self._cells["pinned"][row] = True

    def tag_clone(self, row: int, tag: str) -> None:
        """Give a heritable tag to the founder of a cell's clone.

        Parameters
        ----------
        row : int
        tag : str
        """
        with self._note("Tag a clone", row):
            self.tag(int(follow(self._cells["parent"])[row]), tag, heritable=True)

    def untag(self, row: int, tag: str) -> None:
        """Take a tag off a cell, and off any ancestor from which it inherits that tag.

        Parameters
        ----------
        row : int
        tag : str
        """
        with self._note("Untag", row):
            bit = bit_of(self.lineage, tag)
            bearers = self._track_of(row).tolist()
            while (row := self._cells["parent"][row]) >= 0:
                bearers += [row] if self._cells["heritable_tags"][row] & bit else []
            for field in ("tags", "heritable_tags"):
                self._cells[field][bearers] &= ~bit
