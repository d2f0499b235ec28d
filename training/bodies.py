"""Simulated cells as shapes: where they lie, how they move and divide, and their maps."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

SIDE = 96  # of a tile, in pixels
Y, X = np.indices((SIDE, SIDE), np.float32)
ANGLES = np.linspace(-np.pi, np.pi, 65)
HARMONICS = np.arange(2, 8)
WAVES = np.c_[np.cos(HARMONICS * ANGLES[:, None]), np.sin(HARMONICS * ANGLES[:, None])]
MOST_CELLS = 200


class Form(NamedTuple):
    """The ranges from which a kind of cell's shapes are drawn."""

    stretch: tuple[float, float]  # the most that length exceeds width
    wobble: tuple[float, float]  # of the outline, as a share of the radius
    overlap: tuple[float, float]  # the share of a cell that may press into others
    taper: float = 0.0  # 0 for an ellipse; more makes a spindle
    straight: float = 0.0  # 1 for a rod
    bend: float = 0.15
    mitotic_size: float = 0.75
    mitotic_stretch: tuple[float, float] = (1.0, 1.25)
    buds: float = 0.0  # the chance that a cell is a small bud on another
    variety: float = 0.26  # the most that the logarithm of size scatters
    confluent: float = 0.2  # the chance that cells fill the tile


@dataclass(frozen=True)
class Body:
    place: complex  # x + iy
    angle: float
    length: float  # half of it
    width: float
    bend: float
    outline: np.ndarray  # the radius at each of `ANGLES`, about 1
    texture: complex  # where its own patch of a texture lies
    level: float  # a standard normal, from which its brightness comes
    mitotic: bool = False
    dividing: bool = False
    dying: float = 0.0  # how far gone it is, from 0 to 1


class Drawn(NamedTuple):
    """Maps (Y, X, frame). Those of one cell are of the cell that a pixel is deepest in."""

    labels: np.ndarray
    cover: np.ndarray  # 1 in a cell, with a soft edge
    layers: np.ndarray  # how many cells overlap
    radius: np.ndarray  # 0 at the centre and 1 on the outline
    depth: np.ndarray  # pixels inside the outline, or inside the seam with a neighbour
    seam: np.ndarray  # pixels from that seam
    along: np.ndarray  # the cell's own coordinates, in pixels
    across: np.ndarray
    texture_x: np.ndarray
    texture_y: np.ndarray
    level: np.ndarray
    mitotic: np.ndarray
    dying: np.ndarray
    tails: np.ndarray  # thin processes that are no part of an outline


def random_outline(rng, wobble):
    strength = (2 / HARMONICS) ** rng.uniform(0.5, 1.5) * rng.normal(size=(2, len(HARMONICS)))
    return np.exp(WAVES @ strength.ravel() * (0.7 * wobble)).astype(np.float32)


def _direction(rng):
    return np.exp(1j * rng.uniform(0, 2 * np.pi))


def _jitter(rng):
    return complex(*rng.normal(size=2))


def _reach(body, direction):
    """From a body's centre to its outline."""
    turn = np.angle(direction) - body.angle
    return 1 / np.hypot(np.cos(turn) / body.length, np.sin(turn) / body.width)


def _stamp(body, canvas):
    centre = (round(body.place.real), round(body.place.imag))
    axes = (round(body.length), round(body.width))
    return cv2.ellipse(canvas, centre, axes, np.degrees(body.angle), 0, 360, 1, -1)


