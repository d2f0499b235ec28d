"""The network: a small U-Net (Ronneberger et al. 2015). Training, teaching and running share it."""

import itertools
from functools import partial
from typing import NamedTuple

import numpy as np

from ontogeny.tracking.network.layers import Layers, Signal, Weights, fold, residual, unfold

CELL = 12.0  # pixels across a typical cell, as the network sees it
GRAIN = 8  # an image's sides must be multiples of this
FRAMES = 3  # the input's channels: the frame before, the frame itself, and the frame after
OFFSET_UNIT = 4.0  # pixels
TILE = 768  # pixels; it bounds the memory that a large frame takes
MARGIN = 32  # pixels of context around a tile
# channels at a half, a quarter and an eighth of the resolution
FINE = 24
MIDDLE = 48
COARSE = 64


class Maps(NamedTuple):
    """What the network says of each pixel. All but the offsets are log odds."""

    inside: np.ndarray  # of a cell
    centre: np.ndarray  # of a Gaussian of height 1 on each cell's centroid
    to_y: np.ndarray  # from here to that centroid, in `OFFSET_UNIT`
    to_x: np.ndarray
    # These two are trained, but not read: on real movies they tell nothing.
    dividing: np.ndarray  # the cell is two in the next frame
    dying: np.ndarray


# name: size, channels in, channels out
SHAPES = {
    "enter": (3, 4 * FRAMES, FINE),
    "fine_in": (3, FINE, FINE),
    "to_middle": (1, 4 * FINE, MIDDLE),
    "middle_in": (3, MIDDLE, MIDDLE),
    "to_coarse": (1, 4 * MIDDLE, COARSE),
    **{f"coarse_{layer}": (3, COARSE, COARSE) for layer in range(3)},
    "from_coarse": (1, COARSE, 4 * MIDDLE),
    "middle_out": (3, MIDDLE, MIDDLE),
    "from_middle": (1, MIDDLE, 4 * FINE),
    "fine_out": (3, FINE, FINE),
    "leave": (1, FINE, 4 * len(Maps._fields)),
}


def forward(layers: Layers, images: np.ndarray) -> Signal:
    """From (batch, Y, X, `FRAMES`) to (batch, Y, X, one channel for each field of `Maps`)."""

    def refined(signal: Signal, *names: str) -> Signal:
        for name in names:
            signal = residual(signal, partial(layers.convolve, name))
        return signal

    def through_coarse(signal: Signal) -> Signal:
        signal = layers.convolve("to_coarse", fold(signal))
        signal = refined(signal, "coarse_0", "coarse_1", "coarse_2")
        return unfold(layers.convolve("from_coarse", signal, rectify=False))

    def through_middle(signal: Signal) -> Signal:
        signal = refined(layers.convolve("to_middle", fold(signal)), "middle_in")
        signal = refined(residual(signal, through_coarse), "middle_out")
        return unfold(layers.convolve("from_middle", signal, rectify=False))

    signal = refined(layers.convolve("enter", fold(Signal(images))), "fine_in")
    signal = refined(residual(signal, through_middle), "fine_out")
    return unfold(layers.convolve("leave", signal, rectify=False))


def predict(weights: Weights, image: np.ndarray) -> Maps:
    """The maps (Y, X) of one prepared image (Y, X, `FRAMES`). A large one is done in tiles."""
    height, width = image.shape[:2]
    padded = np.pad(image, [(0, -height % GRAIN), (0, -width % GRAIN), (0, 0)], "symmetric")
    maps = np.empty((len(Maps._fields), height, width), np.float32)
    for top, left in itertools.product(range(0, height, TILE), range(0, width, TILE)):
        above = min(top, MARGIN)
        beside = min(left, MARGIN)
        tile = padded[top - above : top + TILE + MARGIN, left - beside : left + TILE + MARGIN]
        outputs = forward(Layers(weights), tile[None]).values[0, above:, beside:]
        place = maps[:, top : top + TILE, left : left + TILE]
        place[:] = np.moveaxis(outputs[: place.shape[1], : place.shape[2]], -1, 0)
    return Maps(*maps)


def first_weights(rng: np.random.Generator) -> Weights:
    """Random kernels, small enough that the residual sums do not grow from layer to layer."""
    weights = {}
    for name, (size, channels_in, channels_out) in SHAPES.items():
        kernel = rng.normal(size=(size, size, channels_in, channels_out))
        weights[name] = (kernel / np.sqrt(2 * size * size * channels_in)).astype(np.float32)
        weights[name + "_bias"] = np.zeros(channels_out, np.float32)
    return weights
