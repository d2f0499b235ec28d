"""Make the settings page, the reference and the screenshots again: python docs/make.py."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import ontogeny
from ontogeny.io.settings_file import JOBS

HERE = Path(__file__).parent
INTRODUCTION = """# Settings

Each is a keyword in Python, a flag with hyphens, a key in the TOML file, and a field in the dock.
Leave it at auto unless the result is wrong. Channels and frames count from 0.
"""


def settings_page():
    lines = [INTRODUCTION]
    for job, kind in JOBS.items():
        lines += [f"## [{job}]\n", "| Setting | Default | Meaning |", "|---|---|---|"]
        for name, option in kind.options().items():
            default = getattr(kind(), name)
            choices = f" One of: {', '.join(option.choices)}." if option.choices else ""
            lines.append(
                f"| `{name}` | {'auto' if default is None else str(default).lower()} | "
                f"{option.help}{choices} |"
            )
        lines.append("")
    return "\n".join(lines)


def reference_page():
    lines = ["# Python reference\n", "mkdocs builds this page from the docstrings.\n"]
    lines += [f"::: ontogeny.{home}.{name}" for name, home in ontogeny._HOMES.items()]
    lines += [f"::: ontogeny.figures.{module}" for module in ("ordering", "lineage", "reports")]
    return "\n".join(lines) + "\n"


def before_and_after(images, ordering, file, count=10):
    from matplotlib.figure import Figure

    from ontogeny.figures.pixels import composite, display_limits, safe_colors

    looks = safe_colors(images), display_limits(images)
    picks = np.linspace(0, len(ordering.order) - 1, count).astype(int)
    rows = {
        "As they came": images,
        "Registered and in order": ontogeny.registered_stack(images, ordering),
    }
    figure = Figure((count, 2.6), layout="constrained")
    for axes, (title, stack) in zip(figure.subplots(2), rows.items()):
        axes.imshow(np.hstack([composite(stack.frame(index), *looks) for index in picks]))
        axes.set_title(title, loc="left")
        axes.set_axis_off()
    figure.savefig(file, dpi=120)


def screenshots():
    import napari
    import pandas as pd
    from qtpy.QtTest import QTest
    from qtpy.QtWidgets import QApplication, QDialog

    from ontogeny.figures.ordering import heat_map
    from ontogeny.gui.launch import COMPARE, ORDER, TRACK, open_dock
    from ontogeny.gui.runner import at_once
    from ontogeny.gui.source import Source, sample_source
    from ontogeny.simulate import colony

    def run(name, source):
        viewer = napari.Viewer()
        viewer.window.set_geometry(0, 0, 1366, 768)
        dock = open_dock(viewer, name)
        at_once(dock.session.show_input(source))
        dock.run_button.click()
        while dock.session.runner.busy:
            QTest.qWait(5)
            time.sleep(0.05)  # `qWait` keeps the working thread from running
        return viewer, dock

    def shoot(name):
        QTest.qWait(1200)
        QApplication.primaryScreen().grabWindow(0).save(str(HERE / "images" / f"{name}.png"))

    (HERE / "images").mkdir(exist_ok=True)
    viewer, dock = run(ORDER, sample_source("embryo_sections"))
    truth = pd.read_csv(HERE.parent / "sample_data" / "embryo_sections_truth.csv")
    upright = truth["angle_deg"][0] - dock.session.ordering.angle_deg[0]
    dock.session.fix(
        lambda ordering: ordering.pin(int(truth["time"].idxmin()), "early").turn_all(upright)
    )
    dock.session.select(int(dock.session.ordering.order[40]))
    shoot("order")
    file = HERE / "images" / "before-and-after.png"
    before_and_after(dock.session.source.stack, dock.session.ordering, file)
    profiles = ontogeny.measure_profiles(dock.session.source.stack, dock.session.ordering)
    figure = heat_map(profiles, position_label="degrees from the ventral midline")
    figure.savefig(HERE / "images" / "heat-map.png", dpi=90)
    dock.session.autosaver.discard()
    viewer.close()

    viewer, dock = run(TRACK, Source.of("nuclei", colony.nuclei(50, 20, founders=22).images))
    viewer.dims.set_current_step(0, 45)
    shoot("track")
    viewer.close()

    viewer, dock = run(TRACK, sample_source("crowded_nuclei"))
    dock.review.next()
    shoot("review")
    viewer.close()

    viewer = napari.Viewer()
    viewer.window.set_geometry(0, 0, 1366, 768)
    dock = open_dock(viewer, COMPARE)
    with tempfile.TemporaryDirectory() as folder:
        for well in range(6):
            truth = colony.nuclei(70, 6, founders=8, cycle=26 if well > 2 else 20, seed=well).truth
            project = ontogeny.Project(ontogeny.track_cells(points=truth[list("tyx")], diameter=6))
            ontogeny.save_project(project, file := Path(folder) / f"well {well + 1}.ontogeny")
            at_once(dock.add(file))
            dock.table.item(well, 1).setText("drug" if well > 2 else "control")
        at_once(dock.compare())
    at_once(dock.show_figure())
    dock.findChild(QDialog).setGeometry(10, 120, 1000, 520)
    shoot("compare")
    viewer.close()


if __name__ == "__main__":
    (HERE / "settings.md").write_text(settings_page(), "utf-8")
    (HERE / "reference.md").write_text(reference_page(), "utf-8")
    if sys.argv[1:] != ["pages"]:
        screenshots()
