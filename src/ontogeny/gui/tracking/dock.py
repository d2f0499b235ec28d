"""The "Track cells" dock."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import ontogeny
from ontogeny.gui import dialogs
from ontogeny.gui.dock import JobDock
from ontogeny.gui.launch import TREE, open_companion
from ontogeny.gui.mouse import draw_once
from ontogeny.gui.runner import breathe, in_background
from ontogeny.gui.source import Source
from ontogeny.gui.tracking.export_page import TRACKS_IN, ExportPage
from ontogeny.gui.tracking.gestures import GESTURES
from ontogeny.gui.tracking.inputs import CellInputs
from ontogeny.gui.tracking.preview import Preview
from ontogeny.gui.tracking.review_page import ReviewPage
from ontogeny.gui.tracking.session import TrackSession
from ontogeny.gui.widgets import grid, note, row
from ontogeny.io.image_link import ImageLink
from ontogeny.io.project import Project
from ontogeny.lineage.cells import FATES
from ontogeny.lineage.model import Lineage
from ontogeny.progress import Progress
from ontogeny.stack import Stack
from ontogeny.tracking.inputs import as_masks
from ontogeny.tracking.overlay import onto_images

LINKING = ("method", "max_step", "max_gap", "time_limit")  # the settings that Link again reads
HOW = "Click a cell to select it. Add, move and delete cells with the tools of the layer 'cells'."


class TrackDock(JobDock):
    session: TrackSession

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(TrackSession.of(napari_viewer), "T", ("diameter", "channel"))
        session = self.session
        self.inputs = CellInputs(self)
        self.preview, self.review, self.export_page = Preview(self), ReviewPage(self), ExportPage(self)
        self.summary, self.selected = note(), note(HOW)
        again = self.action(
            "Link again", "Solve all links again, keeping the cells and your corrections.", self.link_again
        )
        self.form.more.addWidget(self.action("Draw the region…", "Track only inside a rectangle.", self._draw_region))
        self.add_page(
            "Run",
            self.picker,
            self.inputs,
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
        session.changed.connect(self._describe)
        self.picker.changed.connect(self._show_summary)
        session.selected.connect(self._describe_selection)
        if session.project is not None:
            self._describe()

    async def run(self) -> None:
        settings, given = self.form.settings().as_mapping(), self.inputs.layer
        source = self.picker.source_on_show() if self.picker.layers or given is None else None
        masks, points, examples = self.inputs.masks(), self.inputs.points(source), self.preview.examples()
        placed = source or masks
        previous = self.session.lineage if self.continues(placed) else None
        movie, labels = source and source.stack, masks and as_masks(masks.stack, source and source.stack)

        def work(progress: Progress) -> Project:
            lineage = ontogeny.track_cells(
                movie, masks=labels, points=points, examples=examples, previous=previous, progress=progress, **settings
            )
            return Project(lineage, ImageLink.to(movie), ImageLink.to(labels), examples)

        project = await in_background(work)
        await self._adopt(project, placed, labels, previous is not None)
        if given is not None:
            given.visible = False
        self.preview.switch.setChecked(False)

    async def link_again(self) -> None:
        project, lineage, chosen = self.session.current(), self.session.lineage, self.form.settings().as_mapping()
        settings = {name: value for name, value in chosen.items() if name in LINKING}
        linked = await in_background(lambda progress: ontogeny.link_again(lineage, progress=progress, **settings))
        await self._adopt(replace(project, result=linked), self.session.source, self.session.masks, True)

    async def _adopt(
        self, project: Project, source: Source | None, masks: Stack | None = None, continued: bool = False
    ) -> None:
        await self.session.adopt(project, source, masks, continued=continued)
        await breathe()
        self.session.canvas.to_front()
        await open_companion(self.viewer, TREE, refit=not continued)

    async def project_opened(self) -> None:
        session, project = self.session, self.session.current()
        self.preview.show_examples(project.table, session.source)
        session.masks = await self.project_bar.linked(project.masks, "masks")
        if session.masks is not None:
            await self.inputs.show_masks(session.masks, visible=False)
            session.source = session.source or Source.of("masks", session.masks)._replace(labels=True)
        await session.canvas.show()
        self.viewer.layers.selection.active = session.canvas.points
        await open_companion(self.viewer, TREE)

    async def import_tracks(self, folder: bool = False) -> None:
        path = dialogs.open_folder(self, "Open tracks") if folder else dialogs.open_file(self, "Open tracks", TRACKS_IN)
        if path is not None:
            await self.adopt_tracks(await in_background(lambda _: ontogeny.read_tracks(path)))

    async def adopt_tracks(self, lineage: Lineage) -> None:
        """Imported tracks lie on the picked movie, if they fit it."""
        source = self.picker.source_on_show() if self.picker.layers else None
        fitted = None if source is None else onto_images(lineage, source.stack)
        if source is not None and fitted is not None:
            await self._adopt(Project(fitted, await in_background(lambda _: ImageLink.to(source.stack))), source)
            return
        await self._adopt(Project(lineage), None)
        if source is not None:
            self.session.refuse(f"These tracks do not fit inside '{source.name}', so they were opened without images.")

    def _draw_region(self) -> None:
        def drawn(corners: np.ndarray) -> None:
            self.form.fields["region"].value = ", ".join(
                f"{v:.0f}" for v in np.r_[corners.min(0), corners.max(0)].clip(0)
            )
            self.session.say("Only this region will be tracked.")

        draw_once(self.session, self.picker.source_on_show(), "add_rectangle", "Drag a rectangle.", drawn)

    def _describe(self) -> None:
        lineage, points = self.session.lineage, self.session.canvas.points
        divisions = int((np.bincount(lineage.cells["parent"] + 1)[1:] > 1).sum())
        wells = f" Wells: {len(lineage.wells)}." * bool(lineage.wells)
        self.summary.setText(
            "\n".join([f"Detections: {len(lineage):,}. Divisions: {divisions:,}.{wells}", *lineage.warnings])
        )
        for key, act in (("N", self.review.next), ("Q", self.review.accept)) if points is not None else ():
            points.bind_key(key, lambda _, act=act: self.session.attempt(act), overwrite=True)
        self._show_summary()
        self._describe_selection()

    def _show_summary(self) -> None:
        self.summary.setVisible(self.shows_result())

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
