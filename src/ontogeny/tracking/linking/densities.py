"""A heavy-tailed density that can be fitted to a few samples, or to many."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

MAX_SAMPLES = 4000


class Spread(NamedTuple):
    """A multivariate Student's t."""

    centre: np.ndarray
    scatter: np.ndarray
    freedom: float = 4.0

    def log_density(self, samples: np.ndarray) -> np.ndarray:
        return self._log_density(self._squared_distance(samples), self.freedom)

    def refit(self, samples: np.ndarray, *, prior: float = 6.0, centred: bool = False) -> "Spread":
        """Fit to `samples`, counting this density as `prior` samples more. `centred` keeps the centre."""
        samples = samples[:: len(samples) // MAX_SAMPLES + 1]
        fitted, dims = self, len(self.centre)
        if len(samples) > 4 * dims:
            fitted = self._replace(centre=self.centre if centred else np.median(samples, axis=0))
        for _ in range(6 if len(samples) else 0):
            weight = (fitted.freedom + dims) / (fitted.freedom + fitted._squared_distance(samples))
            centre = self.centre if centred else (weight @ samples + prior * self.centre) / (weight.sum() + prior)
            offset = samples - centre
            scatter = ((offset.T * weight) @ offset + prior * self.scatter) / (weight.sum() + prior)
            fitted = Spread(centre, scatter, fitted.freedom)
        return fitted

    def _squared_distance(self, samples: np.ndarray) -> np.ndarray:
        white = (samples - self.centre) @ np.linalg.cholesky(np.linalg.inv(self.scatter))
        return np.einsum("ij,ij->i", white, white)

    def _log_density(self, squared: np.ndarray, freedom: float) -> np.ndarray:
        dims = len(self.centre)
        volume = 0.5 * (dims * np.log(freedom * np.pi) + np.linalg.slogdet(self.scatter)[1])
        constant = gammaln((freedom + dims) / 2) - gammaln(freedom / 2) - volume
        return constant - (freedom + dims) / 2 * np.log1p(squared / freedom)


def spread(scales: np.ndarray | list[float], centre: np.ndarray | float = 0.0, freedom: float = 4.0) -> Spread:
    return Spread(np.zeros(len(scales)) + centre, np.diag(np.square(scales)), freedom)
