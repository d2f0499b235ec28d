"""Undo and redo, for either job."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from ontogeny.errors import EditError

Step = TypeVar("Step")


@dataclass
class History(Generic[Step]):
    """Steps that were taken, oldest first, and steps that were taken back."""

    done: list[Step] = field(default_factory=list)
    undone: list[Step] = field(default_factory=list)

    def copy(self) -> "History[Step]":
        return History(list(self.done), list(self.undone))

    def map(self, change: Callable[[Step], Step]) -> "History[Step]":
        return History([*map(change, self.done)], [*map(change, self.undone)])

    def record(self, step: Step) -> None:
        self.done.append(step)
        self.undone.clear()

    def back(self) -> Step:
        """The step to undo."""
        if not self.done:
            raise EditError("There is nothing to undo.")
        self.undone.append(self.done.pop())
        return self.undone[-1]

    def forward(self) -> Step:
        """The step to redo."""
        if not self.undone:
            raise EditError("There is nothing to redo.")
        self.done.append(self.undone.pop())
        return self.done[-1]
