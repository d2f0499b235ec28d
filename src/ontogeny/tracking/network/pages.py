"""From a lesson's marks to what the network should say of each pixel."""

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ontogeny.tracking.network.boards import REACH, Board, centres_of, disagreements, is_inland
from ontogeny.tracking.network.layers import Weights
from ontogeny.tracking.network.lessons import Lesson
from ontogeny.tracking.network.loss import Example, example_of
from ontogeny.tracking.network.model import CELL
from ontogeny.tracking.network.view import View, cells_seen, network_input

# Lengths are in the network's pixels.
CROP = 48
CORE = 0.3 * CELL  # so much around a mark is surely its cell
SURROUNDINGS = 0.25 * CELL  # around a marked cell, this much is taken to be background
GAIN_SPREAD = 0.12
DRILL = 6  # times as often as at a mark, it practises where it now goes wrong


def pages_of(weights: Weights, view: View, board: Board) -> list[tuple[Example, np.ndarray]]:
    """For each slice with a mark in it: what to say there, and the (y, x) to practise around."""
    lesson = board.lesson
    found = cells_seen(weights, view, board.signals)
    centres = centres_of(found.labels, len(found.score))
    marks = np.r_[lesson.cells, lesson.non_cells]
    wrong = disagreements(weights, view, board)
    places = np.r_[marks, np.repeat(wrong, DRILL, axis=0)]
    images = network_input(board.signals)
    pages = []
    for z in np.unique(np.rint(marks[:, 0])).astype(int):
        labels = _outlined(lesson, found.labels[z], centres, z, view.z_step)
        practice = places[np.rint(places[:, 0]) == z, 1:]
        known = _known(lesson, labels, found.labels[z] > 0)
        pages.append((example_of(images[z], labels, known), practice))
    return pages


def _outlined(
    lesson: Lesson, seen: np.ndarray, centres: np.ndarray, z: int, z_step: float
) -> np.ndarray:
    """Labels of one slice. A mark takes the pixels of the found cells that lie on it."""
    marks = np.r_[lesson.cells, lesson.bystanders] * [z_step, 1, 1]
    y, x = np.indices(seen.shape).reshape(2, -1)
    distance, nearest = cKDTree(marks).query(np.c_[np.full(len(y), z * z_step), y, x])
    labels = np.where(distance < CORE, nearest + 1, 0).reshape(seen.shape)
    in_slice = np.flatnonzero(np.abs(marks[:, 0] - z * z_step) < REACH)
    host = seen[tuple(np.rint(marks[in_slice, 1:]).astype(int).T)]
    off_centre, closest = cKDTree(centres * [z_step, 1, 1]).query(marks[in_slice])
    host = np.where(host > 0, host, (closest + 1) * (off_centre < REACH))
    for cell, places in ndimage.value_indices(seen, ignore_value=0).items():
        if len(own := in_slice[host == cell]):  # several marks share it
            labels[places] = own[cdist(np.transpose(places), marks[own, 1:]).argmin(axis=1)] + 1
    if lesson.drawn is not None:
        owner, depth, y, x = lesson.drawn
        labels[np.isin(labels, owner + 1)] = 0
        labels[y[depth == z], x[depth == z]] = owner[depth == z] + 1
    return labels


def _known(lesson: Lesson, labels: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Where the labels hold. An unmarked cell may be a real one, unless the frame is complete."""
    places = np.c_[np.zeros(labels.size), np.indices(labels.shape).reshape(2, -1).T]
    unmarked = seen & (labels == 0)
    if lesson.is_complete:
        inland = is_inland(places, (1, *labels.shape)).reshape(labels.shape)
        return inland | ~ndimage.binary_dilation(unmarked, iterations=2)
    near_a_cell = ndimage.distance_transform_edt(labels == 0) <= SURROUNDINGS
    refused = cKDTree(lesson.non_cells * [0, 1, 1]).query(places)[0] < REACH
    return (near_a_cell & ~unmarked) | refused.reshape(labels.shape)


def crop(rng: np.random.Generator, example: Example, place: np.ndarray) -> Example:
    """A piece around a place: mirrored, with another gain, and played either way in time."""
    shape = np.array(example.image.shape[:2])
    corner = (place - rng.uniform(0.15, 0.85, 2) * CROP).clip(0, (shape - CROP).clip(0))
    top, left = corner.astype(int)
    lacking = [*((0, short) for short in (CROP - shape).clip(0)), (0, 0)]
    image, wanted, weight = (
        np.pad(part[top : top + CROP, left : left + CROP], lacking) for part in example
    )
    for axis, offset in enumerate((2, 3)):
        if rng.random() < 0.5:
            image, wanted, weight = (np.flip(part, axis) for part in (image, wanted, weight))
            wanted[..., offset] *= -1
    if rng.random() < 0.5:
        image, wanted, weight = (part.swapaxes(0, 1) for part in (image, wanted, weight))
        wanted[..., [2, 3]] = wanted[..., [3, 2]]
    image = image[..., :: rng.choice([-1, 1])] * np.float32(rng.lognormal(0, GAIN_SPREAD))
    return Example(image, wanted, weight)
