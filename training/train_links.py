"""Train the link scorer that ships with the package."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from cases import simulated_case
from tqdm import tqdm

from ontogeny.progress import silent, use_one_thread
from ontogeny.tracking.linking import optimise
from ontogeny.tracking.linking.beliefs import propagate
from ontogeny.tracking.linking.events import NEVER, Constraints
from ontogeny.tracking.linking.features import Features
from ontogeny.tracking.linking.learned import Doubts, corrected, doubts_of, forward
from ontogeny.tracking.linking.weights import FittedScorer
from ontogeny.tracking.network.fitting import fit

CASES = 800
MEMBERS = 4  # networks whose mean is taken, as each has its own whims
HIDDEN = 24
STEPS = 1000
RATE = 0.01
# Real cells are not quite like simulated ones. On the real lineages that training may use, thinned
# in time and with cells removed, half of each correction did better than all of it.
TRUST = 0.5
LOST = 0.3  # wrong links for each cell: past this, a case teaches only that links are guesses
FEW_ERRORS = 20  # a case counts by the root of its errors, and as if it had at least so many


class Example(NamedTuple):
    doubts: Doubts
    happens: np.ndarray  # for each event
    unlinked: np.ndarray  # (cells, 3): whether it enters, leaves, and is false


def example_from(case):
    """None if the fit to this case is lost."""
    count = len(case.scene)
    nothing = np.zeros(count, bool)
    free = Constraints(np.full(count, -1), nothing, nothing, np.empty((0, 2), int))
    fitted = FittedScorer(case.scene)
    context = optimise.fit_in_rounds(fitted, case.scene, free, silent)
    doubts = doubts_of(fitted, case.scene, context, free)
    events = doubts.events

    children = np.bincount(case.parent + 1, minlength=count + 1)[1:]
    divides = events.second >= 0
    happens = case.parent[events.first] == events.source
    happens &= ~divides | (case.parent[events.second] == events.source)
    happens &= children[events.source] == 1 + divides
    happens[happens] = _is_first(events.source[happens])

    # No weights could give a true event that is not on offer, so its cells count as settled.
    settled_in = (case.parent >= 0) & (events.parents(np.flatnonzero(happens)) < 0)
    settled_out = np.isin(np.arange(count), case.parent[settled_in])
    is_barred = settled_out[events.source] | settled_in[events.first]
    is_barred |= divides & settled_in[events.second]
    events = events._replace(
        weight=np.where(is_barred, 3 * NEVER, events.weight),
        drop=np.where(settled_in | settled_out, 3 * NEVER, events.drop),
    )
    is_false = ~case.is_cell & (events.drop > NEVER)
    enters = ((case.parent < 0) | settled_in) & ~is_false
    leaves = ((children == 0) | settled_out) & ~is_false
    if np.abs(propagate(events).event - happens).sum() + settled_in.sum() > LOST * count:
        return None
    return Example(doubts._replace(events=events), happens, np.c_[enters, leaves, is_false])


def _is_first(values):
    """An event may be on offer twice: across a gap, and through a shared outline."""
    return np.isin(np.arange(len(values)), np.unique(values, return_index=True)[1])


def _start_worker():
    use_one_thread()
    optimise.new_scorer = FittedScorer  # the shipped scorer may not fit the features any more


def simulated_example(seed):
    case = simulated_case(seed)
    return case and example_from(case)


def learn_from(layers, example):
    """The gradient of the log loss for a log weight is its event's belief, less the truth."""
    outputs = forward(layers, example.doubts.features)
    beliefs = propagate(corrected(example.doubts, outputs), sweeps=8)
    cells, moves, divisions = example.doubts.subjects
    of_events = beliefs.event - example.happens
    of_cells = np.c_[beliefs.enter, beliefs.leave, beliefs.drop] - example.unlinked
    error = np.sqrt(np.square(of_events).sum() + np.square(of_cells).sum() + FEW_ERRORS)
    gradients = of_cells[cells], of_events[moves, None], of_events[divisions, None]
    for output, gradient in zip(outputs, gradients):
        output.back(np.float32(gradient / error)[None, :, None])
    return error


def first_weights(rng, features):
    """They correct nothing."""
    weights = {}
    for name, table in features._asdict().items():
        inputs = table.shape[1]
        outputs = 3 if name == "cells" else 1
        weights[name] = rng.normal(size=(1, 1, inputs, HIDDEN)) / np.sqrt(inputs)
        weights[name + "_bias"] = np.zeros(HIDDEN)
        weights[name + "_out"] = np.zeros((1, 1, HIDDEN, outputs))
        weights[name + "_out_bias"] = np.zeros(outputs)
    return {name: values.astype(np.float32) for name, values in weights.items()}


def train(examples, seed):
    def trial(layers, rng):
        return learn_from(layers, examples[rng.integers(len(examples))])

    weights = first_weights(np.random.default_rng(seed), examples[0].doubts.features)
    for _ in tqdm(fit(weights, trial, STEPS, RATE, seed=seed), "Steps", STEPS):
        pass
    return weights


def averaged(members):
    """One wider network, whose output is `TRUST` times the mean of theirs."""
    share = TRUST / len(members)
    weights = {}
    for name in Features._fields:
        hidden, bias, out, out_bias = (
            [member[name + part] for member in members]
            for part in ("", "_bias", "_out", "_out_bias")
        )
        weights[name] = np.concatenate(hidden, axis=-1)
        weights[name + "_bias"] = np.concatenate(bias)
        weights[name + "_out"] = share * np.concatenate(out, axis=-2)
        weights[name + "_out_bias"] = share * sum(out_bias)
    return weights


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--out", type=Path, required=True, help="The weights, as .npz.")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()

    with ProcessPoolExecutor(initializer=_start_worker) as pool:
        made = pool.map(simulated_example, [(given.seed, index) for index in range(CASES)])
        examples = [example for example in tqdm(made, "Cases", CASES) if example]
    members = [train(examples, given.seed * MEMBERS + member) for member in range(MEMBERS)]
    np.savez(given.out, **averaged(members))


if __name__ == "__main__":
    main()
