"""Choose a preparation from the images themselves, and apply it."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from ontogeny.filters import smooth
from ontogeny.ordering.plan import Choices
from ontogeny.ordering.prepare import specimen
from ontogeny.ordering.prepare.discs import crop_square, disc
from ontogeny.ordering.prepare.thumbnails import Thumbnail
from ontogeny.ordering.prepare.tiles import Tile, Tiles
from ontogeny.ordering.register.polar import RINGS, to_polar
from ontogeny.ordering.settings import OrderSettings
from ontogeny.progress import Progress, steps

TILE_WIDTH = 56
# A tile's half-width, in specimen radii. A brightfield outline is not convex, so it needs more.
MARGIN = 1.2
BRIGHTFIELD_MARGIN = 1.5
BLUR = 0.025  # of a tile's width
PROFILE_BLUR = 0.01
ABSORPTION_BLUR = 0.6  # of the usual blur, for the two features of a brightfield channel
TEXTURE_BLUR = 1.2
KERNEL_SCALE = 0.55
LEAST_STRUCTURE = 0.25  # see `_structure`
LEAST_EVENNESS = 0.4  # see `_evenness`
DIMMEST_EQUALISED = 0.1  # of the brightest place: darker ones are not lifted in full
LOCAL_MAXIMUM_BLUR = 0.7  # of the reach over which it is taken


def choose(sample: Sequence[Thumbnail], request: OrderSettings) -> Choices:
    channels = tuple(range(len(sample[0].levels)))
    choices = Choices(
        align_channels=channels,
        order_channels=channels,
        outline_channels=channels,
        brightfield_channels=(),
        equalise_channels=(),
        size="nuisance",
        brightness="nuisance",
        centre=request.task != "order",
        blur=(BLUR,),
        weights=(1.0,) * len(channels),
        kernel_scale=KERNEL_SCALE,
        shortest_path=False,
    )
    if sample[0].is_profile:
        return replace(choices, blur=(PROFILE_BLUR,), centre=False).obeying(request)
    views = np.array([thumbnail.pixels.mean(axis=1) for thumbnail in sample]).swapaxes(0, 1)
    useful = tuple(channel for channel in channels if _has_structure(views[channel])) or channels
    dark = request.brightfield_channels
    if dark is None:
        dark = tuple(c for c in useful if np.mean([*map(specimen.is_brightfield, views[c])]) > 0.5)
    choices = replace(
        choices,
        align_channels=useful,
        order_channels=useful,
        outline_channels=dark or useful,
        brightfield_channels=dark,
    ).obeying(request)
    glowing = [channel for channel in useful if channel not in dark]
    if request.equalise_channels is not None or not glowing:
        return choices
    # A counterstain is the channel that goes all the way round the specimen.
    evenness = np.median([_evenness(_tile(one, choices).planes) for one in sample], axis=0)
    counterstain = max(glowing, key=lambda channel: evenness[channel])
    if evenness[counterstain] > LEAST_EVENNESS:
        return replace(choices, equalise_channels=(counterstain,))
    return choices


def _has_structure(planes: np.ndarray) -> bool:
    """Whether a quarter of a channel's images hold more than noise."""
    return bool(np.percentile([*map(_structure, planes)], 75) > LEAST_STRUCTURE)


def _structure(plane: np.ndarray) -> float:
    """The share of a plane's contrast that survives blurring: little, if it is all noise."""
    return float(smooth(plane, len(plane) / 33).std() / (plane.std() + 1e-30))


