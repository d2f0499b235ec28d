"""A simulated lineage as a movie with masks, drawn like the tiles that the network learns from."""

from dataclasses import replace

import numpy as np
from bodies import Body, draw, random_outline
from lineages import DYING, log_uniform
from looks import KINDS, blur
from scipy.spatial import cKDTree

from ontogeny.tracking.network.model import CELL

ROUND_KINDS = [kind for kind in KINDS if not kind.form.straight]


def film(rng, history, how):
    """The images and the masks, both (T, Y, X). A mask's label is its cell's `track_id`."""
    share = np.array([kind.share for kind in ROUND_KINDS])
    kind = ROUND_KINDS[rng.choice(len(share), p=share / share.sum())]
    frames = _bodies(rng, history, how, kind.form)
    debris = _debris(rng, how, len(frames))
    side = round(how.extent[2] * CELL)
    drawn = draw(
        [one + two for one, two in zip(frames, debris)], kind.form, kind.tail_length / 2, side
    )
    light = blur(kind.look(rng, drawn, CELL), rng.uniform(0.3, 0.9))
    light += rng.normal(0, log_uniform(rng, 0.01, 0.2 if kind.fluorescent else 0.1), light.shape)
    masks = [
        np.r_[0, cells["track_id"], np.zeros(len(specks), int)][drawn.labels[..., t]]
        for t, (cells, specks) in enumerate(zip(history, debris))
    ]
    return np.moveaxis(1000 + 100 * light, -1, 0).astype(np.float32), np.array(masks)


def mosaic(rng, history, how):
    """Masks (T, Y, X) with no space between them: each pixel goes to the cell that presses most."""
    side = round(how.extent[2] * CELL)
    pixels = np.moveaxis(np.indices((side, side)), 0, -1)
    sizes = rng.normal(0, rng.uniform(0.03, 0.15), history[-1]["track_id"].max() + 1)
    growth = rng.uniform(0.1, 0.5)
    ripple = rng.uniform(2, 14)
    masks = []
    for t, cells in enumerate(history):
        age = (t - cells["birth"]) / (cells["end"] - cells["birth"])
        power = sizes[cells["track_id"]] + growth * np.where(cells["dies"], -(age**3) / 2, age)
        places = (pixels + ripple * blur(rng.normal(size=pixels.shape), CELL / 3)) / CELL
        distance, near = cKDTree(cells["place"][:, 1:]).query(places, 3)
        winner = (np.square(distance) - power[near]).argmin(axis=-1, keepdims=True)
        masks.append(cells["track_id"][np.take_along_axis(near, winner, -1)[..., 0]])
    return np.array(masks)


def _bodies(rng, history, how, form):
    stretch = np.log(rng.uniform(*form.stretch))
    wobble = rng.uniform(*form.wobble)
    variety = rng.uniform(0.05, 0.7 * form.variety)
    restless = rng.uniform(0.3, 1.5) * min(how.speed + 0.03, 0.3)  # how fast shapes change
    mitosis = rng.choice([0, 1, 2, 4])  # frames for which a mother is rounded
    own = {}
    frames = []
    for t, cells in enumerate(history):
        bodies = []
        for cell in cells:
            track = cell["track_id"]
            if track not in own:
                mother = own.get(cell["parent_track_id"])
                own[track] = _newborn(rng, mother, stretch, wobble, variety)
            own[track] = _changed(rng, own[track], cell, restless, wobble)
            bodies.append(_at_its_age(own[track], cell, t, mitosis, form))
        frames.append(bodies)
    return frames


def _newborn(rng, mother, stretch, wobble, variety):
    size = CELL / 2 * rng.lognormal(0, variety)
    level = rng.normal()
    if mother:
        size = (mother.length * mother.width) ** 0.35 * size**0.3
        level = 0.95 * mother.level + 0.15 * level
    ratio = np.exp(stretch * rng.random() / 2)
    return Body(
        place=0j,
        angle=rng.uniform(0, np.pi),
        length=size * ratio,
        width=size / ratio,
        bend=rng.normal(0, 0.1),
        outline=random_outline(rng, wobble),
        texture=complex(*rng.uniform(60, 450, 2)),
        level=level,
    )


def _changed(rng, body, cell, restless, wobble):
    """Cells turn towards the way that they crawl."""
    _, y, x = cell["place"] * CELL
    heading = np.arctan2(*cell["velocity"][1:])
    longer = rng.lognormal(0, 0.25 * restless)
    return replace(
        body,
        place=complex(x, y),
        angle=body.angle + restless * (rng.normal() + np.sin(2 * (heading - body.angle))),
        length=body.length * longer,
        width=body.width / longer,
        outline=body.outline ** (1 - restless) * random_outline(rng, wobble * restless**0.5),
        texture=body.texture + 2 * restless * complex(*rng.normal(size=2)),
    )


def _at_its_age(body, cell, t, mitosis, form):
    """It doubles its area in a cycle, rounds up to divide, and shrinks as it dies."""
    grown = 2 ** (((t - cell["birth"]) / (cell["end"] - cell["birth"]) - 0.5) / 2)
    left = cell["end"] - t
    if cell["dies"] and left < DYING:
        grown *= 0.7 + 0.07 * left
        body = replace(body, dying=1 - (left + 1) / (DYING + 1))
    elif (left < mitosis and not cell["dies"]) or t - cell["birth"] < mitosis / 2:
        size = np.sqrt(body.length * body.width) * form.mitotic_size
        ratio = np.sqrt(np.mean(form.mitotic_stretch))
        across = np.arctan2(*cell["axis"][1:]) + np.pi / 2 if left < mitosis else body.angle
        body = replace(body, length=size * ratio, width=size / ratio, angle=across, mitotic=True)
    return replace(body, length=body.length * grown, width=body.width * grown)


def _debris(rng, how, frames):
    """Small things that lie still or float, each for a while."""
    debris = [[] for _ in range(frames)]
    for _ in range(rng.choice([0, 3, 12])):
        speck = _newborn(rng, None, 0.4, 0.15, 0.2)
        size = rng.uniform(0.25, 0.55)
        speck = replace(speck, length=size * speck.length, width=size * speck.width)
        place = complex(*rng.uniform(0, how.extent[2] * CELL, 2))
        speed = CELL * rng.choice([0.01, 0.1, 0.6])
        first, last = np.sort(rng.integers(-frames // 2, 3 * frames // 2, 2)).clip(0, frames)
        for t in range(first, last):
            place += speed * complex(*rng.normal(size=2))
            debris[t].append(replace(speck, place=place))
    return debris
