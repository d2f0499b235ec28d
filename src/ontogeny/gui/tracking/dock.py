"""The "Track cells" dock."""

from dataclasses import replace
from typing import Any

import numpy as np

import ontogeny
from ontogeny.errors import InputError
from ontogeny.gui import dialogs
from ontogeny.gui.actions import action, result_action
from ontogeny.gui.dock import REFUSAL, JobDock
from ontogeny.gui.launch import TREE, open_companion
from ontogeny.gui.mouse import draw_once
from ontogeny.gui.runner import breathe, in_background
from ontogeny.gui.source import Source
from ontogeny.gui.tracking.correct_page import CorrectPage
from ontogeny.gui.tracking.export_page import TRACKS_IN, ExportPage
from ontogeny.gui.tracking.inputs import CellInputs
from ontogeny.gui.tracking.preview import Preview
from ontogeny.gui.tracking.review_page import ReviewPage
from ontogeny.gui.tracking.session import TrackSession
from ontogeny.gui.tracking.teach import TeachBar
from ontogeny.gui.widgets import note, row
from ontogeny.io.image_link import ImageLink
from ontogeny.io.project import Project
from ontogeny.io.tracks import open_tracks
from ontogeny.lineage.model import Lineage
from ontogeny.lineage.verdict import judge_lineage
from ontogeny.progress import Progress
from ontogeny.stack import Stack
from ontogeny.tracking.inputs import as_masks
from ontogeny.tracking.overlay import onto_images
from ontogeny.tracking.settings import LINKING


