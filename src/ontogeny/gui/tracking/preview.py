"""Detection on the frame in view, as the settings or the example clicks change."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QCheckBox, QWidget

from ontogeny.gui.layers import ROLE, current_frame, layers_with, remove_layers, write_points
from ontogeny.gui.runner import Runner, breathe, in_background
from ontogeny.gui.source import Source
from ontogeny.gui.widgets import column, grid, note
from ontogeny.tracking.settings import TrackSettings

if TYPE_CHECKING:
    from ontogeny.gui.tracking.dock import TrackDock

EXAMPLES = {1: ("example cells", "lime"), 0: ("example non-cells", "red")}
RINGS = {"face_color": "transparent", "border_color": "yellow", "border_width": 0.08, "projection_mode": "all"}


class Preview(QWidget):
    def __init__(self, dock: "TrackDock") -> None:
        super().__init__()
        self.dock, self.viewer = dock, dock.viewer
        self.switch, self.found = (
            QCheckBox("Preview", toolTip="Ring the cells that are found in the frame in view."),
            note(),
        )
        self._runner, self._complaint = Runner(), ""
        self._previewer: tuple[Any, Any] = (None, None)  # what was asked for, and the answer
        tip = (
            "If the preview is poor, click the middle of about ten cells and a few other places. More clicks refine it."
        )
        marks = [
            dock.action(text, tip, partial(self.mark, kind))
            for kind, text in ((1, "Click cells"), (0, "Click non-cells"))
        ]
        column(grid(self.switch, self.found, *marks), into=self)
        self._soon = QTimer(self, singleShot=True, interval=150, timeout=self._start)
        for signal in (self.switch.toggled, dock.form.changed, dock.picker.changed):
            signal.connect(self._ask)
        dock.session.connect_while(self, self.viewer.dims.events.point, self._ask)
        dock.picker.replaced.connect(self._forget)
        self._runner.failed.connect(self._complain)

    def mark(self, kind: int) -> None:
        layer = self._example_layer(kind, self.dock.picker.source_on_show())
        self.viewer.layers.selection.active, layer.mode = layer, "add"
        self.switch.setChecked(True)

    def _example_layer(self, kind: int, source: Source) -> Any:
        name, color = EXAMPLES[kind]
        if not layers_with(self.viewer, name):
            size = source.stack.size("X") / 60
            layer = self.viewer.add_points(
                ndim=len(source.scale),
                name=name,
                metadata={ROLE: name},
                face_color=color,
                size=size,
                **source.placement,
            )
            self.dock.session.connect_while(self, layer.events.data, self._ask)
        return layers_with(self.viewer, name)[0]

    def examples(self) -> pd.DataFrame | None:
        tables = [
            pd.DataFrame(layer.data, columns=["t", *"zyx"[1 - layer.ndim :]]).assign(is_cell=kind)
            for kind, (name, _) in EXAMPLES.items()
            for layer in layers_with(self.viewer, name)
            if len(layer.data)
        ]
        return pd.concat(tables, ignore_index=True).round({"t": 0}) if tables else None

    def show_examples(self, examples: pd.DataFrame | None, source: Source | None) -> None:
        """Replace the clicks with a project's."""
        for kind, (name, _) in EXAMPLES.items():
            remove_layers(self.viewer, name)
            if examples is not None and source is not None:
                rows = examples[examples.get("is_cell", pd.Series(1, examples.index)) == kind]
                self._example_layer(kind, source).add(rows[["t", *"zyx"[1 - len(source.scale) :]]].to_numpy())

    def _forget(self) -> None:
        """Clicks on one movie mean nothing on the next. Layers cannot be removed while one is being added."""
        for name, _ in EXAMPLES.values():
            for layer in layers_with(self.viewer, name):
                write_points(layer, layer.data[:0])

    def _ask(self, *_: object) -> None:
        self._soon.start()

    def _start(self) -> None:
        if not self.switch.isChecked() or not self.dock.picker.layers:
            remove_layers(self.viewer, "preview")
            self.found.clear()
        elif self._runner.busy:
            self._soon.start()
        else:
            self._runner.start(self._detect())

    async def _detect(self) -> None:
        source, settings, examples = self.dock.picker.source_on_show(), self.dock.form.settings(), self.examples()
        assert isinstance(settings, TrackSettings)
        t = int(np.clip(current_frame(self.viewer, source.scale, source.translate), 0, len(source.stack) - 1))
        asked = (
            self.dock.picker.layers,
            source.stack.axes,
            settings,
            None if examples is None else examples.to_numpy().tobytes(),
        )

        def prepare(_: object) -> Any:
            from ontogeny.tracking.preview import Previewer

            return Previewer(source.stack, settings, examples)

        if self._previewer[0] != asked:
            self._previewer = asked, await in_background(prepare)
        cells, chosen = await in_background(lambda _: self._previewer[1](t))
        if not self.switch.isChecked():
            return
        data = np.c_[cells["t"], cells["position"][:, 1 - len(source.scale) :]]
        if [layer.ndim for layer in layers_with(self.viewer, "preview")] != [data.shape[1]]:
            self._add_rings(source)
            await breathe()
        for layer in layers_with(self.viewer, "preview"):
            write_points(layer, data, size=chosen.diameter)
        self.found.setText(f"{len(cells)} cell" + "s" * (len(cells) != 1))
        self.dock.form.show_chosen(chosen)
        if self.dock.message.text() == self._complaint:
            self.dock.session.say("")

    def _add_rings(self, source: Source) -> None:
        active = self.viewer.layers.selection.active
        remove_layers(self.viewer, "preview")
        self.viewer.add_points(
            ndim=len(source.scale), name="preview", metadata={ROLE: "preview"}, **RINGS, **source.placement
        )
        self.viewer.layers.selection.active = active if active in self.viewer.layers else None

    def _complain(self, message: str) -> None:
        self._complaint = message
        self.dock.session.refuse(message)
