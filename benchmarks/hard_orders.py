"""The part of accuracy.py on ordering's hardest uses: placing, slides and given stages."""

import numpy as np
import pandas as pd
import snapshot_cases
import tifffile
from material import line
from scipy.stats import spearmanr

import ontogeny

ONE_STAGE = 30  # fly-ind's first images, which an expert cannot tell apart either


def _angle_errors(ordering, truth):
    miss = np.exp(1j * np.radians(ordering.angle_deg - truth["angle_deg"].to_numpy()))
    return np.degrees(np.abs(np.angle(miss * miss.mean().conjugate())))


def _rho(truth, ranks, first=0):
    late = (truth["time"] >= first).to_numpy()
    return spearmanr(truth["time"][late], np.asarray(ranks)[late]).statistic


def _figures(data, seed):
    cases = list(snapshot_cases.real_cases(data, seed))
    named = {case.name: case for case in cases}
    ind, fixed = named["fly-ind"], named["fly-fixed"]

    alone = ontogeny.order_snapshots(ind.images)
    is_off = _angle_errors(alone, ind.truth) > 30
    yield "fly-ind: rho of its second half", abs(_rho(ind.truth, alone.rank, ONE_STAGE))
    yield "fly-ind: images over 30° off", is_off.sum()

    timeline = tifffile.imread(data / "ordering" / "fly-fixed" / "snapshots.tif")
    placed = ontogeny.place_snapshots(ind.images, timeline)
    yield "on fly-fixed: rho of its second half", _rho(ind.truth, placed.rank, ONE_STAGE)
    yield "on fly-fixed: median angle error", np.median(_angle_errors(placed, ind.truth))

    movies = snapshot_cases.live_flies(data)
    ranks = [ontogeny.place_snapshots(fixed.images, movie).rank for movie, _ in movies]
    yield "fly-fixed on a live movie: lowest rho", min(_rho(fixed.truth, one) for one in ranks)

    padded = np.pad(fixed.images, ((0, 0), (0, 0), (8, 8), (8, 8)))
    slides = np.array([np.block([[a, b], [c, d]]) for a, b, c, d in np.split(padded, 27)])
    table = ontogeny.order_snapshots(slides).table
    row, column = (table[f"source_{axis}"] // padded.shape[-1] for axis in "yx")
    which = (4 * pd.factorize(table["source"])[0] + 2 * row + column).astype(int)
    yield "fly-fixed, four to an image: found", which.nunique()
    yield "four to an image: rho", abs(_rho(fixed.truth.iloc[which], table["rank"]))

    for case in (case for case in cases if case.name == "fly-mixed"):
        known = case.truth["time"].sample(8, random_state=seed).astype(float).to_dict()
        steered = ontogeny.order_snapshots(case.images).with_known_times(known)
        yield "fly-mixed with 8 times given: rho", _rho(case.truth, steered.rank)


def hard_orders(given):
    figures = [figure for seed in range(5) for figure in _figures(given.data, seed)]
    line("case", "median of five seeds")
    for name, values in pd.DataFrame(figures).groupby(0, sort=False)[1]:
        line(name, values.median())
