"""How often cells divide, go undetected, enter and leave, in this movie."""

from typing import NamedTuple

import numpy as np

from ontogeny.tracking.linking.context import Context
from ontogeny.tracking.linking.scene import Scene

EDGE = 0.6  # diameters: cells this near the edge of the field come and go freely, at least
WIDEST_EDGE = 2.0
FEWEST_CROSSINGS = 10  # beyond twice what chance gives, to tell the edge's width by
MEDIAN_MARGIN = 0.48  # of that width, among the cells that cross
INLAND = 0.1  # nearness to the edge, below which a start or an end is not explained by it
# The first rates count as much as this many observed cells: in all, and at the edge.
PRIOR_CELLS = 200
PRIOR_EDGE_CELLS = 5
# Of the starts in a provisional solution, missed links cause about this rate; but never all.
BY_MISTAKE = 0.02
UNEXPLAINED = 0.2
BY_CHANCE = 0.15  # divisions that each inland start suggests
RAREST = 1e-3  # of the rate of the divisions found
GAPS_BY_CHANCE = 0.5  # that each inland start or end suggests
RAREST_GAPS = 0.1
AT_A_REAL_EDGE = 3  # entries there crowd into a narrow strip. Only outlines show that strip.


class Rates(NamedTuple):
    """Per cell and frame."""

    divide: float = 0.01
    miss: float = 0.004  # of going undetected for a while
    enter: float = 0.003
    leave: float = 0.003
    cross: float = 0.1  # of entering or leaving, at the edge
    edge: float = EDGE  # its width
    typical_move: float = 0.0  # log weight, against which a doubtful detection is judged


def fit_rates(scene: Scene, context: Context, present: np.ndarray, prior: Rates) -> Rates:
    starts = present & (context.parent < 0) & (scene.t > scene.t.min())
    ends = present & (context.children == 0) & (scene.t < scene.t.max())
    width = _edge_width(scene.margin[present], (starts | ends)[present])
    edge = _nearness_to_edge(scene.margin, width)
    gaps = (context.before >= 0) & (scene.t - scene.t[context.before] > 1)
    inland_cells = (present * (1 - edge)).sum()
    crossings = ((starts * edge).sum() + (ends * edge).sum()) / 2

    def rate(events: float, cells: float, guess: float, weight: float = PRIOR_CELLS) -> float:
        return (events + guess * weight) / (cells + weight)

    # Where cells often appear from nowhere, some do so beside another, and look like daughters.
    divisions = (context.children > 1).sum()
    beyond_chance = max(1 - BY_CHANCE * (starts & (edge < INLAND)).sum() / (divisions + 1), RAREST)
    # So too, some end near the start of another, and look like one that was missed.
    loose = ((starts | ends) & (edge < INLAND)).sum()
    true_gaps = max(1 - GAPS_BY_CHANCE * loose / (gaps.sum() + 1), RAREST_GAPS)
    return prior._replace(
        edge=width,
        divide=beyond_chance * rate(divisions, present.sum(), prior.divide),
        miss=true_gaps * rate(gaps.sum(), inland_cells, prior.miss),
        enter=rate((starts & (edge < INLAND)).sum(), inland_cells, prior.enter),
        leave=rate((ends & (edge < INLAND)).sum(), inland_cells, prior.leave),
        cross=rate(crossings, (present * edge).sum(), prior.cross, PRIOR_EDGE_CELLS),
    )


def _nearness_to_edge(margin: np.ndarray, width: float) -> np.ndarray:
    """1 at the edge of the field, falling to 0."""
    return np.exp(-np.square(margin.clip(0) / width))


def _edge_width(margin: np.ndarray, is_loose: np.ndarray) -> float:
    """People and programs often leave out the cells near the edge, so tracks stop short of it."""
    is_near = margin < WIDEST_EDGE
    by_chance = is_near.sum() * is_loose[~is_near].sum() / max((~is_near).sum(), 1)
    crossings = margin[is_near & is_loose]
    if len(crossings) < FEWEST_CROSSINGS + 2 * by_chance:
        return EDGE
    return max(EDGE, float(np.median(crossings)) / MEDIAN_MARGIN)


def entering_and_leaving(scene: Scene, rates: Rates) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's log weights. They are 0 in the first frame, and in the last."""
    edge = _nearness_to_edge(scene.margin, rates.edge)
    unexplained = max(UNEXPLAINED, rates.enter / (rates.enter + BY_MISTAKE))
    crowding = 1 if scene.bodies is None else AT_A_REAL_EDGE
    enter = rates.enter * unexplained + crowding * rates.cross * edge
    leave = rates.leave + rates.cross * edge
    # A move's weight is a density in space, so an entry's is spread over the area of one cell.
    to_third_neighbour = np.minimum(scene.neighbours.distance[:, 2], 5)
    area_per_cell = np.maximum(np.pi * to_third_neighbour**scene.ndim / 3, 1)
    enter = np.log(enter / area_per_cell)
    leave = np.log(leave)
    return enter * (scene.t > scene.frames[0]), leave * (scene.t < scene.frames[1])
