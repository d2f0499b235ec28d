"""The docks' part of features.py: each action's time, and its longest freeze."""

import time
from functools import partial

import napari
import numpy as np
from material import line, peak_megabytes, seconds
from qtpy.QtCore import QEventLoop, QTimer
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QAbstractButton, QApplication

from ontogeny import Project
from ontogeny.gui import dialogs
from ontogeny.gui.figure_window import FigureWindow
from ontogeny.gui.launch import INSPECT, ORDER, TRACK, TREE, open_dock
from ontogeny.gui.start import open_viewer

AFTERMATH = 0.5  # seconds in which views catch up; a stall there counts too


def shown(work):
    return lambda: (work(), QApplication.processEvents())


def watch(name, start, done=lambda: True):
    ticks, _ = [time.perf_counter()], peak_megabytes()
    finished, loop = None, QEventLoop()

    def tick():
        nonlocal finished
        ticks.append(time.perf_counter())
        finished = finished or (ticks[-1] if done() else None)
        if finished and ticks[-1] > finished + AFTERMATH:
            loop.quit()

    start()
    clock = QTimer(interval=10, timeout=tick)
    clock.start()
    loop.exec()
    clock.stop()
    line(name, finished - ticks[0], peak_megabytes(), "longest stall", np.diff(ticks).max())


def job(dock, name, action, **answers):
    """Time a button, given by its text, or any other action of a dock."""
    for dialog, answer in answers.items():
        setattr(dialogs, dialog, lambda *_, answer=answer: answer)
    buttons = {one.text().split(" (")[0]: one for one in dock.findChildren(QAbstractButton)}
    start = (
        buttons[action].click if isinstance(action, str) else partial(dock.session.attempt, action)
    )
    watch(name, start, lambda: not (dock.session.runner.busy or dock.session.saver.busy))
    assert not dock.message.styleSheet() or name == "cancel", dock.message.text()
    for window in dock.findChildren(FigureWindow):
        window.close()


def ordering(dock, folder):
    job(dock, "open images", partial(dock.picker.open, folder / "embryos.tif"))
    job(dock, "run ordering", "Run")
    job(dock, "fix an image", "Turn")
    inspector = open_dock(dock.viewer, INSPECT)
    scroll = inspector.sheet.verticalScrollBar().setValue
    line(
        "scroll the sheet, slowest step",
        max(seconds(shown(partial(scroll, at))) for at in range(0, 3000, 150)),
    )
    watch("diagnostics", partial(inspector.tabs.setCurrentIndex, 1))
    job(dock, "heat map", "Heat map")
    job(dock, "stage profiles", "Profiles")
    job(dock, "montage", "Montage")
    job(dock, "variability", "Variability")
    (folder / "results").mkdir()
    job(dock, "all results", "All results…", open_folder=folder / "results")
    job(dock, "save the ordering", "Save", save_file=folder / "order.ontogeny")
    dock.viewer.layers.clear()
    job(dock, "open the ordering", partial(dock.project_bar.open, folder / "order.ontogeny"))
    dock.run_button.click()
    QTest.qWait(300)
    job(dock, "cancel", dock.session.runner.cancel)


def tracking(dock, folder):
    job(dock, "open a movie", partial(dock.picker.open, folder / "wells.tif"))
    watch("preview", dock.preview.switch.toggle, dock.preview.found.text)
    job(dock, "run tracking", "Run")
    job(dock, "intensities", "Intensities")
    job(dock, "overlay movie", "Overlay movie…", save_file=folder / "tracks.mp4")


def correcting(dock, folder, lineage):
    job(dock, "show a lineage", partial(dock.adopt_tracks, Project(lineage)))
    session, tree = dock.session, open_dock(dock.viewer, TREE)
    rows = iter(np.flatnonzero(lineage.cells["t"] == session.canvas.frame + 1)[::7].tolist())
    line(
        "select", np.median([seconds(shown(lambda: session.select(next(rows)))) for _ in range(5)])
    )

    def edit():
        session.edit(lambda edits: edits.unlink(next(rows)))

    watch("first edit", edit)
    line("edit, with its local solve", np.median([seconds(shown(edit)) for _ in range(5)]))
    job(dock, "undo", "Undo")
    pans = [
        seconds(lambda: (tree.plot.getViewBox().translateBy(x=1), tree.plot.grab()))
        for _ in range(9)
    ]
    line(f"pan a tree of {len(tree.layout_table)} branches", np.median(pans))
    job(dock, "next doubt", "Next")
    job(dock, "tree figure", "Tree", choose=0)
    job(dock, "export CSV", "Tracks…", save_file=folder / "tracks.csv")
    job(dock, "save the lineage", "Save", save_file=folder / "track.ontogeny")
    dock.viewer.layers.clear()
    job(dock, "open the lineage", partial(dock.project_bar.open, folder / "track.ontogeny"))


def time_docks(size, folder, lineage, plain):
    """In the window that `ontogeny` opens, or as a plugin in `plain` napari."""
    viewer = napari.Viewer() if plain else open_viewer()
    QTest.qWait(500)
    for name, part in ((ORDER, ordering), (TRACK, tracking)) if size <= 10 else ():
        part(open_dock(viewer, name), folder)
        viewer.layers.clear()
    correcting(open_dock(viewer, TRACK), folder, lineage)
    viewer.close()
