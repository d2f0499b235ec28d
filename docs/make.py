"""Make the settings page and the screenshots again, from the sample data: python docs/make.py."""

from pathlib import Path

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
                f"| `{name}` | {'auto' if default is None else str(default).lower()} | {option.help}{choices} |"
            )
        lines.append("")
    return "\n".join(lines)


def screenshots():
    import napari
    import pandas as pd
    from qtpy.QtTest import QTest
    from qtpy.QtWidgets import QApplication

    import ontogeny
    from ontogeny.figures.ordering import heat_map
    from ontogeny.gui.launch import ORDER, TRACK, open_dock
    from ontogeny.gui.runner import at_once
    from ontogeny.gui.source import sample_source

    def run(name, sample):
        viewer = napari.Viewer()
        viewer.window.set_geometry(0, 0, 1366, 768)
        dock = open_dock(viewer, name)
        at_once(dock.session.show_input(sample_source(sample)))
        dock.run_button.click()
        while dock.session.runner.busy:
            QTest.qWait(50)
        return viewer, dock

    def shoot(name):
        QTest.qWait(1200)
        QApplication.primaryScreen().grabWindow(0).save(str(HERE / "images" / f"{name}.png"))

    (HERE / "images").mkdir(exist_ok=True)
    viewer, dock = run(ORDER, "embryo_sections")
    truth = pd.read_csv(HERE.parent / "sample_data" / "embryo_sections_truth.csv")
    upright = truth["angle_deg"][0] - dock.session.ordering.angle_deg[0]
    dock.session.fix(lambda ordering: ordering.pin(int(truth["time"].idxmin()), "early").turn_all(upright))
    dock.session.select(int(dock.session.ordering.order[40]))
    shoot("order")
    profiles = ontogeny.measure_profiles(dock.session.source.stack, dock.session.ordering)
    figure = heat_map(profiles, position_label="degrees from the ventral midline")
    figure.savefig(HERE / "images" / "heat-map.png", dpi=90)
    dock.session.autosaver.discard()
    viewer.close()

    viewer, dock = run(TRACK, "microwell")
    viewer.dims.set_current_step(0, 105)
    shoot("track")
    cell = dock.session.lineage.cell_at(100, (0, 0), within=1000)
    dock.session.lineage.cells["parent"][cell] = -1  # the sample has no error of its own to show
    dock.session.lineage.number()
    at_once(dock.session.show_result())
    dock.session.changed.emit()
    dock.review.next()
    shoot("review")
    viewer.close()


if __name__ == "__main__":
    (HERE / "settings.md").write_text(settings_page(), "utf-8")
    screenshots()