def scatter(rng, form, diameter):
    """Bodies in clumps, from a few lone ones to a confluent sheet."""
    cover = rng.uniform(0.7, 1.1) if rng.random() < form.confluent else rng.uniform(0.1, 0.75) ** 2
    wanted = int(np.clip(cover * SIDE**2 / (0.8 * diameter**2), 1, MOST_CELLS - 40))
    clumping = rng.uniform(0.3, 0.97)
    variety = rng.uniform(0.06, form.variety)
    stretch = np.log(rng.uniform(*form.stretch))
    wobble = rng.uniform(*form.wobble)
    overlap = rng.uniform(*form.overlap)
    alignment = rng.choice([0.25, 0.6, 3, 3] if stretch > 0.7 else [3])
    taken = np.zeros((SIDE, SIDE), np.uint8)
    bodies = []
    for _ in range(5 * wanted):
        size = diameter / 2 * np.exp(min(max(rng.normal(0, variety), -0.45), 0.6))
        ratio = np.exp(stretch * rng.uniform(0.55 if form.straight else 0, 1) / 2)
        mitotic = not form.straight and rng.random() < 0.1
        if mitotic:
            size = diameter / 2 * form.mitotic_size * rng.uniform(0.72, 1.2)
            ratio = np.sqrt(rng.uniform(*form.mitotic_stretch))
        if form.straight:  # rods are all equally thick
            size = diameter / 2 * np.exp(-0.39 * stretch) * ratio * rng.uniform(0.93, 1.07)
        is_bud = bool(bodies) and rng.random() < form.buds
        size *= rng.uniform(0.5, 0.7) if is_bud else 1
        body = Body(
            place=complex(*rng.uniform(-3, SIDE + 3, 2)),
            angle=rng.uniform(0, np.pi),
            length=size * ratio,
            width=size / ratio,
            bend=rng.normal(0, form.bend),
            outline=random_outline(rng, wobble / (2 if mitotic else 1)),
            texture=complex(*rng.uniform(60, 450, 2)),
            level=rng.normal(),
            mitotic=mitotic,
            dividing=rng.random() < (0.5 if mitotic else 0.04 * form.straight),
            dying=rng.uniform(0.4, 0.9) if rng.random() < 0.025 and not mitotic else 0.0,
        )
        if bodies and (is_bud or rng.random() < clumping):
            other = bodies[rng.integers(len(bodies))]
            away = _direction(rng)
            body = replace(body, angle=other.angle + rng.normal(0, alignment))
            apart = (_reach(other, away) + _reach(body, away)) * rng.uniform(1 - overlap, 1.15)
            body = replace(body, place=other.place + away * apart)
        own = _stamp(body, np.zeros_like(taken))
        if own.any() and cv2.countNonZero(own & taken) <= (overlap + 0.04) * cv2.countNonZero(own):
            taken |= own
            bodies.append(body)
        if len(bodies) == wanted:
            break
    return bodies


def _daughters(rng, mother, form, apart):
    """Rods part lengthwise. Chromosomes part across their plate."""
    axis = np.exp(1j * mother.angle) * (1 if form.straight else 1j)
    if form.straight:
        half = replace(mother, length=max(mother.length / 2, mother.width), dividing=False)
        reach = half.length
    else:
        half = replace(mother, length=0.8 * mother.length, width=0.8 * mother.width, dividing=False)
        reach = apart * half.width
    return [
        replace(
            half, place=mother.place + side * reach * axis, angle=half.angle + rng.normal(0, 0.15)
        )
        for side in (1, -1)
    ]


def three_frames(rng, form, diameter):
    """The bodies before, now and after."""
    speed = diameter * np.exp(rng.uniform(np.log(0.02), np.log(0.45)))
    common = _jitter(rng) * speed * rng.choice([0, 0.5, 1.5])

    def moved(body, way):
        own = speed * np.exp(rng.normal(0, 0.5))
        return replace(
            body,
            place=body.place + way * common + own * _jitter(rng) * (0.3 if form.straight else 0.7),
            angle=body.angle + rng.normal(0, 1.5 * own / diameter) * (0.2 if form.straight else 1),
            length=body.length * np.exp(rng.normal(0, 0.4 * speed / diameter)),
            outline=body.outline * random_outline(rng, 0.2 * speed / diameter),
            texture=body.texture + 0.3 * own * _jitter(rng),
            dying=body.dying and float(np.clip(body.dying + way * rng.uniform(0.1, 0.5), 0, 1)),
        )

    before, now, after = [], [], []
    for body in scatter(rng, form, diameter):
        is_newborn = body.dividing and rng.random() < 0.5
        current = _daughters(rng, body, form, rng.uniform(0.9, 2.2)) if is_newborn else [body]
        later = current
        if body.dividing and not is_newborn:
            later = _daughters(rng, body, form, rng.uniform(1, 2.8))
        before.append(moved(body, -1))
        now += current
        after += [moved(one, 1) for one in later]
    return before, now[:MOST_CELLS], after


