"""Which channels of two sets show the same stain."""

import re
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from ontogeny.ordering.prepare.thumbnails import Thumbnail
from ontogeny.ordering.register.polar import describe
from ontogeny.ordering.register.poses import compare
from ontogeny.ordering.settings import OrderSettings
from ontogeny.ordering.stages import plan_for
from ontogeny.progress import silent
from ontogeny.stack import Stack

SAMPLE = 40
NO_STAIN = re.compile(r"red|green|blue|gr[ae]y|[rgb]|(channel|ch|c)?[ :_-]*[\d:]*")
FURTHEST = 1.5  # times the distance between neighbours within either set


def stain_names(stack: Stack) -> list[str]:
    """In lower case. A colour or a number names no stain, and gives ""."""
    names = [name.casefold().strip() for name in stack.channels]
    return ["" if NO_STAIN.fullmatch(name) else name for name in names]


def match_by_content(
    ours: Sequence[Thumbnail], theirs: Sequence[Thumbnail]
) -> tuple[list[int], list[int]]:
    """The counterstains, and any other pair whose images resemble each other as their own do."""
    our_stain, our_looks = _looks(ours)
    their_stain, their_looks = _looks(theirs)
    our_rest = [channel for channel in our_looks if channel != our_stain]
    their_rest = [channel for channel in their_looks if channel != their_stain]
    unlike = np.zeros((len(our_rest), len(their_rest)))
    for row, column in np.ndindex(unlike.shape):
        unlike[row, column] = _unlikeness(our_looks[our_rest[row]], their_looks[their_rest[column]])
    pairs = [(our_stain, their_stain)]
    for row, column in zip(*linear_sum_assignment(unlike.clip(0, FURTHEST))):
        if unlike[row, column] < FURTHEST:
            pairs.append((our_rest[row], their_rest[column]))
    return [one for one, _ in pairs], [other for _, other in pairs]


def _looks(thumbnails: Sequence[Thumbnail]) -> tuple[int, dict[int, np.ndarray]]:
    """A set's counterstain, and the descriptors of each channel that holds more than noise."""
    sample = thumbnails[:: len(thumbnails) // SAMPLE + 1]
    plan = plan_for(sample, OrderSettings())
    tiles = plan.prepare(sample, silent)
    choices = plan.choices
    looks = {c: describe(tiles.planes[:, [c]].max(axis=2)) for c in choices.align_channels}
    return (choices.brightfield_channels or choices.equalise_channels or (0,))[0], looks


def _unlikeness(ours: np.ndarray, theirs: np.ndarray) -> float:
    """From our images to their nearest in the other set, over the same within a set."""
    across = np.percentile(compare(ours, theirs, False).distances.min(axis=1), 75)
    within = [
        np.percentile(np.sort(compare(one, None, False).distances, axis=1)[:, 1], 75)
        for one in (ours, theirs)
        if len(one) > 1
    ]
    return float(across / (max(within) + 1e-30))
