"""The answers that the review queue offers for one doubtful cell."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ontogeny.lineage.cells import UNUSED, child_counts
from ontogeny.lineage.edits import Edits
from ontogeny.lineage.model import Lineage

REACH = 2.5  # diameters
LONGEST_GAP = 25  # frames
FRAME_COST = 0.05  # a frame further away counts as this many diameters
TRAIL_STEP = 0.8  # diameters between the faint detections of one cell
TOUCHING = 1.2  # diameters
TRAIL_GAP = 4  # frames
# An answer of one kind always has the same key. Links and daughters take those before `FAINT`.
KEYS = range(1, 10)
FAINT = 5
FIRST_FATE = 6
FALSE_BEFORE = 6
FALSE_AFTER = 7
ONE_CELL = 8
NO_PAST = 8
NO_CELL = 9
FATE_TEXTS = {"died": "It died", "left": "It left the field", "lost": "It cannot be followed"}


class Choice(NamedTuple):
    text: str
    other: int  # the cell that it concerns, to be pointed out
    apply: Callable[[Edits], object]
    key: int = 0


def choices_for(lineage: Lineage, row: int, kind: str) -> list[Choice]:
    """List the alternatives to the present links, for an entry of `review_queue`.

    Parameters
    ----------
    lineage : Lineage
    row : int
        The entry's `cell_id`.
    kind : str
        Its `kind`.

    Returns
    -------
    list of Choice
        Each has a `text`, and the number `key` that picks it in the dock.
        Calling its `apply(editor)` is one undo step.
    """
    if kind in ("division", "short cycle"):
        choices = _about_a_division(lineage, row)
    elif kind in ("end", "death"):
        choices = _about_an_end(lineage, row)
    elif kind == "faint":
        choices = _about_a_past(lineage, row) + _fainter_part(lineage, row)
    else:
        choices = _about_a_past(lineage, row)
    choices = [one._replace(key=one.key or key) for key, one in enumerate(choices, 1)]
    no_cell = Choice("This track is not a cell", row, partial(Edits.delete_track, row=row), NO_CELL)
    choices.insert(0 if kind == "faint" else len(choices), no_cell)
    return [choice._replace(apply=partial(_answer, choice, row)) for choice in choices]


def _answer(choice: Choice, row: int, edits: Edits) -> None:
    with edits.gesture(choice.text, row):
        choice.apply(edits)
        edits.lineage.cells["reviewed"][row] = True


def _about_a_division(lineage: Lineage, mother: int) -> list[Choice]:
    choices = []
    daughters = lineage.children(mother).tolist()[:2]
    for daughter in daughters:
        name = f"Track {lineage.cells['track_id'][daughter]}"
        choices += [
            Choice(f"{name} is not her daughter", daughter, partial(Edits.unlink, row=daughter)),
            Choice(f"{name} is not a cell", daughter, partial(Edits.delete_track, row=daughter)),
        ]
    for frames, word, key in ((1, "later", FAINT), (-1, "earlier", FAINT + 1)):
        move = partial(Edits.move_division, mother=mother, frames=frames)
        choices.append(Choice(f"She divides a frame {word}", mother, move, key))
    merge = partial(Edits.merge_tracks, row=daughters[0], other=daughters[-1])
    return [*choices, Choice("Her daughters are one cell", daughters[-1], merge, ONE_CELL)]


def _about_an_end(lineage: Lineage, row: int) -> list[Choice]:
    links = [_link(lineage, row, other, other) for other in _near(lineage, row, 1, loose=True)[:3]]
    fates = [
        Choice(text, row, partial(Edits.set_fate, row=row, fate=fate), key)
        for key, (fate, text) in enumerate(FATE_TEXTS.items(), FIRST_FATE)
    ]
    return links + _faint_trail(lineage, row, 1) + fates


def _about_a_past(lineage: Lineage, row: int) -> list[Choice]:
    parent = int(lineage.cells["parent"][row])
    others = _near(lineage, row, -1, loose=True)[:2] + _near(lineage, row, -1, loose=False)[:3]
    others = [other for other in dict.fromkeys(others) if other != parent][:4]
    links = [_link(lineage, other, row, other) for other in others]
    if parent < 0:
        return links + _faint_trail(lineage, row, -1) + _part_of_another(lineage, row)
    return [
        *links,
        *_false_stretches(lineage, parent, row),
        Choice("It comes from no earlier cell", row, partial(Edits.start_here, row=row), NO_PAST),
    ]


def _false_stretches(lineage: Lineage, earlier: int, later: int) -> list[Choice]:
    """A track may run from a cell on to something that is none, or the other way."""
    if lineage.cells["track_id"][earlier] != lineage.cells["track_id"][later]:
        return []
    before = partial(Edits.trim_track, row=later, direction=-1)
    after = partial(Edits.trim_track, row=earlier, direction=1)
    return [
        Choice("Before this frame it is not a cell", earlier, before, FALSE_BEFORE),
        Choice("From this frame on it is not a cell", later, after, FALSE_AFTER),
    ]


def _fainter_part(lineage: Lineage, row: int) -> list[Choice]:
    """Cut a track where its scores change most, and drop the side that has the lower ones."""
    cells = lineage.cells
    rows = np.flatnonzero((cells["track_id"] == cells["track_id"][row]) & lineage.present)
    rows = rows[np.argsort(cells["t"][rows])]
    if len(rows) < 2:
        return []
    sureness = expit(cells["score"][rows])
    surplus = np.cumsum(sureness - sureness.mean())[:-1]
    cut = int(np.abs(surplus).argmax())
    last, first = rows[cut : cut + 2].tolist()
    frame = cells["t"][first]
    if surplus[cut] < 0:
        trim = partial(Edits.trim_track, row=first, direction=-1)
        return [Choice(f"Before frame {frame} it is not a cell", first, trim, FALSE_BEFORE)]
    trim = partial(Edits.trim_track, row=last, direction=1)
    return [Choice(f"From frame {frame} on it is not a cell", first, trim, FALSE_AFTER)]


def _part_of_another(lineage: Lineage, row: int) -> list[Choice]:
    cells = lineage.cells
    others = np.flatnonzero((cells["t"] == cells["t"][row]) & lineage.present)
    others = others[others != row]
    distance = lineage.distance(others, cells["position"][row]) / lineage.diameter
    if distance.min(initial=np.inf) > TOUCHING:
        return []
    other = int(others[distance.argmin()])
    merge = partial(Edits.merge_tracks, row=other, other=row)
    return [Choice(f"It is a part of track {cells['track_id'][other]}", other, merge, ONE_CELL)]


def _near(lineage: Lineage, row: int, direction: int, *, loose: bool) -> list[int]:
    """Cells before or after `row`, nearest first.

    They are any in the next frame; or with `loose`, the ends or starts of tracks further on.
    """
    cells = lineage.cells
    place = cells["position"][row]
    elapsed = (cells["t"] - cells["t"][row]) * direction
    longest = LONGEST_GAP if loose else 1
    rows = np.flatnonzero((elapsed > 0) & (elapsed <= longest) & lineage.present)
    rows = rows[lineage.distance(rows, place) < REACH * lineage.diameter]
    if loose and direction < 0:
        rows = rows[child_counts(cells["parent"])[rows] == 0]
    elif loose:  # a daughter may really be this cell, found again beside another
        parent = cells["parent"][rows]
        has_sister = np.bincount(parent + 1)[parent + 1] > 1
        rows = rows[(parent < 0) | has_sister]
    cost = lineage.distance(rows, place) / lineage.diameter + FRAME_COST * elapsed[rows]
    return rows[np.argsort(cost, kind="stable")].tolist()


def _link(lineage: Lineage, earlier: int, later: int, other: int) -> Choice:
    track = lineage.cells["track_id"]
    onward = [child for child in lineage.children(earlier).tolist() if child != later]
    if len(onward) == 1 and lineage.cells["parent"][later] < 0:
        text = f"Track {track[later]} is a daughter of track {track[earlier]}"
        return Choice(text, earlier, lambda edits: edits.divide(earlier, onward[0], later))
    text = f"It {'was' if other == earlier else 'becomes'} {lineage.describe(other)}"
    return Choice(text, other, lambda edits: edits.link(earlier, later))


def _faint_trail(lineage: Lineage, row: int, direction: int) -> list[Choice]:
    """Follow the detections that the solver passed over."""
    cells = lineage.cells
    unused = np.flatnonzero((cells["state"] == UNUSED) & (cells["score"] > -np.inf))
    unused = unused[lineage.distance(unused, cells["position"][row]) < 3 * REACH * lineage.diameter]
    trail = [row]
    while True:
        elapsed = (cells["t"][unused] - cells["t"][trail[-1]]) * direction
        step = lineage.distance(unused, cells["position"][trail[-1]]) / lineage.diameter
        near = (elapsed > 0) & (elapsed <= TRAIL_GAP) & (step < TRAIL_STEP)
        if not near.any():
            break
        trail.append(int(unused[near][elapsed[near].argmin()]))
    if len(trail) == 1:
        return []

    def follow_trail(edits: Edits) -> None:
        edits.restore(trail[1:])
        for first, second in zip(trail, trail[1:]):
            edits.link(first, second)

    word = "until" if direction > 0 else "from"
    text = f"It is there, but faint, {word} frame {cells['t'][trail[-1]]}"
    return [Choice(text, trail[1], follow_trail, FAINT)]
