"""The learned link scorer, and the code that trains it."""

import numpy as np
import pytest
import train_links
from cases import simulated_case

from ontogeny.tracking.linking.beliefs import propagate
from ontogeny.tracking.linking.learned import corrected, forward, shipped_weights
from ontogeny.tracking.network.layers import Layers

UNSEEN = 1  # a seed that the shipped scorer was not trained from


@pytest.fixture(scope="module")
def examples():
    cases = (simulated_case((UNSEEN, index)) for index in range(12))
    return list(filter(None, (train_links.example_from(case) for case in cases if case)))


def squared_error(examples, weights=None):
    error = 0
    for doubts, happens, _ in examples:
        events = doubts.events
        if weights is not None:
            events = corrected(doubts, forward(Layers(weights), doubts.features))
        error += np.square(propagate(events).event - happens).sum()
    return error


def test_the_shipped_scorer_beats_the_fit_alone_on_lineages_that_it_never_saw(examples):
    assert squared_error(examples, shipped_weights()) < 0.9 * squared_error(examples)


def test_training_lowers_the_error(examples, monkeypatch):
    monkeypatch.setattr(train_links, "STEPS", 120)
    weights = train_links.averaged([train_links.train(examples, seed) for seed in (0, 1)])
    assert squared_error(examples, weights) < 0.95 * squared_error(examples)
