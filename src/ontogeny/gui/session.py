"""What a viewer is working on. It outlives docks and layers, so closing or deleting those loses nothing."""

import atexit
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from napari.layers import Image
from qtpy.QtCore import QObject, QTimer, Signal

from ontogeny.errors import InputError
from ontogeny.gui.layers import ROLE, show_images
from ontogeny.gui.runner import Runner, explain
from ontogeny.gui.source import SOURCE, Source, same_images
from ontogeny.io.autosave import new_autosave_path
from ontogeny.io.project import Project, save_project
from ontogeny.lineage.model import Lineage
from ontogeny.progress import Progress
from ontogeny.stack import Stack

AUTOSAVE_MS = 1000


class Session(QObject):
    job: ClassVar[str]
    _open: ClassVar[dict[tuple[int, str], Any]] = {}

    changed = Signal()  # the result, or its corrections
    selected = Signal()
    said = Signal(str, bool)  # a message, and whether it is a refusal

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self.viewer, self.runner = viewer, Runner()
        self.project: Project | None = None
        self.source: Source | None = None
        self.path: Path | None = None
        self.typed: dict[str, Any] = {}  # the settings form, for a dock that is closed and opened again
        self.autosave_path = new_autosave_path(self.job)
        self._unsaved = False
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._autosave = QTimer(self, interval=AUTOSAVE_MS, timeout=self._autosave_soon)
        self.runner.failed.connect(self.refuse)
        atexit.register(self.flush)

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
        self.viewer.status = message
        self.said.emit(message, refusal)

    def refuse(self, message: str) -> None:
        self.say(message, True)

    def attempt(self, action: Callable[[], object]) -> bool:
        """Do what the user asked, or tell them why not."""
        try:
            action()
        except Exception as error:
            self.refuse(explain(error))
            return False
        return True

    def run(self, work: Callable[[Progress], Any], then: Callable[[Any], object]) -> None:
        self.say("")
        self.attempt(lambda: self.runner.start(work, then))

    def current(self, *, to_edit: bool = False) -> Project:
        if self.project is None:
            raise InputError("Press Run first, or open a project.")
        if to_edit and self.runner.busy:
            raise InputError("Wait for the running job, or cancel it: a change now would be lost.")
        return self.project

    def images(self) -> Source:
        if self.source is None or self.source.labels:
            raise InputError("This needs the images. Choose Project > Find images.")
        return self.source

    @property
    def movie(self) -> Stack | None:
        return None if self.source is None or self.source.labels else self.source.stack

    def show_input(self, source: Source, limits: np.ndarray | None = None) -> None:
        for layer in self.viewer.layers:
            layer.visible &= not ({SOURCE, ROLE} & layer.metadata.keys())
        for layer in [layer for layer in self.viewer.layers if SOURCE in layer.metadata]:
            if isinstance(layer, Image) and same_images(layer.metadata[SOURCE], source):  # opened again
                self.viewer.layers.remove(layer)
        show_images(self.viewer, source, "", limits=limits)
        self.viewer.dims.set_current_step(self.viewer.dims.ndim - len(source.scale), 0)
        self.viewer.reset_view()
        self.say(" ".join(source.stack.warnings))

    def adopt(
        self, project: Project, source: Source | None, *, path: Path | None = None, continued: bool = False
    ) -> None:
        """Work on this project from now on. Unsaved work on another stays recoverable."""
        if not continued:
            self.flush()
            if self.autosave_path.exists():
                self.say("This is a new project. Your corrections to the last one are under Recover, above.")
            self.path, self.autosave_path = path, new_autosave_path(self.job)
        self.project, self.source = project, source
        if continued:
            self.touch()
        else:
            self.show_result()
            self.changed.emit()

    def show_result(self) -> None:
        """Add or update the result's layers."""
        raise NotImplementedError

    def touch(self) -> None:
        """The project was changed."""
        self._unsaved = True
        if not self._autosave.isActive():
            self._autosave.start()
        self.show_result()
        self.changed.emit()

    def snapshot(self) -> Project:
        """The project as it is now, for another thread to read."""
        project = self.current()
        result = project.result.copy() if isinstance(project.result, Lineage) else project.result
        return replace(project, result=result, fixes=project.fixes.copy())

    def save(self, path: Path) -> None:
        self.flush()
        save_project(self.current(), path, overwrite=True)
        self.path = path
        self.autosave_path.unlink(missing_ok=True)
        self.say(f"Saved {path.name}.")

    def flush(self) -> None:
        """Bring the autosave up to date now."""
        if self._writing is not None:
            self._unsaved |= self._writing.exception() is not None
            self._writing = None
        if self._unsaved:
            self._unsaved = not self.attempt(
                lambda: save_project(self.current(), self.autosave_path, overwrite=True, compress=False)
            )

    def _autosave_soon(self) -> None:
        if self._writing is not None:
            if not self._writing.done():
                return
            if (error := self._writing.exception()) is not None:
                self._unsaved = True
                self.refuse(f"Autosave failed; save your work elsewhere. {explain(error)}")
            self._writing = None
        if self._unsaved:
            self._unsaved = False
            self._writing = self._writer.submit(
                save_project, self.snapshot(), self.autosave_path, overwrite=True, compress=False
            )
        else:
            self._autosave.stop()
