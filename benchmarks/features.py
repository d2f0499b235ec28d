"""Time every feature in Python, the command and the docks, at a usual size and ten times that.

python benchmarks/features.py [python] [study] [large] [command] [dock] [plugin] [million]

The docks need a screen. `dock` times them in our own window, also on a million detections; `plugin`
in plain napari. Each part and size runs in its own process. Peak memory is the whole process's,
read from Linux's /proc.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from material import line, peak_megabytes

import ontogeny
from ontogeny.simulate.colony import nuclei
from ontogeny.simulate.microwell import microwells
from ontogeny.simulate.snapshots import embryo_sections

FIRST_OPENING = """
import sys, time
start = time.perf_counter()
import napari
viewer, ready = napari.Viewer(), time.perf_counter()
viewer.window.add_plugin_dock_widget("napari-ontogeny", sys.argv[1])
print(ready - start, time.perf_counter() - ready)
viewer.close()
"""


def colony(detections, frames=100):
    """Cells 10 across that wander at a steady density; a fifth of them divide once."""
    rng, count = np.random.default_rng(7), detections // frames
    place = np.indices((int(count**0.5) + 1,) * 2).reshape(2, -1).T[: int(count / 1.1)] * 30.0
    tables, birthday = [], rng.integers(1, 5 * frames, len(place))
    for t in range(frames):
        mothers = np.flatnonzero(birthday == t)
        apart = 4 * np.exp(2j * np.pi * rng.random(len(mothers))).view(float).reshape(-1, 2)
        place = np.r_[place, place[mothers] - apart]
        place[mothers] += apart
        place += rng.normal(0, 1, place.shape)
        tables.append(pd.DataFrame(place + 50, columns=["y", "x"]).assign(t=t))
    return pd.concat(tables, ignore_index=True)


def timed(name, work):
    start, _ = time.perf_counter(), peak_megabytes()
    result = work()
    line(name, time.perf_counter() - start, peak_megabytes())
    return result


def python(size, folder):
    from ontogeny.figures.lineage import tree

    images, movie = (ontogeny.open_images(folder / name) for name in ("embryos.tif", "wells.tif"))
    ordering = timed("order", partial(ontogeny.order_snapshots, images))
    timed(
        "place on a timeline",
        partial(ontogeny.place_snapshots, images, ontogeny.registered_stack(images, ordering)),
    )
    timed("rim profiles", partial(ontogeny.measure_profiles, images, ordering))
    timed(
        "ordering results",
        partial(ontogeny.write_results, ontogeny.Project(ordering), folder / "o", images=images),
    )
    lineage = timed("track a movie", partial(ontogeny.track_cells, movie))
    tracks = timed("intensities", partial(ontogeny.measure_intensities, lineage, movie))
    timed(
        "overlay movie",
        lambda: ontogeny.write_movie(ontogeny.movie_frames(movie, tracks=tracks), folder / "a.mp4"),
    )
    lineage = timed(
        "link points", partial(ontogeny.track_cells, points=colony(10_000 * size), diameter=10)
    )
    timed("review queue", partial(ontogeny.review_queue, lineage))
    timed("tree figure", lambda: ontogeny.write_figure(tree(lineage), folder / "a.svg"))
    for name in ("a.ontogeny", "a.csv", "a.geff", "a.xml", "ctc"):
        timed(f"write {name}", partial(ontogeny.write_tracks, lineage, folder / name))
        timed(f"read {name}", partial(ontogeny.read_tracks, folder / name))


def study(size, folder):
    """Comparisons and an atlas: of 10 wells, or 96; and of two sets of snapshots."""
    lineage = ontogeny.track_cells(points=colony(10_000), diameter=10)
    wells = [folder / f"well {number}.ontogeny" for number in range(min(10 * size, 96))]
    for well in wells:
        ontogeny.save_project(ontogeny.Project(lineage), well)
    images = ontogeny.open_images(folder / "embryos.tif")
    project = ontogeny.Project(ontogeny.order_snapshots(images), ontogeny.ImageLink.to(images))
    sets = [folder / f"{name}.ontogeny" for name in "ab"]
    for file in sets:
        ontogeny.save_project(project, file)
    for name, files in ((f"{len(wells)} wells", wells), ("two sets", sets)):
        sheet = pd.DataFrame({"name": [file.stem for file in files]})
        sheet["condition"] = np.resize(["control", "drug"], len(files))
        compared = timed(f"compare {name}", partial(ontogeny.compare_conditions, files, sheet))
        timed("write that", partial(ontogeny.write_comparison, compared, folder / name))
    atlas = timed("atlas", partial(ontogeny.make_atlas, sets))
    timed("write that", partial(ontogeny.write_atlas, atlas, folder / "atlas"))


def large(size, folder):
    """Wide and deep movies, tiled from small ones."""
    wide = np.tile(nuclei(20, 16, founders=30, field=(16, 16)).images.data, (1, 8, 8))
    deep = np.tile(nuclei(20, founders=30, field=(5, 11, 11)).images.data, (1, 1, 4, 4))
    for movie, axes in ((wide, "TYX"), (deep, "TZYX")):
        timed(f"track {movie.shape}", partial(ontogeny.track_cells, movie, axes=axes))


def command(size, folder):
    runs = [
        "--help",
        "order embryos.tif -o co",
        "track wells.tif -o ct",
        "convert ct/tracks.csv b.geff",
    ]
    for words in runs:
        start, arguments = time.perf_counter(), [sys.executable, "-m", "ontogeny", *words.split()]
        process = subprocess.Popen(arguments, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        line(words, time.perf_counter() - start, f"{usage.ru_maxrss // 1024} MB")


def dock(size, folder, plain=False):
    from docks import time_docks  # napari would weigh on the other parts

    time_docks(
        size, folder, ontogeny.track_cells(points=colony(10_000 * size, 25), diameter=10), plain
    )


def plugin(size, folder):
    for name in ("Order snapshots", "Track cells"):
        printed = subprocess.check_output([sys.executable, "-c", FIRST_OPENING, name])
        line(
            f"open the dock {name}, with its imports",
            *map(float, printed.split()),
            "seconds: napari, then the dock",
        )
    dock(size, folder, plain=True)


def million(size, folder):
    if size == 1:
        timed(
            "link a million points",
            partial(ontogeny.track_cells, points=colony(1_000_000), diameter=10),
        )
    else:
        timed(
            "order 10,000 images",
            partial(ontogeny.order_snapshots, ontogeny.open_images(folder / "many.tif")),
        )


def prepare(part, size, folder):
    if part == "million" and size > 1:
        ontogeny.write_stack(embryo_sections(10_000, 100, seed=41).images, folder / "many.tif")
    elif part not in ("million", "large") and size <= 10:
        ontogeny.write_stack(embryo_sections(200 * size, seed=41).images, folder / "embryos.tif")
        ontogeny.write_stack(
            microwells(100, 12, wells=(2, 1 if size == 1 else 10), seed=41).images,
            folder / "wells.tif",
        )


PARTS = {part.__name__: part for part in (python, study, large, command, dock, plugin, million)}

if __name__ == "__main__" and sys.argv[1:2] == ["--one"]:
    PARTS[sys.argv[2]](int(sys.argv[3]), Path(sys.argv[4]))
elif __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        for size in {"dock": (1, 10, 100), "plugin": (1,), "large": (1,)}.get(part, (1, 10)):
            print(f"\n{part}, size {size}", flush=True)
            with tempfile.TemporaryDirectory() as scratch:
                prepare(part, size, Path(scratch))
                subprocess.run(
                    [sys.executable, __file__, "--one", part, str(size), scratch], check=True
                )
