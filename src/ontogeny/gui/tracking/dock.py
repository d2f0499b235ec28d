"""The "Track cells" dock."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Labels, Points
from qtpy.QtWidgets import QMenu, QPushButton

from ontogeny.errors import InputError
from ontogeny.gui import dialogs
from ontogeny.gui.dock import JobDock
from ontogeny.gui.drawing import draw_once
from ontogeny.gui.launch import TREE, open_companion
from ontogeny.gui.layers import ROLE, Source, show_images, source_of
from ontogeny.gui.picker import narrow_combo
from ontogeny.gui.tracking.export_page import TRACKS_IN, ExportPage
from ontogeny.gui.tracking.gestures import GESTURES
from ontogeny.gui.tracking.preview import Preview
from ontogeny.gui.tracking.review_page import ReviewPage
from ontogeny.gui.tracking.session import TrackSession
from ontogeny.gui.widgets import grid, note, row
from ontogeny.io.images import open_images
from ontogeny.io.project import ImageLink, Project
from ontogeny.io.sheets import read_points
from ontogeny.io.tracks import read_tracks
from ontogeny.lineage.cells import FATES
from ontogeny.lineage.model import Lineage
from ontogeny.progress import Progress
from ontogeny.stack import Stack
from ontogeny.tracking.overlay import onto_images
from ontogeny.tracking.pipeline import as_masks, link_again, track_cells

HOW = "Click a cell to select it. Add, move and delete cells with the tools of the layer 'cells'."


class TrackDock(JobDock):
    session: TrackSession

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(TrackSession.of(napari_viewer), "T", ("diameter", "channel"))
        session = self.session
        self.cells_from = narrow_combo("Find the cells in the movie, or take your own masks or points.")
        self._given: list[Any] = []
        bring = QPushButton("Open", toolTip="Bring masks, points or finished tracks from another program.")
        bring.setMenu(QMenu(self))
        for text, act in (
            ("Masks file…", lambda: self.open_masks(dialogs.open_file(self, "Label masks"))),
            ("Masks folder…", lambda: self.open_masks(dialogs.open_folder(self, "Label masks"))),
            (
                "Points table…",
                lambda: self.open_points(dialogs.open_file(self, "Points", "Tables (*.csv *.tsv *.txt)")),
            ),
            ("Tracks file…", self.import_tracks),
            ("Tracks folder (GEFF, CTC)…", lambda: self.import_tracks(dialogs.open_folder)),
        ):
            bring.menu().addAction(text, partial(session.attempt, act))
        self.preview, self.review, self.export_page = Preview(self), ReviewPage(self), ExportPage(self)
        self.summary, self.selected = note(), note(HOW)
        again = self.action(
            "Link again", "Solve all links again, keeping the cells and your corrections.", self.link_again
        )
        self.form.more.addWidget(self.action("Draw the region…", "Track only inside a rectangle.", self._draw_region))
        self.add_page(
            "Run",
            self.picker,
            row("Cells", self.cells_from, bring, stretch=1),
            self.form,
            self.preview,
            row(self.run_button, again, stretch=0),
            self.summary,
            self.form.more,
        )
        buttons = [
            self.action(g.text + f" ({g.key.replace('Shift-', '⇧')})" * bool(g.key), g.tip, partial(g.act, session))
            for g in GESTURES
        ]
        self.add_page("Correct", self.selected, grid(*buttons))
        self.add_page("Review", self.review)
        self.add_page("Export", self.export_page)
        for event in (self.viewer.layers.events.inserted, self.viewer.layers.events.removed):
            session.connect_while(self, event, self._list_inputs)
        session.changed.connect(self._describe)
        session.selected.connect(self._describe_selection)
        self._list_inputs()
        if session.project is not None:
            self._describe()

    def step_history(self, direction: int) -> None:
        self.session.step_history(direction)

    def masks(self) -> Stack | None:
        return self.session.masks

    def run(self) -> None:
        settings, given = self.form.settings().as_mapping(), self._given[self.cells_from.currentIndex()]
        source = self.picker.source_on_show() if self.picker.layers or given is None else None
        masks = source_of([given], "T") if isinstance(given, Labels) else None
        points = _points_table(given, source) if isinstance(given, Points) else None
        examples, placed = self.preview.examples(), source or masks
        previous = self.session.lineage if self.session.continues(placed) else None
        movie, labels = source and source.stack, masks and as_masks(masks.stack, source and source.stack)

        def work(progress: Progress) -> Lineage:
            return track_cells(
                movie, masks=labels, points=points, examples=examples, previous=previous, progress=progress, **settings
            )

        def finish(lineage: Lineage) -> None:
            self.preview.switch.setChecked(False)
            self.session.masks = labels
            if given is not None:
                given.visible = False
            self._adopt(
                Project(lineage, ImageLink.to(movie), ImageLink.to(labels), examples), placed, previous is not None
            )

        self.session.run(work, finish)

    def link_again(self) -> None:
        project, lineage, chosen = self.session.current(), self.session.lineage, self.form.settings().as_mapping()
        settings = {
            name: value for name, value in chosen.items() if name in ("method", "max_step", "max_gap", "time_limit")
        }
        self.session.run(
            lambda progress: link_again(lineage, progress=progress, **settings),
            lambda linked: self._adopt(replace(project, result=linked), self.session.source, True),
        )

    def _adopt(self, project: Project, source: Source | None, continued: bool) -> None:
        self.session.adopt(project, source, continued=continued)
        self.session.say("")
        open_companion(self.viewer, TREE, refit=not continued)

    def open_project(self, *arguments: Any, **options: Any) -> None:
        before = self.session.project
        super().open_project(*arguments, **options)
        if (project := self.session.project) is not None and project is not before:
            self.preview.show_examples(project.table, self.session.source)
            self.session.masks = self._linked(project.masks, "masks")
            if self.session.masks is not None:
                self._show_masks(self.session.masks, visible=False)
            self.session.canvas.refresh()
            self.viewer.layers.selection.active = self.session.canvas.points
            open_companion(self.viewer, TREE)

    def open_masks(self, path: Path | None) -> None:
        if path is not None:
            self._show_masks(as_masks(open_images(path), None), visible=True)

    def _show_masks(self, masks: Stack, visible: bool) -> None:
        own = Source.of(Path(masks.source).stem, masks)
        movie = self.picker.source() if self.picker.layers else own
        placed = movie._replace(name=own.name, stack=masks) if len(movie.scale) == len(own.scale) else own
        show_images(self.viewer, placed, "", labels=True, visible=visible)

    def open_points(self, path: Path | None) -> None:
        if path is not None:
            table = read_points(path)
            data = table[[axis for axis in "tzyx" if axis in table]].to_numpy(float)
            movie = self.picker.source_on_show() if self.picker.layers else None
            placement = movie.placement if movie is not None and len(movie.scale) == data.shape[1] else {}
            self.viewer.add_points(data, name=path.stem, size=3, **placement)

    def import_tracks(self, ask: Any = None) -> None:
        path = dialogs.open_file(self, "Open tracks", TRACKS_IN) if ask is None else ask(self, "Open tracks")
        if path is not None:
            self.session.run(lambda _: read_tracks(path), self.adopt_tracks)

    def adopt_tracks(self, lineage: Lineage) -> None:
        """Imported tracks lie on the picked movie, if they fit it."""
        source = self.picker.source_on_show() if self.picker.layers else None
        fitted = None if source is None else onto_images(lineage, source.stack)
        self.session.masks = None
        link = ImageLink.to(source.stack) if source is not None and fitted is not None else None
        self._adopt(Project(lineage if fitted is None else fitted, link), None if fitted is None else source, False)

    def _draw_region(self) -> None:
        def drawn(corners: np.ndarray) -> None:
            self.form.fields["region"].value = ", ".join(
                f"{v:.0f}" for v in np.r_[corners.min(0), corners.max(0)].clip(0)
            )
            self.session.say("Only this region will be tracked.")

        draw_once(self.session, self.picker.source_on_show(), "add_rectangle", "Drag a rectangle.", drawn)

    def _list_inputs(self, event: Any = None) -> None:
        wanted = self._given[self.cells_from.currentIndex()] if self._given else None
        layers = [
            layer for layer in self.viewer.layers if isinstance(layer, Labels | Points) and ROLE not in layer.metadata
        ]
        if event is not None and event.type == "inserted" and event.value in layers and len(event.value.data):
            wanted = event.value
        self._given = [None, *layers]
        self.cells_from.clear()
        self.cells_from.addItems(["found in the movie", *(f"from {layer.name}" for layer in layers)])
        self.cells_from.setCurrentIndex(self._given.index(wanted) if wanted in self._given else 0)

    def _describe(self) -> None:
        lineage, points = self.session.lineage, self.session.canvas.points
        divisions = int((np.bincount(lineage.cells["parent"] + 1)[1:] > 1).sum())
        wells = f" in {len(lineage.wells)} wells" * bool(lineage.wells)
        self.summary.setText(
            "\n".join([f"{len(lineage):,} detections and {divisions:,} divisions{wells}.", *lineage.warnings])
        )
        for key, act in (("N", self.review.next), ("Q", self.review.accept)) if points is not None else ():
            points.bind_key(key, lambda _, act=act: self.session.attempt(act), overwrite=True)
        self._describe_selection()

    def _describe_selection(self) -> None:
        lineage, selection = self.session.lineage, self.session.selection
        if not selection:
            self.selected.setText(HOW)
            return
        cell = lineage.cells[selection[-1]]
        marks = [f"confidence {cell['confidence']:.2f}", FATES[cell["fate"]], "checked" * bool(cell["checked"])]
        earlier = "; ".join(map(lineage.describe, selection[-2::-1])) if len(selection) > 1 else "none"
        self.selected.setText(
            f"Selected: {lineage.describe(selection[-1])}, {', '.join(filter(None, marks))}.\nBefore it: {earlier}."
        )


def _points_table(layer: Any, source: Source | None) -> pd.DataFrame:
    """A Points layer's coordinates in the movie's pixels, whatever its own scale."""
    if layer.ndim not in (3, 4):
        raise InputError(f"The points of '{layer.name}' need a time axis, and two or three of space.")
    data = np.asarray(layer.data, float)
    if source is not None and len(source.scale) == layer.ndim:
        same = np.array_equal(layer.scale, source.scale) and np.array_equal(layer.translate, source.translate)
        data = data if same else (data * layer.scale + layer.translate - source.translate) / source.scale
    return pd.DataFrame(data, columns=["t", *"zyx"[1 - layer.ndim :]]).round({"t": 0})
