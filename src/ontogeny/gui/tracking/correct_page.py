"""The selected cell, and just the edits that fit the selection."""

from contextlib import suppress
from functools import partial

from qtpy.QtWidgets import QCheckBox, QLineEdit, QWidget

from ontogeny.errors import EditError
from ontogeny.gui.actions import result_action
from ontogeny.gui.tracking.gestures import GESTURES
from ontogeny.gui.tracking.session import TrackSession
from ontogeny.gui.widgets import column, grid, heading, note, row
from ontogeny.lineage.cells import FATES

HOW = (
    "Click a cell to select it; or two or three, one after the other, to link them. Add, move and "
    "delete cells with the tools of the layer 'cells'."
)


class CorrectPage(QWidget):
    def __init__(self, session: TrackSession) -> None:
        super().__init__()
        self.session = session
        self.selected = note(HOW)
        self.buttons = {
            one: result_action(session, one.label, one.tip, partial(one.act, session.canvas))
            for one in GESTURES
        }
        self._groups = {}
        for title in dict.fromkeys(gesture.group for gesture in GESTURES):
            buttons = [button for one, button in self.buttons.items() if one.group == title]
            self._groups[title] = column(heading(title), grid(*buttons))
        self.tag = QLineEdit(placeholderText="such as neuron, or Sox2")
        self.heritable = QCheckBox("and its descendants", checked=True)
        actions = {"Tag cell": self._tag, "Tag clone": self._tag_clone, "Untag": self._untag}
        tags = (result_action(session, text, "", act) for text, act in actions.items())
        named = row(self.tag, self.heritable, stretch=0)
        self._tags = column(heading("Tags"), named, grid(*tags, columns=3))
        numbers = QCheckBox("Track numbers", checked=True, toggled=session.canvas.show_numbers)
        column(self.selected, *self._groups.values(), self._tags, numbers, into=self)
        session.changed.connect(self._describe)
        session.selected.connect(self._describe)
        session.connect_while(self, session.viewer.dims.events.point, self._describe)
        self._describe()

    def showEvent(self, event: object) -> None:
        self._describe()

    def _describe(self, *_: object) -> None:
        rows = self.session.selection
        if rows:
            with suppress(EditError):  # its track does not reach the frame in view
                rows = [*rows[:-1], *self.session.canvas.ringed(1)]
        self.selected.setText(self._in_words(rows) if rows else HOW)
        self._tags.setVisible(bool(rows))
        if rows and not self.isVisible():
            return
        fitting = [one for one in GESTURES if rows and one.fits(self.session.lineage, rows)]
        for title, group in self._groups.items():
            members = [one for one in GESTURES if one.group == title]
            layout = self.buttons[members[0]].parentWidget().layout()
            for place, gesture in enumerate(sorted(members, key=lambda one: one not in fitting)):
                layout.addWidget(self.buttons[gesture], *divmod(place, 2))
                self.buttons[gesture].setVisible(gesture in fitting)
            group.setVisible(any(gesture in fitting for gesture in members))

    def _in_words(self, rows: list[int]) -> str:
        lineage = self.session.lineage
        cell = lineage.cells[rows[-1]]
        marks = [f"confidence {cell['confidence']:.2f}", FATES[cell["fate"]]]
        marks += ["checked"] * bool(cell["checked"])
        earlier = "; ".join(map(lineage.describe, rows[-2::-1])) if len(rows) > 1 else "none"
        facts = ", ".join(filter(None, marks))
        return f"Selected: {lineage.describe(rows[-1])}, {facts}.\nBefore it: {earlier}."

    def _tag(self) -> None:
        rows = self.session.picked(1)
        heritable = self.heritable.isChecked()
        self.session.edit(
            lambda edits: edits.tag(rows[0], self.tag.text(), heritable=heritable), rows
        )

    def _tag_clone(self) -> None:
        rows = self.session.picked(1)
        self.session.edit(lambda edits: edits.tag_clone(rows[0], self.tag.text()), rows)

    def _untag(self) -> None:
        rows = self.session.picked(1)
        self.session.edit(lambda edits: edits.untag(rows[0], self.tag.text()), rows)
