"""Keep a cell's outline right when the user adds, moves, splits, merges or paints it."""

from dataclasses import replace

import numpy as np

from ontogeny.lineage.cells import UNUSED
from ontogeny.lineage.model import SAME_DETECTION, Lineage
from ontogeny.lineage.outlines import joined, outline_of, radius_of


def pixels_of(lineage: Lineage, rows: list[int] | np.ndarray) -> np.ndarray:
    """(N, 3), of all these cells together."""
    return lineage.outlines.pixels(lineage.cells["outline"][rows]).places


def set_outline(lineage: Lineage, row: int, places: np.ndarray, *, measured: bool = True) -> None:
    """Give a cell these (N, 3) pixels. Unless they are `measured`, its size stays unknown."""
    cells = lineage.cells
    places = places[((places >= 0) & (places < lineage.extent)).all(axis=1)]
    cells["outline"][row] = 0
    cells["radius"][row] = 0
    if not len(places):
        return
    outline = outline_of(places)
    if measured:
        size = np.array(len(places))
        cells["radius"][row] = radius_of(size, lineage.calibration.aspect, lineage.ndim)
    else:
        outline = replace(outline, shapes=outline.shapes * np.nan)
    lineage.outlines = joined([lineage.outlines, outline])
    cells["outline"][row] = len(lineage.outlines)


def outline_added(lineage: Lineage, row: int) -> None:
    """Take the outline of a candidate that the solver passed over, or else a ball's free part."""
    cells = lineage.cells
    position = cells["position"][row]
    here = np.flatnonzero((cells["t"] == cells["t"][row]) & (cells["outline"] > 0))
    distance = lineage.distance(here, position) / lineage.diameter
    passed_over = here[(cells["state"][here] == UNUSED) & (distance < SAME_DETECTION)]
    if len(passed_over):
        places = pixels_of(lineage, passed_over[:1])
    else:
        places = np.rint(position).astype(int) + _ball(lineage)
    set_outline(lineage, row, _free(lineage, row, places), measured=bool(len(passed_over)))


def outline_moved(lineage: Lineage, row: int, position: np.ndarray) -> None:
    """A centre that moves within its outline leaves that alone. Otherwise the outline follows."""
    places = pixels_of(lineage, [row])
    if not len(places) or (places == np.rint(position)).all(axis=1).any():
        return
    shift = np.rint(position - lineage.cells["position"][row]).astype(int)
    moved = _free(lineage, row, places + shift, position)
    set_outline(lineage, row, moved, measured=bool(lineage.cells["radius"][row]))


def share_outline(lineage: Lineage, places: np.ndarray, rows: list[int], measured: bool) -> None:
    """Each pixel goes to the nearest of these cells."""
    nearest = np.argmin([lineage.distance(row, places) for row in rows], axis=0)
    for index, row in enumerate(rows):
        set_outline(lineage, row, places[nearest == index], measured=measured)
        if not lineage.cells["outline"][row]:
            outline_added(lineage, row)


def painted_changes(lineage: Lineage, t: int, labels: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Each cell whose pixels differ in `labels` (Z, Y, X), with those. A new cell's row is -1."""
    cells = lineage.cells
    here = np.flatnonzero((cells["t"] == t) & lineage.present)
    before = np.zeros(labels.shape, np.int64)
    lineage.outlines.paint(before, cells["outline"][here], cells["track_id"][here])
    row_of = dict(zip(cells["track_id"][here].tolist(), here.tolist()))
    differs = before != labels
    tracks = np.setdiff1d(np.r_[before[differs], labels[differs]], [0]).tolist()
    return [(row_of.get(track, -1), np.argwhere(labels == track)) for track in tracks]


def _ball(lineage: Lineage) -> np.ndarray:
    """The offsets (N, 3) of the pixels of a typical cell."""
    radii = lineage.diameter / 2 / lineage.calibration.aspect
    reach = np.minimum(radii, np.subtract(lineage.extent, 1)).astype(int)
    offsets = np.indices(2 * reach + 1).reshape(3, -1).T - reach
    return offsets[np.linalg.norm(offsets / radii, axis=1) <= 1]


def _free(
    lineage: Lineage, row: int, places: np.ndarray, centre: np.ndarray | None = None
) -> np.ndarray:
    """The places that no other cell covers. The centre's own pixel is always among them."""
    cells = lineage.cells
    centre = cells["position"][row] if centre is None else centre
    others = np.flatnonzero((cells["t"] == cells["t"][row]) & lineage.present)
    taken = pixels_of(lineage, others[others != row])
    strides = np.array([2**40, 2**20, 1])
    free = places[~np.isin(places @ strides, taken @ strides)]
    own = np.rint(centre).astype(int).clip(0, np.subtract(lineage.extent, 1))
    return np.unique(np.r_[free, [own]], axis=0)
