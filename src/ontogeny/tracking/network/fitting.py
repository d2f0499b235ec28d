"""Fit the network's weights to examples."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from ontogeny.tracking.network.layers import Layers, Weights
from ontogeny.tracking.network.loss import Example, loss_gradient
from ontogeny.tracking.network.model import forward

BATCH = 8
MOMENTUM = 0.9
WARM_UP = 0.02  # of the steps
COOL_DOWN = 0.6  # of the steps, over which the rate falls to nothing
DECAY = 0.02  # of each kernel, per unit of rate
BIAS_RATE = 0.2  # of the kernels' rate

Source = Callable[[np.random.Generator], Example]


def fit(
    weights: Weights, draw: Source, steps: int, rate: float, *, seed: int = 0, threads: int = 1
) -> Iterator[float]:
    """Change `weights` in place, and yield each step's error. `draw` gives one random example.

    The optimiser is Muon (Jordan et al. 2024): a kernel moves along its mean gradient with all
    singular values set to 1, which suits small networks far better than Adam does.
    """
    momentum = {name: np.zeros_like(values) for name, values in weights.items()}
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        for step in range(steps):
            seeds = [(seed, step, index) for index in range(BATCH)]
            errors, gradients = zip(*pool.map(partial(_gradients, weights, draw), seeds))
            done = (step + 1) / (steps + 1)
            now = np.float32(rate * min(done / WARM_UP, 1, (1 - done) / COOL_DOWN))
            for name, values in weights.items():
                gradient = sum(of_one[name] for of_one in gradients)
                momentum[name] = MOMENTUM * momentum[name] + gradient
                direction = gradient + MOMENTUM * momentum[name]  # Nesterov's
                if values.ndim == 1:
                    values -= BIAS_RATE * now * direction / (direction.std() + 1e-12)
                else:
                    values -= now * (_orthogonal(direction) + DECAY * values)
            yield float(np.mean(errors))


def _gradients(weights: Weights, draw: Source, seed: tuple[int, ...]) -> tuple[float, Weights]:
    batch = Example(*(part[None] for part in draw(np.random.default_rng(seed))))
    gradients: Weights = {}
    outputs = forward(Layers(weights, gradients), batch.image)
    error, gradient = loss_gradient(outputs.values, batch)
    assert outputs.back is not None
    outputs.back(gradient)
    return error, gradients


def _orthogonal(kernel: np.ndarray) -> np.ndarray:
    """``U V'`` of the kernel as a matrix ``U S V'``.

    Directions of next to no gradient stay small.
    """
    matrix = kernel.reshape(-1, kernel.shape[-1])
    is_wide = matrix.shape[0] < matrix.shape[1]
    tall = matrix.T if is_wide else matrix
    squares, axes = np.linalg.eigh(tall.T @ tall)
    evened = tall @ (axes / np.sqrt(squares.clip(0) + 1e-6 * squares[-1] + 1e-30)) @ axes.T
    return (evened.T if is_wide else evened).reshape(kernel.shape)
