"""The ordering that a viewer is working on: its fixes, its selection and its layers."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Image

import ontogeny
from ontogeny.errors import InputError
from ontogeny.figures.pixels import display_limits
from ontogeny.gui.layers import ROLE, layers_with, raise_layers, remove_layers, show_images
from ontogeny.gui.placement import Placement
from ontogeny.gui.runner import in_background
from ontogeny.gui.session import Session
from ontogeny.gui.source import SOURCE, Source
from ontogeny.ordering.corrections import change_in_words
from ontogeny.ordering.result import Ordering
from ontogeny.ordering.views import average_stack, registered_stack
from ontogeny.stack import Stack

View = Callable[[Stack, Ordering], Stack]


class OrderSession(Session):
    job = "order"

    def __init__(self, viewer: Any) -> None:
        super().__init__(viewer)
        self.image = 0  # the selected one, by its index in the input
        self._others: list[int] = []  # selected with it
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

    @property
    def chosen(self) -> list[int]:
        """All the selected images."""
        return self._others if self.image in self._others else [self.image]

    def last_step(self) -> str:
        done = self.current().fixes.done
        return change_in_words(*done[-1]) if done else ""

    def fix(self, change: Callable[[Ordering], Ordering]) -> None:
        """Apply one correction as one undo step."""
        project = self.current(to_edit=True)
        before = self.ordering
        project.result = after = change(before)
        project.fixes.record((before.corrections, after.corrections))
        self._fixed()

    def step_history(self, direction: int) -> None:
        project = self.current(to_edit=True)
        before, after = project.fixes.back() if direction < 0 else project.fixes.forward()
        project.result = replace(self.ordering, corrections=before if direction < 0 else after)
        self._fixed()
        step = change_in_words(before, after).capitalize()
        self.say(f"{step}: {'undone' if direction < 0 else 'redone'}.")

    def _fixed(self) -> None:
        self.say("")
        self.touch()

    def select(self, image: int, among: list[int] | None = None) -> None:
        self._others = among or []
        source = self.source
        place = np.flatnonzero(self.ordering.order == image)
        if source is not None and (len(place) or self.showing_raw):
            source.placement.go_to(self.viewer, [image if self.showing_raw else place[0]])
        self.image = image
        self.selected.emit()

    def _slider_moved(self) -> None:
        if self.project is None or self.source is None or not layers_with(self.viewer, "ordered"):
            return
        order = np.arange(len(self.ordering)) if self.showing_raw else self.ordering.order
        image = int(order[np.clip(self.source.placement.frame_in(self.viewer), 0, len(order) - 1)])
        if image != self.image:
            self.image = image
            self.selected.emit()

    def beside(self, name: str, stack: Any, places: int = 0) -> Source:
        """A stack of the same snapshots, placed over the input or some widths to its right."""
        return self.images()._replace(
            name=name, stack=stack, placement=self.ordered_placement(places)
        )

    def ordered_placement(self, places: int = 0) -> Placement:
        """Results stand upright, as they are exported, even if the input's layer is turned."""
        source = self.images()
        *others, left = source.placement.translate
        left += places * 1.04 * source.stack.size("X") * source.placement.scale[-1]
        return source.placement._replace(translate=(*others, left), affine=())

    def bring_to_front(self) -> None:
        for role in ("average", "ordered"):
            raise_layers(self.viewer, role)

    async def show_result(self) -> None:
        if self.source is None:
            for role in ("ordered", "average"):
                remove_layers(self.viewer, role)
            return
        stack = self.source.stack
        image = self.image
        fresh = self._shown is None or self._shown.stack.data is not self.source.stack.data
        if len(stack) != len(self.ordering):
            raise InputError(
                f"The ordering is of {len(self.ordering)} snapshots, but these are {len(stack)}."
            )
        if fresh:
            self.limits = await in_background(lambda _: display_limits(stack))
            image = int(self.ordering.order[0])
            self._others = []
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
                        key,
                        lambda _, way=direction: self.attempt(lambda: self.step_history(way)),
                        overwrite=True,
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

    async def show_derived(
        self, role: str, images: Stack, view: View, places: int, labels: bool = False
    ) -> None:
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
        source = self.images()
        role = f"ordered {layer.name}"
        if layer.ndim < source.placement.ndim:
            raise InputError("These points do not say which snapshot they are on.")
        moved = ontogeny.register_points(
            source.placement.points_of(layer), self.ordering, source.stack.frame_shape
        )
        kept = moved[:, 0] >= 0
        remove_layers(self.viewer, role)
        looks = {
            "features": layer.features[kept],
            "size": layer.size[kept],
            "face_color": layer.face_color[kept],
        }
        self.viewer.add_points(
            moved[kept],
            name=role,
            metadata={ROLE: role},
            **looks,
            **self.beside(role, source.stack).options,
        )
        self._points[role] = layer
        layer.visible = False

    def flat_images(self) -> Source:
        if self.images().stack.size("Y") == 1:
            raise InputError("This needs images, and these are profiles on a ring.")
        return self.images()

    def show_raw(self, raw: bool, image: int | None = None) -> None:
        """Swap between the input and the results, which lie in the same place."""
        image, self.showing_raw, source = self.image if image is None else image, raw, self.images()
        for layer in self.viewer.layers:
            ours = (
                SOURCE in layer.metadata and layer.metadata[SOURCE].stack.data is source.stack.data
            )
            if isinstance(layer, Image) and (
                ours or layer.name in (source.name, *source.stack.channels)
            ):
                visible = raw
            elif layer.metadata.get(ROLE) == "ordered":
                visible = not raw
            else:
                continue
            if layer.visible != visible:
                layer.visible = visible
        self.select(image, self._others)
