"""The paper's conditional random field over cell counts, decoded by Viterbi."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

WINDOW = 1.5  # frames: width of the normal distribution over which an observed count is averaged
AGREEMENT_WEIGHT = 1.0
SMOOTH_WEIGHT = 2.0


def decode_counts(observed: np.ndarray) -> np.ndarray:
    """The likeliest count in each frame, from the counters' sequences (counters, frames)."""
    states = np.arange(observed.min(), observed.max() + 1)
    sigma = max(0.7, 0.02 * float(observed.mean()))

    def normal(offset: np.ndarray) -> np.ndarray:
        return np.exp(-0.5 * np.square(offset / sigma))

    expected = gaussian_filter1d(observed.astype(float), WINDOW, axis=1, mode="nearest")
    stay = normal(states[:, None] - states)
    score = np.zeros(len(states))
    routes = []
    for counts, means in zip(observed.T, expected.T):
        agreed = (counts[:, None] == states).all(axis=0)  # type 1: every counter gives this state
        near = normal(states - means[:, None]).sum(axis=0)  # type 2, once per counter, times `stay`
        options = score + SMOOTH_WEIGHT * near[:, None] * stay + AGREEMENT_WEIGHT * agreed[:, None]
        routes.append(options.argmax(axis=1))
        score = options.max(axis=1)
    path = [int(score.argmax())]
    for route in routes[:0:-1]:
        path.append(route[path[-1]])
    return states[path[::-1]]
