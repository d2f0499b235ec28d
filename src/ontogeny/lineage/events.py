"""Divisions and deaths: the results that matter most, for the user to pass or reject."""

import numpy as np
import pandas as pd

from ontogeny.lineage.edits import Edits
from ontogeny.lineage.model import Lineage
from ontogeny.lineage.review import DEATH_DOUBT, HASTY, HASTY_DOUBT
from ontogeny.lineage.tables import cells_table, track_spans

KINDS = {"divided": "division", "died": "death"}


def events_table(lineage: Lineage) -> pd.DataFrame:
    """`cell_id`, `t`, `track_id`, `kind`, `doubt` and `settled`; the most doubtful first."""
    cells = cells_table(lineage, pd.DataFrame({"track_id": []}))
    cells["cell_id"] = track_spans(lineage)["last_row"].to_numpy()
    usual_cycle = cells["cycle_time"][cells["birth_seen"]].median()
    cells = cells[cells["fate"].isin(KINDS)]
    last = lineage.cells[cells["cell_id"]]
    settled = last["closed"] | last["checked"]
    is_hasty = cells["cycle_complete"] & (cells["cycle_time"] < HASTY * usual_cycle)
    doubt = np.maximum(
        (1 - cells["division_confidence"]).fillna(DEATH_DOUBT), HASTY_DOUBT * is_hasty
    )
    events = cells[["cell_id", "track_id"]].assign(
        t=last["t"], kind=cells["fate"].map(KINDS), doubt=doubt * ~settled, settled=settled
    )
    return events.sort_values(["settled", "doubt"], ascending=[True, False], ignore_index=True)


def pass_event(edits: Edits, row: int) -> None:
    if len(edits.lineage.children(row)):
        edits.accept(row)
    else:
        edits.set_fate(row, "died")


def reject_event(edits: Edits, row: int) -> None:
    """The mother goes on as her surer daughter. A cell that did not die is lost."""
    daughters = edits.lineage.children(row)
    if not len(daughters):
        edits.set_fate(row, "lost")
        return
    cells = edits.lineage.cells
    step = edits.lineage.distance(daughters, cells["position"][row])
    surest = int(daughters[np.lexsort((step, -cells["confidence"][daughters].round(2)))[0]])
    with edits.gesture("Reject a division", row):
        for other in daughters[daughters != surest].tolist():
            edits.unlink(other)
        edits.link(row, surest)
        edits.accept(row)
