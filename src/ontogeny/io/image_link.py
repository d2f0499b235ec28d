"""A project's reference to its images, which notices when they have moved or changed."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ontogeny.calibration import Calibration, calibrated
from ontogeny.errors import InputError
from ontogeny.io.files import PathLike
from ontogeny.io.images import open_images
from ontogeny.ordering.prepare.slides import with_cuts
from ontogeny.stack import Cut, Stack


class ImageLink(NamedTuple):
    """Where a project's images are, and how they were read. Make one with `ImageLink.to`.

    Attributes
    ----------
    path : str
        The file, folder or pattern.
    axes : str
    shape : tuple of int
    position : int or None
        Which of the file's stage positions.
    fingerprint : str
        A hash of a few frames.
    calibration : tuple
        The spacing, unit and time unit as they were used; the user may have set them.
    channels, colors : tuple of str
        Their names and colours; likewise.
    cuts : tuple
        Where the specimens lie, in images that hold several.
    """

    path: str
    axes: str
    shape: tuple[int, ...]
    position: int | None = None
    fingerprint: str = ""
    calibration: tuple[dict[str, float], str, str] = ({}, "pixel", "frame")
    channels: Sequence[str] = ()
    cuts: Sequence[Cut] = ()
    colors: Sequence[str] = ()

    @classmethod
    def to(cls, stack: Stack | None) -> "ImageLink | None":
        """The link to a stack that was opened from files; None for one in memory."""
        if stack is None or not stack.source:
            return None
        whole = stack.uncut or stack
        shape = tuple(whole.data.shape)
        link = cls(stack.source, whole.axes, shape, stack.position, _fingerprint(whole))
        link = link._replace(channels=stack.channels, colors=stack.colors, cuts=stack.cuts)
        return link.calibrated_as(stack)

    def calibrated_as(self, stack: Stack) -> "ImageLink":
        """This link with the calibration of `stack`."""
        return self._replace(calibration=(dict(stack.spacing), stack.unit, stack.time_unit))

    def open(self, moved_to: PathLike | None = None) -> Stack:
        """Open the images, where they were or at `moved_to`. Other images are refused."""
        stack = open_images(moved_to or self.path, position=self.position)
        if tuple(stack.data.shape) != self.shape and stack.palette_indices is not None:
            stack = stack.palette_indices()  # they are masks
        name = Path(stack.source).name
        if tuple(stack.data.shape) != self.shape:
            raise InputError(
                f"{name} has shape {stack.data.shape}; the project's images had {self.shape}."
            )
        stack = stack.with_axes(self.axes)
        if self.fingerprint not in ("", _fingerprint(stack)):
            raise InputError(f"{name} is not what it was when the project was made.")
        stack = self._calibrate(replace(stack, channels=tuple(self.channels) or stack.channels))
        stack = replace(stack, colors=tuple(self.colors) or stack.colors)
        cuts = tuple(Cut(*cut) for cut in self.cuts)
        return with_cuts(stack, cuts) if cuts else stack

    def _calibrate(self, stack: Stack) -> Stack:
        spacing, unit, time_unit = self.calibration
        saved = Calibration.of(replace(stack, spacing=spacing))
        calibration = Calibration.of(stack)
        if unit != "pixel":
            calibration = replace(calibration, spacing=saved.spacing, unit=unit)
        if time_unit != "frame" and "T" in spacing:
            calibration = calibration.with_interval(saved.interval, time_unit)
        return calibrated(stack, calibration)


def _fingerprint(stack: Stack) -> str:
    """Of a few frames, and a folder's file names: enough to notice other images, or their order."""
    is_folder = Path(stack.source).is_dir() and stack.position is None
    digest = hashlib.sha1(repr(stack.names if is_folder else ()).encode())
    for index in sorted({0, len(stack) // 2, len(stack) - 1}):
        digest.update(stack.frame(index)[:, :, ::4, ::4].astype("<f4").tobytes())
    return digest.hexdigest()
