"""What an ordering run works from: the request, its method's stages, and its own choices."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from ontogeny.ordering.prepare.thumbnails import Polygon, Thumbnail
from ontogeny.ordering.prepare.tiles import Tiles
from ontogeny.ordering.settings import OrderSettings
from ontogeny.progress import Progress


@dataclass(frozen=True)
class Choices:
    """The value that a run took for each setting that can be left open."""

    align_channels: tuple[int, ...]
    order_channels: tuple[int, ...]
    outline_channels: tuple[int, ...]
    brightfield_channels: tuple[int, ...]
    equalise_channels: tuple[int, ...]
    size: str  # signal or nuisance
    brightness: str
    centre: bool
    blur: tuple[float, ...]
    weights: tuple[float, ...]
    kernel_scale: float
    shortest_path: bool

    def obeying(self, request: OrderSettings) -> "Choices":
        """These choices, except where the user has made one."""
        asked = {field.name: getattr(request, field.name) for field in fields(self)}
        given = {name: value for name, value in asked.items() if value not in (None, "auto")}
        return replace(self, **given)

    def as_settings(self, request: OrderSettings) -> OrderSettings:
        return replace(request, **asdict(self))


class Stages(NamedTuple):
    """One method. See `stages_for`."""

    thumbnail: Callable[[np.ndarray, Polygon | None], Thumbnail]
    choose: Callable[[Sequence[Thumbnail], OrderSettings], Choices]
    prepare: Callable[[Sequence[Thumbnail], Choices, Progress], Tiles]
    kernel: Callable[[np.ndarray, float], np.ndarray]  # weights from distances, at a scale
    embed: Callable[[np.ndarray, np.ndarray | None], tuple[np.ndarray, np.ndarray]]
    angle_reach: float  # the kernel's scale for angles, over that for the order
    normalises: bool  # its tiles have lost their size and brightness, which can be put back
    is_robust: bool  # it sets outliers aside, refines centres, and tries other orders


class Plan(NamedTuple):
    request: OrderSettings
    stages: Stages
    choices: Choices

    def choosing(self, **choices: Any) -> "Plan":
        return self._replace(choices=replace(self.choices, **choices))

    def kernel(self, distances: np.ndarray, widen: float = 1.0) -> np.ndarray:
        return self.stages.kernel(distances, self.choices.kernel_scale * widen)

    def prepare(self, thumbnails: Sequence[Thumbnail], progress: Progress) -> Tiles:
        return self.stages.prepare(thumbnails, self.choices, progress)
