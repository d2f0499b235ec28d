"""Outlines as the ellipses that have their moments, to compare a mother with her daughters."""

from typing import NamedTuple

import numpy as np

from ontogeny.lineage.cells import DIRECTION

LONGEST = 0.98  # elongation; at 1 an ellipse is a line
USUAL_RADIUS = 0.5  # diameters, for a cell with no outline


class Ellipses(NamedTuple):
    """Covariances, in squared diameters."""

    yy: np.ndarray
    xx: np.ndarray
    yx: np.ndarray

    def at(self, rows: np.ndarray) -> "Ellipses":
        return Ellipses(*(moment[rows] for moment in self))

    @property
    def determinant(self) -> np.ndarray:
        return self.yy * self.xx - self.yx**2


def ellipses_of(radius: np.ndarray, appearance: np.ndarray) -> Ellipses:
    cosine, sine = np.nan_to_num(appearance[:, DIRECTION]).T
    elongation = np.hypot(cosine, sine)
    shortened = LONGEST / np.maximum(elongation, LONGEST)
    mean = np.where(radius > 0, radius, USUAL_RADIUS) ** 2 / 4
    mean /= np.sqrt(1 - np.square(elongation * shortened))
    moments = (1 - cosine * shortened, 1 + cosine * shortened, sine * shortened)
    return Ellipses(*((mean * moment).astype(np.float32) for moment in moments))


def together(first: Ellipses, second: Ellipses, apart: np.ndarray, share: np.ndarray) -> Ellipses:
    """Two cells as one. `share` is the first's, of their area."""
    y, x = apart[:, -2:].T
    rest = 1 - share
    return Ellipses(
        *(
            share * of_first + rest * of_second + share * rest * spread
            for of_first, of_second, spread in zip(first, second, (y * y, x * x, y * x))
        )
    )


def shape_distance(first: Ellipses, second: Ellipses) -> np.ndarray:
    """Bhattacharyya's, between Gaussians of these covariances at one place."""
    mixed = Ellipses(*((one + other) / 2 for one, other in zip(first, second))).determinant
    return 0.5 * np.log(mixed / np.sqrt(first.determinant * second.determinant)).clip(0)


def reach_along(ellipses: Ellipses, direction: np.ndarray) -> np.ndarray:
    """From the centre to the edge, in diameters."""
    y, x = direction[:, -2:].T
    spread = ellipses.yy * y * y + 2 * ellipses.yx * y * x + ellipses.xx * x * x
    return 2 * np.sqrt(spread / (y * y + x * x + 1e-9) + 1e-9)
