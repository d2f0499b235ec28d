"""The preprocessing in the supplement of Dsilva et al. (2015). The defaults are theirs for live embryos."""

import cv2
import numpy as np
from skimage.feature import canny

from ontogeny.ordering.filters import crop_square, disc, radii
from ontogeny.ordering.settings import OrderSettings
from ontogeny.ordering.thumbnails import Thumbnail
from ontogeny.ordering.tiles import Tile

SPECIMEN_SHARE = 0.8  # of the image's width, after size scaling
CLAHE_GRID, CLAHE_CLIP = 8, 0.01


def choose(sample: list[Thumbnail], settings: OrderSettings) -> OrderSettings:
    channels = tuple(range(len(sample[0].levels)))
    profiles = sample[0].levels.shape[2] == 1
    defaults = OrderSettings(
        method="paper",
        align_channels=channels,
        order_channels=channels,
        outline_channels=(0,),
        brightfield_channels=(),
        equalise_channels=() if profiles else (0,),
        size="signal",
        brightness="signal",
        centre=False,
        blur=(0.0 if profiles else 0.05,),
        weights=(1.0,) * len(channels),
        kernel_scale=0.25,
        shortest_path=False,
    )
    return defaults.changed({name: value for name, value in settings.as_mapping().items() if value != "auto"})


def prepare(thumbnail: Thumbnail, settings: OrderSettings, white: np.ndarray) -> Tile:
    """`white` is the set's brightest value in each channel, which stands in for the camera's full scale."""
    pixels = thumbnail.pixels / white[:, None, None, None]
    width, brightness = pixels.shape[-1], float(thumbnail.pixels.mean())
    for channel in settings.brightfield_channels or ():
        pixels[channel] = np.median(pixels[channel, :, 0]) - pixels[channel]
    if settings.brightness == "nuisance":
        pixels /= np.abs(pixels).max(axis=(1, 2, 3), keepdims=True) + 1e-12
    weights = np.array(settings.weights, np.float32)[:, None, None, None]
    if pixels.shape[2] == 1:
        return Tile(pixels * weights, np.zeros(2), 1.0, brightness)
    if thumbnail.outline is not None:
        pixels *= thumbnail.outline
    centre, half_width = np.full(2, (width - 1) / 2), width / 2
    if settings.centre or settings.size == "nuisance":
        middle, extent = _extremities(pixels[list(settings.outline_channels or ())].max(axis=(0, 1)))
        centre = middle if settings.centre else centre
        half_width = extent / SPECIMEN_SHARE / 2 if settings.size == "nuisance" else half_width
    for channel, blur in enumerate(np.broadcast_to(settings.blur or 0, len(pixels))):
        kernel = disc(round(blur * width)).astype(np.float32)
        for plane in pixels[channel]:
            evened = _clahe(plane) if channel in (settings.equalise_channels or ()) else plane
            plane[:] = crop_square(cv2.filter2D(evened, -1, kernel / kernel.sum()), centre, half_width, width)
    return Tile((pixels * weights * (radii(width) <= 0.5)).astype(np.float16), centre, half_width, brightness)


def _clahe(plane: np.ndarray) -> np.ndarray:
    # MATLAB's clip limit runs from a flat histogram (0) to no clipping (1); OpenCV's is a multiple of flat.
    area = np.ceil(len(plane) / CLAHE_GRID) ** 2
    flat = np.ceil(area / 256)
    limit = (flat + round(CLAHE_CLIP * (area - flat)) + 0.5) * 256 / area
    levels = np.clip(plane * 255 + 0.5, 0, 255).astype(np.uint8)
    return cv2.createCLAHE(limit, (CLAHE_GRID, CLAHE_GRID)).apply(levels).astype(np.float32) / 255


def _extremities(plane: np.ndarray) -> tuple[np.ndarray, float]:
    """The middle and mean width of the box around the Canny edges."""
    edges = np.argwhere(canny(plane / (plane.max() + 1e-12), sigma=np.sqrt(2)))
    low, high = (edges.min(axis=0), edges.max(axis=0)) if len(edges) else (np.zeros(2), np.array(plane.shape) - 1)
    return (low + high) / 2, float(np.mean(high - low + 1))
