"""Sets of snapshots whose order and angles are known, and their score."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import tifffile
from scipy import ndimage, stats

import ontogeny
from ontogeny.simulate.snapshots import embryo_sections, growing_discs, ring_profiles, spoil

WINDOW = 40  # frames of a live fly: 20 minutes of gastrulation
MIXED_DRAWS = 15


class Case(NamedTuple):
    """`truth` has each image's `time`, and the `angle_deg` that registers it."""

    name: str
    images: object
    truth: pd.DataFrame
    settings: dict | None = None


def scrambled(name, images, rng, upright_deg=0.0, rough=False):
    """Turn and shuffle images that are in time order. `rough` also shifts and dims each."""
    images = images.reshape(len(images), -1, *images.shape[-2:])
    turns = rng.uniform(0, 360, len(images))
    changed = np.empty(images.shape, np.uint8)
    for index, turn in enumerate(turns):
        image = ndimage.rotate(images[index].astype("f4"), turn, (1, 2), False, None, 1, "nearest")
        if rough:
            shift = rng.uniform(-0.04, 0.04, 2) * image.shape[-1]
            image = ndimage.shift(image, (0, *shift), order=1, mode="nearest") * rng.uniform(0.6, 1)
        changed[index] = image.round()
    times = rng.permutation(len(images))
    truth = pd.DataFrame({"time": times, "angle_deg": ((upright_deg - turns) % 360)[times]})
    return Case(name, changed[times], truth)


def live_flies(data):
    """Each movie's window, and the turn that puts its ventral side down."""
    folder = data / "ordering" / "fly-live"
    return [
        (tifffile.imread(folder / row.file)[row.first_frame :][:WINDOW], row.ventral_down_deg)
        for row in pd.read_csv(folder / "movies.csv").itertuples()
    ]


def real_cases(data, seed):
    def read(name):
        return tifffile.imread(data / "ordering" / name)

    rng = np.random.default_rng(seed)
    flies = live_flies(data)
    for number, (movie, _) in enumerate(flies, 1):
        case = scrambled(f"fly-live-{number}", movie, rng)
        yield case
        yield case._replace(name=f"{case.name}, paper", settings={"method": "paper"})
    for _ in range(MIXED_DRAWS):  # each time point comes from a random embryo
        picks = rng.integers(len(flies), size=WINDOW)
        images = np.array([flies[fly][0][t] for t, fly in enumerate(picks)])
        yield scrambled("fly-mixed", images, rng, np.array([flies[fly][1] for fly in picks]))
    yield scrambled("fly-fixed", read("fly-fixed/snapshots.tif"), rng)
    case = scrambled("fly-fixed, rough", read("fly-fixed/snapshots.tif"), rng, rough=True)
    yield case
    yield Case("fly-fixed, channels rotated", np.roll(case.images, 1 + seed % 2, 1), case.truth)
    yield scrambled("zebrafish-epiboly", read("zebrafish-epiboly/movie.tif"), rng, rough=True)
    fish = np.array([*map(tifffile.imread, sorted(data.glob("ordering/zebrafish-wnt/*.tif")))])
    yield scrambled("zebrafish-wnt-2", fish[1], rng, rough=True)
    mixed = fish[rng.integers(len(fish), size=fish.shape[1]), np.arange(fish.shape[1])]
    yield scrambled("zebrafish-mixed", mixed, rng, rough=True)
    yield scrambled("worm", read("worm-embryo/movie.tif"), rng, rough=True)
    yield scrambled("fly-ind", read("fly-ind/snapshots.tif"), rng, rough=True)
    case = scrambled("fly-rho-twist", read("fly-rho-twist/snapshots.tif"), rng, rough=True)
    yield case._replace(truth=case.truth.assign(time=np.nan))  # only its angles are known
    droplet = next(map(tifffile.imread, data.glob("ordering/droplet-3d/*.tif")))
    times = rng.permutation(len(droplet))
    truth = pd.DataFrame({"time": times, "angle_deg": np.nan})
    yield Case("droplet-3d", ontogeny.Stack(droplet[times], "NZYX"), truth)


def small_cases(data, seed):
    """Twelve sets of 12 to 20 images, drawn from the real sets whose order is clear."""
    rng = np.random.default_rng(seed)
    names = (
        "fly-live-1",
        "fly-live-3",
        "fly-fixed",
        "fly-fixed, rough",
        "zebrafish-epiboly",
        "worm",
    )
    for case in real_cases(data, seed):
        for _ in range(2 * (case.name in names)):
            rows = rng.permutation(len(case.truth))[: rng.integers(12, 21)]
            yield Case("small", case.images[rows], case.truth.iloc[rows].reset_index(drop=True))


def simulated_cases(seed):
    for count in (20, 60, 200):
        yield Case(f"{count} embryos", *embryo_sections(count, seed=seed))
    yield Case("growing discs", *growing_discs(seed=seed))
    yield Case("ring profiles", *ring_profiles(seed=seed))
    yield Case("mirrored", *embryo_sections(seed=seed, mirror=True), {"mirror": True})
    images, truth = embryo_sections(100, seed=seed)
    spoiled, is_spoiled = spoil(images.data, 0.1, seed=seed)
    yield Case("10% outliers", spoiled, truth[~is_spoiled])


def score(case):
    """Rho in either direction, and the mean error of the angles once their common turn is out."""
    ordering = ontogeny.order_snapshots(case.images, **case.settings or {})
    truth = case.truth
    table = ordering.table.loc[truth.index]
    rho = stats.spearmanr(truth["time"], table["rank"]).statistic
    is_flipped = (table["mirrored"] != truth.get("mirrored", False)).mean() > 0.5  # just as right
    true_angle = -truth["angle_deg"] if is_flipped else truth["angle_deg"]
    miss = np.exp(1j * np.radians((table["angle_deg"] - true_angle).to_numpy()))
    true_rank = truth["time"].rank(ascending=rho > 0) - 1
    is_ranked = len(truth) == len(ordering) and np.isfinite(rho)
    covered = true_rank.between(table["rank_low"], table["rank_high"]).mean()
    return {
        "case": case.name,
        "rho": abs(rho),
        "angle_error": np.degrees(np.abs(np.angle(miss * miss.mean().conjugate()))).mean(),
        "verdict": ordering.verdict.label,
        "covered": covered if is_ranked else np.nan,
    }
