import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage, stats

from ontogeny import Cancelled, InputError, Stack, order_snapshots, registered_stack
from ontogeny.ordering.register import arrange
from ontogeny.simulate.snapshots import embryo_sections, growing_discs, ring_profiles, spoil


def rho(ordering, truth, rows=slice(None)):
    return abs(stats.spearmanr(ordering.rank[rows], truth["time"][rows])[0])


def angle_error(found, true):
    miss = np.exp(1j * np.radians(np.asarray(found) - np.asarray(true)))
    return np.degrees(np.abs(np.angle(miss / miss.mean()))).mean()


def test_embryos_are_registered_and_ordered(embryos, ordering):
    assert rho(ordering, embryos.truth) > 0.98
    assert angle_error(ordering.angle_deg, embryos.truth["angle_deg"]) < 1
    assert ordering.verdict.label == "reliable"
    assert (ordering.settings.equalise_channels, ordering.settings.size) == ((0,), "nuisance")
    assert "arbitrary" in ordering.warnings[-1]


def test_the_papers_method_with_its_settings_for_fixed_embryos(embryos):
    settings = {"centre": True, "size": "nuisance", "weights": (0.5, 1, 1), "kernel_scale": 0.5}
    ordering = order_snapshots(embryos.images, method="paper", **settings)
    assert rho(ordering, embryos.truth) > 0.9
    assert angle_error(ordering.angle_deg, embryos.truth["angle_deg"]) < 5
    assert abs(stats.spearmanr(ordering.table["pca_rank"], embryos.truth["time"])[0]) > 0.8
    assert (np.diff(ordering.eigenvalues) <= 0).all()


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_ring_profiles(method):
    images, truth = ring_profiles(60)
    ordering = order_snapshots(images, method=method)
    assert rho(ordering, truth) > 0.99
    assert (
        np.ptp(
            ndimage.gaussian_filter1d(
                registered_stack(images, ordering).data[:], 4, mode="wrap"
            ).argmax(1)
        )
        <= 3
    )


@pytest.mark.parametrize(
    "settings", [{}, {"method": "paper", "centre": True, "equalise_channels": (), "blur": 0}]
)
def test_growing_discs_in_3d(settings):
    images, truth = growing_discs(30, 48, 10)
    ordering = order_snapshots(images, **settings)
    assert rho(ordering, truth) > 0.95
    assert (ordering.table["scale"] == 1).all()


def test_register_only_and_order_only(embryos, ordering):
    registered = order_snapshots(embryos.images, task="register")
    assert registered.rank.tolist() == list(range(30))
    assert angle_error(registered.angle_deg, embryos.truth["angle_deg"]) < 1
    again = order_snapshots(registered_stack(embryos.images, registered), task="order")
    assert rho(again, embryos.truth) > 0.97
    assert not again.table[["angle_deg", "shift_x", "shift_y"]].to_numpy().any()


def test_shuffling_changes_only_the_row_order(embryos, ordering):
    shuffle = np.random.default_rng(1).permutation(30)
    shuffled = order_snapshots(da.from_array(embryos.images.data[shuffle]), axes="NCYX").table
    expected = ordering.table.iloc[shuffle].reset_index(drop=True)
    pd.testing.assert_frame_equal(
        *(table.drop(columns=["index", "name", "source"]) for table in (shuffled, expected))
    )


def test_channel_order_gain_and_uneven_light_do_not_matter(embryos):
    rng = np.random.default_rng(0)
    images = (
        embryos.images.data[:, [2, 1, 0]] * rng.uniform(0.3, 1, (30, 3, 1, 1))
        + 100
        + np.linspace(0, 25, 96)
    )
    ordering = order_snapshots(
        np.concatenate([images, rng.normal(size=(30, 1, 96, 96))], axis=1), axes="NCYX"
    )
    assert rho(ordering, embryos.truth) > 0.97
    assert (ordering.settings.equalise_channels, ordering.settings.order_channels) == (
        (2,),
        (0, 1, 2),
    )


