"""Lay imported tracks over a movie."""

import numpy as np

from ontogeny.lineage.model import Calibration, Lineage, copy_cells
from ontogeny.stack import Stack


def onto_images(lineage: Lineage, movie: Stack) -> Lineage | None:
    """The lineage in the movie's pixels, or None if it does not fit inside the movie.

    Positions are converted where both are calibrated in the same unit, and are otherwise taken to be pixels.
    """
    theirs, ours = lineage.calibration, Calibration.of(movie)
    factor = np.divide(theirs.spacing, ours.spacing) if theirs.unit == ours.unit != "pixel" else np.ones(3)
    cells, shape = copy_cells(lineage.cells), movie.frame_shape[1:]
    cells["position"] *= factor
    cells["radius"] *= factor[2]
    if (
        lineage.history.done
        or lineage.frames[1] >= len(movie)
        or (cells["position"].max(axis=0, initial=0) > np.add(shape, 2)).any()
    ):
        return None
    return lineage.copy(
        cells=cells,
        ndim=3 if shape[0] > 1 else 2,
        diameter=lineage.diameter * factor[2],
        calibration=theirs if ours.unit == "pixel" else ours,
        shape=shape,
    )
