import contextlib
from xml.etree import ElementTree

import geff
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from named import COLUMNS, essentials, family, lineage_of

from ontogeny import InputError, read_tracks, tracks_table, write_tracks
from ontogeny.calibration import Calibration

CALIBRATION = Calibration((0.5, 0.5, 0.5), "µm", 5.0, "min")
NAMES = ["a.csv", "a.geff", "a.xml", "ctc"]


def links(lineage):
    return int((lineage.cells["parent"] >= 0).sum())


@pytest.mark.parametrize("name", [*NAMES, "a.ontogeny"])
def test_divisions_gaps_ids_and_units_survive(tmp_path, name):
    write_tracks(family(CALIBRATION), tmp_path / name)
    back = read_tracks(tmp_path / name)
    pd.testing.assert_frame_equal(essentials(back), essentials(family()))
    assert (back.ndim, back.calibration) == (2, CALIBRATION)
    with pytest.raises(InputError, match="exists"):
        write_tracks(back, tmp_path / name)
    write_tracks(back, tmp_path / name, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("name", NAMES)
def test_3d_is_read_back_by_name(tmp_path, name):
    scale = Calibration((2, 0.5, 0.5), "µm")
    lineage = lineage_of(
        [(t, 3, 20, 40 + t, 1, 0) for t in range(3)], scale, ["t", "z", *COLUMNS[1:]]
    )
    write_tracks(lineage, tmp_path / name)
    back = read_tracks(tmp_path / name)
    assert tracks_table(back)[list("zyx")].to_numpy().tolist() == [
        [3, 20, 40],
        [3, 20, 41],
        [3, 20, 42],
    ]
    assert back.calibration == scale


@pytest.mark.parametrize("name", NAMES[:3])
def test_one_daughter_three_daughters_and_uneven_times(tmp_path, name):
    scale = Calibration(time_unit="min", timestamps=(0, 1, 7))
    lineage = lineage_of(
        [(0, 5, 5, 4, 0), (1, 5, 5, 9, 4), *[(2, 5, 5 * n, n, 9) for n in (1, 2, 3)]], scale
    )
    write_tracks(lineage, tmp_path / name)
    back = read_tracks(tmp_path / name)
    assert tracks_table(back)[["track_id", "parent_track_id", "time"]].to_numpy().tolist() == [
        [4, 0, 0], [9, 4, 1], [1, 9, 7], [2, 9, 7], [3, 9, 7],
    ]  # fmt: skip


def test_a_gap_is_two_lines_in_the_challenges_format(tmp_path):
    write_tracks(lineage_of([(t, 9, 9, 1, 0) for t in (0, 1, 3)]), tmp_path / "ctc")
    assert (tmp_path / "ctc" / "res_track.txt").read_text().splitlines() == ["1 0 1 0", "2 3 3 1"]


def test_cells_on_one_pixel_each_keep_a_marker(tmp_path):
    write_tracks(lineage_of([(0, 9, 9, track, 0) for track in (1, 2, 3)]), tmp_path / "ctc")
    assert len(read_tracks(tmp_path / "ctc")) == 3


def test_a_folder_of_other_files_is_never_replaced(tmp_path):
    (tmp_path / "thesis.doc").touch()
    with pytest.raises(InputError, match="other files"):
        write_tracks(family(), tmp_path, overwrite=True)


def test_geff_reads_our_geff_and_our_xml(tmp_path):
    from geff.convert import from_trackmate_xml_to_geff

    write_tracks(family(CALIBRATION), tmp_path / "a.geff")
    write_tracks(family(CALIBRATION), tmp_path / "b.xml")
    from_trackmate_xml_to_geff(tmp_path / "b.xml", tmp_path / "b.geff")
    checks = geff.validate.data.ValidationConfig(graph=True, tracklet=True, lineage=True)
    for graph, _ in (
        geff.read(tmp_path / "a.geff", data_validation=checks),
        geff.read(tmp_path / "b.geff"),
    ):
        assert (len(graph), len(graph.edges), max(dict(graph.out_degree).values())) == (17, 15, 2)


@pytest.mark.filterwarnings("ignore")
def test_traccuracy_reads_our_challenge_folder_and_our_geff(tmp_path):
    loaders = pytest.importorskip("traccuracy.loaders")
    write_tracks(family(), tmp_path / "ctc")
    write_tracks(family(), tmp_path / "a.geff")
    for graph in (
        loaders.load_ctc_data(str(tmp_path / "ctc")),
        loaders.load_geff_data(str(tmp_path / "a.geff")),
    ):
        assert (len(graph.nodes), len(graph.edges), len(graph.get_divisions())) == (17, 15, 1)


@pytest.mark.parametrize("titles", [0, 2])
def test_trackmate_tables_with_a_merge(tmp_path, titles):
    spots = "LABEL,ID,TRACK_ID,POSITION_X,POSITION_Y,POSITION_Z,POSITION_T,FRAME,RADIUS\n"
    spots += (
        "Label,Spot ID,Track ID,X,Y,Z,T,Frame,R\n" * titles
        + ",,,(micron),(micron),(micron),(sec),,(micron)\n"
    )
    rows = [(0, 1, 0), (1, 9, 0), (2, 2, 1), (3, 1, 2), (4, 4, 2)]
    (tmp_path / "a_spots.csv").write_text(
        spots + "".join(f"ID{n},{n},,{x},5,0,{30 * t},{t},2\n" for n, x, t in rows)
    )
    (tmp_path / "a_edges.csv").write_text(
        "LABEL,SPOT_SOURCE_ID,SPOT_TARGET_ID\n,,\na,0,2\nb,1,2\nc,3,2\nd,2,4\n"
    )
    lineage = read_tracks(tmp_path / "a_edges.csv")
    assert lineage.cells["parent"].tolist() == [-1, -1, 0, 2, 2]
    assert "1 links merge" in lineage.warnings[0]
    assert lineage.calibration == Calibration((1, 1, 1), "µm", 30, "s")


def test_btrack_marks_a_founder_as_its_own_parent(tmp_path):
    (tmp_path / "a.csv").write_text(
        "ID t x y z parent root\n1 0 5 5 0 1 1\n2 1 3 5 0 1 1\n3 1 8 5 0 1 1\n"
    )
    assert tracks_table(read_tracks(tmp_path / "a.csv"))["parent_track_id"].tolist() == [0, 1, 1]


def test_a_missing_mother_is_reported(tmp_path):
    (tmp_path / "a.csv").write_text("t,y,x,track_id,parent_track_id\n0,1,1,2,7\n")
    assert "mothers" in read_tracks(tmp_path / "a.csv").warnings[0]


def test_xml_entities_are_refused(tmp_path):
    entities = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10))
    (tmp_path / "a.xml").write_text(
        f'<!DOCTYPE a [<!ENTITY e0 "ha">{entities}]><TrackMate>&e9;</TrackMate>'
    )
    with pytest.raises(InputError, match="entities"):
        read_tracks(tmp_path / "a.xml")


