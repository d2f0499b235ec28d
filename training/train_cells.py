"""Train the network that ships with the package."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from looks import HARD_KINDS, KINDS
from tiles import photographed, real_nuclei, simulated_tile
from tqdm import tqdm

from ontogeny.tracking.network.fitting import fit
from ontogeny.tracking.network.loss import learn_from
from ontogeny.tracking.network.model import first_weights
from ontogeny.tracking.network.shipped import weights_of

REAL_SHARE = 0.08


class Run(NamedTuple):
    tiles: int
    hard_tiles: int
    steps: int
    rate: float
    kept: float  # of the weights before it, so that it forgets less


RUNS = [Run(16_000, 0, 40_000, 0.012, 0), Run(6000, 1200, 6000, 0.003, 0.5)]


def tile_from(kinds, seed):
    return simulated_tile(np.random.default_rng(seed), kinds)


def train(weights, run, real, seed, threads):
    """Returns the new weights in half precision."""
    with ProcessPoolExecutor(threads) as pool:
        seeds = [(seed, index) for index in range(run.tiles + run.hard_tiles)]
        usual = pool.map(partial(tile_from, KINDS), seeds[: run.tiles], chunksize=50)
        hard = pool.map(partial(tile_from, HARD_KINDS), seeds[run.tiles :], chunksize=50)
        simulated = [*usual, *hard]

    def trial(layers, rng):
        tiles = real if rng.random() < REAL_SHARE else simulated
        return learn_from(layers, photographed(rng, tiles[rng.integers(len(tiles))]))

    before = weights_of(weights)
    fitting = fit(weights, trial, run.steps, run.rate, seed=seed, threads=threads)
    bar = tqdm(fitting, "Steps", run.steps, mininterval=30)
    errors = []
    for error in bar:
        errors.append(error)
        bar.set_postfix(error=np.mean(errors[-1000:]), refresh=False)
    return {
        name: (run.kept * before[name] + (1 - run.kept) * values).astype(np.float16)
        for name, values in weights.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nuclei", type=Path, required=True, help="BBBC038, with its index.csv.")
    parser.add_argument("-o", "--out", type=Path, required=True, help="The weights, as .npz.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=2)
    given = parser.parse_args()

    cv2.setNumThreads(1)
    real = real_nuclei(given.nuclei)
    model = first_weights(np.random.default_rng(given.seed))
    for number, run in enumerate(RUNS):
        model = train(weights_of(model), run, real, given.seed + number, given.threads)
        np.savez(given.out, **model)


if __name__ == "__main__":
    main()
