"""Detections to link, with their true links: of simulated lineages, as users would bring them."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from films import film, mosaic
from lineages import (
    all_rows,
    culture,
    embryo,
    lineage,
    log_uniform,
    patrol,
    tissue,
    true_cells,
    well,
)
from scipy import ndimage

import ontogeny
from ontogeny.lineage.compare import as_cells, nearest_kept, pair_cells
from ontogeny.simulate.rods import rods
from ontogeny.tracking.linking.scene import Scene
from ontogeny.tracking.network.model import CELL
from ontogeny.tracking.relink import scene_of

FEWEST_CELLS = 50
PAIRING = 0.6  # diameters within which a detection is a true cell


class Case(NamedTuple):
    scene: Scene
    parent: np.ndarray  # the true one, or the nearest ancestor that was detected
    is_cell: np.ndarray


def simulated_case(seed):
    """None if it has too few cells."""
    rng = np.random.default_rng(seed)
    make = rng.choice([_points, _masks, _mosaic, _pixels, _rods], p=[0.56, 0.14, 0.08, 0.2, 0.02])
    return _case(*make(rng))


def _case(found, true):
    rows = np.lexsort((*found.cells["position"].T[::-1], found.cells["t"]))
    if len(rows) < FEWEST_CELLS:
        return None
    partner = pair_cells(found.cells[rows], true, PAIRING * max(found.diameter, CELL))[0]
    is_cell = partner >= 0
    detection = np.full(len(true) + 1, -1)
    detection[partner[is_cell]] = np.flatnonzero(is_cell)
    ancestor = nearest_kept(true["parent"], detection[:-1] >= 0)
    return Case(scene_of(found, rows), np.where(is_cell, detection[ancestor[partner]], -1), is_cell)


def _marked(rng, true):
    """Centres as a person or a program gives them: a little off, and some left out."""
    axes = "zyx" if true["position"][:, 0].any() else "yx"
    error = log_uniform(rng, 0.005, 0.08) * CELL * rng.standard_t(5, (len(true), len(axes)))
    table = pd.DataFrame(true["position"][:, -len(axes) :] + error, columns=list(axes))
    kept = rng.random(len(true)) >= rng.choice([0, 0, 0, 0.002, 0.015, 0.06])
    return table.assign(t=true["t"])[kept]


def _points(rng):
    kind = rng.choice([culture, well, patrol, tissue, embryo], p=[0.5, 0.2, 0.12, 0.03, 0.15])
    frames = rng.integers(15, 90) * (3 if kind is well else 1)
    is_deep = kind is not tissue and rng.random() < (0.15 if kind is culture else 0.7)
    side = rng.uniform(6, 30 if kind in (culture, patrol) else 14)
    how = kind(rng, np.array([is_deep * rng.uniform(3, min(side, 10)), side, side]), frames)
    records, t = all_rows(lineage(rng, how, frames))
    in_view = ((records["place"] >= 0) & (records["place"] <= how.extent)).all(axis=1)
    seen = in_view & ~records["hidden"]
    scale = CELL * rng.lognormal(0, 0.2)  # a user's diameter is never quite right
    true = true_cells(records[seen], t[seen], records["place"][seen] * scale)
    return ontogeny.track_cells(points=_marked(rng, true), diameter=CELL), true


def _cells_of(history, masks):
    """Each lies at the centre of as much of it as is in view."""
    records, t = all_rows(history)
    with np.errstate(invalid="ignore"):
        centres = [
            np.reshape(ndimage.center_of_mass(mask > 0, mask, cells["track_id"]), (-1, 2))
            for cells, mask in zip(history, masks)
        ]
    position = np.concatenate(centres)
    seen = np.isfinite(position[:, 0])
    return true_cells(records[seen], t[seen], position[seen])


def _filmed(rng):
    frames = rng.integers(20, 50)
    how = culture(rng, np.array([0, 1, 1]) * rng.uniform(9, 14), frames)
    how = how._replace(spacing=max(how.spacing, 0.65))
    history = lineage(rng, how, frames)
    movie, masks = film(rng, history, how)
    return movie, masks, _cells_of(history, masks)


def _pixels(rng):
    movie, _, true = _filmed(rng)
    diameter = CELL * rng.lognormal(-0.1, 0.2)  # too small, it splits cells; too large, it merges
    return ontogeny.track_cells(movie, axes="TYX", diameter=diameter), true


def _masks(rng):
    movie, masks, true = _filmed(rng)
    if rng.random() < 0.35:
        points = _marked(rng, true)
        points[["y", "x"]] = points[["y", "x"]].clip(0, masks.shape[1] - 1)
        return ontogeny.track_cells(movie, points=points, axes="TYX", diameter=CELL), true
    movie = movie if rng.random() < 0.6 else None
    return ontogeny.track_cells(movie, masks=_flawed(rng, masks), axes="TYX"), true


def _mosaic(rng):
    frames = rng.integers(10, 25)
    how = tissue(rng, np.array([0, 1, 1]) * rng.uniform(9, 14), frames)
    history = lineage(rng, how, frames)
    masks = mosaic(rng, history, how)
    true = _cells_of(history, masks)
    return ontogeny.track_cells(masks=_flawed(rng, masks), axes="TYX"), true


def _flawed(rng, masks):
    """Some cells are missed, and some are merged with a neighbour."""
    share = rng.choice([0, 0, 0.003, 0.02])
    for mask in masks:
        labels = np.unique(mask)[1:]
        for label in labels[rng.random(len(labels)) < share]:
            touched = mask[ndimage.binary_dilation(mask == label) & (mask != label)]
            mask[mask == label] = rng.choice([0, touched.max(initial=0)])
    return masks


def _rods(rng):
    masks, truth = rods(int(rng.integers(25, 42)), seed=int(rng.integers(1000, 2**31)))
    return ontogeny.track_cells(masks=masks, axes="TYX"), as_cells(truth)
