import numpy as np
import pytest
from named import lineage_of, tracked_walkers

from ontogeny import Editor, choices_for, judge_lineage, review_queue, tracks_table
from ontogeny.lineage.choices import FALSE_AFTER, FALSE_BEFORE, ONE_CELL

FRAME = [
    (t, y, x, track, 0) for t in range(40) for track, (y, x) in enumerate([(0, 0), (200, 200)], 10)
]


def test_a_clean_lineage_has_nothing_to_review():
    assert review_queue(tracked_walkers()).empty


def test_a_broken_track_is_one_entry_and_one_choice_mends_it():
    lineage = lineage_of([(t, 100, 90 + t / 4, 1 + (t > 20), 0) for t in range(40)] + FRAME)
    queue = review_queue(lineage)
    assert len(queue) == 1
    choices_for(lineage, queue["cell_id"][0], queue["kind"][0])[0].apply(Editor(lineage))
    assert set(lineage.cells["track_id"][:40]) == {1}
    assert review_queue(lineage).empty
    assert len(lineage.history.done) == 1


def test_a_short_cycle_is_queued_until_its_clone_is_checked():
    spans = [(1, 0, 0, 5), (2, 1, 5, 40), (3, 1, 5, 7), (4, 3, 7, 40), (5, 3, 7, 40)]
    lineage = lineage_of(
        [(t, 100, 80 + 8 * track, track, m) for track, m, a, b in spans for t in range(a, b)]
        + FRAME
    )
    assert review_queue(lineage)[["kind", "t"]].to_numpy().tolist() == [["short cycle", 6]]
    Editor(lineage).check_clone(0)
    assert review_queue(lineage).empty


def test_accepting_takes_an_entry_off():
    lineage = lineage_of([(t, 100, 90, 1, 0) for t in range(20)] + FRAME)
    assert review_queue(lineage)["kind"].tolist() == ["end"]
    Editor(lineage).accept(19)
    assert review_queue(lineage).empty


@pytest.mark.parametrize(
    ("key", "frames_left"), [(FALSE_BEFORE, range(25, 40)), (FALSE_AFTER, range(20))]
)
def test_either_side_of_a_gap_can_be_called_no_cell(key, frames_left):
    lineage = lineage_of([(t, 100, 90, 1, 0) for t in (*range(20), *range(25, 40))] + FRAME)
    entry = review_queue(lineage).iloc[0]
    choices = {choice.key: choice for choice in choices_for(lineage, entry["cell_id"], "gap")}
    choices[key].apply(Editor(lineage))
    assert lineage.cells["t"][:35][lineage.present[:35]].tolist() == list(frames_left)
    lineage.undo()
    assert lineage.present.all()


@pytest.mark.parametrize(("mother", "kind", "row"), [(1, "division", 9), (0, "start", 40)])
def test_a_piece_of_a_cell_is_merged_back_with_one_key(mother, kind, row):
    whole = [(t, 100, 90, 2 if mother and t >= 10 else 1, mother * (t >= 10)) for t in range(40)]
    lineage = lineage_of(whole + [(t, 100, 94, 3, mother) for t in range(10, 14)] + FRAME)
    choices = choices_for(lineage, row, kind)
    assert len({choice.key for choice in choices}) == len(choices)
    next(choice for choice in choices if choice.key == ONE_CELL).apply(Editor(lineage))
    assert lineage.present[:44].sum() == 40
    assert len(set(lineage.cells["track_id"][:44][lineage.present[:44]])) == 1


def test_a_link_is_no_surer_than_its_cells_until_the_user_vouches_for_them():
    lineage = lineage_of([(t, 100, 90, 1, 0) for t in range(40)] + FRAME)
    lineage.cells["score"][:40] = 0
    assert tracks_table(lineage).query("track_id == 1")["confidence"].max() < 0.7
    assert judge_lineage(lineage).estimated_errors >= 10
    Editor(lineage).check_clone(0)
    assert tracks_table(lineage)["confidence"].min() > 0.95
    assert judge_lineage(lineage).estimated_errors == 0


def test_only_the_doubtful_half_of_a_track_need_go():
    lineage = lineage_of([(t, 100, 90, 1, 0) for t in range(40)] + FRAME)
    lineage.cells["score"][:40] = np.repeat([-1, 3], [25, 15])
    entry = review_queue(lineage).iloc[0]
    choices = {one.text: one for one in choices_for(lineage, entry["cell_id"], entry["kind"])}
    choices["Before frame 25 it is not a cell"].apply(Editor(lineage))
    assert np.flatnonzero(lineage.present[:40]).tolist() == list(range(25, 40))
