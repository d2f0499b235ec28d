"""From a lineage to measurements, figures and files."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd
from qtpy.QtWidgets import QWidget

from ontogeny.figures.movie import movie_frames
from ontogeny.gui import dialogs
from ontogeny.gui.dialogs import MOVIES
from ontogeny.gui.figure_window import FigureWindow
from ontogeny.gui.widgets import column, grid, heading
from ontogeny.io.tracks import read_tracks, write_tracks
from ontogeny.io.write_images import write_movie
from ontogeny.lineage.compare import compare_lineages
from ontogeny.lineage.measure import measure_intensities
from ontogeny.lineage.tables import cells_table, growth_table, tracks_table
from ontogeny.progress import Progress
from ontogeny.tracking.labels import tracked_masks

if TYPE_CHECKING:
    from ontogeny.gui.tracking.dock import TrackDock

TRACKS_OUT = "CSV (*.csv);;GEFF (*.geff);;TrackMate (*.xml);;Cell Tracking Challenge folder (*)"
TRACKS_IN = "Tracks (*.csv *.xml *_track.txt *.ontogeny)"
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

    def _with_measurements(self, then: Callable[[pd.DataFrame], object]) -> None:
        session, lineage = self.session, self.session.lineage
        cells, movie, masks = lineage.cells, session.movie, session.masks
        if session.measured is not None:
            then(session.measured)
            return

        def work(progress: Progress) -> pd.DataFrame:
            if movie is None:
                return tracks_table(lineage)
            return measure_intensities(
                lineage, movie, labels=masks and tracked_masks(lineage, masks), progress=progress
            )

        def keep(table: pd.DataFrame) -> None:
            session.measured = table if session.lineage.cells is cells else None
            session.changed.emit()
            then(table)

        session.run(work, keep)

    def _measure(self) -> None:
        self.session.images()
        self._with_measurements(lambda _: self.session.say("Measured. Colour the tree by them, or export the results."))

    def _figure(self, name: str) -> None:
        self._with_measurements(lambda tracks: self._draw(name, tracks))

    def _draw(self, name: str, tracks: pd.DataFrame) -> None:
        from ontogeny.figures import lineage as figures  # Matplotlib is slow to import

        session, lineage = self.session, self.session.lineage
        clones = sorted(set(lineage.cells["lineage_id"][session.shown()].tolist()))
        cells = cells_table(lineage, tracks)
        tracks, table = (one[one["lineage_id"].isin(clones)] for one in (tracks, cells))
        draw: Callable[[], Any]
        if name in ("tree", "traces"):
            per_frame = [c for c in tracks if str(c).startswith("intensity_")] + [
                "speed",
                *tracks.columns.intersection(["area", "volume"]),
            ]
            options = (
                ["lineage_id", "generation", "fate", "cycle_time", *(f"mean_{c}" for c in per_frame)]
                if name == "tree"
                else per_frame
            )
            if (answer := dialogs.choose(self, "Colour by:" if name == "tree" else "Plot:", options)) is None:
                return
            draw = partial(figures.tree, lineage, color_by=options[answer], clones=clones, cells=cells)
            if name == "traces":
                draw, table = partial(figures.traces, tracks, options[answer]), tracks
        elif name == "film strip":
            track = int(lineage.cells["track_id"][session.picked(1)[0]])
            draw = partial(figures.film_strip, session.images().stack, tracks, track, diameter=lineage.diameter)
            table = tracks[tracks["track_id"] == track]
        else:
            draw, table = {
                "growth": (partial(figures.growth_curves, tracks), growth_table(tracks)),
                "cycle times": (partial(figures.cycle_times, table), table),
            }.get(name, (partial(figures.tracks_through_time, tracks), tracks))
        session.run(lambda _: draw(), lambda figure: FigureWindow(self, session, name, figure, table))

    def _tracks(self) -> None:
        lineage, masks = self.session.lineage, self.session.masks
        self.dock.export(
            "Export tracks",
            "tracks",
            TRACKS_OUT,
            lambda path, _: write_tracks(lineage, path, masks=masks, overwrite=True),
        )

    def _movie(self) -> None:
        lineage, movie, shown = self.session.lineage, self.session.images().stack, self.session.shown()

        def write(path: Any, progress: Progress) -> None:
            tracks = tracks_table(lineage)
            tracks = tracks[tracks["lineage_id"].isin(lineage.cells["lineage_id"][shown])]
            write_movie(movie_frames(movie, tracks=tracks, progress=progress), path, overwrite=True)

        self.dock.export("Save the movie", "tracks.mp4", MOVIES, write)

    def _compare(self) -> None:
        lineage = self.session.lineage
        if path := dialogs.open_file(self, "Reference tracks", TRACKS_IN):
            self.session.run(
                lambda _: compare_lineages(lineage, read_tracks(path), radius=0.6 * lineage.diameter),
                lambda scores: self.session.say(str(scores)),
            )
