"""Small builders that the docks share."""

from collections.abc import Callable, Mapping

from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QMenu,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

Entries = Mapping[str, Callable[[], object]]  # of a menu


def button(text: str, tip: str, action: Callable[[], object]) -> QPushButton:
    made = QPushButton(text)
    made.setToolTip(tip)
    made.clicked.connect(lambda: action())
    return made


def menu_button(
    text: str, tip: str, entries: Entries, attempt: Callable[[Callable[[], object]], object]
) -> QPushButton:
    made = QPushButton(text, toolTip=tip)
    made.setMenu(QMenu(made))
    for entry, act in entries.items():
        made.menu().addAction(entry, lambda act=act: attempt(act))
    return made


def note(text: str = "") -> QLabel:
    """Wrapped plain text: a file's name is never read as markup."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Minimum)
    return label


def heading(text: str) -> QLabel:
    return QLabel(f"<b>{text}</b>")


def row(*parts: QWidget | str, stretch: int | None = None) -> QWidget:
    made = QWidget()
    layout = QHBoxLayout(made)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for index, part in enumerate(parts):
        layout.addWidget(QLabel(part) if isinstance(part, str) else part, int(index == stretch))
    return made


def grid(*parts: QWidget, columns: int = 2) -> QWidget:
    made = QWidget()
    layout = QGridLayout(made)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(3)
    for index, part in enumerate(parts):
        layout.addWidget(part, *divmod(index, columns))
    return made


def column(*parts: QWidget, into: QWidget | None = None, top: bool = True) -> QWidget:
    """Stack widgets. With `top`, spare room goes below them."""
    made = into or QWidget()
    layout = QVBoxLayout(made)
    layout.setContentsMargins(2, 2, 2, 2)
    layout.setSpacing(4)
    for part in parts:
        layout.addWidget(part)
    if top:
        layout.setAlignment(Qt.AlignmentFlag.AlignTop)
    return made


def page(*parts: QWidget) -> QScrollArea:
    """A column that scrolls, so that no dock outgrows a small screen."""
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFrameShape(QScrollArea.Shape.NoFrame)
    area.setWidget(column(*parts))
    area.widget().layout().addStretch(1)
    return area
