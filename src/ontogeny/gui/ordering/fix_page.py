"""Controls that correct an ordering."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtWidgets import QLineEdit, QSpinBox, QWidget

from ontogeny.errors import InputError
from ontogeny.gui.mouse import clicks, draw_once
from ontogeny.gui.widgets import column, grid, heading, note
from ontogeny.ordering.result import Ordering

if TYPE_CHECKING:
    from ontogeny.gui.ordering.dock import OrderDock


class FixPage(QWidget):
    def __init__(self, dock: "OrderDock") -> None:
        super().__init__()
        self.session = session = dock.session

        def whole(text: str, tip: str, change: Callable[[Ordering], Ordering]) -> QWidget:
            return dock.action(text, tip, lambda: session.fix(change))

        def one(text: str, tip: str, change: Callable[[Ordering, int], Ordering]) -> QWidget:
            return whole(text, tip, lambda ordering: change(ordering, session.image))

        self.about, self.time = note("Select an image in the contact sheet, or with the slider."), QLineEdit()
        self.degrees = QSpinBox(minimum=-180, maximum=180, value=90, suffix="°", toolTip="Counter-clockwise.")
        self.rank = QSpinBox(maximum=10**6, toolTip="You can also drag the image in the contact sheet.")
        self.time.setPlaceholderText("minutes, or stage")
        column(
            heading("The whole set"),
            grid(
                whole("Reverse time", "The other end is early.", Ordering.reverse),
                whole("Direction is right", "The first image is the earliest.", Ordering.keep_direction),
                dock.action(
                    "Choose the top…", "Then click the side of the ordered image that should be up.", self._choose_top
                ),
                whole("Turn all by 90°", "Counter-clockwise.", lambda ordering: ordering.turn_all(90)),
            ),
            heading("This image"),
            self.about,
            grid(
                self.degrees,
                one("Turn", "By this angle.", lambda ordering, image: ordering.turn(image, self.degrees.value())),
                self.rank,
                one("Move to rank", "", lambda ordering, image: ordering.move(image, self.rank.value())),
                self.time,
                one(
                    "Set known time",
                    "Two or more give every image a time. Leave it empty to clear this one.",
                    self._set_time,
                ),
                one("Mirror", "Swap left and right.", Ordering.mirror),
                one("Exclude / include", "Leave it out of the stacks and of the next run.", _toggle_excluded),
                one(
                    "Pin as early",
                    "Sets the direction. Press again to unpin.",
                    lambda o, image: _toggle_pin(o, image, "early"),
                ),
                one(
                    "Pin as late",
                    "Sets the direction. Press again to unpin.",
                    lambda o, image: _toggle_pin(o, image, "late"),
                ),
                dock.action(
                    "Outline specimen…",
                    "Draw around it, where a neighbour intrudes. The next run uses it.",
                    self._outline,
                ),
                one("Remove outline", "", lambda ordering, image: ordering.outline(image, None)),
            ),
            into=self,
        )
        session.selected.connect(self._describe)
        session.changed.connect(self._describe)

    def _describe(self) -> None:
        ordering = self.session.ordering
        image = ordering.table.iloc[min(self.session.image, len(ordering) - 1)]
        marks = [word for word in ("outlier", "excluded", "mirrored", "corrected") if image[word]]
        marks += [f"{word} {image[word]:.3g}" for word in ("time", "fit") if word in image]
        self.about.setText(
            f"{image['name']}: rank {image['rank']} ({image['rank_low']} to {image['rank_high']}), turned "
            f"{image['angle_deg']:.0f}° with confidence {image['angle_confidence']:.2f}"
            + "".join(f", {m}" for m in marks)
        )
        self.rank.setValue(int(image["rank"]))
        self.time.setText(
            f"{known:g}" if (known := ordering.corrections.known_times.get(image["name"])) is not None else ""
        )

    def _set_time(self, ordering: Ordering, image: int) -> Ordering:
        try:
            time = float(self.time.text().replace(",", ".")) if self.time.text().strip() else None
        except ValueError:
            raise InputError(f"'{self.time.text()}' is not a number.") from None
        return ordering.with_known_time(image, time)

    def _choose_top(self) -> None:
        """Pressed a second time, it gives up."""
        self.session.flat_images()
        callbacks = self.session.viewer.mouse_drag_callbacks
        if self._on_press in callbacks:
            callbacks.remove(self._on_press)
            return
        self.session.show_raw(False)
        self.session.say("Click the side of the ordered image that should be at the top.")
        callbacks.append(self._on_press)

    def _on_press(self, viewer: Any, event: Any) -> Any:
        if (yield from clicks(event)):
            viewer.mouse_drag_callbacks.remove(self._on_press)
            source = self.session.images()
            pixel = (np.array(event.position[-2:]) - source.translate[-2:]) / source.scale[-2:]
            down, right = pixel - (np.array(source.stack.frame_shape[2:]) - 1) / 2
            degrees = float(np.degrees(np.arctan2(right, -down)))
            self.session.attempt(lambda: self.session.fix(lambda ordering: ordering.turn_all(degrees)))

    def _outline(self) -> None:
        session, image = self.session, self.session.image
        session.show_raw(True)

        def drawn(corners: np.ndarray) -> None:
            session.fix(lambda ordering: ordering.outline(image, corners.tolist()))
            session.say("Outlined. Press Run to use it.")

        draw_once(
            session,
            session.flat_images(),
            "add_polygon",
            "Click around the specimen, and double-click to finish.",
            drawn,
        )


def _toggle_excluded(ordering: Ordering, image: int) -> Ordering:
    return ordering.exclude(image, not ordering.table["excluded"].iloc[image])


def _toggle_pin(ordering: Ordering, image: int, side: str) -> Ordering:
    return ordering.pin(
        image, None if ordering.corrections.pins.get(ordering.table["name"].iloc[image]) == side else side
    )
