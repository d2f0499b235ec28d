"""Widgets for a job's settings, made from their declarations."""

from collections.abc import Sequence
from typing import Any

from magicgui.widgets import CheckBox, ComboBox, LineEdit
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QFormLayout, QMenu, QPushButton, QSizePolicy, QWidget
from superqt import QCollapsible

from ontogeny.gui import dialogs
from ontogeny.gui.session import Session
from ontogeny.gui.widgets import button, column, grid
from ontogeny.io.settings_file import JOBS, read_settings, write_settings
from ontogeny.settings import Option, Settings

TOML = "Settings (*.toml)"
# A biologist's words, where a setting's own name or values are not.
LABELS = {
    "diameter": "Cell diameter, px",
    "channel": "Find cells in",
    "order_channels": "Order by",
    "align_channels": "Turn by",
    "outline_channels": "Find specimen in",
    "brightfield_channels": "Brightfield",
    "equalise_channels": "Nuclear stain",
    "mirror": "Allow mirror images",
    "cut": "Several per image",
    "task": "Do",
    "size": "Size tells age",
    "brightness": "Brightness tells age",
    "centre": "Centre each",
    "weights": "Channel weights",
    "kernel_scale": "Likeness reach",
    "shortest_path": "One specimen's frames",
    "resolution": "Compare at, px",
    "slab": "Z slices used",
    "smoothing": "Average over, ranks",
    "wells": "Microwells",
    "drift": "The stage may move",
    "max_step": "Longest step, px",
    "max_gap": "Longest gap, frames",
    "time_limit": "Solver limit, s",
}
VALUES = {
    "signal": "yes",
    "nuisance": "no",
    "both": "register and order",
    "register": "register only",
    "order": "order only",
    "paper": "as published",
}
OF_ONE_DATA_SET = ("diameter", "max_step", "frames", "region", "blur", "weights")


class ChannelMenu(QPushButton):
    """Tick channels by name. With none ticked the choice is automatic."""

    changed = Signal()

    def __init__(self, many: bool) -> None:
        super().__init__("auto")
        self.native = self
        self._many = many
        self._ticked = ()
        self._names: Sequence[str] = ()
        self.setMenu(QMenu(self))
        self.menu().aboutToShow.connect(self._fill)

    @property
    def value(self) -> Any:
        return None if not self._ticked else self._ticked if self._many else self._ticked[0]

    @value.setter
    def value(self, value: Any) -> None:
        self._ticked = () if value is None else tuple(value) if self._many else (value,)
        self.setText(self.words(self._ticked) if self._ticked else "auto")
        self.changed.emit()

    def words(self, channels: Sequence[int]) -> str:
        text = (
            ", ".join(self._names[c] if c < len(self._names) else str(c) for c in channels)
            or "none"
        )
        return text if len(text) < 18 else ", ".join(map(str, channels))

    def offer(self, names: Sequence[str]) -> None:
        if tuple(names) != tuple(self._names):
            self._names = names
            self.value = self.value if max(self._ticked, default=0) < len(names) else None

    def _fill(self) -> None:
        self.menu().clear()
        self.menu().addAction("auto", lambda: setattr(self, "value", None))
        for channel, name in enumerate(self._names):
            toggled = sorted({*self._ticked} ^ {channel}) if self._many else channel
            action = self.menu().addAction(
                name, lambda toggled=toggled: setattr(self, "value", toggled)
            )
            action.setCheckable(True)
            action.setChecked(channel in self._ticked)


