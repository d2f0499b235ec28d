"""The ordering that a viewer is working on: its fixes, its selection and its layers."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Image

import ontogeny
from ontogeny.errors import InputError
from ontogeny.figures.pixels import display_limits
from ontogeny.gui.layers import ROLE, current_frame, go_to, layers_with, remove_layers, show_images
from ontogeny.gui.runner import in_background
from ontogeny.gui.session import Session
from ontogeny.gui.source import SOURCE, Source
from ontogeny.ordering.result import Ordering
from ontogeny.ordering.views import average_stack, registered_stack
from ontogeny.stack import Stack

View = Callable[[Stack, Ordering], Stack]


class OrderSession(Session):
    job = "order"

    def __init__(self, viewer: Any) -> None:
        super().__init__(viewer)
        self.image = 0  # the selected one, by its index in the input
        self.limits = np.zeros((0, 2))
        self.showing_raw = False
        self._shown: Source | None = None
        self._derived: dict[str, tuple[Stack, View, int, bool]] = {}
        self._points: dict[str, Any] = {}
        viewer.dims.events.point.connect(self._slider_moved)

    @property
    def ordering(self) -> Ordering:
        result = self.current().result
        assert isinstance(result, Ordering)
        return result

    def fix(self, change: Callable[[Ordering], Ordering]) -> None:
        """Apply one correction as one undo step."""
        project, before = self.current(to_edit=True), self.ordering
        project.result = after = change(before)
        project.fixes.record((before.corrections, after.corrections))
        self._fixed()

    def step_history(self, direction: int) -> None:
        project = self.current(to_edit=True)
        corrections = project.fixes.back()[0] if direction < 0 else project.fixes.forward()[1]
        project.result = replace(self.ordering, corrections=corrections)
        self._fixed()

    def _fixed(self) -> None:
        self.say("")
        self.touch()

    def select(self, image: int) -> None:
        source, place = self.source, np.flatnonzero(self.ordering.order == image)
        if source is not None and (len(place) or self.showing_raw):
            go_to(self.viewer, source.scale, source.translate, [image if self.showing_raw else place[0]])
        self.image = image
        self.selected.emit()

    def _slider_moved(self) -> None:
        if self.project is None or self.source is None or not layers_with(self.viewer, "ordered"):
            return
        order = np.arange(len(self.ordering)) if self.showing_raw else self.ordering.order
        image = int(
            order[np.clip(current_frame(self.viewer, self.source.scale, self.source.translate), 0, len(order) - 1)]
        )
        if image != self.image:
            self.image = image
            self.selected.emit()

    def beside(self, name: str, stack: Any, places: int = 0) -> Source:
        """A stack of the same snapshots, placed over the input or some widths to its right."""
        source = self.images()
        offset = places * 1.04 * source.stack.size("X") * source.scale[-1]
        return source._replace(
            name=name, stack=stack, translate=(*source.translate[:-1], source.translate[-1] + offset)
        )

    async def show_result(self) -> None:
        if self.source is None:
            for role in ("ordered", "average"):
                remove_layers(self.viewer, role)
            return
        stack, image, fresh = (
            self.source.stack,
            self.image,
            self._shown is None or self._shown.stack.data is not self.source.stack.data,
        )
        if len(stack) != len(self.ordering):
            raise InputError(f"The ordering is of {len(self.ordering)} snapshots, but these are {len(stack)}.")
        if fresh:
            self.limits, image = await in_background(lambda _: display_limits(stack)), int(self.ordering.order[0])
            for role in ("ordered", "average", *self._derived, *self._points):
                remove_layers(self.viewer, role)
            self._derived.clear()
            self._points.clear()
        self._shown = self.source
        await self._update_derived()
        for role, view, places in (("average", average_stack, 1), ("ordered", registered_stack, 0)):
            shown = self.beside(role, view(stack, self.ordering), places)
            await show_images(self.viewer, shown, role, limits=self.limits)
            for layer in layers_with(self.viewer, role):
                for key, direction in (("Control-Z", -1), ("Control-Shift-Z", 1)):
                    layer.bind_key(
                        key, lambda _, way=direction: self.attempt(lambda: self.step_history(way)), overwrite=True
                    )
        self.show_raw(False, image)
        if fresh:
            self.viewer.reset_view()

    async def _update_derived(self) -> None:
        remove_layers(self.viewer, "drawing")
        for role, (images, view, places, labels) in self._derived.items():
            if layers_with(self.viewer, role):
                await self.show_derived(role, images, view, places, labels)
        for role, points in self._points.items():
            if layers_with(self.viewer, role):
                self.show_points(points)

    async def show_derived(self, role: str, images: Stack, view: View, places: int, labels: bool = False) -> None:
        """Show one more view through the ordering, which then follows every fix."""
        shown = self.beside(role, view(images, self.ordering), places)
        limits = (
            None
            if labels or layers_with(self.viewer, role)
            else await in_background(lambda _: display_limits(shown.stack))
        )
        await show_images(self.viewer, shown, role, limits=limits, labels=labels)
        self._derived[role] = (images, view, places, labels)

    def show_points(self, layer: Any) -> None:
        """Register and order a Points layer of the snapshots. The copy follows every fix."""
        source, role = self.images(), f"ordered {layer.name}"
        world = (layer.data * layer.scale + layer.translate)[:, -len(source.scale) :]
        if world.shape[1] != len(source.scale):
            raise InputError("These points do not say which snapshot they are on.")
        moved = ontogeny.register_points(
            (world - source.translate) / source.scale, self.ordering, source.stack.frame_shape
        )
        kept = moved[:, 0] >= 0
        remove_layers(self.viewer, role)
        looks = {"features": layer.features[kept], "size": layer.size[kept], "face_color": layer.face_color[kept]}
        self.viewer.add_points(moved[kept], name=role, metadata={ROLE: role}, **looks, **source.placement)
        self._points[role], layer.visible = layer, False

    def flat_images(self) -> Source:
        if self.images().stack.size("Y") == 1:
            raise InputError("This needs images, and these are profiles on a ring.")
        return self.images()

    def show_raw(self, raw: bool, image: int | None = None) -> None:
        """Swap between the input and the results, which lie in the same place."""
        image, self.showing_raw, source = self.image if image is None else image, raw, self.images()
        for layer in self.viewer.layers:
            ours = SOURCE in layer.metadata and layer.metadata[SOURCE].stack.data is source.stack.data
            if isinstance(layer, Image) and (ours or layer.name in (source.name, *source.stack.channels)):
                visible = raw
            elif layer.metadata.get(ROLE) == "ordered":
                visible = not raw
            else:
                continue
            if layer.visible != visible:
                layer.visible = visible
        self.select(image)
