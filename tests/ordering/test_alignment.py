import cv2
import numpy as np
import pytest
from scipy import ndimage

from ontogeny.ordering.prepare.discs import radii
from ontogeny.ordering.register.alignment import align_pairs
from ontogeny.ordering.register.polar import describe


@pytest.mark.parametrize("seed", range(3))
def test_the_fast_path_agrees_with_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    base, own = (ndimage.gaussian_filter(rng.normal(size=(n, 64, 64)), (0, 4, 4)) for n in (1, 6))
    turns = rng.uniform(0, 360, 6)
    images = [
        ndimage.rotate(image, turn, reshape=False) for image, turn in zip(base + 0.4 * own, turns)
    ]
    images = (np.array(images) * np.clip((0.48 - radii(64)) * 10, 0, 1)).astype("f4")

    def turned(image, degrees):
        return cv2.warpAffine(image, cv2.getRotationMatrix2D((31.5, 31.5), degrees, 1), (64, 64))

    search = np.array(
        [[np.square(turned(a, d) - images).sum(axis=(1, 2)) for d in range(360)] for a in images]
    )
    distances, angles = align_pairs(describe(images[:, None]))
    assert np.abs((np.degrees(angles) - search.argmin(axis=1) + 180) % 360 - 180).max() < 1
    assert distances == pytest.approx(
        np.sqrt(search.min(axis=1) / (np.pi * 32**2)), rel=0.05, abs=1e-6
    )


def test_blocks_and_symmetry_change_nothing():
    descriptors = describe(np.random.default_rng(0).normal(size=(150, 2, 1, 40)))
    together, apart = align_pairs(descriptors), align_pairs(descriptors, descriptors.copy())
    off_diagonal = ~np.eye(150, dtype=bool)
    assert together[0][off_diagonal] == pytest.approx(apart[0][off_diagonal], abs=1e-4)
