"""The frame that both docks share: tabs, progress and Cancel, messages, and the Project menu."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QMenu, QProgressBar, QPushButton, QTabWidget, QWidget

from ontogeny.errors import InputError
from ontogeny.gui import dialogs
from ontogeny.gui.form import SettingsForm
from ontogeny.gui.picker import SourcePicker
from ontogeny.gui.session import Session
from ontogeny.gui.source import Source, same_images, same_shape
from ontogeny.gui.widgets import button, column, note, page, row
from ontogeny.io.autosave import describe, recoverable, saved_at
from ontogeny.io.image_link import ImageLink
from ontogeny.io.project import Project, open_project
from ontogeny.lineage.model import Lineage
from ontogeny.progress import Progress
from ontogeny.stack import Stack

PROJECT = "Ontogeny project (*.ontogeny)"
WIDTH = 320


class JobDock(QWidget):
    def __init__(self, session: Session, lead: str, main_settings: tuple[str, ...]) -> None:
        super().__init__()
        self.session, self.viewer = session, session.viewer
        self.picker, self.form = SourcePicker(session, lead), SettingsForm(session, main_settings)
        self.tabs, self.message, self.bar = QTabWidget(), note(), QProgressBar()
        self.run_button = self.action("Run", "A new run keeps all your corrections.", self.run)
        self._working = row(self.bar, button("Cancel", "Stop, and change nothing.", session.runner.cancel), stretch=0)
        self._recovery = self.action("", "Work that was autosaved but never saved.", self.recover)
        menu = QMenu(self)
        for text, act in (
            ("Open…", lambda: self.open_project(dialogs.open_file(self, "Open a project", PROJECT))),
            ("Save as…", lambda: self.save(None)),
            ("Find images…", self.find_images),
            ("Show the result's layers", self._show_layers),
            ("Discard autosaved work…", self._discard),
        ):
            menu.addAction(text, lambda act=act: session.attempt(act))
        project = QPushButton("Project")
        project.setMenu(menu)
        undo = self.action("Undo", "Ctrl+Z", lambda: self.step_history(-1))
        redo = self.action("Redo", "Ctrl+Shift+Z", lambda: self.step_history(1))
        save = self.action(
            "Save", "Save the project: results, corrections and their history.", lambda: self.save(session.path)
        )
        column(
            self._recovery, self.tabs, self._working, self.message, row(undo, redo, save, project), into=self, top=False
        )
        self.layout().setStretch(1, 1)
        self.setMinimumWidth(WIDTH)
        session.runner.progressed.connect(self._show_progress)
        session.runner.busy_changed.connect(self._show_busy)
        session.said.connect(self._show_message)
        session.changed.connect(self._result_changed)
        self.picker.changed.connect(self._offer_channels)
        self._show_busy(session.runner.busy)
        self._offer_channels()
        self._offer_recovery()

    def action(self, text: str, tip: str, act: Callable[[], object]) -> QPushButton:
        """A button whose refusals are shown as messages."""

        def pressed() -> None:
            self.session.say("")
            self.session.attempt(act)

        return button(text, tip, pressed)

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

    def add_page(self, title: str, *parts: QWidget) -> None:
        self.tabs.addTab(page(*parts), title)

    def run(self) -> None:
        raise NotImplementedError

    def step_history(self, direction: int) -> None:
        raise NotImplementedError

    def masks(self) -> Stack | None:
        return None

    def save(self, path: Path | None) -> None:
        self.session.current()
        if path := path or dialogs.save_file(self, "Save the project", "project.ontogeny", PROJECT):
            self.session.save(path)

    def open_project(self, path: Path | None, project: Project | None = None, *, recovered: bool = False) -> None:
        if path is None:
            return
        project = project or open_project(path)
        if isinstance(project.result, Lineage) != (self.session.job == "track"):
            raise InputError(f"{path.name} belongs to the other job. Open it in that dock, or drop it on napari.")
        if self.session.runner.busy:
            raise InputError("Wait for the running job, or cancel it, before opening a project.")
        stack = self._linked(project.images, "images")
        source = None if stack is None else Source.of(Path(stack.source).stem, stack)
        project.images = ImageLink.to(stack) or project.images
        if source is not None:
            self.session.show_input(source)
        self.session.adopt(project, source, path=None if recovered else path)
        if recovered:
            self.session.autosave_path = path
        self.session.say(
            f"Opened {'the autosaved work' if recovered else path.name}."
            + " It has no images: see Project > Find images." * (source is None)
        )

    def _linked(self, link: ImageLink | None, what: str) -> Stack | None:
        """Open a project's images. If they have moved, offer to look for them."""
        place = None
        while link is not None:
            try:
                return link.open(place)
            except InputError as error:
                if not dialogs.confirm(self, f"The project's {what} cannot be opened. {error}\n\nLook for them?"):
                    return None
            ask = dialogs.open_file if Path(link.path).suffix not in ("", ".zarr") else dialogs.open_folder
            if (place := ask(self, f"Find {Path(link.path).name}")) is None:
                return None
        return None

    def find_images(self) -> None:
        """Take the picked layer for the project's images, or ask for their file."""
        project = self.session.current(to_edit=True)
        if self.picker.layers and dialogs.confirm(
            self, f"Are the project's images '{self.picker.layer.currentText()}'?"
        ):
            source = self.picker.source_on_show()
        elif (stack := self._linked(project.images, "images")) is not None:
            self.session.show_input(source := Source.of(Path(stack.source).stem, stack))
        else:
            raise InputError("Open the images with the Open button, then choose Find images again.")
        needed = project.result.frames[1] + 1 if isinstance(project.result, Lineage) else len(project.result)
        if len(source.stack) < needed:
            raise InputError(f"The project needs {needed} images, but these are {len(source.stack)}.")
        project.images = ImageLink.to(source.stack)
        self.session.adopt(project, source, continued=True)
        self.session.say("")

    def export_results(self) -> None:
        project, movie, masks = self.session.snapshot(), self.session.movie, self.masks()
        folder = dialogs.open_folder(self, "Choose a folder for the results")
        if folder is None or (
            any(folder.iterdir()) and not dialogs.confirm(self, f"{folder.name} is not empty. Replace results in it?")
        ):
            return

        def write(progress: Progress) -> None:
            from ontogeny.io.results import write_results  # Matplotlib is slow to import

            write_results(project, folder, images=movie, masks=masks, overwrite=True, progress=progress)

        self.session.run(write, lambda _: self.session.say(f"Wrote the results to {folder}."))

    def export(self, title: str, name: str, kinds: str, write: Callable[[Path, Progress], Any]) -> None:
        if path := dialogs.save_file(self, title, name, kinds):
            self.session.run(lambda progress: write(path, progress), lambda _: self.session.say(f"Wrote {path.name}."))

    def recover(self) -> None:
        if path := self._pick_autosave("Recover:", ask=False):
            self.open_project(path, recovered=True)
        self._offer_recovery()

    def _discard(self) -> None:
        if path := self._pick_autosave("Delete for good:", ask=True):
            path.unlink()
        self._offer_recovery()

    def _pick_autosave(self, question: str, ask: bool) -> Path | None:
        found = recoverable(self.session.job, self.session.autosave_path)
        if not found:
            raise InputError("There is no autosaved work.")
        names = [f"{index + 1}. {describe(path)}" for index, path in enumerate(found)]
        answer = dialogs.choose(self, question, names) if ask or len(found) > 1 else 0
        return None if answer is None else found[answer]

    def _offer_recovery(self) -> None:
        found = recoverable(self.session.job, self.session.autosave_path)
        self._recovery.setVisible(bool(found))
        self._recovery.setText(f"Recover unsaved work of {saved_at(found[0])}" if found else "")

    def _show_layers(self) -> None:
        self.session.current()
        source = self.session.source
        if source is not None and not source.labels and not self.picker.holds(source):
            self.session.show_input(source)
        self.session.show_result()
        self.session.changed.emit()

    def _offer_channels(self) -> None:
        with contextlib.suppress(InputError):  # the picker says what is wrong
            self.form.offer_channels(self.picker.source().stack.channel_names)

    def _result_changed(self) -> None:
        self._offer_recovery()
        if (settings := self.session.current().result.settings) is not None:
            self.form.show_chosen(settings)

    def _show_progress(self, stage: str, done: int, total: int) -> None:
        self.bar.setRange(0, max(total, 1))
        self.bar.setValue(done)
        self.bar.setFormat(f"{stage} %p%")

    def _show_busy(self, busy: bool) -> None:
        self._working.setVisible(busy)
        self.run_button.setEnabled(not busy)

    def _show_message(self, message: str, refusal: bool) -> None:
        self.message.setText(message)
        self.message.setStyleSheet("border-left: 3px solid #e5533d; padding-left: 4px;" if refusal else "")
