"""Accuracy with default settings, by the independent scorers."""

import importlib
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile
from material import Sequence, line, options, scorer
from scipy.stats import spearmanr

import ontogeny
from ontogeny.simulate.microwell import microwells
from ontogeny.simulate.snapshots import embryo_sections, growing_discs, spoil

SEEDS = range(5)


def judged(ordering, truth, rows=slice(None)):
    table = ordering.table
    rank = truth["time"].rank() - 1
    rank = rank if rank.corr(table["rank"]) > 0 else len(rank) - 1 - rank
    scores = importlib.import_module("ordering_cases").score(truth[rows], table[rows])
    covered = rank.between(table["rank_low"], table["rank_high"]).mean()
    return scores | {"reliable": ordering.verdict.label == "reliable", "covered": covered}


def summarise(results):
    results = pd.DataFrame(results)
    line("case", "median rho", "angle error", "called reliable", "lowest rho called reliable", "interval coverage")
    for case, rows in results.groupby("case", sort=False):
        lowest = rows["rho"][rows["reliable"]].min()
        counts = f"{rows['reliable'].sum()} of {len(rows)}"
        line(case, rows["rho"].median(), rows["angle_error_deg"].median(), counts, lowest, rows["covered"].mean())


def ordering(given):
    results = []
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as folder:
            importlib.import_module("ordering_cases").make(Path(folder), seed)
            for file in sorted(Path(folder).glob("*.tif")):
                images, truth = tifffile.imread(file), pd.read_csv(file.with_suffix(".csv"))
                runs = {"fly-mixed" if "fly-mixed" in file.stem else file.stem: (images, {})}
                if "live" in file.stem:
                    runs[f"{file.stem}, paper"] = images, {"method": "paper"}
                if "rough" in file.stem:
                    runs[f"{file.stem}, channels rotated"] = np.roll(images, 1 + seed % 2, axis=1), {}
                for case, (data, settings) in runs.items():
                    results.append({"case": case} | judged(ontogeny.order_snapshots(data, **settings), truth))
    summarise(results)


def simulated(given):
    results = []
    for seed in SEEDS:
        sets = {f"{count} embryos": embryo_sections(count, seed=seed) for count in (60, 200)}
        for case, (images, truth) in (sets | {"growing discs": growing_discs(seed=seed)}).items():
            results.append({"case": case} | judged(ontogeny.order_snapshots(images), truth))
        images, truth = embryo_sections(seed=seed, mirror=True)
        result = ontogeny.order_snapshots(images, mirror=True)
        flipped = (result.table["mirrored"] != truth["mirrored"]).mean() > 0.5  # either handedness is right
        results.append(
            {"case": "mirrored"} | judged(result, truth.assign(angle_deg=truth["angle_deg"] * (1 - 2 * flipped)))
        )
        images, truth = embryo_sections(100, seed=seed)
        spoiled, bad = spoil(images.data, 0.1, seed=seed)
        results.append(
            {"case": "10% outliers"} | judged(ontogeny.order_snapshots(spoiled), truth, ~bad) | {"covered": np.nan}
        )
    summarise(results)
    for method in ("auto", "paper"):
        movies = (microwells(seed=seed) for seed in range(10, 20))
        tracked = ((ontogeny.track_cells(movie, diameter=6, method=method), truth) for movie, truth in movies)
        scores = pd.DataFrame(scorer().score(truth, ontogeny.tracks_table(lineage), 3) for lineage, truth in tracked)
        means = scores[["count_error", "position_error", "division_f1"]].mean()
        line(f"microwells, {method}", *means, "worst count error", scores["count_error"].max())


