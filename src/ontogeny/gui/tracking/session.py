"""A viewer's lineage, with the layers that show it and the tools that edit it."""

from typing import Any

from ontogeny.gui.source import Source
from ontogeny.gui.tracking.canvas import Canvas
from ontogeny.gui.tracking.state import LineageState
from ontogeny.gui.tracking.tools import Tools


class TrackSession(LineageState):
    def __init__(self, viewer: Any) -> None:
        super().__init__(viewer)
        self.canvas = Canvas(self)
        self._tools = Tools(self.canvas)

    def leave(self, source: Source | None, continued: bool) -> None:
        placements = [one and one.placement for one in (source, self.source)]
        if not continued or placements[0] != placements[1]:
            self.canvas.clear()
        if not continued:
            self.selection = []
            self.clone_of = None

    async def show_result(self) -> None:
        self.drop_what_is_gone()
        await self.canvas.show()

    def bring_to_front(self) -> None:
        self.canvas.to_front()

    def require_on_show(self) -> None:
        """A user who works in the layer of cells sees the result, whatever images are picked."""
        points = self.canvas.points
        if (
            points is None
            or not points.visible
            or self.viewer.layers.selection.active is not points
        ):
            super().require_on_show()

    def limit_to_clone(self, limited: bool) -> None:
        self.clone_of = self.picked(1)[0] if limited else None
        self.canvas.refresh()
        self.changed.emit()
