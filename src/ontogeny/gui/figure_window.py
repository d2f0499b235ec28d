"""A window for a finished figure."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDialog, QWidget

from ontogeny.gui import dialogs
from ontogeny.gui.dialogs import FIGURES
from ontogeny.gui.session import Session
from ontogeny.gui.widgets import button, column, row
from ontogeny.io.table import write_table


class FigureWindow(QDialog):
    """A Matplotlib figure, with buttons to save it and the table behind it."""

    def __init__(
        self, parent: QWidget, session: Session, name: str, figure: Any, table: pd.DataFrame | None = None
    ) -> None:
        from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg  # slow to import

        from ontogeny.io.write_figure import plain_text, write_figure

        super().__init__(parent, windowTitle=name.capitalize())
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.figure, self.table = plain_text(figure), table

        def saver(what: str, suffix: str, kinds: str, write: Callable[..., None], content: Any) -> QWidget:
            def save() -> None:
                if path := dialogs.save_file(self, f"Save the {what}", name.replace(" ", "-") + suffix, kinds):
                    write(content, path, overwrite=True)
                    session.say(f"Wrote {path.name}.")

            return button(f"Save {what}…", "", lambda: session.attempt(save))

        buttons = [saver("figure", ".svg", FIGURES, write_figure, figure)]
        buttons += [] if table is None else [saver("table", ".csv", "CSV (*.csv)", write_table, table)]
        size = (figure.get_size_inches() * 100).astype(int)
        column(FigureCanvasQTAgg(figure), row(*buttons), into=self, top=False)
        self.layout().setStretch(0, 1)
        self.resize(min(int(size[0]), 1200), min(int(size[1]) + 40, 680))
        self.show()
