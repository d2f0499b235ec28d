"""The frames around a doubtful place, with nothing drawn over the cells themselves."""

from collections.abc import Iterable, Mapping, Sequence

import cv2
import numpy as np

from ontogeny.figures.pixels import channel_colors, composite, crop_around
from ontogeny.lineage.model import Lineage
from ontogeny.stack import Stack

LEAST_REACH = 1.7  # diameters
ROOM = 0.8  # diameters around the furthest cell that must show
RING = 0.68  # diameters
RING_COLOR = (255, 150, 0)
TEXT_COLOR = (255, 255, 0)
FONT = cv2.FONT_HERSHEY_SIMPLEX


def frames_to_show(t: int, wanted: Iterable[int], count: int, length: int) -> list[int]:
    """Those just around `t`, then the `wanted` ones, then further ones around it.

    >>> frames_to_show(5, [20], 5, 30)
    [4, 5, 6, 7, 20]
    """
    around = sorted(range(t - count, t + count + 1), key=lambda other: abs(other - t - 0.25))
    frames = dict.fromkeys([*around[:3], *wanted, *around])
    return sorted([frame for frame in frames if 0 <= frame < length][:count])


def review_tiles(
    lineage: Lineage,
    movie: Stack,
    row: int,
    frames: Sequence[int],
    labels: Mapping[int, str],
    limits: np.ndarray,
    side: int,
) -> list[np.ndarray]:
    """An RGB crop of each frame. The cell's past and future are ringed; `labels` mark others."""
    cells = lineage.cells
    centre = cells["position"][row]
    family = _family(lineage, row, frames[0], frames[-1])
    near = [*labels, *lineage.children(row).tolist()]
    furthest = lineage.distance(np.array(near, int), centre).max(initial=0) / lineage.diameter
    reach = max(LEAST_REACH, furthest + ROOM) * lineage.diameter
    tiles = []
    for t in frames:
        crop, corner = crop_around(movie, t, centre, reach)
        tile = composite(crop, channel_colors(movie), limits, side)
        zoom = side / crop.shape[-1]
        radius = round(RING * lineage.diameter * zoom)
        for other in (one for one in {*family, *labels} if cells["t"][one] == t):
            y, x = ((cells["position"][other, 1:] - corner + 0.5) * zoom).astype(int).tolist()
            if other in family:
                cv2.circle(tile, (x, y), radius, RING_COLOR, 1, cv2.LINE_AA)
            place = (x + radius // 2, y - radius // 2)
            cv2.putText(
                tile, labels.get(other, ""), place, FONT, side / 240, TEXT_COLOR, 1, cv2.LINE_AA
            )
        color = RING_COLOR if t == cells["t"][row] else TEXT_COLOR
        cv2.putText(tile, str(t), (2, side // 8), FONT, side / 280, color, 1, cv2.LINE_AA)
        tiles.append(np.pad(tile, ((0, 2), (0, 2), (0, 0))))
    return tiles


def in_rows(tiles: list[np.ndarray], columns: int) -> np.ndarray:
    tiles = tiles + [0 * tiles[0]] * (-len(tiles) % columns)
    return np.vstack([np.hstack(tiles[at : at + columns]) for at in range(0, len(tiles), columns)])


def _family(lineage: Lineage, row: int, first: int, last: int) -> set[int]:
    """Its ancestors and descendants within these frames."""
    if not lineage.present[row]:
        return set()
    t = lineage.cells["t"]
    parent = lineage.cells["parent"]
    within = np.flatnonzero((t > t[row]) & (t <= last))
    family = {row}
    latest = np.array([row])
    while len(latest := within[np.isin(parent[within], latest)]):
        family.update(latest.tolist())
    while (row := int(parent[row])) >= 0 and t[row] >= first:
        family.add(row)
    return family
