import contextlib

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ontogeny import InputError, OrderSettings, read_sheet
from ontogeny.io.settings_file import read_settings, write_settings
from ontogeny.io.sheets import read_known_times, read_points
from ontogeny.io.table import write_table


def saved(folder, text, name="a.csv"):
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.mark.parametrize(
    "text",
    [
        "t,y,x\n0,1.5,2\n1,1200.25,-4\n",
        "\ufeffT;Y;X\r\n0;1,5;2\r\n1;1.200,25;-4\r\n",
        "My points, day 2\n\nFrame\tY (px)\tX (px)\n0\t1.5\t2\n\n\t\t\n1\t1200.25\t-4",
        'sep=,\n"x", "t", "y",\n2, 0, 1.5,\n−4, 1.0, "1,200.25",\n',
        "t y  x\n0 1.5  2\n1 1.20025E+03  -4\n",
        "index,axis-0,axis-1,axis-2\n0,0,1.5,2\n1,1,1200.25,-4\n",
    ],
)
def test_points_as_people_save_them(tmp_path, text):
    assert read_points(saved(tmp_path, text))[list("tyx")].to_numpy(float).tolist() == [
        [0, 1.5, 2],
        [1, 1200.25, -4],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t;y;x\n0;1,234;2\n", "decimal comma or a thousands"),
        ("t,y,x\n0,1,5,2,5\n", "more values"),
        ("t,y,x\n0,1,2\n1,far,2\n", "row 2, y is 'far'"),
        ("t,y,x\n0,1,\n", "x is empty"),
        ("t,y,x,X\n0,1,2,3\n", "twice"),
        ("0,1,2\n", "no header"),
        ("", "no header"),
    ],
)
def test_an_ambiguous_or_bad_table_names_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_points(saved(tmp_path, text))


@settings(max_examples=150)
@given(st.text('01.,;\t\n "-etxy', max_size=40), st.sampled_from(["t,y,x\n", "t;y;x\n", ""]))
def test_any_text_gives_points_or_a_message(tmp_path_factory, body, header):
    with contextlib.suppress(InputError):
        points = read_points(saved(tmp_path_factory.getbasetemp(), header + body))
        assert points[list("tyx")].astype(float).notna().all().all()


def test_names_match_without_case_or_extension_and_keep_their_zeros(tmp_path):
    names = ["007.tif", "7.tif", "Emb 1.ome.tif"]
    assert read_known_times(saved(tmp_path, "Name;Time (min)\n007;2,5\nemb 1;9\n"), names) == {
        names[0]: 2.5,
        names[2]: 9,
    }
    assert read_known_times(saved(tmp_path, "index,time\n1,4\n0,3\n"), names) == {
        names[1]: 4,
        names[0]: 3,
    }
    with pytest.raises(InputError, match="no image '8'"):
        read_known_times(saved(tmp_path, "name,time\n7,4\n8,3\n"), names)


def test_formulas_are_written_as_text_and_read_back(tmp_path):
    write_table(
        pd.DataFrame({"name": ["=1+1", "b"], "@note": ["-ve", "+/+"], "n": [-1, 2]}),
        tmp_path / "a.csv",
    )
    assert (tmp_path / "a.csv").read_text().splitlines() == [
        "name,'@note,n",
        "'=1+1,'-ve,-1",
        "b,'+/+,2",
    ]
    assert read_sheet(tmp_path / "a.csv", ["b", "=1+1"]).iloc[:, 0].tolist() == ["+/+", "-ve"]


def test_settings_files(tmp_path):
    chosen = OrderSettings(mirror=True, order_channels=(0, 2), blur=(0.04,))
    write_settings(chosen, tmp_path / "a.toml")
    assert read_settings(tmp_path / "a.toml") == ("order", chosen.as_mapping())
    assert (
        read_settings(saved(tmp_path, '\ufeffDiameter = "12"\r\nMETHOD = "Paper"', "b.toml"))[1][
            "diameter"
        ]
        == 12
    )
    for text, message in (
        ("diameter = 1,5", "line 1"),
        ("[order]\nmirror = true", "other job"),
        ("diam = 1", "diameter"),
    ):
        with pytest.raises(InputError, match=message):
            read_settings(saved(tmp_path, text, "c.toml"), "track")
