"""Colours for a measurement or a class, with their key."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize, to_rgba_array

from ontogeny.figures.colors import id_colors

FATE_COLORS = {"divided": "C0", "died": "C3", "left": "C1", "lost": "C4", "movie ended": "C2", "unknown": "C7"}
# Cut short at both ends, to show on dark and light.
SCALE = ListedColormap(colormaps["plasma"](np.linspace(0.25, 0.92, 64))).with_extremes(bad="0.6")


def value_colors(values: pd.Series) -> tuple[np.ndarray, ScalarMappable | dict[str, str]]:
    """RGBA for a column of `cells_table`, and its key: a colour scale, or a colour for each class."""
    if str(values.name).endswith("_id"):
        return id_colors(values.to_numpy()), {}
    if (
        not pd.api.types.is_numeric_dtype(values)
        or values.dtype == bool
        or (values.name == "generation" and values.max() < 10)
    ):
        key = {
            name: FATE_COLORS.get(name, f"C{index % 10}") for index, name in enumerate(sorted(set(map(str, values))))
        }
        return to_rgba_array([key[str(value)] for value in values]), key
    limits = np.percentile(values.dropna(), [2, 98]) if values.count() else (0, 1)
    scale = ScalarMappable(Normalize(*limits), SCALE)
    return scale.to_rgba(values.to_numpy(float)), scale
