"""Undo, Save and the Project menu; and finding work, or images, that went missing."""

import textwrap
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QSizePolicy, QWidget

from ontogeny.errors import InputError
from ontogeny.gui import dialogs
from ontogeny.gui.actions import action
from ontogeny.gui.picker import SourcePicker
from ontogeny.gui.runner import in_background
from ontogeny.gui.session import Session
from ontogeny.gui.source import Source
from ontogeny.gui.widgets import Entries, column, menu_button, row
from ontogeny.io.autosave import describe, recoverable
from ontogeny.io.files import is_pattern
from ontogeny.io.image_link import ImageLink
from ontogeny.io.project import Project, open_project
from ontogeny.io.recent import remember_project
from ontogeny.lineage.model import Lineage
from ontogeny.stack import Stack

PROJECT = "Ontogeny project (*.ontogeny)"
UNDO_LETTERS = 15


class ProjectBar(QWidget):
    """`recovery` is a button for the top of the dock, while there is work to recover."""

    def __init__(
        self, session: Session, picker: SourcePicker, opened: Callable[[], Awaitable[None]]
    ) -> None:
        super().__init__()
        self.session = session
        self._picker = picker
        self._opened = opened
        self.recovery = action(
            session, "", "Work that was autosaved but never saved.", self._recover
        )
        self._offered: Path | None = None
        entries: Entries = {
            "Open…": lambda: self.open(dialogs.open_file(self, "Open a project", PROJECT)),
            "Save as…": partial(self._save, None),
            "Find images…": self._find_images,
            "Show the result's layers": self._show_layers,
            "Discard autosaved work…": self._discard,
        }
        self.menu = menu_button("Project", "", entries, session.attempt)
        self._undo = undo = action(session, "Undo", "Ctrl+Z", partial(session.step_history, -1))
        redo = action(session, "Redo", "Ctrl+Shift+Z", partial(session.step_history, 1))
        save = action(
            session,
            "Save",
            "Save results, corrections and their history.",
            lambda: self._save(session.path),
        )
        undo.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        column(row(undo, redo, save, self.menu, stretch=0), into=self)
        session.changed.connect(self._name_undo)
        session.changed.connect(self.offer_recovery)

    def _name_undo(self) -> None:
        step = self.session.last_step().lower()
        brief = textwrap.shorten(step, UNDO_LETTERS, placeholder="…")
        self._undo.setText(f"Undo ({brief})" if step else "Undo")
        self._undo.setToolTip(f"Ctrl+Z: {step or 'nothing to undo'}")

    def _save(self, path: Path | None) -> None:
        project = self.session.current()
        if self.session.saver.busy:
            raise InputError("The last save is still being written. Save again in a moment.")
        if path is not None and not project.knows(path):
            question = (
                f"{path.name} was saved from elsewhere since you opened it. Replace it, and keep "
                "a copy of its corrections? No saves yours under another name."
            )
            path = path if dialogs.confirm(self, question) else None
        if path := path or dialogs.save_file(self, "Save the project", "project.ontogeny", PROJECT):
            self.session.saver.start(self.session.save(path))

    async def open(
        self, path: Path | None, project: Project | None = None, *, recovered: bool = False
    ) -> None:
        if path is None:
            return
        session = self.session
        project = project or await in_background(lambda _: open_project(path))
        if isinstance(project.result, Lineage) != (session.job == "track"):
            raise InputError(
                f"{path.name} belongs to the other job. Open it in that dock, or drop it on napari."
            )
        stack = await self.linked(project.images, "images")
        source = None if stack is None else await in_background(lambda _: Source.of_file(stack))
        project.images = await in_background(lambda _: ImageLink.to(stack)) or project.images
        self._picker.calibration.clear()  # the project has its own
        if source is not None:
            await session.show_input(source)
        await session.adopt(project, source, path=None if recovered else path)
        if recovered:
            session.autosaver.take_over(path)
        else:
            remember_project(path)
        await self._opened()
        advice = " It has no images: see Project > Find images." if session.source is None else ""
        session.say(f"Opened {'the autosaved work' if recovered else path.name}.{advice}")

    async def linked(self, link: ImageLink | None, what: str) -> Stack | None:
        """Open a project's images. If they have moved, offer to look for them."""
        place = None
        while link is not None:
            try:
                return await in_background(partial(_open_link, link, place))
            except InputError as error:
                if not dialogs.confirm(
                    self, f"The project's {what} cannot be opened. {error}\n\nLook for them?"
                ):
                    return None
            if (place := self._ask_where(Path(link.path))) is None:
                return None
        return None

    def _ask_where(self, old: Path) -> Path | None:
        if is_pattern(old):
            folder = dialogs.open_folder(self, f"Find {old.parent.name}")
            return folder and folder / old.name
        ask = dialogs.open_folder if old.suffix in ("", ".zarr") else dialogs.open_file
        return ask(self, f"Find {old.name}")

    async def _find_images(self) -> None:
        """Take the picked layer for the project's images, or ask for their file."""
        project = self.session.current()
        picker = self._picker
        if picker.layers and dialogs.confirm(
            self, f"Are the project's images '{picker.layer.currentText()}'?"
        ):
            source = picker.source_on_show()
        elif (stack := await self.linked(project.images, "images")) is not None:
            await self.session.show_input(source := Source.of_file(stack))
        else:
            raise InputError("Open the images with the Open button, then choose Find images again.")
        needed = (
            project.result.frames[1] + 1
            if isinstance(project.result, Lineage)
            else len(project.result)
        )
        if len(source.stack) < needed:
            raise InputError(
                f"The project needs {needed} images, but these are {len(source.stack)}."
            )
        project = replace(project, images=await in_background(lambda _: ImageLink.to(source.stack)))
        await self.session.adopt(project, source, self.session.masks, continued=True)

    async def _show_layers(self) -> None:
        self.session.current()
        source = self.session.source
        if source is not None and not source.labels and not self._picker.pick(source):
            await self.session.show_input(source)
        await self.session.show_result()
        self.session.bring_to_front()
        self.session.changed.emit()

    async def _recover(self) -> None:
        await self.open(self._pick_autosave("Recover:", ask=False), recovered=True)
        self.offer_recovery()

    def _discard(self) -> None:
        if path := self._pick_autosave("Delete for good:", ask=True):
            path.unlink()
        self.offer_recovery()

    def _pick_autosave(self, question: str, ask: bool) -> Path | None:
        found = recoverable(self.session.job)
        if not found:
            raise InputError("There is no autosaved work.")
        if len(found) == 1 and not ask:
            return found[0]
        answer = dialogs.choose(
            self, question, [f"{index}. {describe(path)}" for index, path in enumerate(found, 1)]
        )
        return None if answer is None else found[answer]

    def offer_recovery(self) -> None:
        found = recoverable(self.session.job)
        self.recovery.setVisible(bool(found))
        if found and found[0] != self._offered:
            self._offered = found[0]
            self.recovery.setText(
                f"Recover unsaved work\n{describe(found[0])[-40:].replace('&', '&&')}"
            )


def _open_link(link: ImageLink, place: Path | None, _: object) -> Stack:
    return link.open(place)
