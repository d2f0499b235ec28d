"""What a tracking run worked out, as opposed to what it was asked for."""

from dataclasses import dataclass
from enum import StrEnum

# Cells in images hide behind their neighbours for several frames. A table is seldom so patchy.
GAP_IN_IMAGES = 6
GAP_IN_TABLE = 2


class Kind(StrEnum):
    """Where the cells came from."""

    PIXELS = "pixels"  # a detector found them, so some may be false
    MASKS = "masks"
    POINTS = "points"


@dataclass(frozen=True)
class Run:
    """With the lineage's `diameter` and `wells`, this is all that a run chose."""

    kind: Kind = Kind.POINTS
    channel: int = 0
    detector: str = "auto"
    first_mask: int = 0  # the frame of the movie at which the user's masks begin
    movie_length: int = 0  # frames, tracked or not; 0 where there were no images

    @property
    def usual_gap(self) -> int:
        """The most frames in a row in which a cell may go undetected, unless the user says."""
        return GAP_IN_TABLE if self.kind == Kind.POINTS else GAP_IN_IMAGES