def _evenness(planes: np.ndarray) -> np.ndarray:
    """For each feature: the dim parts of the rim over its brightest."""
    around = to_polar(planes.astype(np.float32).mean(axis=1))[:, RINGS // 2 :].max(axis=1)
    return np.percentile(around, 30, axis=1) / (around.max(axis=1) + 1e-12)


def prepare(thumbnails: Sequence[Thumbnail], choices: Choices, progress: Progress) -> Tiles:
    tiles = [_tile(one, choices) for one in steps(thumbnails, "Preparing images", progress)]
    textures = np.array([thumbnail.texture for thumbnail in thumbnails])
    return replace(Tiles.gather(tiles, _feature_channels(choices)), textures=textures)


def _feature_channels(choices: Choices) -> list[int]:
    """The channel behind each feature. A brightfield channel gives a second one: its texture."""
    return [*range(len(choices.weights)), *choices.brightfield_channels]


def _tile(thumbnail: Thumbnail, choices: Choices) -> Tile:
    pixels = thumbnail.pixels
    blurs = np.broadcast_to(choices.blur, len(pixels))
    if thumbnail.is_profile:
        return _profile_tile(pixels, blurs, choices)
    dark = choices.brightfield_channels
    width = pixels.shape[-1]
    signal, noise = without_background(pixels, dark)
    mask = thumbnail.outline
    medium = 0.0
    if mask is None:
        mask, medium = outline_in(signal, noise, choices)
    centre, radius = specimen.centre_and_radius(mask)
    if not choices.centre:
        centre = np.full(2, (width - 1) / 2)
    half_width = radius * (BRIGHTFIELD_MARGIN if dark else MARGIN)
    window = smooth(cv2.dilate(mask.astype(np.float32), disc(1 if dark else 3)), 1)
    brightness = float((signal * window).sum() / window.sum()) if window.any() else 0.0

    channels = _feature_channels(choices)
    planes = np.empty((len(channels), pixels.shape[1], TILE_WIDTH, TILE_WIDTH), np.float32)
    for feature, channel in enumerate(channels):
        volume = signal[channel]
        sigma = blurs[channel] * 2 * half_width
        if feature >= len(pixels):
            volume = np.array([np.abs(plane - smooth(plane, width / 64)) for plane in volume])
            sigma *= TEXTURE_BLUR
        elif channel in dark:
            volume = np.maximum(volume - medium, 0)
            sigma *= ABSORPTION_BLUR
        else:
            equalise = channel in choices.equalise_channels
            volume = _compressed(volume * window, noise[channel], radius, equalise)
        for z, plane in enumerate(volume):
            blurred = smooth(plane * window, sigma)
            planes[feature, z] = crop_square(blurred, centre, half_width, TILE_WIDTH)
    planes = _normalised(planes, choices).astype(np.float16)
    return Tile(planes, centre, half_width, brightness, specimen.elongation(mask))


def _profile_tile(pixels: np.ndarray, blurs: np.ndarray, choices: Choices) -> Tile:
    sigmas = np.maximum(blurs * pixels.shape[-1], 1e-6)
    planes = np.array([gaussian_filter1d(p, s, mode="wrap") for p, s in zip(pixels, sigmas)])
    planes -= planes.mean(axis=-1, keepdims=True)
    return Tile(_normalised(planes, choices), np.zeros(2), 1.0, float(np.linalg.norm(planes)))


def _normalised(planes: np.ndarray, choices: Choices) -> np.ndarray:
    """Each feature gets the same energy, so that no slide's or channel's gain counts."""
    weights = np.array(choices.weights, np.float32)[_feature_channels(choices)]
    strength = np.sqrt(np.square(planes).mean(axis=(1, 2, 3)))
    return planes * (weights / np.where(strength > 0, strength, 1))[:, None, None, None]


def without_background(pixels: np.ndarray, dark: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The signal (C, Z, S, S), which is absorption in `dark` channels; and each one's noise."""
    signal = np.empty_like(pixels)
    noise = np.zeros(len(pixels))
    for channel, volume in enumerate(pixels):
        if channel in dark:
            signal[channel] = [specimen.absorption(plane) for plane in volume]
        else:
            background, noise[channel] = specimen.glow_background(volume.mean(axis=0))
            signal[channel] = volume - background
    return signal, noise


def outline_in(signal: np.ndarray, noise: np.ndarray, choices: Choices) -> tuple[np.ndarray, float]:
    """The specimen's mask, and the absorption of the medium around it."""
    channels = list(choices.outline_channels)
    views = signal[channels].mean(axis=1)
    if set(channels) <= set(choices.brightfield_channels):
        return specimen.shadow_mask(views.mean(axis=0))
    if len(channels) == 1:
        return specimen.glow_mask(views[0], noise[channels[0]]), 0.0
    # A channel may be empty at some stages, so it counts only as far as it stands above its noise.
    peaks = [cv2.medianBlur(view, 3).max() for view in views]
    gains = 1 / (np.maximum(peaks, 20 * noise[channels]) + 1e-30)
    combined = np.tensordot(gains, views, 1).astype(np.float32)
    return specimen.glow_mask(combined, specimen.glow_background(combined)[1]), 0.0


def _compressed(volume: np.ndarray, noise: float, radius: float, equalise: bool) -> np.ndarray:
    """Let dim parts count: the square root, after dividing by the local maximum if `equalise`."""
    volume = np.maximum(volume - np.float32(noise), 0)
    if equalise:
        reach = max(1, round(radius / 14))
        top = volume.max(axis=0)
        local_maximum = smooth(cv2.dilate(top, disc(reach)), LOCAL_MAXIMUM_BLUR * reach)
        volume = volume / (local_maximum + np.float32(DIMMEST_EQUALISED * top.max() + 1e-30))
    return np.sqrt(volume)
