"""Teach the network from the user's corrections, and open or save the model."""

from collections.abc import Awaitable, Callable

from qtpy.QtWidgets import QWidget

import ontogeny
from ontogeny.gui import dialogs
from ontogeny.gui.actions import action
from ontogeny.gui.runner import in_background
from ontogeny.gui.tracking.session import TrackSession
from ontogeny.gui.widgets import Entries, column, menu_button, row
from ontogeny.io.model_file import open_model, save_model

MODELS = "Taught models (*.npz)"


class TeachBar(QWidget):
    def __init__(self, session: TrackSession, teach: Callable[[], Awaitable[None]]) -> None:
        super().__init__()
        self.session = session
        tip = (
            "Learn from the cells that you corrected, checked or clicked, and run again. It takes "
            "about a minute, and Undo takes it back."
        )
        entries: Entries = {
            "Use a model file…": self._open,
            "Save this model…": self._save,
            "Use the standard model": lambda: self._use(None, "the standard model"),
        }
        self.teach_button = action(session, "Teach", tip, teach)
        self.menu = menu_button("Model", "For other movies and batches.", entries, session.attempt)
        column(row(self.teach_button, self.menu, stretch=0), into=self)

    def _use(self, model: dict | None, name: str) -> None:
        self.session.choose_model(model)
        self.session.say(f"The next run uses {name}.")

    async def _open(self) -> None:
        if path := dialogs.open_file(self, "Open a model", MODELS):
            self._use(await in_background(lambda _: open_model(path)), path.name)

    async def _save(self) -> None:
        model = self.session.lineage.model
        if model is None:
            raise ontogeny.InputError("This result is from the standard model. Press Teach first.")
        if path := dialogs.save_file(self, "Save the model", "model.npz", MODELS):
            await in_background(lambda _: save_model(model, path, overwrite=True), writes=True)
            self.session.say(f"Saved {path.name}.")
