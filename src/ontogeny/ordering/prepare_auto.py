"""Choose a preparation from the images themselves, and apply it."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from ontogeny.ordering import specimen
from ontogeny.ordering.filters import crop_square, disc, smooth
from ontogeny.ordering.polar import RINGS, to_polar
from ontogeny.ordering.settings import OrderSettings
from ontogeny.ordering.thumbnails import Thumbnail
from ontogeny.ordering.tiles import Tile

TILE_WIDTH = 56
MARGIN = {False: 1.2, True: 1.5}  # tile half-width in specimen radii; a brightfield outline is not convex


def choose(sample: list[Thumbnail], settings: OrderSettings) -> OrderSettings:
    """Fill in every choice that the user left open and that can be read from single images."""
    given = settings.as_mapping()
    channels = tuple(range(len(sample[0].levels)))
    chosen = {"align_channels": channels, "order_channels": channels, "centre": settings.task != "order"}
    defaults = OrderSettings(blur=(0.025,), weights=(1.0,) * len(channels), kernel_scale=0.55)
    if sample[0].levels.shape[2] == 1:
        return defaults.changed(chosen | {"blur": (0.01,), "centre": False} | given)
    views = np.array([thumbnail.pixels.mean(axis=1) for thumbnail in sample]).swapaxes(0, 1)
    useful = tuple(c for c in channels if np.percentile([_structure(view) for view in views[c]], 75) > 0.25) or channels
    dark = tuple(c for c in useful if np.mean([specimen.is_brightfield(view) for view in views[c]]) > 0.5)
    dark = given.get("brightfield_channels", dark)
    chosen |= {"align_channels": useful, "order_channels": useful, "outline_channels": dark or useful}
    draft = defaults.changed(chosen | {"brightfield_channels": dark, "equalise_channels": ()} | given)
    glowing = [c for c in useful if c not in dark]
    if "equalise_channels" in given or not glowing:
        return draft
    # A counterstain is the channel that goes all the way round the specimen.
    evenness = np.median([_evenness(prepare(thumbnail, draft).planes) for thumbnail in sample], axis=0)
    counterstain = max(glowing, key=lambda channel: evenness[channel])
    return replace(draft, equalise_channels=(counterstain,) if evenness[counterstain] > 0.4 else ())


def _structure(plane: np.ndarray) -> float:
    """The share of a plane's contrast that survives blurring: little, if it is all noise."""
    return float(smooth(plane, len(plane) / 33).std() / (plane.std() + 1e-30))


def _evenness(planes: np.ndarray) -> np.ndarray:
    around = to_polar(planes.astype(np.float32).mean(axis=1))[:, RINGS // 2 :].max(axis=1)
    return np.percentile(around, 30, axis=1) / (around.max(axis=1) + 1e-12)


def feature_channels(settings: OrderSettings) -> list[int]:
    """The channel behind each feature of a tile. A brightfield channel gives a second one: its texture."""
    extra = settings.brightfield_channels or () if settings.method == "auto" else ()
    return [*range(len(settings.weights or ())), *extra]


def prepare(thumbnail: Thumbnail, settings: OrderSettings) -> Tile:
    pixels = thumbnail.pixels
    channels = feature_channels(settings)
    blurs = np.broadcast_to(settings.blur or 0, len(pixels))
    if pixels.shape[2] == 1:
        return _prepare_profile(pixels, blurs, settings)
    dark, width = settings.brightfield_channels or (), pixels.shape[-1]
    signal, noise = _remove_background(pixels, dark)
    mask, medium = _outline(signal, noise, settings) if thumbnail.outline is None else (thumbnail.outline, 0.0)
    centre, radius = specimen.centre_and_radius(mask)
    if not settings.centre:
        centre = np.full(2, (width - 1) / 2)
    half_width = radius * MARGIN[bool(dark)]
    window = smooth(cv2.dilate(mask.astype(np.float32), disc(1 if dark else 3)), 1)
    brightness = float((signal * window).sum() / window.sum()) if window.any() else 0.0
    planes = np.empty((len(channels), pixels.shape[1], TILE_WIDTH, TILE_WIDTH), np.float32)
    for feature, channel in enumerate(channels):
        volume, sigma = signal[channel], blurs[channel] * 2 * half_width
        if feature >= len(pixels):
            volume, sigma = np.array([np.abs(plane - smooth(plane, width / 64)) for plane in volume]), 1.2 * sigma
        elif channel in dark:
            volume, sigma = np.maximum(volume - medium, 0), 0.6 * sigma
        else:
            volume = _compress(volume * window, noise[channel], radius, channel in (settings.equalise_channels or ()))
        for z, plane in enumerate(volume):
            planes[feature, z] = crop_square(smooth(plane * window, sigma), centre, half_width, TILE_WIDTH)
    return Tile(_normalise(planes, settings).astype(np.float16), centre, half_width, brightness)


def _prepare_profile(pixels: np.ndarray, blurs: np.ndarray, settings: OrderSettings) -> Tile:
    width = pixels.shape[-1]
    planes = np.array([gaussian_filter1d(p, max(b * width, 0.1), mode="wrap") for p, b in zip(pixels, blurs)])
    planes -= planes.mean(axis=-1, keepdims=True)
    return Tile(_normalise(planes, settings), np.zeros(2), 1.0, float(np.linalg.norm(planes)))


def _normalise(planes: np.ndarray, settings: OrderSettings) -> np.ndarray:
    """Give each feature the same energy, so that no slide's or channel's gain counts."""
    weights = np.array(settings.weights, np.float32)[feature_channels(settings)]
    strength = np.sqrt(np.square(planes).mean(axis=(1, 2, 3)))
    return planes * (weights / np.where(strength > 0, strength, 1))[:, None, None, None]


def _remove_background(pixels: np.ndarray, dark: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    signal, noise = np.empty_like(pixels), np.zeros(len(pixels))
    for channel, volume in enumerate(pixels):
        if channel in dark:
            signal[channel] = [specimen.absorption(plane) for plane in volume]
        else:
            background, noise[channel] = specimen.glow_background(volume.mean(axis=0))
            signal[channel] = volume - background
    return signal, noise


def find_outline(thumbnail: Thumbnail, settings: OrderSettings) -> np.ndarray:
    return _outline(*_remove_background(thumbnail.pixels, settings.brightfield_channels or ()), settings)[0]


def _outline(signal: np.ndarray, noise: np.ndarray, settings: OrderSettings) -> tuple[np.ndarray, float]:
    channels = list(settings.outline_channels or ())
    views = signal[channels].mean(axis=1)
    if set(channels) <= set(settings.brightfield_channels or ()):
        return specimen.shadow_mask(views.mean(axis=0))
    # A channel counts for no more than it stands above its noise, as it may be empty at some stages.
    gains = 1 / (np.maximum([cv2.medianBlur(view, 3).max() for view in views], 20 * noise[channels]) + 1e-30)
    combined = np.tensordot(gains, views, 1).astype(np.float32)
    return specimen.glow_mask(combined, specimen.glow_background(combined)[1]), 0.0


def _compress(volume: np.ndarray, noise: float, radius: float, equalise: bool) -> np.ndarray:
    """Let dim structures count: the square root, after dividing by the local maximum if `equalise`."""
    volume = np.maximum(volume - np.float32(noise), 0)
    if equalise:
        reach = max(1, round(radius / 14))
        top = volume.max(axis=0)
        volume = volume / (smooth(cv2.dilate(top, disc(reach)), 0.7 * reach) + np.float32(0.1 * top.max() + 1e-30))
    return np.sqrt(volume)
