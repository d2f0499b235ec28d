"""A movie as the network sees it: resized so that a cell has a set width, in standard contrast."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ontogeny.filters import smooth
from ontogeny.tracking.detection.grid import shrink
from ontogeny.tracking.network.contrast import compressed, in_units
from ontogeny.tracking.network.decode import Found, decode
from ontogeny.tracking.network.layers import Weights
from ontogeny.tracking.network.model import CELL, Maps, predict

# Fluorescent cells may be very dim. Cells that cast shadows are not, and their frames have faint
# clutter that the simulator lacks, so those are shown with less gain than in training.
PER_SHADOW = 1.25
# A frame in which nothing stands this far out of the noise is blurred first, or cells are missed.
GRAINY = 4.0
GRAIN_BLUR = 1.2
LOPSIDED = 1.8
THINNEST_SLICE = 3.0  # of the network's pixels: finer slices are averaged


class View(NamedTuple):
    diameter: float  # of a typical cell, in the movie's x pixels
    polarity: int  # -1 if the contrast is inverted first
    aspect: np.ndarray  # the (z, y, x) size of the movie's voxels, in x pixels
    lankiness: float = 1.0  # cells are shown smaller by this factor: long ones, or they get split

    @property
    def shrinkage(self) -> float:
        """The movie's x pixels in one of the network's."""
        return self.diameter * self.lankiness / CELL

    @property
    def binning(self) -> int:
        """How many of the movie's slices make one."""
        return max(1, int(THINNEST_SLICE * self.shrinkage / self.aspect[0]))

    @property
    def z_step(self) -> float:
        return float(self.binning * self.aspect[0] / self.shrinkage)

    def resized(self, volume: np.ndarray) -> np.ndarray:
        factor = self.shrinkage / self.aspect[1:]
        slabs = np.split(volume, range(self.binning, len(volume), self.binning))
        planes = (slab[0] if len(slab) == 1 else slab.mean(axis=0) for slab in slabs)
        return np.array([shrink(plane, factor) for plane in planes])

    def signal(self, volume: np.ndarray) -> np.ndarray:
        """A (Z, Y, X) frame above its background, in the network's pixels and units."""
        signal = in_units(self.polarity * self.resized(volume), PER_SHADOW)
        if signal.max() > GRAINY:
            return signal
        blurred = np.array([smooth(plane, GRAIN_BLUR) for plane in signal])
        low, middle, high = np.percentile(blurred, [0.1, 50, 99.9])
        # Noise alone is symmetric, and blurred it would pass for cells.
        return blurred if high - middle > LOPSIDED * (middle - low) else signal


def network_input(signals: Sequence[np.ndarray]) -> np.ndarray:
    """(Z, Y, X, 3), from the signals of the frame before, the frame itself and the frame after."""
    return compressed(np.stack(signals, axis=-1))


def maps_of(weights: Weights, signals: Sequence[np.ndarray]) -> Maps:
    """Each is (Z, Y, X)."""
    slices = [predict(weights, image) for image in network_input(signals)]
    return Maps(*(np.array(one) if len(one) > 1 else one[0][None] for one in zip(*slices)))


def cells_seen(weights: Weights, view: View, signals: Sequence[np.ndarray]) -> Found:
    return decode(maps_of(weights, signals), signals[1], view.z_step)
