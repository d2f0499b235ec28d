"""Choose a detector for a movie, and turn its candidates into scored cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ontogeny.errors import InputError
from ontogeny.lineage.cells import new_cells
from ontogeny.lineage.model import Calibration
from ontogeny.progress import in_threads, silent
from ontogeny.stack import Stack
from ontogeny.tracking.detection import examples
from ontogeny.tracking.detection.appearance import describe_cells
from ontogeny.tracking.detection.blobs import find_blobs, learn_habit
from ontogeny.tracking.detection.diameter import estimate_diameter, glows
from ontogeny.tracking.detection.frames import choose_channel, read_volume, sample_frames
from ontogeny.tracking.detection.grid import Candidates, Grid, working_grid
from ontogeny.tracking.detection.hough import learn_radii, rim_diameter
from ontogeny.tracking.detection.pairs import Pairs, settle_pairs
from ontogeny.tracking.detection.rounds import find_rounds
from ontogeny.tracking.settings import TrackSettings

Finder = Callable[[Grid, np.ndarray], Candidates]
POLARITIES = {"bright-centre": 1, "dark-centre": -1}
# The strength at which a candidate is as likely as not a cell, as a share of a typical cell's.
EVEN_ODDS = {"blobs": 0.25, "bright-centre": 0.4, "dark-centre": 0.3, "example": 0.45}
ODDS_POWER = 4  # the odds of being a cell go with this power of the strength
LOWEST_SCORE, HIGHEST_SCORE = -2.5, 4.0


@dataclass(frozen=True)
class Detector:
    settings: TrackSettings  # with the detector and the diameter filled in
    find: Finder
    aspect: np.ndarray
    typical: float

    def __call__(self, volume: np.ndarray, t: int) -> np.ndarray:
        """The cells in one (Z, Y, X) frame, judged alone. Those with a positive `score` are likelier than not."""
        return self.settle([self.candidates(volume, t)])

    def candidates(self, volume: np.ndarray, t: int) -> tuple[np.ndarray, Pairs]:
        diameter = self.settings.diameter or 1.0
        grid = working_grid(volume, diameter, self.aspect)
        found = self.find(grid, volume)
        even = max(EVEN_ODDS[self.settings.detector] * self.typical, found.noise, 1e-30)
        score = ODDS_POWER * np.log(found.strength / even)
        kept, pairs = found.pairs.among(score > LOWEST_SCORE)
        cells = new_cells(t, grid.to_raw(found.position[kept]))
        cells["score"] = np.minimum(score[kept], HIGHEST_SCORE)
        if found.appearance is None or found.radius is None:
            cells["appearance"] = describe_cells(volume, cells["position"], diameter)
            cells["radius"] = diameter * np.sqrt(np.exp(cells["appearance"][:, 0]) / np.pi)
        else:
            cells["appearance"], cells["radius"] = found.appearance[kept], found.radius[kept] * grid.factor[2]
        return cells, pairs

    def settle(self, frames: Sequence[tuple[np.ndarray, Pairs]]) -> np.ndarray:
        """The cells of consecutive frames, from their `candidates`."""
        cells = settle_pairs(frames, (self.settings.diameter or 1.0) / self.aspect)
        return cells[cells["score"] > LOWEST_SCORE]


def choose_detector(movie: Stack, settings: TrackSettings, clicks: np.ndarray | None = None) -> Detector:
    """`clicks` has rows of (t, z, y, x, is a cell)."""
    settings = choose_channel(movie, settings)
    volumes = [volume for volume in sample_frames(movie, settings) if np.ptp(volume) > 0]
    aspect, kind = Calibration.of(movie).aspect, settings.detector
    if not volumes and settings.diameter is None:
        raise InputError("The movie is blank in this channel. Check the channel and the axes.")
    planes = [volume.max(axis=0) for volume in volumes]
    glowing = kind == "blobs" or (kind in ("auto", "example") and (movie.size("Z") > 1 or not planes or glows(planes)))
    diameter = settings.diameter or estimate_diameter(planes[::2], glowing)
    if diameter < 2 or diameter > 2 * max(movie.frame_shape[2:]):
        raise InputError(f"A diameter of {diameter:g} pixels does not suit frames of {movie.frame_shape[2:]} pixels.")
    grids = [(working_grid(volume, diameter, aspect), volume) for volume in volumes]
    finders: dict[str, Finder]
    if kind == "example" or (kind == "auto" and clicks is not None and len(clicks)):
        clicks = np.empty((0, 5)) if clicks is None else clicks
        clicked = {int(t): read_volume(movie, int(t), settings) for t in np.unique(clicks[:, 0])}
        frames = {t: (working_grid(volume, diameter, aspect), volume) for t, volume in clicked.items()}
        finders = {"example": examples.train(frames, clicks)}
    elif glowing:
        habit = learn_habit([grid for grid, _ in grids])
        finders = {"blobs": lambda grid, _: find_blobs(grid, habit)}
    else:
        finders = {name: _round_finder(sign) for name, sign in POLARITIES.items() if kind in (name, "auto")}
    levels = {
        name: _typical_strength(list(in_threads(partial(_on_frame, find), grids, "", silent)))
        for name, find in finders.items()
    }
    kind = max(levels, key=lambda name: levels[name])
    detector = Detector(replace(settings, detector=kind, diameter=diameter), finders[kind], aspect, levels[kind])
    if settings.diameter is None and kind in POLARITIES:  # the first estimate saw only the cells' centres
        clear = [cells["position"][cells["score"] > 2, 1:] for cells in (detector(volume, 0) for volume in volumes)]
        if sum(map(len, clear)):
            radii = learn_radii([POLARITIES[kind] * plane for plane in planes], clear, 1.2 * diameter)
            return choose_detector(movie, replace(settings, diameter=rim_diameter(radii)))
    return detector


def _on_frame(find: Finder, frame: tuple[Grid, np.ndarray]) -> Candidates:
    return find(*frame)


def _round_finder(polarity: int) -> Finder:
    return lambda grid, _: find_rounds(grid, polarity)


def _typical_strength(found: list[Candidates]) -> float:
    """A median weighted by strength, which the many faint peaks of noise do not move."""
    strength = np.sort(np.concatenate([[], *(one.strength[one.strength > one.noise] for one in found)]))
    weight = np.cumsum(np.square(strength))
    return float(strength[np.searchsorted(weight, weight[-1] / 2)]) if len(strength) else 0.0