def test_brightfield_is_recognised():
    images, truth = growing_discs(30, 80, 10)
    ordering = order_snapshots(200 - 0.8 * images.data[:, 0].max(axis=1))
    assert ordering.settings.brightfield_channels == (0,)
    assert rho(ordering, truth) > 0.9


def test_mirror_images_on_request():
    images, truth = embryo_sections(40, 96, mirror=True)
    ordering = order_snapshots(images, mirror=True)
    assert rho(ordering, truth) > 0.98
    assert (ordering.table["mirrored"] == truth["mirrored"]).mean() in (0, 1)


def test_an_l_is_caught_at_any_angle_and_mirrored():
    shape = np.zeros((80, 80))
    shape[15:62, 25:35] = shape[52:62, 25:55] = 100
    images = np.array(
        [ndimage.rotate(shape, turn, reshape=False, order=1) for turn in (0, 90, 179)]
        + [shape[:, ::-1]]
    )
    ordering = order_snapshots(images, mirror=True)
    assert ordering.table["mirrored"].tolist() == [False, False, False, True]
    assert np.corrcoef(registered_stack(images, ordering).data[:].reshape(4, -1)).min() > 0.97


def test_outliers_are_flagged_and_disturb_nothing():
    images, truth = embryo_sections(50, 96, seed=3)
    spoiled, bad = spoil(images.data, 0.1)
    spoiled[np.flatnonzero(bad)[-1]] = 7
    ordering = order_snapshots(spoiled, axes="NCYX")
    assert ordering.table["outlier"].tolist() == bad.tolist()
    assert rho(ordering, truth, ~bad) > 0.98
    assert sorted(ordering.rank) == list(range(50))
    assert np.isfinite(ordering.table.select_dtypes("number")).all().all()


def test_a_large_set_is_placed_on_references(monkeypatch):
    monkeypatch.setattr(arrange, "MAX_REFERENCES", 40)
    images, truth = embryo_sections(90, 64)
    ordering = order_snapshots(images)
    assert len(ordering.references) == 40
    assert rho(ordering, truth) > 0.98
    assert angle_error(ordering.angle_deg, truth["angle_deg"]) < 1.5


def test_rank_intervals_cover_the_truth():
    covered = []
    for seed, count in enumerate((40, 80, 160)):
        images, truth = embryo_sections(count, 80, seed=seed)
        table = order_snapshots(images).pin(int(truth["time"].idxmin()), "early").table
        covered += (
            (truth["time"].rank() - 1).between(table["rank_low"], table["rank_high"]).tolist()
        )
    assert 0.8 <= np.mean(covered) <= 0.97


def dots(places):
    """A marked ring, with one dot inside at each place."""
    y, x = np.mgrid[-1:1:64j, -1:1:64j]
    ring = np.exp(-((np.hypot(x, y) - 0.75) ** 2) / 0.005) + np.exp(
        -((x - 0.75) ** 2 + y**2) / 0.045
    )
    images = np.array([ring + np.exp(-((x - a) ** 2 + (y - b) ** 2) / 0.045) for a, b in places])
    return images + np.random.default_rng(0).normal(0, 0.02, images.shape)


RNG = np.random.default_rng(5)
TURNS = np.linspace(0, 2 * np.pi, 50, endpoint=False) + RNG.normal(0, 0.03, 50)


@pytest.mark.parametrize(
    ("images", "reason"),
    [
        (RNG.random((40, 48, 48)), "hardly more alike"),
        (
            dots(np.repeat([[-0.3, 0], [0.3, 0]], 20, axis=0) + RNG.normal(0, 0.01, (40, 2))),
            "separate groups",
        ),
        (dots(0.3 * np.c_[np.cos(TURNS), np.sin(TURNS)]), "loop"),
        (dots(RNG.uniform(-0.3, 0.3, (100, 2))), "independent ways"),
    ],
)
def test_sets_with_no_trajectory_are_called_so(images, reason):
    verdict = order_snapshots(images).verdict
    assert verdict.label == "no-trajectory"
    assert reason in verdict.reason


