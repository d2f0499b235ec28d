"""The settings of the tracking job."""

from dataclasses import dataclass

from ontogeny.errors import InputError
from ontogeny.settings import Settings, setting

# Each detector's name, and the module in detection/ whose `make_detector` gives it.
DETECTORS = {"auto": "learned"}
RETIRED = ("blobs", "bright-centre", "dark-centre", "example")  # as saved files may name them
LINKING = ("method", "max_step", "max_gap", "time_limit")  # all that `link_again` can change


@dataclass(frozen=True)
class TrackSettings(Settings):
    """What a tracking run is asked for. None leaves the choice to the run.

    Lengths are in x pixels, or in a table's own units. The fields are described under Settings, in
    the manual.
    """

    diameter: float | None = setting(
        None, "Width of a typical cell or nucleus, in pixels.", float, low=1e-6
    )
    channel: int | None = setting(None, "The channel in which cells are found, from 0.", int)
    method: str = setting(
        "auto",
        "auto fits itself to the movie; paper follows Jachowski and Ranganath.",
        choices=("auto", "paper"),
    )
    detector: str = setting(
        "auto", "What finds the cells: auto is the network.", choices=tuple(DETECTORS)
    )
    frames: tuple[int, ...] | None = setting(None, "First and last frame to track.", int, many=True)
    region: tuple[float, ...] | None = setting(
        None, "Top, left, bottom and right, in pixels.", float, many=True
    )
    wells: bool | None = setting(
        None, "Split the field into microwells, and track each alone.", bool
    )
    drift: bool = setting(True, "Allow for movement of the stage.", bool)
    max_step: float | None = setting(
        None, "Furthest that a cell moves between frames, in pixels.", float, low=1e-6
    )
    max_gap: int | None = setting(
        None, "Most frames in a row in which a cell may go undetected.", int, high=20
    )
    time_limit: float = setting(
        120.0, "Seconds for the exact solver; what is left is then rounded.", float
    )

    def __post_init__(self) -> None:
        if self.detector in RETIRED:
            object.__setattr__(self, "detector", "auto")
        super().__post_init__()
        if self.frames is not None and (len(self.frames) != 2 or self.frames[0] > self.frames[1]):
            raise InputError("The setting 'frames' is the first and the last frame, such as 0, 20.")
        box = self.region
        if box is not None and (len(box) != 4 or box[0] >= box[2] or box[1] >= box[3]):
            raise InputError(
                "The setting 'region' is top, left, bottom and right, such as 0, 0, 200, 300."
            )
