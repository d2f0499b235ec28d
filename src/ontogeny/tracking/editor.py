"""Edits that feed back: after each one, the links around it are solved again."""

from functools import cached_property

import numpy as np

from ontogeny.lineage.cells import PRESENT, copy_cells
from ontogeny.lineage.edits import Edits
from ontogeny.lineage.model import Lineage
from ontogeny.tracking.linking.protocol import Scorer
from ontogeny.tracking.relink import max_gap_of, max_step_of, relink_near, scorer_of


class Editor(Edits):
    """Correct a lineage in place. An edit and the links that follow from it are one undo step.

    Cells are given by `cell_id`, and positions as ([z,] y, x) in pixels. An edit that is impossible
    raises `EditError`, and changes nothing.

    Parameters
    ----------
    lineage : Lineage

    Examples
    --------
    >>> import pandas as pd
    >>> from ontogeny import track_cells
    >>> points = pd.DataFrame({"t": [0, 1, 2], "y": [10, 11, 12], "x": [30, 30, 31]})
    >>> lineage = track_cells(points=points, diameter=8)
    >>> Editor(lineage).unlink(2)
    >>> lineage.cells["track_id"].tolist()
    [1, 1, 2]
    >>> lineage.undo().title
    'Unlink'
    """

    @cached_property
    def _scorer(self) -> Scorer | None:
        return scorer_of(self.lineage)

    def _settle(self, rows: list[int]) -> None:
        if rows and self._scorer is not None:
            relink_near(self.lineage, rows, self._scorer)

    def _rate(self, row: int) -> None:
        """A confirmed link settles the doubt of its rivals."""
        if self._scorer is None:
            return
        cells = self.lineage.cells
        trial = self.lineage.copy(cells=copy_cells(cells))
        relink_near(trial, [row], self._scorer)
        same_link = trial.cells["parent"] == cells["parent"]
        for field in ("confidence", "end_confidence"):
            np.copyto(cells[field], trial.cells[field], where=same_link)


def explain_link(lineage: Lineage, earlier: int, later: int) -> str:
    """Say why two cells are, or are not, linked.

    Parameters
    ----------
    lineage : Lineage
    earlier, later : int
        Each a `cell_id`, in either order.

    Returns
    -------
    str
        One sentence.
    """
    cells = lineage.cells
    earlier, later = sorted((earlier, later), key=lambda row: cells["t"][row])
    frames = int(cells["t"][later] - cells["t"][earlier])
    parent = int(cells["parent"][later])
    drift = np.diff(lineage.drift_at(cells["t"][[earlier, later]]), axis=0)[0]
    step = float(lineage.distance(earlier, cells["position"][later] - drift))
    limit = max_step_of(lineage) * lineage.diameter
    max_gap = max_gap_of(lineage)
    rivals = [lineage.describe(row) for row in lineage.children(earlier)]
    one_is_absent = (cells["state"][[earlier, later]] != PRESENT).any()
    reasons = [
        (parent == earlier, f"They are linked, with confidence {cells['confidence'][later]:.2f}."),
        (frames == 0, "They are in the same frame."),
        (one_is_absent, "One of them was deleted, or taken for a false detection."),
        ((earlier, later) in lineage.forbidden, "You cut this link."),
        (cells["well"][earlier] != cells["well"][later], "They are in different wells."),
        (frames > max_gap + 1, f"{frames - 1} frames lie between them; max_gap is {max_gap}."),
        (step > limit, f"The step is {step:.3g} pixels, past the limit of {limit:.3g} (max_step)."),
        (parent >= 0, f"The later cell fits better after {lineage.describe(parent)}."),
        (bool(rivals), f"The earlier cell fits better before {' and '.join(rivals)}."),
    ]
    unlikely = (
        f"A step of {step:.3g} pixels is less likely in this movie than one cell ending and "
        "another starting."
    )
    return next((reason for applies, reason in reasons if applies), unlikely)
