"""Time every feature through Python, the command and the docks, on simulated data of a usual size and ten times that.

    python benchmarks/features.py [python] [command] [dock] [million]

The docks need a screen, and are also timed on a million detections.
Each part and size runs in its own process, so that its peak memory is its own.
"""

import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from material import line, seconds

import ontogeny
from ontogeny.simulate.microwell import microwells
from ontogeny.simulate.snapshots import embryo_sections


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
    start = time.perf_counter()
    result = work()
    line(name, time.perf_counter() - start)
    return result


def python(size, folder):
    from ontogeny.figures.lineage import tree

    images, movie = (ontogeny.open_images(folder / name) for name in ("embryos.tif", "wells.tif"))
    ordering = timed("order", partial(ontogeny.order_snapshots, images))
    timed("place on a timeline", partial(ontogeny.place_snapshots, images, ontogeny.registered_stack(images, ordering)))
    timed("rim profiles", partial(ontogeny.measure_profiles, images, ordering))
    timed("ordering results", partial(ontogeny.write_results, ontogeny.Project(ordering), folder / "o", images=images))
    lineage = timed("track a movie", partial(ontogeny.track_cells, movie))
    tracks = timed("intensities", partial(ontogeny.measure_intensities, lineage, movie))
    timed("overlay movie", lambda: ontogeny.write_movie(ontogeny.movie_frames(movie, tracks=tracks), folder / "a.mp4"))
    lineage = timed("link points", partial(ontogeny.track_cells, points=colony(10_000 * size), diameter=10))
    timed("review queue", partial(ontogeny.review_queue, lineage))
    timed("tree figure", lambda: ontogeny.write_figure(tree(lineage), folder / "a.svg"))
    for name in ("a.ontogeny", "a.csv", "a.geff", "a.xml", "ctc"):
        timed(f"write {name}", partial(ontogeny.write_tracks, lineage, folder / name))
        timed(f"read {name}", partial(ontogeny.read_tracks, folder / name))


def command(size, folder):
    runs = ["--help", "order embryos.tif -o co", "track wells.tif -o ct", "convert ct/tracks.csv b.geff"]
    for words in runs:
        arguments = [sys.executable, "-m", "ontogeny", *words.split()]
        timed(words, partial(subprocess.run, arguments, cwd=folder, check=True, capture_output=True))


def dock(size, folder):
    import napari
    from qtpy.QtCore import QTimer
    from qtpy.QtTest import QTest
    from qtpy.QtWidgets import QApplication

    from ontogeny.gui.launch import INSPECT, ORDER, TRACK, TREE, open_dock

    viewer, ticks = napari.Viewer(), []
    clock = QTimer(interval=5, timeout=lambda: ticks.append(time.perf_counter()))

    def shown(work):
        return lambda: (work(), QApplication.processEvents())

    def until(done, name, start):
        QTest.qWait(300)
        ticks[:] = [time.perf_counter()]
        start()
        while not done():
            QApplication.processEvents()
            time.sleep(0.002)
        line(name, time.perf_counter() - ticks[0], "longest stall", np.diff([*ticks, time.perf_counter()]).max())

    clock.start()
    order, track = (timed(f"open {name}", partial(open_dock, viewer, name)) for name in (ORDER, TRACK))
    if size <= 10:
        until(lambda: not order.session.runner.busy, "open images", lambda: order.picker.open(folder / "embryos.tif"))
        until(lambda: not order.session.runner.busy, "run ordering", order.run)
        line("fix an image", seconds(shown(lambda: order.session.fix(lambda o: o.turn(3, 90))), 3))
        sheet = open_dock(viewer, INSPECT).sheet
        scrolls = [seconds(shown(partial(sheet.verticalScrollBar().setValue, at))) for at in range(0, 3000, 150)]
        line("scroll the sheet, slowest step", max(scrolls))
        order.run()
        until(lambda: not order.session.runner.busy, "cancel", order.session.runner.cancel)
        viewer.layers.clear()
        until(lambda: not track.session.runner.busy, "open a movie", lambda: track.picker.open(folder / "wells.tif"))
        until(track.preview.found.text, "preview", track.preview.switch.toggle)
        until(lambda: not track.session.runner.busy, "run tracking", track.run)
        viewer.layers.clear()
    lineage = timed("link points", partial(ontogeny.track_cells, points=colony(10_000 * size, 25), diameter=10))
    timed("show the lineage", shown(lambda: track.adopt_tracks(lineage)))
    session, tree = track.session, open_dock(viewer, TREE)
    rows = iter(np.flatnonzero(lineage.cells["t"] == session.canvas.frame + 1)[::7].tolist())
    QTest.qWait(1000)
    line("select", np.median([seconds(shown(lambda: session.select(next(rows)))) for _ in range(5)]))
    edit = shown(lambda: session.edit(lambda edits: edits.unlink(next(rows))))
    line("edit, with its local solve", np.median([seconds(edit) for _ in range(5)]))
    line("undo", seconds(shown(lambda: session.step_history(-1))))
    until(lambda: len(ticks) > 150, "views catching up", lambda: None)
    pans = [seconds(lambda: (tree.plot.getViewBox().translateBy(x=1), tree.plot.grab())) for _ in range(9)]
    line(f"pan a tree of {len(tree.layout_table)} branches", np.median(pans))
    line("next doubt", seconds(shown(track.review.next)))
    for one in (order.session, session):
        one.flush()
        one.autosave_path.unlink(missing_ok=True)
    viewer.close()


def million(size, folder):
    if size == 1:
        timed("link a million points", partial(ontogeny.track_cells, points=colony(1_000_000), diameter=10))
    else:
        timed("order 10,000 images", partial(ontogeny.order_snapshots, ontogeny.open_images(folder / "many.tif")))


def prepare(part, size, folder):
    if part == "million" and size > 1:
        ontogeny.write_stack(embryo_sections(10_000, 100, seed=41).images, folder / "many.tif")
    elif part != "million" and size <= 10:
        ontogeny.write_stack(embryo_sections(200 * size, seed=41).images, folder / "embryos.tif")
        ontogeny.write_stack(
            microwells(100, 12, wells=(2, 1 if size == 1 else 10), seed=41).images, folder / "wells.tif"
        )


PARTS = {part.__name__: part for part in (python, command, dock, million)}

if __name__ == "__main__" and sys.argv[1:2] == ["--one"]:
    PARTS[sys.argv[2]](int(sys.argv[3]), Path(sys.argv[4]))
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    line("peak memory, MB", peak // 1024)
elif __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        for size in (1, 10, 100) if part == "dock" else (1, 10):
            print(f"\n{part}, size {size}", flush=True)
            with tempfile.TemporaryDirectory() as scratch:
                prepare(part, size, Path(scratch))
                subprocess.run([sys.executable, __file__, "--one", part, str(size), scratch], check=True)
