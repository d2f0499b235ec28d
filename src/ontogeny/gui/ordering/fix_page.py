"""Controls that correct an ordering."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from qtpy.QtWidgets import QLineEdit, QSpinBox, QWidget

from ontogeny.errors import InputError
from ontogeny.gui.actions import result_action
from ontogeny.gui.mouse import clicks, draw_once
from ontogeny.gui.ordering.cuts import show_cuts
from ontogeny.gui.ordering.session import OrderSession
from ontogeny.gui.widgets import column, grid, heading, note
from ontogeny.ordering.result import Ordering


class FixPage(QWidget):
    def __init__(self, session: OrderSession) -> None:
        super().__init__()
        self.session = session

        def whole(text: str, tip: str, change: Callable[[Ordering], Ordering]) -> QWidget:
            return result_action(session, text, tip, lambda: session.fix(change))

        def one(text: str, tip: str, change: Callable[[Ordering, int], Ordering]) -> QWidget:
            return whole(text, tip, lambda ordering: reduce(change, session.chosen, ordering))

        self.about = note("Select an image in the contact sheet, or with the slider.")
        self.time = QLineEdit()
        self.degrees = QSpinBox(
            minimum=-180, maximum=180, value=90, suffix="°", toolTip="Counter-clockwise."
        )
        self.rank = QSpinBox(
            maximum=10**6, toolTip="You can also drag the image in the contact sheet."
        )
        tip = "Add, move or drop the squares that were cut from your images."
        self._cuts = result_action(session, "Edit cuts…", tip, lambda: show_cuts(session))
        self._cuts.hide()
        self.time.setPlaceholderText("minutes, or stage")
        column(
            heading("The whole set"),
            grid(
                whole("Reverse time", "The other end is early.", Ordering.reverse),
                whole(
                    "Direction is right",
                    "The first image is the earliest.",
                    Ordering.keep_direction,
                ),
                result_action(
                    session,
                    "Choose the top…",
                    "Then click the side of the ordered image that should be up.",
                    self._choose_top,
                ),
                whole(
                    "Turn all by 90°", "Counter-clockwise.", lambda ordering: ordering.turn_all(90)
                ),
                whole("Flip all", "Swap left and right.", Ordering.mirror_all),
                self._cuts,
            ),
            heading("The selected images"),
            self.about,
            grid(
                self.degrees,
                one(
                    "Turn",
                    "By this angle. You can also drag it, under This image.",
                    lambda ordering, image: ordering.turn(image, self.degrees.value()),
                ),
                self.rank,
                one(
                    "Move to rank",
                    "",
                    lambda ordering, image: ordering.move(image, self.rank.value()),
                ),
                self.time,
                one(
                    "Set known time",
                    "Two or more give every image a time. Leave it empty to clear this one.",
                    self._set_time,
                ),
                one("Mirror", "Swap left and right.", Ordering.mirror),
                one(
                    "Exclude / include",
                    "Leave it out of the stacks and of the next run.",
                    _toggle_excluded,
                ),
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
                result_action(
                    session,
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
            f"{image['name']}: rank {image['rank']} ({image['rank_low']} to "
            f"{image['rank_high']}), turned "
            f"{image['angle_deg']:.0f}° with confidence {image['angle_confidence']:.2f}"
            + "".join(f", {m}" for m in marks)
        )
        if len(self.session.chosen) > 1:
            self.about.setText(f"{len(self.session.chosen)} images are selected.")
        self._cuts.setVisible("cut_size" in ordering.table)
        self.rank.setValue(int(image["rank"]))
        self.time.setText(
            f"{known:g}"
            if (known := ordering.corrections.known_times.get(image["name"])) is not None
            else ""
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
            pixel = self.session.ordered_placement().in_plane().to_pixels(event.position[-2:])
            down, right = pixel - (np.array(self.session.images().stack.frame_shape[2:]) - 1) / 2
            degrees = float(np.degrees(np.arctan2(right, -down)))
            self.session.attempt(
                lambda: self.session.fix(lambda ordering: ordering.turn_all(degrees))
            )

    def _outline(self) -> None:
        session = self.session
        image = self.session.image
        session.show_raw(True)

        def drawn(corners: np.ndarray) -> None:
            session.fix(lambda ordering: ordering.outline(image, corners.tolist()))
            session.say("Outlined. Press Run to use it.")

        draw_once(
            session,
            session.flat_images().placement,
            "add_polygon",
            "Click around the specimen, and double-click to finish.",
            drawn,
        )


def _toggle_excluded(ordering: Ordering, image: int) -> Ordering:
    return ordering.exclude(image, not ordering.table["excluded"].iloc[image])


def _toggle_pin(ordering: Ordering, image: int, side: str) -> Ordering:
    return ordering.pin(
        image,
        None if ordering.corrections.pins.get(ordering.table["name"].iloc[image]) == side else side,
    )
