"""Dirt lies still. Where most cells do not, that counts against a doubtful detection."""

import numpy as np
from scipy.spatial import cKDTree

from ontogeny.lineage.model import Lineage

SAME_PLACE = 0.2  # diameters
LONGEST_WAIT = 24  # frames
SHORTEST_MOVIE = 12
MOST_STILL = 0.4  # where a larger share of the detections lie still, the cells themselves do
SURE = 2.5  # a score
MOST_AGAINST = 3.0  # log odds. The detector's surest cells outweigh it, so resting ones stay.


def evidence_of_debris(lineage: Lineage) -> np.ndarray:
    """The log odds against each detection, from 0 to `MOST_AGAINST`."""
    cells = lineage.cells
    first, last = lineage.frames
    if last - first < SHORTEST_MOVIE or not len(cells):
        return np.zeros(len(cells))
    steadied = cells["position"] - lineage.stage_at(cells["t"])
    places = np.c_[cells["t"], steadied * lineage.calibration.aspect / lineage.diameter]
    tree = cKDTree(places, balanced_tree=False)
    wait = min(LONGEST_WAIT, (last - first) // 2)

    def is_there(frames: int) -> np.ndarray:
        later = places + np.array([frames, 0, 0, 0])
        return np.isfinite(tree.query(later, distance_upper_bound=SAME_PLACE)[0])

    ahead, behind = (is_there(way * wait) & is_there(way * (wait // 2)) for way in (1, -1))
    is_still = ahead | behind
    against = MOST_AGAINST * max(0, 1 - is_still.mean() / MOST_STILL) ** 0.5

    def lies_on(others: np.ndarray, reach: float) -> np.ndarray:
        spots = cKDTree(places[others, 1:], balanced_tree=False)
        return np.isfinite(spots.query(places[:, 1:], distance_upper_bound=reach)[0])

    # Dirt may be found only now and then. That shows where no sure cell ever comes.
    is_remote = ~lies_on(cells["score"] > SURE, 1)
    return against * (is_still | lies_on(is_still & is_remote, SAME_PLACE))
