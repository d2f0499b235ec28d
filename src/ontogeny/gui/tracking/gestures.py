"""Each correction that has a button, and perhaps a key. They act on the cells that were last clicked."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

import ontogeny
from ontogeny.lineage.cells import FATES
from ontogeny.lineage.edits import Edits

if TYPE_CHECKING:
    from ontogeny.gui.tracking.session import TrackSession


class Gesture(NamedTuple):
    text: str
    key: str
    tip: str
    act: Callable[["TrackSession"], object]


def _on_picked(edit: Callable[..., object], count: int, session: "TrackSession") -> None:
    rows = session.picked(count)
    session.edit(lambda edits: edit(edits, *rows))


def _divide(edits: Edits, *rows: int) -> None:
    edits.divide(*sorted(rows, key=lambda row: edits.lineage.cells["t"][row]))


def _split(edits: Edits, row: int) -> None:
    """The halves start along the cell's long axis; the user drags them from there."""
    cell = edits.lineage.cells[row]
    angle = np.arctan2(*np.nan_to_num(cell["appearance"][[5, 4]])) / 2
    offset = 0.3 * edits.lineage.diameter * np.array([0, np.sin(angle), np.cos(angle)])
    edits.split(row, cell["position"] - offset, cell["position"] + offset)


def _move_division(frames: int, edits: Edits, row: int) -> None:
    parent = int(edits.lineage.cells["parent"][row])
    edits.move_division(row if len(edits.lineage.children(row)) > 1 or parent < 0 else parent, frames)


def _toggle_checked(edits: Edits, row: int) -> None:
    edits.check_clone(row, not edits.lineage.cells["checked"][row])


def _set_fate(fate: str, edits: Edits, row: int) -> None:
    edits.set_fate(row, "" if FATES[edits.lineage.cells["fate"][row]] == fate else fate)


def _follow(direction: int, session: "TrackSession") -> None:
    canvas, (row,) = session.canvas, session.picked(1)
    canvas.following = 0 if canvas.following == direction else direction
    if not canvas.following:
        session.say("Stopped following.")
        return
    canvas.reveal(row)
    canvas.points.mode = "pan_zoom"
    canvas.step(direction, int(session.lineage.cells["t"][row]))
    session.say("Click the cell in each frame. Press the same key or button again to stop.")


def _one(edit: Callable[..., object]) -> Callable[["TrackSession"], None]:
    return partial(_on_picked, edit, 1)


GESTURES = (
    Gesture("Link", "J", "The last two cells clicked are one cell.", partial(_on_picked, Edits.link, 2)),
    Gesture("Unlink", "U", "Cut the link into this cell.", _one(Edits.unlink)),
    Gesture(
        "Divide", "H", "The last three cells clicked are a mother and her daughters.", partial(_on_picked, _divide, 3)
    ),
    Gesture(
        "Swap",
        "W",
        "The last two cells clicked, in one frame, have each other's past.",
        partial(_on_picked, Edits.swap, 2),
    ),
    Gesture("Split", "K", "This detection is two cells.", _one(_split)),
    Gesture(
        "Merge", "Shift-K", "The last two cells clicked, in one frame, are one.", partial(_on_picked, Edits.merge, 2)
    ),
    Gesture("Follow", "G", "Click this cell in each later frame; the movie advances by itself.", partial(_follow, 1)),
    Gesture("Follow back", "Shift-G", "The same, into the past.", partial(_follow, -1)),
    Gesture("Divides earlier", "", "Move this division one frame.", _one(partial(_move_division, -1))),
    Gesture("Divides later", "", "Move this division one frame.", _one(partial(_move_division, 1))),
    Gesture("Delete branch", "", "Delete this cell and all that follows it.", _one(Edits.delete_branch)),
    Gesture("Delete track", "", "This is no cell, from its start to its end.", _one(Edits.delete_track)),
    *(
        Gesture(fate.capitalize(), "", "End the track here. Press again to unmark.", _one(partial(_set_fate, fate)))
        for fate in FATES[1:]
    ),
    Gesture(
        "Clone checked", "Shift-Q", "Nothing will change this clone. Press again to unmark.", _one(_toggle_checked)
    ),
    Gesture(
        "Why not linked?",
        "",
        "About the last two cells clicked.",
        lambda s: s.say(ontogeny.explain_link(s.lineage, *s.picked(2))),
    ),
)
