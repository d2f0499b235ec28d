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
from ontogeny.history import History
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
        self.verdict, self.details = heading(""), note()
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
            self.form.more,
        )
        self.add_page("Fix", self.fix_page)
        self.add_page("Use", self.use_page)
        self.session.changed.connect(self._show_verdict)
        if self.session.project is not None:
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
        sheet, fixes = (before.table, before.fixes) if before else (None, History())
        await self.session.adopt(Project(ordering, link, None, sheet, fixes), source, continued=bool(before))
        await open_companion(self.viewer, INSPECT)

    async def project_opened(self) -> None:
        await open_companion(self.viewer, INSPECT)

    def _show_verdict(self) -> None:
        ordering = self.session.ordering
        label, reason, advice = ordering.verdict
        agreements, warnings = check_against(ordering, self.session.current().table)
        agreed = [f"Agreement with '{name}': rho {rho:.3f}." for name, rho in agreements.items()]
        self.verdict.setText(f'<b style="color: {VERDICT_COLORS[label]}">{label.replace("-", " ").capitalize()}</b>')
        self.details.setText("\n".join([f"{reason} {advice}", *agreed, *ordering.warnings, *warnings]))
