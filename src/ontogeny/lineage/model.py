"""`Lineage`: the one owner of cells and links. Layers, trees and tables are views of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ontogeny.errors import EditError
from ontogeny.history import History
from ontogeny.lineage.cells import PRESENT, renumber
from ontogeny.settings import Settings
from ontogeny.stack import Stack

SAME_CELL = 0.6  # diameters within which a position is taken to be a cell's
SAME_DETECTION = 0.45  # the same, where taking a neighbour for it would change a link


@dataclass(frozen=True)
class Calibration:
    spacing: tuple[float, float, float] = (1.0, 1.0, 1.0)  # z, y, x
    unit: str = "pixel"
    interval: float = 1.0
    time_unit: str = "frame"
    timestamps: tuple[float, ...] = ()  # from frame 0; they outrank `interval`

    @classmethod
    def of(cls, stack: Stack) -> "Calibration":
        z, y, x = (float(stack.spacing.get(axis, stack.spacing.get("X", 1.0))) for axis in "ZYX")
        return cls((z, y, x), stack.unit, float(stack.spacing.get("T", 1.0)), stack.time_unit, stack.timestamps)

    @property
    def aspect(self) -> np.ndarray:
        """Each axis's step, in x pixels."""
        return np.array(self.spacing) / self.spacing[2]

    def time(self, t: np.ndarray) -> np.ndarray:
        return np.interp(t, np.arange(len(self.timestamps)), self.timestamps) if self.timestamps else t * self.interval


class Change(NamedTuple):
    """One undo step. `before` is shorter than `after` by the rows that the step added."""

    title: str
    rows: np.ndarray
    before: np.ndarray
    after: np.ndarray
    toggled: np.ndarray  # (M, 2) links that became forbidden, or stopped being so


