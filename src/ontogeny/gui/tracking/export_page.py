"""From a lineage to measurements, figures and files."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtWidgets import QWidget

import ontogeny
from ontogeny.gui import dialogs
from ontogeny.gui.actions import export, export_results, result_action
from ontogeny.gui.dialogs import MOVIES
from ontogeny.gui.figure_window import show_figure
from ontogeny.gui.runner import in_background
from ontogeny.gui.tracking.session import TrackSession
from ontogeny.gui.widgets import column, grid, heading
from ontogeny.lineage.model import SAME_CELL
from ontogeny.lineage.tables import (
    ALIGNMENTS,
    STAIN,
    cells_table,
    growth_table,
    measured_columns,
    tracks_table,
)
from ontogeny.progress import Progress

TRACKS_OUT = "CSV (*.csv);;GEFF (*.geff);;TrackMate (*.xml);;Cell Tracking Challenge folder (*)"
TRACKS_IN = "Tracks (*.csv *.xlsx *.xml *_track.txt *.ontogeny)"
TREE_COLORS = ("lineage_id", "generation", "fate", "cycle_time")
FIGURES = ("tree", "growth", "cycle times", "traces", "film strip", "tracks through time")


class ExportPage(QWidget):
    def __init__(self, session: TrackSession) -> None:
        super().__init__()
        self.session = session
        on_result = partial(result_action, session)
        shown = "Of the clones in view; the film strip is of the selected cell."
        column(
            heading("Files"),
            grid(
                on_result(
                    "All results…",
                    "Tables with measurements, report and project, in one folder.",
                    partial(export_results, self, session),
                ),
                on_result(
                    "Tracks…",
                    "As CSV, GEFF, TrackMate XML or a Cell Tracking Challenge folder.",
                    self._tracks,
                ),
                on_result("Overlay movie…", "With a scale bar and a clock.", self._movie),
            ),
            heading("Figures"),
            grid(
                *(
                    on_result(name.capitalize(), shown, partial(self._figure, name))
                    for name in FIGURES
                )
            ),
            heading("Measure"),
            grid(
                on_result(
                    "Intensities",
                    "Each channel less its background. The tree can then be coloured by them.",
                    self._measure,
                ),
                on_result("End-point stain…", "An image taken after the movie.", self._stain),
                on_result(
                    "Compare with…", "Score this lineage against reference tracks.", self._compare
                ),
            ),
            into=self,
        )

    async def _measured(self) -> pd.DataFrame:
        """The tracks table, with intensities where there is a movie."""
        session = self.session
        lineage = self.session.lineage
        movie = session.movie
        masks = session.masks

        def work(progress: Progress) -> pd.DataFrame:
            if movie is None:
                return tracks_table(lineage)
            labels = masks and ontogeny.tracked_masks(lineage, masks)
            return ontogeny.measure_intensities(lineage, movie, labels=labels, progress=progress)

        if session.measured is None:
            session.measured = await in_background(work)
            session.changed.emit()
        return session.measured

    async def _measure(self) -> None:
        self.session.images()
        await self._measured()
        self.session.say("Measured. Colour the tree by them, or export the results.")

    async def _figure(self, name: str) -> None:
        session = self.session
        lineage = self.session.lineage
        strip = (session.images().stack, session.picked(1)[0]) if name == "film strip" else None
        every = await self._measured()
        column = align = ""
        if name in ("tree", "traces"):
            options = measured_columns(every)
            if name == "tree":
                stains = [one for one in lineage.extras if str(one).startswith(STAIN)]
                options = [*TREE_COLORS, *["tags"] * bool(lineage.tags), *stains, *options]
            if not (column := self._choose("Colour by:" if name == "tree" else "Plot:", options)):
                return
        if name == "traces" and not (align := self._choose("Count time from:", ALIGNMENTS)):
            return
        clones = np.unique(lineage.cells["lineage_id"][session.shown()]).tolist()

        def prepare(_: Progress) -> Any:
            from ontogeny.figures import lineage as figures  # Matplotlib is slow to import
            from ontogeny.figures.canvas import Drawing

            both = every, cells_table(lineage, every)
            tracks, cells = (one[one["lineage_id"].isin(clones)] for one in both)
            if strip is not None:
                movie, row = strip
                track = int(lineage.cells["track_id"][row])
                draw = partial(figures.film_strip, movie, every, track, diameter=lineage.diameter)
                return Drawing(lambda _: draw(), every[every["track_id"] == track])
            if name == "growth":
                return Drawing(lambda _: figures.growth_curves(tracks), growth_table(tracks))
            if name == "cycle times":
                return Drawing(lambda _: figures.cycle_times(cells), cells)

            def of_clones(parts: Sequence[str]) -> Any:
                drawn = [int(part.removeprefix("clone ")) for part in parts]
                few = tracks[tracks["lineage_id"].isin(drawn)]
                if name == "tree":
                    figure = figures.tree(
                        lineage, color_by=column, clones=drawn, cells=cells, tracks=few
                    )
                elif name == "traces":
                    figure = figures.traces(few, column, align=align, cells=cells)
                else:
                    figure = figures.tracks_through_time(few)
                figure.axes[0].set_title(f"{len(drawn)} of {len(clones)} clones")
                return figure

            largest = [f"clone {clone}" for clone in figures.largest_clones(cells)]
            return Drawing(of_clones, cells if name == "tree" else tracks, largest)

        await show_figure(self, session, name, prepare)

    def _choose(self, question: str, options: Sequence[str]) -> str:
        words = [option.replace("lineage_id", "clone").replace("_", " ") for option in options]
        answer = dialogs.choose(self, question, words)
        return "" if answer is None else options[answer]

    async def _stain(self) -> None:
        project = self.session.current(to_edit=True)
        lineage = self.session.lineage
        if path := dialogs.open_file(self, "The end-point stain"):
            project.result = await in_background(
                lambda progress: ontogeny.add_stain(
                    lineage, ontogeny.open_images(path), progress=progress
                )
            )
            self.session.touch()
            self.session.say("Measured in the last frame's cells. Colour the tree by 'end stain'.")

    async def _tracks(self) -> None:
        lineage = self.session.lineage
        masks = self.session.masks
        await export(
            self,
            self.session,
            "Export tracks",
            "tracks",
            TRACKS_OUT,
            lambda path, _: ontogeny.write_tracks(lineage, path, masks=masks, overwrite=True),
        )

    async def _movie(self) -> None:
        lineage = self.session.lineage
        movie = self.session.images().stack
        shown = self.session.shown()

        def write(path: Any, progress: Progress) -> None:
            tracks = tracks_table(lineage)
            tracks = tracks[tracks["lineage_id"].isin(lineage.cells["lineage_id"][shown])]
            ontogeny.write_movie(
                ontogeny.movie_frames(movie, tracks=tracks, progress=progress), path, overwrite=True
            )

        await export(self, self.session, "Save the movie", "tracks.mp4", MOVIES, write)

    async def _compare(self) -> None:
        lineage = self.session.lineage
        if path := dialogs.open_file(self, "Reference tracks", TRACKS_IN):
            scores = await in_background(
                lambda _: ontogeny.compare_lineages(
                    lineage, ontogeny.read_tracks(path), radius=SAME_CELL * lineage.diameter
                )
            )
            self.session.say(str(scores).replace(", ", "\n").capitalize())
