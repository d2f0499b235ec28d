"""The real data and the independent scorers that the benchmarks run on."""

import argparse
import importlib
import sys
import time
from pathlib import Path

import pandas as pd
import tifffile

import ontogeny

# name: folder, diameter, border without truth
SEQUENCES = {
    "HeLa-01": ("Fluo-N2DL-HeLa-01", 26, 25),
    "PSC-01": ("PhC-C2DL-PSC-01", 13, 25),
    "GOWT1-01": ("Fluo-N2DH-GOWT1-01", 61, 50),
    "DIC-HeLa-01": ("DIC-C2DH-HeLa-01", 112, 50),
    "U373-01": ("PhC-C2DH-U373-01", 70, 50),
}


def options(description, parts):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", default=list(parts), help=f"Any of: {', '.join(parts)}.")
    parser.add_argument("--data", type=Path, required=True, help="The folder with ordering/ and tracking/.")
    parser.add_argument("--tools", type=Path, required=True, help="The folder with the two scorers.")
    parser.add_argument("--ctc", type=Path, required=True, help="Unpacked Cell Tracking Challenge sequences.")
    given = parser.parse_args()
    sys.dont_write_bytecode = True
    sys.path.append(str(given.tools))
    return given


class Sequence:
    def __init__(self, given, name):
        self.name = name
        if name == "worm-lineage":
            self.folder, self.diameter, self.border, self.movie = given.data / "tracking" / name, 3, 0, None
        else:
            folder, self.diameter, self.border = SEQUENCES[name]
            self.folder = given.ctc / folder
            self.movie = tifffile.imread(self.folder / "movie.tif")
        self.truth, self.points = (pd.read_csv(self.folder / f"{table}.csv") for table in ("truth", "points"))

    def track(self, **inputs):
        return ontogeny.track_cells(self.movie, diameter=self.diameter, **inputs)

    def score(self, lineage):
        shape = None if self.movie is None else self.movie.shape[1:]
        return scorer().score(self.truth, ontogeny.tracks_table(lineage), 0.6 * self.diameter, self.border, shape)


def scorer():
    return importlib.import_module("score_tracks")


def seconds(work, repeats=1):
    """The best of a few runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def line(*cells):
    print(
        "| " + " | ".join(f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def peak_megabytes():
    """Since the last call."""
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    Path("/proc/self/clear_refs").write_text("5")
    return f"{peak // 1024} MB"
