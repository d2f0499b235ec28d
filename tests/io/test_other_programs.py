"""Tables and tracks as other programs save them."""

from xml.etree import ElementTree

import geff
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import tifffile
from named import nuclei, walkers

from ontogeny import (
    cells_table,
    open_images,
    read_sheet,
    read_tracks,
    track_cells,
    tracks_table,
    write_tracks,
)
from ontogeny.io.formats.napari_tracks import lineage_of_tracks
from ontogeny.io.sheets import read_points

SHEET = pd.DataFrame(
    {"name": ["a", "b", "c"], "well": ["007", "1E3", "None"], "dose": ["5 µM"] * 3}
)


@pytest.mark.parametrize("saved_as", ["xlsx", "windows-1252", "utf-16", "utf-8-sig"])
def test_a_sheet_from_excel_keeps_its_text(tmp_path, saved_as):
    path = tmp_path / ("a.xlsx" if saved_as == "xlsx" else "a.csv")
    if saved_as == "xlsx":
        SHEET.to_excel(path, index=False, startrow=2)
    else:
        SHEET.to_csv(path, index=False, encoding=saved_as, sep="\t" if "16" in saved_as else ";")
    assert read_sheet(path, ["a", "b", "c"]).to_dict("list") == SHEET.iloc[:, 1:].to_dict("list")


@pytest.mark.parametrize(
    "header", [" ,X,Y,Slice", "ObjectNumber,Location_Center_X,Location_Center_Y,ImageNumber"]
)
def test_points_from_fiji_and_cellprofiler_count_frames_from_one(tmp_path, header):
    (tmp_path / "a.csv").write_text(f"{header}\n1,10,20,1\n2,11,21,2\n")
    points = read_points(tmp_path / "a.csv")
    assert points[list("tyx")].to_numpy().tolist() == [[0, 20, 10], [1, 21, 11]]


def test_trackmates_spots_alone(tmp_path):
    rows = [f"ID{t},{t},0,{5 + t},7,0,{10 * t},{t}" for t in range(3)]
    header = "LABEL,ID,TRACK_ID,POSITION_X,POSITION_Y,POSITION_Z,POSITION_T,FRAME"
    (tmp_path / "spots.csv").write_text("\n".join([header, *rows]))
    assert read_tracks(tmp_path / "spots.csv").cells["parent"].tolist() == [-1, 0, 1]


def test_a_table_whose_parents_are_nodes(tmp_path):
    rows = ["id,parent_id,t,y,x", "7,-1,0,5,5", "8,7,1,5,5", "9,8,2,2,5", "10,8,2,8,5"]
    (tmp_path / "a.csv").write_text("\n".join(rows))
    assert cells_table(read_tracks(tmp_path / "a.csv"))["parent_track_id"].tolist() == [0, 1, 1]


@pytest.mark.parametrize("times", [[0, 292, 605, 897, 1204], [5, 15, 25, 35, 45]])
def test_a_geff_with_real_times_ids_an_offset_and_properties(tmp_path, times):
    graph = nx.DiGraph()
    for node, time in enumerate(times):
        graph.add_node(node, time=float(time), y=3.0, x=float(node), cell=40, marker=node / 2)
    graph.add_edges_from(zip(range(4), range(1, 5)))
    axes = [{"name": "time", "type": "time", "unit": "second"}, {"name": "y", "type": "space"}]
    axes += [{"name": "x", "type": "space", "scale": 2, "offset": 100}]
    metadata = geff.GeffMetadata(
        directed=True,
        axes=axes,
        node_props_metadata={},
        edge_props_metadata={},
        track_node_props={"tracklet": "cell"},
    )
    geff.write(graph, tmp_path / "a.geff", metadata=metadata)
    table = tracks_table(read_tracks(tmp_path / "a.geff"))
    assert table["time"].tolist() == times
    assert table["track_id"].tolist() == [40] * 5
    assert table["x_calibrated"].tolist() == [100, 102, 104, 106, 108]
    assert table["marker"].tolist() == [0, 0.5, 1, 1.5, 2]


def test_another_plugins_tracks_layer_keeps_its_place_and_features():
    layers = pytest.importorskip("napari.layers")
    data = np.array([(1, t, 10, 10 + t) for t in range(3)])
    layer = layers.Tracks(
        data, features={"size": [4, 5, 6]}, scale=(1, 2, 2), translate=(0, 100, 50), rotate=30
    )
    table = tracks_table(lineage_of_tracks(*layer.as_layer_data_tuple()[:2]))
    world = [layer.data_to_world(row)[1:] for row in data[:, 1:]]
    assert table[["y_calibrated", "x_calibrated"]].to_numpy() == pytest.approx(np.array(world))
    assert table["size"].tolist() == [4, 5, 6]


def test_our_trackmate_session_names_the_movie(tmp_path):
    tifffile.imwrite(tmp_path / "movie.tif", nuclei(walkers()))
    write_tracks(track_cells(open_images(tmp_path / "movie.tif")), tmp_path / "a.xml")
    image = ElementTree.parse(tmp_path / "a.xml").find(".//ImageData")
    assert (image.get("filename"), image.get("folder")) == ("movie.tif", str(tmp_path))
