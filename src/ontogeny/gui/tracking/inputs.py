"""Where the cells come from: the movie itself, or the user's own masks or points."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from napari.layers import Labels, Points
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QWidget

from ontogeny.errors import InputError
from ontogeny.gui import dialogs
from ontogeny.gui.layers import ROLE, show_images
from ontogeny.gui.picker import SourcePicker, narrow_combo
from ontogeny.gui.runner import in_background
from ontogeny.gui.session import Session
from ontogeny.gui.source import Source, source_of
from ontogeny.gui.widgets import Entries, column, menu_button, row
from ontogeny.io.file_names import SeveralSeries
from ontogeny.io.images import open_images
from ontogeny.io.sheets import read_points
from ontogeny.lineage.columns import apart_from, extra_columns
from ontogeny.stack import Stack
from ontogeny.tracking.inputs import as_masks


class CellInputs(QWidget):
    def __init__(
        self, session: Session, picker: SourcePicker, import_tracks: Callable[..., object]
    ) -> None:
        super().__init__()
        self.session = session
        self.viewer = session.viewer
        self.picker = picker
        self.choice = narrow_combo("Find the cells in the movie, or take your own masks or points.")
        self._given: list[Any] = []
        entries: Entries = {
            "Masks file…": lambda: self.open_masks(dialogs.open_file(self, "Label masks")),
            "Masks folder…": lambda: self.open_masks(dialogs.open_folder(self, "Label masks")),
            "Points table…": lambda: self.open_points(
                dialogs.open_file(self, "Points", dialogs.TABLES)
            ),
            "Tracks file…": import_tracks,
            "Tracks folder (GEFF, CTC)…": partial(import_tracks, folder=True),
        }
        tip = "Bring masks, points or finished tracks from another program."
        self.open_button = bring = menu_button("Open", tip, entries, session.attempt)
        column(row("Cells", self.choice, bring, stretch=1), into=self)
        for event in (self.viewer.layers.events.inserted, self.viewer.layers.events.removed):
            session.connect_while(self, event, self._list_layers)
        self.picker.masks_found.connect(self._offer_masks)
        self.picker.replaced.connect(self._forget)
        self._list_layers()
        self.choice.setCurrentIndex(0 if self.picker.layers else len(self._given) - 1)

    @property
    def layer(self) -> Any:
        return self._given[self.choice.currentIndex()] if self._given else None

    def masks(self) -> Source | None:
        return (
            source_of([self.layer], "T")._replace(labels=True)
            if isinstance(self.layer, Labels)
            else None
        )

    def points(self, movie: Source | None) -> pd.DataFrame | None:
        """In the movie's pixels, whatever the layer's own scale."""
        layer = self.layer
        if not isinstance(layer, Points):
            return None
        if layer.ndim not in (3, 4):
            raise InputError(
                f"The points of '{layer.name}' need a time axis, and two or three of space."
            )
        lies_on_movie = movie is not None and movie.placement.ndim == layer.ndim
        data = movie.placement.points_of(layer) if movie and lies_on_movie else layer.data
        table = pd.DataFrame(data, columns=["t", *"zyx"[1 - layer.ndim :]]).round({"t": 0})
        return table.join(apart_from("tzyx", layer.features.reset_index(drop=True)))

    async def open_masks(self, path: Path | None) -> None:
        if path is None:
            return
        try:
            masks = await in_background(lambda _: as_masks(open_images(path), None))
        except SeveralSeries as error:
            await self.open_masks(dialogs.choose_series(self, error, masks=True))
            return
        await self.show_masks(masks, visible=True)

    def _offer_masks(self, pattern: Path) -> None:
        def offer() -> None:
            if self.session.runner.busy:  # with opening the images
                QTimer.singleShot(50, self, offer)
            elif dialogs.confirm(self, f"The folder also holds {pattern.name}. Use them as masks?"):
                self.session.attempt(lambda: self.open_masks(pattern))

        offer()

    async def show_masks(self, masks: Stack, visible: bool) -> None:
        own = Source.of_file(masks)
        movie = self.picker.source() if self.picker.layers else own
        if movie.placement.ndim == own.placement.ndim:
            own = own._replace(placement=movie.placement)
        await show_images(self.viewer, own, "", labels=True, visible=visible)

    async def open_points(self, path: Path | None) -> None:
        if path is None:
            return
        movie = self.picker.source_on_show() if self.picker.layers else None

        def read(_: object) -> pd.DataFrame:
            from ontogeny.tracking.detection.points import in_pixels

            return (
                read_points(path) if movie is None else in_pixels(read_points(path), movie.stack, 0)
            )

        table = await in_background(read)
        data = table[[axis for axis in "tzyx" if axis in table]].to_numpy(float)
        options = movie.options if movie and movie.placement.ndim == data.shape[1] else {}
        features = extra_columns(table)
        self.viewer.add_points(data, name=path.stem, size=3, features=features, **options)

    def _forget(self) -> None:
        """One movie's masks say nothing about the next."""
        self.choice.setCurrentIndex(0)

    def _list_layers(self, event: Any = None) -> None:
        wanted = self.layer
        layers = [
            one
            for one in self.viewer.layers
            if isinstance(one, Labels | Points) and ROLE not in one.metadata
        ]
        if (
            event is not None
            and event.type == "inserted"
            and event.value in layers
            and len(event.value.data)
        ):
            wanted = event.value
        self._given = [None, *layers]
        self.choice.clear()
        self.choice.addItems(["found in the movie", *(f"from {layer.name}" for layer in layers)])
        self.choice.setCurrentIndex(self._given.index(wanted) if wanted in self._given else 0)
