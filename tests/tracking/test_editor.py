import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from named import essentials, family, nuclei, same_cells, tracked_walkers, walkers

from ontogeny import (
    EditError,
    Editor,
    Project,
    link_again,
    open_project,
    save_project,
    track_cells,
    tracks_table,
)

ROW, FRAME = st.integers(0, 19), st.integers(0, 7)
PLACE = st.tuples(st.integers(20, 62), st.integers(18, 42))
SIGNATURES = {
    "add": (FRAME, PLACE),
    "move": (ROW, PLACE),
    "split": (ROW, PLACE, PLACE),
    "divide": (ROW, ROW, ROW),
    "follow": (ROW, FRAME, PLACE),
    "move_division": (st.just(2), st.sampled_from([1, -1])),
    "set_fate": (ROW, st.sampled_from(["", "died"])),
    **dict.fromkeys(["merge", "link", "swap"], (ROW, ROW)),
    **dict.fromkeys(
        [
            "delete",
            "delete_branch",
            "delete_track",
            "unlink",
            "start_here",
            "check_clone",
            "accept",
        ],
        (ROW,),
    ),
}
GESTURES = st.lists(
    st.one_of(st.tuples(st.just(name), *parts) for name, parts in SIGNATURES.items()),
    min_size=3,
    max_size=10,
)


def perform(lineage, gestures):
    editor = Editor(lineage)
    for name, *arguments in gestures:
        before, steps = lineage.cells, len(lineage.history.done)
        try:
            getattr(editor, name)(*arguments)
        except EditError:
            assert lineage.cells is before
        assert len(lineage.history.done) <= steps + 1
        lineage.validate()
        assert not tracks_table(lineage).duplicated(["t", "track_id"]).any()


@given(GESTURES)
def test_any_edits_stay_valid_survive_saving_and_undo_to_the_start(tmp_path_factory, gestures):
    lineage, path = family(), tmp_path_factory.mktemp("edits") / "a.ontogeny"
    start = lineage.cells.copy()
    perform(lineage, gestures)
    save_project(Project(lineage), path)
    opened = open_project(path).result
    assert same_cells(opened.cells, lineage.cells)
    while opened.history.done:
        opened.undo()
    assert same_cells(opened.cells, start) and not opened.forbidden
    while opened.history.undone:
        opened.redo()
    assert same_cells(opened.cells, lineage.cells) and opened.forbidden == lineage.forbidden


@given(GESTURES, st.sampled_from(["auto", "paper"]), st.booleans())
def test_any_edits_survive_a_full_run(gestures, method, detect_again):
    lineage = family()
    points = tracks_table(lineage).query("~interpolated")[list("tyx")]
    perform(lineage, gestures)
    if detect_again:
        again = track_cells(
            points=points + [0, 0.3, 0.3], diameter=9, previous=lineage, method=method
        )
    else:
        again = link_again(lineage, method=method, max_gap=1)
    old, new = lineage.cells, again.cells[: len(lineage.cells)]
    fixed, vouched = (
        (old[flag] | old["checked"]) & lineage.present for flag in ("link_fixed", "pinned")
    )
    assert np.array_equal(new["parent"][fixed], old["parent"][fixed])
    assert np.array_equal(new["position"][vouched], old["position"][vouched])
    assert again.present[: len(old)][vouched].all()
    assert (new["state"][old["state"] == 2] == 2).all()
    assert not any(again.cells["parent"][later] == earlier for earlier, later in lineage.forbidden)
    for row in np.flatnonzero((old["closed"] | old["checked"]) & lineage.present):
        assert set(again.children(row)) <= set(lineage.children(row))


def test_an_added_cell_is_linked_at_once():
    lineage = track_cells(points=walkers().drop(index=12), diameter=10)
    row = Editor(lineage).add(4, (22, 24))
    assert not tracks_table(lineage)["interpolated"].any()
    assert lineage.cells["track_id"][row] == 1
    lineage.undo()
    assert len(lineage.cells) == 23


def test_a_split_blob_stays_two_cells_after_a_new_run():
    movie = nuclei(walkers())
    lineage = track_cells(movie, diameter=10)
    Editor(lineage).split(lineage.cell_at(3, (21.5, 23)), (21, 20), (22, 26))
    table = tracks_table(track_cells(movie, diameter=11, previous=lineage))
    assert table.query("t == 3 and y < 30 and x < 35")["x"].sort_values().tolist() == [20, 26]


