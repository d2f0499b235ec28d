"""How pixels and frames become lengths and times."""

from dataclasses import dataclass, replace

import numpy as np

from ontogeny.errors import InputError
from ontogeny.stack import Stack


@dataclass(frozen=True)
class Calibration:
    """A position in `unit` is ``origin + spacing * pixels``."""

    spacing: tuple[float, float, float] = (1.0, 1.0, 1.0)  # z, y, x
    unit: str = "pixel"
    interval: float = 1.0
    time_unit: str = "frame"
    timestamps: tuple[float, ...] = ()  # one per frame from frame 0; they outrank `interval`
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)  # z, y, x of the first pixel

    @classmethod
    def of(cls, stack: Stack) -> "Calibration":
        """A stack's calibration. An axis with no step of its own has that of X."""
        pixel = stack.spacing.get("X", 1.0)
        z, y, x = (float(stack.spacing.get(axis, pixel)) for axis in "ZYX")
        interval = float(stack.spacing.get("T", typical_step(stack.timestamps)))
        return cls((z, y, x), stack.unit, interval, stack.time_unit, stack.timestamps)

    @property
    def aspect(self) -> np.ndarray:
        """Each axis's step (z, y, x), in x pixels."""
        return np.array(self.spacing) / self.spacing[2]

    def time(self, t: np.ndarray) -> np.ndarray:
        """The times of frames, in `time_unit`."""
        if self.timestamps:
            return np.interp(t, np.arange(len(self.timestamps)), self.timestamps)
        return t * self.interval

    def position(self, pixels: np.ndarray) -> np.ndarray:
        """Positions (..., 3) in `unit`."""
        return pixels * self.spacing + self.origin

    def with_interval(self, interval: float, time_unit: str) -> "Calibration":
        """Another interval between frames. It replaces a recorded clock; skipped frames stay."""
        if (interval, time_unit) == (self.interval, self.time_unit):
            return self
        ticks = np.divide(self.timestamps, self.interval)
        counts_frames = np.allclose(ticks, ticks.round())
        timestamps = tuple((ticks * interval).tolist()) if counts_frames else ()
        return replace(self, interval=interval, time_unit=time_unit, timestamps=timestamps)

    def following(self, before: "Calibration", after: "Calibration") -> "Calibration":
        """This one, with the lengths and the times that changed from `before` to `after`."""
        changed = self
        if (after.spacing, after.unit) != (before.spacing, before.unit):
            changed = replace(changed, spacing=after.spacing, unit=after.unit)
        clock = {name: getattr(after, name) for name in ("interval", "time_unit", "timestamps")}
        return changed if replace(before, **clock) == before else replace(changed, **clock)

    def with_steps(
        self, pixel: float | None, depth: float | None, minutes: float | None
    ) -> "Calibration":
        """The pixel size and slice step in µm, and the frame interval, where a user gives them."""
        changed = self
        if pixel is not None:  # the other steps keep their proportion to it
            z, y, _ = (self.aspect * pixel).tolist()
            changed = replace(changed, spacing=(z, y, pixel), unit="µm")
        if depth is not None:
            if changed.unit != "µm":
                raise InputError("Give the pixel size too, as the step between slices is in µm.")
            changed = replace(changed, spacing=(depth, *changed.spacing[1:]))
        return changed if minutes is None else changed.with_interval(minutes, "min")


def calibrated(stack: Stack, calibration: Calibration) -> Stack:
    """The same images with another calibration."""
    before = Calibration.of(stack)
    if calibration == before:
        return stack
    spacing = dict(stack.spacing)
    if (calibration.spacing, calibration.unit) != (before.spacing, before.unit):
        steps = zip("ZYX", calibration.spacing)
        spacing |= {axis: step for axis, step in steps if axis != "Z" or "Z" in stack.axes}
    if (calibration.interval, calibration.time_unit) != (before.interval, before.time_unit):
        spacing["T"] = calibration.interval
    zoom = calibration.spacing[2] / before.spacing[2]
    return replace(
        stack,
        spacing=spacing,
        unit=calibration.unit,
        time_unit=calibration.time_unit,
        timestamps=calibration.timestamps,
        pixel_sizes=tuple(zoom * size for size in stack.pixel_sizes),
    )


def typical_step(timestamps: tuple[float, ...]) -> float:
    """The usual time between frames: the lower median, which a pause does not lengthen."""
    if len(timestamps) < 2:
        return 1.0
    return float(np.percentile(np.diff(timestamps), 50, method="lower"))
