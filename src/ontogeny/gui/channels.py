"""A layer that is renamed or recoloured changes its channel everywhere."""

from dataclasses import replace
from typing import Any

from matplotlib.colors import to_hex
from qtpy.QtCore import QObject, Signal

from ontogeny.figures.pixels import channel_colors
from ontogeny.gui.layers import CHANNEL, ROLE
from ontogeny.gui.session import Session
from ontogeny.gui.source import SOURCE, Source, same_images

RESULTS = ("ordered", "average")  # the roles of layers that show the input's own channels


class ChannelWatcher(QObject):
    changed = Signal()

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self.session = session
        self._layers = session.viewer.layers
        for layer in self._layers:
            self._watch(layer)
        session.connect_while(self, self._layers.events.inserted, self._inserted)

    def _inserted(self, event: Any) -> None:
        self._watch(event.value)

    def _watch(self, layer: Any) -> None:
        if CHANNEL in layer.metadata:
            for event in (layer.events.name, layer.events.colormap):
                self.session.connect_while(self, event, self._edited)

    def _source_of(self, layer: Any) -> Source | None:
        is_result = layer.metadata.get(ROLE) in RESULTS and self.session.job == "order"
        return self.session.source if is_result else layer.metadata.get(SOURCE)

    def _edited(self, event: Any) -> None:
        layer = event.source
        source = self._source_of(layer)
        if source is None or source.stack.size("C") == 1:
            return
        if self.session.source and same_images(self.session.source, source):
            source = self.session.source  # it has any names that were typed
        channel, prefix = layer.metadata[CHANNEL]
        names = list(source.stack.channel_names)
        colors = channel_colors(source.stack)
        name = layer.name.removeprefix(prefix).strip()
        if event.type == "colormap":
            colors[channel] = to_hex(layer.colormap.colors[-1])
        elif name and name not in names:
            names[channel] = name
        self._apply(source, {"channels": tuple(names), "colors": tuple(colors)})
        for other in self._layers:
            theirs = self._source_of(other) if CHANNEL in other.metadata else None
            if theirs and same_images(theirs, source) and other.metadata[CHANNEL][0] == channel:
                self._follow(other, layer, names[channel])

    def _follow(self, other: Any, edited: Any, name: str) -> None:
        if other is edited:
            return
        with other.events.name.blocker(self._edited), other.events.colormap.blocker(self._edited):
            other.name = other.metadata[CHANNEL][1] + name
            other.colormap = edited.colormap

    def _apply(self, source: Source, looks: dict[str, Any]) -> None:
        """To the input's layers, and to a result of the same images."""
        restyled = None
        for layer in self._layers:
            theirs = layer.metadata.get(SOURCE)
            if theirs and same_images(theirs, source):
                restyled = restyled or theirs._replace(stack=replace(theirs.stack, **looks))
                layer.metadata[SOURCE] = restyled
        session = self.session
        if session.source and same_images(session.source, source):
            session.source = session.source._replace(stack=replace(session.source.stack, **looks))
            project = session.current()
            project.images = project.images and project.images._replace(**looks)
            session.autosaver.touch()
            session.changed.emit()
        self.changed.emit()