class SettingsForm(QWidget):
    """`main` settings are in view; the rest are folded away.

    After a run, each "auto" shows what was chosen.
    """

    changed = Signal()

    def __init__(self, session: Session, main: Sequence[str]) -> None:
        super().__init__()
        self.session = session
        self.kind = JOBS[session.job]
        self.fields = {
            name: self._field(name, option)
            for name, option in self.kind.options().items()
            if len(option.choices) != 1
        }
        shown = QWidget()
        folded = QWidget()
        for holder, names in (
            (shown, main),
            (folded, [name for name in self.fields if name not in main]),
        ):
            layout = QFormLayout(holder)
            layout.setContentsMargins(0, 0, 0, 0)
            layout.setVerticalSpacing(3)
            layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
            for name in names:
                self.fields[name].native.setSizePolicy(
                    QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed
                )
                layout.addRow(LABELS.get(name, name.capitalize()), self.fields[name].native)
                for widget in (
                    self.fields[name].native,
                    layout.labelForField(self.fields[name].native),
                ):
                    widget.setToolTip(f"<p>{self.kind.options()[name].help}</p>")
        self.more = QCollapsible("More settings")
        self.more.setDuration(0)
        self.more.layout().setContentsMargins(0, 0, 0, 0)
        self.more.addWidget(folded)
        save = button(
            "Save settings…",
            "For this dock, the command line or a batch.",
            lambda: session.attempt(self._save),
        )
        self.more.addWidget(
            grid(
                save,
                button("Load settings…", "From a TOML file.", lambda: session.attempt(self._load)),
            )
        )
        column(shown, into=self)
        self.set_values({})
        for name, value in session.typed.items():
            self.fields[name].value = value
        for field in self.fields.values():
            field.changed.connect(self._field_changed)

    def _field_changed(self, *_: object) -> None:
        self.session.typed = {name: field.value for name, field in self.fields.items()}
        self.changed.emit()

    def _field(self, name: str, option: Option) -> Any:
        if "channel" in name:
            return ChannelMenu(option.many)
        if option.choices:
            return ComboBox(choices=[(VALUES.get(one, one), one) for one in option.choices])
        if option.kind is bool:
            optional = getattr(self.kind(), name) is None
            return (
                ComboBox(choices=[("auto", "auto"), ("yes", True), ("no", False)])
                if optional
                else CheckBox()
            )
        return LineEdit()

    def settings(self) -> Settings:
        values = {name: field.value for name, field in self.fields.items()}
        for name, option in self.kind.options().items():
            if isinstance(self.fields.get(name), LineEdit):
                values[name] = (
                    values[name].strip() if option.many else values[name].strip().replace(",", ".")
                )
        return self.kind.from_mapping(
            {name: value for name, value in values.items() if value not in ("", "auto", None)}
        )

    def set_values(self, values: dict[str, Any]) -> None:
        settings = self.kind.from_mapping(values)
        for name, field in self.fields.items():
            value = getattr(settings, name)
            if isinstance(field, LineEdit):
                field.value = _text(value)
                field.native.setPlaceholderText("auto")
            else:
                field.value = "auto" if value is None and isinstance(field, ComboBox) else value

    def forget_images(self) -> None:
        """Sizes, channels and ranges that suited the last images say nothing about the next."""
        for name, field in self.fields.items():
            if isinstance(field, ChannelMenu):
                field.value = None
            elif isinstance(field, LineEdit):
                field.native.setPlaceholderText("auto")
                field.value = "" if name in OF_ONE_DATA_SET else field.value
            elif isinstance(field, ComboBox) and "auto" in field.choices:
                field.native.setItemText(0, "auto")

    def offer_channels(self, names: Sequence[str]) -> None:
        for field in self.fields.values():
            if isinstance(field, ChannelMenu):
                field.offer(names)

    def show_chosen(self, chosen: Settings) -> None:
        for name, value in chosen.as_mapping().items():
            field = self.fields.get(name)
            if isinstance(field, LineEdit):
                field.native.setPlaceholderText(f"auto: {_text(value)}")
            elif isinstance(field, ChannelMenu) and field.value is None:
                field.setText(
                    f"auto: {field.words(value if isinstance(value, tuple) else [value])}"
                )
            elif field is not None and field.value == "auto" != value:
                field.native.setItemText(
                    0, f"auto: {'yes' if value is True else VALUES.get(value, 'no')}"
                )

    def _save(self) -> None:
        settings = self.settings()
        if path := dialogs.save_file(self, "Save settings", f"{self.session.job}.toml", TOML):
            write_settings(settings, path, overwrite=True)

    def _load(self) -> None:
        if path := dialogs.open_file(self, "Load settings", TOML):
            self.set_values(read_settings(path, self.session.job)[1])


def _text(value: Any) -> str:
    return (
        ""
        if value is None
        else ", ".join(map(_text, value))
        if isinstance(value, tuple)
        else f"{value:g}"
    )
