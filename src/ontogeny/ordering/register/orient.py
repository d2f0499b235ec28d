"""Which way up the registered set lies, and whether it holds mirror images."""

import numpy as np

from ontogeny.ordering.register.alignment import align_pairs
from ontogeny.ordering.register.polar import turn
from ontogeny.ordering.register.poses import Pose

SHARED = 0.5  # the length of the mean of the angles as unit vectors
RAYLEIGH_LIMIT = 4  # even angles pass this in one set of fifty
FOCUS = 4  # von Mises concentration, with which the commonest angle is sought
LONG = 0.25  # elongation: an ellipse of 1.3 to 1
MIRROR_SAMPLE = 100
MIRROR_NEIGHBOURS = 4
FAR_BETTER = 0.75  # of the distance without mirroring
HANDED = 1.5  # an image's distance to its own mirror image, over that to its nearest neighbour
MANY_PAIRS = 0.15
MIRROR_NOTE = (
    "Many images fit their neighbours far better as mirror images, as when sections lie face up "
    "and face down. If left and right do not matter here, allow mirror images and run again."
)


def upright(pose: Pose, elongation: np.ndarray) -> Pose:
    """Keep an orientation that most inputs share; and lay long specimens level.

    `elongation` is each outline's, as a complex number at twice the angle of its long axis.
    """
    turns = np.exp(1j * pose.angles)
    mean = turns.mean()
    is_shared = abs(mean) > SHARED and len(turns) * abs(mean) ** 2 > RAYLEIGH_LIMIT
    if is_shared:
        near = np.exp(FOCUS * np.cos(np.angle(turns / mean)))
        turns = turns * np.exp(-1j * np.angle(near @ turns))
    axis = (np.where(pose.mirrored, elongation.conj(), elongation) * turns**2).mean()
    if abs(axis) > LONG:
        # Specimens that all stood upright stay so.
        stands = is_shared and axis.real < 0
        turns = turns * np.exp(-0.5j * np.angle(-axis if stands else axis))
    return pose._replace(angles=np.angle(turns))


def mirror_note(descriptors: np.ndarray) -> tuple[str, ...]:
    """A note if many near pairs are near only once one of the two is mirrored."""
    sample = descriptors[:MIRROR_SAMPLE]
    count = len(sample)
    plain = align_pairs(sample)[0]
    flipped = align_pairs(turn(sample, np.zeros(count), np.ones(count, bool)), sample)[0]
    best = np.minimum(plain, flipped) + np.diag(np.full(count, np.inf))
    near = np.argsort(best, axis=1)[:, : min(MIRROR_NEIGHBOURS, count - 1)]
    is_better = np.take_along_axis(flipped < FAR_BETTER * plain, near, axis=1)
    is_handed = np.median(flipped.diagonal()) > HANDED * np.median(best.min(axis=1))
    return (MIRROR_NOTE,) if is_handed and is_better.mean() > MANY_PAIRS else ()
