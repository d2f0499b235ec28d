"""Speed as a ratio to a peer, both timed in this run. Needs the extra `benchmark`."""

import itertools
import subprocess
import sys
import tempfile
from functools import partial
from importlib.metadata import version
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import sequences
import tifffile
from material import line, options, seconds
from sequences import PAIRING, Sequence

import ontogeny
from ontogeny.ordering.register.alignment import align_pairs
from ontogeny.ordering.register.polar import describe
from ontogeny.progress import in_threads, silent
from ontogeny.simulate.microwell import microwells
from ontogeny.simulate.snapshots import embryo_sections
from ontogeny.tracking.network.shipped import shipped_model, weights_of
from ontogeny.tracking.network.view import View, maps_of


def compare(task, peer, theirs, ours):
    line(task, peer, theirs, ours, f"{theirs / ours:.1f}x")


def exhaustive_search(images):
    """The paper's search, written well: 36 turns, with one matrix product for each."""
    flat, width = images.reshape(len(images), -1), images.shape[-1]
    best, angle = np.full((len(images),) * 2, -np.inf, "f4"), np.zeros((len(images),) * 2, "f4")
    for degrees in range(0, 360, 10):
        matrix = cv2.getRotationMatrix2D(((width - 1) / 2,) * 2, degrees, 1)
        products = (
            np.array([cv2.warpAffine(image, matrix, (width, width)).ravel() for image in images])
            @ flat.T
        )
        angle[products > best] = degrees
        np.maximum(best, products, out=best)
    return angle


def ordering(given):
    images = embryo_sections(2000, 100, seed=77).images.data.max(axis=1).astype("f4")
    ours = seconds(lambda: align_pairs(describe(images[:1000, None])), 3)
    compare(
        "align 1,000 images",
        "exhaustive search",
        seconds(lambda: exhaustive_search(images[:1000])),
        ours,
    )
    ours = seconds(lambda: ontogeny.order_snapshots(images), 2)
    compare(
        "order 2,000 images, whole call",
        "that search alone",
        seconds(lambda: exhaustive_search(images)),
        ours,
    )
    fixed = tifffile.imread(given.data / "ordering" / "fly-fixed" / "snapshots.tif")
    line("order fly-fixed", "", "", seconds(lambda: ontogeny.order_snapshots(fixed), 2), "")


def link(data):
    return ontogeny.track_cells(points=data.points, diameter=data.diameter)


def linking(given):
    from laptrack import LapTrack

    for name in ("HeLa-01", "PSC-01", "worm-lineage"):
        data = Sequence.named(name, given.data, given.ctc)
        reach = (1.5 * data.diameter) ** 2
        axes = [axis for axis in "zyx" if axis in data.points]
        ours = seconds(partial(link, data), 2)
        frames = [rows[axes].to_numpy() for _, rows in data.points.groupby("t")]
        for gaps, cutoff in (("with gaps", reach), ("without gaps", False)):
            peer = LapTrack(cutoff=reach, splitting_cutoff=reach, gap_closing_cutoff=cutoff)
            theirs = seconds(partial(peer.predict, frames), 2)  # its tables take far longer
            compare(f"link {name}", f"LapTrack {version('laptrack')}, {gaps}", theirs, ours)


def crowded_well(given):
    """Link errors, not seconds. LapTrack gets the cut-offs that suit each well's truth best."""
    from laptrack import LapTrack

    ours = theirs = 0
    for points, truth in map(sequences.crowded_well, range(5)):
        ours += sequences.score_simulated({"points": points, "diameter": 10}, truth, 10).link_errors
        errors = []
        for step, gap, split in itertools.product((8, 12, 18), (10, 15, 25), (8, 15)):
            peer = LapTrack(cutoff=step**2, gap_closing_cutoff=gap**2, splitting_cutoff=split**2)
            tracks, splits, _ = peer.predict_dataframe(points.sort_values("t"), ["y", "x"], "t")
            mothers = dict(zip(splits.get("child_track_id", ()), splits.get("parent_track_id", ())))
            tracks["parent_track_id"] = tracks["track_id"].map(mothers).fillna(-1).astype(int) + 1
            tracks["track_id"] += 1
            tracks = _gaps_filled(tracks)
            errors.append(ontogeny.compare_lineages(tracks, truth, radius=PAIRING * 10).link_errors)
        theirs += min(errors)
    compare("link errors in five crowded wells", f"LapTrack {version('laptrack')}", theirs, ours)


def _gaps_filled(tracks):
    """As ours are, so that a closed gap counts for the peer."""
    filled = [
        rows.set_index("t").reindex(range(rows["t"].min(), rows["t"].max() + 1)).interpolate()
        for _, rows in tracks[["t", "y", "x", "track_id", "parent_track_id"]].groupby("track_id")
    ]
    return pd.concat(filled).reset_index().astype({"track_id": int, "parent_track_id": int})


def detection(given):
    """Cellpose 3's network with random weights, on cells of the 17 px that it wants."""
    import torch
    from cellpose.resnet_torch import CPnet

    frame = Sequence.named("HeLa-01", given.data, given.ctc).movie[40:41].astype(np.float32)
    peer = CPnet([2, 32, 64, 128, 256], 3, 3).eval()
    sides = [round(side * 17 / 26 / 16) * 16 for side in frame.shape[1:]]
    with torch.no_grad():
        theirs = seconds(lambda: peer(torch.rand(1, 2, *sides)), 2)
    signals = [View(26, 1, np.ones(3)).signal(frame)] * 3
    weights = weights_of(shipped_model())
    eight = seconds(
        lambda: list(in_threads(partial(maps_of, weights), [signals] * 8, "", silent)), 3
    )
    compare("the network on a HeLa frame", f"Cellpose {version('cellpose')}", theirs, eight / 8)


def batch(given):
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder) / f"well{seed}.tif" for seed in range(24)]
        for seed, file in enumerate(files):
            ontogeny.write_stack(microwells(diameter=10, seed=100 + seed).images, file)

        def run(workers):
            command = [
                sys.executable,
                "-m",
                "ontogeny",
                "batch",
                *files,
                "-o",
                f"{folder}/{workers}",
                f"--workers={workers}",
            ]
            return seconds(lambda: subprocess.run(command, check=True, capture_output=True))

        compare("batch of 24 simulated wells, two workers", "one worker", run(1), run(2))


PARTS = {part.__name__: part for part in (ordering, linking, crowded_well, detection, batch)}

if __name__ == "__main__":
    given = options(__doc__, PARTS)
    line("task", "peer", "peer, s", "ours, s", "ratio")
    for part in given.parts:
        PARTS[part](given)
