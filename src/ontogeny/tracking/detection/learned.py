"""The default detector: the network finds and outlines the cells of each frame."""

from dataclasses import replace

import cv2
import numpy as np

from ontogeny.calibration import Calibration
from ontogeny.errors import InputError
from ontogeny.frame_cache import FrameCache
from ontogeny.progress import THREADS
from ontogeny.stack import is_blank
from ontogeny.tracking.detection.frames import read_volume
from ontogeny.tracking.detection.masks import sighting_of
from ontogeny.tracking.detection.protocol import Detector, Sighting, Task
from ontogeny.tracking.network.decode import decode
from ontogeny.tracking.network.lessons import lessons_from_clicks
from ontogeny.tracking.network.shipped import Model, is_taught, shipped_model, weights_of
from ontogeny.tracking.network.survey import choose_view
from ontogeny.tracking.network.teaching import QUICK_STEPS, teach
from ontogeny.tracking.network.view import View, maps_of

LOWEST_SCORE = -2.0  # log odds: the linker may yet keep a cell this doubtful
EDGE = 0.9  # log odds of being inside, at which the outline runs
SMALLEST_DIAMETER = 2  # pixels


class LearnedDetector(Detector):
    name = "auto"

    def __init__(self, task: Task, model: Model, view: View) -> None:
        self.diameter = view.diameter
        self.view = view
        self._weights = weights_of(model)
        self._task = task
        self._signal = FrameCache(self._read_signal, THREADS + 5)

    def _read_signal(self, t: int) -> np.ndarray | None:
        if not 0 <= t < len(self._task.movie):
            return None
        volume = read_volume(self._task.movie, t, self._task.channel)
        return None if is_blank(volume) else self.view.signal(volume)

    def find(self, volume: np.ndarray, t: int) -> Sighting:
        now = self._signal(t)
        if now is None:
            return sighting_of(np.zeros((1, 1, 1), int), None, t, self.view.aspect)
        around = [self._signal(t + step) for step in (-1, 0, 1)]
        maps = maps_of(self._weights, [now if one is None else one for one in around])
        found = decode(maps, now, self.view.z_step)
        likely = np.r_[False, found.score > LOWEST_SCORE]
        labels = _enlarged(
            found.labels * likely[found.labels], maps.inside, volume.shape, self.view
        )
        sighting = sighting_of(labels, volume, t, self.view.aspect)
        cells = sighting.cells
        cells["score"] = found.score[cells["label"] - 1]
        cells["label"] = 0  # that field is for the user's own masks
        return sighting


def _enlarged(
    labels: np.ndarray, inside: np.ndarray, shape: tuple[int, ...], view: View
) -> np.ndarray:
    """Labels in the movie's pixels. Edges follow the interpolated log odds, and so are smooth."""
    size = shape[:0:-1]
    planes = []
    for plane, log_odds in zip(labels.astype(np.float32), inside):
        grown = np.where(plane > 0, plane, cv2.dilate(plane, np.ones((3, 3), np.uint8)))
        owner = cv2.resize(grown, size, interpolation=cv2.INTER_NEAREST_EXACT)
        owner *= cv2.resize(log_odds, size) > EDGE
        planes.append(owner.astype(np.int32))
    if shape[0] == 1:
        return planes[0][None]
    return np.array(planes)[np.arange(shape[0]) // view.binning]


def make_detector(task: Task) -> LearnedDetector:
    """Example clicks teach the network first."""
    model = task.model or shipped_model()
    if len(task.clicks):
        view = view_for(task, model)
        model = teach(model, task, view, lessons_from_clicks(task.clicks), QUICK_STEPS).model
        task = task._replace(request=replace(task.request, diameter=view.diameter))
    return LearnedDetector(task, model, view_for(task, model))


def view_for(task: Task, model: Model) -> View:
    """The size and contrast to show the network: as asked, as it was taught, or as suits it."""
    diameter = task.request.diameter
    sides = task.movie.frame_shape[2:]
    if diameter is not None and not SMALLEST_DIAMETER <= diameter <= 2 * max(sides):
        raise InputError(f"A diameter of {diameter:g} pixels does not suit frames of {sides}.")
    aspect = Calibration.of(task.movie).aspect
    if is_taught(model):
        diameter = diameter or float(model["diameter"])
        return View(diameter, int(model["polarity"]), aspect, float(model["lankiness"]))
    return choose_view(weights_of(model), task, aspect)
