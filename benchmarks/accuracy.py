"""Accuracy with default settings, on every set. Parts whose data is not given are skipped."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import sequences
import snapshot_cases
from hard_orders import hard_orders
from material import line, options
from scipy.stats import spearmanr
from scipy.stats.contingency import crosstab
from sequences import CHALLENGE, LINEAGES, PAIRING, Sequence

import ontogeny
from ontogeny.lineage.compare import as_cells, pair_cells
from ontogeny.simulate import colony

SEEDS = range(5)


def summarise(cases):
    results = pd.DataFrame(map(snapshot_cases.score, cases))
    verdicts = "reliable", "lowest reliable rho", "refused with rho over 0.9"
    line("case", "median rho", "angle error", *verdicts, "coverage")
    for case, rows in results.groupby("case", sort=False):
        medians = rows["rho"].median(), rows["angle_error"].median()
        reliable = rows["rho"][rows["verdict"] == "reliable"]
        refused = rows["rho"][rows["verdict"] == "no-trajectory"]
        count = f"{len(reliable)} of {len(rows)}"
        line(case, *medians, count, reliable.min(), (refused > 0.9).sum(), rows["covered"].mean())


def ordering(given):
    for cases in (snapshot_cases.real_cases, snapshot_cases.small_cases):
        summarise(case for seed in SEEDS for case in cases(given.data, seed))


def simulated_ordering(given):
    summarise(case for seed in SEEDS for case in snapshot_cases.simulated_cases(seed))


def timelines(given):
    movies = [movie for movie, _ in snapshot_cases.live_flies(given.data)]
    rng = np.random.default_rng(0)
    errors = []
    rhos = []
    for movie in movies:
        times = rng.permutation(len(movie))
        images = np.array([np.rot90(movie[t], rng.integers(4)) for t in times])
        known = {int(index): float(times[index]) for index in rng.permutation(len(movie))[:5]}
        timed = ontogeny.order_snapshots(images).with_known_times(known)
        errors.append((timed.table["time"] - times).abs().median())
        placed = [ontogeny.place_snapshots(images, other) for other in movies if other is not movie]
        rhos += [spearmanr(one.table["time"], times).statistic for one in placed]
    line("5 known times: worst median error in frames", max(errors))
    line("one embryo on another: median and lowest rho", np.median(rhos), min(rhos))


COLUMNS = "link errors", "division F1", "detection F1", "estimated errors", "verdict"


def report(data, kind, lineage):
    scores = data.score(lineage)
    verdict = ontogeny.judge_lineage(lineage)
    found = scores.link_errors, scores.division_f1, scores.detection_f1
    line(data.name, kind, *found, verdict.estimated_errors, verdict.label)


def linking(given):
    line("data", "input", *COLUMNS)
    challenge = ["HeLa-01", "PSC-01", "HSC-01", "MuSC-01"] if given.ctc else []
    for name in [*challenge, *LINEAGES]:
        data = Sequence.named(name, given.data, given.ctc)
        if name not in ("epidermis", "ecoli"):
            report(data, "centres", data.track(points=data.points))
        if data.masks is not None:
            report(data, "masks", data.track(masks=data.masks))


def pixels(given):
    line("data", "diameter", *COLUMNS)
    for name in list(CHALLENGE)[:6]:
        data = Sequence.named(name, given.data, given.ctc)
        lineage = ontogeny.track_cells(data.movie)
        report(data, f"{lineage.diameter:g}, found", lineage)
    data = Sequence.named("HeLa-01", given.data, given.ctc)
    data.truth = data.truth[data.truth["t"] < 20]
    for name, movie in (("upright", data.movie[:20]), ("inverted", ~data.movie[:20])):
        report(data, f"20 frames, {name}", ontogeny.track_cells(movie))


def challenge_score(given):
    """TRA by traccuracy, from our export. Unmatched cells in the border are left out."""
    from traccuracy.loaders import load_ctc_data
    from traccuracy.matchers import CTCMatcher
    from traccuracy.metrics import CTCMetrics

    data = Sequence.named("HeLa-01", given.data, given.ctc)
    with tempfile.TemporaryDirectory() as folder:
        ontogeny.write_tracks(ontogeny.track_cells(data.movie), Path(folder) / "ctc")
        ours = load_ctc_data(f"{folder}/ctc")
    true = load_ctc_data(str(data.folder / "TRA"))
    matched = {node for _, node in CTCMatcher().compute_mapping(true, ours).mapping}
    far_corner = np.subtract(data.movie.shape[1:], data.border)

    def is_inside(node):
        place = np.array([ours.nodes[node][axis] for axis in "yx"])
        return (place >= data.border).all() and (place <= far_corner).all()

    counted = [node for node in ours.nodes if node in matched or is_inside(node)]
    ours = type(ours)(
        ours.graph.subgraph(counted).copy(), ours.segmentation, location_keys=("y", "x")
    )
    line("TRA", CTCMetrics().compute(CTCMatcher().compute_mapping(true, ours)).results["TRA"])


def teaching(given):
    line("data", "taught on three frames", *COLUMNS)
    for name in ("U373-01", "DIC-HeLa-01", "PSC-01"):
        data = Sequence.named(name, given.data, given.ctc)
        frames = np.linspace(0, len(data.movie) - 1, 7).astype(int)[1::2]
        marks = data.truth[data.truth["t"].isin(frames)][["t", "y", "x"]]
        taught = ontogeny.learn(data.movie, marks, diameter=data.diameter)
        report(data, taught, ontogeny.track_cells(data.movie, model=taught.model))


def outlines(given):
    """On the images of BBBC038 that training leaves out. A match overlaps by half of the union."""
    folder = given.data / "segmentation" / "nuclei"
    matched = total = 0
    for row in pd.read_csv(folder / "index.csv").query("kind == 'fluorescence'")[::5].itertuples():
        image, true = (
            cv2.imread(str(next((folder / part).glob(f"{row.name}.*"))), cv2.IMREAD_UNCHANGED)
            for part in ("images", "masks")
        )
        lineage = ontogeny.track_cells(image[None], axes="TYX", diameter=row.diameter)
        shared = crosstab(ontogeny.tracked_masks(lineage).data[0].ravel(), true.ravel()).count
        union = shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared
        matched += (shared > union / 2)[1:, 1:].sum()
        total += sum(shared.shape) - 2
    line("outline F1", 2 * matched / total)


def simulated_tracking(given):
    scores = [
        {"case": name} | sequences.score_simulated(*run)._asdict()
        for seed in SEEDS
        for name, *run in sequences.simulated_runs(seed)
    ]
    means = pd.DataFrame(scores).groupby("case", sort=False).mean()
    line("mean of five seeds", *means.columns)
    for row in means.itertuples():
        line(*row)


def simulated_deaths(given):
    fates = []
    for seed in SEEDS:
        movie, _, truth = colony.nuclei(50, founders=20, deaths=0.3, seed=seed)
        lineage = ontogeny.track_cells(movie)
        tracks = ontogeny.tracks_table(lineage)
        fate = ontogeny.cells_table(lineage).set_index("track_id")["fate"]
        for _, dying in truth[truth["dies"]].groupby("track_id"):
            if len(dying) > colony.FADING and dying["t"].max() < len(movie) - 1:
                whole = dying.iloc[-colony.FADING - 1]  # before it fades
                seen = tracks[tracks["t"] == whole["t"]].set_index("track_id")
                nearest = np.hypot(seen["y"] - whole["y"], seen["x"] - whole["x"]).idxmin()
                fates.append(fate[nearest])
    line("fates given to dying cells", pd.Series(fates).value_counts().to_dict())


def wrong_rows(table, data):
    """Which rows of a tracks table are no cell, or do not come from their true parent."""
    ours, true = as_cells(table), as_cells(data.truth)
    partner = pair_cells(ours, true, PAIRING * data.diameter)[0]
    said = np.where(ours["parent"] >= 0, np.where(partner >= 0, partner, -2)[ours["parent"]], -1)
    return (partner < 0) | (said != true["parent"][partner])


def review(given):
    data = Sequence.named("HeLa-01", given.data, given.ctc)
    table = ontogeny.tracks_table(data.track(points=data.points))
    wrong = wrong_rows(table, data)
    doubted = np.argsort(table["confidence"], kind="stable")[: len(table) // 50]
    line("wrong rows in the least confident 2%", wrong[doubted].sum(), f"of {wrong.sum()}")

    lineage = ontogeny.track_cells(data.movie)
    editor = ontogeny.Editor(lineage)
    line("decisions", "link errors", "estimated errors")
    for decision in range(101):
        queue = ontogeny.review_queue(lineage)
        if decision % 25 == 0 or queue.empty:
            line(
                decision,
                data.score(lineage).link_errors,
                ontogeny.judge_lineage(lineage).estimated_errors,
            )
        if queue.empty:
            break
        answer(editor, queue.iloc[0], data)


def answer(editor, entry, data):
    """The scripted user picks whichever answer the truth likes best, and otherwise accepts."""
    lineage = editor.lineage
    fewest = data.score(lineage).link_errors
    best = None
    for choice in ontogeny.choices_for(lineage, entry["cell_id"], entry["kind"]):
        try:
            choice.apply(editor)
        except ontogeny.EditError:
            continue
        if (errors := data.score(lineage).link_errors) < fewest:
            fewest = errors
            best = choice
        lineage.undo()
    best.apply(editor) if best else editor.accept(entry["cell_id"])


# part: the option that it needs
NEEDS = {
    simulated_ordering: None,
    simulated_tracking: None,
    simulated_deaths: None,
    ordering: "data",
    timelines: "data",
    hard_orders: "data",
    linking: "data",
    outlines: "data",
    pixels: "ctc",
    challenge_score: "ctc",
    teaching: "ctc",
    review: "ctc",
}

if __name__ == "__main__":
    parts = {part.__name__: part for part in NEEDS}
    given = options(__doc__, parts)
    for name in given.parts:
        need = NEEDS[parts[name]]
        if need and not getattr(given, need):
            print(f"Skipped {name}: it needs --{need}.")
        else:
            parts[name](given)
