"""Simulated colonies of fluorescent nuclei that move, divide and die, in 2D or 3D."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import ndimage

from ontogeny.stack import Stack

FADING = 4  # frames in which a dying nucleus shrinks and fades


class Colony(NamedTuple):
    """`truth` has t, [z,] y, x, track_id, parent_track_id and `dies`; `masks` have `track_id`."""

    images: Stack
    masks: Stack
    truth: pd.DataFrame


@dataclass
class _Nucleus:
    track: int
    mother: int
    place: np.ndarray  # in diameters
    velocity: np.ndarray
    angle: float
    stretch: float
    brightness: float
    birth: int
    end: int  # its last frame
    dies: bool


def nuclei(
    frames: int = 40,
    diameter: float = 12.0,
    *,
    founders: int = 12,
    field: tuple[float, ...] = (12, 12),
    cycle: float = 25.0,
    speed: float = 0.12,
    deaths: float = 0.0,
    z_step: float = 2.0,
    seed: int = 0,
) -> Colony:
    """Nuclei of unequal brightness, which condense before they divide.

    `field` is ([Z,] Y, X) in diameters, `cycle` is in frames, and `speed` in diameters a frame.
    `deaths` is the share of cells that die instead of dividing. `z_step` is in pixels.
    """
    rng = np.random.default_rng(seed)
    extent = np.array(field, float)
    steps = np.array([z_step, 1, 1])[-len(field) :]
    shape = np.ceil(extent * diameter / steps).astype(int)
    light = np.zeros((frames, *shape), np.float32)
    masks = np.zeros(light.shape, np.uint16)
    rows = []
    for t, cells in enumerate(_grow(frames, founders, extent, cycle, speed, deaths, rng)):
        for cell in cells:
            centre = cell.place * diameter / steps
            _draw(light[t], masks[t], cell, t, centre, diameter / steps)
            rows.append((t, *centre, cell.track, cell.mother, cell.dies))
    light = ndimage.gaussian_filter(light, (0, *(0.05 * diameter * steps**-0.3)))
    images = (rng.poisson(200 * light + 20) + 80).astype(np.uint16)
    axes = "ZYX"[-len(field) :]
    spacing = dict(zip(axes, (steps * 10 / diameter).tolist())) | {"T": 30.0}
    movie = Stack(images, "T" + axes, spacing, "µm", "min")
    columns = ["t", *axes.lower(), "track_id", "parent_track_id", "dies"]
    return Colony(movie, replace(movie, data=masks), pd.DataFrame(rows, columns=columns))


def _grow(
    frames: int,
    founders: int,
    extent: np.ndarray,
    cycle: float,
    speed: float,
    deaths: float,
    rng: np.random.Generator,
) -> list[list[_Nucleus]]:
    """The nuclei in each frame."""
    tracks = iter(range(1, 2**16))

    def born(mother: int, place: np.ndarray, brightness: float, t: int, life: float) -> _Nucleus:
        looks = (rng.uniform(0, np.pi), rng.uniform(1, 1.25), brightness)
        span = (t, t + max(2, round(life)), rng.random() < deaths)
        return _Nucleus(next(tracks), mother, place, 0 * place, *looks, *span)

    cells = [
        born(0, rng.uniform(1, extent - 1), rng.lognormal(0, 0.4), 0, cycle * rng.uniform(0.2, 1))
        for _ in range(founders)
    ]
    history = []
    for t in range(frames):
        for mother in [cell for cell in cells if cell.end < t and not cell.dies]:
            apart = np.zeros(len(extent))
            apart[-2:] = 0.5 * np.cos(mother.angle), -0.5 * np.sin(mother.angle)
            for side in (1, -1):
                brightness = mother.brightness * rng.lognormal(0, 0.05)
                life = cycle * rng.uniform(0.85, 1.15)
                cells.append(born(mother.track, mother.place + side * apart, brightness, t, life))
                cells[-1].angle = mother.angle
        cells = [cell for cell in cells if cell.end >= t]
        for cell in cells:
            cell.velocity = 0.5 * cell.velocity + rng.normal(0, 0.7 * speed, len(extent))
            cell.angle += rng.normal(0, 0.1)
        places = _kept_apart(np.array([cell.place + cell.velocity for cell in cells]), extent)
        for cell, place in zip(cells, places):
            cell.place = place
        history.append([replace(cell) for cell in cells])
    return history


def _kept_apart(places: np.ndarray, extent: np.ndarray) -> np.ndarray:
    for _ in range(8 if len(places) else 0):
        offset = places[:, None] - places
        distance = np.linalg.norm(offset, axis=2, keepdims=True)
        push = offset / (distance + 1e-9) * (1.05 - distance).clip(0)
        places = (places + 0.5 * push.sum(axis=1)).clip(0.6, extent - 0.6)
    return places


def _draw(
    light: np.ndarray,
    mask: np.ndarray,
    cell: _Nucleus,
    t: int,
    centre: np.ndarray,
    size: np.ndarray,
) -> None:
    scale = 0.9 + 0.18 * (t - cell.birth) / (cell.end - cell.birth)
    stretch = cell.stretch
    brightness = cell.brightness
    if cell.dies and cell.end - t < FADING:
        scale *= 0.55 + 0.1 * (cell.end - t)
        brightness *= 0.5 * (cell.end - t + 1)
    elif t == cell.end or (t == cell.birth and cell.mother):  # condensed chromosomes
        scale = 0.8 if t == cell.end else 0.65
        stretch = 1.45
        brightness *= 1.8
    box = tuple(
        slice(max(0, int(at - reach)), min(side, int(at + reach) + 2))
        for at, reach, side in zip(centre, size, light.shape)
    )
    *z, y, x = (2 * (axis - at) / reach for axis, at, reach in zip(np.ogrid[box], centre, size))
    along = (x * np.cos(cell.angle) + y * np.sin(cell.angle)) / stretch
    across = (y * np.cos(cell.angle) - x * np.sin(cell.angle)) * stretch
    radius = np.sqrt(along**2 + across**2 + sum(depth**2 for depth in z)) / scale
    mottling = 1 + 0.12 * np.sin(5 * along + cell.track) * np.sin(4 * across + 2 * cell.track)
    body = brightness * mottling * (0.5 - 0.5 * np.tanh(10 * (radius - 1)))
    light[box] = np.maximum(light[box], body)
    mask[box][radius < 1] = cell.track
