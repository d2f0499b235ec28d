"""The parts of a drawn lineage tree: its key, its names and marks, and values along branches."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.lines import Line2D

MOST_LABELS = 40
FATE_MARKS = {"died": ("x", "×"), "left": (">", "▷"), "lost": ("s", "□"), "unknown": ("o", "○")}


def draw_key(axes: Axes, key: ScalarMappable | dict[str, str], title: str) -> None:
    if isinstance(key, ScalarMappable):
        axes.figure.colorbar(key, ax=axes, label=title)
    elif key:
        marks = [Line2D([], [], color=color) for color in key.values()]
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
        axes.legend(marks, key, title=title, title_fontsize=7, fontsize=7, frameon=False, **place)


def name_branches(axes: Axes, layout: pd.DataFrame, starts: np.ndarray) -> None:
    """Clones on the axis, and tracks at their `starts`, as far as there is room."""
    for track, start in zip(layout.index, starts) if len(layout) <= MOST_LABELS else ():
        axes.annotate(str(track), start, (2, 2), textcoords="offset points", fontsize=6)
    founders = layout[layout["generation"] == 0]
    named = founders if len(founders) <= MOST_LABELS else founders[:0]
    axes.set_yticks(named["lane"], [f"clone {clone}" for clone in named["lineage_id"]], size=6)
    axes.tick_params("y", length=0)
    axes.spines["left"].set_visible(False)


def mark_fates(axes: Axes, ends: np.ndarray, fates: pd.Series) -> str:
    """Returns the key to the marks that were drawn."""
    key = []
    for fate, (marker, symbol) in FATE_MARKS.items():
        if (applies := (fates == fate).to_numpy()).any():
            axes.plot(*ends[applies].T, marker, color="k", markersize=3, fillstyle="none")
            key.append(f"{symbol} {fate}")
    return f"\n{'   '.join(key)}" if key else ""
