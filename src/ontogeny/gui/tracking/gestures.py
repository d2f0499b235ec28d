"""Each correction that has a button, and perhaps a key. They act on the cells that are ringed."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import ontogeny
from ontogeny.gui.tracking.canvas import Canvas
from ontogeny.lineage.cells import FATES
from ontogeny.lineage.edits import Edits
from ontogeny.lineage.model import Lineage

Act = Callable[[Canvas], object]
Fits = Callable[[Lineage, list[int]], bool]


def _always(lineage: Lineage, rows: list[int]) -> bool:
    return True


def _has_a_past(lineage: Lineage, rows: list[int]) -> bool:
    return bool(lineage.cells["parent"][rows[-1]] >= 0)


def _has_a_division(lineage: Lineage, rows: list[int]) -> bool:
    return Edits(lineage).division_near(rows[-1]) is not None


def _has_outlines(lineage: Lineage, rows: list[int]) -> bool:
    return len(lineage.outlines) > 0


def _differ_in(field: str, lineage: Lineage, rows: list[int]) -> bool:
    return len(set(lineage.cells[field][rows[-2:]].tolist())) == 2


def _are_side_by_side(lineage: Lineage, rows: list[int]) -> bool:
    return len(rows) > 1 and not _differ_in("t", lineage, rows)


def _could_be_a_division(lineage: Lineage, rows: list[int]) -> bool:
    times = sorted(lineage.cells["t"][rows])
    return len(rows) == 3 and times[0] < times[1]


class Gesture(NamedTuple):
    text: str
    key: str
    tip: str
    act: Act
    group: str
    fits: Fits = _always  # given the selection, newest last

    @property
    def label(self) -> str:
        return f"{self.text} ({self.key.replace('Shift-', '⇧')})" if self.key else self.text


def _on(count: int, edit: Callable[..., object]) -> Act:
    def act(canvas: Canvas) -> None:
        rows = canvas.ringed(count)
        canvas.session.select(*rows)
        canvas.session.edit(lambda edits: edit(edits, *rows), about=rows)

    return act


def _divide(edits: Edits, *rows: int) -> None:
    edits.divide(*sorted(rows, key=lambda row: edits.lineage.cells["t"][row]))


def _toggle_checked(edits: Edits, row: int) -> None:
    edits.check_clone(row, not edits.lineage.cells["checked"][row])


def _toggle_fate(fate: str, edits: Edits, row: int) -> None:
    edits.set_fate(row, "" if FATES[edits.lineage.cells["fate"][row]] == fate else fate)


def _follow(direction: int, canvas: Canvas) -> None:
    session = canvas.session
    if canvas.following == direction:
        canvas.following = 0
        session.say("Stopped following.")
        return
    (row,) = session.picked(1) if canvas.following else canvas.ringed(1)
    canvas.following = direction
    session.select(row)
    canvas.reveal(row)
    canvas.points.mode = "pan_zoom"
    canvas.go_to_frame(int(session.lineage.cells["t"][row]) + direction)
    session.say("Click the cell in each frame. Press the same key or button again to stop.")


def _explain(canvas: Canvas) -> None:
    session = canvas.session
    session.say(ontogeny.explain_link(session.lineage, *session.picked(2)))


def _paint(canvas: Canvas) -> None:
    canvas.outlines.start_painting()


def _group(title: str, *gestures: tuple[Any, ...]) -> list[Gesture]:
    return [Gesture(text, key, tip, act, title, *fits) for text, key, tip, act, *fits in gestures]


_MOVE = "Move the nearer division of this track by one frame."
_END = "End the track here. Press again to unmark."
_FOLLOW = "Click this cell in each later frame; the movie advances by itself."
_CHECK = "Nothing will change this clone. Press again to unmark."
_in_two_frames = partial(_differ_in, "t")
_of_two_tracks = partial(_differ_in, "track_id")
_earlier = _on(1, partial(Edits.move_division, frames=-1))
_later = _on(1, partial(Edits.move_division, frames=1))
GESTURES = (
    *_group(
        "The last cells clicked",
        ("Link", "J", "They are one cell.", _on(2, Edits.link), _in_two_frames),
        ("Divide", "H", "A mother and her daughters.", _on(3, _divide), _could_be_a_division),
        ("Swap", "W", "They have each other's past.", _on(2, Edits.swap), _are_side_by_side),
        ("Merge", "Shift-K", "In this frame they are one.", _on(2, Edits.merge), _are_side_by_side),
        (
            "Merge tracks",
            "",
            "They are one throughout.",
            _on(2, Edits.merge_tracks),
            _of_two_tracks,
        ),
        ("Why not linked?", "", "", _explain, _in_two_frames),
    ),
    *_group(
        "This cell",
        ("Follow", "G", _FOLLOW, partial(_follow, 1)),
        ("Follow back", "Shift-G", "The same, into the past.", partial(_follow, -1)),
        ("Unlink", "U", "Cut the link into this cell.", _on(1, Edits.unlink), _has_a_past),
        ("Split", "K", "This detection is two cells.", _on(1, Edits.split)),
        ("Divides earlier", "", _MOVE, _earlier, _has_a_division),
        ("Divides later", "", _MOVE, _later, _has_a_division),
        ("Paint", "", "Redraw its outline.", _paint, _has_outlines),
        ("Clone checked", "Shift-Q", _CHECK, _on(1, _toggle_checked)),
    ),
    *_group(
        "It ends here",
        *((fate.title(), "", _END, _on(1, partial(_toggle_fate, fate))) for fate in FATES[1:]),
    ),
    *_group(
        "It is no cell",
        ("Delete track", "", "From its start to its end.", _on(1, Edits.delete_track)),
        ("Delete branch", "", "From here on, with its descendants.", _on(1, Edits.delete_branch)),
    ),
)
