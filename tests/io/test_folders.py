"""Where file names vary in more than one way, each way is an axis, or the user is asked."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from ontogeny import InputError, open_images, track_cells, tracks_table
from ontogeny.calibration import Calibration
from ontogeny.io.file_names import SeveralSeries


def write(folder, names, **options):
    for value, name in enumerate(names):
        picture = np.full((12, 14), value, "u1")
        if name.endswith(".png"):
            Image.fromarray(picture).save(folder / name)
        else:
            tifffile.imwrite(folder / name, picture, **options)


@pytest.mark.parametrize(
    ("pattern", "values", "axis"),
    [
        ("img_{t:09d}_{v}_000.tif", ["BF", "GFP"], "C"),
        ("img_{t:09d}_BF_{v}.tif", ["000", "001"], "Z"),
        ("exp_t{t:02d}c{v}_ORG.tif", "12", "C"),
        ("exp_t{t:02d}z{v}_ORG.tif", "12", "Z"),
        ("C{v}-name{t}.tif", "12", "C"),
    ],
)
def test_channels_and_slices_do_not_become_frames(tmp_path, pattern, values, axis):
    write(tmp_path, [pattern.format(t=t, v=value) for t in range(3) for value in values])
    stack = open_images(tmp_path)
    assert (len(stack), stack.size(axis)) == (3, 2)
    assert stack.frame(2)[:, :, 0, 0].ravel().tolist() == [4, 5]


@pytest.mark.parametrize(
    ("first", "second", "are_masks"),
    [("f{:02d}.tif", "f{:02d}_cp_masks.png", True), ("emb{:02d}.tif", "ind{:02d}.tif", False)],
)
def test_two_series_in_one_folder(tmp_path, first, second, are_masks):
    write(tmp_path, [name.format(number) for name in (first, second) for number in range(4)])
    with pytest.raises(SeveralSeries, match="Give a pattern") as raised:
        open_images(tmp_path)
    assert [series.are_masks for series in raised.value.series] == [False, are_masks]
    assert [len(open_images(series.pattern)) for series in raised.value.series] == [4, 4]


def test_the_numbers_in_the_names_give_the_times(tmp_path):
    write(tmp_path, ["t1.tif", "t2.tif", "t10.tif"])
    assert Calibration.of(open_images(tmp_path)).time(np.arange(3)).tolist() == [0, 1, 9]


def test_imagej_frames_keep_their_interval(tmp_path):
    clock = {"finterval": 5, "tunit": "min"}
    write(tmp_path, [f"f{t}.tif" for t in range(3)], imagej=True, metadata=clock)
    calibration = Calibration.of(open_images(tmp_path))
    assert (calibration.interval, calibration.time_unit) == (5, "min")


def test_masks_as_palette_pictures(tmp_path):
    mask = np.zeros((40, 40), "u1")
    mask[5:15, 5:15] = 1
    mask[5:15, 15:25] = 2
    for t in range(3):
        picture = Image.fromarray(mask).convert("P")
        picture.putpalette([0, 0, 0, 255, 0, 0, 0, 0, 255])
        picture.save(tmp_path / f"m{t}.png")
    table = tracks_table(track_cells(masks=open_images(tmp_path)))
    assert table["label"].tolist() == [1, 2] * 3


def test_cellposes_pickle_is_not_loaded(tmp_path):
    np.save(tmp_path / "f0_seg.npy", {"masks": np.zeros((4, 4))})
    for path in (tmp_path, tmp_path / "f0_seg.npy"):
        with pytest.raises(InputError, match="Save the masks as PNG"):
            open_images(path)


def test_an_ome_set_of_several_files_opens_once(tmp_path):
    names = [f"a{z}.ome.tif" for z in range(3)]
    planes = "".join(
        f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="{name}">urn:uuid:{z}</UUID></TiffData>'
        for z, name in enumerate(names)
    )
    for z, name in enumerate(names):
        xml = (
            '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{z}"><Image ID="Image:0"><Pixels ID="Pixels:0" Type="uint8" '
            'DimensionOrder="XYZCT" SizeX="14" SizeY="12" SizeZ="3" SizeC="1" SizeT="1">'
            f'<Channel ID="Channel:0:0" SamplesPerPixel="1"/>{planes}</Pixels></Image></OME>'
        )
        tifffile.imwrite(
            tmp_path / name, np.full((12, 14), z, "u1"), description=xml, metadata=None
        )
    assert open_images(tmp_path).data[:][:, 0, 0].tolist() == [0, 1, 2]
