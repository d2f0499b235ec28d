"""Second opinions: whether an order comes from the preparation, or from focus."""

from collections.abc import Sequence

import numpy as np

from ontogeny.filters import smooth
from ontogeny.ordering.embedding import rank_agreement
from ontogeny.ordering.order.trajectory import find_trajectory
from ontogeny.ordering.order.verdict import Verdict
from ontogeny.ordering.plan import Plan
from ontogeny.ordering.prepare.thumbnails import Thumbnail
from ontogeny.ordering.register.arrange import Arrangement
from ontogeny.progress import Progress

SAMPLE = 80
LEAST_AGREEMENT = 0.6
FOLLOWS_FOCUS = 0.9  # Spearman's rho
BY_BLUR = 0.4  # of a prepared image's length as a vector: the most that focus alone moves it
BY_AGE = 1.7  # the most that age alone multiplies sharpness by
DETAIL_SCALES = (0.01, 0.02, 0.04)  # of the image's width


def try_without_equalising(
    thumbnails: Sequence[Thumbnail], equalised: Plan, progress: Progress
) -> tuple[Plan, Verdict | None]:
    """A lone channel may be a counterstain or the signal itself, so try it as both.

    Returns the plan to go on with, and a doubt if the order seems to come from the preparation.
    """
    is_open = equalised.stages.is_robust and equalised.request.equalise_channels is None
    if not is_open or equalised.choices.order_channels != equalised.choices.equalise_channels:
        return equalised, None
    sample = thumbnails[:SAMPLE]
    plain = equalised.choosing(equalise_channels=())
    first, second = (
        find_trajectory(plan.prepare(sample, progress), np.ones(len(sample), bool), plan, progress)
        for plan in (equalised, plain)
    )
    if first.verdict.label == "no-trajectory" != second.verdict.label:
        return plain, None
    if abs(rank_agreement(first.time, second.time)) >= LEAST_AGREEMENT:
        return equalised, None
    reason = (
        "The order depends on how the images are prepared; it may follow staining instead of age."
    )
    return equalised, Verdict(
        "uncertain", reason, "Look along the contact sheet. Try equalising no channel."
    )


def doubt_focus(
    sample: Sequence[Thumbnail], time: np.ndarray, found: Arrangement
) -> Verdict | None:
    """Blur changes images as smoothly as age does. Age may sharpen them too, but changes more."""
    sharp = np.array([_sharpness(thumbnail) for thumbnail in sample])
    follows = abs(rank_agreement(sharp, time[: len(sample)])) > FOLLOWS_FOCUS
    size = np.median(np.linalg.norm(found.vectors[:SAMPLE], axis=1))
    changes_little = np.percentile(found.distances, 95) < BY_BLUR * size
    least, most = np.percentile(sharp, [5, 95])
    if sample[0].is_profile or not (follows and (changes_little or most > BY_AGE * least)):
        return None
    reason = "The order runs from sharp images to blurred ones, so it may follow focus, not age."
    return Verdict("uncertain", reason, "Exclude images that are out of focus, and run again.")


def _sharpness(thumbnail: Thumbnail) -> float:
    """Fine detail over coarse detail."""
    plane = thumbnail.pixels.max(axis=1).sum(axis=0)
    fine, middle, coarse = (smooth(plane, share * plane.shape[1]) for share in DETAIL_SCALES)
    return float((fine - middle).std() / ((middle - coarse).std() + 1e-30))
