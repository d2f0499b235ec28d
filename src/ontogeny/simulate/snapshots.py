"""Simulated snapshots of unknown age and angle: embryo sections, discs and ring profiles."""

from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

from ontogeny.stack import Stack


class Snapshots(NamedTuple):
    """`truth` has each image's `time`, and the `angle_deg` and `mirrored` that register it."""

    images: Stack
    truth: pd.DataFrame


def _draw_truth(count: int, rng: np.random.Generator, mirror: bool = False) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "time": rng.permutation(np.linspace(0, 1, count)),
            "angle_deg": rng.uniform(0, 360, count),
            "mirrored": (rng.random(count) < 0.5) & mirror,
        }
    )


def _unregister(upright: np.ndarray, angle_deg: float, mirrored: bool) -> np.ndarray:
    """Positions as complex numbers x + iy, y up, before registration."""
    turned = upright * np.exp(-1j * np.radians(angle_deg))
    return -turned.conj() if mirrored else turned


def _camera(light: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.clip(rng.poisson(light.clip(0) * 60) * 3.0 + 2, 0, 255).astype(np.uint8)


def _bump(offset: np.ndarray, width: float) -> np.ndarray:
    return np.exp(-0.5 * np.square(offset / width))


def embryo_sections(
    count: int = 60, width: int = 128, *, seed: int = 0, mirror: bool = False
) -> Snapshots:
    """Sections of gastrulating flies: nuclei, dpERK stripes that meet, and Twist in the furrow.

    Embryos differ in size, shape, position and staining. With `mirror`, they are lopsided and half
    are flipped.
    """
    rng = np.random.default_rng(seed)
    truth = _draw_truth(count, rng, mirror)
    images = np.zeros((count, 3, width, width), np.uint8)
    for image, (time, angle, flipped) in zip(images, truth.to_numpy()):
        cells = (np.arange(84) + rng.uniform(-0.3, 0.3, 84) + rng.random()) / 42 - 1  # 0 is ventral
        side = np.sign(cells)
        far = np.abs(cells)
        mesoderm = far < 0.2
        sunk = np.clip(1.3 * time, 0, 1)
        closed = np.where(mesoderm, far * (1 - 0.93 * sunk), 1 - (1 - far) * (1 + 0.232 * sunk))
        radius = (
            1
            - 0.22 * time**2 * _bump(1 - far, 0.12)
            + 0.02 * np.cos(2 * np.pi * cells + rng.uniform(0, 6.3))
        )
        upright = -1j * radius * np.exp(1j * np.pi * side * closed)
        arc = cells / 0.2 * np.pi * 0.9  # the mesoderm rolls up into a tube
        tube = -0.62j + 0.2 * ((1 + 0.5 * time**3) * np.sin(arc) + 1j * np.cos(arc))
        upright = np.where(mesoderm, (1 - sunk) * upright + sunk * tube, upright) + rng.normal(
            0, 0.01, (84, 2)
        ) @ [
            1,
            1j,
        ]
        stripes = (
            _bump(far - 0.36 + 0.14 * time + rng.normal(0, 0.006), 0.1 - 0.04 * time) * ~mesoderm
        )
        stripes = stripes * (1 - 0.6 * mirror * (side > 0)) + time**2 * _bump(1 - far, 0.1)
        stains = np.array([rng.uniform(0.7, 1, 84), stripes, mesoderm * rng.uniform(0.7, 1, 84)])
        places = _unregister(upright, angle, flipped) * width * rng.uniform(0.34, 0.39)
        places += rng.uniform(-0.03, 0.03, 2) @ [1, 1j] * width
        for plane, stain, spread in zip(image, stains, (0.009, 0.024, 0.01)):
            grid = np.arange(width) - (width - 1) / 2
            rows, columns = (
                _bump(grid - at[:, None], spread * width) for at in (-places.imag, places.real)
            )
            light = (rows.T * stain) @ columns
            plane[:] = _camera(light / light.max() * rng.uniform(0.6, 1.1), rng)
    stack = Stack(
        images,
        "NCYX",
        {"Y": 220 / width, "X": 220 / width},
        "µm",
        channels=("nuclei", "dpERK", "Twist"),
    )
    return Snapshots(stack, truth)


def growing_discs(count: int = 40, width: int = 64, depth: int = 12, *, seed: int = 0) -> Snapshots:
    """Z-stacks of growing wing discs, with a ring-and-cross landmark and a widening stripe."""
    rng = np.random.default_rng(seed)
    truth = _draw_truth(count, rng)
    grid = (np.arange(width) - (width - 1) / 2) / width
    images = np.zeros((count, 2, depth, width, width), np.uint8)
    for image, (time, angle, _) in zip(images, truth.to_numpy()):
        size = (0.17 + 0.17 * time) * rng.normal(1, 0.015)
        at = (
            (grid - 1j * grid[:, None] - rng.uniform(-0.04, 0.04, 2) @ [1, 1j])
            * np.exp(1j * np.radians(angle))
            / size
        )
        edge = np.hypot(at.real * (1.15 - 0.2 * at.imag.clip(-2, 2)), at.imag)
        tissue = 0.5 - 0.5 * np.tanh((edge - 1) * 12)
        cross = _bump(at.imag - 0.2, 0.07) * (0.3 + 0.7 * time) + _bump(at.real - 0.1, 0.07)
        pattern = np.array(
            [
                0.3 + 0.6 * _bump(edge - 0.75, 0.08) + 0.5 * cross,
                _bump(at.real + 0.1, 0.15 + 0.25 * time),
            ]
        )
        dome = depth * (rng.uniform(0.45, 0.55) + 0.1 * edge.clip(0, 1) ** 2)
        slab = _bump(np.arange(depth)[:, None, None] - dome, depth * (0.1 + 0.06 * time))
        image[:] = _camera((pattern * tissue)[:, None] * slab * rng.uniform(0.6, 0.9), rng)
    spacing = {"Z": 4.0, "Y": 300 / width, "X": 300 / width}
    return Snapshots(Stack(images, "NCZYX", spacing, "µm", channels=("Wingless", "Dad")), truth)


def ring_profiles(count: int = 100, points: int = 100, *, seed: int = 0) -> Snapshots:
    """The paper's example: a noisy Gaussian on a ring, whose height grows with time."""
    rng = np.random.default_rng(seed)
    truth = _draw_truth(count, rng)
    offset = (np.arange(points) / points * 360 + truth["angle_deg"].to_numpy()[:, None]) % 360 - 180
    profiles = (0.2 + truth["time"].to_numpy()[:, None]) * _bump(offset, 30) + rng.normal(
        0, 0.03, offset.shape
    )
    return Snapshots(Stack(profiles.astype(np.float32), "NX"), truth)


def spoil(images: np.ndarray, share: float, *, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Tear, blank or replace a share of (N, C, Y, X) images.

    Returns the images, and which were spoiled.
    """
    rng = np.random.default_rng(seed)
    spoiled = images.copy()
    width = images.shape[-1]
    rows = rng.permutation(len(images))[: round(share * len(images))]
    for turn, row in enumerate(rows):
        if turn % 3 == 0:
            spoiled[row, :, :, : width // 2] = np.roll(
                images[row, :, :, : width // 2], width // 4, axis=1
            )
        elif turn % 3 == 1:
            debris = np.array(
                [
                    cv2.GaussianBlur(plane, (0, 0), width / 20)
                    for plane in rng.normal(size=images.shape[1:])
                ]
            )
            spoiled[row] = _camera(debris / debris.max(), rng)
        else:
            spoiled[row] = _camera(np.zeros(images.shape[1:]), rng)
    return spoiled, np.isin(np.arange(len(images)), rows)