def test_a_forced_and_a_forbidden_link_outlast_other_settings():
    lineage = tracked_walkers()
    editor = Editor(lineage)
    editor.link(9, 13)
    editor.unlink(17)
    again = track_cells(points=walkers(), diameter=6, max_step=5, previous=lineage)
    assert (again.cells["parent"][13], again.cells["parent"][17] == 14) == (9, False)
    again.undo()
    assert same_cells(again.cells, lineage.cells)


def test_tracking_some_frames_again_leaves_the_others():
    movie = nuclei(walkers(7))
    first = track_cells(movie, diameter=10)
    second = essentials(track_cells(movie, diameter=12, frames=(2, 4), previous=first))
    outside = ~second["t"].between(2, 4)
    pd.testing.assert_frame_equal(second[outside], essentials(first)[outside])
    assert second.groupby("track_id").size().tolist() == [7, 7, 7]


def test_swap_and_follow():
    lineage = tracked_walkers()
    editor = Editor(lineage)
    editor.swap(12, 13)
    assert lineage.cells["track_id"][[9, 13, 22]].tolist() == [1, 1, 1]
    editor.delete_branch(17)
    row = 14
    for t in (5, 6, 7):
        row = editor.follow(row, t, (70, 60))
    assert tracks_table(lineage).query("track_id == 3")["x"].tolist() == [
        35,
        36,
        37,
        38,
        39,
        60,
        60,
        60,
    ]


def test_a_cell_put_before_a_track_takes_its_id():
    lineage = track_cells(points=walkers().drop(index=[1, 4]), diameter=10)
    track = lineage.cells["track_id"][5]
    added = Editor(lineage).follow(5, 1, (20.5, 51))
    assert lineage.cells["track_id"][[added, 5]].tolist() == [track, track]


@pytest.mark.parametrize(("frames", "last"), [(-1, 1), (1, 3)])
def test_moving_a_division_keeps_the_ids(frames, last):
    lineage = family()
    Editor(lineage).move_division(2, frames)
    spans = (
        tracks_table(lineage)
        .groupby("track_id")
        .agg(end=("t", "max"), mother=("parent_track_id", "max"))
    )
    assert spans.to_dict("index") == {3: {"end": last, "mother": 0}, 5: {"end": 6, "mother": 0}} | {
        track: {"end": 6, "mother": 3} for track in (8, 20)
    }


def test_a_daughter_that_leaves_changes_no_other_id():
    lineage = family()
    before = lineage.cells.copy()
    editor = Editor(lineage)
    editor.delete_branch(12)
    editor.set_fate(11, "left")
    for field in ("track_id", "lineage_id"):
        assert np.array_equal(lineage.cells[field][lineage.present], before[field][lineage.present])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda e: e.link(0, 3), "earlier frame"),
        (lambda e: e.divide(5, 10, 0), "earlier frame"),
        (lambda e: e.merge(0, 1), "same frame"),
        (lambda e: e.add(9, (1, 1)), "outside the movie"),
        (lambda e: e.move(0, (np.nan, 1)), "position"),
        (lambda e: e.unlink(0), "no link"),
        (lambda e: e.delete(99), "no cell"),
    ],
)
def test_an_impossible_edit_is_refused_whole(edit, message):
    lineage = family()
    with pytest.raises(EditError, match=message):
        edit(Editor(lineage))
    assert same_cells(lineage.cells, family().cells)
    assert not lineage.forbidden and not lineage.history.done


def test_a_cut_is_not_bridged_as_a_gap():
    lineage = tracked_walkers()
    Editor(lineage).unlink(12)
    assert len(set(link_again(lineage).cells["track_id"][[0, 21]])) == 2


def test_accepting_a_link_changes_no_other_and_settles_its_rival():
    points = pd.DataFrame([(0, 0, 0), (0, 0, 6), (1, 3, 2.9), (1, -3, 3.1)], columns=list("tyx"))
    lineage = track_cells(points=points, diameter=6, drift=False)
    links, doubted = lineage.cells["parent"].copy(), lineage.cells["confidence"][3]
    Editor(lineage).accept(2)
    assert lineage.cells["parent"].tolist() == links.tolist()
    assert doubted < 0.6 < 0.8 < lineage.cells["confidence"][3]
