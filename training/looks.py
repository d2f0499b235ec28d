"""How each kind of simulated cell looks under its microscope. A typical cell's contrast is about 1.

To cover a new kind of cell, add a function and a line in `KINDS`.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from bodies import Form


def blur(image, sigma):
    return cv2.GaussianBlur(image.astype(np.float32), (0, 0), sigma)


def bump(offset, width):
    return np.exp(-np.square(offset / width))


def step(values, softness):
    return 0.5 + 0.5 * np.tanh(values / softness)


def sometimes(rng, chance, low, high):
    return rng.uniform(low, high) if rng.random() < chance else 0.0


@cache
def _noise():
    noise = blur(np.random.default_rng(0).normal(size=(512, 512)), 2)
    return noise / noise.std()


def texture(cells, grain):
    """Unit noise that moves with each cell. `grain` is its blur, in pixels."""
    x, y = (
        axis.reshape(len(axis), -1) * np.float32(2 / grain)
        for axis in (cells.texture_x, cells.texture_y)
    )
    values = cv2.remap(_noise(), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    return values.reshape(cells.cover.shape)


def _dome(cells):
    """Thickness: 1 at the centre of a round cell."""
    return np.sqrt((1 - np.square(cells.radius)).clip(0))


def _nucleus(rng, cells, size, share):
    """A soft blob inside each cell, off its centre."""
    off_centre = (
        0.22
        * size
        * rng.uniform(0, 1)
        * np.sin(7 * cells.level + np.array([[0], [2]])[..., None, None])
    )
    distance = np.hypot(0.85 * (cells.along - off_centre[0]), cells.across - off_centre[1] / 2)
    return step(share * size / 2 * (1 + 0.15 * texture(cells, size / 6)) - distance, size / 20)


def _fragments(cells, size):
    """A dying cell breaks into bright lumps, and fades."""
    lumps = 2.2 * step(texture(cells, size / 11) - 0.3 * cells.dying, 0.4) * (1.15 - cells.dying)
    gone = (2 * cells.dying).clip(0, 1)
    return 1 - gone + gone * lumps


def _brightness(rng, cells, variety):
    return np.exp(rng.uniform(0.05, variety) * cells.level.clip(-2.2, 2.2))


def nuclei(rng, cells, size):
    flatness = rng.uniform(0, 1)
    body = flatness * cells.cover + (1 - flatness) * 1.3 * _dome(cells)
    body *= np.exp(rng.uniform(0, 0.25) * texture(cells, size * rng.uniform(0.05, 0.2)))
    spots = step(texture(cells, size * rng.uniform(0.06, 0.12)) - rng.uniform(0.9, 1.8), 0.3)
    body *= 1 + rng.choice([0, -0.75, -0.4, 0.7]) * spots * (cells.radius < 0.8) * (
        1 - cells.mitotic
    )
    body *= 1 + sometimes(rng, 0.15, 0.2, 1.2) * bump(cells.depth, size / 8)  # a bright envelope
    body *= 1 - rng.uniform(0, 0.5) * bump(cells.seam, size / 14)
    body *= 1 + sometimes(rng, 0.4, 0, 0.8) * (cells.layers - 1).clip(0)
    condensed = rng.uniform(1.2, 3) if rng.random() < 0.85 else 0.6
    body *= _brightness(rng, cells, 0.95) * np.where(cells.mitotic > 0, condensed, 1)
    body *= _fragments(cells, size)
    # A reporter can be a hundred times dimmer in some cells than in others.
    faint = np.sin(23 * cells.level) > rng.uniform(0.3, 1.6)
    body *= np.where(faint, np.exp(rng.uniform(-4, -1.5) + 0.5 * np.sin(57 * cells.level)), 1)
    defocused = blur(body, size * rng.uniform(0.08, 0.16))
    body += (defocused - body) * step(np.sin(40 * cells.level) - rng.uniform(0.3, 2), 0.1)
    return body + sometimes(rng, 0.7, 0, 0.4) * blur(body, size * rng.uniform(0.25, 0.8))


def whole_cells(rng, cells, size):
    """Fluorescent cytoplasm, with a bright or a dark nucleus."""
    body = cells.cover * rng.uniform(0.1, 1) + (1 - cells.radius).clip(0) * rng.uniform(0.2, 1.5)
    middle = _nucleus(rng, cells, size, rng.uniform(0.3, 0.6))
    body *= 1 + middle * (
        rng.uniform(-0.75, 0) if rng.random() < 0.4 else np.exp(rng.uniform(-1, 2.4))
    )
    body *= np.exp(rng.uniform(0.05, 0.35) * texture(cells, size * rng.uniform(0.05, 0.15)))
    body *= 1 - rng.uniform(0.1, 0.7) * bump(cells.seam, size / 12)
    body = (body * (1 + cells.mitotic) + 0.5 * cells.tails) * _brightness(rng, cells, 0.7)
    return body * _fragments(cells, size) / (np.percentile(body, 99) / 2 + 0.1)


def membranes(rng, cells, size):
    """Fluorescent outlines."""
    line = bump(cells.depth, size * rng.uniform(0.06, 0.13)) * (1 + bump(cells.seam, 1.5) / 2)
    line *= np.exp(rng.uniform(0.1, 0.4) * texture(cells, size / 5))
    return line + cells.cover * rng.uniform(0, 0.35) * np.exp(0.4 * texture(cells, size / 12))


def bright_phase(rng, cells, size):
    """Thick cells in phase contrast: bright bodies that lose contrast in a crowd."""
    thickness = (1 - np.square(cells.radius)).clip(0) ** rng.uniform(0.4, 1.2)
    thickness *= _brightness(rng, cells, 0.45) * (1 + rng.uniform(0.2, 1.2) * cells.mitotic)
    # A cell that is half as bright at one end is still one cell.
    thickness *= np.exp(
        sometimes(rng, 0.6, 0, 0.9) * np.sin(11 * cells.level) * np.tanh(cells.along / size)
    )
    thickness *= np.exp(rng.uniform(0, 0.22) * texture(cells, size * rng.uniform(0.08, 0.25)))
    thickness *= 1 - rng.uniform(0, 0.45) * bump(cells.seam, size / 12)
    thickness *= 1 - sometimes(rng, 0.25, 0.1, 0.5) * _nucleus(rng, cells, size, 0.4)
    thickness = thickness * _fragments(cells, size) + rng.uniform(0.2, 0.8) * cells.tails
    thickness += sometimes(rng, 0.5, 0, 0.3) * blur(cells.cover, size / 5)
    image = 1.4 * (
        thickness - rng.uniform(0.15, 0.95) * blur(thickness, size * rng.uniform(0.25, 1))
    )
    return np.minimum(image, np.exp(rng.uniform(-0.5, 1)))  # the camera saturates


def flat_phase(rng, cells, size):
    """Spread cells in phase contrast: dark lamellae and ruffles, and bright halos."""
    around_nucleus = _nucleus(rng, cells, size, rng.uniform(0.45, 0.75)) * cells.cover
    nucleus = _nucleus(rng, cells, size, rng.uniform(0.2, 0.4)) * cells.cover
    ruffles = bump(cells.depth - 0.4, size * rng.uniform(0.04, 0.09))
    ruffles *= step(texture(cells, size / 4) + rng.uniform(-0.3, 1.2), 0.5)
    density = (
        cells.cover * rng.uniform(0.05, 0.5) + rng.uniform(0, 1.3) * ruffles + 0.4 * cells.tails
    )
    density += rng.uniform(0.1, 0.9) * nucleus + rng.uniform(0, 0.4) * around_nucleus
    density += (
        rng.uniform(0.05, 0.35) * texture(cells, size / 18) * (0.3 * cells.cover + around_nucleus)
    )
    image = blur(density, size * rng.uniform(0.12, 0.4)) * rng.uniform(0.7, 1.2) - density
    glow = (around_nucleus - nucleus) * step(texture(cells, size / 5) + rng.uniform(-0.5, 1.5), 0.6)
    image += sometimes(rng, 0.7, 0.3, 2) * glow * _brightness(rng, cells, 0.5)
    patchy = step(texture(cells, size / 4) + rng.uniform(-0.5, 1), 0.6)
    image += sometimes(rng, 0.7, 0.1, 0.9) * bump(cells.depth + 0.7, size / 11) * patchy
    rounded = np.maximum(cells.mitotic, cells.dying > 0) * _fragments(cells, size)
    return image + rounded * rng.uniform(0.5, 1.5) * bump(cells.radius - 0.8, 0.35)


def relief(rng, cells, size):
    """Spread cells in DIC or brightfield: granules, and an edge that is lit from one side."""
    nucleus = _nucleus(rng, cells, size, rng.uniform(0.35, 0.6))
    edge = step(cells.depth - 0.3, size * rng.uniform(0.03, 0.12))
    thickness = edge * (
        rng.uniform(0.3, 1) + rng.uniform(0, 1) * _dome(cells) + 1.5 * cells.mitotic
    )
    thickness *= np.exp(0.25 * texture(cells, size / 4)) * _fragments(cells, size)
    granules = texture(cells, size * rng.uniform(0.035, 0.07)) * (1 - rng.uniform(0, 0.8) * nucleus)
    thickness += rng.uniform(0.04, 0.3) * granules * edge * (1.2 - cells.radius).clip(0)
    thickness = blur(thickness + rng.uniform(-0.3, 0.3) * nucleus * edge + 0.4 * cells.tails, 0.4)
    light = rng.uniform(0, 2 * np.pi)
    slope = np.cos(light) * np.gradient(thickness, axis=0) + np.sin(light) * np.gradient(
        thickness, axis=1
    )
    curvature = thickness - blur(thickness, rng.uniform(0.7, 1.6))
    mix = rng.uniform(0, np.pi / 2)
    image = (
        2.5 * np.cos(mix) * slope + 4 * np.sin(mix) * curvature + rng.normal(0, 0.15) * thickness
    )
    return image * rng.choice([-1, 1])


def rings(rng, cells, size):
    """Round cells in brightfield: a centre and a rim whose contrast turns over with the focus."""
    radius = np.maximum(cells.radius, 1 - cells.depth / (size / 2) if rng.random() < 0.6 else 0)
    centre = step(rng.uniform(0.35, 0.7) - radius, rng.uniform(0.1, 0.3))
    rim_at = rng.uniform(0.72, 0.98)
    rim = bump(radius - rim_at, rng.uniform(0.13, 0.3))
    rim *= 1 + rng.uniform(0, 0.3) * texture(cells, size / 4)
    image = rng.uniform(0.1, 1.3) * centre - rng.uniform(0.4, 1.1) * rim
    image += sometimes(rng, 0.6, 0, 0.5) * bump(radius - rim_at - 0.38, 0.2)  # a second fringe
    image += rng.uniform(0, 0.3) * texture(cells, size * rng.uniform(0.06, 0.14)) * _dome(cells)
    image += sometimes(rng, 0.2, -0.7, 0.7) * _nucleus(rng, cells, size, 0.3)  # a vacuole
    image *= np.exp(rng.uniform(0.05, 0.45) * cells.level.clip(-2.5, 1.2)) * (cells.radius < 1.8)
    return image * _fragments(cells, size) * rng.choice([-1, 1])


def in_a_well(rng, cells, size):
    """A few round cells in brightfield, beside a wall as dark as their rims, and dark dirt."""
    centre = bump(cells.radius, rng.uniform(0.35, 0.7))
    rim = bump(cells.radius - rng.uniform(0.78, 0.95), rng.uniform(0.2, 0.36))
    image = rng.uniform(0.5, 1.3) * centre - rim * (1 + rng.uniform(0, 0.6) * bump(cells.seam, 1.5))
    image *= np.exp(rng.uniform(0, 0.2) * cells.level) * (cells.radius < 1.8)
    radius = size * rng.uniform(2.5, 7)
    middle = complex(*rng.uniform(0, len(image), 2))
    wall = bump(_distance(image, middle) - radius, size * rng.uniform(0.12, 0.35))
    dirt = wall * rng.uniform(0.6, 1.5)
    for _ in range(rng.integers(4)):
        place = middle + (radius + size * rng.uniform(0.3, 1.5)) * np.exp(1j * rng.uniform(0, 7))
        dirt += rng.uniform(0.5, 1.4) * bump(_distance(image, place), size * rng.uniform(0.2, 0.42))
    return image - dirt * (1 - 0.9 * blur(cells.cover, 1))


def fans(rng, cells, size):
    """Crawling cells in phase contrast: a clear fan with a dark edge, and a halo at the back."""
    side = np.sign(np.sin(31 * cells.level))
    backward = side * (cells.across + rng.uniform(0, 0.6) * cells.along) / (size / 2)
    backward += 0.2 * texture(cells, size / 5)
    body = step(backward + rng.uniform(-0.3, 0.5), 0.25) * cells.cover
    edge = bump(cells.depth - 0.3, size * rng.uniform(0.03, 0.07)) * (1 - 0.8 * body)
    edge *= step(texture(cells, size / 8) + rng.uniform(0.3, 1.5), 0.5)
    core = body * step(texture(cells, size / 7) - rng.uniform(0, 1), 0.4) * step(cells.depth - 1, 1)
    halo = blur(body - core, size / 14) * _brightness(rng, cells, 0.4)
    image = rng.uniform(0.6, 1.8) * halo - rng.uniform(0.3, 1.2) * core
    image += rng.uniform(0.6, 1.6) * (blur(edge, size / 8) - edge)
    image += rng.uniform(0.02, 0.12) * texture(cells, size / 16) * cells.cover
    for _ in range(rng.integers(7)):  # dirt that is out of focus
        distance = _distance(image, complex(*rng.uniform(0, len(image), 2)))
        distance /= size * rng.uniform(0.12, 0.35)
        blot = bump(distance - 1, 0.45) - rng.uniform(0, 2) * bump(distance, 0.55)
        image += rng.uniform(0.1, 0.6) * blot * (1 - cells.cover)
    return np.minimum(image, rng.uniform(0.8, 1.6))  # the camera saturates


def _distance(image, place):
    """(Y, X, 1), from a place x + iy."""
    rows, columns = np.indices(image.shape[:2], np.float32)
    return np.hypot(columns - place.real, rows - place.imag)[..., None]


def rods(rng, cells, size):
    """Bacteria: fluorescent, or in phase contrast and then inverted or not."""
    body = (1 - bump(cells.depth.clip(0) + 0.35, size * rng.uniform(0.08, 0.2))) * cells.cover
    body *= _brightness(rng, cells, 0.35) * np.exp(rng.uniform(0, 0.15) * texture(cells, size / 6))
    body *= 1 - 0.6 * cells.dying
    if rng.random() < 0.35:
        return body + rng.uniform(0, 0.4) * blur(body, size / 2)
    halo = rng.uniform(0.3, 1) * blur(body, size * rng.uniform(0.25, 0.8))
    return 1.4 * (body - halo) * rng.choice([-1, 1])


class Kind(NamedTuple):
    share: float
    look: Callable
    form: Form
    fluorescent: bool
    tail_length: float = 0.0


_NUCLEUS = Form((1.2, 2.3), (0.01, 0.11), (0, 0.22), mitotic_size=0.62, mitotic_stretch=(1.2, 3.2))
_SPREAD = Form(
    (1.2, 2.8), (0.06, 0.2), (0.05, 0.35), taper=0.2, mitotic_size=0.6, confluent=0.35, variety=0.32
)
_SPINDLE = Form((2.2, 8), (0.02, 0.15), (0.03, 0.4), taper=0.7, confluent=0.35, variety=0.36)
_ROUND = Form((1.02, 1.5), (0.005, 0.06), (0, 0.18), bend=0.04, mitotic_size=1.1, confluent=0.1)
_ROD = Form((3, 7), (0, 0.01), (0, 0.1), straight=1, bend=0.08, confluent=0.4)
KINDS = [
    Kind(0.22, nuclei, _NUCLEUS, True),
    Kind(0.02, nuclei, _ROUND, True),
    Kind(0.07, whole_cells, _SPREAD, True, 0.7),
    Kind(0.03, membranes, _SPREAD._replace(overlap=(0.25, 0.45), confluent=0.7), True),
    Kind(0.24, bright_phase, _SPINDLE, False, 1.5),
    Kind(0.1, flat_phase, _SPREAD._replace(confluent=0.1), False, 0.7),
    Kind(0.11, relief, _SPREAD._replace(overlap=(0.15, 0.45), confluent=0.5), False, 0.5),
    Kind(0.11, rings, _ROUND, False),
    Kind(0.025, rings, _ROUND._replace(stretch=(1.5, 3), wobble=(0.04, 0.13), bend=0.15), False),
    Kind(0.03, rings, _ROUND._replace(buds=0.25, confluent=0.3), False),  # yeast
    Kind(0.045, rods, _ROD, False),
]
# What the network is still unsure of after its first run. Its second adds these.
HARD_KINDS = [
    Kind(0.45, in_a_well, _ROUND._replace(confluent=0, variety=0.12), False),
    Kind(0.35, fans, _SPREAD._replace(stretch=(1.2, 2), overlap=(0, 0.15), confluent=0), False),
    Kind(0.2, nuclei, _NUCLEUS._replace(mitotic_size=0.45, confluent=0), True),
]
