"""The "Order snapshots" dock."""

from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QLineEdit

import ontogeny
from ontogeny.gui import dialogs
from ontogeny.gui.dock import JobDock
from ontogeny.gui.launch import INSPECT, open_companion
from ontogeny.gui.ordering.cuts import edited_cuts
from ontogeny.gui.ordering.fix_page import FixPage
from ontogeny.gui.ordering.session import OrderSession
from ontogeny.gui.ordering.use_page import UsePage
from ontogeny.gui.runner import in_background
from ontogeny.gui.source import Source
from ontogeny.gui.widgets import heading, menu_button, note, row
from ontogeny.io.image_link import ImageLink
from ontogeny.io.project import Project
from ontogeny.ordering.prepare.slides import cut_out
from ontogeny.ordering.result import Ordering
from ontogeny.ordering.sheet import check_against
from ontogeny.progress import Progress

VERDICT_COLORS = {"reliable": "#2e9e4f", "uncertain": "#d98a00", "no-trajectory": "#e5533d"}


class OrderDock(JobDock):
    session: OrderSession

    def __init__(self, napari_viewer: Any) -> None:
        self.channel_names = QLineEdit(placeholderText="names, such as DAPI, Twist")
        super().__init__(OrderSession.of(napari_viewer), "N", ("order_channels", "mirror"))
        self.verdict = heading("")
        self.picker.replaced.connect(self.channel_names.clear)
        self.channel_names.editingFinished.connect(self._picker_changed)
        self.details = note()
        self.warnings = note()
        self.warnings.setStyleSheet(
            f"border-left: 3px solid {VERDICT_COLORS['uncertain']}; padding-left: 4px;"
        )
        self.warnings.hide()
        timelines = {
            "An earlier project or a live movie…": lambda: self.place(
                dialogs.open_file(self, "Timeline")
            ),
            "A results folder…": lambda: self.place(dialogs.open_folder(self, "Timeline")),
        }
        tip = "Give these images the times of an existing timeline, in place of Run."
        onto = menu_button("Place on", tip, timelines, self.session.attempt)
        self.fix_page = FixPage(self.session)
        self.use_page = UsePage(self.session)
        self.add_page(
            "Run",
            self.picker,
            row("Stains", self.channel_names, stretch=1),
            self.form,
            row(self.run_button, onto, stretch=0),
            self.verdict,
            self.details,
            self.warnings,
            self.form.more,
        )
        self.use_page.sheet_loaded.connect(lambda: self.tabs.setCurrentIndex(0))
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
        settings = self.form.settings().as_mapping()
        source = await self._snapshots(settings.get("cut"))
        before = self.session.current() if timeline is None and self.continues(source) else None
        previous = self.session.ordering if before else None
        sheet = (
            self.session.current().table if self.session.source and self.shows_result() else None
        )

        def work(progress: Progress) -> Ordering:
            from ontogeny.io.timelines import open_timeline

            if timeline is None:
                return ontogeny.order_snapshots(
                    source.stack, previous=previous, progress=progress, **settings
                )
            return open_timeline(timeline).place(source.stack, progress, settings)

        ordering = await in_background(work)
        link = await in_background(lambda _: ImageLink.to(source.stack))
        project = (
            before.ordered_again(ordering, link) if before else Project(ordering, link, table=sheet)
        )
        await self.session.adopt(project, source, continued=bool(before))
        await open_companion(self.viewer, INSPECT)

    async def _snapshots(self, cut: bool | None) -> Source:
        """The picked images with their channels' names. Slides are cut, and the cuts are shown."""
        source = self.picker.source_on_show()
        stack = source.stack
        if self.channel_names.text().strip():
            stack = stack.with_channel_names(self.channel_names.text())
        edited = edited_cuts(self.session, stack)
        snapshots = edited or await in_background(lambda progress: cut_out(stack, cut, progress))
        if snapshots is stack:
            return source._replace(stack=stack)
        specimens = Source.of(f"{source.name} specimens", snapshots)
        await self.session.show_input(specimens)
        return specimens

    def channels_on_offer(self) -> tuple[str, ...]:
        stack = self.picker.source().stack
        typed = self.channel_names.text().strip()
        return (stack.with_channel_names(typed) if typed else stack).channel_names

    async def project_opened(self) -> None:
        await open_companion(self.viewer, INSPECT)

    def _show_verdict(self) -> None:
        if self.session.project is None:
            return
        ordering = self.session.ordering
        label, reason, advice = ordering.verdict
        agreements, warnings = check_against(ordering, self.session.current().table)
        agreed = [f"Agreement with '{name}': rho {rho:.3f}." for name, rho in agreements.items()]
        self.verdict.setText(
            f'<b style="color: {VERDICT_COLORS[label]}">{label.replace("-", " ").capitalize()}</b>'
        )
        self.details.setText("\n".join([f"{reason} {advice}", *agreed]))
        self.warnings.setText("\n".join([*warnings, *ordering.warnings]))
        for text in (self.verdict, self.details, self.warnings):
            text.setVisible(self.shows_result() and bool(text.text()))
