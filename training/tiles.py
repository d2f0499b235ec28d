"""Tiles to train on: simulated fields with their dirt, real nuclei, and a simulated camera."""

from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
from bodies import SIDE, X, Y, draw, three_frames
from looks import blur, bump, sometimes, step

from ontogeny.tracking.network.contrast import compressed, in_units
from ontogeny.tracking.network.loss import example_of
from ontogeny.tracking.network.model import CELL

CROP = 80
EMPTY = 0.05  # of the tiles
WRONG_SCALE = 0.06  # these teach the network to see no cells where the diameter is far off


class Tile(NamedTuple):
    light: np.ndarray  # (Y, X, frame), before the camera
    labels: np.ndarray
    fates: np.ndarray | None  # dividing and dying, for each label; None for a real image
    fluorescent: bool


def simulated_tile(rng, kinds):
    kind = kinds[rng.choice(len(kinds), p=[kind.share for kind in kinds])]
    size = CELL * np.exp(rng.uniform(-0.33, 0.3))
    is_wrong = rng.random() < WRONG_SCALE
    if is_wrong:
        size = rng.uniform(2.5, 3.5) if rng.random() < 0.25 else rng.uniform(40, 90)
    frames = three_frames(rng, kind.form, size)
    if rng.random() < EMPTY:
        frames = [], [], []
    cells = draw(frames, kind.form, kind.tail_length * rng.random())
    dirt = _dirt(rng, kind.fluorescent, cells.cover)
    is_clean = rng.random() < (0.45 if kind.fluorescent else 0.15)
    light = kind.look(rng, cells, size) + dirt * (rng.uniform(0.03, 0.2) if is_clean else 1)
    fates = np.array([(0, 0), *((body.dividing, body.dying > 0) for body in frames[1])], np.float32)
    labels = cells.labels[..., 1] * (not is_wrong)
    return Tile(light.astype(np.float16), labels.astype(np.uint8), fates, kind.fluorescent)


