"""`ontogeny demo`: one job at a time, as a short story on simulated images."""

from collections.abc import Callable
from typing import Any, NamedTuple

from qtpy.QtWidgets import QWidget

from ontogeny.gui.launch import INSPECT, ORDER, START, TRACK, TREE, open_dock
from ontogeny.gui.source import sample_source
from ontogeny.gui.widgets import button, column, note, row
from ontogeny.io.samples import sample_path
from ontogeny.io.sheets import read_known_times


class Step(NamedTuple):
    job: str
    begin: Callable[[Any], object]  # given the job's dock
    text: str


def _show(sample: str) -> Callable[[Any], object]:
    return lambda dock: dock.session.show_input(sample_source(sample))


async def _order(dock: Any) -> None:
    if not dock.shows_result():
        await dock.run()
    names = dock.session.ordering.table["name"].tolist()
    times = read_known_times(sample_path("embryo_sections").with_name("known_times.csv"), names)
    dock.session.current().result = dock.session.ordering.with_known_times(times)
    dock.session.touch()
    dock.session.select(int(dock.session.ordering.order[0]))


def _to_fix(dock: Any) -> None:
    dock.session.select(int(dock.session.ordering.order[-8]))
    dock.tabs.setCurrentIndex(1)
    open_dock(dock.viewer, INSPECT)


async def _track(dock: Any) -> None:
    if not dock.shows_result():
        await dock.run()
    dock.session.canvas.go_to_frame(dock.session.lineage.frames[1])
    open_dock(dock.viewer, TREE)


STORY = (
    Step(
        ORDER,
        _show("embryo_sections"),
        "These are 60 simulated embryos, fixed at unknown ages and lying at any angle. Drag the "
        "slider under the image to see them. Next presses Run for you.",
    ),
    Step(
        ORDER,
        _order,
        "They are now registered, from young to old. On the left is each embryo, and on the right "
        "the average at its age. Three known times, in minutes, gave the direction and the clock.",
    ),
    Step(
        ORDER,
        _to_fix,
        "One thing is left to you: which side is up. Press 'Choose the top…' and click opposite "
        "the furrow, in the left image. Undo takes it back.",
    ),
    Step(
        TRACK,
        _show("crowded_nuclei"),
        "This is a simulated time-lapse of nuclei that move, divide and die. Drag the slider to "
        "play it. Next presses Run for you.",
    ),
    Step(
        TRACK,
        _track,
        "Each nucleus has an outline and a number, in the colour of its clone. Click one to find "
        "it in the tree below.",
    ),
    Step(
        TRACK,
        lambda dock: dock.review.next(),
        "Review takes you to the most doubtful place. Point at an answer to preview it, and click "
        "it to apply it; or press Q if all is right. Next ends the demo.",
    ),
)


class Guide(QWidget):
    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self.viewer = viewer
        self.place = 0
        self.text = note()
        self.next = button("Next", "Go on with the demo.", lambda: self.go_to(self.place + 1))
        leave = button("Leave", "End the demo.", lambda: self.go_to(len(STORY)))
        column(row(self.text, self.next, leave, stretch=0), into=self)

    def go_to(self, place: int) -> None:
        if place == len(STORY):
            self.parentWidget().hide()
            open_dock(self.viewer, START)
            return
        job, begin, text = STORY[place]
        dock = open_dock(self.viewer, job)
        if not dock.session.runner.busy and dock.session.attempt(lambda: begin(dock)):
            self.place = place
            self.text.setText(f"{place + 1} of {len(STORY)}. {text}")


def start_demo(viewer: Any, job: str = ORDER) -> Guide:
    guide = open_dock(viewer, job).window().findChild(Guide)
    if guide is None:
        guide = Guide(viewer)
        viewer.window.add_dock_widget(guide, name="Demo", area="top")
    guide.parentWidget().show()
    guide.go_to([step.job for step in STORY].index(job))
    return guide
