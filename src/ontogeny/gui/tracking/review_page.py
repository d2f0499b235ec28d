"""The review queue: go to the next doubtful place, see why, and answer with one key."""

from functools import partial
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QLabel, QSizePolicy, QWidget

from ontogeny.errors import InputError
from ontogeny.figures.colors import id_colors
from ontogeny.figures.pixels import channel_colors, composite, crop_around, display_limits
from ontogeny.gui.widgets import as_pixmap, column, grid, heading, note
from ontogeny.lineage.choices import MOST_CHOICES, Choice, choices_for
from ontogeny.lineage.review import review_queue

if TYPE_CHECKING:
    from ontogeny.gui.tracking.dock import TrackDock

CROP, AROUND = 88, (-1, 0, 1)


class ReviewPage(QWidget):
    def __init__(self, dock: "TrackDock") -> None:
        super().__init__()
        self.dock, self.session = dock, dock.session
        self.entry: Any = None
        self.choices: list[Choice] = []
        self._skipped: set[int] = set()
        self.estimate, self.reason, self.strip = note("Run first, then press Next."), note(), QLabel()
        self.answers = [dock.action("", "", partial(self.pick, index)) for index in range(MOST_CHOICES)]
        for answer in self.answers:
            answer.setStyleSheet("text-align: left;")
            answer.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        keys = grid(
            dock.action("Next (N)", "Go to the most doubtful place that is left.", self.next),
            dock.action("It is right (Q)", "Accept, and go on.", self.accept),
        )
        self._instead = heading("Or instead")
        column(self.estimate, keys, self.reason, self.strip, self._instead, *self.answers, into=self)
        self._count_soon = QTimer(self, singleShot=True, interval=400, timeout=self._count)
        self.session.changed.connect(self._lineage_changed)
        self._offer([])

    def showEvent(self, event: Any) -> None:
        self._count_soon.start()

    def _lineage_changed(self) -> None:
        self.entry = None
        self._offer([])
        self._count_soon.start()

    def _count(self) -> None:
        if self.session.project is not None and self.isVisible():
            self._queue()

    def _queue(self) -> Any:
        queue = review_queue(self.session.lineage)
        queue = queue[self.session.shown()[queue["cell_id"].to_numpy(int)]]
        self.estimate.setText(f"Doubtful places: {len(queue)}. Errors left: about {queue['doubt'].sum():.0f}.")
        return queue

    def next(self) -> None:
        if self.entry is not None:
            self._skipped.add(int(self.entry["cell_id"]))
        queue = self._queue()
        if queue["cell_id"].isin(self._skipped).all():
            self._skipped.clear()
        queue = queue[~queue["cell_id"].isin(self._skipped)]
        self.dock.tabs.setCurrentWidget(self.parentWidget().parentWidget().parentWidget())
        if queue.empty:
            self.entry = None
            self._offer([])
            self.session.say("Nothing is left to review.")
            return
        self.entry, lineage = queue.iloc[0], self.session.lineage
        row = int(self.entry["cell_id"])
        self.session.canvas.reveal(row, zoom=True)
        self.session.select(row)
        self.session.say("")
        self._offer(choices_for(lineage, row, self.entry["kind"]))
        self.reason.setText(f"{lineage.describe(row).capitalize()}. {self.entry['reason']}")
        if self.session.movie is not None:
            self.strip.setPixmap(as_pixmap(self._film(row)))

    def accept(self) -> None:
        if self.entry is None:
            raise InputError("Press Next first.")
        row = int(self.entry["cell_id"])
        self.session.edit(lambda edits: edits.accept(row))
        self.next()

    def pick(self, index: int) -> None:
        self.session.edit(self.choices[index].apply)
        self.next()

    def _offer(self, choices: list[Choice]) -> None:
        """Number keys answer only while there is a question; otherwise they are napari's."""
        self.choices, points = choices, self.session.canvas.points
        self._instead.setVisible(bool(choices))
        self.reason.clear()
        self.strip.clear()
        for index, answer in enumerate(self.answers):
            offered = index < len(choices)
            answer.setVisible(offered)
            answer.setText(f"{index + 1}  {choices[index].text}" if offered else "")
            answer.setToolTip(answer.text())
            if points is not None:
                points.bind_key(
                    str(index + 1), (lambda _, answer=answer: answer.click()) if offered else None, overwrite=True
                )

    def _film(self, row: int) -> np.ndarray:
        """The frames before and after. The cell in question is ringed, and numbers mark the alternatives."""
        lineage, movie = self.session.lineage, self.session.images().stack
        cells, tiles = lineage.cells, []
        numbers = {
            choice.other: str(index + 1)
            for index, choice in reversed(list(enumerate(self.choices)))
            if choice.other != row
        }
        family = [row, cells["parent"][row], *lineage.children(row)]
        limits = display_limits(movie)
        for t in np.clip(cells["t"][row] + np.array(AROUND), 0, len(movie) - 1):
            crop, corner = crop_around(movie, int(t), cells["position"][row], 2 * lineage.diameter)
            tile, zoom = composite(crop, channel_colors(movie), limits, CROP), CROP / crop.shape[-1]
            near = np.flatnonzero((cells["t"] == t) & lineage.present)
            for other in near[lineage.distance(near, cells["position"][row]) < 3 * lineage.diameter]:
                y, x = ((cells["position"][other, 1:] - corner + 0.5) * zoom).astype(int).tolist()
                cv2.circle(tile, (x, y), 2, (id_colors(cells["lineage_id"][[other]])[0, :3] * 255).tolist(), -1)
                if other in family:
                    cv2.circle(tile, (x, y), CROP // 7, (255, 150, 0), 1, cv2.LINE_AA)
                cv2.putText(tile, numbers.get(other, ""), (x + 4, y - 3), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (255, 255, 0))
            tiles.append(
                np.pad(
                    cv2.putText(tile, f"t {t}", (2, 11), cv2.FONT_HERSHEY_SIMPLEX, 0.35, (255, 255, 0)),
                    ((0, 0), (0, 2), (0, 0)),
                )
            )
        return np.hstack(tiles)
