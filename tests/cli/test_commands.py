import json

import numpy as np
import pandas as pd
import pytest
import tifffile
from named import nuclei, walkers

from ontogeny import open_images, write_stack
from ontogeny.cli import window
from ontogeny.cli.main import main


def run(*words):
    return main([str(word) for word in words])


def test_the_demo_writes_files_where_there_is_no_screen(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(window, "has_screen", lambda: False)
    (tmp_path / "ontogeny-demo").mkdir()
    assert run("demo") == 0
    order, track = (tmp_path / "ontogeny-demo-2" / job for job in ("order", "track"))
    assert json.loads((order / "summary.json").read_text("utf-8"))["verdict"] == "reliable"
    assert open_images(order / "ordered.ome.tif").channels == ("nuclei", "dpERK", "Twist")
    assert (pd.read_csv(track / "cells.csv")["fate"] == "divided").sum() == 6
    assert all(
        (folder / "report.pdf").read_bytes().startswith(b"%PDF") for folder in (order, track)
    )


def test_order_with_known_times_a_sheet_and_then_onto(tmp_path, embryos, capsys):
    write_stack(embryos.images, tmp_path / "in.tif")
    minutes = (embryos.truth["time"] * 20).rename_axis("index")
    minutes.sort_values().iloc[::7].to_csv(tmp_path / "times.csv")
    minutes.round().rename("stage").to_csv(tmp_path / "sheet.csv")
    assert (
        run(
            "order",
            tmp_path / "in.tif",
            "-o",
            tmp_path / "ä",
            "--known-times",
            tmp_path / "times.csv",
            "--sheet",
            tmp_path / "sheet.csv",
        )
        == 0
    )
    assert "Agreement with 'stage': rho 0.9" in capsys.readouterr().out
    assert run("order", tmp_path / "in.tif", "-o", tmp_path / "b", "--onto", tmp_path / "ä") == 0
    for out in "äb":
        assert (pd.read_csv(tmp_path / out / "order.csv")["time"] - minutes).abs().median() < 0.7


def test_points_keep_their_frame_numbers_and_flags_outrank_the_file(tmp_path):
    walkers().eval("t = t + 100").to_csv(tmp_path / "points.csv", sep=";", decimal=",", index=False)
    (tmp_path / "a.toml").write_text("[track]\ndiameter = 3\nmax_gap = 1")
    assert (
        run(
            "track",
            "--points",
            tmp_path / "points.csv",
            "-o",
            tmp_path / "out",
            "--settings",
            tmp_path / "a.toml",
            "--diameter",
            10,
        )
        == 0
    )
    settings = json.loads((tmp_path / "out" / "summary.json").read_text())["settings"]
    assert (settings["diameter"], settings["max_gap"]) == (10, 1)
    assert pd.read_csv(tmp_path / "out" / "tracks.csv")["t"].unique().tolist() == list(
        range(100, 108)
    )


def test_masks_give_tracked_masks_and_intensities(tmp_path):
    movie = nuclei(walkers())
    tifffile.imwrite(tmp_path / "movie.tif", movie)
    tifffile.imwrite(tmp_path / "masks.tif", (movie > 100).astype("u1"))
    assert (
        run(
            "track",
            tmp_path / "movie.tif",
            "--masks",
            tmp_path / "masks.tif",
            "-o",
            tmp_path / "out",
        )
        == 0
    )
    assert np.unique(tifffile.imread(tmp_path / "out" / "tracked_masks.ome.tif")).tolist() == [
        0,
        1,
        2,
        3,
    ]
    assert (
        pd.read_csv(tmp_path / "out" / "tracks.csv")["intensity_channel_0"].between(90, 100).all()
    )


def test_a_movie_with_no_cells_gives_empty_results_and_says_so(tmp_path, capsys):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((5, 40, 40), "u1"))
    assert run("track", tmp_path / "a.tif", "-o", tmp_path / "out", "--diameter", 8) == 0
    assert "No cells were found" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "out" / "tracks.csv").empty


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("order none.tif -o out", "no file or folder"),
        ("order plain.tif -o out", "--axes NZYX"),
        ("order plain.tif -o out --axes NYX", "do not fit"),
        ("order plain.tif -o .", "not empty"),
        ("track plain.tif -o out --diameter big", "must be a number"),
        ("track -o out", "Give a movie"),
        ("convert plain.tif out.csv", "Tracks are read from"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("plain.tif", np.zeros((6, 5, 20, 20), "u1"))
    assert run(*words.split()) == 2
    error = capsys.readouterr().err
    assert message in error and error.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["plain.tif"]
