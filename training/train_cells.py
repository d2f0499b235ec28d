"""Train the network that ships with the package."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from tiles import photographed, real_nuclei, simulated_tile
from tqdm import tqdm

from ontogeny.tracking.network.fitting import fit
from ontogeny.tracking.network.model import first_weights

REAL_SHARE = 0.08
RATE = 0.012


def tile_from(seed):
    return simulated_tile(np.random.default_rng(seed))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nuclei", type=Path, required=True, help="BBBC038, with its index.csv.")
    parser.add_argument("-o", "--out", type=Path, required=True, help="The weights, as .npz.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tiles", type=int, default=16_000)
    parser.add_argument("--steps", type=int, default=40_000)
    parser.add_argument("--threads", type=int, default=2)
    given = parser.parse_args()

    cv2.setNumThreads(1)
    with ProcessPoolExecutor(given.threads) as pool:
        seeds = [(given.seed, index) for index in range(given.tiles)]
        simulated = list(tqdm(pool.map(tile_from, seeds, chunksize=50), "Tiles", given.tiles))
    real = real_nuclei(given.nuclei)

    def draw(rng):
        tiles = real if rng.random() < REAL_SHARE else simulated
        return photographed(rng, tiles[rng.integers(len(tiles))])

    weights = first_weights(np.random.default_rng(given.seed))
    fitting = fit(weights, draw, given.steps, RATE, seed=given.seed, threads=given.threads)
    bar = tqdm(fitting, "Steps", given.steps, mininterval=30)
    errors = []
    for done, error in enumerate(bar, 1):
        errors.append(error)
        if done % 1000 == 0 or done == given.steps:
            bar.set_postfix(error=np.mean(errors[-1000:]), refresh=False)
            np.savez(given.out, **{name: one.astype(np.float16) for name, one in weights.items()})


if __name__ == "__main__":
    main()
