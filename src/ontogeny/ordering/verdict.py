"""Decide whether a set of images has one trajectory, and whether its order can be trusted."""

from typing import NamedTuple

import numpy as np

from ontogeny.ordering.embedding import diffusion_map, kernel, local_scales, rank_agreement, ranks_of
from ontogeny.ordering.settings import OrderSettings

FEWEST_IMAGES = 12


class Verdict(NamedTuple):
    label: str  # reliable, uncertain or no-trajectory
    reason: str
    advice: str = ""


class Evidence(NamedTuple):
    images: int
    trend: float  # share of the differences between images that their place in the order explains
    gap: float  # the widest break in the order, in usual distances between neighbours
    width: float  # extent of a second, independent direction, as a share of the first
    closure: float  # distance between the ends, as a share of that between images a half of the order apart
    join: float  # the break between the last images and the first, as a multiple of the widest within the order
    hollow: float  # how closely the two widest directions trace a ring: 1 for a circle, about 0.6 for a disc
    stability: float  # agreement of resampled orders with this one
    consensus: float  # agreement of the order at a broader kernel scale with this one


def gather_evidence(distances: np.ndarray, coordinate: np.ndarray, stability: float) -> Evidence:
    count = len(distances)
    order = np.argsort(coordinate, kind="stable")
    ordered = distances[np.ix_(order, order)].astype(float)
    gap, gap_distance = _widest_gap(ordered)
    # One fixed kernel, so that the verdict means the same for every method and setting.
    values, coordinates = diffusion_map(kernel(ordered, OrderSettings(kernel_scale=1.0)))
    width, second = _width(values, coordinates)
    radius = np.hypot(coordinates[:, 0], coordinates[:, second])
    end = max(2, count // 12)
    return Evidence(
        images=count,
        trend=_trend(ordered),
        gap=gap,
        width=width,
        closure=float(np.median(ordered[:end, -end:]) / (np.median(np.diagonal(ordered, count // 2)) + 1e-30)),
        join=float(ordered[:end, -end:].min() / (gap_distance + 1e-30)),
        hollow=float(1 - radius.std() / radius.mean()),
        stability=stability,
        consensus=abs(rank_agreement(coordinates[:, 0], np.arange(count))),
    )


def judge(evidence: Evidence) -> Verdict:
    """The first doubt that applies, most serious first."""
    look = "Check the preview of what the algorithm sees, and which channels set the order."
    sheet = "Check whether the groups are batches or genotypes. Order each alone, or add the stages between them."
    ends_meet = evidence.join < 1.5 and evidence.closure < 0.85
    doubts = [
        (
            evidence.images < FEWEST_IMAGES,
            ("uncertain", f"{evidence.images} images are too few to check an order.", "Use at least 12."),
        ),
        (
            evidence.trend < 0.12,
            (
                "no-trajectory",
                "Images that are neighbours in the order are hardly more alike than any others.",
                f"{look} If only size or brightness changes with age, set it to 'signal'.",
            ),
        ),
        (evidence.gap > 2.5, ("no-trajectory", "The images fall into separate groups with nothing between.", sheet)),
        (
            (evidence.trend > 0.6 and ends_meet) or (evidence.width > 0.75 and evidence.hollow > 0.8),
            ("no-trajectory", "The images form a loop, which has no first or last.", "Order part of the cycle."),
        ),
        (
            evidence.width > (0.75 if evidence.stability > 0.7 else 0.45),
            (
                "no-trajectory",
                "The images differ in two or more independent ways.",
                f"{look} Order one group at a time.",
            ),
        ),
        (evidence.gap > 1.6, ("uncertain", "There is a break in the order; its parts may be joined wrongly.", sheet)),
        (
            evidence.width > 0.5,
            ("uncertain", "Something besides the main trend, such as pose or batch, shapes the images.", look),
        ),
        (
            evidence.closure < 0.8 or evidence.join < 1.7,
            ("uncertain", "The first and last images resemble each other, so the order may be folded.", look),
        ),
        (
            min(evidence.stability, evidence.consensus) < 0.93 or evidence.trend < 0.3,
            ("uncertain", "The order changes when the images are resampled.", f"Add images. {look}"),
        ),
    ]
    for applies, verdict in doubts:
        if applies:
            return Verdict(*verdict)
    return Verdict("reliable", "The images lie along one continuous trajectory, and its order survives resampling.")


def doubt_registration(verdict: Verdict, angles: np.ndarray, outlier: np.ndarray) -> Verdict:
    """A smooth order is no proof where registration itself shows signs of failure."""
    if verdict.label != "reliable":
        return verdict
    if outlier.mean() > 0.2:
        return Verdict("uncertain", f"{outlier.sum()} images are unlike the rest.", "Check them in the contact sheet.")
    # Angles that are all alike were set by the user, and angles that are spread evenly by chance.
    bunching = abs(np.exp(1j * angles).mean())
    if 0.42 < bunching < 0.8 and len(angles) * bunching**2 > 7:
        reason = "Many images were turned alike, so they may be aligned on uneven light or on a mark in the field."
        return Verdict(
            "uncertain", reason, "Check the registered contact sheet. If it is wrong, flat-field the images."
        )
    return verdict


def _trend(ordered: np.ndarray) -> float:
    count = len(ordered)
    if count < 4:
        return 0.0
    squared = np.square(ordered)
    near = np.mean([np.diagonal(squared, step).mean() for step in range(1, max(2, count // 12) + 1)])
    return float(1 - near / (squared.sum() / (count * (count - 1)) + 1e-30))


def _widest_gap(ordered: np.ndarray) -> tuple[float, float]:
    """The widest break in the order: relative to the spacing around it, and as a distance."""
    count = len(ordered)
    if count < 8:
        return 0.0, 0.0
    spacing = local_scales(ordered, max(3, count // 40))
    # across[i, j]: the closest pair with one image at or before i and the other at or after j
    across = np.minimum.accumulate(np.minimum.accumulate(ordered, axis=0)[:, ::-1], axis=1)[:, ::-1]
    reach = max(3, count // 12)
    cuts = np.arange(reach, count - reach + 1)
    usual = np.array(
        [max(np.median(spacing[cut - reach : cut]), np.median(spacing[cut : cut + reach])) for cut in cuts]
    )
    gaps = across[cuts - 1, cuts] / usual
    return float(gaps.max()), float(across[cuts - 1, cuts].max())


def _width(values: np.ndarray, coordinates: np.ndarray) -> tuple[float, int]:
    """The extent and index of the second direction. Harmonics, being functions of the first, are set aside."""
    count = len(coordinates)
    rank = ranks_of(coordinates[:, 0]) / count
    weights = np.exp(-0.5 * np.square((rank[:, None] - rank) / max(0.03, 1 / count)))
    np.fill_diagonal(weights, 0)
    unexplained = (coordinates - weights @ coordinates / weights.sum(axis=1, keepdims=True)).var(axis=0)
    independent = np.flatnonzero(unexplained[1:] > 0.5) + 1
    if not len(independent):
        return 0.0, 0
    return float(np.sqrt(max(1 - values[0], 0) / max(1 - values[independent[0]], 1e-15))), int(independent[0])
