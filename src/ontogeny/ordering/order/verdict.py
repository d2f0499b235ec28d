"""Decide whether a set of images has one trajectory, and whether its order can be trusted.

The limits part simulated lines from simulated groups, loops and sheets; see `Evidence`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ontogeny.ordering.order.evidence import Evidence

FEWEST_IMAGES = 12
FEWEST_TO_REFUSE = 24  # in a smaller set that has a clear trend, gaps and branches come by chance
NO_TREND = 0.12
WEAK_TREND = 0.3
CLEAR_TREND = 0.4
STRONG_TREND = 0.6
# Past the first of each pair there is doubt, and past the second no trajectory.
GAP = (1.6, 2.5)
WIDTH = (0.5, 0.75)
JOIN = (1.7, 1.5)
FOLDED_CLOSURE = 0.8
LOOP_CLOSURE = 0.85
LOOP_HOLLOW = 0.8
UNSTABLE = 0.7  # Spearman's rho, below which even a narrower second direction is a rival
UNSTABLE_WIDTH = 0.45
STABLE = 0.93
LEAST_EXPECTED_RHO = 0.97
MOST_OUTLIERS = 0.2  # of the set
SUSPECT_BUNCHING = (0.42, 0.8)  # the length of the mean of the angles as unit vectors
RAYLEIGH_LIMIT = 7  # even angles pass this in one set of a thousand (Rayleigh's test)

LOOK = "Check the preview of what the algorithm sees, and which channels set the order."
GROUPS = (
    "Check whether the groups are batches or genotypes. Order each alone, or add the stages "
    "between them."
)


class Verdict(NamedTuple):
    label: str  # reliable, uncertain or no-trajectory
    reason: str
    advice: str = ""


def judge(evidence: Evidence) -> Verdict:
    """By the most serious fault or doubt."""
    if evidence.images < FEWEST_IMAGES:
        reason = f"{evidence.images} images are too few to check an order."
        return Verdict("uncertain", reason, f"Use at least {FEWEST_IMAGES}.")
    by_chance = evidence.images < FEWEST_TO_REFUSE and evidence.trend > CLEAR_TREND
    if fault := next(_faults(evidence), None):
        return Verdict("uncertain" if by_chance else "no-trajectory", *fault)
    if doubt := next(_doubts(evidence), None):
        return Verdict("uncertain", *doubt)
    reason = "The images lie along one continuous trajectory, and its order survives resampling."
    return Verdict("reliable", reason)


def _faults(evidence: Evidence) -> Iterator[tuple[str, str]]:
    """The reason and the advice, for each way in which the images make no line."""
    if evidence.trend < NO_TREND:
        yield (
            "Images that are neighbours in the order are hardly more alike than any others.",
            f"{LOOK} If only size or brightness changes with age, set it to 'signal'.",
        )
    if evidence.gap > GAP[1]:
        yield "The images fall into separate groups with nothing between.", GROUPS
    ends_meet = evidence.join < JOIN[1] and evidence.closure < LOOP_CLOSURE
    is_ring = evidence.width > WIDTH[1] and evidence.hollow > LOOP_HOLLOW
    if is_ring or (ends_meet and evidence.trend > STRONG_TREND):
        yield "The images form a loop, which has no first or last.", "Order part of the cycle."
    if evidence.width > (WIDTH[1] if evidence.stability > UNSTABLE else UNSTABLE_WIDTH):
        yield (
            "The images differ in two or more independent ways.",
            f"{LOOK} Order one group at a time.",
        )


def _doubts(evidence: Evidence) -> Iterator[tuple[str, str]]:
    if evidence.gap > GAP[0]:
        yield "There is a break in the order; its parts may be joined wrongly.", GROUPS
    if evidence.width > WIDTH[0]:
        yield "Something besides the main trend, such as pose or batch, shapes the images.", LOOK
    if evidence.closure < FOLDED_CLOSURE or evidence.join < JOIN[0]:
        yield "The first and last images resemble each other, so the order may be folded.", LOOK
    if min(evidence.stability, evidence.consensus) < STABLE or evidence.trend < WEAK_TREND:
        yield "The order changes when the images are resampled.", f"Add images. {LOOK}"
    if evidence.expected_rho < LEAST_EXPECTED_RHO:
        yield (
            "Other orders fit nearly as well, as specimens of one age differ much.",
            "Add images, or give the stages of a few.",
        )


def doubt_registration(verdict: Verdict, angles: np.ndarray, outlier: np.ndarray) -> Verdict:
    """A smooth order is no proof where registration itself shows signs of failure."""
    if verdict.label != "reliable":
        return verdict
    if outlier.mean() > MOST_OUTLIERS:
        return Verdict(
            "uncertain",
            f"{outlier.sum()} images are unlike the rest.",
            "Check them in the contact sheet.",
        )
    # Angles that are all alike were set by the user, and angles that are spread evenly by chance.
    bunching = abs(np.exp(1j * angles).mean())
    beyond_chance = len(angles) * bunching**2 > RAYLEIGH_LIMIT
    if beyond_chance and SUSPECT_BUNCHING[0] < bunching < SUSPECT_BUNCHING[1]:
        reason = (
            "Many images were turned alike, so they may be aligned on uneven light or on a mark "
            "in the field."
        )
        return Verdict(
            "uncertain",
            reason,
            "Check the registered contact sheet. If it is wrong, flat-field the images.",
        )
    return verdict
