"""The frame that both docks share: tabs, progress and Cancel, messages, and exports."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from qtpy.QtWidgets import QProgressBar, QPushButton, QTabWidget, QWidget

import ontogeny
from ontogeny.errors import InputError
from ontogeny.gui import dialogs
from ontogeny.gui.form import SettingsForm
from ontogeny.gui.picker import SourcePicker
from ontogeny.gui.project_bar import ProjectBar
from ontogeny.gui.runner import in_background
from ontogeny.gui.session import Session
from ontogeny.gui.source import Source, same_images, same_shape
from ontogeny.gui.widgets import button, column, note, page, row
from ontogeny.progress import Progress

WIDTH = 320


class JobDock(QWidget):
    def __init__(self, session: Session, lead: str, main_settings: tuple[str, ...]) -> None:
        super().__init__()
        self.session, self.viewer = session, session.viewer
        self.picker, self.form = SourcePicker(session, lead), SettingsForm(session, main_settings)
        self.tabs, self.message, self.bar, self.project_bar = QTabWidget(), note(), QProgressBar(), ProjectBar(self)
        self.run_button = self.action("Run", "A new run keeps all your corrections.", self.run)
        self._cancel = button("Cancel", "Stop, and change nothing.", session.runner.cancel)
        self._working = row(self.bar, self._cancel, stretch=0)
        parts = self.project_bar.recovery, self.tabs, self._working, self.message, self.project_bar
        column(*parts, into=self, top=False)
        self.layout().setStretch(1, 1)
        self.setMinimumWidth(WIDTH)
        session.runner.progressed.connect(self._show_progress)
        session.runner.busy_changed.connect(self._show_busy)
        session.runner.committed.connect(self._cancel.hide)
        session.said.connect(self._show_message)
        session.changed.connect(self._show_chosen)
        self.picker.changed.connect(self._offer_channels)
        self._show_busy(session.runner.busy)
        self._offer_channels()
        self.project_bar.offer_recovery()

    def action(self, text: str, tip: str, act: Callable[[], object]) -> QPushButton:
        """A button whose refusals are shown as messages."""

        def pressed() -> None:
            self.session.say("")
            self.session.attempt(act)

        return button(text, tip, pressed)

    def add_page(self, title: str, *parts: QWidget) -> None:
        self.tabs.addTab(page(*parts), title)

    async def run(self) -> None:
        raise NotImplementedError

    async def project_opened(self) -> None:
        """Show whatever else belongs to a project that was just opened."""
        raise NotImplementedError

    def continues(self, source: Source | None) -> bool:
        """Whether a run on `source` is another run of the current project. Where that is unclear, ask."""
        project, known = self.session.project, self.session.source
        if project is None or (source and known and not same_shape(source, known)):
            return False
        if source and known and same_images(source, known):
            return True
        return project.has_edits and dialogs.confirm(
            self, "Is this the data that you corrected? Yes keeps the corrections."
        )

    def shows_result(self) -> bool:
        """Whether the picked images are the project's. A result's summary must not stand under others."""
        source = self.session.source
        own = source is None or source.labels or not self.picker.layers or self.picker.shows(source)
        return self.session.project is not None and own

    async def export_results(self) -> None:
        project, movie, masks = self.session.snapshot(), self.session.movie, self.session.masks
        folder = dialogs.open_folder(self, "Choose a folder for the results")
        if folder is None or (
            any(folder.iterdir()) and not dialogs.confirm(self, f"{folder.name} is not empty. Replace results in it?")
        ):
            return

        def write(progress: Progress) -> None:
            ontogeny.write_results(project, folder, images=movie, masks=masks, overwrite=True, progress=progress)

        await in_background(write, writes=True)
        self.session.say(f"Wrote the results to {folder}.")

    async def export(self, title: str, name: str, kinds: str, write: Callable[[Path, Progress], object]) -> None:
        if path := dialogs.save_file(self, title, name, kinds):
            await in_background(lambda progress: write(path, progress), writes=True)
            self.session.say(f"Wrote {path.name}.")

    def _offer_channels(self) -> None:
        with contextlib.suppress(InputError):  # the picker says what is wrong
            self.form.offer_channels(self.picker.source().stack.channel_names)

    def _show_chosen(self) -> None:
        if (settings := self.session.current().result.settings) is not None:
            self.form.show_chosen(settings)

    def _show_progress(self, stage: str, done: int, total: int) -> None:
        self.bar.setRange(0, max(total, 1))
        self.bar.setValue(done)
        self.bar.setFormat(f"{stage} %p%" if total else stage)

    def _show_busy(self, busy: bool) -> None:
        self._working.setVisible(busy)
        self._cancel.show()
        self.run_button.setEnabled(not busy)

    def _show_message(self, message: str, refusal: bool) -> None:
        self.message.setText(message)
        self.message.setStyleSheet("border-left: 3px solid #e5533d; padding-left: 4px;" if refusal else "")
