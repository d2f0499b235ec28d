"""From tiles to what registration and ordering compare."""

import numpy as np

from ontogeny.ordering.plan import Choices, Plan
from ontogeny.ordering.prepare.tiles import Tiles
from ontogeny.ordering.register.polar import describe


def as_compared(tiles: Tiles, plan: Plan) -> Tiles:
    """With their brightness, where that is signal."""
    is_signal = plan.stages.normalises and plan.choices.brightness == "signal"
    return tiles.with_brightness() if is_signal else tiles


def alignment_planes(tiles: Tiles, choices: Choices) -> np.ndarray:
    """(N, P, S, S): z-stacks are registered on their maximum projections."""
    volumes = tiles.of_channels(choices.align_channels)
    return volumes.max(axis=2) if volumes.shape[2] > 1 else volumes[:, :, 0]


def orders_on_same_planes(tiles: Tiles, choices: Choices) -> bool:
    is_flat = tiles.planes.shape[2] == 1
    return is_flat and set(choices.align_channels) == set(choices.order_channels)


def order_descriptors(tiles: Tiles, choices: Choices, offsets: np.ndarray | None) -> np.ndarray:
    """Of every slice of every ordering channel."""
    volumes = tiles.of_channels(choices.order_channels)
    return describe(volumes.reshape(len(volumes), -1, *volumes.shape[3:]), offsets)
