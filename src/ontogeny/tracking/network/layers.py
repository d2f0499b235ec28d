"""The layers of a convolutional network, and their gradients, on arrays (batch, Y, X, channel).

All the work is in matrix products, so NumPy runs these about as fast as a framework would.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ontogeny.tracking.network import winograd

Weights = dict[str, np.ndarray]


class Signal(NamedTuple):
    """A layer's output. `back` takes the loss's gradient for it, and passes that on upstream."""

    values: np.ndarray
    back: Callable[[np.ndarray], None] | None = None  # None while nothing is being learned


class Layers:
    """Applies named weights. If it is given `gradients`, each `back` fills in its own."""

    def __init__(self, weights: Weights, gradients: Weights | None = None) -> None:
        self.weights = weights
        self.gradients = gradients

    def convolve(self, name: str, signal: Signal, *, rectify: bool = True) -> Signal:
        """A 1 x 1 or 3 x 3 convolution with zeros around the image; then ReLU, if `rectify`."""
        kernel = self.weights[name]  # (size, size, channels in, channels out)
        size, _, channels_in, channels_out = kernel.shape
        inputs = signal.values
        # NumPy adds along whole rows far faster than along a few channels.
        bias = np.tile(self.weights[name + "_bias"], inputs.shape[2])
        zeros = np.zeros_like(bias)

        def finish(rows: np.ndarray) -> None:
            rows += bias
            if rectify:
                np.maximum(rows, zeros, out=rows)

        if size == 1:
            flat = inputs.reshape(-1, channels_in) @ kernel[0, 0]
            finish(flat.reshape(-1, len(bias)))
            outputs = flat.reshape(*inputs.shape[:3], channels_out)
        else:
            outputs = _as_batch([winograd.convolve(image, kernel, finish) for image in inputs])
        gradients = self.gradients
        if gradients is None:
            return Signal(outputs)

        def back(gradient: np.ndarray) -> None:
            gradient = gradient * (outputs > 0) if rectify else gradient
            # Both gradients come from the patches of `gradient`, with the kernel turned around.
            turned = kernel[::-1, ::-1].transpose(0, 1, 3, 2).reshape(-1, channels_in)
            for_turned = np.zeros_like(turned)
            for_inputs = np.empty(inputs.shape, np.float32)
            for where, patches in _patches(gradient, size):
                for_turned += patches.T @ inputs[where].reshape(-1, channels_in)
                if signal.back:
                    np.matmul(patches, turned, out=for_inputs[where].reshape(-1, channels_in))
            for_kernel = for_turned.reshape(size, size, channels_out, channels_in)
            gradients[name] = for_kernel.transpose(0, 1, 3, 2)[::-1, ::-1]
            gradients[name + "_bias"] = np.einsum("nyxc->c", gradient)
            if signal.back:
                signal.back(for_inputs)

        return Signal(outputs, back)


def _as_batch(images: list[np.ndarray]) -> np.ndarray:
    return images[0][None] if len(images) == 1 else np.array(images)


def _patches(images: np.ndarray, size: int) -> Iterator[tuple[tuple[int, slice], np.ndarray]]:
    """Each pixel's neighbourhood as a row of a matrix, for a few rows of an image at a time."""
    count, height, width, channels = images.shape
    if size > 1:
        padded = np.zeros((count, height + 2, width + 2, channels), np.float32)
        padded[:, 1:-1, 1:-1] = images
        image, row, pixel, number = padded.strides
        shape = (count, height, width, size, size * channels)
        images = as_strided(padded, shape, (image, row, pixel, row, number), writeable=False)
    length = size * size * channels
    step = max(1, winograd.BLOCK // (width * length))
    for index in range(count):
        for top in range(0, height, step):
            where = (index, slice(top, top + step))
            yield where, np.ascontiguousarray(images[where]).reshape(-1, length)


def residual(signal: Signal, branch: Callable[[Signal], Signal]) -> Signal:
    """``signal + branch(signal)``."""
    through_branch: list[np.ndarray] = []
    upstream = signal.back
    side = branch(Signal(signal.values, through_branch.append if upstream else None))

    def back(gradient: np.ndarray) -> None:
        if side.back and upstream:
            side.back(gradient)
            upstream(gradient + through_branch.pop())

    spare = side.values if side.back is None else None  # no gradient will need it
    return Signal(np.add(signal.values, side.values, out=spare), back if upstream else None)


def fold(signal: Signal) -> Signal:
    """Halve the width and height: each block of 2 x 2 pixels becomes the channels of one."""
    upstream = signal.back
    return Signal(_folded(signal.values), upstream and (lambda g: upstream(_unfolded(g))))


def unfold(signal: Signal) -> Signal:
    """The inverse of `fold`."""
    upstream = signal.back
    return Signal(_unfolded(signal.values), upstream and (lambda g: upstream(_folded(g))))


def _folded(images: np.ndarray) -> np.ndarray:
    count, height, width, _ = images.shape
    blocks = images.reshape(count, height // 2, 2, width // 2, -1).swapaxes(2, 3)
    return blocks.reshape(count, height // 2, width // 2, -1)


def _unfolded(images: np.ndarray) -> np.ndarray:
    count, height, width, _ = images.shape
    blocks = images.reshape(count, height, width, 2, -1).swapaxes(2, 3)
    return blocks.reshape(count, 2 * height, 2 * width, -1)