@dataclass(eq=False)
class Lineage:
    """Detections and their links. A cell's row in `cells` is its id, and never changes.

    A detection is one cell in one frame. A track is one cell from its birth to its division or end. A clone, or
    lineage, is a track and all its descendants.
    """

    cells: np.ndarray
    ndim: int
    diameter: float  # x pixels
    frames: tuple[int, int]  # first and last of the movie
    calibration: Calibration = field(default_factory=Calibration)
    shape: tuple[int, ...] = ()  # (Z, Y, X) of a frame, where there were images
    drift: np.ndarray = field(default_factory=lambda: np.zeros((1, 3)))  # stage position in each frame, in pixels
    stride: int = 1  # between the frame numbers of a table that skips some, such as 0, 5, 10
    wells: tuple[str, ...] = ()
    settings: Settings | None = None
    warnings: tuple[str, ...] = ()
    extras: pd.DataFrame = field(default_factory=pd.DataFrame)  # the input's further columns, indexed by row
    forbidden: set[tuple[int, int]] = field(default_factory=set)
    history: History[Change] = field(default_factory=History)
    _editing: bool = field(default=False, repr=False)

    @classmethod
    def of_cells(cls, cells: np.ndarray, diameter: float) -> "Lineage":
        """A lineage whose extent is that of its cells."""
        frames = (int(cells["t"].min()), int(cells["t"].max())) if len(cells) else (0, 0)
        steps = np.diff(np.unique(cells["t"]))
        stride = int(np.gcd.reduce(steps)) if len(steps) > 2 else 1
        return cls(cells, 3 if cells["position"][:, 0].any() else 2, diameter, frames, stride=stride)

    def __len__(self) -> int:
        return int(self.present.sum())

    @property
    def present(self) -> np.ndarray:
        return self.cells["state"] == PRESENT

    @property
    def axes(self) -> list[str]:
        return list("zyx"[-self.ndim :])

    @property
    def extent(self) -> tuple[int, ...]:
        """`shape`, or failing that the smallest frame that holds every cell."""
        reach = self.cells["position"].max(axis=0, initial=0) + [
            (self.ndim - 2) * self.diameter / 2,
            self.diameter,
            self.diameter,
        ]
        return self.shape or tuple((reach + 1).astype(int).tolist())

    def copy(self, **changes: Any) -> "Lineage":
        """An independent lineage with the same history. It shares `cells`, which edits replace and never alter."""
        return replace(self, history=self.history.copy(), **changes)

    def children(self, row: int) -> np.ndarray:
        return np.flatnonzero(self.cells["parent"] == row)

    def distance(self, rows: np.ndarray | int, position: np.ndarray) -> np.ndarray:
        """In x pixels, from cells to (z, y, x) positions."""
        return np.linalg.norm((self.cells["position"][rows] - position) * self.calibration.aspect, axis=-1)

    def drift_at(self, t: np.ndarray) -> np.ndarray:
        return self.drift[(t - self.frames[0]).clip(0, len(self.drift) - 1)]

    def margin(self, rows: np.ndarray) -> np.ndarray:
        """Diameters from each cell to the edge of the field in which cells are found."""
        if not len(rows):
            return np.empty(0)
        every = self.cells["position"][:: len(self.cells) // 50_000 + 1]
        low, high = every.min(axis=0), every.max(axis=0)
        if self.shape:
            # Cells that were found by other means may stop short of the image's edge, but not by much.
            detected = np.isfinite(self.cells["score"][:1000]).any()
            slack = (0 if detected else 2) * self.diameter / self.calibration.aspect
            low, high = np.where(low >= slack, 0, low), np.where(high <= self.shape - slack, self.shape, high)
            high = np.where(np.equal(self.shape, 1), 0, high)
        position = self.cells["position"][rows]
        inside = np.minimum(position - low, high - position) * self.calibration.aspect
        return inside[:, high > low].min(axis=1, initial=1e9) / self.diameter

    def cell_at(self, t: int, position: np.ndarray, within: float | None = None) -> int | None:
        """The row of the cell nearest to a ([z,] y, x) position in frame `t`, if one is within reach."""
        rows = np.flatnonzero((self.cells["t"] == t) & self.present)
        distance = self.distance(rows, np.pad(np.asarray(position, float), (3 - len(position), 0)))
        reach = SAME_CELL * self.diameter if within is None else within
        return int(rows[distance.argmin()]) if len(rows) and distance.min() <= reach else None

    def describe(self, row: int) -> str:
        return f"track {self.cells['track_id'][row]} in frame {self.cells['t'][row]}"

    def number(self) -> None:
        self.cells["track_id"], self.cells["lineage_id"] = renumber(self.cells)

    @contextmanager
    def edit(self, title: str) -> Iterator[None]:
        """Make all changes in the block one undo step, or none if it fails. An inner block joins the outer one."""
        if self._editing:
            yield
            return
        cells, forbidden = self.cells, self.forbidden
        self.cells, self.forbidden, self._editing = copy_cells(cells), set(forbidden), True
        try:
            yield
            self.validate()
            self.number()
        except BaseException:
            self.cells, self.forbidden = cells, forbidden
            raise
        finally:
            self._editing = False
        differs = (_bytes(cells) != _bytes(self.cells[: len(cells)])).any(axis=1)
        changed = np.flatnonzero(differs)
        rows = np.r_[changed, len(cells) : len(self.cells)]
        toggled = np.array(sorted(forbidden ^ self.forbidden), int).reshape(-1, 2)
        if len(rows) or len(toggled):
            self.history.record(Change(title, rows, cells[changed], self.cells[rows], toggled))

    def undo(self) -> Change:
        change = self.history.back()
        self._restore(change, change.before, len(change.before) - len(change.after))
        return change

    def redo(self) -> Change:
        change = self.history.forward()
        self._restore(change, change.after, len(change.after) - len(change.before))
        return change

    def _restore(self, change: Change, records: np.ndarray, growth: int) -> None:
        # A new array, so that a save or a view that holds the old one is not disturbed.
        cells = copy_cells(self.cells, len(self.cells) + growth)
        cells[change.rows[: len(records)]] = records
        self.cells, self.forbidden = cells, self.forbidden ^ {(a, b) for a, b in change.toggled.tolist()}

    def validate(self) -> None:
        """Every link runs forwards in time between two present cells, which also rules out cycles."""
        parent, t, present = self.cells["parent"], self.cells["t"], self.present
        if not np.isfinite(self.cells["position"]).all() or (parent >= len(parent)).any():
            raise EditError("A cell has no valid position or parent.")
        linked = np.flatnonzero(parent >= 0)
        earlier = parent[linked]
        broken = linked[(t[earlier] >= t[linked]) | ~present[linked] | ~present[earlier]]
        if len(broken):
            raise EditError(f"The link to {self.describe(broken[0])} does not come from a cell in an earlier frame.")


def _bytes(cells: np.ndarray) -> np.ndarray:
    return cells.view(np.uint64).reshape(len(cells), cells.itemsize // 8)


def copy_cells(cells: np.ndarray, length: int | None = None) -> np.ndarray:
    """A copy, cut or padded to `length`. NumPy copies records field by field, which is many times slower."""
    copy = np.zeros(len(cells) if length is None else length, cells.dtype)
    _bytes(copy)[: len(cells)] = _bytes(cells)[: len(copy)]
    return copy
