"""Pixel size, slice step and frame interval, for files that lack them or have them wrong."""

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QLineEdit, QWidget

from ontogeny.calibration import Calibration
from ontogeny.gui.widgets import column, row
from ontogeny.settings import Option
from ontogeny.stack import Stack

FIELDS = {"X": ("Pixel", "µm"), "Z": ("Z", "µm"), "T": ("Frame", "min")}
TIP = "Pixel size, and the steps between slices and frames, in place of the file's."
STEP = Option("", float, low=1e-9)


class CalibrationRow(QWidget):
    changed = Signal()

    def __init__(self, timed: bool) -> None:
        super().__init__(toolTip=TIP)
        self.fields = {axis: QLineEdit(placeholderText="unknown") for axis in FIELDS}
        self._parts = {
            axis: row(", ".join(FIELDS[axis]), field, stretch=1)
            for axis, field in self.fields.items()
        }
        column(row(*self._parts.values()), into=self).layout().setContentsMargins(0, 0, 0, 0)
        self._parts["Z"].hide()
        self._parts["T"].setVisible(timed)
        for field in self.fields.values():
            field.setMinimumWidth(30)
            field.editingFinished.connect(self.changed)

    def offer(self, stack: Stack) -> None:
        """Each field shows the file's own value, if it has one."""
        self._parts["Z"].setVisible(stack.size("Z") > 1)
        for axis, field in self.fields.items():
            unit = stack.time_unit if axis == "T" else stack.unit
            is_known = axis in stack.spacing and unit not in ("pixel", "frame")
            field.setPlaceholderText(f"{stack.spacing[axis]:.3g} {unit}" if is_known else "unknown")

    def clear(self) -> None:
        for field in self.fields.values():
            field.clear()

    def applied(self, calibration: Calibration) -> Calibration:
        """With whatever is typed."""
        return calibration.with_steps(*map(self._typed, FIELDS))

    def _typed(self, axis: str) -> float | None:
        name, unit = FIELDS[axis]
        text = self.fields[axis].text().strip().removesuffix(unit).replace(",", ".")
        return float(STEP.check(name, text)) if text else None
