"""A model: the network's weights, and for a taught one, how it was shown the movie."""

from functools import cache
from importlib.resources import files

import numpy as np

from ontogeny.tracking.network.layers import Weights
from ontogeny.tracking.network.model import first_weights

VIEWING = ("diameter", "polarity", "lankiness")  # the fields of `View` that a taught model keeps
Model = dict[str, np.ndarray]  # the weights by name, with those once taught


@cache
def shipped_model() -> Model:
    with (files(__package__) / "cells.npz").open("rb") as file, np.load(file) as arrays:
        return dict(arrays)


def is_taught(model: Model) -> bool:
    return "polarity" in model


def weights_of(model: Model) -> Weights:
    """A copy to compute with. Models are stored in half precision."""
    return {name: model[name].astype(np.float32) for name in model_shapes()}


@cache
def model_shapes() -> dict[str, tuple[int, ...]]:
    return {name: one.shape for name, one in first_weights(np.random.default_rng(0)).items()}
