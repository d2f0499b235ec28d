"""Find the cells' size and contrast: those at which the network is sure, and agrees with itself.

A window of the movie is shown to the network at a ladder of sizes. At the right one, it finds
cells of the size that it expects, and finds the same ones at the next size. Texture and noise also
look like cells at some sizes, but never like the same ones.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree
from scipy.special import expit

from ontogeny.filters import smooth
from ontogeny.progress import in_threads, silent
from ontogeny.tracking.detection.frames import frames_around, sample_frames
from ontogeny.tracking.detection.grid import shrink
from ontogeny.tracking.detection.protocol import Task
from ontogeny.tracking.network.layers import Weights
from ontogeny.tracking.network.model import CELL
from ontogeny.tracking.network.view import View, cells_seen
from ontogeny.tracking.wells import find_wells

SMALLEST = 5.0  # pixels across a cell
RUNG = 2**0.5  # from one size to the next
WINDOW = 10  # cells across
SAME_PLACE = 0.25  # diameters between two finds of one cell
SAME_SIZE = 0.2  # the spread of their logarithmic diameters
EXPECTED_SIZE = 0.3  # the same, of a cell against `CELL`
DOUBT = 2.0  # cells: a window with so few says little
LANKIEST = 1.3
ROOM = 3.5  # cells across the narrowest well
INNER_SUPPORT = 0.4  # of the wells' own, for the cells within them
UPRIGHT = 1.15  # by this factor the inverted contrast must do better


class Spot(NamedTuple):
    """Where to look: three frames (Y, X), and a place in them."""

    planes: Sequence[np.ndarray]
    centre: np.ndarray


class Glance(NamedTuple):
    """The cells of one window, in the movie's pixels."""

    centres: np.ndarray
    diameters: np.ndarray
    sureness: np.ndarray
    lankiness: np.ndarray  # the spread of its pixels, over that of a disc of its area


def choose_view(weights: Weights, task: Task, aspect: np.ndarray) -> View:
    """A diameter that was asked for stays as it is."""
    asked = task.request.diameter
    spots = _spots(task)
    largest = max(min(task.movie.frame_shape[2:]) / 2, SMALLEST * RUNG)
    sizes = SMALLEST * RUNG ** np.arange(np.log(largest / SMALLEST) / np.log(RUNG) + 1)
    sizes = sizes if asked is None else asked * np.array([1, RUNG])
    views = [View(size, polarity, aspect) for polarity in (1, -1) for size in sizes]

    def look(view: View) -> list[Glance]:
        return [_glance(weights, view, spot) for spot in spots]

    seen = list(in_threads(look, views, "", silent))
    support = [
        _support(view, glances, coarser) * (UPRIGHT if view.polarity > 0 else 1)
        if view.diameter < sizes[-1]
        else -1
        for view, glances, coarser in zip(views, seen, [*seen[1:], []])
    ]
    best = _best(views, np.array(support), spots)
    view = views[best]
    if not support[best]:
        return view._replace(diameter=asked or CELL)
    view = _fitted(view, seen[best])
    view = _fitted(view, look(view)) if asked is None else view._replace(diameter=asked)
    return view._replace(diameter=asked or round(view.diameter, 1))


def _best(views: list[View], support: np.ndarray, spots: list[Spot]) -> int:
    """Seen small enough, a microwell is a round cell with a dark rim. Then its contents count."""
    best = int(support.argmax())
    would_fit = [view.diameter * ROOM < views[best].diameter for view in views]
    inner = int((support * would_fit).argmax())
    if support[inner] * would_fit[inner] <= INNER_SUPPORT * support[best]:
        return best
    return inner if find_wells(spots[0].planes[1], views[inner].diameter, 1) else best


