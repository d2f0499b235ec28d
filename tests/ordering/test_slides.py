import numpy as np
import pandas as pd
import pytest
import tifffile

import ontogeny
from ontogeny.cli.main import main
from ontogeny.ordering.embedding import rank_agreement
from ontogeny.simulate.snapshots import embryo_sections


def slides(images, across):
    count, channels, side, _ = images.shape
    tiled = images.reshape(count // across**2, across, across, channels, side, side)
    return tiled.transpose(0, 3, 1, 4, 2, 5).reshape(-1, channels, across * side, across * side)


@pytest.mark.parametrize("across", [2, 6])
def test_slides_are_cut_named_and_opened_again(across, tmp_path):
    images, truth = embryo_sections(36, 96)
    tiled = slides(np.asarray(images.data), across)
    axes = {"axes": "TCYX" if len(tiled) > 1 else "CYX"}
    tifffile.imwrite(tmp_path / "s.tif", tiled.squeeze(), imagej=True, metadata=axes)
    out = tmp_path / "out"
    assert main(["order", str(tmp_path / "s.tif"), "-o", str(out), "--channel-names", "a,b,c"]) == 0

    table = pd.read_csv(out / "order.csv")
    slide = pd.factorize(table["source"])[0]
    which = slide * across**2 + table["source_y"] // 96 * across + table["source_x"] // 96
    assert sorted(which) == list(range(36))
    assert abs(rank_agreement(table["rank"].to_numpy(), truth["time"][which].to_numpy())) > 0.98
    project = ontogeny.open_project(out)
    registered = ontogeny.registered_stack(project.images.open(), project.result)
    assert (len(registered), registered.channel_names) == (36, ("a", "b", "c"))


def test_unnamed_channels_are_matched_by_their_looks():
    timeline, truth = embryo_sections(40, 96)
    known = ontogeny.registered_stack(timeline, ontogeny.order_snapshots(timeline))
    images, truth = embryo_sections(20, 96, seed=1)
    shuffled = np.asarray(images.data)[:, [2, 0, 1]]
    placed = ontogeny.place_snapshots(shuffled, np.asarray(known.data))
    assert "channel 1 with the timeline's channel 0" in placed.notes[-1]
    assert "channel 2 with the timeline's channel 1" in placed.notes[-1]
    assert abs(rank_agreement(placed.rank, truth["time"].to_numpy())) > 0.95
