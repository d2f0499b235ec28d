"""How many links of a lineage are likely to be wrong. The rates were fitted to the benchmarks."""

import numpy as np
from scipy.special import expit

from ontogeny.lineage.cells import child_counts
from ontogeny.lineage.model import Lineage

EDGE = 1.2  # diameters from the edge of the field within which cells come and go, half in view
FALSE_CELLS = 1.3  # times the square of the network's doubt: well-linked ones are mostly true
DIVISION_POWER = 0.5  # of its doubt: real divisions are wrong more often than simulated ones
# The wrong links, false or missed, for each:
PER_WRONG_LINK = 3.0  # it displaces a true one, and often its rival
PER_LOOSE_END = 0.5  # start or end, away from the edge
PER_GAP = 2.5  # among outlines: where cells go missing, others are never found
PER_CELL = 2e-4  # however sure


def inland(lineage: Lineage, rows: np.ndarray) -> np.ndarray:
    """0 at the edge of the field, rising to 1."""
    return 1 - np.exp(-np.square(lineage.margin(rows).clip(0) / EDGE))


def chance_of_no_cell(cells: np.ndarray) -> np.ndarray:
    """That each detection is false. It is 0 where the user gave it, or vouches for it."""
    chance = np.minimum(FALSE_CELLS * np.square(expit(-cells["score"])), 1)
    return np.where(cells["pinned"] | cells["checked"], 0, chance)


def link_confidence(cells: np.ndarray) -> np.ndarray:
    """That each way in is right, and that both its ends are cells."""
    parent = cells["parent"]
    is_daughter = (parent >= 0) & (child_counts(parent)[parent] > 1)
    doubt = (1 - cells["confidence"]).clip(0) ** np.where(is_daughter, DIVISION_POWER, 1)
    false = np.r_[chance_of_no_cell(cells), 0]
    return (1 - doubt) * (1 - np.maximum(false[:-1], false[parent]))


def division_confidence(cells: np.ndarray) -> np.ndarray:
    """That each cell's way out is right, if that is a division, and its daughters are cells."""
    false_daughter = np.zeros(len(cells) + 1)  # the last is for the parent -1
    np.maximum.at(false_daughter, cells["parent"], chance_of_no_cell(cells))
    doubt = (1 - cells["end_confidence"]).clip(0) ** DIVISION_POWER
    return (1 - doubt) * (1 - false_daughter[:-1])


def estimated_errors(lineage: Lineage) -> int:
    """Of links. What the user has settled counts as right."""
    cells = lineage.cells
    t = cells["t"]
    parent = cells["parent"]
    is_open = ~(cells["reviewed"] | cells["checked"])
    spans_a_gap = (t - t[parent] > lineage.stride) & (cells["outline"] > 0)
    if_linked = PER_WRONG_LINK * (1 - cells["confidence"]) + PER_GAP * spans_a_gap + PER_CELL
    way_in = np.where(parent >= 0, if_linked, PER_LOOSE_END * (t > lineage.frames[0]))
    ends = (child_counts(parent) == 0) & (t < lineage.frames[1]) & ~cells["closed"]
    errors = way_in * ~cells["link_fixed"] + PER_LOOSE_END * ends + chance_of_no_cell(cells)
    rows = np.flatnonzero(lineage.present & is_open)
    return round(float(inland(lineage, rows) @ errors[rows]))
