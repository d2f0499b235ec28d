"""Cells from the user's own table of centres, and their size as the pixels show it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks
from scipy.spatial import cKDTree

from ontogeny.calibration import Calibration
from ontogeny.errors import InputError
from ontogeny.lineage.build import cells_from_table
from ontogeny.stack import Stack, is_blank
from ontogeny.tracking.detection.appearance import describe_cells
from ontogeny.tracking.detection.frames import read_volume
from ontogeny.tracking.detection.grid import sample
from ontogeny.tracking.detection.protocol import Detections, Detector, Sighting

MOST_OUTSIDE = 0.1  # of the points, before they are taken not to belong to the movie
SAMPLE_FRAMES = 6
SAMPLE_CELLS = 60  # in each of those frames
SPOKES = 24
RINGS_PER_OCTAVE = 12
EDGE_RINGS = 3  # a cell's edge is the change from this many rings inside it to as many outside
OUTER_EDGE = 0.5  # of the strongest edge: the last one this strong is the outline
CLEAR_EDGE = 4  # standard errors


class Edge(NamedTuple):
    """Where the image changes most, going outwards from the points."""

    diameter: float  # in x pixels
    contrast: float  # in the camera's units; 0 if no edge stands out from the noise


class PointDetector(Detector):
    """The points are never moved or dropped. A movie only says how they look."""

    name = "auto"

    def __init__(self, cells: np.ndarray, diameter: float) -> None:
        self.cells = cells
        self.diameter = diameter
        self._rows_in = pd.Series(cells["t"]).groupby(cells["t"]).indices

    def find(self, volume: np.ndarray, t: int) -> Sighting:
        rows = self._rows_in.get(t, [])
        cells = self.cells[rows]
        if not is_blank(volume):
            cells["appearance"] = describe_cells(volume, cells["position"], self.diameter)
        return Sighting(cells, rows)

    def settle(self, sightings: Sequence[Sighting]) -> Detections:
        """The cells keep the order of the table's rows."""
        cells = self.cells.copy()
        for sighting in sightings:
            cells[sighting.evidence] = sighting.cells
        return Detections(cells, self.diameter)


def point_detector(
    points: pd.DataFrame, movie: Stack | None, channel: int, diameter: float | None
) -> PointDetector:
    cells = cells_from_table(points)
    if movie is None:
        return PointDetector(cells, diameter or diameter_from_spacing(cells, np.ones(3)))
    if not fits_inside(cells, movie, diameter or diameter_from_spacing(cells, np.ones(3))):
        raise InputError(
            f"The points do not fit the movie, which has frames 0 to {len(movie) - 1} and "
            f"(Z, Y, X) {movie.frame_shape[1:]}. Give t from 0, and positions in pixels."
        )
    return PointDetector(cells, diameter or diameter_in(movie, channel, cells))


def fits_inside(cells: np.ndarray, movie: Stack, slack: float) -> bool:
    """Whether the cells lie in the movie's frames, and within `slack` pixels of its field."""
    if not len(cells):
        return True
    extent = np.array(movie.frame_shape[1:])
    outside = (cells["position"] < -slack) | (cells["position"] > extent + slack)
    return bool(cells["t"].max() < len(movie) and outside.any(axis=1).mean() <= MOST_OUTSIDE)


def in_pixels(points: pd.DataFrame, movie: Stack, channel: int) -> pd.DataFrame:
    """Fiji and TrackMate give µm if the movie was calibrated there. The movie shows whether."""
    calibration = Calibration.of(movie)
    if not points.attrs.get("may_be_calibrated") or calibration.unit == "pixel" or points.empty:
        return points
    steps = dict(zip("zyx", calibration.spacing))
    readings = []
    for axes in ("zyx", "yx", ""):  # Fiji counts slices, where TrackMate measures depth
        reading = points.assign(**{a: points[a] / steps[a] for a in axes if a in points})
        reading.attrs = points.attrs | {"may_be_calibrated": False}
        if fits_inside(cells_from_table(reading), movie, 1):
            readings.append(reading)

    def contrast(reading: pd.DataFrame) -> float:
        return edge_around(movie, channel, cells_from_table(reading)).contrast

    return max(readings, key=contrast, default=points)


