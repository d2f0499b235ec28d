"""What the user has said about the cells of a frame, from clicks, a table, masks or corrections."""

from typing import NamedTuple

import numpy as np

from ontogeny.errors import InputError
from ontogeny.lineage.cells import DELETED
from ontogeny.lineage.model import Lineage
from ontogeny.lineage.outlines import Pixels

MOST_FRAMES = 16  # to learn from: more would not be seen often enough in a minute


class Lesson(NamedTuple):
    """Places are (N, 3), in the movie's pixels."""

    t: int
    cells: np.ndarray
    non_cells: np.ndarray
    is_complete: bool  # all else in the frame is background
    drawn: Pixels | None = None  # the outlines of those `cells` that have one
    bystanders: np.ndarray = np.empty((0, 3))  # cells that the user saw and left alone


def lessons_from_clicks(clicks: np.ndarray, *, complete: bool = False) -> list[Lesson]:
    """From rows of (t, z, y, x, is a cell)."""
    lessons = []
    for t in np.unique(clicks[:, 0]):
        here = clicks[clicks[:, 0] == t]
        is_cell = here[:, 4] == 1
        lessons.append(Lesson(int(t), here[is_cell, 1:4], here[~is_cell, 1:4], complete))
    return lessons


def lessons_from_lineage(lineage: Lineage, *, complete: bool = False) -> list[Lesson]:
    """From the cells that the user corrected or checked; or, if `complete`, from them all."""
    cells = lineage.cells
    vouched = lineage.present & (complete | cells["pinned"] | cells["checked"] | cells["reviewed"])
    refused = cells["state"] == DELETED
    lessons = []
    for t in np.unique(cells["t"][vouched | refused]).tolist():
        here = cells["t"] == t
        outline = cells["outline"][here & vouched] * (cells["radius"][here & vouched] > 0)
        lessons.append(
            Lesson(
                t=t,
                cells=cells["position"][here & vouched],
                non_cells=cells["position"][here & refused],
                is_complete=complete,
                drawn=lineage.outlines.pixels(outline),
                bystanders=cells["position"][here & lineage.present & ~vouched],
            )
        )
    return lessons


def most_telling(lessons: list[Lesson]) -> list[Lesson]:
    """The `MOST_FRAMES` that say the most; of complete ones, an even spread."""
    if not any(len(lesson.cells) or len(lesson.non_cells) for lesson in lessons):
        raise InputError("There is nothing to learn from. Correct, check or click some cells.")
    if all(lesson.is_complete for lesson in lessons):
        return lessons[:: -(-len(lessons) // MOST_FRAMES)]
    marks = [len(lesson.cells) + 3 * len(lesson.non_cells) for lesson in lessons]
    return [lessons[index] for index in np.argsort(np.negative(marks), kind="stable")[:MOST_FRAMES]]
