"""What the user adds before comparing: tags, an end-point stain, and the measured band."""

import cv2
import numpy as np
import pandas as pd
import pytest
from named import family

import ontogeny
from ontogeny import Editor, InputError, Project, cells_table, measure_profiles
from ontogeny.figures import lineage as figures
from ontogeny.figures.canvas import Style, styled
from ontogeny.figures.ordering import stage_strip
from ontogeny.simulate import colony


def reopened(result, tmp_path):
    ontogeny.save_project(Project(result), tmp_path / "a.ontogeny")
    return ontogeny.open_project(tmp_path / "a.ontogeny").result


def tags(lineage):
    return cells_table(lineage).set_index("track_id")["tags"].drop(5).to_dict()


def test_tags_pass_to_daughters_follow_the_links_and_are_saved(tmp_path):
    lineage = family()
    editor = Editor(lineage)
    mother, daughter, _ = (int(np.argmax(lineage.cells["track_id"] == one)) for one in (3, 8, 20))
    editor.tag(mother, "stem")
    editor.tag_clone(daughter, "Sox2")
    assert tags(lineage) == {3: "stem; Sox2", 8: "Sox2", 20: "Sox2"}
    assert cells_table(lineage).query("track_id == 5")["tags"].item() == ""
    assert tags(reopened(lineage, tmp_path)) == tags(lineage)
    editor.start_here(daughter)
    assert tags(lineage)[8] == ""
    lineage.undo()
    editor.untag(daughter, "sox2")
    assert tags(lineage) == {3: "stem", 8: "", 20: ""}


def test_a_tag_filters_a_comparison(tmp_path):
    for name in "ab":
        lineage = family()
        Editor(lineage).tag(int(np.argmax(lineage.cells["track_id"] == 8)), "neuron")
        ontogeny.save_project(Project(lineage), tmp_path / f"{name}.ontogeny")
    arguments = sorted(tmp_path.iterdir()), pd.DataFrame({"name": [*"ab"], "condition": [*"xy"]})
    cells = ontogeny.compare_conditions(*arguments, tag="Neuron").tables["cells"]
    assert cells["track_id"].tolist() == [8, 8]
    with pytest.raises(InputError, match="No cell is left"):
        ontogeny.compare_conditions(*arguments, tag="glia")


@pytest.fixture(scope="module")
def grown():
    movie, masks, _ = colony.nuclei(30, founders=14, cycle=16)
    return movie, ontogeny.track_cells(movie, masks=masks)


@pytest.mark.parametrize(("degrees", "zoom"), [(0, 1), (97, 1.5)])
def test_an_end_point_stain_is_laid_on_the_last_frame(grown, tmp_path, degrees, zoom):
    movie, lineage = grown
    labels = ontogeny.tracked_masks(lineage).data[29]
    planes = np.array([80 * (labels > 0), 50 * (labels % 2)], "f4")
    moved = cv2.getRotationMatrix2D((72, 72), degrees, zoom) + np.array([[0, 0, 70], [0, 0, 55]])
    pixels = np.array([cv2.warpAffine(plane, moved, (280, 260)) + 10 for plane in planes])
    step = {"X": movie.spacing["X"] / zoom}
    stain = ontogeny.Stack(pixels, "CYX", step, "µm", channels=("DAPI", "Sox2"))
    stained = reopened(ontogeny.add_stain(lineage, stain), tmp_path)
    cells = cells_table(stained)
    leaves = cells[cells["end_t"] == 29]
    assert leaves["end_stain_Sox2"].tolist() == pytest.approx(50 * (leaves["track_id"] % 2), abs=12)
    assert cells["end_stain_Sox2"].count() == len(leaves)
    assert len(figures.tree(stained, color_by="end_stain_Sox2").axes[0].collections) == 2


def test_a_stain_of_other_cells_is_refused(grown):
    other = colony.nuclei(30, founders=14, cycle=16, seed=5).images.data[-1]
    with pytest.raises(InputError, match="does not fit"):
        ontogeny.add_stain(grown[1], other)


def test_traces_are_aligned_in_hours_and_a_branch_varies(grown):
    movie, lineage = grown
    tracks = ontogeny.measure_intensities(lineage, movie)
    cells = cells_table(lineage, tracks)
    for align, end in (("birth", 0), ("division", -1)):
        axes = figures.traces(tracks, "area", align=align, cells=cells).axes[0]
        assert {line[end, 0] for line in axes.collections[0].get_segments()} == {0}
        assert (axes.get_xlabel()[-3:], axes.get_ylabel()) == ("(h)", "area (µm²)")
    tree = figures.tree(lineage, color_by="intensity_channel_0", tracks=tracks)
    assert len(tree.axes[0].collections[1].get_segments()) == len(tracks)
    assert styled(tree, Style("Well 1", width_mm=127)).get_size_inches()[0] == pytest.approx(5)


def test_the_band_is_saved_and_obeyed(embryos, ordering, tmp_path):
    def mean(images, **band):
        table = measure_profiles(images, ordering.with_band(**band))
        return table.groupby("channel")["intensity"].mean()

    lifted = np.asarray(embryos.images.data, "f4") + 100
    assert mean(lifted, subtract_background=True).tolist() == pytest.approx(
        mean(lifted - 100, subtract_background=True).tolist(), abs=0.1
    )
    assert mean(embryos.images, normalise_to=0)["nuclei"] == pytest.approx(1)
    assert mean(embryos.images, depth=0.9)["nuclei"] < 0.8 * mean(embryos.images)["nuclei"]
    lengthwise = reopened(ordering.with_band(path="length", stages=3), tmp_path)
    nuclei = measure_profiles(embryos.images, lengthwise).query("channel == 'nuclei'")
    profile = nuclei.groupby("position")["intensity"].mean()
    assert profile[:50].idxmax() + profile[50:].idxmax() == pytest.approx(100, abs=4)
    assert len(stage_strip(embryos.images, lengthwise).axes[0].texts) == 3 + 1  # and the bar's
