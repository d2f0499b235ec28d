import errno
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from named import family

from ontogeny import (
    Editor,
    ImageLink,
    InputError,
    Project,
    Stack,
    cells_table,
    open_images,
    open_project,
    save_project,
    tracked_masks,
    tracks_table,
    write_results,
)
from ontogeny.io.autosave import autosave_folder, recoverable
from ontogeny.stack import LazyFrames

FIXTURES = Path(__file__).parent.parent / "fixtures"


def test_a_version_1_lineage_opens_whole():
    project = open_project(FIXTURES / "lineage-v1.ontogeny")
    lineage = project.result
    table = tracks_table(lineage)
    pd.testing.assert_frame_equal(
        table[list("tyx") + ["track_id"]],
        pd.read_csv(FIXTURES / "lineage-v1.csv"),
        check_dtype=False,
    )
    assert [change.title for change in lineage.history.done] == [
        "Unlink",
        "Add a cell",
        "Check a clone",
    ]
    assert (
        (6, 9) in lineage.forbidden,
        lineage.settings.diameter,
        Path(project.images.path).name,
    ) == (
        True,
        10,
        "movie.tif",
    )
    assert lineage.redo().title == "Mark a fate"
    for _ in range(4):
        lineage.undo()
    assert tracks_table(lineage).groupby("track_id").size().tolist() == [8, 8, 8]


def test_a_version_1_ordering_opens_whole():
    project = open_project(FIXTURES / "ordering-v1.ontogeny")
    expected = pd.read_csv(FIXTURES / "ordering-v1.csv")
    pd.testing.assert_frame_equal(
        project.result.table[expected.columns], expected, check_dtype=False
    )
    assert project.fixes.done[-1][1] == project.result.corrections
    assert project.table["genotype"][0] == "wt"


def test_a_version_2_lineage_opens_whole():
    lineage = open_project(FIXTURES / "lineage-v2.ontogeny").result
    expected = pd.read_csv(FIXTURES / "lineage-v2.csv")
    table = tracks_table(lineage)[expected.columns]
    pd.testing.assert_frame_equal(table, expected, check_dtype=False, atol=1e-3)
    assert [change.title for change in lineage.history.done] == ["Tag a clone", "Unlink"]
    assert cells_table(lineage)["tags"][0] == "neuron"
    assert np.count_nonzero(tracked_masks(lineage).data[0]) == 193


def test_a_version_2_ordering_opens_whole():
    ordering = open_project(FIXTURES / "ordering-v2.ontogeny").result
    expected = pd.read_csv(FIXTURES / "ordering-v2.csv")
    table = ordering.table[expected.columns]
    pd.testing.assert_frame_equal(table, expected, check_dtype=False, atol=1e-3)
    assert ordering.corrections.band.depth == 0.3


def test_an_ordering_comes_back_with_its_fixes(tmp_path, ordering):
    fixed = (
        ordering.turn(1, 20)
        .move(2, 5)
        .exclude(3)
        .pin(4, "late")
        .outline(5, [(0, 0), (9, 0), (9, 9)])
    )
    save_project(Project(fixed), tmp_path / "a.ontogeny")
    back = open_project(tmp_path / "a.ontogeny").result
    pd.testing.assert_frame_equal(back.table, fixed.table, check_dtype=False)
    assert (back.corrections, back.settings, back.verdict) == (
        fixed.corrections,
        fixed.settings,
        fixed.verdict,
    )


def test_images_are_found_after_moving_the_whole_folder_or_relinked(tmp_path):
    (frames := tmp_path / "old" / "frames").mkdir(parents=True)
    for t in range(7):
        tifffile.imwrite(frames / f"t{t}.tif", np.full((9, 9), t, "u1"))
    save_project(
        Project(family(), ImageLink.to(open_images(frames))), tmp_path / "old" / "a.ontogeny"
    )
    link = open_project(shutil.move(tmp_path / "old", tmp_path / "new") / "a.ontogeny").images
    assert link.open().frame(4).max() == 4
    shutil.move(link.path, tmp_path / "elsewhere")
    with pytest.raises(InputError, match="no file or folder"):
        link.open()
    assert len(link.open(tmp_path / "elsewhere")) == 7
    (tmp_path / "elsewhere" / "t1.tif").rename(tmp_path / "elsewhere" / "t9.tif")
    with pytest.raises(InputError, match="not what it was"):
        link.open(tmp_path / "elsewhere")


def test_a_kill_during_a_save_leaves_the_old_file(tmp_path):
    path = shutil.copy(FIXTURES / "lineage-v1.ontogeny", tmp_path / "a.ontogeny")
    script = (
        "import sys, time, numpy, ontogeny; project = ontogeny.open_project(sys.argv[1]); "
        "project.result.undo();"
        "numpy.lib.format.write_array = lambda file, *a, **k: (file.write(b'half'), "
        "print(flush=True), time.sleep(60));"
        "ontogeny.save_project(project, sys.argv[1], overwrite=True)"
    )
    with subprocess.Popen([sys.executable, "-c", script, path], stdout=subprocess.PIPE) as saver:
        assert saver.stdout.readline().strip() == b"" and saver.poll() is None
        saver.kill()
    assert path.read_bytes() == (FIXTURES / "lineage-v1.ontogeny").read_bytes()


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_disk(tmp_path, monkeypatch, code):
    def fail(*_, **__):
        raise OSError(code, os.strerror(code))

    (tmp_path / "a.ontogeny").write_text("earlier")
    monkeypatch.setattr(np.lib.format, "write_array", fail)
    with pytest.raises(InputError, match=os.strerror(code)):
        save_project(Project(family()), tmp_path / "a.ontogeny", overwrite=True)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [
        ("a.ontogeny", "earlier")
    ]


def test_newer_and_pickled_projects_are_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "new.ontogeny", "w") as archive:
        archive.writestr("project.json", json.dumps({"format_version": 99, "written_by": "9.0"}))
    with pytest.raises(InputError, match=r"newer version \(9.0\)"):
        open_project(tmp_path / "new.ontogeny")
    path = shutil.copy(FIXTURES / "lineage-v1.ontogeny", tmp_path / "a.ontogeny")
    with zipfile.ZipFile(path, "a") as archive, archive.open("more.npy", "w") as member:
        np.lib.format.write_array(member, np.array([{}]))
    with pytest.raises(InputError, match="Object arrays"):
        open_project(path)


def test_results_are_saved_even_if_a_measurement_fails(tmp_path):
    def unreadable(_):
        raise InputError("The disk has gone.")

    summary = write_results(
        Project(family()), tmp_path, images=Stack(LazyFrames(unreadable, (7, 80, 80), "u1"), "TYX")
    )
    assert "not measured" in summary["warnings"][0]
    assert len(open_project(tmp_path).result) == 17


def test_overwriting_results_keeps_corrections_and_other_files(tmp_path):
    corrected = family()
    Editor(corrected).delete(4)
    write_results(Project(corrected), tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    write_results(Project(family()), tmp_path, overwrite=True)
    assert len(open_project(tmp_path / "project-earlier-1.ontogeny").result) == 16
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_another_running_programs_autosave_is_not_offered():
    for owner in (os.getppid(), 2**22 + 1):
        (autosave_folder() / f"track_{owner}_a.ontogeny").touch()
    assert [path.name for path in recoverable("track")] == [f"track_{2**22 + 1}_a.ontogeny"]