def diameter_in(movie: Stack, channel: int, cells: np.ndarray) -> float:
    """The width of what the movie shows at the cells' centres, in x pixels."""
    edge = edge_around(movie, channel, cells)
    if edge.contrast:
        return edge.diameter
    return diameter_from_spacing(cells, Calibration.of(movie).aspect)


def edge_around(movie: Stack, channel: int, cells: np.ndarray) -> Edge:
    """Find the outline in the typical profile of brightness against distance from a centre."""
    octaves = np.log2(max(8, min(movie.frame_shape[2:]) / 2))
    radii = 2 ** np.arange(-1, octaves, 1 / RINGS_PER_OCTAVE)
    profiles = _radial_profiles(movie, channel, cells, radii)
    if not len(profiles):
        return Edge(0.0, 0.0)
    changes = profiles[:, : -2 * EDGE_RINGS] - profiles[:, 2 * EDGE_RINGS :]
    changes = gaussian_filter1d(changes, EDGE_RINGS / 2, axis=1, mode="nearest")
    typical = np.median(changes, axis=0)
    error = np.median(np.abs(changes - typical), axis=0) / np.sqrt(len(changes))
    strength = np.where(np.abs(typical) > CLEAR_EDGE * error, np.abs(typical), 0)
    edges = find_peaks(strength, OUTER_EDGE * strength.max())[0]
    if not len(edges):
        return Edge(0.0, 0.0)
    # A rim lies just outside the centre's edge. What lies further out is a wall or a neighbour.
    outline = edges[edges <= edges[0] + 1.5 * RINGS_PER_OCTAVE][-1]
    return Edge(round(2 * float(radii[outline + EDGE_RINGS]), 1), float(strength.max()))


def _radial_profiles(
    movie: Stack, channel: int, cells: np.ndarray, radii: np.ndarray
) -> np.ndarray:
    """(cells, radii): the median around each ring, which a few neighbours do not move."""
    angle = np.linspace(0, 2 * np.pi, SPOKES, endpoint=False)
    offsets = (radii[:, None, None] * np.c_[np.sin(angle), np.cos(angle)]).reshape(-1, 2)
    profiles = [np.empty((0, len(radii)))]
    times = np.unique(cells["t"])
    frames_read = 0
    for t in np.random.default_rng(0).permutation(times)[: 10 * SAMPLE_FRAMES].tolist():
        volume = read_volume(movie, t, channel)
        if is_blank(volume):
            continue
        position = cells["position"][cells["t"] == t]
        position = position[np.lexsort(position.T)][:: len(position) // SAMPLE_CELLS + 1]
        for z, y, x in position:
            plane = volume[int(np.clip(round(z), 0, len(volume) - 1))]
            rings = sample(plane, np.array([[y, x]]), offsets).reshape(1, len(radii), SPOKES)
            profiles.append(np.median(rings, axis=2))
        frames_read += 1
        if frames_read == SAMPLE_FRAMES:
            break
    return np.concatenate(profiles)


def diameter_from_spacing(cells: np.ndarray, aspect: np.ndarray) -> float:
    """With only centres to go on, the closest neighbours in the fullest frames are taken to touch.

    The linker needs a unit of length. No measurement uses this one.
    """
    times, counts = np.unique(cells["t"], return_counts=True)
    gaps = [np.empty(0)]
    for t in times[np.argsort(counts, kind="stable")[-10:]]:
        position = cells["position"][cells["t"] == t] * aspect
        gaps.append(cKDTree(position).query(position, [2])[0].ravel())
    apart = np.concatenate(gaps)
    apart = apart[np.isfinite(apart) & (apart > 0)]
    if len(apart):
        return float(f"{np.percentile(apart, 15):.3g}")
    extent = np.ptp(cells["position"], axis=0).max() if len(cells) else 0
    return float(f"{extent or 1:.3g}")
