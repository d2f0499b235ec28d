"""A second opinion on images with one channel."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ontogeny.ordering.embedding import rank_agreement
from ontogeny.ordering.features import prepare_tiles
from ontogeny.ordering.filters import smooth
from ontogeny.ordering.settings import OrderSettings
from ontogeny.ordering.thumbnails import Thumbnail
from ontogeny.ordering.trajectory import find_trajectory
from ontogeny.ordering.verdict import Verdict
from ontogeny.progress import Progress

SAMPLE = 80
LEAST_AGREEMENT = 0.6


def try_without_equalising(
    thumbnails: Sequence[Thumbnail], equalised: OrderSettings, progress: Progress
) -> tuple[OrderSettings, Verdict | None]:
    """A lone channel may be a counterstain, whose local brightness means nothing, or the signal itself. Try both.

    Returns the settings to go on with, and a doubt if the order seems to come from the preparation.
    """
    sample, plain = thumbnails[:SAMPLE], replace(equalised, equalise_channels=())
    first, second = (
        find_trajectory(prepare_tiles(sample, settings, progress), np.ones(len(sample), bool), settings, progress)[1]
        for settings in (equalised, plain)
    )
    if first.verdict.label == "no-trajectory" != second.verdict.label:
        return plain, None
    # Equalising lifts the blur around a structure, and so makes focus count for more.
    sharp = np.array([_sharpness(thumbnail) for thumbnail in sample])
    if first.settings.size == "nuisance" and abs(rank_agreement(sharp, first.time)) > 0.9:
        reason = "The order runs from sharp images to blurred ones, so it may follow focus instead of age."
        return equalised, Verdict("uncertain", reason, "Exclude images that are out of focus, and run again.")
    if abs(rank_agreement(first.time, second.time)) >= LEAST_AGREEMENT:
        return equalised, None
    reason = "The order depends on how the images are prepared; it may follow staining instead of age."
    return equalised, Verdict("uncertain", reason, "Look along the contact sheet. Try equalising no channel.")


def _sharpness(thumbnail: Thumbnail) -> float:
    """Fine detail over coarse detail."""
    plane = thumbnail.pixels.max(axis=1).sum(axis=0)
    fine, middle, coarse = (smooth(plane, share * plane.shape[1]) for share in (0.01, 0.02, 0.04))
    return float((fine - middle).std() / ((middle - coarse).std() + 1e-30))
