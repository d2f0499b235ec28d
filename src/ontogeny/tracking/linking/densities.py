"""A heavy-tailed density that can be fitted to a few samples, or to many."""

import math
from typing import NamedTuple

import numpy as np

from ontogeny.tracking.linking.context import dots

MAX_SAMPLES = 4000
FITTING_ROUNDS = 6


class StudentT(NamedTuple):
    """A multivariate Student's t."""

    centre: np.ndarray  # (D,)
    scatter: np.ndarray  # (D, D)
    freedom: float = 4

    def log_density(self, samples: np.ndarray) -> np.ndarray:
        """At samples (N, D)."""
        # SciPy's `multivariate_t` takes four times as long, and this is most of linking.
        dims = len(self.centre)
        power = (self.freedom + dims) / 2
        peak = math.lgamma(power) - math.lgamma(self.freedom / 2)
        peak -= (dims * math.log(self.freedom * math.pi) + np.linalg.slogdet(self.scatter)[1]) / 2
        white = self._whitened(samples)
        return peak - power * np.log(1 + dots(white, white) / self.freedom)

    def marginal(self, features: slice) -> "StudentT":
        return StudentT(self.centre[features], self.scatter[features, features], self.freedom)

    def refit(self, samples: np.ndarray, *, prior: float = 6, centred: bool = False) -> "StudentT":
        """Fit to `samples`, counting this density as `prior` more. `centred` keeps the centre.

        This is expectation maximisation with the degrees of freedom v held (Kent et al. 1994): a
        sample at a squared Mahalanobis distance m weighs ``(v + D) / (v + m)``.
        """
        samples = samples[:: len(samples) // MAX_SAMPLES + 1]
        dims = len(self.centre)
        fitted = self
        if len(samples) > 4 * dims and not centred:
            fitted = self._replace(centre=np.median(samples, axis=0))
        for _ in range(FITTING_ROUNDS if len(samples) else 0):
            white = fitted._whitened(samples)
            weight = (self.freedom + dims) / (self.freedom + dots(white, white))
            total = weight.sum() + prior
            centre = self.centre if centred else (weight @ samples + prior * self.centre) / total
            offset = samples - centre
            scatter = ((offset.T * weight) @ offset + prior * self.scatter) / total
            fitted = StudentT(centre, scatter, self.freedom)
        return fitted

    def _whitened(self, samples: np.ndarray) -> np.ndarray:
        return (samples - self.centre) @ np.linalg.cholesky(np.linalg.inv(self.scatter))


def independent_t(
    scales: np.ndarray | list[float], centre: np.ndarray | float = 0.0, freedom: float = 4
) -> StudentT:
    """A density whose features are uncorrelated."""
    return StudentT(np.zeros(len(scales)) + centre, np.diag(np.square(scales)), freedom)
