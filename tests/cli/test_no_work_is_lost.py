"""Nothing that a user made is replaced unasked, by a command or a batch."""

import io
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tifffile
import zarr
from named import nuclei, walkers

from ontogeny import Editor, open_project, save_project, write_stack
from ontogeny.cli import jobs
from ontogeny.cli.main import main
from ontogeny.io.files import reserving


def run(words):
    return main(words.split())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, frames in {"day1/A1": 4, "day1/A2": 5, "day2/A1": 6}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        tifffile.imwrite(f"{name}.tif", nuclei(walkers(frames)), photometric="minisblack")
    return tmp_path


def batch(inputs):
    assert run(f"batch {inputs} -o plate --workers 1") == 0
    return pd.read_csv("plate/pooled.csv").groupby("input")["end_t"].agg(["size", "max"])


def delete_a_track(path):
    project = open_project(path)
    Editor(project.result).delete_track(0)
    assert save_project(project, path, overwrite=True) is None


def test_another_input_of_the_same_name_is_kept_apart():
    batch("day1/A1.tif day1/A2.tif")
    pooled = batch("day2/A1.tif")
    assert pooled["max"].tolist() == [3, 4, 5]
    assert pooled.index[:2].tolist() == ["A1", "A2"]
    assert batch("day2/A1.tif day1/A1.tif").equals(pooled)


@pytest.mark.parametrize("meanwhile", ["nothing", "touched", "moved", "not listed"])
def test_a_batchs_tables_follow_its_corrected_projects(folder, meanwhile):
    batch("day1/A1.tif day1/A2.tif")
    delete_a_track("plate/A1/project.ontogeny")
    if meanwhile == "touched":
        (folder / "day1" / "A1.tif").touch()
    if meanwhile == "moved":
        shutil.move("day1", "monday")
    inputs = {"moved": "monday", "not listed": "day1/A2.tif"}.get(meanwhile, "day1")
    assert batch(inputs)["size"].tolist() == [2, 3]
    assert pd.read_csv("plate/A1/tracks.csv")["intensity_channel_0"].count() == 8
    assert open_project("plate/A1").has_edits


def test_a_changed_input_is_run_again_and_its_corrections_are_kept(capsys):
    batch("day1/A1.tif")
    delete_a_track("plate/A1/project.ontogeny")
    shutil.copy("day2/A1.tif", "day1/A1.tif")
    assert batch("day1/A1.tif")["max"].tolist() == [5]
    assert "project-earlier-1.ontogeny" in capsys.readouterr().out
    assert open_project("plate/A1/project-earlier-1.ontogeny").has_edits


def test_a_zarr_whose_chunks_were_rewritten_has_changed():
    array = zarr.create_array("a.zarr", data=nuclei(walkers(4)), chunks=(1, 72, 80))
    assert batch("a.zarr")["size"].tolist() == [3]
    array[:] = nuclei(walkers(4, [(20, 20)]))
    assert batch("a.zarr")["size"].tolist() == [1]


@pytest.mark.parametrize("inputs", ["day1/*.tif", "day1"])
def test_an_unexpanded_pattern_and_a_folder_of_movies(inputs):
    assert batch(inputs).index.tolist() == ["A1", "A2"]


def test_the_verdict_on_noise_reaches_the_table_and_the_screen(capsys):
    tifffile.imwrite("noise.tif", np.random.default_rng(0).integers(0, 255, (20, 40, 40), "u1"))
    assert run("batch noise.tif --job order -o plate") == 0
    assert "noise: no-trajectory" in capsys.readouterr().out
    pooled = pd.read_csv("plate/pooled.csv")
    assert set(pooled["verdict"]) == {"no-trajectory"}
    assert "direction of time" in pooled["warnings"][0]


def test_an_ordering_that_was_corrected_in_python_is_kept(embryos, capsys):
    write_stack(embryos.images, "in.tif")
    assert run("order in.tif -o out") == 0
    project = open_project("out")
    project.result = project.result.exclude(3)
    save_project(project, "out/project.ontogeny", overwrite=True)
    assert run("order in.tif -o out --overwrite") == 0
    assert "project-earlier-1.ontogeny" in capsys.readouterr().out
    assert open_project("out/project-earlier-1.ontogeny").result.corrections.excluded == ("3",)


def test_converting_onto_a_corrected_project_keeps_a_copy(capsys):
    assert run("track day1/A1.tif -o out") == 0
    delete_a_track("out/project.ontogeny")
    assert run("convert out/tracks.csv out/project.ontogeny --overwrite") == 0
    assert "project-earlier-1.ontogeny" in capsys.readouterr().out
    assert len(open_project("out/project-earlier-1.ontogeny").result) == 8


def test_an_input_is_never_written_over(capsys):
    assert run("track day1/A1.tif -o out") == 0
    assert run("track --points out/tracks.csv -o out --overwrite") == 2
    assert "written over" in capsys.readouterr().err


def test_a_second_writer_of_one_folder_is_refused():
    command = [sys.executable, "-m", "ontogeny", "track", "day1/A1.tif", "-o", "out"]
    with reserving("out", overwrite=False):
        second = subprocess.run(command, capture_output=True, text=True)
    assert second.returncode == 2
    assert "Another run is writing" in second.stderr


def test_what_a_killed_run_left_is_cleared(folder):
    (folder / "out" / ".ontogeny-x1y2z3" / "draft").mkdir(parents=True)
    assert run("track day1/A1.tif -o out") == 0
    assert not list((folder / "out").glob(".*"))


def test_converting_a_project_paints_its_own_masks():
    masks = (tifffile.imread("day1/A1.tif") > 70).astype("u1")
    tifffile.imwrite("masks.tif", masks, photometric="minisblack")
    assert run("track --masks masks.tif -o out") == 0
    assert run("convert out/project.ontogeny ctc") == 0
    assert np.array_equal(tifffile.imread("ctc/mask002.tif") > 0, masks[2])


def test_running_out_of_memory_is_a_message(monkeypatch, capsys):
    def too_much(*_, **__):
        raise MemoryError

    monkeypatch.setattr(jobs, "track_cells", too_much)
    assert run("track day1/A1.tif -o out") == 2
    assert "Out of memory" in capsys.readouterr().err


def test_a_name_that_the_console_cannot_show(monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", console)
    walkers().assign(track_id=[1, 2, 3] * 8).to_csv("a.csv", index=False)
    assert run("convert a.csv Δ.csv") == 0
    console.seek(0)
    assert "\\u0394.csv" in console.read()