class TrackDock(JobDock):
    session: TrackSession

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(TrackSession.of(napari_viewer), "T", ("diameter", "channel"))
        session = self.session
        self.inputs = CellInputs(session, self.picker, self.import_tracks)
        self.preview = Preview(session, self.picker, self.form)
        self.teach_bar = TeachBar(session, self.teach)
        self.review = ReviewPage(session)
        self.export_page = ExportPage(session)
        self.summary = note()
        self.verdict = note()
        self.correct = CorrectPage(session)
        again = result_action(
            session,
            "Link again",
            "Solve all links again, keeping the cells and your corrections.",
            self.link_again,
        )
        self.form.more.addWidget(
            action(session, "Draw the region…", "Track only inside a rectangle.", self._draw_region)
        )
        self.add_page(
            "Run",
            self.picker,
            self.inputs,
            self.form,
            self.preview,
            row(self.run_button, again, stretch=0),
            self.summary,
            self.verdict,
            self.teach_bar,
            self.form.more,
        )
        self.add_page("Correct", self.correct)
        self.add_page("Review", self.review)
        review_tab = self.tabs.count() - 1
        self.review.asked.connect(lambda: self.tabs.setCurrentIndex(review_tab))
        self.add_page("Export", self.export_page)
        session.changed.connect(self._describe)
        self.picker.changed.connect(self._show_summary)
        if session.project is not None:
            self._describe()

    async def teach(self) -> None:
        await self.run(teaching=True)

    async def run(self, teaching: bool = False) -> None:
        settings = self.form.settings().as_mapping()
        given = self.inputs.layer
        source = self.picker.source_on_show() if self.picker.layers or given is None else None
        masks = self.inputs.masks()
        points = self.inputs.points(source)
        examples = self.preview.examples()
        placed = source or masks
        previous = self.session.lineage if self.continues(placed) else None
        movie = source and source.stack
        labels = masks and as_masks(masks.stack, source and source.stack)

        model = self.session.model_for_run(previous is not None)
        if teaching and (movie is None or given is not None):
            raise InputError("Teaching is for cells that are found in the movie.")

        def work(progress: Progress) -> tuple[Project, str]:
            taught = None
            if teaching:
                asked = {name: settings.get(name) for name in ("diameter", "channel")}
                taught = ontogeny.learn(
                    movie, previous, examples=examples, model=model, progress=progress, **asked
                )
            lineage = ontogeny.track_cells(
                movie,
                masks=labels,
                points=points,
                examples=None if taught else examples,
                model=taught.model if taught else model,
                previous=previous,
                progress=progress,
                **settings,
            )
            project = Project(lineage, ImageLink.to(movie), ImageLink.to(labels), examples)
            return project, str(taught or "")

        project, outcome = await in_background(work)
        if movie is None and isinstance(project.result, Lineage):
            project.result.calibration = self.picker.calibration.applied(project.result.calibration)
        await self._adopt(project, placed, labels, previous is not None)
        if given is not None:
            given.visible = False
        self.preview.switch.setChecked(False)
        self.session.chosen_model = None
        if outcome:
            self.session.say(outcome)

    async def link_again(self) -> None:
        project = self.session.current()
        lineage = self.session.lineage
        chosen = self.form.settings().as_mapping()
        settings = {name: value for name, value in chosen.items() if name in LINKING}
        linked = await in_background(
            lambda progress: ontogeny.link_again(lineage, progress=progress, **settings)
        )
        await self._adopt(
            replace(project, result=linked), self.session.source, self.session.masks, True
        )

    async def _adopt(
        self,
        project: Project,
        source: Source | None,
        masks: Stack | None = None,
        continued: bool = False,
    ) -> None:
        await self.session.adopt(project, source, masks, continued=continued)
        await breathe()
        self.session.canvas.to_front()
        await open_companion(self.viewer, TREE, refit=not continued)
        await self._judge()

    async def _judge(self) -> None:
        lineage = self.session.lineage.copy()
        verdict = await in_background(lambda _: judge_lineage(lineage))
        self.verdict.setText(f"{verdict.label.replace('-', ' ').capitalize()}. {verdict.reason}")
        self.verdict.setStyleSheet("" if verdict.label == "reliable" else REFUSAL)

    async def project_opened(self) -> None:
        session = self.session
        project = self.session.current()
        self.preview.show_examples(project.table, session.source)
        session.masks = await self.project_bar.linked(project.masks, "masks")
        if session.masks is not None:
            await self.inputs.show_masks(session.masks, visible=False)
            session.source = session.source or Source.of("masks", session.masks)._replace(
                labels=True
            )
        await session.canvas.show()
        self.viewer.layers.selection.active = session.canvas.points
        await open_companion(self.viewer, TREE)
        await self._judge()

    async def import_tracks(self, folder: bool = False) -> None:
        path = (
            dialogs.open_folder(self, "Open tracks")
            if folder
            else dialogs.open_file(self, "Open tracks", TRACKS_IN)
        )
        if path is not None:
            await self.adopt_tracks(await in_background(lambda _: open_tracks(path)))

    async def adopt_tracks(self, project: Project) -> None:
        """Imported tracks lie on the picked movie, if they fit it."""
        lineage = project.result
        assert isinstance(lineage, Lineage)
        masks = await self.project_bar.linked(project.masks, "masks")
        source = self.picker.source_on_show() if self.picker.layers else None
        fitted = (
            None
            if source is None
            else await in_background(lambda _: onto_images(lineage, source.stack))
        )
        if source is not None and fitted is not None:
            link = await in_background(lambda _: ImageLink.to(source.stack))
            await self._adopt(replace(project, result=fitted, images=link), source, masks)
            return
        await self._adopt(project, None, masks)
        if source is not None:
            self.session.refuse(
                f"These tracks do not fit inside '{source.name}', so they were opened without "
                "images."
            )

    def _draw_region(self) -> None:
        def drawn(corners: np.ndarray) -> None:
            self.form.fields["region"].value = ", ".join(
                f"{v:.0f}" for v in np.r_[corners.min(0), corners.max(0)].clip(0)
            )
            self.session.say("Only this region will be tracked.")

        draw_once(
            self.session,
            self.picker.source_on_show().placement,
            "add_rectangle",
            "Drag a rectangle.",
            drawn,
        )

    def _describe(self) -> None:
        lineage = self.session.lineage
        points = self.session.canvas.points
        divisions = int((np.bincount(lineage.cells["parent"] + 1)[1:] > 1).sum())
        wells = f" Wells: {len(lineage.wells)}." if lineage.wells else ""
        self.summary.setText(
            "\n".join(
                [
                    f"Detections: {len(lineage):,}. Divisions: {divisions:,}.{wells}",
                    *lineage.warnings,
                ]
            )
        )
        for key, act in self.review.moves.items() if points is not None else ():
            points.bind_key(key, lambda _, act=act: self.session.attempt(act), overwrite=True)
        self._show_summary()

    def _show_summary(self) -> None:
        self.summary.setVisible(self.shows_result())
        self.verdict.setVisible(self.shows_result())