def draw(frames, form, tail_length=0.0, side=SIDE):
    """`tail_length` is in cell lengths."""
    maps = [_draw_frame(bodies, form, tail_length, side) for bodies in frames]
    return Drawn(*(np.stack(planes, axis=-1) for planes in zip(*maps)))


def _draw_frame(bodies, form, tail_length, side):
    rows, columns = np.indices((side, side), np.float32)
    nearest = np.full((side, side), 9, np.float32)
    second = nearest.copy()
    owner = np.zeros((side, side), np.int32)
    along, across, layers, tails = np.zeros((4, side, side), np.float32)
    for number, body in enumerate(bodies, 1):
        reach = body.length * max(1.6, 1 + tail_length) + 3
        box = tuple(
            slice(max(0, int(at - reach)), max(0, int(at + reach) + 1))
            for at in (body.place.imag, body.place.real)
        )
        x = columns[box] - np.float32(body.place.real)
        y = rows[box] - np.float32(body.place.imag)
        cos, sin = np.float32([np.cos(body.angle), np.sin(body.angle)])
        length, width = np.float32([body.length, body.width])
        u = x * cos + y * sin
        share = np.square(u / length)
        v = y * cos - x * sin - np.float32(body.bend) * width * (2 * np.minimum(share, 4) - 0.5)
        shaft = np.float32(form.straight) * (length - width)
        a = np.sign(u) * np.maximum(np.abs(u) - shaft, 0) / (length - shaft)
        b = v / width * (1 + np.float32(form.taper * (not body.mitotic)) * np.minimum(share, 1))
        radius = (
            np.hypot(a, b) / body.outline[((np.arctan2(b, a) + np.pi) * 10.18 + 0.5).astype(int)]
        )
        layers[box] += ((1 - radius) * width + 0.5).clip(0, 1)
        if tail_length and not body.mitotic and length > 1.4 * width:
            # The texture's place doubles as two random numbers that stay with the cell.
            ends = 1 + tail_length * (
                np.where(u > 0, body.texture.real, body.texture.imag) / 40 % 1
            )
            tails[box] += np.exp(-np.square(v / 0.8)) * (1 - np.abs(u) / (length * ends)).clip(0)
        wins = radius < nearest[box]
        second[box] = np.minimum(second[box], np.maximum(radius, nearest[box]))
        for whole, part in ((nearest, radius), (owner, number), (along, u), (across, v)):
            np.copyto(whole[box], part, where=wins)

    def of_owner(fact):
        return np.array([0, *map(fact, bodies)], np.float32)[owner]

    width = np.maximum(of_owner(lambda body: body.width), 1)
    seam = (second - nearest) * width / 2
    to_outline = (1 - nearest) * width
    return Drawn(
        labels=np.where(nearest < 1, owner, 0),
        cover=(to_outline + 0.5).clip(0, 1),
        layers=layers,
        radius=nearest,
        depth=np.minimum(to_outline, seam),
        seam=seam,
        along=along,
        across=across,
        texture_x=along + of_owner(lambda body: body.texture.real),
        texture_y=across + of_owner(lambda body: body.texture.imag),
        level=of_owner(lambda body: body.level),
        mitotic=of_owner(lambda body: body.mitotic),
        dying=of_owner(lambda body: body.dying),
        tails=tails,
    )
