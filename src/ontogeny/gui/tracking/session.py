"""The lineage that a viewer is working on: its edits and its selection."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import ontogeny
from ontogeny.errors import EditError
from ontogeny.gui.session import Session
from ontogeny.gui.source import Source
from ontogeny.gui.tracking.canvas import Canvas
from ontogeny.lineage.edits import Edits
from ontogeny.lineage.model import Lineage

REMEMBERED = 3  # a division needs a mother and two daughters


class TrackSession(Session):
    job = "track"

    def __init__(self, viewer: Any) -> None:
        super().__init__(viewer)
        self.selection: list[int] = []  # the last few cells that were picked, newest last
        self.clone_of: int | None = None  # a cell to whose clone the views are limited
        self.measured: pd.DataFrame | None = None  # the tracks table with intensities, until the next edit
        self._editor: Edits | None = None
        self.canvas = Canvas(self)

    @property
    def lineage(self) -> Lineage:
        result = self.current().result
        assert isinstance(result, Lineage)
        return result

    def edit(self, gesture: Callable[[Edits], Any]) -> Any:
        self.current(to_edit=True)
        if self._editor is None or self._editor.lineage is not self.lineage:
            self._editor = ontogeny.Editor(self.lineage)
        steps = len(self.lineage.history.done)
        outcome = gesture(self._editor)
        done = self.lineage.history.done
        self._edited(f"{done[-1].title}: done." if len(done) > steps else "Nothing changed.")
        return outcome

    def step_history(self, direction: int) -> None:
        self.current(to_edit=True)
        change = self.lineage.undo() if direction < 0 else self.lineage.redo()
        self._edited(f"{change.title}: {'undone' if direction < 0 else 'redone'}.")

    def _edited(self, message: str) -> None:
        self.say(message)
        self.touch()

    def leave(self, source: Source | None, continued: bool) -> None:
        if not continued or (source is None) != (self.source is None):
            self.canvas.clear()
        if not continued:
            self.selection, self.clone_of = [], None

    async def show_result(self) -> None:
        present = self.lineage.present
        self.selection = [row for row in self.selection if row < len(present) and present[row]]
        if self.clone_of is not None and not (self.clone_of < len(present) and present[self.clone_of]):
            self.clone_of = None
        self.measured = None
        await self.canvas.show()

    def shown(self) -> np.ndarray:
        """Which cells the views show."""
        clones = self.lineage.cells["lineage_id"]
        return self.lineage.present & (True if self.clone_of is None else clones == clones[self.clone_of])

    def limit_to_clone(self, limited: bool) -> None:
        self.clone_of = self.picked(1)[0] if limited else None
        self.canvas.refresh()
        self.changed.emit()

    def select(self, *rows: int, reveal: bool = False) -> None:
        self.selection = [*(row for row in self.selection if row not in rows), *rows][-REMEMBERED:]
        if reveal:
            self.canvas.reveal(rows[-1])
        self.canvas.mark_selection()
        self.selected.emit()

    def picked(self, count: int) -> list[int]:
        """The last `count` cells that were selected, oldest first."""
        self.current()
        if len(self.selection) < count:
            raise EditError("Click a cell first." if count == 1 else f"Click {count} cells first, one after the other.")
        return self.selection[-count:]
