"""The frames before and after a doubtful place."""

from collections.abc import Mapping

import cv2
import numpy as np

from ontogeny.figures.colors import id_colors
from ontogeny.figures.pixels import channel_colors, composite, crop_around
from ontogeny.lineage.model import Lineage
from ontogeny.stack import Stack

SIDE, AROUND = 88, (-1, 0, 1)
REACH = 2  # diameters
RING, TEXT = (255, 150, 0), (255, 255, 0)


def review_strip(lineage: Lineage, movie: Stack, row: int, labels: Mapping[int, str], limits: np.ndarray) -> np.ndarray:
    """RGB crops side by side. The cell in question, its parent and its children are ringed; `labels` mark others."""
    cells, tiles = lineage.cells, []
    family = [row, cells["parent"][row], *lineage.children(row)]
    for t in np.clip(cells["t"][row] + np.array(AROUND), 0, len(movie) - 1):
        crop, corner = crop_around(movie, int(t), cells["position"][row], REACH * lineage.diameter)
        tile, zoom = composite(crop, channel_colors(movie), limits, SIDE), SIDE / crop.shape[-1]
        near = np.flatnonzero((cells["t"] == t) & lineage.present)
        for other in near[lineage.distance(near, cells["position"][row]) < 1.5 * REACH * lineage.diameter]:
            y, x = ((cells["position"][other, 1:] - corner + 0.5) * zoom).astype(int).tolist()
            cv2.circle(tile, (x, y), 2, (id_colors(cells["lineage_id"][[other]])[0, :3] * 255).tolist(), -1)
            if other in family:
                cv2.circle(tile, (x, y), SIDE // 7, RING, 1, cv2.LINE_AA)
            cv2.putText(tile, labels.get(other, ""), (x + 4, y - 3), cv2.FONT_HERSHEY_SIMPLEX, 0.4, TEXT)
        cv2.putText(tile, f"t {t}", (2, 11), cv2.FONT_HERSHEY_SIMPLEX, 0.35, TEXT)
        tiles.append(np.pad(tile, ((0, 0), (0, 2), (0, 0))))
    return np.hstack(tiles)
