"""Choose the images for a job: a layer, or a file that is opened with its axes and calibration."""

import contextlib
from pathlib import Path
from typing import Any

from napari.layers import Image
from qtpy.QtCore import QTimer, Signal
from qtpy.QtWidgets import QComboBox, QLineEdit, QWidget

from ontogeny.calibration import Calibration, calibrated
from ontogeny.errors import InputError
from ontogeny.gui import dialogs
from ontogeny.gui.calibration import CalibrationRow
from ontogeny.gui.layers import ROLE, show_images
from ontogeny.gui.runner import at_once, in_background
from ontogeny.gui.session import Session
from ontogeny.gui.source import SOURCE, Source, same_axes, same_images, shown_axes, source_of
from ontogeny.gui.widgets import button, column, menu_button, note, row
from ontogeny.io.file_names import SeveralSeries
from ontogeny.io.folders import position_name
from ontogeny.io.image_file import READERS
from ontogeny.io.images import open_images, open_positions
from ontogeny.stack import AXIS_LETTERS, Stack, as_stack

AXIS_WORDS = {"N": "snapshots", "T": "frames", "C": "channels", "Z": "slices"}


def narrow_combo(tip: str) -> QComboBox:
    combo = QComboBox(toolTip=tip, minimumContentsLength=8)
    combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return combo