@given(
    st.sampled_from(["a.csv", "a.xml", "a.ontogeny"]),
    st.floats(0, 1),
    st.integers(0, 9),
    st.sampled_from([b"", b"-1", b"nan", b"9e99", b'"', b"\0"]),
)
def test_a_damaged_file_gives_a_valid_lineage_or_a_message(
    tmp_path_factory, name, where, length, filler
):
    path = tmp_path_factory.mktemp("damaged") / name
    write_tracks(family(), path)
    content = path.read_bytes()
    at = int(where * len(content))
    path.write_bytes(content[:at] + filler + content[at + length :])
    with contextlib.suppress(InputError):
        lineage = read_tracks(path)
        lineage.validate()
        assert len(tracks_table(lineage)) >= len(lineage)


def test_only_the_tracks_that_trackmate_shows_are_read(data):
    lineage = read_tracks(data / "formats" / "FakeTracks.xml")
    linked = lineage.cells[lineage.cells["parent"] >= 0]
    assert len(set(linked["lineage_id"])) == 2
    assert "filtered out were left out: 5" in lineage.warnings[0]


def test_a_real_trackmate_session(data):
    name = "Ecoli_growth_on_agar_pad.xml"
    root, lineage = ElementTree.parse(data / "formats" / name), read_tracks(data / "formats" / name)
    assert len(lineage) == len(root.findall(".//Spot[@VISIBILITY='1']"))
    assert links(lineage) == len(root.findall(".//Edge"))
    assert lineage.calibration.spacing[2] == float(root.find(".//ImageData").get("pixelwidth"))


def test_a_real_geff(data):
    path = data / "formats" / "Ecoli_growth_on_agar_pad.geff"
    graph, lineage = geff.read(path)[0], read_tracks(path)
    assert (len(lineage), links(lineage), lineage.ndim) == (len(graph), len(graph.edges), 2)
    assert np.sort(lineage.cells["position"][:, 2]).tolist() == sorted(
        x for _, x in graph.nodes(data="cell_x")
    )
    assert lineage.calibration == Calibration((1, 1, 1), "µm", 5, "min")


def test_a_real_btrack_table(data):
    table, lineage = (
        pd.read_csv(data / "formats" / "btrack_tracks.csv"),
        read_tracks(data / "formats" / "btrack_tracks.csv"),
    )
    assert lineage.cells["track_id"].tolist() == table["ID"].tolist()
    assert links(lineage) == len(table) - table["ID"].nunique()
