from named import lineage_of, tracked_walkers

from ontogeny import Editor, choices_for, review_queue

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
