"""The probability of every event, by belief propagation."""

from typing import NamedTuple

import numpy as np

from ontogeny.tracking.linking.events import Events

LOG_LIMITS = (-200, 60)  # keep products of weights within a float's range
FIRST_SWEEPS = 3
HOPELESS = 1e-7  # an event that is less likely than this after those is not followed further
UNDAMPED_SWEEPS = 4


class Beliefs(NamedTuple):
    """Probabilities: one for each event, and then for each cell."""

    event: np.ndarray
    enter: np.ndarray
    leave: np.ndarray
    drop: np.ndarray
    vacancy: np.ndarray  # 1 over the total weight of a cell's ways in: high if it lacks a parent


def propagate(events: Events, sweeps: int = 16) -> Beliefs:
    """Most events are soon seen to be hopeless, and the rest are settled without them."""
    rough = _propagate(events, FIRST_SWEEPS).event
    hopeful = np.flatnonzero(rough > HOPELESS)
    beliefs = _propagate(events.only(hopeful), sweeps)
    rough[hopeful] = beliefs.event
    return beliefs._replace(event=rough)


def _propagate(events: Events, sweeps: int) -> Beliefs:
    """Loopy belief propagation for a matching (Williams and Lau 2014), extended to divisions.

    Each cell has one way in and one way out. The message from a cell to an event e that uses one of
    those is ``1 / (summed weight of the cell's other options)``, where each option's weight is
    already multiplied by the messages from its other cells. The odds of e are its own weight times
    the messages from all its cells.
    """
    count = len(events.enter)
    weight, enter, leave, drop = (
        np.exp(np.clip(log, *LOG_LIMITS))
        for log in (events.weight, events.enter, events.leave, events.drop)
    )
    source = events.source
    first = events.first
    divisions = np.flatnonzero(events.second >= 0)
    second = events.second[divisions]

    least_out, least_first, least_second = leave[source], enter[first], enter[second]
    from_source = np.ones(len(weight))
    from_first = np.ones(len(weight))
    from_second = np.ones(len(divisions))
    total_in = np.ones(count)
    for sweep in range(sweeps):
        to_source = weight * from_first
        to_source[divisions] *= from_second
        total_out = leave + np.bincount(source, to_source, count)
        message = _message(total_out + drop / total_in, least_out, source, to_source)
        # A geometric mean with the last message stops oscillation.
        from_source = message if sweep < UNDAMPED_SWEEPS else np.sqrt(message * from_source)

        to_first = weight * from_source
        to_second = to_first[divisions] * from_first[divisions]
        to_first[divisions] *= from_second
        total_in = enter + np.bincount(first, to_first, count)
        total_in += np.bincount(second, to_second, count)
        options_in = total_in + drop / total_out
        from_first = _message(options_in, least_first, first, to_first)
        from_second = _message(options_in, least_second, second, to_second)

    odds = to_first * from_first
    return Beliefs(
        event=odds / (1 + odds),
        enter=enter / options_in,
        leave=leave / (total_out + drop / total_in),
        drop=drop / total_out / options_in,
        vacancy=1 / options_in,
    )


def _message(total: np.ndarray, least: np.ndarray, cell: np.ndarray, own: np.ndarray) -> np.ndarray:
    # Rounding can swallow the rest of a total that one option dominates.
    others = total.take(cell)
    others -= own * (1 - 1e-14)
    np.maximum(others, least, out=others)
    return np.reciprocal(others, out=others)
