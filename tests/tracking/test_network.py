import numpy as np
import pandas as pd
import pytest
import tifffile
from named import nuclei, walkers
from numpy.lib.stride_tricks import sliding_window_view

import ontogeny
from ontogeny import InputError, Project, judge_lineage, track_cells
from ontogeny.cli.main import main
from ontogeny.io.samples import sample_path
from ontogeny.simulate import colony
from ontogeny.tracking.network import model as network
from ontogeny.tracking.network import winograd
from ontogeny.tracking.network.layers import Layers
from ontogeny.tracking.network.shipped import shipped_model, weights_of


def test_the_gradients_are_those_of_the_network():
    rng = np.random.default_rng(0)
    weights = network.first_weights(rng)
    image = rng.normal(size=(1, 16, 16, 3)).astype("f4")
    gradients = {}
    outputs = network.forward(Layers(weights, gradients), image)
    outputs.back(outputs.values.copy())
    for name in ("enter", "coarse_1", "from_middle", "leave_bias"):
        step = 1e-3 * gradients[name] / np.linalg.norm(gradients[name])
        up, down = (
            np.square(network.forward(Layers(weights | {name: moved}), image).values).sum() / 2
            for moved in (weights[name] + step, weights[name] - step)
        )
        assert (up - down) / 2 == pytest.approx(np.vdot(gradients[name], step), rel=0.03)


@pytest.mark.parametrize("shape", [(1, 1), (6, 5), (7, 40), (200, 90)])
def test_the_fast_convolution_is_the_plain_one(shape):
    rng = np.random.default_rng(0)
    image = rng.normal(size=(*shape, 5)).astype("f4")
    kernel = rng.normal(size=(3, 3, 5, 4)).astype("f4")
    patches = sliding_window_view(np.pad(image, [(1, 1), (1, 1), (0, 0)]), (3, 3), (0, 1))
    plain = np.einsum("yxcij,ijco->yxo", patches, kernel)
    np.testing.assert_allclose(
        winograd.convolve(image, kernel, lambda rows: None), plain, atol=1e-3
    )


def test_tiles_leave_no_seams(monkeypatch):
    image = np.dstack(colony.nuclei(3).images.data / 300).astype("f4")
    whole = network.predict(weights_of(shipped_model()), image).inside > 0
    monkeypatch.setattr(network, "TILE", 64)
    tiled = network.predict(weights_of(shipped_model()), image).inside > 0
    assert (whole != tiled).sum() < 0.01 * whole.sum()


@pytest.mark.parametrize("diameter", [8, 30])
@pytest.mark.parametrize("inverted", [False, True])
def test_the_size_and_contrast_are_found(diameter, inverted):
    movie, masks, truth = colony.nuclei(12, diameter, field=(9, 9), seed=3)
    lineage = track_cells(5000 - movie.data if inverted else movie.data)
    assert lineage.diameter == pytest.approx(diameter, rel=0.2)
    assert ontogeny.compare_lineages(lineage, truth, radius=diameter / 2).link_errors <= 2
    found = np.asarray(ontogeny.tracked_masks(lineage).data) > 0
    assert (found & (masks.data > 0)).sum() > 0.8 * (found | (masks.data > 0)).sum()
    assert judge_lineage(lineage).label == "reliable"


def test_hot_pixels_are_no_cells():
    rng = np.random.default_rng(0)
    movie = rng.poisson(100, (8, 200, 200)).astype("u2")
    movie[:, *rng.integers(200, size=(2, 40))] = 4000
    assert judge_lineage(track_cells(movie)).label == "no-cells"


def test_cells_that_fade_have_died_and_are_queued():
    movie, _, truth = colony.nuclei(40, founders=20, deaths=0.5, seed=1)
    lineage = track_cells(movie)
    last = truth.groupby("track_id").last()
    deaths = (last["dies"] & (last["t"] < 39)).sum()
    died = (ontogeny.cells_table(lineage)["fate"] == "died").sum()
    assert died == pytest.approx(deaths, rel=0.3)
    assert (ontogeny.review_queue(lineage)["kind"] == "death").sum() >= 0.9 * died


