"""Tell a cell that died from one that was lost."""

import numpy as np
from scipy.spatial import cKDTree

from ontogeny.lineage.cells import UNUSED
from ontogeny.lineage.model import Lineage

LOOK_BACK = 10  # detections
SHORTEST_LIFE = 4
DWINDLED = 0.55  # of the area, or of the total brightness, that it had
SCATTER = 0.7  # diameters within which a cell's pieces lie
INLAND = 0.8  # diameters from the edge, where a cell shrinks only by going out of view


def seem_to_die(lineage: Lineage, ends: np.ndarray) -> np.ndarray:
    """Whether each of these last detections has shrunk or faded of late, or then breaks up."""
    cells = lineage.cells
    parent = cells["parent"]
    track = cells["track_id"]
    past = [ends]
    for _ in range(LOOK_BACK):
        rows = past[-1]
        goes_on = (parent[rows] >= 0) & (track[parent[rows]] == track[rows])
        past.append(np.where(goes_on, parent[rows], rows))
    log_area, log_brightness = np.moveaxis(cells["appearance"][np.array(past), :2], -1, 0)
    dwindled = np.zeros(len(ends), bool)
    for amount in (log_area, log_area + log_brightness):
        dwindled |= amount[0] < np.percentile(amount, 70, axis=0) + np.log(DWINDLED)
    has_lived = past[SHORTEST_LIFE - 1] != past[SHORTEST_LIFE - 2]
    return (dwindled | _break_up(lineage, ends)) & has_lived & (lineage.margin(ends) > INLAND)


def _break_up(lineage: Lineage, ends: np.ndarray) -> np.ndarray:
    """Whether the next frame has several detections there that were taken for no cell."""

    def places(rows: np.ndarray, later: int) -> np.ndarray:
        position = lineage.cells["position"][rows] * lineage.calibration.aspect
        return np.c_[lineage.cells["t"][rows] + later, position / lineage.diameter]

    pieces = cKDTree(places(np.flatnonzero(lineage.cells["state"] == UNUSED), 0))
    return pieces.query_ball_point(places(ends, lineage.stride), SCATTER, return_length=True) > 1
