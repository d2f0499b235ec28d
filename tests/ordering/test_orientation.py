import numpy as np
import pytest
import tifffile
from scipy import ndimage

from ontogeny import open_images, order_snapshots, place_snapshots, registered_stack
from ontogeny.ordering.embedding import rank_agreement
from ontogeny.ordering.prepare.specimen import elongation
from ontogeny.simulate.snapshots import embryo_sections


def turned(images, degrees):
    pairs = zip(np.asarray(images, "f4"), degrees)
    return np.array(
        [ndimage.rotate(image, by, (1, 2), False, None, 1, "nearest") for image, by in pairs]
    )


def test_an_orientation_that_the_inputs_share_is_kept(embryos):
    rng = np.random.default_rng(0)
    upright = turned(embryos.images.data, embryos.truth["angle_deg"] + 70 + rng.normal(0, 10, 30))
    assert abs(np.angle(np.exp(1j * np.radians(order_snapshots(upright).angle_deg)).mean())) < 0.05


def test_long_embryos_come_out_level(embryos):
    upright = turned(embryos.images.data, embryos.truth["angle_deg"] + 30)
    long = np.pad(
        ndimage.zoom(upright, (1, 1, 0.5, 1), order=1), [(0, 0), (0, 0), (24, 24), (0, 0)], "edge"
    )
    images = turned(long, np.random.default_rng(0).uniform(0, 360, 30))
    average = np.asarray(registered_stack(images, order_snapshots(images)).data)[:, 0].mean(axis=0)
    assert abs(np.angle(elongation(average > average.mean()), deg=True) / 2) < 4


def test_all_are_mirrored_at_once_and_single_fixes_still_act_on_what_is_shown(embryos, ordering):
    def first(result):
        return registered_stack(embryos.images, result).frame(0).astype(float)

    image = int(ordering.order[0])
    tilted = ordering.turn_all(20)
    flipped = tilted.mirror_all()
    assert first(flipped) == pytest.approx(first(tilted)[..., ::-1], abs=3)
    assert first(flipped.mirror(image)) == pytest.approx(first(tilted), abs=3)
    assert flipped.turn(image, 10).angle_deg[image] == pytest.approx(
        (flipped.angle_deg[image] + 10) % 360
    )


def test_mirror_images_are_pointed_out_but_not_applied(ordering):
    mixed = order_snapshots(embryo_sections(40, 64, mirror=True).images)
    assert "mirror images" in " ".join(mixed.warnings) and not mixed.table["mirrored"].any()
    assert "mirror images" not in " ".join(ordering.warnings)


def test_a_stain_that_the_timeline_lacks_sets_the_angles(embryos, ordering):
    nuclei = np.asarray(registered_stack(embryos.images, ordering).data)[:, 0]
    others = embryo_sections(30, 96, seed=3)
    placed = place_snapshots(others.images, nuclei)
    miss = np.exp(1j * np.radians(placed.angle_deg - others.truth["angle_deg"]))
    assert np.degrees(np.abs(np.angle(miss / miss.mean()))).max() < 10
    assert "compared" in " ".join(placed.notes).lower()


def test_a_stage_that_lasts_is_said_to_be_unresolved(embryos, ordering):
    by_age = np.asarray(embryos.images.data, "f4")[np.argsort(embryos.truth["time"])]
    rng = np.random.default_rng(0)
    grain = ndimage.gaussian_filter(rng.normal(0, 1, (60, *by_age.shape[1:])), (0, 0, 4, 4))
    images = by_age[np.r_[[0] * 30, 0:30]] * np.exp(2 * grain)
    found = order_snapshots(images).pin(0, "early")
    ((first, last),) = found.unresolved
    assert first == 0 and 20 < last < 40
    assert f"The first {last + 1} images cannot be told apart." in found.warnings
    assert not ordering.unresolved


def test_known_times_move_images_and_are_checked(ordering):
    order = ordering.order.tolist()
    agreeing = {order[rank]: rank for rank in (0, 8, 12, 20, 29)}
    assert ordering.with_known_times(agreeing).order.tolist() == order
    steered = ordering.with_known_times(agreeing | {order[8]: 12, order[12]: 8})
    assert steered.rank[order[12]] < steered.rank[order[8]]
    assert rank_agreement(steered.rank, ordering.rank) > 0.95
    times = {order[rank]: rank for rank in range(0, 30, 2)} | {order[4]: 17}
    name = ordering.table["name"][order[4]]
    assert f"known times: {name} (1 in all)" in " ".join(ordering.with_known_times(times).warnings)


def test_files_of_one_section_are_its_channels(embryos, tmp_path):
    for index, image in enumerate(np.asarray(embryos.images.data)[:4]):
        for plane, stain in zip(image, ("DAPI", "dpERK", "Twist")):
            tifffile.imwrite(tmp_path / f"embryo{index}_{stain}.tif", plane)
    stack = open_images(tmp_path)
    assert (len(stack), sorted(stack.channel_names)) == (4, ["DAPI", "Twist", "dpERK"])
    assert np.array_equal(
        stack.frame(2)[stack.channels.index("Twist"), 0], embryos.images.data[2, 2]
    )
