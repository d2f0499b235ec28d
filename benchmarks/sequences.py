"""Movies and lineages whose truth is known, and their score."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile

import ontogeny
from ontogeny.simulate import colony
from ontogeny.simulate.microwell import microwells
from ontogeny.simulate.rods import rods

PAIRING = 0.6  # diameters within which a found cell is a true one
# name: folder, diameter, and the border that the truth leaves out, in pixels
CHALLENGE = {
    "HeLa-01": ("Fluo-N2DL-HeLa-01", 26, 25),
    "PSC-01": ("PhC-C2DL-PSC-01", 13, 25),
    "GOWT1-01": ("Fluo-N2DH-GOWT1-01", 61, 50),
    "Huh7-01": ("Fluo-C2DL-Huh7-01", 50, 50),
    "U373-01": ("PhC-C2DH-U373-01", 70, 50),
    "DIC-HeLa-01": ("DIC-C2DH-HeLa-01", 112, 50),
    "HSC-01": ("BF-C2DL-HSC-01", 18, 0),
    "MuSC-01": ("BF-C2DL-MuSC-01", 23, 0),
}
# folder: diameter
LINEAGES = {
    "worm-lineage": 3,
    "ascidian-1": 19,
    "ascidian-2": 19,
    "myoblasts": 30,
    "cell-sheet": 24,
    "t-cells": 7,
    "epidermis": 26,
    "ecoli": None,
}


@dataclass
class Sequence:
    folder: Path
    diameter: float | None
    border: float = 0

    @property
    def name(self):
        return self.folder.name

    @classmethod
    def named(cls, name, data, ctc=None):
        if name in LINEAGES:
            return cls(data / "tracking" / name, LINEAGES[name])
        folder, diameter, border = CHALLENGE[name]
        return cls(ctc / folder, diameter, border)

    @cached_property
    def truth(self):
        return pd.read_csv(self.folder / "truth.csv")

    @cached_property
    def points(self):
        return pd.read_csv(self.folder / "points.csv")

    @cached_property
    def movie(self):
        return self._image("movie.tif")

    @cached_property
    def masks(self):
        return self._image("masks.tif")

    def _image(self, name):
        return tifffile.imread(self.folder / name) if (self.folder / name).exists() else None

    def track(self, **inputs):
        """With the diameter given."""
        return ontogeny.track_cells(self.movie, diameter=self.diameter, **inputs)

    def score(self, lineage):
        """Tables and masks with no movie are scored without the rows that fill gaps."""
        table = ontogeny.tracks_table(lineage)
        region = None
        if self.movie is None:
            table = table[~table["interpolated"]]
        else:
            region = (self.border, self.border, *np.subtract(self.movie.shape[-2:], self.border))
        radius = PAIRING * (self.diameter or lineage.diameter)
        return ontogeny.compare_lineages(table, self.truth, radius=radius, region=region)


def crowded_well(seed):
    """Points of which 5% are missing, and the truth."""
    truth = microwells(200, 10, generations=4, seed=seed).truth
    return truth[list("tyx")].sample(frac=0.95, random_state=seed), truth


def simulated_runs(seed):
    """(name, the arguments of `track_cells`, truth, diameter)."""
    movie, truth = microwells(seed=10 + seed)
    yield "microwell", {"movie": movie}, truth, 6
    yield "microwell, paper", {"movie": movie, "method": "paper", "diameter": 6}, truth, 6
    movie, truth = microwells(120, 10, wells=(2, 2), drift=2, seed=seed)
    yield "four wells on a shaky stage", {"movie": movie}, truth, 10
    points, crowded = crowded_well(seed)
    yield "crowded well, 5% of points missing", {"points": points, "diameter": 10}, crowded, 10
    movie, _, truth = colony.nuclei(60, founders=14, seed=seed)
    yield "nuclei", {"movie": movie}, truth, 12
    movie, _, truth = colony.nuclei(50, founders=20, deaths=0.3, seed=seed)
    yield "nuclei, of which 30% die", {"movie": movie}, truth, 12
    movie, masks, truth = colony.nuclei(40, founders=25, speed=0.4, seed=seed)
    yield "fast nuclei", {"movie": movie}, truth, 12
    yield "fast nuclei, from masks", {"movie": movie, "masks": masks}, truth, 12
    movie, _, truth = colony.nuclei(30, founders=14, field=(4, 8, 8), cycle=20, seed=seed)
    yield "nuclei in 3D", {"movie": movie}, truth, 12
    masks, truth = rods(40, seed=seed)
    yield "rods, 5 to 8 frames a cycle", {"masks": masks, "axes": "TYX"}, truth, 10


def score_simulated(arguments, truth, diameter):
    lineage = ontogeny.track_cells(**arguments)
    return ontogeny.compare_lineages(lineage, truth, radius=PAIRING * diameter)
