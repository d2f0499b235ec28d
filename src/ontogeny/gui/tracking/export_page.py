"""From a lineage to measurements, figures and files."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from qtpy.QtWidgets import QWidget

import ontogeny
from ontogeny.gui import dialogs
from ontogeny.gui.dialogs import MOVIES
from ontogeny.gui.figure_window import show_figure
from ontogeny.gui.runner import in_background
from ontogeny.gui.widgets import column, grid, heading
from ontogeny.lineage.model import SAME_CELL
from ontogeny.lineage.tables import cells_table, growth_table, tracks_table
from ontogeny.progress import Progress

if TYPE_CHECKING:
    from ontogeny.gui.tracking.dock import TrackDock

TRACKS_OUT = "CSV (*.csv);;GEFF (*.geff);;TrackMate (*.xml);;Cell Tracking Challenge folder (*)"
TRACKS_IN = "Tracks (*.csv *.xml *_track.txt *.ontogeny)"
TREE_COLORS = ("lineage_id", "generation", "fate", "cycle_time")
FIGURES = ("tree", "growth", "cycle times", "traces", "film strip", "tracks through time")


class ExportPage(QWidget):
    def __init__(self, dock: "TrackDock") -> None:
        super().__init__()
        self.dock, self.session, action = dock, dock.session, dock.action
        shown = "Of the clones in view; the film strip is of the selected cell."
        column(
            heading("Files"),
            grid(
                action(
                    "All results…", "Tables with measurements, report and project, in one folder.", dock.export_results
                ),
                action("Tracks…", "As CSV, GEFF, TrackMate XML or a Cell Tracking Challenge folder.", self._tracks),
                action("Overlay movie…", "With a scale bar and a clock.", self._movie),
            ),
            heading("Figures"),
            grid(*(action(name.capitalize(), shown, partial(self._figure, name)) for name in FIGURES)),
            heading("Measure"),
            grid(
                action(
                    "Intensities",
                    "Each channel less its background. The tree can then be coloured by them.",
                    self._measure,
                ),
                action("Compare with…", "Score this lineage against reference tracks.", self._compare),
            ),
            into=self,
        )

    async def _measured(self) -> pd.DataFrame:
        """The tracks table, with intensities where there is a movie."""
        session, lineage = self.session, self.session.lineage
        movie, masks = session.movie, session.masks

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
        session, lineage = self.session, self.session.lineage
        strip = (session.images().stack, session.picked(1)[0]) if name == "film strip" else None
        every, column = await self._measured(), ""
        if name in ("tree", "traces"):
            options = [c for c in every if str(c).startswith("intensity_") or c in ("speed", "area", "volume")]
            options = [*TREE_COLORS, *(f"mean_{c}" for c in options)] if name == "tree" else options
            words = [option.removesuffix("_id").replace("_", " ") for option in options]
            if (answer := dialogs.choose(self, "Colour by:" if name == "tree" else "Plot:", words)) is None:
                return
            column = options[answer]
        clones = np.unique(lineage.cells["lineage_id"][session.shown()]).tolist()

        def draw(_: Progress) -> tuple[Any, pd.DataFrame]:
            from ontogeny.figures import lineage as figures  # Matplotlib is slow to import

            tracks, cells = (one[one["lineage_id"].isin(clones)] for one in (every, cells_table(lineage, every)))
            if strip is not None:
                track = int(lineage.cells["track_id"][strip[1]])
                figure = figures.film_strip(strip[0], every, track, diameter=lineage.diameter)
                return figure, every[every["track_id"] == track]
            if name == "growth":
                return figures.growth_curves(tracks), growth_table(tracks)
            if name == "cycle times":
                return figures.cycle_times(cells), cells
            drawn = figures.largest_clones(cells)
            if name == "tree":
                figure = figures.tree(lineage, color_by=column, clones=drawn, cells=cells)
            else:
                few = tracks[tracks["lineage_id"].isin(drawn)]
                figure = figures.traces(few, column) if name == "traces" else figures.tracks_through_time(few)
            if len(drawn) < len(clones):
                figure.axes[0].set_title(f"The {len(drawn)} largest of {len(clones)} clones")
            return figure, cells if name == "tree" else tracks

        await show_figure(self.dock, name, draw)

    async def _tracks(self) -> None:
        lineage, masks = self.session.lineage, self.session.masks
        await self.dock.export(
            "Export tracks",
            "tracks",
            TRACKS_OUT,
            lambda path, _: ontogeny.write_tracks(lineage, path, masks=masks, overwrite=True),
        )

    async def _movie(self) -> None:
        lineage, movie, shown = self.session.lineage, self.session.images().stack, self.session.shown()

        def write(path: Any, progress: Progress) -> None:
            tracks = tracks_table(lineage)
            tracks = tracks[tracks["lineage_id"].isin(lineage.cells["lineage_id"][shown])]
            ontogeny.write_movie(ontogeny.movie_frames(movie, tracks=tracks, progress=progress), path, overwrite=True)

        await self.dock.export("Save the movie", "tracks.mp4", MOVIES, write)

    async def _compare(self) -> None:
        lineage = self.session.lineage
        if path := dialogs.open_file(self, "Reference tracks", TRACKS_IN):
            scores = await in_background(
                lambda _: ontogeny.compare_lineages(
                    lineage, ontogeny.read_tracks(path), radius=SAME_CELL * lineage.diameter
                )
            )
            self.session.say(str(scores).replace(", ", "\n").capitalize())
