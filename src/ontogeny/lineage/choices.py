"""The answers that the review queue offers for one doubtful cell."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ontogeny.lineage.cells import PRESENT, UNUSED
from ontogeny.lineage.edits import Edits
from ontogeny.lineage.model import Lineage

REACH = 2.5  # diameters
LONGEST_GAP = 25  # frames
MOST_CHOICES = 9
FATE_TEXTS = (("died", "died"), ("left", "left the field"), ("lost", "cannot be followed"))


class Choice(NamedTuple):
    text: str
    other: int  # the cell that it concerns, to be pointed out
    apply: Callable[[Edits], object]


def choices_for(lineage: Lineage, row: int, kind: str) -> list[Choice]:
    """Alternatives to the present links, for an entry of `review_queue`. Each is one undo step."""
    cells = lineage.cells
    children, parent = lineage.children(row).tolist(), int(cells["parent"][row])
    choices = []
    if kind in ("division", "short cycle"):
        for daughter in children:
            name = f"Track {cells['track_id'][daughter]}"
            choices.append(Choice(f"{name} is not her daughter", daughter, partial(Edits.unlink, row=daughter)))
            choices.append(Choice(f"{name} is not a cell", daughter, partial(Edits.delete_track, row=daughter)))
        for frames, word in ((1, "later"), (-1, "earlier")):
            choices.append(
                Choice(f"She divides a frame {word}", row, partial(Edits.move_division, mother=row, frames=frames))
            )
    elif kind == "end":
        choices += [_link(lineage, row, other, other) for other in _near(lineage, row, 1, loose=True)[:3]]
        choices += _carry_on(lineage, row, 1)
        choices += [Choice(f"It {text}", row, partial(Edits.set_fate, row=row, fate=fate)) for fate, text in FATE_TEXTS]
    else:
        others = _near(lineage, row, -1, loose=True)[:2] + _near(lineage, row, -1, loose=False)[:3]
        choices += [_link(lineage, other, row, other) for other in dict.fromkeys(others) if other != parent][:4]
        choices += _carry_on(lineage, row, -1) if parent < 0 else []
        choices += [Choice("It comes from no earlier cell", row, partial(Edits.start_here, row=row))] * (parent >= 0)
    choices = choices[: MOST_CHOICES - 1]
    false = Choice("This track is not a cell", row, partial(Edits.delete_track, row=row))
    choices.insert(0 if kind == "faint" else len(choices), false)
    return [choice._replace(apply=partial(_answer, choice, row)) for choice in choices]


def _answer(choice: Choice, row: int, edits: Edits) -> None:
    with edits.gesture(choice.text, row):
        choice.apply(edits)
        edits.lineage.cells["reviewed"][row] = True


def _near(lineage: Lineage, row: int, direction: int, *, loose: bool) -> list[int]:
    """Cells before or after `row`, nearest first: any in the next frame, or loose ends and starts further on."""
    cells = lineage.cells
    elapsed = (cells["t"] - cells["t"][row]) * direction
    rows = np.flatnonzero((elapsed > 0) & (elapsed <= (LONGEST_GAP if loose else 1)) & (cells["state"] == PRESENT))
    rows = rows[lineage.distance(rows, cells["position"][row]) < REACH * lineage.diameter]
    if loose and direction < 0:
        rows = rows[~np.isin(rows, cells["parent"])]
    elif loose:  # a daughter may really be this cell, found again beside another
        sisters = np.bincount(cells["parent"][rows] + 1)[cells["parent"][rows] + 1] > 1
        rows = rows[(cells["parent"][rows] < 0) | sisters]
    cost = lineage.distance(rows, cells["position"][row]) / lineage.diameter + 0.05 * elapsed[rows]
    return rows[np.argsort(cost, kind="stable")].tolist()


def _link(lineage: Lineage, earlier: int, later: int, other: int) -> Choice:
    onward = [child for child in lineage.children(earlier).tolist() if child != later]
    if len(onward) == 1 and lineage.cells["parent"][later] < 0:
        text = f"Track {lineage.cells['track_id'][later]} is a daughter of track {lineage.cells['track_id'][earlier]}"
        return Choice(text, earlier, lambda edits: edits.divide(earlier, onward[0], later))
    return Choice(
        f"It {'was' if other == earlier else 'becomes'} {lineage.describe(other)}",
        other,
        lambda edits: edits.link(earlier, later),
    )


def _carry_on(lineage: Lineage, row: int, direction: int) -> list[Choice]:
    """Follow the faint detections that the solver passed over."""
    cells, trail, at = lineage.cells, [], row
    unused = np.flatnonzero((cells["state"] == UNUSED) & (cells["score"] > -np.inf))
    unused = unused[lineage.distance(unused, cells["position"][row]) < 3 * REACH * lineage.diameter]
    while True:
        elapsed = (cells["t"][unused] - cells["t"][at]) * direction
        near = (
            (elapsed > 0) & (elapsed <= 4) & (lineage.distance(unused, cells["position"][at]) < 0.8 * lineage.diameter)
        )
        if not near.any():
            break
        at = int(unused[near][elapsed[near].argmin()])
        trail.append(at)

    def follow_trail(edits: Edits) -> None:
        edits.restore(trail)
        for first, second in zip([row, *trail], trail):
            edits.link(first, second)

    word = "until" if direction > 0 else "from"
    return [Choice(f"It is there, but faint, {word} frame {cells['t'][at]}", trail[0], follow_trail)] if trail else []
