"""`Lineage`: the one owner of cells and links. Layers, trees and tables are views of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ontogeny.calibration import Calibration
from ontogeny.errors import EditError
from ontogeny.history import History
from ontogeny.lineage.cells import PRESENT, as_words, copy_cells, in_three_dimensions, renumber
from ontogeny.lineage.outlines import Outlines
from ontogeny.lineage.run import Kind, Run
from ontogeny.settings import Settings

SAME_CELL = 0.6  # diameters within which a position is taken to be a cell's
SAME_DETECTION = 0.45  # the same, where taking a neighbour for it would change a link
UNMARKED_BORDER = 2  # diameters: masks and points may stop this far short of the image's edge
FIELD_SAMPLE = 50_000  # cells from which the extent of the field is read
NO_EDGE = 1e9  # the margin of a cell in a field that has no extent


class Change(NamedTuple):
    """One undo step. `before` is shorter than `after` by the rows that the step added."""

    title: str
    rows: np.ndarray
    before: np.ndarray
    after: np.ndarray
    toggled: np.ndarray  # (M, 2) links that became forbidden, or stopped being so
    models: tuple[int, int] = (0, 0)  # `model_number` before and after


@dataclass(eq=False)
class Lineage:
    """Detections and their links: the result of `track_cells`.

    Read it with `tracks_table` and `cells_table`, and change it with an `Editor`.

    Attributes
    ----------
    cells : structured ndarray, shape (N,)
        One record per detection. Its row is its `cell_id`, which never changes.
    ndim : int
        2 or 3.
    diameter : float
        Of a typical cell, in x pixels.
    frames : tuple of int
        The first and last frame that were tracked.
    calibration : Calibration
    shape : tuple of int
        (Z, Y, X) of a frame, where there were images.
    drift : ndarray, shape (frames, 3)
        The common motion that the linker allows for, in pixels. No measurement uses it.
    stage : ndarray, shape (frames, 3)
        The motion of the stage, in pixels. Speeds are net of it.
    stride : int
        The step between the frame numbers of a table that skips some, such as 0, 5, 10.
    wells : tuple of str
        The names of the microwells.
    tags : tuple of str
        Each tag that the user has ever given.
    outlines : Outlines
        The cells' pixels. Draw them with `tracked_masks`.
    models : tuple of dict
        Each model that the user taught; `model` is the one in use.
    model_number : int
        Its place in `models`, from 1; 0 for the shipped one.
    request : TrackSettings or None
        What the run was asked for; None for imported tracks.
    run : Run
        What the run worked out.
    movie : str
        The movie's file, where it has one.
    warnings : tuple of str
    extras : DataFrame
        The user's own columns, indexed by `cell_id`.
    forbidden : set of (int, int)
        The links that the user cut.
    history : History
    """

    cells: np.ndarray
    ndim: int
    diameter: float
    frames: tuple[int, int]
    calibration: Calibration = field(default_factory=Calibration)
    shape: tuple[int, ...] = ()
    drift: np.ndarray = field(default_factory=lambda: np.zeros((1, 3)))
    stage: np.ndarray = field(default_factory=lambda: np.zeros((1, 3)))
    stride: int = 1
    wells: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    outlines: Outlines = field(default_factory=Outlines)
    models: tuple[dict[str, np.ndarray], ...] = ()
    model_number: int = 0
    request: Settings | None = None
    run: Run = field(default_factory=Run)
    movie: str = ""
    warnings: tuple[str, ...] = ()
    extras: pd.DataFrame = field(default_factory=pd.DataFrame)
    forbidden: set[tuple[int, int]] = field(default_factory=set)
    history: History[Change] = field(default_factory=History)
    _editing: bool = field(default=False, repr=False)

    @classmethod
    def of_cells(cls, cells: np.ndarray, diameter: float) -> "Lineage":
        """A lineage whose extent in time is that of its cells."""
        times = np.unique(cells["t"])
        frames = (int(times[0]), int(times[-1])) if len(times) else (0, 0)
        stride = int(np.gcd.reduce(np.diff(times))) if len(times) > 3 else 1
        ndim = 3 if cells["position"][:, 0].any() else 2
        return cls(cells, ndim, diameter, frames, stride=stride)

    def __len__(self) -> int:
        return int(self.present.sum())

    @property
    def settings(self) -> Settings | None:
        """The settings as used: the request, with the run's own choices. For reports."""
        if self.request is None:
            return None
        chosen = {
            "diameter": self.diameter,
            "channel": self.run.channel,
            "detector": self.run.detector,
            "wells": bool(self.wells),
        }
        asked = self.request.as_mapping()
        return self.request.from_mapping({"max_gap": self.run.usual_gap} | asked | chosen)

    @property
    def model(self) -> dict[str, np.ndarray] | None:
        """The taught model that found the cells, if one did."""
        return self.models[self.model_number - 1] if self.model_number else None

    def use_model(self, model: dict[str, np.ndarray] | None) -> None:
        """Record the taught model of a run. Earlier ones stay, for undo."""
        if model is None:
            self.model_number = 0
        elif model is not self.model:
            self.models = (*self.models, model)
            self.model_number = len(self.models)

    @property
    def present(self) -> np.ndarray:
        """Which rows of `cells` are cells: neither deleted, nor passed over by the solver."""
        return self.cells["state"] == PRESENT

    @property
    def axes(self) -> list[str]:
        """The letters of the axes of space."""
        return list("zyx"[-self.ndim :])

    @property
    def extent(self) -> tuple[int, ...]:
        """`shape`, or failing that the smallest frame that holds every cell."""
        if self.shape:
            return self.shape
        beyond = [self.diameter / 2 if self.ndim == 3 else 0, self.diameter, self.diameter]
        reach = self.cells["position"].max(axis=0, initial=0) + beyond
        return tuple((reach + 1).astype(int).tolist())

    def copy(self, **changes: Any) -> "Lineage":
        """An independent lineage with the same history, and with `changes` to its attributes."""
        # It can share `cells`, which edits replace and never alter.
        return replace(self, history=self.history.copy(), **changes)

    def children(self, row: int) -> np.ndarray:
        """The rows that follow this one: none, the same cell, or her daughters."""
        return np.flatnonzero(self.cells["parent"] == row)

    def distance(self, rows: np.ndarray | int, position: np.ndarray) -> np.ndarray:
        """From cells to (z, y, x) positions, in x pixels."""
        offset = self.cells["position"][rows] - position
        return np.linalg.norm(offset * self.calibration.aspect, axis=-1)

    def drift_at(self, t: np.ndarray) -> np.ndarray:
        """`drift` (..., 3) in these frames."""
        return self.drift[(t - self.frames[0]).clip(0, len(self.drift) - 1)]

    def stage_at(self, t: np.ndarray) -> np.ndarray:
        """`stage` (..., 3) in these frames."""
        return self.stage[(t - self.frames[0]).clip(0, len(self.stage) - 1)]

    def field_of_view(self) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and highest (z, y, x) at which cells are found, in pixels."""
        sample = self.cells["position"][:: len(self.cells) // FIELD_SAMPLE + 1]
        low = sample.min(axis=0)
        high = sample.max(axis=0)
        if not self.shape:
            return low, high
        # Cells that come this near the image's edge show where their maker stopped looking.
        border = 0 if self.run.kind == Kind.PIXELS else UNMARKED_BORDER
        slack = border * self.diameter / self.calibration.aspect
        low = np.where(low >= slack, 0, low)
        high = np.where(high <= self.shape - slack, self.shape, high)
        return low, np.where(np.equal(self.shape, 1), 0, high)

    def margin(self, rows: np.ndarray) -> np.ndarray:
        """Diameters from each cell to the edge of the `field_of_view`."""
        if not len(rows):
            return np.empty(0)
        low, high = self.field_of_view()
        position = self.cells["position"][rows]
        inside = np.minimum(position - low, high - position) * self.calibration.aspect
        return inside[:, high > low].min(axis=1, initial=NO_EDGE) / self.diameter

    def cell_at(self, t: int, position: np.ndarray, within: float | None = None) -> int | None:
        """Find the cell at a place.

        Parameters
        ----------
        t : int
            The frame.
        position : array-like, shape (2,) or (3,)
            ([z,] y, x) in pixels.
        within : float, optional
            How far away it may be, in pixels. By default 0.6 diameters.

        Returns
        -------
        int or None
            The `cell_id` of the nearest cell, if one is within reach.
        """
        rows = np.flatnonzero((self.cells["t"] == t) & self.present)
        distance = self.distance(rows, in_three_dimensions(position))
        reach = SAME_CELL * self.diameter if within is None else within
        return int(rows[distance.argmin()]) if len(rows) and distance.min() <= reach else None

    def describe(self, row: int) -> str:
        """A cell in words, for messages."""
        return f"track {self.cells['track_id'][row]} in frame {self.cells['t'][row]}"

    def number(self) -> None:
        """Bring the ids of tracks and clones into line with the links."""
        self.cells["track_id"], self.cells["lineage_id"] = renumber(self.cells)

    @contextmanager
    def edit(self, title: str) -> Iterator[None]:
        """Make all changes in the block one undo step, or none if it fails.

        An inner block joins the outer one.
        """
        if self._editing:
            yield
            return
        cells = self.cells
        forbidden = self.forbidden
        model_number = self.model_number
        self.cells = copy_cells(cells)
        self.forbidden = set(forbidden)
        self._editing = True
        try:
            yield
            self.validate()
            self.number()
        except BaseException:
            self.cells = cells
            self.forbidden = forbidden
            self.model_number = model_number
            raise
        finally:
            self._editing = False
        differs = (as_words(cells) != as_words(self.cells[: len(cells)])).any(axis=1)
        changed = np.flatnonzero(differs)
        rows = np.r_[changed, len(cells) : len(self.cells)]
        toggled = np.array(sorted(forbidden ^ self.forbidden), int).reshape(-1, 2)
        models = (model_number, self.model_number)
        if len(rows) or len(toggled) or models[0] != models[1]:
            change = Change(title, rows, cells[changed], self.cells[rows], toggled, models)
            self.history.record(change)

    def undo(self) -> Change:
        """Take back the last edit, and return it. Raises `EditError` if there is none."""
        change = self.history.back()
        self._restore(change, change.before, len(change.before) - len(change.after))
        self.model_number = change.models[0]
        return change

    def redo(self) -> Change:
        """Make the last undone edit again, and return it. Raises `EditError` if there is none."""
        change = self.history.forward()
        self._restore(change, change.after, len(change.after) - len(change.before))
        self.model_number = change.models[1]
        return change

    def _restore(self, change: Change, records: np.ndarray, growth: int) -> None:
        # A new array, so that a save or a view that holds the old one is not disturbed.
        cells = copy_cells(self.cells, len(self.cells) + growth)
        cells[change.rows[: len(records)]] = records
        self.cells = cells
        self.forbidden = self.forbidden ^ {(a, b) for a, b in change.toggled.tolist()}

    def validate(self) -> None:
        """Every link runs forwards in time between two present cells, which rules out cycles."""
        parent = self.cells["parent"]
        if not np.isfinite(self.cells["position"]).all() or (parent >= len(parent)).any():
            raise EditError("A cell has no valid position or parent.")
        t = self.cells["t"]
        present = self.present
        later = np.flatnonzero(parent >= 0)
        earlier = parent[later]
        broken = later[(t[earlier] >= t[later]) | ~present[later] | ~present[earlier]]
        if len(broken):
            raise EditError(
                f"The link to {self.describe(broken[0])} does not come from a cell in an earlier "
                "frame."
            )
