"""A colour for each clone, the same in every view."""

import numpy as np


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
