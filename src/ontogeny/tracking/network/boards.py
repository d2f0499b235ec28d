"""A lesson in the network's own pixels, and where the network disagrees with it."""

from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from ontogeny.tracking.detection.frames import frames_around
from ontogeny.tracking.detection.protocol import Task
from ontogeny.tracking.network.layers import Weights
from ontogeny.tracking.network.lessons import Lesson
from ontogeny.tracking.network.model import CELL
from ontogeny.tracking.network.view import View, cells_seen

REACH = 0.6 * CELL  # a found cell this near a mark is that cell
UNMARKED_BORDER = 1.5 * CELL  # annotators leave out the cells at the edge


class Board(NamedTuple):
    """A lesson in the network's pixels, with the frames that it is about."""

    lesson: Lesson
    signals: list[np.ndarray]


def board_of(task: Task, view: View, lesson: Lesson) -> Board:
    signals = [view.signal(volume) for volume in frames_around(task.movie, lesson.t, task.channel)]
    shape = np.array(signals[1].shape)
    factor = np.r_[view.binning, task.movie.frame_shape[2:] / shape[1:]]

    def resized(places: np.ndarray) -> np.ndarray:
        return ((places + 0.5) / factor - 0.5).clip(0, shape - 1)

    drawn = lesson.drawn
    if drawn is not None:
        drawn = drawn._replace(**dict(zip("zyx", np.rint(resized(drawn.places)).astype(int).T)))
    places: dict[str, Any] = {
        name: resized(getattr(lesson, name)) for name in ("cells", "non_cells", "bystanders")
    }
    return Board(lesson._replace(drawn=drawn, **places), signals)


def centres_of(labels: np.ndarray, count: int) -> np.ndarray:
    inside = labels > 0
    return np.reshape(ndimage.center_of_mass(inside, labels, range(1, count + 1)), (count, 3))


def is_inland(places: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    from_edge = np.minimum(places, np.subtract(shape, 1) - places)[:, 1:]
    return (from_edge > UNMARKED_BORDER).all(axis=1)


def disagreements(weights: Weights, view: View, board: Board) -> np.ndarray:
    """The (z, y, x) of marked cells that are missed or found twice, and of false finds."""
    lesson = board.lesson
    found = cells_seen(weights, view, board.signals)
    centres = centres_of(found.labels, len(found.score))[found.score > 0]
    marks = np.r_[lesson.cells, lesson.non_cells, lesson.bystanders]
    scale = [view.z_step, 1, 1]
    nearest = cKDTree(marks * scale).query(centres * scale, distance_upper_bound=REACH)[1]
    hits = np.bincount(nearest, minlength=len(marks) + 1)
    vouched = len(lesson.cells) + len(lesson.non_cells)
    wanted = np.arange(vouched) < len(lesson.cells)
    unmarked = (nearest == len(marks)) & is_inland(centres, found.labels.shape) & lesson.is_complete
    return np.r_[
        np.repeat(marks[:vouched], np.abs(hits[:vouched] - wanted), axis=0), centres[unmarked]
    ]
