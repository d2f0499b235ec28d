"""The learned scorer: a small network corrects the weights that the fit to a movie leaves in doubt.

It is trained as a conditional random field, so the beliefs that follow from its weights are
probabilities, and serve as confidences. See training/train_links.py.
"""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from ontogeny.tracking.linking.beliefs import propagate
from ontogeny.tracking.linking.context import Context
from ontogeny.tracking.linking.events import NEVER, Constraints, Events
from ontogeny.tracking.linking.features import Features, Subjects, describe
from ontogeny.tracking.linking.scene import Scene
from ontogeny.tracking.linking.weights import FittedScorer
from ontogeny.tracking.network.layers import Layers, Signal, Weights

TEMPER = 0.5  # scales the log weights, which are too sure of the solution that they were fitted to
SETTLED = 3e-4  # an event this near to impossible is left out, and one this near to sure left as is


class Doubts(NamedTuple):
    """The fitted weights, with the features of the events and cells that they leave open."""

    events: Events
    subjects: Subjects
    features: Features


class LearnedScorer(FittedScorer):
    """A `Scorer` whose last word is the network's."""

    def conclude(self, scene: Scene, context: Context, constraints: Constraints | None) -> Events:
        if not (context.before >= 0).any():  # such as a single image, which it never saw
            return super().conclude(scene, context, constraints)
        doubts = doubts_of(self, scene, context, constraints)
        return corrected(doubts, forward(Layers(shipped_weights()), doubts.features))


@cache
def shipped_weights() -> Weights:
    with (files(__package__) / "links.npz").open("rb") as file, np.load(file) as arrays:
        return dict(arrays)


def doubts_of(
    fitted: FittedScorer, scene: Scene, context: Context, constraints: Constraints | None
) -> Doubts:
    events = _tempered(fitted.weigh(scene, context, constraints))
    beliefs = propagate(events)
    possible = beliefs.event > SETTLED
    events = events.only(possible)
    beliefs = beliefs._replace(event=beliefs.event[possible])
    is_open = beliefs.event < 1 - SETTLED
    subjects = Subjects(
        cells=np.flatnonzero(beliefs.enter + beliefs.leave + beliefs.drop > SETTLED),
        moves=np.flatnonzero(is_open & (events.second < 0)),
        divisions=np.flatnonzero(is_open & (events.second >= 0)),
    )
    return Doubts(events, subjects, describe(scene, context, fitted, events, beliefs, subjects))


def _tempered(events: Events) -> Events:
    logs = {name: getattr(events, name) for name in ("weight", "enter", "leave", "drop")}
    return events._replace(
        **{name: np.where(log > NEVER, TEMPER * log, log) for name, log in logs.items()}
    )


def forward(layers: Layers, features: Features) -> list[Signal]:
    """One hidden layer for each table, which goes through as an image that is one pixel wide."""
    outputs = []
    for name, table in features._asdict().items():
        hidden = layers.convolve(name, Signal(table[None, :, None]))
        outputs.append(layers.convolve(name + "_out", hidden, rectify=False))
    return outputs


def corrected(doubts: Doubts, outputs: list[Signal]) -> Events:
    """The outputs add to log weights: of entering, leaving and being dropped, and of each event."""
    events, subjects, _ = doubts
    of_cells, of_moves, of_divisions = (signal.values[0, :, 0] for signal in outputs)
    weight = events.weight.copy()
    weight[subjects.moves] += of_moves[:, 0]
    weight[subjects.divisions] += of_divisions[:, 0]
    unlinked = np.array([events.enter, events.leave, events.drop])
    unlinked[:, subjects.cells] += of_cells.T
    return Events(events.source, events.first, events.second, weight, *unlinked)