@pytest.mark.parametrize("dtype", [bool, ">u2", "i8", "f2", ">f8"])
def test_any_number_type(embryos, dtype):
    data = embryos.images.data > 40 if dtype is bool else embryos.images.data
    assert rho(order_snapshots(data.astype(dtype), axes="NCYX"), embryos.truth) > 0.95


def test_nan_pixels_and_unequal_sizes(embryos):
    images = [
        image[:, 2 : 96 - index % 3, index % 4 :].astype(float)
        for index, image in enumerate(embryos.images.data)
    ]
    images[3][:, 40:44, 40:44] = np.nan
    assert rho(order_snapshots(images, axes="NCYX"), embryos.truth) > 0.97


def test_identical_images_have_no_trajectory(embryos):
    assert (
        order_snapshots(embryos.images.data[[0] * 15], axes="NCYX").verdict.label == "no-trajectory"
    )


def test_pixel_sizes_are_brought_to_one():
    images, truth = growing_discs(24, 64, 10)
    planes, coarse = images.data.max(axis=2), np.arange(24) % 2 == 1
    planes[coarse] = np.pad(
        ndimage.zoom(planes[coarse], (1, 1, 0.75, 0.75), order=1),
        [(0, 0)] * 2 + [(8, 8)] * 2,
        "edge",
    )
    stack = Stack(planes, "NCYX", {"X": 1.0}, "µm", pixel_sizes=tuple(np.where(coarse, 4 / 3, 1)))
    ordering = order_snapshots(stack, size="signal")
    assert rho(ordering, truth) > 0.95
    assert ordering.table["scale"].tolist() == pytest.approx(np.where(coarse, 4 / 3, 1))


@pytest.mark.parametrize(
    ("images", "options", "message"),
    [
        (np.ones((40, 40)), {}, "one image"),
        (np.zeros((9, 40, 40)), {}, "not blank"),
        (np.full((9, 40, 40), np.nan), {}, "not blank"),
        (np.ones((9, 40, 40)), {"axes": "NCYX"}, "do not fit"),
        (RNG.random((9, 40, 40)), {"order_channels": [2]}, "channels are 0 to 0"),
        ("embryos.tif", {}, "open_images"),
    ],
)
def test_bad_input_says_what_to_do(images, options, message):
    with pytest.raises(InputError, match=message):
        order_snapshots(images, **options)


def test_cancelling(embryos):
    def cancel(stage, done, total):
        if stage == "Resampling":
            raise Cancelled

    with pytest.raises(Cancelled):
        order_snapshots(embryos.images, progress=cancel)


def test_a_hot_pixel_and_a_speck_outside_the_specimen(embryos):
    images = np.pad(embryos.images.data, [(0, 0), (0, 0), (16, 16), (16, 16)], "edge").astype(float)
    images[:, :, 20, 110], images[:, :, 12:16, 14:18] = 5000, 200
    assert rho(order_snapshots(images, axes="NCYX"), embryos.truth) > 0.97


def test_an_order_that_follows_focus_is_not_reliable():
    images, truth = embryo_sections(40, 96)
    one = images.data[truth["time"].idxmin(), 0].astype(float)
    blurred = np.array([ndimage.gaussian_filter(one, sigma) for sigma in RNG.uniform(0.3, 3, 40)])
    assert order_snapshots(blurred + RNG.normal(0, 0.5, blurred.shape)).verdict.label != "reliable"


def test_copies_of_one_image_have_no_trajectory(embryos):
    assert (
        order_snapshots(np.repeat(embryos.images.data[:1], 14, axis=0)).verdict.label
        == "no-trajectory"
    )