def _spots(task: Task) -> list[Spot]:
    """The user's first and last click, or else the busiest places of two frames."""
    marks = task.clicks[task.clicks[:, 4] == 1]
    spots = []
    if len(marks):
        for t, z, y, x, _ in marks[[0, -1]]:
            volumes = frames_around(task.movie, int(t), task.channel)
            planes = [volume[min(round(z), len(volume) - 1)] for volume in volumes]
            spots.append(Spot(planes, np.array([y, x])))
        return spots
    for t in list(sample_frames(task.movie, task.frames, task.channel))[-3::2]:
        volumes = frames_around(task.movie, t, task.channel)
        z = volumes[1][:, ::4, ::4].std(axis=(1, 2)).argmax()
        planes = [volume[z] for volume in volumes]
        spots.append(Spot(planes, _busiest(planes)))
    return spots


def _busiest(planes: Sequence[np.ndarray]) -> np.ndarray:
    """The (y, x) where the picture changes most. Cells move, and walls and dirt do not."""
    before, now, after = (shrink(plane, max(1, max(plane.shape) / 128)) for plane in planes)
    change = np.abs(after - before) + 0.1 * np.abs(now - np.median(now))
    place = np.unravel_index(smooth(change, 5).argmax(), now.shape)
    return (np.array(place) + 0.5) * np.divide(planes[1].shape, now.shape)


def _glance(weights: Weights, view: View, spot: Spot) -> Glance:
    shape = np.array(spot.planes[1].shape)
    size = np.minimum(round(WINDOW * view.diameter), shape)
    corner = (spot.centre - size / 2).clip(0, shape - size).astype(int)
    window = tuple(slice(start, start + length) for start, length in zip(corner, size))
    found = cells_seen(weights, view, [view.signal(plane[window][None]) for plane in spot.planes])
    _, y, x = np.nonzero(found.labels)
    cell = found.labels[0, y, x] - 1
    area = np.bincount(cell)
    centres = np.c_[np.bincount(cell, y), np.bincount(cell, x)] / area[:, None]
    factor = size / np.array(found.labels.shape[1:])
    diameters = 2 * np.sqrt(area / np.pi) * factor[1]
    spread = np.bincount(cell, np.square(np.c_[y, x] - centres[cell]).sum(axis=1))
    lankiness = np.sqrt(2 * np.pi * spread) / area
    return Glance(corner + (centres + 0.5) * factor, diameters, expit(found.score), lankiness)


def _support(view: View, glances: list[Glance], coarser: list[Glance]) -> float:
    """From 0 to 1: the share of the cells found that are sure, of the right size, and confirmed."""
    confirmed = 0.0
    found = DOUBT
    for glance, other in zip(glances, coarser):
        weight = glance.sureness * np.square(glance.diameters / view.diameter).clip(0, 1)
        found += weight.sum()
        if not len(weight) or not len(other.centres):
            continue
        distance, same = cKDTree(other.centres).query(glance.centres)
        in_place = _near(distance / glance.diameters, SAME_PLACE)
        alike = _near(np.log(glance.diameters / other.diameters[same]), SAME_SIZE)
        expected = _near(np.log(glance.diameters / view.diameter), EXPECTED_SIZE)
        confirmed += weight @ (glance.sureness * other.sureness[same] * in_place * alike * expected)
    return confirmed / found


def _near(difference: np.ndarray, spread: float) -> np.ndarray:
    return np.exp(-np.square(difference / spread) / 2)


def _fitted(view: View, glances: list[Glance]) -> View:
    """Geometric means over the sure cells, in which those of another size count little."""
    _, diameters, sureness, lankiness = map(np.concatenate, zip(*glances))
    ratio = np.log(diameters / view.diameter)
    weight = sureness**2 * _near(ratio, 2 * EXPECTED_SIZE)
    weight /= weight.sum() + 1e-9
    return view._replace(
        diameter=float(view.diameter * np.exp(weight @ ratio)),
        lankiness=float(np.clip(np.exp(weight @ np.log(lankiness)), 1, LANKIEST)),
    )
