"""A colour for each clone, the same in every view."""

from typing import Any

import numpy as np

# Okabe and Ito's, which colour-blind readers can tell apart.
SAFE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#777777")
PALER = 0.5  # of the way to white, for one of two sisters


def hue_of(ids: np.ndarray) -> np.ndarray:
    """Steps of the golden ratio keep any few ids far apart."""
    return np.rint(np.asarray(ids) * 0.618034 % 1 * 63) / 63


def hue_colors(hues: np.ndarray) -> np.ndarray:
    """RGBA, softened so that it shows on dark and light."""
    pure = (np.abs((6 * hues[:, None] + [0, 4, 2]) % 6 - 3) - 1).clip(0, 1)
    return np.c_[0.2 + 0.75 * pure, np.ones(len(hues))]


def id_colors(ids: np.ndarray) -> np.ndarray:
    """RGBA for each id."""
    return hue_colors(hue_of(ids))


def track_colors(clones: np.ndarray, tracks: np.ndarray) -> np.ndarray:
    """Each clone's colour, paler in every other track: sisters are numbered in turn."""
    colors = id_colors(clones)
    return colors + (1 - colors) * PALER * (np.asarray(tracks) % 2 == 0)[:, None]


def safe_key(names: list[Any]) -> dict[Any, str]:
    """A colour for each name, in turn."""
    return {name: SAFE[index % len(SAFE)] for index, name in enumerate(names)}
