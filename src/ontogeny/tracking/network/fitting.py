"""Fit a network's weights to examples."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from ontogeny.tracking.network.layers import Layers, Weights

BATCH = 8
MOMENTUM = 0.9
WARM_UP = 0.02  # of the steps
COOL_DOWN = 0.6  # of the steps, over which the rate falls to nothing
DECAY = 0.02  # of each kernel, per unit of rate
BIAS_RATE = 0.2  # of the kernels' rate

Trial = Callable[[Layers, np.random.Generator], float]
"""Runs the layers on one random example, passes the loss's gradient back, and returns the error."""


def fit(
    weights: Weights, trial: Trial, steps: int, rate: float, *, seed: int = 0, threads: int = 1
) -> Iterator[float]:
    """Change `weights` in place, and yield each step's error.

    The optimiser is Muon (Jordan et al. 2024): a kernel moves along its mean gradient with all
    singular values set to 1, which suits small networks far better than Adam does.
    """
    momentum = {name: np.zeros_like(values) for name, values in weights.items()}
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        for step in range(steps):
            seeds = [(seed, step, index) for index in range(BATCH)]
            errors, gradients = zip(*pool.map(partial(_gradients, weights, trial), seeds))
            done = (step + 1) / (steps + 1)
            now = np.float32(rate * min(done / WARM_UP, 1, (1 - done) / COOL_DOWN))
            for name, values in weights.items():
                gradient = sum(of_one[name] for of_one in gradients)
                momentum[name] = MOMENTUM * momentum[name] + gradient
                direction = gradient + MOMENTUM * momentum[name]  # Nesterov's
                if values.ndim == 1:
                    size = direction.std() if len(values) > 1 else abs(direction[0])
                    values -= BIAS_RATE * now * direction / (size + 1e-12)
                else:
                    values -= now * (_orthogonal(direction) + DECAY * values)
            yield float(np.mean(errors))


def _gradients(weights: Weights, trial: Trial, seed: tuple[int, ...]) -> tuple[float, Weights]:
    gradients: Weights = {}
    error = trial(Layers(weights, gradients), np.random.default_rng(seed))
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
