import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats

import ontogeny
from ontogeny.ordering.transforms import register_frame, registration_matrix
from ontogeny.simulate.snapshots import embryo_sections
from ontogeny.stack import LazyFrames

TRANSFORMS = st.fixed_dictionaries(
    {
        "shift_y": st.floats(-4, 4),
        "shift_x": st.floats(-4, 4),
        "scale": st.floats(0.8, 1.3),
        "mirrored": st.booleans(),
        "angle_deg": st.floats(0, 360),
    }
)


@given(TRANSFORMS)
def test_a_point_follows_its_pixel_in_an_oblong_image(row):
    frame = np.zeros((1, 1, 60, 90), "f4")
    frame[..., 22, 53] = 1
    landed = ndimage.center_of_mass(
        register_frame(ndimage.gaussian_filter(frame, (0, 0, 2, 2)), row)[0, 0]
    )
    assert landed == pytest.approx(registration_matrix(row, frame.shape) @ [22, 53, 1], abs=0.1)


def test_the_documented_convention():
    image = ndimage.gaussian_filter(np.random.default_rng(0).random((41, 41)), 3)
    row = {"shift_y": 2, "shift_x": -3, "scale": 1, "mirrored": True, "angle_deg": 90}
    expected = np.rot90(np.roll(image, (2, -3), (0, 1))[:, ::-1])
    assert register_frame(image[None, None], row)[0, 0, 5:-5, 5:-5] == pytest.approx(
        expected[5:-5, 5:-5]
    )


@given(TRANSFORMS)
def test_edges_do_not_overshoot_labels_stay_labels_and_channels_stay_alike(row):
    step = np.zeros((2, 1, 30, 30), "u2")
    step[..., 15:] = 65535
    moved = register_frame(step, row)
    assert np.array_equal(moved[0], moved[1])
    assert moved.dtype == step.dtype
    assert moved == pytest.approx(register_frame(step.astype("f4"), row), abs=0.5)
    assert set(np.unique(register_frame(step // 65535 * np.int64(2**40), row, labels=True))) <= {
        0,
        2**40,
    }


def test_the_average_is_the_papers_gaussian_window(embryos, ordering):
    frames = ontogeny.registered_stack(embryos.images, ordering).data[:].astype(float)
    weights = np.exp(-((np.arange(30) - 10) ** 2) / 2**2)
    mean = np.average(frames, 0, weights)
    assert np.abs(ontogeny.average_stack(embryos.images, ordering).data[10] - mean).max() < 0.6
    deviation = np.sqrt(np.average((frames - mean) ** 2, 0, weights))
    assert (
        np.abs(ontogeny.variability_stack(embryos.images, ordering).data[10] - deviation).mean()
        < 0.01
    )


def test_views_read_only_what_is_shown(embryos, ordering):
    read = []
    lazy = LazyFrames(
        lambda i: read.append(i) or embryos.images.data[i], embryos.images.data.shape, "u1"
    )
    ontogeny.registered_stack(lazy, ordering).frame(5)
    assert read == [ordering.order[5]]


def test_points_go_to_their_images_place(ordering):
    moved = ontogeny.register_points([[3, 40, 50], [4, 40, 50]], ordering.exclude(4), (96, 96))
    assert moved[:, 0].tolist() == [ordering.exclude(4).order.tolist().index(3), -1]


def upright(embryos, ordering):
    turn = embryos.truth["angle_deg"][0] - ordering.angle_deg[0]
    return ordering.pin(int(embryos.truth["time"].idxmin()), "early").turn_all(turn)


def test_rim_profiles_show_the_stripes_meeting(embryos, ordering):
    table = ontogeny.measure_profiles(embryos.images, upright(embryos, ordering))
    stripes = table[(table["channel"] == "dpERK") & (table["position"].abs() < 120)]
    peaks = stripes.loc[stripes.groupby("rank")["intensity"].idxmax(), "position"].abs()
    assert peaks.iloc[:3].mean() == pytest.approx(62, abs=10)
    assert peaks.iloc[-3:].mean() < 20


def test_line_profiles_are_in_calibrated_units(embryos, ordering):
    table = ontogeny.measure_profiles(
        embryos.images, upright(embryos, ordering), line=[(0, 48), (95, 48)]
    )
    twist = table[(table["channel"] == "Twist") & (table["rank"] == 0)]
    assert table["position"].max() == pytest.approx(95 * 220 / 96)
    assert twist.loc[twist["intensity"].idxmax(), "position"] > 170


def test_new_images_are_placed_through_the_channels_they_share(embryos, ordering):
    ordering = upright(embryos, ordering)
    new, truth = embryo_sections(20, 110, seed=9)
    data = new.data[:, [2, 1, 0]].copy()
    data[:, 1] = 0
    data[0] = np.random.default_rng(0).integers(0, 255, data.shape[1:])
    mutants = ontogeny.Stack(data, "NCYX", channels=("twist", "other", "Nuclei"))
    timeline = ontogeny.registered_stack(embryos.images, ordering)
    placed = ontogeny.place_snapshots(mutants, timeline, times=np.linspace(0, 1, 30)).table
    assert stats.spearmanr(placed["time"][1:], truth["time"][1:])[0] > 0.95
    assert (placed["time"] - truth["time"]).abs().median() < 0.06
    assert placed["fit"].idxmin() == 0


def test_a_sheet_gives_agreement_and_warns_of_batches(embryos, ordering):
    time = embryos.truth["time"]
    sheet = pd.DataFrame(
        {
            "Expert stage": "st " + (time * 9).round().astype(str),
            "batch": time > 0.5,
            "sex": [0, 1] * 15,
        }
    )
    agreement, warnings = ontogeny.check_against(ordering, sheet)
    assert agreement["Expert stage"] > 0.95
    assert [("'batch'" in warning) for warning in warnings] == [True]


def test_an_order_that_follows_brightness_is_warned_of(embryos):
    images = embryos.images.data * (0.2 + embryos.truth["time"].to_numpy())[:, None, None, None]
    assert (
        "brightness" in ontogeny.check_against(ontogeny.order_snapshots(images, axes="NCYX"))[1][0]
    )
