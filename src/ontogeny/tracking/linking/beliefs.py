"""The probability of every event, by belief propagation."""

from typing import NamedTuple

import numpy as np

from ontogeny.tracking.linking.events import Events


class Beliefs(NamedTuple):
    event: np.ndarray
    enter: np.ndarray  # per cell
    leave: np.ndarray
    drop: np.ndarray
    want_in: np.ndarray  # what a cell would multiply the weight of a new incoming link by
    want_out: np.ndarray


def propagate(events: Events, sweeps: int = 16) -> Beliefs:
    count = len(events.enter)
    weight, enter, leave, drop = (np.exp(np.clip(log, -200, 60)) for log in events[3:])
    source, first = events.source, events.first
    twins = np.flatnonzero(events.second >= 0)
    second = events.second[twins]
    # Each is the factor by which a cell scales an event: 1 over the weight of its other options.
    from_source, from_first, from_second = np.ones(len(weight)), np.ones(len(weight)), np.ones(len(twins))
    total_in = np.ones(count)
    for sweep in range(sweeps):
        pull = weight * from_first
        pull[twins] *= from_second
        total_out = leave + np.bincount(source, pull, count)
        fresh = _share(total_out + drop / total_in, leave, source, pull)
        from_source = np.sqrt(fresh * from_source) if sweep > 3 else fresh  # damped, against oscillation
        push = weight * from_source
        push_second = push[twins] * from_first[twins]
        push[twins] *= from_second
        total_in = enter + np.bincount(first, push, count) + np.bincount(second, push_second, count)
        options = total_in + drop / total_out
        from_first, from_second = _share(options, enter, first, push), _share(options, enter, second, push_second)
    odds = push * from_first
    want_out = 1 / (total_out + drop / total_in)
    return Beliefs(
        odds / (1 + odds), enter / options, leave * want_out, drop / total_out / options, 1 / options, want_out
    )


def _share(total: np.ndarray, least: np.ndarray, cell: np.ndarray, own: np.ndarray) -> np.ndarray:
    # Rounding can swallow the rest of a total that one option dominates.
    return 1 / np.maximum(total[cell] - own, least[cell] + 1e-14 * own)
