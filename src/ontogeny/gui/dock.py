"""The frame that both docks share: tabs, progress and Cancel, and messages."""

import contextlib

from qtpy.QtWidgets import QProgressBar, QTabWidget, QWidget

from ontogeny.calibration import Calibration
from ontogeny.errors import InputError
from ontogeny.gui import dialogs
from ontogeny.gui.actions import action
from ontogeny.gui.channels import ChannelWatcher
from ontogeny.gui.form import SettingsForm
from ontogeny.gui.picker import SourcePicker
from ontogeny.gui.project_bar import ProjectBar
from ontogeny.gui.session import Session
from ontogeny.gui.source import Source, same_images, same_shape
from ontogeny.gui.widgets import button, column, note, page, row
from ontogeny.lineage.model import Lineage

WIDTH = 320
REFUSAL = "border-left: 3px solid #e5533d; padding-left: 4px;"


class Status(QWidget):
    """A session's progress with its Cancel button, and its last message."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.message = note()
        self.bar = QProgressBar()
        self._cancel = button("Cancel", "Stop, and change nothing.", session.runner.cancel)
        self._working = row(self.bar, self._cancel, stretch=0)
        column(self._working, self.message, into=self).layout().setContentsMargins(0, 0, 0, 0)
        session.runner.progressed.connect(self._show_progress)
        session.runner.busy_changed.connect(self._show_busy)
        session.runner.committed.connect(self._cancel.hide)
        session.said.connect(self._show_message)
        self._show_busy(session.runner.busy)

    def _show_progress(self, stage: str, done: int, total: int) -> None:
        self.bar.setRange(0, max(total, 1))
        self.bar.setValue(done)
        self.bar.setFormat(f"{stage} %p%" if total else stage)

    def _show_busy(self, busy: bool) -> None:
        self._working.setVisible(busy)
        self._cancel.show()

    def _show_message(self, message: str, refusal: bool) -> None:
        self.message.setText(message)
        self.message.setStyleSheet(REFUSAL if refusal else "")


class JobDock(QWidget):
    def __init__(self, session: Session, lead: str, main_settings: tuple[str, ...]) -> None:
        super().__init__()
        self.session = session
        self.viewer = session.viewer
        self.picker = SourcePicker(session, lead)
        self.form = SettingsForm(session, main_settings)
        self.project_bar = ProjectBar(session, self.picker, self.project_opened)
        self.run_button = action(session, "Run", "A new run keeps all your corrections.", self.run)
        self.tabs = QTabWidget()
        status = Status(session)
        self.message = status.message
        self.bar = status.bar
        self._calibration_waits = False  # for a running job to end
        parts = self.project_bar.recovery, self.tabs, status, self.project_bar
        column(*parts, into=self, top=False)
        self.layout().setStretch(1, 1)
        self.setMinimumWidth(WIDTH)

        ChannelWatcher(session, self).changed.connect(self._picker_changed)
        session.runner.busy_changed.connect(self._show_busy)
        session.changed.connect(self._result_changed)
        session.returned.connect(lambda: self.picker.pick(session.images()))
        self.picker.changed.connect(self._picker_changed)
        self.picker.replaced.connect(self.form.forget_images)
        self.picker.recalibrated.connect(lambda: session.attempt(self._recalibrate))
        self._show_busy(session.runner.busy)
        self._picker_changed()
        self.project_bar.offer_recovery()

    def add_page(self, title: str, *parts: QWidget) -> None:
        self.tabs.addTab(page(*parts), title)

    async def run(self) -> None:
        raise NotImplementedError

    async def project_opened(self) -> None:
        """Show whatever else belongs to a project that was just opened."""
        raise NotImplementedError

    def continues(self, source: Source | None) -> bool:
        """Whether a run on `source` is another run of the current project. If unclear, ask."""
        project = self.session.project
        known = self.session.source
        if source and known and source.stack.uncut and known.stack.uncut:  # cuts may differ
            source = source._replace(stack=source.stack.uncut)
            known = known._replace(stack=known.stack.uncut)
        if project is None or (source and known and not same_shape(source, known)):
            return False
        if source and known and same_images(source, known):
            return True
        question = "Is this the data that you corrected? Yes keeps the corrections."
        return project.has_edits and dialogs.confirm(self, question)

    def channels_on_offer(self) -> tuple[str, ...]:
        return self.picker.source().stack.channel_names

    def shows_result(self) -> bool:
        """A result's summary must not stand under other images."""
        return self.session.project is not None and not self.session.other_images

    def _picker_changed(self) -> None:
        self._note_other_images()
        with contextlib.suppress(InputError):  # the picker says what is wrong
            self.form.offer_channels(self.channels_on_offer())

    def _result_changed(self) -> None:
        self._note_other_images()
        settings = self.session.current().result.settings
        if settings is not None and self.shows_result():
            self.form.show_chosen(settings)

    def _note_other_images(self) -> None:
        source = self.session.source
        is_own = source is None or source.labels or self.picker.shows(source)
        self.session.other_images = "" if is_own else self.picker.layer.currentText()

    def _recalibrate(self) -> None:
        """A calibration that is typed after a run applies to its result."""
        session = self.session
        self._calibration_waits = session.runner.busy
        if self._calibration_waits or not self.shows_result():
            return
        result = session.current().result
        if session.movie is not None and self.picker.layers:
            session.recalibrate(self.picker.source())
        elif session.movie is not None:
            typed = self.picker.calibration.applied(Calibration.of(session.movie))
            session.recalibrate_as(typed)
        elif isinstance(result, Lineage):
            session.recalibrate_as(self.picker.calibration.applied(result.calibration))

    def _show_busy(self, busy: bool) -> None:
        self.run_button.setEnabled(not busy)
        if not busy and self._calibration_waits:
            self.session.attempt(self._recalibrate)
