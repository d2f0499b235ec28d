"""What the network should say of an image whose cells are known, and how wrong it is."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ontogeny.tracking.network.layers import Layers
from ontogeny.tracking.network.model import OFFSET_UNIT, Maps, forward

CENTRE_SIGMA = 1.7  # pixels
SLIVER = 10  # pixels: so little of a cell, at the image's edge, is neither cell nor background
USUAL_AREA = 110  # pixels; a smaller cell's pixels weigh more, so that each cell counts
IMPORTANCE = (1, 8, 0.5, 0.5, 0.3, 0.3)  # of each field of `Maps`
NEAR_MISS = 0.25  # an offset's error counts by its square up to here, in `OFFSET_UNIT`
OFFSETS = [Maps._fields.index("to_y"), Maps._fields.index("to_x")]


class Example(NamedTuple):
    """An image to learn from. Arrays are (Y, X, channel), or batches of such."""

    image: np.ndarray
    wanted: np.ndarray  # one channel for each field of `Maps`, with probabilities for log odds
    weight: np.ndarray  # the same shape


def example_of(
    image: np.ndarray,
    labels: np.ndarray,
    known: np.ndarray | bool = True,
    fates: np.ndarray | None = None,
) -> Example:
    """`known` marks the pixels whose labels hold. `fates` has (dividing, dying) for each label."""
    y, x = np.indices(labels.shape, np.float32)
    area = np.bincount(labels.ravel()).clip(1)
    centre_y, centre_x = (np.bincount(labels.ravel(), axis.ravel()) / area for axis in (y, x))
    inside = labels > 0
    to_y = centre_y[labels] - y
    to_x = centre_x[labels] - x
    dividing, dying = np.zeros((2, *labels.shape)) if fates is None else fates.T[:, labels]
    wanted = Maps(
        inside=inside,
        centre=inside * np.exp(-(to_y**2 + to_x**2) / (2 * CENTRE_SIGMA**2)),
        to_y=to_y / OFFSET_UNIT,
        to_x=to_x / OFFSET_UNIT,
        dividing=dividing,
        dying=dying,
    )
    anywhere = known & (area[labels] >= SLIVER)
    in_cell = anywhere * inside * np.sqrt(USUAL_AREA / area).clip(0.5, 2)[labels]
    of_fate = in_cell * (fates is not None)
    weight = Maps(anywhere, anywhere, in_cell, in_cell, of_fate, of_fate)
    return Example(
        image,
        np.stack(wanted, axis=-1, dtype=np.float32),
        np.stack(weight, axis=-1, dtype=np.float32) * np.array(IMPORTANCE, np.float32),
    )


def loss_gradient(outputs: np.ndarray, batch: Example) -> tuple[float, np.ndarray]:
    """A measure of the error, to watch; and the loss's gradient for `outputs`.

    The loss is cross-entropy for log odds, and Huber's for offsets, as a mean over pixels.
    """
    error = expit(outputs) - batch.wanted
    miss = outputs[..., OFFSETS] - batch.wanted[..., OFFSETS]
    error[..., OFFSETS] = (miss / NEAR_MISS).clip(-1, 1)
    gradient = error * batch.weight / np.float32(outputs[..., 0].size)
    return float(np.vdot(gradient, error)), gradient


def learn_from(layers: Layers, example: Example) -> float:
    """Fill in the layers' gradients for one image, and return its error."""
    batch = Example(*(part[None] for part in example))
    outputs = forward(layers, batch.image)
    error, gradient = loss_gradient(outputs.values, batch)
    assert outputs.back is not None
    outputs.back(gradient)
    return error
