"""Simulated lineages: cells that crawl, flow, crowd, divide, die and cross the edge of the field.

Each lineage draws its own kind of behaviour. Lengths are in diameters, and times in frames.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import cKDTree

from ontogeny.lineage.cells import new_cells

MOST_CELLS = 450  # divisions stop at this many
SURROUND = 2.0  # of an open field: the cells here are out of view
DYING = 4  # frames
NEVER = 1e6  # a cycle
RETURN = 0.12  # the chance, each frame, that a cell comes back into focus
CELL = np.dtype(
    [
        ("track_id", int),
        ("parent_track_id", int),
        ("place", float, 3),
        ("velocity", float, 3),
        ("parting", float, 3),  # the push away from her sister, which fades
        ("axis", float, 3),  # along which she will divide
        ("pace", float),  # log speed, against the usual one
        ("mood", float),  # the part of it that comes and goes
        ("birth", int),
        ("end", int),
        ("dies", bool),
        ("hidden", bool),
    ]
)


class Behaviour(NamedTuple):
    extent: np.ndarray  # (z, y, x) of the field; z is 0 in a flat one
    is_open: bool  # or else there is a wall
    founders: int
    clumping: float
    spacing: float  # at which cells begin to push, while there is room for that
    speed: float
    persistence: float
    variety: float  # of the cells' log speeds
    moodiness: float
    flow: float  # its speed
    cycle: float
    cycle_spread: float
    deaths: float  # the share of cells that do not divide
    separation: float  # of newborn sisters, in spacings of at least a diameter
    parting: float
    vanishing: float  # the chance, each frame, that a cell goes out of focus for a while

    @property
    def ndim(self):
        return np.count_nonzero(self.extent)


def log_uniform(rng, low, high):
    return np.exp(rng.uniform(np.log(low), np.log(high)))


def culture(rng, extent, frames):
    """Cells in a dish or a gel. Some kinds crawl over each other."""
    volume = np.prod(extent[extent > 0])
    cover = log_uniform(rng, 0.02, 0.7) / (8 if extent[0] else 1)
    speed = log_uniform(rng, 0.02, 0.6)
    cycle = log_uniform(rng, max(8, frames / 4), 5 * frames)
    return Behaviour(
        extent=extent,
        is_open=rng.random() < 0.7,
        founders=int(np.clip(cover * volume, 2, MOST_CELLS - 100)),
        clumping=rng.choice([0, 0.6, 0.9]),
        spacing=rng.uniform(0.65, 1.25) if rng.random() < 0.8 else rng.uniform(0, 0.5),
        speed=speed,
        persistence=rng.choice([0, rng.uniform(0, 0.6), rng.uniform(0.4, 0.92)]),
        variety=rng.uniform(0, 0.6),
        moodiness=rng.uniform(0, 0.7),
        flow=speed * rng.choice([0, 0, 0.7, 1.5]),
        cycle=cycle if rng.random() < 0.92 else NEVER,
        cycle_spread=rng.uniform(0.08, 0.35),
        deaths=rng.choice([0, 0, 0.05, 0.3]),
        separation=rng.uniform(0.55, 1.3),
        parting=rng.choice([0, rng.uniform(0, 0.3)]),
        vanishing=rng.choice([0, 0, 0, 0.001, 0.004]),
    )


def well(rng, extent, frames):
    """A clone or two in a microwell, jostling as they fill it."""
    return culture(rng, extent, frames)._replace(
        extent=np.array([0, 1, 1]) * rng.uniform(3.5, 7),
        founders=int(rng.integers(1, 5)),
        is_open=False,
        clumping=1,
        spacing=rng.uniform(0.9, 1.05),
        speed=log_uniform(rng, 0.05, 0.3),
        flow=0,
        cycle=frames / rng.uniform(2, 4),
        cycle_spread=rng.uniform(0.05, 0.25),
        deaths=rng.choice([0, 0, 0.05]),
        separation=rng.uniform(0.75, 1.05),
        parting=0,
        vanishing=0,
    )


def patrol(rng, extent, frames):
    """Fast cells deep in an organ, which come and go, and seldom divide."""
    return culture(rng, extent, frames)._replace(
        is_open=True,
        clumping=0,
        speed=log_uniform(rng, 0.15, 0.9),
        cycle=rng.choice([NEVER, NEVER, 300]),
        vanishing=log_uniform(rng, 0.01, 0.1),
    )


def tissue(rng, extent, frames):
    """A confluent sheet, in which as many cells leave as are born."""
    speed = log_uniform(rng, 0.04, 0.3)
    return culture(rng, extent, frames)._replace(
        founders=min(int(np.prod(extent[1:] + 2 * SURROUND) * 1.15), MOST_CELLS - 50),
        is_open=True,
        clumping=0,
        spacing=1,
        speed=speed,
        variety=0.1,
        moodiness=rng.uniform(0, 0.3),
        flow=speed * rng.uniform(0, 1.5),
        cycle=log_uniform(rng, 4, 40),
        cycle_spread=rng.uniform(0.3, 0.6),
        deaths=0.5,
        separation=rng.uniform(0.55, 0.9),
        parting=0,
        vanishing=0,
    )


def embryo(rng, extent, frames):
    """Cells that fill a shell, and get smaller with each round of divisions."""
    return culture(rng, extent, frames)._replace(
        founders=int(rng.integers(4, 60)),
        is_open=False,
        clumping=0,
        spacing=rng.uniform(1, 3.5),
        speed=log_uniform(rng, 0.04, 0.5),
        cycle=frames / rng.uniform(1.5, 4),
        cycle_spread=rng.uniform(0.05, 0.25),
        deaths=rng.choice([0, 0.03]),
        separation=rng.uniform(0.5, 0.9),
        vanishing=0,
    )


def lineage(rng, how, frames):
    """The cells of each frame, as records of `CELL`. Some lie outside the field."""
    cells = _founders(rng, how)
    waves = rng.normal(0, 0.3, (4, 3)), rng.uniform(0, 7, 4), _normal(rng, how, 4) / 2
    history = []
    last_id = len(cells)
    for t in range(frames):
        mothers = cells[(cells["end"] < t) & ~cells["dies"]]
        daughters = _daughters(rng, how, mothers, t, last_id, _spacing(how, len(cells)))
        last_id += len(daughters)
        cells = np.r_[cells[cells["end"] >= t], daughters]
        if len(cells) > MOST_CELLS:
            cells["end"][~cells["dies"] & (cells["end"] > t)] += 1
        _move(rng, how, cells, _flow(cells["place"], t, *waves) * how.flow)
        cells["hidden"] ^= rng.random(len(cells)) < np.where(cells["hidden"], RETURN, how.vanishing)
        history.append(cells.copy())
    return history


def _normal(rng, how, count):
    """Vectors (z, y, x) with a mean squared length of 1."""
    return rng.normal(size=(count, 3)) * [how.ndim == 3, 1, 1] / np.sqrt(how.ndim)


def _limits(how):
    reach = SURROUND if how.is_open else -0.6
    return np.where(how.extent > 0, [np.full(3, -reach), how.extent + reach], 0)


def _spacing(how, count):
    room = np.ptp(_limits(how), axis=0)
    return min(how.spacing, 1.1 * (np.prod(room[room > 0]) / max(count, 1)) ** (1 / how.ndim))


def _founders(rng, how):
    cells = np.zeros(how.founders, CELL)
    cells["place"] = rng.uniform(*_limits(how), (len(cells), 3))
    for index in np.flatnonzero(rng.random(len(cells)) < how.clumping)[1:]:
        cells["place"][index] = cells["place"][rng.integers(index)] + _normal(rng, how, 1)[0]
    cells["pace"] = rng.normal(0, how.variety, len(cells))
    _begin(rng, how, cells, 0, 0)
    age = (cells["end"] * rng.random(len(cells))).astype(int)
    cells["birth"] -= age + 2
    cells["end"] -= age
    for _ in range(5):
        _push_apart(how, cells["place"])
    return cells


def _begin(rng, how, cells, t, last_id):
    count = len(cells)
    axis = _normal(rng, how, count)
    cells["axis"] = axis / np.linalg.norm(axis, axis=1, keepdims=True)
    cells["track_id"] = last_id + 1 + np.arange(count)
    cells["birth"] = t
    cells["dies"] = rng.random(count) < how.deaths
    life = how.cycle * rng.lognormal(0, how.cycle_spread, count)
    cells["end"] = t + 2 + life * np.where(cells["dies"], rng.uniform(0.2, 1, count), 1)


def _daughters(rng, how, mothers, t, last_id, spacing):
    daughters = np.repeat(mothers, 2)
    apart = how.separation * max(spacing, 1) * rng.lognormal(0, 0.22, len(mothers))
    away = daughters["axis"] * np.tile([1, -1], len(mothers))[:, None]
    daughters["place"] += away * np.repeat(apart / 2, 2)[:, None]
    daughters["parting"] = away * how.parting
    daughters["parent_track_id"] = daughters["track_id"]
    daughters["pace"] = 0.7 * daughters["pace"] + rng.normal(0, 0.7 * how.variety, len(daughters))
    _begin(rng, how, daughters, t, last_id)
    return daughters


def _flow(place, t, wave_vectors, phases, directions):
    return np.sin(place @ wave_vectors.T + phases + 0.08 * t) @ directions


def _move(rng, how, cells, flow):
    count = len(cells)
    cells["mood"] = 0.8 * cells["mood"] + rng.normal(0, 0.6 * how.moodiness, count)
    kick = _normal(rng, how, count) * np.sqrt(1 - how.persistence**2)
    cells["velocity"] = how.persistence * cells["velocity"] + kick
    speed = how.speed * np.exp(cells["pace"] + cells["mood"])
    leaps = _normal(rng, how, count) * (rng.random((count, 1)) < 0.004) * 0.6
    cells["place"] += cells["velocity"] * speed[:, None] + flow + cells["parting"] + leaps
    cells["parting"] *= 0.5
    _push_apart(how, cells["place"])


def _push_apart(how, place):
    spacing = _spacing(how, len(place))
    first, second = cKDTree(place).query_pairs(1.5 * spacing, output_type="ndarray").T
    for _ in range(4):
        offset = place[first] - place[second]
        distance = np.linalg.norm(offset, axis=1, keepdims=True)
        push = 0.3 * offset / (distance + 1e-9) * (spacing - distance).clip(0)
        np.add.at(place, first, push)
        np.add.at(place, second, -push)
        np.clip(place, *_limits(how), out=place)


def all_rows(history):
    """The records of all frames, and the frame of each."""
    return np.concatenate(history), np.repeat(np.arange(len(history)), list(map(len, history)))


def true_cells(records, t, position):
    """As the product keeps cells. One that comes back into view has no parent."""
    cells = new_cells(t, position)
    rows = pd.Series(np.arange(len(t)), [t, records["track_id"]])
    earlier = np.where(records["birth"] == t, records["parent_track_id"], records["track_id"])
    cells["parent"] = rows.reindex(pd.MultiIndex.from_arrays([t - 1, earlier]), fill_value=-1)
    return cells
