from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ontogeny import EditError, order_snapshots, registered_stack


@given(st.lists(st.tuples(st.integers(0, 29), st.integers(0, 29), st.booleans()), max_size=6))
def test_a_moved_image_lands_on_its_rank_and_the_others_keep_their_order(ordering, moves):
    for image, rank, reverse in moves:
        before = ordering.reverse() if reverse else ordering
        ordering = before.move(image, rank)
        assert ordering.rank[image] == rank
        assert (
            ordering.order[ordering.order != image].tolist()
            == before.order[before.order != image].tolist()
        )
        assert (np.diff(ordering.pseudotime[ordering.order]) >= 0).all()


def test_direction(ordering):
    assert not ordering.direction_known
    assert ordering.reverse().order.tolist() == ordering.order[::-1].tolist()
    assert ordering.keep_direction().direction_known
    last = int(ordering.order[-2])
    assert ordering.pin(last, "early").rank[last] == 1
    contrary = ordering.pin(int(ordering.order[0]), "early").pin(int(ordering.order[9]), "late")
    assert contrary.rank[ordering.order[9]] == 29


def test_turning_and_mirroring_act_on_what_is_shown(embryos, ordering):
    ordering, image = ordering.turn_all(30), int(ordering.order[4])

    def shown(fixed):
        return registered_stack(embryos.images, fixed).frame(4).astype(int)

    assert np.abs(shown(ordering.mirror(image)) - shown(ordering)[..., ::-1]).mean() < 0.5
    assert (
        np.abs(shown(ordering.turn(image, 90)) - np.rot90(shown(ordering), axes=(2, 3))).mean()
        < 0.5
    )


def test_a_new_run_keeps_every_fix(embryos, ordering):
    square = [(4, 4), (4, 92), (92, 92), (92, 4)]
    fixed = (
        ordering.reverse()
        .turn_all(40)
        .turn(1, 90)
        .mirror(2)
        .move(3, 0)
        .exclude(4)
        .outline(5, square)
    )
    again = order_snapshots(embryos.images, previous=fixed, blur=0.04, align_channels=[1, 2])
    assert again.corrections == fixed.corrections
    assert again.rank[3] == 0
    assert 4 not in again.order and 4 not in again.references
    assert np.corrcoef(again.rank, fixed.rank)[0, 1] > 0.97
    assert np.abs((again.angle_deg - fixed.angle_deg + 180) % 360 - 180).max() < 4


def test_an_outline_shuts_out_a_neighbour(embryos):
    images = np.pad(embryos.images.data, [(0, 0), (0, 0), (24, 24), (24, 24)])
    images[0, :, 50:95, 118:140] = 200
    first = order_snapshots(images, axes="NCYX")
    second = order_snapshots(
        images, axes="NCYX", previous=first.outline(0, [(28, 28), (28, 116), (116, 116), (116, 28)])
    )
    assert first.table["outlier"][0]
    assert not second.table["outlier"][0]


def test_known_times_set_the_clock_and_the_direction(embryos, ordering):
    minutes = embryos.truth["time"] * 29
    known = minutes.sort_values().iloc[[2, 9, 15, 21, 27]].to_dict()
    for start in (ordering, ordering.reverse()):
        timed = start.with_known_times(known)
        assert (timed.table["time"] - minutes).abs().median() <= 1
    with pytest.raises(EditError, match="Known times"):
        timed.reverse()


@pytest.mark.parametrize(
    "fix",
    [
        lambda o: o.move(0, 30),
        lambda o: o.turn("none", 1),
        lambda o: o.pin(0, "up"),
        lambda o: o.with_known_times({0: 1}),
    ],
)
def test_impossible_fixes_are_refused(ordering, fix):
    with pytest.raises(EditError):
        fix(ordering)


def test_corrections_follow_images_that_were_renamed_and_shuffled(embryos, ordering):
    fixed = ordering.exclude(3).turn(1, 20).move(2, 5).with_known_times({4: 1.0, 9: 7.0})
    shuffle = np.random.default_rng(0).permutation(len(ordering))
    renamed = replace(
        embryos.images, data=embryos.images.data[shuffle], names=tuple(f"e{i}.tif" for i in shuffle)
    )
    again = order_snapshots(renamed, previous=fixed)
    assert again.corrections.excluded == ("e3.tif",) and again.corrections.known_times == {
        "e4.tif": 1,
        "e9.tif": 7,
    }
    assert again.rank.tolist() == fixed.rank[shuffle].tolist()
    assert again.angle_deg == pytest.approx(fixed.angle_deg[shuffle], abs=0.01)
    fewer = order_snapshots(embryos.images.data[:9], previous=fixed)
    assert any("not in this set: 9" in warning for warning in fewer.warnings)
