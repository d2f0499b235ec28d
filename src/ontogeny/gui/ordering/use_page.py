"""From an ordering to measurements, figures and files."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from napari.layers import Image, Labels, Points
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QWidget

import ontogeny
from ontogeny.errors import InputError
from ontogeny.gui import dialogs
from ontogeny.gui.actions import action, export, export_results, result_action
from ontogeny.gui.dialogs import MOVIES
from ontogeny.gui.figure_window import show_figure
from ontogeny.gui.layers import ROLE
from ontogeny.gui.ordering.band_form import BandForm
from ontogeny.gui.ordering.session import OrderSession
from ontogeny.gui.source import source_of
from ontogeny.gui.widgets import column, grid, heading
from ontogeny.io.sheets import read_known_times, read_sheet
from ontogeny.ordering.sheet import check_against, directed_by
from ontogeny.ordering.views import average_stack, registered_stack, variability_stack
from ontogeny.progress import Progress

VIEWS = {
    "ordered images": registered_stack,
    "average": average_stack,
    "variability": variability_stack,
}


class UsePage(QWidget):
    sheet_loaded = Signal()

    def __init__(self, session: OrderSession) -> None:
        super().__init__()
        self.session = session
        self.band = BandForm(session)
        on_result = partial(result_action, session)
        column(
            heading("Add what you know"),
            grid(
                on_result(
                    "Known times…",
                    "A table with the columns name and time. It also sets the direction.",
                    self._known_times,
                ),
                on_result(
                    "Sample sheet…",
                    "Genotype, batch or expert stage, joined by name and checked against the "
                    "order.",
                    self._sheet,
                ),
            ),
            heading("Measure"),
            self.band,
            grid(
                on_result(
                    "Heat map", "Intensity by position and time.", partial(self._profile, False)
                ),
                on_result(
                    "Profiles", "Mean and spread in each stage.", partial(self._profile, True)
                ),
                on_result(
                    "Variability",
                    "The standard deviation around the average trajectory.",
                    self._variability,
                ),
                action(
                    session,
                    "Apply to layer…",
                    "Register and order other images, labels or points of these snapshots.",
                    self._apply,
                ),
            ),
            heading("Export"),
            grid(
                on_result(
                    "All results…",
                    "Stacks, table, report and project, in one folder.",
                    partial(export_results, self, session),
                ),
                on_result(
                    "Report…", "Images, diagnostics, methods, and all your changes.", self._report
                ),
                on_result(
                    "Montage",
                    "The registered images in order, as a figure.",
                    partial(self._montage, False),
                ),
                on_result(
                    "Stage averages",
                    "One average image for each stage.",
                    partial(self._montage, True),
                ),
                on_result(
                    "Movie…",
                    "Of the ordered images, their average or their variability.",
                    self._movie,
                ),
            ),
            into=self,
        )

    def _known_times(self) -> None:
        names = self.session.ordering.table["name"].tolist()
        if path := dialogs.open_file(self, "Known times", dialogs.TABLES):
            self.session.fix(
                lambda ordering: ordering.with_known_times(read_known_times(path, names))
            )
            self.session.say("Every image now has a time.")

    def _sheet(self) -> None:
        project = self.session.current(to_edit=True)
        names = self.session.ordering.table["name"].tolist()
        if path := dialogs.open_file(self, "Sample sheet", dialogs.TABLES):
            project.table = sheet = read_sheet(path, names)
            if (directed := directed_by(self.session.ordering, sheet)) is not self.session.ordering:
                self.session.fix(lambda _: directed)
            self.session.touch()
            self.sheet_loaded.emit()
            self.session.say(
                f"The sheet has rows for {sheet.notna().any(axis=1).sum()} of {len(names)} images."
            )

    async def _profile(self, by_stage: bool) -> None:
        ordering = self.session.ordering
        stack = self.session.images().stack
        band = ordering.corrections.band
        self.band.shown.setChecked(True)

        def work(progress: Progress) -> Any:
            from ontogeny.figures.canvas import Drawing
            from ontogeny.figures.ordering import heat_map, stage_profiles

            table = ontogeny.measure_profiles(stack, ordering, progress=progress)
            labels: dict[str, Any] = {
                "position_label": band.position_label(stack.unit),
                "intensity_label": band.intensity_label(stack.channel_names),
            }

            def draw(channels: Sequence[str]) -> Any:
                rows = table[table["channel"].isin(channels)]
                if by_stage:
                    return stage_profiles(rows, stages=band.stages, **labels)
                return heat_map(rows, smoothing=ordering.request.smoothing, **labels)

            return Drawing(draw, table, stack.channel_names)

        await show_figure(self, self.session, "profiles" if by_stage else "heat map", work)

    async def _variability(self) -> None:
        await self.session.show_derived(
            "variability", self.session.images().stack, variability_stack, 2
        )
        self.session.viewer.reset_view()

    async def _apply(self) -> None:
        session = self.session
        stack = self.session.images().stack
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
                f"'{layer.name}' is {other.frame_shape[2:]} pixels; the snapshots are "
                f"{stack.frame_shape[2:]}."
            )
        view = partial(registered_stack, labels=isinstance(layer, Labels))
        await session.show_derived(
            f"ordered {layer.name}", other, view, 0, labels=isinstance(layer, Labels)
        )
        layer.visible = False
        self.session.returned.emit()

    async def _report(self) -> None:
        ordering = self.session.ordering
        source = self.session.source
        sheet = self.session.current().table

        def write(path: Any, _: Progress) -> None:
            from ontogeny.figures.reports import ordering_pages
            from ontogeny.io.write_figure import write_pages

            warnings = check_against(ordering, sheet)[1]
            write_pages(
                ordering_pages(ordering, source and source.stack, warnings), path, overwrite=True
            )

        await export(self, self.session, "Save the report", "report.pdf", "PDF (*.pdf)", write)

    async def _montage(self, averaged: bool) -> None:
        ordering = self.session.ordering
        stack = self.session.images().stack

        def work(_: Progress) -> Any:
            from ontogeny.figures.canvas import Drawing
            from ontogeny.figures.ordering import contact_sheet, stage_strip

            draw = stage_strip if averaged else partial(contact_sheet, most=60, columns=10)
            return Drawing(
                lambda names: draw(stack, ordering, channels=names),
                ordering.table,
                stack.channel_names,
            )

        await show_figure(self, self.session, "stages" if averaged else "montage", work)

    async def _movie(self) -> None:
        ordering = self.session.ordering
        images = self.session.images().stack
        if (answer := dialogs.choose(self, "A movie of the:", list(VIEWS))) is None:
            return
        name = list(VIEWS)[answer]
        stack = VIEWS[name](images, ordering)
        rows = ordering.table.iloc[ordering.order]
        captions = (
            [f"time {time:.3g}" for time in rows["time"]]
            if "time" in rows
            else [f"rank {r}" for r in rows["rank"]]
        )
        await export(
            self,
            self.session,
            "Save the movie",
            f"{name.split()[0]}.mp4",
            MOVIES,
            lambda path, progress: ontogeny.write_movie(
                ontogeny.movie_frames(stack, captions=captions, progress=progress),
                path,
                overwrite=True,
            ),
        )
