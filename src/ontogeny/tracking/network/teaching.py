"""Go on training the network, on the user's own marks."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree
from scipy.special import expit

from ontogeny import progress as reports
from ontogeny.progress import Progress, silent
from ontogeny.tracking.detection.protocol import Task
from ontogeny.tracking.network.boards import Board, board_of, disagreements
from ontogeny.tracking.network.fitting import fit
from ontogeny.tracking.network.layers import Layers, Weights
from ontogeny.tracking.network.lessons import Lesson, most_telling
from ontogeny.tracking.network.loss import learn_from
from ontogeny.tracking.network.model import Maps
from ontogeny.tracking.network.pages import crop, pages_of
from ontogeny.tracking.network.shipped import VIEWING, Model, weights_of
from ontogeny.tracking.network.view import View, cells_seen

STEPS = 1000
QUICK_STEPS = 120  # for example clicks, whose preview is waited for
RATE = 0.003
KEPT = 0.3  # of the weights before teaching
ROOM = 0.8  # diameters between two centres, that the network needs
CROWDED_PERCENTILE = 10
MOST_CROWDED = 0.8
SURE = 0.92  # the median probability of a cell, as the shipped network gives it
SURENESS_FRAMES = 3


class Taught(NamedTuple):
    """The result of `learn`.

    Attributes
    ----------
    model : dict of str to ndarray
        For `track_cells` and `save_model`.
    marks : int
        How many cells and non-cells it was shown.
    wrong_before, wrong_after : int
        How often the network disagreed with those marks.
    """

    model: Model
    marks: int
    wrong_before: int
    wrong_after: int

    def __str__(self) -> str:
        return (
            f"Disagreements with your {self.marks} marks: {self.wrong_before} before teaching, "
            f"{self.wrong_after} now."
        )


def teach(
    model: Model,
    task: Task,
    view: View,
    lessons: list[Lesson],
    steps: int = STEPS,
    progress: Progress = silent,
) -> Taught:
    weights = weights_of(model)
    lessons = most_telling(lessons)
    wrong_before = _wrong(weights, view, [board_of(task, view, lesson) for lesson in lessons])
    # Taught, it no longer splits long cells. So they are shown at full size, or larger in a crowd.
    view = view._replace(lankiness=_roominess(lessons, view))
    boards = [board_of(task, view, lesson) for lesson in lessons]
    pages = [page for board in boards for page in pages_of(weights, view, board)]
    marks = [(example, place) for example, places in pages for place in places]

    def trial(layers: Layers, rng: np.random.Generator) -> float:
        return learn_from(layers, crop(rng, *marks[rng.integers(len(marks))]))

    for done, _ in enumerate(fit(weights, trial, steps, RATE, threads=reports.THREADS)):
        progress("Learning", done, steps)
    # Part of the way back, it keeps what it knew of cells that the marks do not show.
    for name, values in weights_of(model).items():
        weights[name] += KEPT * (values - weights[name])
    _restore_sureness(weights, view, boards)
    taught = {name: values.astype(np.float16) for name, values in weights.items()}
    taught |= {name: np.array(getattr(view, name)) for name in VIEWING}
    return Taught(
        model=taught,
        marks=sum(len(board.lesson.cells) + len(board.lesson.non_cells) for board in boards),
        wrong_before=wrong_before,
        wrong_after=_wrong(weights, view, boards),
    )


def _roominess(lessons: list[Lesson], view: View) -> float:
    """1, or less if the marked cells lie too close together to be told apart."""
    marks = [lesson.cells * view.aspect / view.diameter for lesson in lessons]
    spacing = np.concatenate([cKDTree(places).query(places, 2)[0][:, 1] for places in marks])
    closest = np.percentile(spacing.clip(max=1), CROWDED_PERCENTILE) if len(spacing) else 1
    return float(np.clip(closest / ROOM, MOST_CROWDED, 1))


def _wrong(weights: Weights, view: View, boards: list[Board]) -> int:
    return sum(len(disagreements(weights, view, board)) for board in boards)


def _restore_sureness(weights: Weights, view: View, boards: list[Board]) -> None:
    """Marks lie off centre, and some cells lack one. That lowers every score, so all are raised."""
    for _ in range(2):
        scores = np.concatenate(
            [cells_seen(weights, view, board.signals).score for board in boards[:SURENESS_FRAMES]]
        )
        if (scores > -1).any():
            lift = np.log(SURE / np.median(expit(scores[scores > -1])))
            weights["leave_bias"][Maps._fields.index("centre") :: len(Maps._fields)] += lift.clip(0)
