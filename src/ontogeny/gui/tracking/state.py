"""The lineage that a viewer is working on, its edits and its selection, apart from any layer."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtCore import Signal

import ontogeny
from ontogeny.errors import EditError
from ontogeny.figures.pixels import display_limits
from ontogeny.gui.session import Session
from ontogeny.lineage.edits import Edits
from ontogeny.lineage.model import Lineage
from ontogeny.tracking.network.shipped import Model, shipped_model

REMEMBERED = 3  # a division needs a mother and two daughters


class LineageState(Session):
    job = "track"
    model_changed = Signal()

    def __init__(self, viewer: Any) -> None:
        super().__init__(viewer)
        self.selection: list[int] = []  # the last few cells that were picked, newest last
        self.clone_of: int | None = None  # a cell to whose clone the views are limited
        self.measured: pd.DataFrame | None = None  # with intensities, until the next edit
        self.chosen_model: Model | None = None  # for the next run, in place of the result's own
        self._editor: Edits | None = None
        self.limits_of = lru_cache(1)(display_limits)  # of a movie, for strips of it

    def choose_model(self, model: Model | None) -> None:
        """None is the shipped one."""
        self.chosen_model = model or shipped_model()
        self.model_changed.emit()

    def model_for_run(self, continued: bool) -> Model | None:
        return self.chosen_model or (self.lineage.model if continued else None)

    @property
    def lineage(self) -> Lineage:
        result = self.current().result
        assert isinstance(result, Lineage)
        return result

    def edit(self, gesture: Callable[[Edits], Any], about: list[int] | None = None) -> Any:
        """Apply one gesture. The message names the cells `about`, as they were before it."""
        self.current(to_edit=True)
        if self._editor is None or self._editor.lineage is not self.lineage:
            self._editor = ontogeny.Editor(self.lineage)
        what = " and ".join(map(self.lineage.describe, about or [])) or "done"
        steps = len(self.lineage.history.done)
        outcome = gesture(self._editor)
        done = self.lineage.history.done
        self.say(f"{done[-1].title}: {what}." if len(done) > steps else "Nothing changed.")
        self.touch()
        return outcome

    def last_step(self) -> str:
        done = self.lineage.history.done
        return done[-1].title if done else ""

    def step_history(self, direction: int) -> None:
        self.current(to_edit=True)
        change = self.lineage.undo() if direction < 0 else self.lineage.redo()
        self.say(f"{change.title}: {'undone' if direction < 0 else 'redone'}.")
        self.touch()

    def drop_what_is_gone(self) -> None:
        """If the selected cell has gone, no earlier one takes its place under the same button."""
        present = self.lineage.present
        remaining = [row for row in self.selection if row < len(present) and present[row]]
        self.selection = remaining if remaining[-1:] == self.selection[-1:] else []
        if self.clone_of is not None and not present[self.clone_of : self.clone_of + 1].any():
            self.clone_of = None
        self.measured = None

    def shown(self) -> np.ndarray:
        """Which cells the views show."""
        if self.clone_of is None:
            return self.lineage.present
        clones = self.lineage.cells["lineage_id"]
        return self.lineage.present & (clones == clones[self.clone_of])

    def select(self, *rows: int) -> None:
        earlier = [row for row in self.selection if row not in rows]
        self.selection = [*earlier, *rows][-REMEMBERED:]
        self.selected.emit()

    def picked(self, count: int) -> list[int]:
        """The last `count` cells that were selected, oldest first."""
        self.current()
        if len(self.selection) < count:
            several = f"Click {count} cells first, one after the other."
            raise EditError("Click a cell first." if count == 1 else several)
        return self.selection[-count:]