def test_nuclei_that_break_up_have_not_divided():
    rows = []
    for cell in range(10):
        y, x = 25 + 40 * (cell // 5), 25 + 36 * (cell % 5)
        rows += [(t, y, x, 7, 1) for t in range(8 + cell)]
        for age in range(1, 5):
            for dy, dx in ((0, 1), (0.9, -0.5), (-0.9, -0.5))[: 2 + cell % 2]:
                rows.append((7 + cell + age, y + dy * (4 + age), x + dx * (4 + age), 4, 0.7**age))
    y, x = np.indices((90, 200))
    movie = np.random.default_rng(0).normal(100, 2, (28, 90, 200))
    for t, at_y, at_x, radius, light in rows:
        movie[t] += 200 * light / (1 + np.exp(2 * (np.hypot(y - at_y, x - at_x) - radius)))
    fates = ontogeny.cells_table(track_cells(movie, diameter=14)).query("birth_t == 0")["fate"]
    assert (len(fates), (fates == "divided").sum()) == (10, 0)
    assert (fates == "died").sum() >= 8


@pytest.fixture(scope="module")
def two_kinds():
    """Only the bright ones are marked as cells."""
    cells = walkers(6, ((30, 30), (30, 80), (70, 55)))
    others = walkers(6, ((30, 55), (70, 30), (70, 80)))
    movie = nuclei(cells, (104, 116), brightness=400) + nuclei(others, (104, 116), brightness=90)
    return movie, cells


def test_teaching_helps_is_saved_and_is_undone(two_kinds, tmp_path):
    movie, cells = two_kinds
    first = track_cells(movie, diameter=10)
    taught = ontogeny.learn(movie, cells[cells["t"] < 2], diameter=10, steps=80)
    assert (taught.marks, taught.wrong_before, taught.wrong_after) == (6, 6, 0)
    lineage = track_cells(movie, model=taught.model, previous=first)
    assert (len(first), len(lineage)) == (36, 18)

    ontogeny.save_project(Project(lineage), tmp_path / "a.ontogeny")
    opened = ontogeny.open_project(tmp_path / "a.ontogeny").result
    assert len(track_cells(movie, previous=opened)) == 18
    opened.undo()
    assert (opened.model, len(opened)) == (None, 36)


def test_corrections_teach(two_kinds):
    movie, cells = two_kinds
    lineage = track_cells(movie, diameter=10)
    editor = ontogeny.Editor(lineage)
    with pytest.raises(InputError, match="nothing to learn"):
        ontogeny.learn(movie, lineage)
    for place in ((30, 55), (70, 30)):
        editor.delete_track(lineage.cell_at(0, place))
    editor.check_clone(lineage.cell_at(0, (30, 30)))
    taught = ontogeny.learn(movie, lineage, steps=80)
    assert len(track_cells(movie, model=taught.model)) == len(cells)


def test_learning_by_command(two_kinds, tmp_path, monkeypatch, capsys):
    movie, cells = two_kinds
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(ontogeny.learn.__kwdefaults__, "steps", 80)
    tifffile.imwrite("m.tif", movie.astype("f4"), imagej=True, metadata={"axes": "TYX"})
    cells[cells["t"] < 2].to_csv("cells.csv", index=False)
    learn = ["learn", "m.tif", "--cells", "cells.csv", "-o", "mine.npz", "-q"]
    assert (main(learn), main(learn)) == (0, 2)
    assert main(["batch", "m.tif", "--model", "mine.npz", "-o", "out", "-q", "--workers=1"]) == 0
    assert pd.read_csv("out/pooled.csv")["verdict"].tolist() == ["reliable"] * 3
    assert main(["track", "m.tif", "--model", "cells.csv", "-o", "bad"]) == 2
    assert "not a model" in capsys.readouterr().err


def test_a_speck_beside_the_sample_well_is_no_cell():
    path = sample_path("microwell")
    truth = pd.read_csv(path.with_name("microwell_truth.csv"))
    lineage = track_cells(ontogeny.open_images(path))
    assert ontogeny.compare_lineages(lineage, truth, radius=6).link_errors <= 2
    assert judge_lineage(lineage).label == "reliable"