class SourcePicker(QWidget):
    changed = Signal()
    replaced = Signal()  # other images were picked in place of some
    recalibrated = Signal()  # by typing, or by scaling or moving the layer
    masks_found = Signal(object)  # the pattern of some that lie beside the images just opened

    def __init__(self, session: Session, lead: str) -> None:
        super().__init__()
        self.session = session
        self.viewer = session.viewer
        self.lead = lead
        self._entries: list[list[Any]] = []
        self._last: Source | None = None
        self._watched: list[Any] = []  # the events of the picked layer
        self.layer = narrow_combo("The images to work on.")
        self.axes = QLineEdit(
            toolTip=f"One letter per axis: {AXIS_LETTERS}. Change them if they are wrong."
        )
        self.axes.setFixedWidth(64)
        self.summary = note()
        self._axes_row = row("Axes", self.axes, note(AXIS_LETTERS), stretch=2)
        self._axes_row.hide()
        wrong = button("Not so?", "Say which axis is which.", self._axes_row.show)
        self.calibration = CalibrationRow(timed=lead == "T")
        entries = {
            "File…": lambda: self.open(dialogs.open_file(self, "Open images", _patterns())),
            "Folder or OME-Zarr…": lambda: self.open(
                dialogs.open_folder(self, "Open a folder of images")
            ),
        }
        tip = "Open images with their axes, calibration and names."
        self.open_button = menu_button("Open", tip, entries, session.attempt)
        column(
            row(self.layer, self.open_button, stretch=0),
            row(self.summary, wrong, stretch=0),
            self._axes_row,
            self.calibration,
            into=self,
        )
        self._recalibrate_soon = QTimer(
            self, singleShot=True, interval=0, timeout=self.recalibrated.emit
        )
        self.layer.currentIndexChanged.connect(self._picked)
        self.calibration.changed.connect(self._recalibrated)
        self.axes.editingFinished.connect(self._describe)
        for event in (self.viewer.layers.events.inserted, self.viewer.layers.events.removed):
            session.connect_while(self, event, self._list_layers)
        self._list_layers()

    @property
    def layers(self) -> list[Any]:
        return self._entries[self.layer.currentIndex()] if self.layer.count() else []

    def source(self) -> Source:
        if not self.layers:
            raise InputError("Open some images first, or try File > Open Sample > Ontogeny.")
        source = source_of(self.layers, self.lead, self.axes.text().strip().upper() or None)
        stack = as_stack(source.stack, self.lead)
        typed = self.calibration.applied(Calibration.of(stack))
        return source._replace(stack=calibrated(stack, typed))

    def source_on_show(self) -> Source:
        """`source`, shown anew if results would not line up, as with channels on a slider."""
        source = self.source()
        layer = self.layers[0]
        shown = layer.metadata[SOURCE].stack.axes if SOURCE in layer.metadata else None
        typed = self.axes.text()
        if (
            same_axes(shown, typed)
            if shown
            else same_axes(typed.strip()[: layer.ndim], shown_axes(source.stack))
        ):
            return source
        stale = [
            other
            for other in self.viewer.layers
            if SOURCE in other.metadata and other.metadata[SOURCE] is layer.metadata.get(SOURCE)
        ]
        self._last = source
        at_once(show_images(self.viewer, source, ""))
        layer.visible = False
        if (
            shown is None and layer.ndim > source.placement.ndim
        ):  # it would leave a slider that moves nothing
            stale = [layer]
        for other in stale:
            self.viewer.layers.remove(other)
        return source

    async def open(self, path: Path | None) -> None:
        if path is None:
            return
        try:
            stacks = await in_background(lambda _: open_positions(path))
        except SeveralSeries as error:
            await self._open_one_of(error)
            return
        position = None
        if len(stacks) > 1 and any(len(stack) > 1 or self.lead == "T" for stack in stacks):
            names = [
                f"{index}: {position_name(stack, index)} {stack.axes} {stack.data.shape}"
                for index, stack in enumerate(stacks)
            ]
            together = (
                ["All of them, as one stack"] if all(one.size("T") == 1 for one in stacks) else []
            )
            answer = dialogs.choose(
                self, f"{path.name} has {len(stacks)} positions. Open:", together + names
            )
            if answer is None:
                return
            position = None if answer < len(together) else answer - len(together)

        def load(_: object) -> Source:
            stack = stacks[0] if len(stacks) == 1 else open_images(path, position=position)
            return Source.of_file(as_stack(stack, self.lead))

        await self.session.show_input(await in_background(load))

    async def _open_one_of(self, error: SeveralSeries) -> None:
        if (pattern := dialogs.choose_series(self, error, masks=False)) is not None:
            await self.open(pattern)
            masks = [one for one in error.series if one.are_masks and one.pattern != pattern]
            if len(masks) == 1:
                self.masks_found.emit(masks[0].pattern)

    def _list_layers(self, event: Any = None) -> None:
        images = [
            layer
            for layer in self.viewer.layers
            if isinstance(layer, Image) and ROLE not in layer.metadata
        ]
        ours = {id(layer.metadata[SOURCE]): layer for layer in images if SOURCE in layer.metadata}
        plain = [layer for layer in images if SOURCE not in layer.metadata]
        alike: dict[tuple[int, ...], list[Any]] = {}
        for layer in plain:
            alike.setdefault(tuple(layer.data.shape), []).append(layer)
        entries = [[layer] for layer in [*ours.values(), *plain]] + [
            g for g in alike.values() if len(g) > 1 and not g[0].rgb
        ]
        added = event is not None and event.type == "inserted" and [event.value] in entries
        wanted = [event.value] if added else self.layers
        before = self.layers
        self._entries = entries
        self.layer.blockSignals(True)
        self.layer.clear()
        self.layer.addItems([_title(entry) for entry in entries])
        self.layer.setCurrentIndex(
            entries.index(wanted)
            if wanted in entries
            else min(len(ours) + len(plain), len(entries)) - 1
        )
        self.layer.blockSignals(False)
        if self.layers != before or not entries:
            self._picked()

    def shows(self, source: Source) -> bool:
        """Whether these are the picked images."""
        return self._last is not None and same_images(self._last, source)

    def pick(self, source: Source) -> bool:
        """Pick the layer of these images. Returns whether there is one."""
        for index, entry in enumerate(self._entries):
            if same_images(source_of(entry, self.lead), source):
                self.layer.setCurrentIndex(index)
                return True
        return False

    def _watch_layer(self) -> None:
        for event in self._watched:
            event.disconnect(self._recalibrated)
        names = ("scale", "translate", "rotate", "shear", "affine", "units")
        self._watched = [layer.events[name] for layer in self.layers[:1] for name in names]
        for event in self._watched:
            self.session.connect_while(self, event, self._recalibrated)

    def _recalibrated(self, *_: object) -> None:
        self._describe()
        self._recalibrate_soon.start()  # a layer that is dragged sends many events

    def _picked(self) -> None:
        if self.layers:
            with contextlib.suppress(InputError):  # `_describe` says what is wrong
                before = self._last
                self._last = source_of(self.layers, self.lead)
                if before is not None and not same_images(before, self._last):
                    self.calibration.clear()
                    self.replaced.emit()
        self._watch_layer()
        self.axes.clear()
        self._describe()

    def _describe(self) -> None:
        try:
            if self.layers and not self.axes.text().strip():
                self.axes.setText(
                    as_stack(source_of(self.layers[:1], self.lead).stack, self.lead).axes
                )
            if self.layers:
                self.calibration.offer(
                    as_stack(
                        source_of(self.layers, self.lead, self.axes.text().strip().upper()).stack,
                        self.lead,
                    )
                )
            guessed = (
                bool(self.layers)
                and source_of(self.layers, self.lead).stack.guessed
                and not self.axes.isModified()
            )
            caution = " This is a guess: please check." if guessed else ""
            self.summary.setText(_summary(self.source().stack) + caution)
        except InputError as error:
            self.summary.setText(str(error))
            self._axes_row.setVisible(bool(self.layers))
        self.changed.emit()


def _title(layers: list[Any]) -> str:
    if SOURCE in layers[0].metadata:
        return str(layers[0].metadata[SOURCE].name)
    names = " + ".join(layer.name for layer in layers)
    return f"{names} (as channels)" if len(layers) > 1 else names


def _summary(stack: Stack) -> str:
    counts = [
        f"{stack.size(axis)} {word}" for axis, word in AXIS_WORDS.items() if stack.size(axis) > 1
    ]
    pixel = (
        f" of {stack.spacing['X']:.3g} {stack.unit}"
        if "X" in stack.spacing and stack.unit != "pixel"
        else ""
    )
    interval = (
        [f"every {stack.spacing['T']:.3g} {stack.time_unit}"]
        if "T" in stack.spacing and stack.time_unit != "frame"
        else []
    )
    return ", ".join([*counts, f"{stack.size('X')} × {stack.size('Y')} px{pixel}", *interval]) + "."


def _patterns() -> str:
    return f"Images ({' '.join('*' + suffix for suffix in READERS)})"
