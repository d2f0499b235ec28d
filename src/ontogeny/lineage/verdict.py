"""Whether a tracking run can be trusted, and if not, why."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ontogeny.lineage.doubt import estimated_errors
from ontogeny.lineage.model import Lineage
from ontogeny.lineage.run import Kind

LEAST_RECOGNITION = 0.75  # the network's mean probability of the cells that were kept
MOST_ERRORS = 0.04  # estimated, per detection
FEWEST_ERRORS = 10  # so few are soon corrected, however small the movie
TEACH = "Correct a few frames and press Teach, or run `ontogeny learn`."


class TrackVerdict(NamedTuple):
    """What `judge_lineage` says.

    Attributes
    ----------
    label : {"reliable", "uncertain", "no-cells"}
    reason : str
    estimated_errors : int
        The wrong or missing links that are expected to remain.
    """

    label: str
    reason: str
    estimated_errors: int


def judge_lineage(lineage: Lineage) -> TrackVerdict:
    """Say whether a lineage can be trusted.

    Parameters
    ----------
    lineage : Lineage

    Returns
    -------
    TrackVerdict
    """
    if not len(lineage):
        advice = "Check the channel and the diameter, or click some examples."
        return TrackVerdict("no-cells", f"No cells were found. {advice}", 0)
    errors = estimated_errors(lineage)
    cells = lineage.cells[lineage.present]
    sureness = np.where(cells["pinned"] | cells["checked"], 1, expit(cells["score"])).mean()
    from_pixels = lineage.run.kind == Kind.PIXELS
    if from_pixels and sureness < LEAST_RECOGNITION:
        return TrackVerdict("uncertain", f"These cells were not recognised. {TEACH}", errors)
    share = f"About {errors / len(lineage):.1%} of the links may be wrong."
    if errors > max(MOST_ERRORS * len(lineage), FEWEST_ERRORS):
        cause = TEACH if from_pixels else "Cells may be missing, or move too far between frames."
        return TrackVerdict("uncertain", f"{share} {cause}", errors)
    return TrackVerdict("reliable", share, errors)
