from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from named import family
from PIL import Image

import ontogeny
from ontogeny.figures import lineage as figures
from ontogeny.figures.ordering import heat_map
from ontogeny.figures.reports import ordering_report


def texts(figure, path):
    ontogeny.write_figure(figure, path)
    return {element.text for element in ElementTree.parse(path).iterfind(".//{*}text")}


@pytest.mark.parametrize(
    ("color_by", "key"),
    [("lineage_id", "3"), ("fate", "divided"), ("mean_speed", "mean speed (pixel/frame)")],
)
def test_a_tree_is_svg_with_real_text(tmp_path, color_by, key):
    assert {"3", "8", "20", "time (frame)", key} <= texts(
        figures.tree(family(), color_by=color_by), tmp_path / "a.svg"
    )


def test_users_text_stays_text(tmp_path, embryos, ordering):
    name = r"$\x$ <b>&"
    images = replace(embryos.images, channels=(name, "b", "c"))
    assert f"{name} (n = 30)" in texts(
        heat_map(ontogeny.measure_profiles(images, ordering)), tmp_path / "a.svg"
    )


def test_the_report_has_the_verdict_methods_and_citation(tmp_path, embryos, ordering):
    words = " ".join(
        filter(None, texts(ordering_report(ordering, embryos.images), tmp_path / "a.svg"))
    )
    assert all(
        part in words for part in ("reliable", "ordered by their likeness in nuclei", "Dsilva")
    )


def test_cycle_times_are_kaplan_meier():
    cells = pd.DataFrame({"cycle_time": [2, 3, 4, 5], "cycle_complete": [True, False, True, False]})
    curve = figures.cycle_times(cells.assign(birth_seen=True, time_unit="h")).axes[0].lines[0]
    assert curve.get_ydata() == pytest.approx([1, 0.75, 0.75, 0.375, 0.375])


def test_every_lineage_figure_is_drawn(tmp_path, well, lineage):
    tracks = ontogeny.measure_intensities(lineage, well.images)
    drawn = [
        figures.growth_curves(tracks),
        figures.traces(tracks, "intensity_channel_0"),
        figures.tracks_through_time(tracks),
        figures.film_strip(well.images, tracks, 3, diameter=10),
    ]
    for index, figure in enumerate(drawn):
        ontogeny.write_figure(figure, tmp_path / f"{index}.png")
        assert np.asarray(Image.open(tmp_path / f"{index}.png")).std() > 5


def test_an_overlay_movie(tmp_path, well, lineage):
    frames = list(ontogeny.movie_frames(well.images, tracks=ontogeny.tracks_table(lineage)))
    ontogeny.write_movie(frames, tmp_path / "a.gif")
    assert Image.open(tmp_path / "a.gif").n_frames == 40
    assert np.ptp(frames[5].astype(int), axis=2).max() > 100  # the tracks are the only colour
    assert (frames[5][-16, -60:-16] == 255).all()  # the scale bar
