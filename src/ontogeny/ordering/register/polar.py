"""Polar-Fourier descriptors, in which turning an image is a change of phase."""

from functools import cache

import cv2
import numpy as np
import scipy

from ontogeny.filters import smooth

RINGS = 24
SPOKES = 128
FREQUENCIES = 32
ANTI_ALIAS = 0.2  # the blur before sampling, in image widths per ring


@cache
def _grid(width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The x and y of each sample, and the square root of the area that a ring stands for."""
    radius = (np.arange(RINGS)[:, None] + 0.5) / RINGS
    angle = np.arange(SPOKES) * 2 * np.pi / SPOKES  # counter-clockwise as displayed, so y falls
    x, y = ((width - 1) / 2 + width / 2 * radius * wave for wave in (np.cos(angle), -np.sin(angle)))
    return (
        x.astype(np.float32),
        y.astype(np.float32),
        np.sqrt(2 * radius / RINGS).astype(np.float32),
    )


def to_polar(planes: np.ndarray, offset: np.ndarray | None = None) -> np.ndarray:
    """Sample (P, S, S) planes as (P, RINGS, SPOKES), about their middle plus `offset` (y, x)."""
    width = planes.shape[-1]
    x, y, _ = _grid(width)
    if offset is not None:
        x = x + np.float32(offset[1])
        y = y + np.float32(offset[0])
    sigma = ANTI_ALIAS * width / RINGS if width > 3 * RINGS else 0
    return np.array([cv2.remap(smooth(plane, sigma), x, y, cv2.INTER_LINEAR) for plane in planes])


def describe(planes: np.ndarray, offsets: np.ndarray | None = None) -> np.ndarray:
    """Descriptors (N, frequency, D) of images (N, P, S, S) or ring profiles (N, P, 1, X).

    The distance between two descriptors is the root-mean-square difference of the images within
    their disc.
    """
    count, depth, height, width = planes.shape
    if height == 1:
        return _spectrum(planes[:, :, 0].astype(np.float32)).swapaxes(1, 2)
    descriptors = np.empty((count, FREQUENCIES, depth * RINGS), np.complex64)
    for index, image in enumerate(planes):
        rings = (
            to_polar(image.astype(np.float32), None if offsets is None else offsets[index])
            * _grid(width)[2]
        )
        descriptors[index] = _spectrum(rings.reshape(-1, SPOKES)).T
    return descriptors


def _spectrum(rings: np.ndarray) -> np.ndarray:
    spectrum = scipy.fft.rfft(rings, norm="forward")[..., :FREQUENCIES]
    spectrum[..., 1:] *= np.float32(np.sqrt(2))  # each stands for its negative frequency too
    return spectrum


def turn(
    descriptors: np.ndarray, angles: np.ndarray, mirrored: np.ndarray | None = None
) -> np.ndarray:
    """Mirror left and right where asked, then turn counter-clockwise by `angles` in radians."""
    frequency = np.arange(descriptors.shape[1])
    if mirrored is not None and mirrored.any():
        flipped = descriptors.conj() * np.where(frequency % 2, -1, 1).astype(np.float32)[:, None]
        descriptors = np.where(mirrored[:, None, None], flipped, descriptors)
    return descriptors * np.exp(-1j * np.outer(angles, frequency)).astype(np.complex64)[:, :, None]


def as_vectors(descriptors: np.ndarray) -> np.ndarray:
    """Real vectors (N, F) with the same distances."""
    return np.ascontiguousarray(descriptors).view(np.float32).reshape(len(descriptors), -1)
