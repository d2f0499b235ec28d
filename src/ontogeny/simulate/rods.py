"""Simulated colonies of rod-shaped bacteria, which grow, push each other and divide."""

from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

BIRTH_LENGTH = 2.2  # widths
BEADS = np.linspace(-0.5, 0.5, 7)  # along a rod: where it pushes and is pushed
PUSHES = 60  # in each frame
WOBBLE = 0.08  # radians, by which a daughter turns at birth


class Rods(NamedTuple):
    """`masks` is (T, Y, X), by `track_id`. `truth` has t, y, x, track_id and parent_track_id."""

    masks: np.ndarray
    truth: pd.DataFrame


def rods(
    frames: int = 36,
    width: int = 8,
    *,
    cycles: tuple[int, int] = (5, 8),
    field: int = 40,
    seed: int = 0,
) -> Rods:
    """One founder's colony. `cycles` are the extremes, in frames; `field` is in widths."""
    rng = np.random.default_rng(seed)
    founder = {"track_id": 1, "parent_track_id": 0, "place": 0j, "angle": rng.uniform(0, np.pi)}
    cells = pd.DataFrame([founder | {"age": 0, "cycle": cycles[1]}])
    masks = np.zeros((frames, field * width, field * width), np.uint16)
    tables = []
    for t in range(frames):
        cells = _pushed_apart(_divided(cells, cycles, rng))
        places = (cells["place"].to_numpy() + field / 2 * (1 + 1j)) * width
        for track, place, axis in zip(cells["track_id"], places, _axes(cells) * width):
            ends = [(round(end.real), round(end.imag)) for end in place + axis * BEADS[[0, -1]]]
            cv2.line(masks[t], ends[0], ends[1], [track], width - 1)
        tables.append(cells.filter(like="track_id").assign(t=t, y=places.imag, x=places.real))
        cells["age"] += 1
    return Rods(masks, pd.concat(tables, ignore_index=True))


def _axes(cells: pd.DataFrame) -> np.ndarray:
    """From the centre of one cap to that of the other, as x + iy in widths."""
    length = BIRTH_LENGTH * 2 ** (cells["age"] / cells["cycle"])
    return ((length - 1) * np.exp(1j * cells["angle"])).to_numpy()


def _divided(
    cells: pd.DataFrame, cycles: tuple[int, int], rng: np.random.Generator
) -> pd.DataFrame:
    is_due = cells["age"] == cells["cycle"]
    mothers = cells[is_due].loc[cells.index[is_due].repeat(2)]
    count = len(mothers)
    side = np.resize([-0.5, 0.5], count)
    daughters = mothers.assign(
        track_id=cells["track_id"].max() + 1 + np.arange(count),
        parent_track_id=mothers["track_id"],
        place=mothers["place"] + side * BIRTH_LENGTH * np.exp(1j * mothers["angle"]),
        angle=mothers["angle"] + rng.normal(0, WOBBLE, count),
        age=0,
        cycle=rng.integers(*cycles, count, endpoint=True),
    )
    return pd.concat([cells[~is_due], daughters], ignore_index=True)


def _pushed_apart(cells: pd.DataFrame) -> pd.DataFrame:
    place = cells["place"].to_numpy(copy=True)
    axis = _axes(cells)
    is_other = ~np.eye(len(cells), dtype=bool)[:, None, :, None]
    for _ in range(PUSHES):
        arms = axis[:, None] * BEADS
        beads = place[:, None] + arms
        offset = beads[:, :, None, None] - beads
        distance = np.abs(offset) + 1e-9
        force = (offset / distance * (1 - distance).clip(0) * is_other).sum(axis=(2, 3))
        place += 0.5 * force.mean(axis=1)
        torque = (arms.conj() * force).imag.sum(axis=1)
        axis = axis * np.exp(0.3j * torque / np.square(np.abs(arms)).sum(axis=1))
    return cells.assign(place=place, angle=np.angle(axis))
