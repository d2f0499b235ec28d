"""Colours for a measurement or a class, with their key."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize, to_rgba_array

from ontogeny.figures.colors import SAFE, id_colors, safe_key

FATE_COLORS = {
    "divided": "#0072b2",
    "died": "#d55e00",
    "left": "#e69f00",
    "lost": "#cc79a7",
    "movie ended": "#009e73",
    "unknown": "#999999",
    "none": "#999999",
}
# Cut short at both ends, to show on dark and light.
SCALE = ListedColormap(colormaps["plasma"](np.linspace(0.25, 0.92, 64))).with_extremes(bad="0.6")


def value_colors(values: pd.Series) -> tuple[np.ndarray, ScalarMappable | dict[str, str]]:
    """RGBA for a column of `cells_table`, and its key: a scale, or a colour for each class."""
    if str(values.name).endswith("_id"):
        return id_colors(values.to_numpy()), {}
    is_class = not pd.api.types.is_numeric_dtype(values) or values.dtype == bool
    if is_class or (values.name == "generation" and values.max() < len(SAFE)):
        names = [str(value) or "none" for value in values]
        key = safe_key(sorted(set(names)))
        key |= {name: color for name, color in FATE_COLORS.items() if name in key}
        return to_rgba_array([key[name] for name in names]), key
    limits = np.percentile(values.dropna(), [2, 98]) if values.count() else (0, 1)
    scale = ScalarMappable(Normalize(*limits), SCALE)
    return scale.to_rgba(values.to_numpy(float)), scale