def timelines(given):
    movies = [movie for movie, _ in importlib.import_module("ordering_cases").fly_movies()]
    rng, errors, rhos = np.random.default_rng(0), [], []
    for movie in movies:
        times = rng.permutation(len(movie))
        images = np.array([np.rot90(movie[t], rng.integers(4)) for t in times])
        known = {int(index): float(times[index]) for index in rng.permutation(len(movie))[:5]}
        errors.append((ontogeny.order_snapshots(images).with_known_times(known).table["time"] - times).abs().median())
        others = (other for other in movies if other is not movie)
        rhos += [spearmanr(ontogeny.place_snapshots(images, other).table["time"], times)[0] for other in others]
    line("5 known times: worst median error in frames", max(errors))
    line(
        "one embryo on another: median and lowest rho, pairs under 0.9",
        np.median(rhos),
        min(rhos),
        sum(np.less(rhos, 0.9)),
    )


def tracking(given):
    line("data", "input", "link errors", "division F1", "detection F1")
    for name in ("HeLa-01", "PSC-01", "worm-lineage", "GOWT1-01"):
        data = Sequence(given, name)
        inputs = {} if name == "GOWT1-01" else {"centres": {"points": data.points}}
        if name in ("HeLa-01", "PSC-01"):
            inputs["masks"] = {"masks": tifffile.imread(data.folder / "masks.tif")}
        for kind, arguments in (inputs | ({} if data.movie is None else {"pixels": {}})).items():
            scores = data.score(data.track(**arguments))
            line(name, kind, scores["link_errors"], scores["division_f1"], scores["detection_f1"])
    for name in ("DIC-HeLa-01", "U373-01"):
        data = Sequence(given, name)
        scores = [data.score(data.track(examples=clicks(data, seed)))["detection_f1"] for seed in SEEDS]
        line(name, "20 clicks: median and lowest detection F1", np.median(scores), min(scores))


def clicks(data, seed):
    """14 true centres and 6 places away from any, in three frames."""
    rng = np.random.default_rng(seed)
    frames = rng.choice(len(data.movie), 3, replace=False)
    cells, others = data.truth[data.truth["t"].isin(frames)].sample(14, random_state=seed), []
    while len(others) < 6:
        t, (y, x) = rng.choice(frames), rng.random(2) * (np.array(data.movie.shape[1:]) - 1)
        here = data.truth[data.truth["t"] == t]
        if np.hypot(here["y"] - y, here["x"] - x).min() > 0.7 * data.diameter:
            others.append({"t": t, "y": y, "x": x, "is_cell": 0})
    return pd.concat([cells[list("tyx")].assign(is_cell=1), pd.DataFrame(others)])


def review(given):
    data = Sequence(given, "HeLa-01")
    table = ontogeny.tracks_table(data.track(points=data.points))
    paired = scorer().pair_cells(data.truth, table, 0.6 * data.diameter)
    true, ours = ({b: a for a, b in scorer().links_of(one)} for one in (data.truth, table))
    said = [paired.get(ours[row], "no cell") if row in ours else None for row in table.index]
    wrong = np.array([row not in paired or parent != true.get(paired[row]) for row, parent in enumerate(said)])
    doubted = np.argsort(table["confidence"], kind="stable")[: len(table) // 50]
    line("share of wrong rows in the least confident 2%", wrong[doubted].sum() / wrong.sum(), f"of {wrong.sum()}")

    # The scripted user picks whichever offered answer the truth likes best, and otherwise accepts.
    lineage = data.track()
    editor, errors = ontogeny.Editor(lineage), data.score(lineage)["link_errors"]
    line("decisions", "link errors", "estimated wrong events")
    for decision in range(101):
        queue = ontogeny.review_queue(lineage)
        if decision % 25 == 0 or queue.empty:
            line(decision, errors, round(queue["doubt"].sum()))
        if queue.empty:
            break
        cell, best = queue["cell_id"][0], None
        for choice in ontogeny.choices_for(lineage, cell, queue["kind"][0]):
            try:
                choice.apply(editor)
            except ontogeny.EditError:
                continue
            if (after := data.score(lineage)["link_errors"]) < errors:
                errors, best = after, choice
            lineage.undo()
        best.apply(editor) if best else editor.accept(cell)
        errors = data.score(lineage)["link_errors"]


PARTS = {part.__name__: part for part in (ordering, simulated, timelines, tracking, review)}

if __name__ == "__main__":
    given = options(__doc__, PARTS)
    for part in given.parts:
        PARTS[part](given)
