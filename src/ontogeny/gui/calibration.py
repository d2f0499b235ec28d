"""Pixel size, slice step and frame interval, for files that lack them or have them wrong."""

from dataclasses import replace

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QLineEdit, QWidget

from ontogeny.errors import InputError
from ontogeny.gui.widgets import column, row
from ontogeny.settings import Option
from ontogeny.stack import Stack

FIELDS = {"X": ("Pixel", "µm"), "Z": ("Z", "µm"), "T": ("Step", "min")}
TIP = "Pixel size, and the steps between slices and frames, in place of the file's. The next Run uses them."
STEP = Option("", float, low=1e-9)


class CalibrationRow(QWidget):
    changed = Signal()

    def __init__(self, timed: bool) -> None:
        super().__init__(toolTip=TIP)
        self.fields = {axis: QLineEdit(placeholderText="auto") for axis in FIELDS}
        self._parts = {axis: row(", ".join(FIELDS[axis]), field, stretch=1) for axis, field in self.fields.items()}
        column(row(*self._parts.values()), into=self).layout().setContentsMargins(0, 0, 0, 0)
        self._parts["Z"].hide()
        self._parts["T"].setVisible(timed)
        for field in self.fields.values():
            field.setMinimumWidth(30)
            field.editingFinished.connect(self.changed)

    def offer(self, stack: Stack) -> None:
        self._parts["Z"].setVisible(stack.size("Z") > 1)

    def clear(self) -> None:
        for field in self.fields.values():
            field.clear()

    def applied(self, stack: Stack) -> Stack:
        texts = {axis: field.text().strip().removesuffix(FIELDS[axis][1]) for axis, field in self.fields.items()}
        typed = {axis: STEP.check(FIELDS[axis][0], text.replace(",", ".")) for axis, text in texts.items() if text}
        if "X" in typed:  # the other steps keep their proportion to it
            zoom = typed["X"] / stack.spacing.get("X", 1.0)
            space = dict.fromkeys("YX", typed["X"]) | {a: zoom * step for a, step in stack.spacing.items() if a in "ZY"}
            sizes = tuple(zoom * size for size in stack.pixel_sizes)
            stack = replace(stack, spacing={**stack.spacing, **space}, unit="µm", pixel_sizes=sizes)
        if "Z" in typed and stack.unit != "µm":
            raise InputError("Give the pixel size too, as the step between slices is in µm.")
        if "T" in typed:
            stack = replace(stack, time_unit="min", timestamps=())
        return replace(stack, spacing={**stack.spacing, **typed}) if typed else stack
