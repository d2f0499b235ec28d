"""From an ordering to measurements, figures and files."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Image, Labels, Points
from qtpy.QtWidgets import QWidget

import ontogeny
from ontogeny.errors import InputError
from ontogeny.gui import dialogs
from ontogeny.gui.dialogs import FIGURES, MOVIES
from ontogeny.gui.figure_window import show_figure
from ontogeny.gui.layers import ROLE
from ontogeny.gui.mouse import draw_once
from ontogeny.gui.source import source_of
from ontogeny.gui.widgets import column, grid, heading
from ontogeny.io.sheets import read_known_times, read_sheet
from ontogeny.ordering.sheet import check_against
from ontogeny.ordering.views import average_stack, registered_stack, variability_stack
from ontogeny.progress import Progress

if TYPE_CHECKING:
    from ontogeny.gui.ordering.dock import OrderDock

VIEWS = {"ordered images": registered_stack, "average": average_stack, "variability": variability_stack}


class UsePage(QWidget):
    def __init__(self, dock: "OrderDock") -> None:
        super().__init__()
        self.dock, self.session, action = dock, dock.session, dock.action
        column(
            heading("Add what you know"),
            grid(
                action(
                    "Known times…",
                    "A table with the columns name and time. It also sets the direction.",
                    self._known_times,
                ),
                action(
                    "Sample sheet…",
                    "Genotype, batch or expert stage, joined by name and checked against the order.",
                    self._sheet,
                ),
            ),
            heading("Measure"),
            grid(
                action("Heat map: rim", "Intensity around the rim, by time.", lambda: self._profile(None)),
                action("Heat map: line…", "Intensity along a line that you draw on the ordered images.", self._line),
                action(
                    "Profiles: rim",
                    "Mean and spread around the rim, in four stages.",
                    partial(self._profile, None, True),
                ),
                action("Variability", "The standard deviation around the average trajectory.", self._variability),
                action(
                    "Apply to layer…",
                    "Register and order other images, labels or points of these snapshots.",
                    self._apply,
                ),
            ),
            heading("Export"),
            grid(
                action("All results…", "Stacks, table, report and project, in one folder.", dock.export_results),
                action("Report…", "One page: contact sheet, diagnostics and settings.", self._report),
                action("Montage", "The registered images in order, as a figure.", self._montage),
                action("Movie…", "Of the ordered images, their average or their variability.", self._movie),
            ),
            into=self,
        )

    def _known_times(self) -> None:
        names = self.session.ordering.table["name"].tolist()
        if path := dialogs.open_file(self, "Known times", dialogs.TABLES):
            self.session.fix(lambda ordering: ordering.with_known_times(read_known_times(path, names)))
            self.session.say("Every image now has a time.")

    def _sheet(self) -> None:
        project, names = self.session.current(to_edit=True), self.session.ordering.table["name"].tolist()
        if path := dialogs.open_file(self, "Sample sheet", dialogs.TABLES):
            project.table = sheet = read_sheet(path, names)
            self.session.touch()
            self.dock.tabs.setCurrentIndex(0)
            self.session.say(f"The sheet has rows for {sheet.notna().any(axis=1).sum()} of {len(names)} images.")

    def _line(self) -> None:
        self.session.show_raw(False)
        draw_once(
            self.session, self.session.flat_images(), "add_line", "Drag a line across the ordered image.", self._profile
        )

    async def _profile(self, line: np.ndarray | None, by_stage: bool = False) -> None:
        ordering, stack = self.session.ordering, self.session.images().stack
        label = "degrees around the rim, from the bottom" if line is None else f"distance along the line ({stack.unit})"

        def work(progress: Progress) -> tuple[Any, Any]:
            from ontogeny.figures.ordering import heat_map, stage_profiles

            table = ontogeny.measure_profiles(stack, ordering, line=line, progress=progress)
            if by_stage:
                return stage_profiles(table, position_label=label), table
            return heat_map(table, smoothing=ordering.settings.smoothing, position_label=label), table

        await show_figure(self.dock, "profiles" if by_stage else "heat map", work)

    async def _variability(self) -> None:
        await self.session.show_derived("variability", self.session.images().stack, variability_stack, 2)
        self.session.viewer.reset_view()

    async def _apply(self) -> None:
        session, stack = self.session, self.session.images().stack
        layers = [
            one
            for one in session.viewer.layers
            if isinstance(one, Image | Labels | Points) and ROLE not in one.metadata
        ]
        answer = dialogs.choose(self, "Register and order:", [layer.name for layer in layers])
        if answer is None:
            return
        layer = layers[answer]
        if isinstance(layer, Points):
            session.show_points(layer)
            return
        other = source_of([layer], "N").stack
        if other.frame_shape[2:] != stack.frame_shape[2:]:
            raise InputError(
                f"'{layer.name}' is {other.frame_shape[2:]} pixels; the snapshots are {stack.frame_shape[2:]}."
            )
        view = partial(registered_stack, labels=isinstance(layer, Labels))
        await session.show_derived(f"ordered {layer.name}", other, view, 0, labels=isinstance(layer, Labels))
        layer.visible = False

    async def _report(self) -> None:
        ordering, source, sheet = self.session.ordering, self.session.source, self.session.current().table

        def write(path: Any, _: Progress) -> None:
            from ontogeny.figures.reports import ordering_report

            ontogeny.write_figure(
                ordering_report(ordering, source and source.stack, check_against(ordering, sheet)[1]),
                path,
                overwrite=True,
            )

        await self.dock.export("Save the report", "report.pdf", FIGURES, write)

    async def _montage(self) -> None:
        ordering, stack = self.session.ordering, self.session.images().stack

        def work(_: Progress) -> tuple[Any, Any]:
            from ontogeny.figures.ordering import contact_sheet

            return contact_sheet(stack, ordering, most=60, columns=10), ordering.table

        await show_figure(self.dock, "montage", work)

    async def _movie(self) -> None:
        ordering, images = self.session.ordering, self.session.images().stack
        if (answer := dialogs.choose(self, "A movie of the:", list(VIEWS))) is None:
            return
        name = list(VIEWS)[answer]
        stack, rows = VIEWS[name](images, ordering), ordering.table.iloc[ordering.order]
        captions = (
            [f"time {time:.3g}" for time in rows["time"]] if "time" in rows else [f"rank {r}" for r in rows["rank"]]
        )
        await self.dock.export(
            "Save the movie",
            f"{name.split()[0]}.mp4",
            MOVIES,
            lambda path, progress: ontogeny.write_movie(
                ontogeny.movie_frames(stack, captions=captions, progress=progress), path, overwrite=True
            ),
        )
