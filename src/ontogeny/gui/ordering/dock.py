"""The "Order snapshots" dock."""

from pathlib import Path
from typing import Any

import ontogeny
from ontogeny.gui import dialogs
from ontogeny.gui.dock import JobDock
from ontogeny.gui.launch import INSPECT, open_companion
from ontogeny.gui.ordering.fix_page import FixPage
from ontogeny.gui.ordering.session import OrderSession
from ontogeny.gui.ordering.use_page import UsePage
from ontogeny.gui.runner import in_background
from ontogeny.gui.widgets import heading, menu_button, note, row
from ontogeny.io.image_link import ImageLink
from ontogeny.io.project import Project
from ontogeny.ordering.result import Ordering
from ontogeny.ordering.sheet import check_against
from ontogeny.progress import Progress

VERDICT_COLORS = {"reliable": "#2e9e4f", "uncertain": "#d98a00", "no-trajectory": "#e5533d"}


class OrderDock(JobDock):
    session: OrderSession

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(OrderSession.of(napari_viewer), "N", ("order_channels", "mirror"))
        self.verdict, self.details, self.warnings = heading(""), note(), note()
        self.warnings.setStyleSheet(f"border-left: 3px solid {VERDICT_COLORS['uncertain']}; padding-left: 4px;")
        self.warnings.hide()
        timelines = {
            "An earlier project or a live movie…": lambda: self.place(dialogs.open_file(self, "Timeline")),
            "A results folder…": lambda: self.place(dialogs.open_folder(self, "Timeline")),
        }
        tip = "Give these images the times of an existing timeline, in place of Run."
        onto = menu_button("Place on", tip, timelines, self.session.attempt)
        self.fix_page, self.use_page = FixPage(self), UsePage(self)
        self.add_page(
            "Run",
            self.picker,
            self.form,
            row(self.run_button, onto, stretch=0),
            self.verdict,
            self.details,
            self.warnings,
            self.form.more,
        )
        self.add_page("Fix", self.fix_page)
        self.add_page("Use", self.use_page)
        self.session.changed.connect(self._show_verdict)
        self.picker.changed.connect(self._show_verdict)
        self._show_verdict()

    async def run(self) -> None:
        await self._order(None)

    async def place(self, timeline: Path | None) -> None:
        if timeline is not None:
            await self._order(timeline)

    async def _order(self, timeline: Path | None) -> None:
        settings, source = self.form.settings().as_mapping(), self.picker.source_on_show()
        before = self.session.current() if timeline is None and self.continues(source) else None
        previous = self.session.ordering if before else None
        sheet = self.session.current().table if self.session.source and self.shows_result() else None

        def work(progress: Progress) -> Ordering:
            from ontogeny.io.timelines import open_timeline

            if timeline is None:
                return ontogeny.order_snapshots(source.stack, previous=previous, progress=progress, **settings)
            onto = open_timeline(timeline)
            return ontogeny.place_snapshots(
                source.stack, onto.images, times=onto.times, progress=progress, **onto.settings(settings)
            )

        ordering = await in_background(work)
        link = await in_background(lambda _: ImageLink.to(source.stack))
        project = Project(ordering, link, table=sheet)
        if previous is not None and before is not None:
            names = ordering.new_names(previous)
            project.fixes = before.fixes.map(lambda step: (step[0].renamed(names), step[1].renamed(names)))
            if before.table is not None:
                rows = before.table.set_axis([names.get(name, name) for name in previous.table["name"]])
                project.table = rows[~rows.index.duplicated()].reindex(ordering.table["name"]).reset_index(drop=True)
        await self.session.adopt(project, source, continued=bool(before))
        await open_companion(self.viewer, INSPECT)

    async def project_opened(self) -> None:
        await open_companion(self.viewer, INSPECT)

    def _show_verdict(self) -> None:
        if self.session.project is None:
            return
        ordering = self.session.ordering
        label, reason, advice = ordering.verdict
        agreements, warnings = check_against(ordering, self.session.current().table)
        agreed = [f"Agreement with '{name}': rho {rho:.3f}." for name, rho in agreements.items()]
        self.verdict.setText(f'<b style="color: {VERDICT_COLORS[label]}">{label.replace("-", " ").capitalize()}</b>')
        self.details.setText("\n".join([f"{reason} {advice}", *agreed]))
        self.warnings.setText("\n".join([*warnings, *ordering.warnings]))
        for text in (self.verdict, self.details, self.warnings):
            text.setVisible(self.shows_result() and bool(text.text()))
