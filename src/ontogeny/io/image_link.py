"""A project's reference to its images, which notices when they have moved or changed."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ontogeny.errors import InputError
from ontogeny.io.files import PathLike
from ontogeny.io.images import open_images
from ontogeny.stack import Stack


class ImageLink(NamedTuple):
    """Where a project's images are, and how they were read."""

    path: str
    axes: str
    shape: tuple[int, ...]
    position: int | None = None
    fingerprint: str = ""
    calibration: tuple[dict[str, float], str, str] = ({}, "pixel", "frame")  # as used: the user may have set it

    @classmethod
    def to(cls, stack: Stack | None) -> "ImageLink | None":
        if stack is None or not stack.source:
            return None
        calibration = dict(stack.spacing), stack.unit, stack.time_unit
        return cls(stack.source, stack.axes, tuple(stack.data.shape), stack.position, _fingerprint(stack), calibration)

    def open(self, moved_to: PathLike | None = None) -> Stack:
        stack = open_images(moved_to or self.path, position=self.position)
        name, (spacing, unit, time_unit) = Path(stack.source).name, self.calibration
        if tuple(stack.data.shape) != self.shape:
            raise InputError(f"{name} has shape {stack.data.shape}; the project's images had {self.shape}.")
        stack = stack.with_axes(self.axes)
        if self.fingerprint not in ("", _fingerprint(stack)):
            raise InputError(f"{name} is not what it was when the project was made.")
        return (
            stack
            if unit == "pixel" and time_unit == "frame"
            else replace(stack, spacing=spacing, unit=unit, time_unit=time_unit)
        )


def _fingerprint(stack: Stack) -> str:
    """Of a few frames' pixels, and of a folder's file names: enough to notice other images, or another order."""
    digest = hashlib.sha1(repr(stack.names if Path(stack.source).is_dir() and stack.position is None else ()).encode())
    for index in sorted({0, len(stack) // 2, len(stack) - 1}):
        digest.update(stack.frame(index)[:, :, ::4, ::4].astype("<f4").tobytes())
    return digest.hexdigest()
