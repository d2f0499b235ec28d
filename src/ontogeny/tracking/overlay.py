"""Lay imported tracks over a movie."""

import numpy as np

from ontogeny.calibration import Calibration
from ontogeny.lineage.cells import copy_cells
from ontogeny.lineage.model import Lineage
from ontogeny.lineage.outlines import Outlines
from ontogeny.stack import Stack
from ontogeny.tracking.detection.frames import choose_channel
from ontogeny.tracking.detection.points import diameter_in

SLACK = 2  # pixels by which a cell may lie outside the image


def onto_images(lineage: Lineage, movie: Stack) -> Lineage | None:
    """The lineage in the movie's pixels, or None if it does not fit inside the movie.

    Positions are converted where both are calibrated in one unit, and are otherwise pixels.
    """
    theirs = lineage.calibration
    ours = Calibration.of(movie)
    same_unit = theirs.unit == ours.unit != "pixel"
    factor = np.divide(theirs.spacing, ours.spacing) if same_unit else np.ones(3)
    shape = movie.frame_shape[1:]
    cells = copy_cells(lineage.cells)
    cells["position"] *= factor
    cells["radius"] *= factor[2]
    keeps_outlines = np.allclose(factor, 1) and tuple(lineage.shape) == shape
    cells["outline"] *= keeps_outlines
    is_outside = (cells["position"].max(axis=0, initial=0) > np.add(shape, SLACK)).any()
    if lineage.history.done or lineage.frames[1] >= len(movie) or is_outside:
        return None
    diameter = lineage.diameter * factor[2]
    if not cells["radius"].any():  # the file gave no sizes, so that was a guess from the spacing
        diameter = diameter_in(movie, choose_channel(movie, range(len(movie)), None), cells)
    return lineage.copy(
        cells=cells,
        outlines=lineage.outlines if keeps_outlines else Outlines(),
        ndim=3 if shape[0] > 1 else 2,
        diameter=diameter,
        calibration=theirs if ours.unit == "pixel" else ours,
        shape=shape,
        stage=lineage.stage * factor,
        movie=movie.source,
    )
