"""Edits that feed back: after each one, the links around it are solved again."""

from functools import cached_property

import numpy as np

from ontogeny.lineage.cells import PRESENT
from ontogeny.lineage.edits import Edits
from ontogeny.lineage.model import Lineage, copy_cells
from ontogeny.tracking.linking.costs import Model
from ontogeny.tracking.relink import DEFAULT_MAX_STEP, max_gap_of, model_of, relink_near, settings_of


class Editor(Edits):
    """Edit a lineage in place. The edit and the links that follow from it are one undo step."""

    @cached_property
    def model(self) -> Model | None:
        return model_of(self.lineage)

    def settle(self, rows: list[int]) -> None:
        if rows and self.model is not None:
            relink_near(self.lineage, rows, self.model)

    def rate(self, row: int) -> None:
        """A confirmed link settles the doubt of its rivals."""
        if self.model is not None:
            cells, trial = self.lineage.cells, self.lineage.copy(cells=copy_cells(self.lineage.cells))
            relink_near(trial, [row], self.model)
            for field in ("confidence", "end_confidence"):
                np.copyto(cells[field], trial.cells[field], where=trial.cells["parent"] == cells["parent"])


def explain_link(lineage: Lineage, earlier: int, later: int) -> str:
    """Say why two cells are, or are not, linked."""
    cells, settings = lineage.cells, settings_of(lineage)
    earlier, later = sorted((earlier, later), key=lambda row: cells["t"][row])
    frames, parent = int(cells["t"][later] - cells["t"][earlier]), int(cells["parent"][later])
    steadied = cells["position"][later] - np.diff(lineage.drift_at(cells["t"][[earlier, later]]), axis=0)[0]
    step, limit = float(lineage.distance(earlier, steadied)), settings.max_step or DEFAULT_MAX_STEP * lineage.diameter
    rivals = [lineage.describe(row) for row in lineage.children(earlier)]
    reasons = [
        (parent == earlier, f"They are linked, with confidence {cells['confidence'][later]:.2f}."),
        (frames == 0, "They are in the same frame."),
        (
            (cells["state"][[earlier, later]] != PRESENT).any(),
            "One of them was deleted, or taken for a false detection.",
        ),
        ((earlier, later) in lineage.forbidden, "You cut this link."),
        (cells["well"][earlier] != cells["well"][later], "They are in different wells."),
        (frames > max_gap_of(lineage) + 1, f"{frames - 1} frames lie between them; max_gap is {max_gap_of(lineage)}."),
        (step > limit, f"The step is {step:.3g} pixels, past the limit of {limit:.3g} (max_step)."),
        (parent >= 0, f"The later cell fits better after {lineage.describe(parent)}."),
        (bool(rivals), f"The earlier cell fits better before {' and '.join(rivals)}."),
    ]
    unlikely = f"A step of {step:.3g} pixels is less likely in this movie than one cell ending and another starting."
    return next((reason for applies, reason in reasons if applies), unlikely)