def _smooth_field(rng, grain):
    return cv2.resize(
        rng.normal(size=(SIDE // grain + 2,) * 2), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC
    )


def _dirt(rng, fluorescent, cover):
    """Specks, dust that is out of focus, walls, and the texture of the dish."""
    specks = np.zeros((SIDE, SIDE, 3), np.float32)
    for _ in range(rng.choice([0, 0, 2, 6, 25])):
        path = rng.uniform(0, SIDE, 2) + rng.normal(0, rng.choice([0, 3]), (3, 2))
        distance = np.hypot(Y[..., None] - path[:, 0], X[..., None] - path[:, 1])
        distance = (distance / rng.uniform(0.6, 1.9 if fluorescent else 2.4)).astype(np.float32)
        speck = bump(distance, 1) - (0 if fluorescent else rng.uniform(0, 0.5)) * bump(
            distance - 1.7, 0.8
        )
        specks += (
            speck * np.exp(rng.uniform(-2.3, 0.5)) * (1 if fluorescent else rng.choice([-1, 1]))
        )

    fixed = sometimes(rng, 0.6, 0, 0.2) * _smooth_field(rng, rng.integers(24, 70))
    fixed += sometimes(rng, 0.3, 0, 0.04) * _smooth_field(rng, rng.integers(2, 10))
    for _ in range(0 if fluorescent else rng.choice([0, 0, 2, 5])):
        distance = np.hypot(Y - rng.uniform(0, SIDE), X - rng.uniform(0, SIDE)) / rng.uniform(2, 8)
        fixed += (
            rng.uniform(-0.2, 0.2) * np.cos(distance * rng.uniform(2.5, 7)) * bump(distance, 1.4)
        )
    for _ in range(0 if fluorescent else rng.choice([0, 0, 1, 3])):  # dust on the optics is a ring
        distance = np.hypot(Y - rng.uniform(0, SIDE), X - rng.uniform(0, SIDE))
        fixed += rng.uniform(-0.1, 0.2) * bump(
            distance - rng.uniform(2.5, 7), rng.uniform(1.2, 2.5)
        )
    for _ in range(rng.choice([0, 1, 2], p=[0.93, 0.07, 0] if fluorescent else [0.6, 0.3, 0.1])):
        radius = np.exp(rng.uniform(np.log(20), np.log(400)))
        centre = complex(*rng.uniform(0, SIDE, 2)) + radius * np.exp(1j * rng.uniform(0, 7))
        outward = (
            np.abs(X + 1j * Y - centre)
            - radius
            + sometimes(rng, 0.4, 0, 1) * _smooth_field(rng, 10)
        )
        width = rng.uniform(0.8, 5)
        wall = bump(outward, width) - rng.uniform(0, 0.8) * bump(outward - 1.8 * width, width)
        wall *= 1 + rng.uniform(0, 0.4) * _smooth_field(rng, rng.integers(4, 20))
        wall += rng.normal(0, 0.3) * step(outward, width)
        clear = 1 - blur(cover[..., 1], 1) * 0.9  # cells lie against a wall, not under it
        fixed += wall * clear * np.exp(rng.uniform(-2, 0.7)) * rng.choice([-1, 1])
    return specks * (1 - 0.7 * cover) + fixed[..., None]


def real_nuclei(folder):
    """The training part of BBBC038, each image resized so that a nucleus is `CELL` across."""
    index = pd.read_csv(folder / "index.csv")
    fluorescent = index[index["kind"] == "fluorescence"]
    tiles = []
    for row in index.drop(fluorescent.index[::5]).itertuples():
        image, labels = (
            cv2.imread(str(next((folder / part).glob(f"{row.name}.*"))), cv2.IMREAD_UNCHANGED)
            for part in ("images", "masks")
        )
        size = [max(1, round(side * CELL / row.diameter)) for side in image.shape[::-1]]
        if min(size) >= CROP:
            light = cv2.resize(image.astype(np.float32), size, interpolation=cv2.INTER_AREA)
            light = light if row.kind == "fluorescence" else -light
            labels = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
            light = (light - np.median(light)) / np.median(light[labels > 0] - np.median(light))
            tiles.append(Tile(np.dstack([light] * 3).astype(np.float16), labels, None, True))
    return tiles


def photographed(rng, tile):
    """A random crop of a tile, as some camera would record it and as the network would see it."""
    side = min(round(CROP * np.exp(rng.uniform(-0.18, 0.18))), *tile.labels.shape)
    top, left = (rng.integers(extent - side + 1) for extent in tile.labels.shape)
    box = np.s_[top : top + side, left : left + side]
    light = cv2.resize(tile.light[box].astype(np.float32), (CROP, CROP))
    labels = cv2.resize(tile.labels[box], (CROP, CROP), interpolation=cv2.INTER_NEAREST_EXACT)
    turns = rng.integers(4)
    flip = np.s_[:: rng.choice([-1, 1])]
    light, labels = (np.ascontiguousarray(np.rot90(one, turns)[flip]) for one in (light, labels))
    if tile.fates is not None or rng.random() < 0.3:
        light = _camera(rng, light, tile.fluorescent)

    # A whole frame has brighter or dimmer places than one tile of it, which set its scale.
    gain = np.exp(rng.normal(-0.2, 0.55))
    offset = rng.normal(0, 0.15)
    image = np.dstack([compressed(in_units(light[..., t]) * gain + offset) for t in range(3)])
    for side_frame in (0, 2) if rng.random() < 0.2 else [rng.choice([0, 2])] * (rng.random() < 0.1):
        image[..., side_frame] = image[..., 1]  # a still, or an end of the movie
    if rng.random() < 0.03:  # frames so far apart that they have nothing in common
        image[..., 0] = image[::-1, :, 0].copy()
        image[..., 2] = image[:, ::-1, 2].copy()
    return example_of(image.astype(np.float32), labels, fates=tile.fates)


def _camera(rng, light, fluorescent):
    light = blur(light, rng.uniform(0.2, 0.7) + sometimes(rng, 0.15, 0, 0.7))
    level = np.exp(
        rng.uniform(np.log(0.002 if fluorescent else 0.005), np.log(0.45 if fluorescent else 0.16))
    )
    spread = (
        level * np.sqrt(1 + rng.uniform(0, 0.05 / level + 1) * light.clip(0))
        if fluorescent
        else level
    )
    noise = rng.standard_normal(light.shape, np.float32)
    if rng.random() < 0.3:  # a small cell is enlarged, and its noise with it
        small = round(CROP / rng.uniform(1.2, 2.6))
        noise = 0.6 * cv2.resize(noise[:small, :small], (CROP, CROP), interpolation=cv2.INTER_CUBIC)
    light += spread * noise
    if rng.random() < 0.12:  # hot pixels
        hot = (rng.random((CROP, CROP)) < rng.uniform(0, 0.002)) * rng.uniform(0.5, 12)
        light += blur(hot, rng.uniform(0.2, 1))[..., None]
    if rng.random() < 0.1:  # few grey levels
        light = np.round(light / (3 * level)) * (3 * level)
    if not fluorescent and rng.random() < 0.25:
        light = _as_jpeg(light, quality=int(rng.integers(55, 95)))
    return light.astype(np.float32)


def _as_jpeg(light, quality):
    """Compression takes the noise out of a flat background, and leaves blocks."""
    low = light.min()
    per_level = (light.max() - low) / 130
    planes = np.moveaxis((light - low) / per_level, -1, 0).astype(np.uint8)
    files = [
        cv2.imencode(".jpg", plane, [cv2.IMWRITE_JPEG_QUALITY, quality])[1] for plane in planes
    ]
    return np.dstack([cv2.imdecode(file, cv2.IMREAD_GRAYSCALE) for file in files]) * per_level + low
