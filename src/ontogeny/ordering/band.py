"""Where and how intensity is measured on registered snapshots."""

from dataclasses import dataclass

import numpy as np

from ontogeny.errors import InputError

PATHS = ("rim", "length", "line")


@dataclass(frozen=True)
class Band:
    """An ordering keeps one, as `corrections.band`. Change it with `Ordering.with_band`.

    Attributes
    ----------
    path : {"rim", "length", "line"}
        Around each specimen; along its level axis, in % of its length; or along `line`.
    depth : float
        The band's thickness, as a share of the specimen's radius, or for "length" of its height.
    line : tuple of (float, float)
        (y, x) corners, in pixels of the registered images.
    line_width : float
        In pixels.
    subtract_background : bool
        Take off each image's median outside the specimen.
    normalise_to : int or None
        Divide by this channel's mean in the band.
    stages : int
        How many equal parts of the order the figures show.
    """

    path: str = "rim"
    depth: float = 0.2
    line: tuple[tuple[float, float], ...] = ()
    line_width: float = 5.0
    subtract_background: bool = False
    normalise_to: int | None = None
    stages: int = 4

    def __post_init__(self) -> None:
        corners = np.asarray(self.line, float)
        is_line = corners.ndim == 2 and corners.shape[1] == 2 and np.ptp(corners, axis=0).any()
        if not is_line and (self.path == "line" or corners.size):
            raise InputError("A line needs at least two different (y, x) corners.")
        if self.path not in PATHS:
            raise InputError(f"A band's path is one of {', '.join(PATHS)}, not {self.path!r}.")
        if not (0 < self.depth < 1 and self.line_width >= 0 and self.stages >= 1):
            raise InputError("A band needs a depth between 0 and 1, a width, and at least 1 stage.")
        object.__setattr__(self, "line", tuple(map(tuple, corners.tolist())))

    def position_label(self, unit: str) -> str:
        """For an axis. `unit` is the images' own."""
        return {
            "rim": "degrees around the rim, from the bottom",
            "length": "% of length, from the left",
            "line": f"distance along the line ({unit})",
        }[self.path]

    def intensity_label(self, channels: tuple[str, ...]) -> str:
        """For an axis. `channels` are the images' names for them."""
        if self.normalise_to is not None:
            return f"intensity relative to {channels[self.normalise_to]}"
        above = " above background" if self.subtract_background else ""
        return f"intensity{above} (camera units)"
