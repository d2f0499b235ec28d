from collections import Counter

import numpy as np
import pandas as pd
import pytest
import tifffile

from ontogeny import (
    Project,
    average_stack,
    check_against,
    measure_profiles,
    order_snapshots,
    write_results,
    write_stack,
)
from ontogeny.ordering import views, window


@pytest.mark.parametrize("name", ["exposure", "exposure_time", "agent", "stage_x"])
def test_a_column_that_is_no_age_gets_a_warning(ordering, name):
    agreement, warnings = check_against(ordering, pd.DataFrame({name: ordering.rank // 10}))
    assert not agreement
    assert f"follows '{name}'" in warnings[-1]


@pytest.mark.parametrize("sign", [1, -1])
def test_an_experts_ranks_set_the_direction(ordering, tmp_path, sign):
    sheet = pd.DataFrame({"expert": sign * ordering.rank})
    summary = write_results(Project(ordering, table=sheet), tmp_path / "out")
    assert (summary["direction_known"], summary["agreement"]) == (
        True,
        {"expert": pytest.approx(1)},
    )
    assert pd.read_csv(tmp_path / "out" / "order.csv")["rank"].corr(sheet["expert"]) > 0.99


def test_a_direction_that_the_user_gave_stands_with_a_warning(ordering):
    sheet = pd.DataFrame({"stage": -ordering.rank})
    agreement, warnings = check_against(ordering.keep_direction(), sheet)
    assert agreement == {"stage": pytest.approx(-1)}
    assert "runs against 'stage'" in warnings[-1]


@pytest.mark.parametrize("memory", [2**29, 1000])
def test_the_average_registers_each_snapshot_once(embryos, ordering, tmp_path, monkeypatch, memory):
    expected = average_stack(embryos.images, ordering).data[:]
    register, calls = views.register_frame, Counter()

    def counted(frame, row, **options):
        calls[row["name"]] += 1
        return register(frame, row, **options)

    monkeypatch.setattr(window, "MOST_BYTES", memory)
    monkeypatch.setattr(views, "register_frame", counted)
    write_stack(average_stack(embryos.images, ordering), tmp_path / "a.tif")
    assert set(calls.values()) == {1}
    assert np.array_equal(tifffile.imread(tmp_path / "a.tif"), expected)


def test_a_blank_channel_is_missing(embryos, ordering):
    patchy = embryos.images.data.copy()
    patchy[ordering.order[::2], 1] = 0
    whole, gapped = (average_stack(one, ordering).data[:][:, 1] for one in (embryos.images, patchy))
    assert gapped.mean() == pytest.approx(whole.mean(), rel=0.1)
    profiles = measure_profiles(patchy, ordering)
    assert profiles["intensity"].isna().mean() == pytest.approx(1 / 6)


def test_the_rim_follows_tissue_that_has_moved_inwards():
    y, x = np.mgrid[-60:60, -60:60] + 0.5
    dent = 12 * np.exp(-np.square(np.arctan2(x, y) / 0.35))
    ring = 100 * np.exp(-np.square((np.hypot(y, x) - 44 + dent) / 4))
    images = np.random.default_rng(0).poisson(ring + 2, (4, 120, 120)).astype("u1")
    profile = measure_profiles(images, order_snapshots(images, task="order"))
    around = profile.groupby("position")["intensity"].mean()
    assert around.min() > 0.75 * around.median()
