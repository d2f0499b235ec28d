"""From a stack to the descriptors that registration and ordering compare."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ontogeny.errors import InputError
from ontogeny.ordering import prepare_auto, prepare_paper
from ontogeny.ordering.polar import describe
from ontogeny.ordering.settings import OrderSettings
from ontogeny.ordering.thumbnails import Polygon, Thumbnail, make_thumbnail
from ontogeny.ordering.tiles import Tiles
from ontogeny.progress import Progress, silent, steps

SAMPLE = 24  # images that the automatic choices are read from


def choose_preparation(thumbnails: Sequence[Thumbnail], settings: OrderSettings) -> OrderSettings:
    channels = len(thumbnails[0].levels)
    for name, value in settings.as_mapping().items():
        if name.endswith("_channels") and max(value, default=0) >= channels:
            raise InputError(f"'{name}' names channel {max(value)}, but the channels are 0 to {channels - 1}.")
        if name in ("align_channels", "order_channels", "outline_channels") and not value:
            raise InputError(f"'{name}' needs at least one channel.")
        if name in ("blur", "weights") and len(value) not in (channels, 1 if name == "blur" else channels):
            raise InputError(f"'{name}' needs one value for each of the {channels} channels.")
    choose = prepare_paper.choose if settings.method == "paper" else prepare_auto.choose
    return choose(list(thumbnails[:SAMPLE]), settings)


def prepare_tiles(thumbnails: Sequence[Thumbnail], settings: OrderSettings, progress: Progress) -> Tiles:
    prepare = partial(prepare_auto.prepare, settings=settings)
    if settings.method == "paper":
        white = np.max([np.abs(thumbnail.pixels).max(axis=(1, 2, 3)) for thumbnail in thumbnails], axis=0)
        prepare = partial(prepare_paper.prepare, settings=settings, white=np.full_like(white, white.max()))
    return Tiles.gather([prepare(thumbnail) for thumbnail in steps(thumbnails, "Preparing images", progress)])


def with_brightness(tiles: Tiles, settings: OrderSettings) -> Tiles:
    """Put back the brightness that the automatic preparation took out, where it is signal."""
    if settings.method != "auto" or settings.brightness != "signal":
        return tiles
    gain = (tiles.brightness / (tiles.brightness.mean() + 1e-30)).clip(0, 100).astype(tiles.planes.dtype)
    return replace(tiles, planes=tiles.planes * gain[:, None, None, None, None])


def preview(frame: np.ndarray, settings: OrderSettings, outline: Polygon | None = None) -> np.ndarray:
    """What the algorithm sees of one (C, Z, Y, X) frame."""
    thumbnails = [make_thumbnail(frame, settings, outline)]
    if thumbnails[0].is_blank:
        return np.zeros_like(frame)
    planes = prepare_tiles(thumbnails, choose_preparation(thumbnails, settings), silent).planes
    return planes[0, : len(frame)].astype(np.float32)


def _features(tiles: Tiles, channels: Sequence[int] | None, settings: OrderSettings) -> np.ndarray:
    wanted = np.isin(prepare_auto.feature_channels(settings), channels or ())
    return tiles.planes if wanted.all() else tiles.planes[:, wanted]


def alignment_planes(tiles: Tiles, settings: OrderSettings) -> np.ndarray:
    """(N, P, S, S): z-stacks are registered on their maximum projections."""
    volumes = _features(tiles, settings.align_channels, settings)
    return volumes.max(axis=2) if volumes.shape[2] > 1 else volumes[:, :, 0]


def orders_on_same_planes(tiles: Tiles, settings: OrderSettings) -> bool:
    return tiles.planes.shape[2] == 1 and set(settings.align_channels or ()) == set(settings.order_channels or ())


def order_descriptors(tiles: Tiles, settings: OrderSettings, offsets: np.ndarray | None) -> np.ndarray:
    """Every slice of every ordering channel."""
    volumes = _features(tiles, settings.order_channels, settings)
    return describe(volumes.reshape(len(volumes), -1, *volumes.shape[3:]), offsets)
