"""The preprocessing in the supplement of Dsilva et al. (2015), with their values for live flies."""

from collections.abc import Sequence

import cv2
import numpy as np
from skimage.feature import canny

from ontogeny.ordering.plan import Choices
from ontogeny.ordering.prepare.discs import crop_square, disc, radii
from ontogeny.ordering.prepare.thumbnails import Thumbnail
from ontogeny.ordering.prepare.tiles import Tile, Tiles
from ontogeny.ordering.settings import OrderSettings
from ontogeny.progress import Progress, steps

SPECIMEN_SHARE = 0.8  # of the image's width, after size scaling
CLAHE_GRID = 8
CLAHE_CLIP = 0.01
BLUR = 0.05  # of the image's width
KERNEL_SCALE = 0.25


def brightest_slab(volume: np.ndarray, slices: int) -> np.ndarray:
    """The planes of a (C, Z, Y, X) volume around its brightest; background beyond its ends."""
    depth = volume.shape[1]
    kept = min(slices, depth)
    planes = volume.sum(axis=(0, 2, 3)).argmax() + np.arange(kept) - kept // 2
    slab = volume[:, planes.clip(0, depth - 1)]
    slab[:, (planes < 0) | (planes >= depth)] = np.median(volume, axis=(1, 2, 3), keepdims=True)
    return slab


def choose(sample: Sequence[Thumbnail], request: OrderSettings) -> Choices:
    channels = tuple(range(len(sample[0].levels)))
    are_profiles = sample[0].is_profile
    return Choices(
        align_channels=channels,
        order_channels=channels,
        outline_channels=(0,),
        brightfield_channels=(),
        equalise_channels=() if are_profiles else (0,),
        size="signal",
        brightness="signal",
        centre=False,
        blur=(0.0 if are_profiles else BLUR,),
        weights=(1.0,) * len(channels),
        kernel_scale=KERNEL_SCALE,
        shortest_path=False,
    ).obeying(request)


def prepare(thumbnails: Sequence[Thumbnail], choices: Choices, progress: Progress) -> Tiles:
    # The set's brightest value stands in for the camera's full scale.
    white = max(np.abs(thumbnail.pixels).max() for thumbnail in thumbnails)
    tiles = [_tile(one, choices, white) for one in steps(thumbnails, "Preparing images", progress)]
    return Tiles.gather(tiles, range(len(choices.weights)))


def _tile(thumbnail: Thumbnail, choices: Choices, white: np.floating) -> Tile:
    pixels = thumbnail.pixels / white
    width = pixels.shape[-1]
    brightness = float(thumbnail.pixels.mean())
    for channel in choices.brightfield_channels:
        pixels[channel] = np.median(pixels[channel, :, 0]) - pixels[channel]
    if choices.brightness == "nuisance":
        pixels /= np.abs(pixels).max(axis=(1, 2, 3), keepdims=True) + 1e-12
    weights = np.array(choices.weights, np.float32)[:, None, None, None]
    if thumbnail.is_profile:
        return Tile(pixels * weights, np.zeros(2), 1.0, brightness)
    if thumbnail.outline is not None:
        pixels *= thumbnail.outline
    centre = np.full(2, (width - 1) / 2)
    half_width = width / 2
    if choices.centre or choices.size == "nuisance":
        middle, extent = _extremities(pixels[list(choices.outline_channels)].max(axis=(0, 1)))
        centre = middle if choices.centre else centre
        half_width = extent / SPECIMEN_SHARE / 2 if choices.size == "nuisance" else half_width
    for channel, blur in enumerate(np.broadcast_to(choices.blur, len(pixels))):
        kernel = disc(round(blur * width)).astype(np.float32)
        for plane in pixels[channel]:
            evened = _clahe(plane) if channel in choices.equalise_channels else plane
            blurred = cv2.filter2D(evened, -1, kernel / kernel.sum())
            plane[:] = crop_square(blurred, centre, half_width, width)
    in_disc = pixels * weights * (radii(width) <= 0.5)
    return Tile(in_disc.astype(np.float16), centre, half_width, brightness)


def _clahe(plane: np.ndarray) -> np.ndarray:
    # MATLAB's clip limit runs from a flat histogram (0) to no clipping (1). OpenCV's is a multiple
    # of the flat one.
    area = np.ceil(len(plane) / CLAHE_GRID) ** 2
    flat = np.ceil(area / 256)
    limit = (flat + round(CLAHE_CLIP * (area - flat)) + 0.5) * 256 / area
    levels = np.clip(plane * 255 + 0.5, 0, 255).astype(np.uint8)
    return cv2.createCLAHE(limit, (CLAHE_GRID, CLAHE_GRID)).apply(levels).astype(np.float32) / 255


def _extremities(plane: np.ndarray) -> tuple[np.ndarray, float]:
    """The middle and mean width of the box around the Canny edges."""
    edges = np.argwhere(canny(plane / (plane.max() + 1e-12), sigma=np.sqrt(2)))
    if not len(edges):
        edges = np.array([(0, 0), np.subtract(plane.shape, 1)])
    low = edges.min(axis=0)
    high = edges.max(axis=0)
    return (low + high) / 2, float(np.mean(high - low + 1))
