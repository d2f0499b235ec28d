"""What a viewer is working on.

It outlives docks and layers, so closing or deleting those loses nothing.
"""

import inspect
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

from napari.layers import Image
from qtpy.QtCore import QObject, Signal

from ontogeny.calibration import Calibration, calibrated
from ontogeny.errors import InputError
from ontogeny.figures.pixels import display_limits
from ontogeny.gui.autosaver import Autosaver
from ontogeny.gui.layers import ROLE, guard_removals, show_images
from ontogeny.gui.runner import Runner, at_once, breathe, explain, in_background
from ontogeny.gui.source import SOURCE, Source
from ontogeny.io.project import Project, kept_note, save_project
from ontogeny.io.recent import remember_project
from ontogeny.lineage.model import Lineage
from ontogeny.stack import Stack


class Session(QObject):
    job: ClassVar[str]
    _open: ClassVar[dict[tuple[int, str], Any]] = {}

    changed = Signal()  # the result, or its corrections
    selected = Signal()
    returned = Signal()  # to the result, whatever images were picked meanwhile
    said = Signal(str, bool)  # a message, and whether it is a refusal

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self.viewer = viewer
        self.runner = Runner()
        self.autosaver = Autosaver(self.job, self.snapshot)
        self.project: Project | None = None
        self.source: Source | None = None
        self.masks: Stack | None = None  # that a lineage was made from
        self.path: Path | None = None
        self.other_images = ""  # the name of those that are picked, if they are not the result's
        self.message = ""  # the last that was said
        self.typed: dict[
            str, Any
        ] = {}  # the settings form, for a dock that is closed and opened again
        self.saver = Runner()  # its own, so that saving waits for no run and holds up no edit
        for worker in (self.runner, self.saver, self.autosaver):
            worker.failed.connect(self.refuse)
        guard_removals(viewer)

    def close(self) -> None:
        """The window has closed, so unsaved work may now be offered to another."""
        self.runner.cancel()
        self.autosaver.start_anew()

    @classmethod
    def of(cls, viewer: Any) -> Self:
        viewer = getattr(viewer, "__wrapped__", viewer)  # napari hands docks a proxy
        if (id(viewer), cls.job) not in cls._open:
            cls._open[id(viewer), cls.job] = cls(viewer)
        session: Self = cls._open[id(viewer), cls.job]
        return session

    def connect_while(self, widget: QObject, event: Any, callback: Callable[..., None]) -> None:
        """Connect one of napari's events for as long as a widget lives."""
        event.connect(callback)
        widget.destroyed.connect(lambda: event.disconnect(callback))

    def say(self, message: str, refusal: bool = False) -> None:
        self.message = message
        self.viewer.status = message.replace("\n", "; ")
        self.said.emit(message, refusal)

    def refuse(self, message: str) -> None:
        self.say(message, True)

    def attempt(self, action: Callable[[], object]) -> bool:
        """Do what the user asked, or tell them why not. An action that returns a job starts it."""
        try:
            if inspect.iscoroutine(job := action()):
                self.say("")
                self.runner.start(job)
        except Exception as error:
            self.refuse(explain(error))
            return False
        return True

    def current(self, *, to_edit: bool = False) -> Project:
        if self.project is None:
            raise InputError("Press Run first, or open a project.")
        if to_edit and self.runner.busy:
            raise InputError("Wait for the running job, or cancel it: a change now would be lost.")
        return self.project

    def require_on_show(self) -> None:
        if self.source is not None and self.other_images:
            raise InputError(
                f"The result is of '{self.source.name}', but '{self.other_images}' is shown. Press "
                "Run for these images, or choose Project > Show the result's layers."
            )

    def images(self) -> Source:
        if self.source is None or self.source.labels:
            raise InputError("This needs the images. Choose Project > Find images.")
        return self.source

    @property
    def movie(self) -> Stack | None:
        return None if self.source is None or self.source.labels else self.source.stack

    async def show_input(self, source: Source) -> None:
        limits = await in_background(lambda _: display_limits(source.stack))
        await breathe()
        # One data set at a time. What is removed here comes back from its file or its project.
        for layer in list(self.viewer.layers):
            if ROLE in layer.metadata or (SOURCE in layer.metadata and isinstance(layer, Image)):
                self.viewer.layers.remove(layer)
            elif SOURCE in layer.metadata:
                layer.visible = False
        await show_images(self.viewer, source, "", limits=limits)
        self.viewer.dims.set_current_step(max(0, self.viewer.dims.ndim - source.placement.ndim), 0)
        self.viewer.reset_view()
        self.say(" ".join(source.stack.warnings))

    async def adopt(
        self,
        project: Project,
        source: Source | None,
        masks: Stack | None = None,
        *,
        path: Path | None = None,
        continued: bool = False,
    ) -> None:
        """Work on this project from now on. Unsaved work on another stays recoverable."""
        await breathe()
        self.leave(source, continued)
        if not continued:
            self.path = path
            if self.autosaver.start_anew():
                self.say(
                    "This is a new project. Your corrections to the last one are under Recover, "
                    "above."
                )
        elif self.project is not None:
            project.revisions = self.project.revisions
        self.project = project
        self.source = source
        self.masks = masks
        if continued:
            self.autosaver.touch()
        await self.show_result()
        self.changed.emit()

    def recalibrate(self, source: Source) -> None:
        """The result's own images have been calibrated or placed anew."""
        before = self.images()
        old, new = (Calibration.of(one.stack) for one in (before, source))
        if source.placement != before.placement:
            self.leave(source, continued=True)
            self.source = before._replace(placement=source.placement)
            at_once(self.show_result())
        if new != old:
            self.recalibrate_as(new)

    def recalibrate_as(self, calibration: Calibration) -> None:
        project = self.current(to_edit=True)
        result = project.result
        if self.movie is not None:
            before = Calibration.of(self.movie)
            self.source = self.images()._replace(stack=calibrated(self.movie, calibration))
            project.images = project.images and project.images.calibrated_as(self.source.stack)
            if isinstance(result, Lineage):  # imported tracks may know more than the images do
                calibration = result.calibration.following(before, calibration)
        elif isinstance(result, Lineage) and calibration == result.calibration:
            return
        if isinstance(result, Lineage):
            result.calibration = calibration
        self.say("The result has the new calibration.")
        self.touch()

    def bring_to_front(self) -> None:
        """Show the result's layers above any images that were opened since."""
        raise NotImplementedError

    def leave(self, source: Source | None, continued: bool) -> None:
        """Drop what does not carry over to the project that is about to be adopted."""

    async def show_result(self) -> None:
        """Add or update the result's layers."""
        raise NotImplementedError

    def last_step(self) -> str:
        """What Undo would take back; empty if nothing."""
        raise NotImplementedError

    def step_history(self, direction: int) -> None:
        """Undo (-1) or redo (1)."""
        raise NotImplementedError

    def touch(self) -> None:
        """The project was changed."""
        self.autosaver.touch()
        at_once(self.show_result())
        self.changed.emit()

    def snapshot(self) -> Project:
        """The project as it is now, for another thread to read."""
        project = self.current()
        result = project.result.copy() if isinstance(project.result, Lineage) else project.result
        return replace(project, result=result, fixes=project.fixes.copy())

    async def save(self, path: Path) -> None:
        project = self.snapshot()
        edits = self.autosaver.edits
        work = self.autosaver.path
        self.say(f"Saving {path.name}…")
        kept = await in_background(
            lambda _: save_project(project, path, overwrite=True), writes=True
        )
        if self.autosaver.path == work:  # no other project was opened meanwhile
            self.path = path
            if self.autosaver.edits == edits:
                self.autosaver.discard()
        remember_project(path)
        self.say(" ".join([f"Saved {path.name}.", *kept_note(kept)]))
