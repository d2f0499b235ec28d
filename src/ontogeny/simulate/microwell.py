"""Simulated brightfield movies of round stem cells that divide in microwells."""

from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

from ontogeny.stack import Stack

FADE_CHANCE = 0.015
FADED = 0.2


class Movie(NamedTuple):
    """`truth` has t, y, x, track_id and parent_track_id; and `well`, from 1."""

    images: Stack
    truth: pd.DataFrame


def microwells(
    frames: int = 235,
    diameter: float = 6.0,
    *,
    wells: tuple[int, int] = (1, 1),
    generations: int = 2,
    drift: float = 0.0,
    seed: int = 0,
) -> Movie:
    """Two founders in each well divide `generations` times.

    Cells touch, slide to the wall, and now and then fade.

    `wells` is rows and columns. `drift` is the stage's mean step in pixels.
    """
    rng = np.random.default_rng(seed)
    radius = diameter * (2.5 + 1.2 * 2 ** (generations / 2))
    pitch = 2 * radius + 3 * diameter
    shape = tuple(int(pitch * count + 2 * diameter) for count in wells)
    centres = (np.indices(wells).reshape(2, -1).T + 0.5) * pitch + diameter
    tables = []
    for well, centre in enumerate(centres):
        table = _grow(frames, radius / diameter, generations, rng)
        table[["y", "x"]] = table[["y", "x"]] * diameter + centre
        ids = table[["track_id", "parent_track_id"]]
        table[ids.columns] = ids + (ids > 0) * well * 2 ** (generations + 2)
        tables.append(table.assign(well=well + 1))
    truth = pd.concat(tables).sort_values(["t", "track_id"], ignore_index=True)
    stage = np.cumsum(rng.normal(0, drift, (frames, 2)), axis=0).clip(-diameter * 2, diameter * 2)
    truth[["y", "x"]] += stage[truth["t"]]
    empty = _empty_wells(shape, centres, radius, diameter, rng)
    images = np.empty((frames, *shape), np.uint8)
    for t, cells in truth.groupby("t"):
        light = cv2.warpAffine(
            empty, np.c_[np.eye(2), stage[t, ::-1]], shape[::-1], borderMode=cv2.BORDER_REPLICATE
        )
        for y, x, size in cells[["y", "x", "size"]].to_numpy():
            _draw_cell(
                light,
                y,
                x,
                size * diameter / 2,
                FADED if rng.random() < FADE_CHANCE else rng.uniform(0.85, 1),
            )
        images[t] = np.clip(140 * light * rng.normal(1, 0.03) + rng.normal(0, 3, shape), 0, 255)
    step = 10 / diameter
    return Movie(
        Stack(images, "TYX", {"Y": step, "X": step, "T": 5.0}, "µm", "min"),
        truth.drop(columns="size"),
    )


def _grow(frames: int, radius: float, generations: int, rng: np.random.Generator) -> pd.DataFrame:
    """Lengths are in diameters, from the middle of the well."""
    cycle = frames / (generations + 0.8)
    downhill = np.exp(1j * rng.uniform(0, 2 * np.pi))
    place = downhill * (radius - 1.5) + rng.normal(0, 0.7, (2, 2)) @ [1, 1j]
    cells = [
        [track, 0, 0, 0, cycle * rng.uniform(0.6, 1)] for track in (1, 2)
    ]  # id, mother, generation, birth, end
    rows = []
    last_id = 2
    for t in range(frames):
        for index, (track, _, generation, _, end) in enumerate(list(cells)):
            if t >= max(end, 1) and generation < generations:
                apart = 0.42 * np.exp(1j * rng.uniform(0, 2 * np.pi))
                place = np.r_[place, place[index] - apart]
                place[index] += apart
                cells[index], sister = (
                    [last_id + n, track, generation + 1, t, t + cycle * rng.uniform(0.85, 1.1)]
                    for n in (1, 2)
                )
                cells.append(sister)
                last_id += 2
        place = place + rng.normal(0, 0.1, (len(place), 2)) @ [1, 1j] + 0.02 * downhill
        for _ in range(12):  # cells push each other apart, and the wall holds them in
            offset = place[:, None] - place
            place = place + 0.5 * (
                offset / (np.abs(offset) + 1e-9) * np.maximum(1 - np.abs(offset), 0)
            ).sum(axis=1)
            place = place * np.minimum(1, (radius - 0.62) / np.abs(place))
        for at, (track, mother, _, birth, end) in zip(place, cells):
            rows.append(
                (
                    t,
                    at.imag,
                    at.real,
                    track,
                    mother,
                    0.92 + 0.14 * min(1, (t - birth) / (end - birth)),
                )
            )
    return pd.DataFrame(rows, columns=["t", "y", "x", "track_id", "parent_track_id", "size"])


def _empty_wells(
    shape: tuple[int, ...],
    centres: np.ndarray,
    radius: float,
    diameter: float,
    rng: np.random.Generator,
) -> np.ndarray:
    y, x = np.indices(shape)
    light = 1 + 0.08 * (x / shape[1] - 0.5) + 0.05 * (y / shape[0] - 0.5)
    for cy, cx in centres:
        outward = np.hypot(y - cy, x - cx) - radius
        angle = np.arctan2(y - cy, x - cx)
        wall = np.exp(-0.5 * np.square(outward / (0.16 * diameter))) * (
            1 + 0.2 * np.sin(3 * angle + rng.uniform(0, 6))
        )
        debris = (radius + 0.8 * diameter) * np.exp(1j * rng.uniform(0, 2 * np.pi))
        speck = np.exp(-np.square(np.abs(x - cx + 1j * (y - cy) - debris) / (0.35 * diameter)))
        light *= (1 - 0.42 * wall) * (1 - 0.5 * speck)
    return light.astype(np.float32)


def _draw_cell(light: np.ndarray, y: float, x: float, radius: float, contrast: float) -> None:
    """A bright centre in a dark rim."""
    box = tuple(
        slice(max(0, int(at - 2 * radius)), min(end, int(at + 2 * radius) + 2))
        for at, end in zip((y, x), light.shape)
    )
    rows, columns = np.ogrid[box]
    distance = np.hypot(rows - y, columns - x) / radius
    profile = 0.35 * np.exp(-np.square(distance / 0.5)) - 0.45 * np.exp(
        -0.5 * np.square((distance - 0.85) / 0.2)
    )
    light[box] *= 1 + contrast * profile
