from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ontogeny
from ontogeny import InputError, Project
from ontogeny.calibration import Calibration
from ontogeny.cli.main import main
from ontogeny.lineage.build import cells_from_table, link_tracks
from ontogeny.lineage.model import Lineage
from ontogeny.simulate.snapshots import embryo_sections
from ontogeny.study.lineages import survival
from ontogeny.study.statistics import TOO_FEW, t_test


def well(rng, cycle, frames=90):
    """Four clones that step one pixel a frame, in a straight line."""
    rows = []
    waiting = [(0, 0)] * 4
    for track, (mother, birth) in enumerate(waiting, 1):
        end = birth + round(cycle * rng.lognormal(0, 0.15))
        rows += [(t, 20 * track, t, track, mother) for t in range(birth, min(end, frames))]
        waiting += [(track, end)] * 2 * (end < frames)
    table = pd.DataFrame(rows, columns=["t", "y", "x", "track_id", "parent_track_id"])
    cells = cells_from_table(table)
    link_tracks(cells, table)
    lineage = Lineage.of_cells(cells, 10)
    lineage.calibration = Calibration(interval=30.0, time_unit="min")
    lineage.number()
    return lineage


@pytest.fixture
def wells(tmp_path):
    rng = np.random.default_rng(0)
    for index in range(8):
        lineage = well(rng, 26 if index > 3 else 20)
        if index == 7:
            lineage.calibration = Calibration(interval=0.5, time_unit="h")
        ontogeny.save_project(Project(lineage), tmp_path / f"w{index}.ontogeny")
    return sorted(tmp_path.glob("*.ontogeny"))


def test_a_longer_cycle_is_found_by_command(wells, tmp_path):
    rows = [f"W{index};{'wt' if index < 4 else ['Drug', 'drug '][index % 2]}" for index in range(8)]
    (tmp_path / "sheet.csv").write_text("\n".join(["My plate", "Name;Condition", *rows]))
    words = ["compare", *map(str, wells), f"--conditions={tmp_path}/sheet.csv"]
    assert main([*words, "-o", str(tmp_path / "out")]) == 0
    table = pd.read_csv(tmp_path / "out" / "statistics.csv").set_index("measure")
    cycle = table.loc["cycle_time"]
    assert (cycle["condition"], cycle["reference"], cycle["n"]) == ("Drug", "wt", 4)
    assert cycle["low"] < 180 < cycle["high"]
    assert cycle["p"] < 0.01
    assert table.loc["doubling_time", "reference_mean"] == pytest.approx(600, rel=0.15)
    assert table.loc["persistence", "mean"] == pytest.approx(1)
    steps = pd.read_csv(tmp_path / "out" / "displacement.csv")
    assert steps["msd"].tolist() == pytest.approx(steps["lag"] ** 2)
    assert (tmp_path / "out" / "report.pdf").stat().st_size > 10_000


def test_movies_of_one_replicate_count_once(wells):
    sheet = pd.DataFrame({"name": [path.stem for path in wells], "condition": [*"aaaabbbb"]})
    once = ontogeny.compare_conditions(wells, sheet.assign(replicate="1")).tables["statistics"]
    assert (set(once["note"]), once["p"].count()) == ({TOO_FEW}, 0)
    some = ontogeny.compare_conditions(wells, sheet, generations=(1, 1)).tables["cells"]
    assert len(some) == 8 * 8
    with pytest.raises(InputError, match="two conditions"):
        ontogeny.compare_conditions(wells, sheet.assign(condition="a"))


def test_error_rates_with_differences_between_wells():
    rng = np.random.default_rng(0)

    def median(cycle):
        lives = cycle * rng.lognormal(0, 0.1) * rng.lognormal(0, 0.2, 30)
        watched = rng.uniform(10, 80, 30)
        cells = {"cycle_time": np.minimum(lives, watched), "cycle_complete": lives < watched}
        curve = survival(pd.DataFrame(cells).assign(birth_seen=True))
        return curve.index[curve <= 0.5].min()

    first, second = np.reshape([median(20) for _ in range(8000)], (2, 4, 1000))
    same = t_test(first, second)
    assert (same.p < 0.05).mean() <= 0.07
    assert 0.92 <= ((same.low < 0) & (same.high > 0)).mean() <= 0.98
    assert (t_test(1.3 * first, second).p < 0.05).mean() >= 0.8


def ordered(tmp_path, name, images):
    ontogeny.write_stack(images, tmp_path / f"{name}.ome.tif")
    assert main(["order", str(tmp_path / f"{name}.ome.tif"), "-o", str(tmp_path / name), "-q"]) == 0
    return tmp_path / name


def test_a_brighter_channel_is_found_at_equal_age(tmp_path):
    images = embryo_sections(40, 64).images
    pixels = np.asarray(images.data, "f4")
    pixels[20:, 1] *= 1.5
    folder = ordered(tmp_path, "flies", replace(images, data=pixels))
    names = ontogeny.open_project(folder).result.table["name"]
    sheet = pd.DataFrame({"name": names, "condition": ["wt"] * 20 + ["mutant"] * 20})
    comparison = ontogeny.compare_conditions([folder], sheet)
    assert (comparison.tables["statistics"]["p_adjusted"] < 0.01).tolist() == [False, True, False]
    ontogeny.write_comparison(comparison, tmp_path / "out")
    assert len(ontogeny.open_images(tmp_path / "out" / "average-2-mutant.ome.tif")) == 20


def test_an_atlas_has_every_stain_at_one_size(tmp_path):
    first = embryo_sections(30, 64).images.with_channel_names("DAPI,dpERK,Twist")
    second = embryo_sections(24, 96, seed=1).images.with_channel_names("dapi,dpERK,Snail")
    folders = [ordered(tmp_path, "a", first), ordered(tmp_path, "b", second)]
    assert main(["atlas", *map(str, folders), "-o", str(tmp_path / "out"), "-q"]) == 0
    movie = ontogeny.open_images(tmp_path / "out" / "atlas.ome.tif")
    assert movie.channel_names == ("DAPI", "dpERK", "Twist", "Snail")
    twist, snail = movie.frame(15)[2:]  # they are simulated alike
    assert np.corrcoef(twist.ravel(), snail.ravel())[0, 1] > 0.9
