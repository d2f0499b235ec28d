"""Detection on the frame in view, as the settings or the example clicks change."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QCheckBox, QWidget

from ontogeny.gui.actions import action
from ontogeny.gui.form import SettingsForm
from ontogeny.gui.layers import ROLE, layers_with, remove_layers, write_points
from ontogeny.gui.picker import SourcePicker
from ontogeny.gui.runner import Runner, breathe, in_background
from ontogeny.gui.source import Source
from ontogeny.gui.tracking.session import TrackSession
from ontogeny.gui.widgets import column, grid, note
from ontogeny.tracking.inputs import with_truth_values
from ontogeny.tracking.settings import TrackSettings

EXAMPLES = {1: ("example cells", "lime"), 0: ("example non-cells", "red")}
RINGS = {
    "face_color": "transparent",
    "border_color": "yellow",
    "border_width": 0.08,
    "projection_mode": "all",
}


class Preview(QWidget):
    def __init__(self, session: TrackSession, picker: SourcePicker, form: SettingsForm) -> None:
        super().__init__()
        self.session = session
        self.viewer = session.viewer
        self._picker = picker
        self._form = form
        self.switch = QCheckBox(
            "Preview", toolTip="Ring the cells that are found in the frame in view."
        )
        self.found = note()
        self._runner = Runner()
        self._complaint = ""
        self._previewer: tuple[Any, Any] = (None, None)  # what was asked for, and the answer
        tip = (
            "If the preview is poor, click the middle of about ten cells and a few other places. "
            "More clicks refine it."
        )
        marks = [
            action(session, text, tip, partial(self.mark, kind))
            for kind, text in ((1, "Click cells"), (0, "Click non-cells"))
        ]
        column(grid(self.switch, self.found, *marks), into=self)
        self._soon = QTimer(self, singleShot=True, interval=150, timeout=self._start)
        for signal in (self.switch.toggled, form.changed, picker.changed, session.model_changed):
            signal.connect(self._ask)
        session.connect_while(self, self.viewer.dims.events.point, self._ask)
        picker.replaced.connect(self._forget)
        self._runner.failed.connect(self._complain)

    def mark(self, kind: int) -> None:
        layer = self._example_layer(kind, self._picker.source_on_show())
        self.viewer.layers.selection.active = layer
        layer.mode = "add"
        self.switch.setChecked(True)

    def _example_layer(self, kind: int, source: Source) -> Any:
        name, color = EXAMPLES[kind]
        if not layers_with(self.viewer, name):
            size = source.stack.size("X") / 60
            layer = self.viewer.add_points(
                ndim=source.placement.ndim,
                name=name,
                metadata={ROLE: name},
                face_color=color,
                size=size,
                **source.options,
            )
            self.session.connect_while(self, layer.events.data, self._ask)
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
                rows = with_truth_values(examples).query(f"is_cell == {kind}")
                self._example_layer(kind, source).add(
                    rows[["t", *"zyx"[1 - source.placement.ndim :]]].to_numpy()
                )

    def _forget(self) -> None:
        """Clicks on one movie mean nothing on the next.

        Layers cannot be removed while one is being added.
        """
        for name, _ in EXAMPLES.values():
            for layer in layers_with(self.viewer, name):
                write_points(layer, layer.data[:0])

    def _ask(self, *_: object) -> None:
        self._soon.start()

    def _start(self) -> None:
        if not self.switch.isChecked() or not self._picker.layers:
            remove_layers(self.viewer, "preview")
            self.found.clear()
        elif self._runner.busy:
            self._soon.start()
        else:
            self._runner.start(self._detect())

    async def _detect(self) -> None:
        source = self._picker.source_on_show()
        settings = self._form.settings()
        examples = self.examples()
        has_result = self.session.project is not None and not self.session.other_images
        model = self.session.model_for_run(has_result)
        assert isinstance(settings, TrackSettings)
        t = int(np.clip(source.placement.frame_in(self.viewer), 0, len(source.stack) - 1))
        asked = (
            self._picker.layers,
            source.stack.axes,
            settings,
            id(model),
            None if examples is None else examples.to_numpy().tobytes(),
        )

        def prepare(_: object) -> Any:
            from ontogeny.tracking.preview import Previewer

            return Previewer(source.stack, settings, examples, model)

        if self._previewer[0] != asked:
            self._previewer = asked, await in_background(prepare)
        previewer = self._previewer[1]
        cells = await in_background(lambda _: previewer.cells_in(t))
        if not self.switch.isChecked():
            return
        data = np.c_[cells["t"], cells["position"][:, 1 - source.placement.ndim :]]
        if [layer.ndim for layer in layers_with(self.viewer, "preview")] != [data.shape[1]]:
            self._add_rings(source)
            await breathe()
        for layer in layers_with(self.viewer, "preview"):
            write_points(layer, data, size=previewer.chosen.diameter)
        self.found.setText("1 cell" if len(cells) == 1 else f"{len(cells)} cells")
        self._form.show_chosen(previewer.chosen)
        if self.session.message == self._complaint:
            self.session.say("")

    def _add_rings(self, source: Source) -> None:
        active = self.viewer.layers.selection.active
        remove_layers(self.viewer, "preview")
        self.viewer.add_points(
            ndim=source.placement.ndim,
            name="preview",
            metadata={ROLE: "preview"},
            **RINGS,
            **source.options,
        )
        self.viewer.layers.selection.active = active if active in self.viewer.layers else None

    def _complain(self, message: str) -> None:
        self._complaint = message
        self.session.refuse(message)
