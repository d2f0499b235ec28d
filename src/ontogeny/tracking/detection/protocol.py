"""What a detector is. The user's masks and points are detectors too."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from ontogeny.lineage.outlines import Outlines, gathered
from ontogeny.stack import Stack
from ontogeny.tracking.settings import TrackSettings


class Task(NamedTuple):
    """All that a detector is made from."""

    movie: Stack
    channel: int
    frames: range
    request: TrackSettings
    clicks: np.ndarray  # rows of (t, z, y, x, is a cell); there may be none
    model: dict[str, np.ndarray] | None = None  # one that the user taught


class Sighting(NamedTuple):
    """What a detector saw in one frame."""

    cells: np.ndarray  # from `new_cells`
    evidence: Any = None  # whatever else its own `settle` needs
    outlines: Outlines = Outlines()  # which the cells' field `outline` counts into


class Detections(NamedTuple):
    cells: np.ndarray
    diameter: float  # of a typical cell, in x pixels
    outlines: Outlines = Outlines()


class Detector(Protocol):
    """Subclass this, or give an object the same four members."""

    name: str  # as the setting `detector` spells it
    diameter: float  # in x pixels, as far as is known before the movie is read

    def find(self, volume: np.ndarray, t: int) -> Sighting:
        """Look at one (Z, Y, X) frame. Several threads call this at once."""
        ...

    def settle(self, sightings: Sequence[Sighting]) -> Detections:
        """Decide on the cells, with consecutive frames in view. By default, all stay."""
        cells, outlines = gathered(
            [sighting.cells for sighting in sightings],
            [sighting.outlines for sighting in sightings],
        )
        return Detections(cells, self.diameter, outlines)
