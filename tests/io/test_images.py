import struct
import sys
from dataclasses import replace

import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

from ontogeny import InputError, Stack, open_images, open_positions, write_movie, write_stack

PIXELS = np.random.default_rng(0).integers(0, 4000, (3, 5, 2, 12, 14), dtype="u2")  # TZCYX


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"byteorder": ">"}])
def test_an_imagej_hyperstack(tmp_path, options):
    metadata = {"axes": "TZCYX", "unit": "nm", "spacing": 2000, "finterval": 30}
    tifffile.imwrite(
        tmp_path / "é 胚.TIF",
        PIXELS,
        imagej=True,
        resolution=(1 / 500, 1 / 500),
        metadata=metadata,
        **options,
    )
    stack = open_images(tmp_path / "é 胚.TIF")
    assert (stack.axes, stack.unit, stack.time_unit) == ("TZCYX", "µm", "s")
    assert stack.spacing == pytest.approx({"X": 0.5, "Y": 0.5, "Z": 2, "T": 30})
    assert np.array_equal(stack.frame(2), PIXELS[2].swapaxes(0, 1))


def test_what_we_write_comes_back(tmp_path):
    stack = Stack(
        PIXELS, "TZCYX", {"Z": 2, "Y": 0.5, "X": 0.5, "T": 3}, "µm", "min", channels=('a<&"é', "b")
    )
    write_stack(replace(stack, colors=("#ff8000", "blue")), tmp_path / "a.ome.tif")
    back = open_images(tmp_path / "a.ome.tif")
    assert (back.spacing, back.time_unit, back.channels) == (stack.spacing, "min", stack.channels)
    assert back.colors == ("#ff8000", "#0000ff")
    assert np.array_equal(back.frame(1), stack.frame(1))


def test_uneven_timestamps(tmp_path):
    metadata = {"axes": "TYX", "Plane": {"DeltaT": [5.0, 6.0, 20.0]}}
    tifffile.imwrite(
        tmp_path / "a.ome.tif", PIXELS[:, 0, 0], photometric="minisblack", metadata=metadata
    )
    assert open_images(tmp_path / "a.ome.tif").timestamps == (0, 1, 15)


def test_a_folder_in_natural_order_with_unequal_sizes(tmp_path):
    for number, size in ((10, 8), (2, 12), (1, 10)):
        Image.fromarray(np.full((size, 9), number, "u1")).save(tmp_path / f"t{number}.png")
    (tmp_path / "._t1.png").write_text("not an image")
    (tmp_path / "notes.txt").write_text("nor this")
    stack = open_images(tmp_path)
    assert stack.names == ("t1.png", "t2.png", "t10.png")
    assert np.array_equal(
        stack.data[:], np.broadcast_to(np.array([1, 2, 10])[:, None, None], (3, 12, 9))
    )
    assert "3 to 9" in stack.warnings[0]


def test_colour_images_and_a_folder_per_z_stack(tmp_path):
    for name, z in np.ndindex(2, 3):
        (tmp_path / f"embryo{name}").mkdir(exist_ok=True)
        Image.new("RGBA", (9, 8), (name, z, 7, 255)).save(tmp_path / f"embryo{name}" / f"z{z}.png")
    stack = open_images(tmp_path)
    assert (stack.axes, stack.channels) == ("NCZYX", ("red", "green", "blue"))
    assert stack.frame(1)[:, 2, 0, 0].tolist() == [1, 2, 7]


def test_pixel_sizes_and_channel_names_of_separate_files(tmp_path):
    for name, size, flip in (("a", 0.5, 1), ("b", 1.0, -1)):
        metadata = {
            "axes": "CYX",
            "PhysicalSizeX": size,
            "Channel": {"Name": ["DAPI", "GFP"][::flip]},
        }
        tifffile.imwrite(tmp_path / f"{name}.ome.tif", PIXELS[0, 0, ::flip], metadata=metadata)
    stack = open_images(tmp_path)
    assert stack.pixel_sizes == (0.5, 1)
    assert np.array_equal(stack.frame(0), stack.frame(1))


def test_positions_as_snapshots_or_as_movies(tmp_path):
    for name, axes in (("fixed", "CYX"), ("live", "TYX")):
        with tifffile.TiffWriter(tmp_path / f"{name}.ome.tif") as file:
            for position in PIXELS[:, 0]:
                file.write(position, metadata={"axes": axes})
    assert open_images(tmp_path / "fixed.ome.tif").axes == "NCYX"
    assert np.array_equal(open_images(tmp_path / "live.ome.tif", position=2).data[:], PIXELS[2, 0])
    with pytest.raises(InputError, match="3 positions"):
        open_images(tmp_path / "live.ome.tif")


def test_ome_zarr(tmp_path):
    group = zarr.open_group(tmp_path / "a.zarr", mode="w")
    group.create_array("0", data=PIXELS.swapaxes(1, 2)[:, :1])
    axes = [
        {"name": "t", "unit": "minute"},
        {"name": "c"},
        *({"name": a, "unit": "nanometer"} for a in "zyx"),
    ]
    level = {
        "path": "0",
        "coordinateTransformations": [{"type": "scale", "scale": [4, 1, 2000, 500, 500]}],
    }
    group.attrs["ome"] = {"multiscales": [{"axes": axes, "datasets": [level]}]}
    stack = open_images(tmp_path / "a.zarr")
    assert (stack.axes, stack.time_unit, stack.spacing) == (
        "TZYX",
        "min",
        {"T": 4, "Z": 2, "Y": 0.5, "X": 0.5},
    )
    assert np.array_equal(stack.frame(1)[0], PIXELS[1, :, 0])


def test_video_frames_in_any_order(tmp_path):
    pytest.importorskip("av")
    write_movie((np.full((32, 48, 3), 8 * t, "u1") for t in range(30)), tmp_path / "a.mp4")
    stack = open_images(tmp_path / "a.mp4")
    assert len(stack) == 30
    assert [stack.frame(t).mean() for t in (25, 3, 14)] == pytest.approx([200, 24, 112], abs=4)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "nd2", None)
    monkeypatch.delitem(sys.modules, "ontogeny.io.readers.nikon", raising=False)
    (tmp_path / "a.nd2").touch()
    with pytest.raises(InputError, match=r"napari-ontogeny\[nd2\]"):
        open_images(tmp_path / "a.nd2")


@pytest.mark.parametrize(
    "options", [{}, {"imagej": True}, {"ome": True}, {"compression": "zlib", "metadata": None}]
)
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.9])
def test_a_cut_file_is_never_read_short(tmp_path, options, share):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, np.tile(PIXELS.reshape(30, 12, 14), (1, 5, 5)), **options)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=r"a\.tif"):
        open_images(path).data[:]


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}])
def test_a_header_that_claims_an_enormous_size(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", PIXELS[0, 0, 0], metadata=None, **options)
    content = (tmp_path / "a.tif").read_bytes()
    for tag, size in ((256, 14), (257, 12)):
        content = content.replace(
            struct.pack("<HHII", tag, 4, 1, size), struct.pack("<HHII", tag, 4, 1, 10**6)
        )
    (tmp_path / "a.tif").write_bytes(content)
    with pytest.raises(InputError):
        open_images(tmp_path / "a.tif")


def test_tiffs_of_other_tools(data):
    for name in ("ome.tiff", "xyt_calibrated_16bit__golgi_bfa_sum_projection.tif"):
        stack = open_images(data / "formats" / name)
        with tifffile.TiffFile(data / "formats" / name) as file:
            assert stack.axes == file.series[0].axes
            assert np.array_equal(stack.data[:], file.asarray())
    assert stack.spacing == pytest.approx({"X": 1 / 2.845474, "Y": 1 / 2.845474, "T": 59.86})


def test_a_real_ome_zarr(data):
    stack = open_images(data / "formats" / "image-04.zarr")
    assert (stack.axes, stack.unit) == ("ZYX", "µm")
    assert np.array_equal(
        stack.frame(0)[0], zarr.open(data / "formats" / "image-04.zarr" / "0", mode="r")[:]
    )


def test_a_real_nd2(data):
    stack = (
        open_images(data / "formats" / "cluster.nd2")
        if (nd2 := pytest.importorskip("nd2"))
        else None
    )
    with nd2.ND2File(data / "formats" / "cluster.nd2") as file:
        assert stack.axes == "".join(file.sizes)
        assert [stack.spacing[axis] for axis in "XYZ"] == list(file.voxel_size())
        assert np.array_equal(stack.data[:], file.asarray())


def test_a_real_lif(data):
    with pytest.importorskip("liffile").LifFile(data / "formats" / "xz-example.lif") as file:
        for stack, image in zip(
            open_positions(data / "formats" / "xz-example.lif"), file.images, strict=True
        ):
            assert stack.axes == "".join(image.dims)
            assert stack.spacing["X"] == pytest.approx(np.diff(image.coords["X"])[0] * 1e6)
            assert np.array_equal(stack.data[:], image.asarray())


def test_a_real_czi(data):
    czi, path = pytest.importorskip("pylibCZIrw.czi"), data / "formats" / "xyz__multiple_images.czi"
    stack = open_images(path)
    assert (stack.axes, stack.spacing["Z"]) == ("NZYX", pytest.approx(0.3))
    with czi.open_czi(str(path)) as file:
        assert np.array_equal(stack.frame(1)[0, 1], file.read(plane={"Z": 1}, scene=1)[..., 0])


def test_a_file_per_channel_and_slice(tmp_path):
    for t, z, c in np.ndindex(PIXELS.shape[:3]):
        tifffile.imwrite(tmp_path / f"pos_t{t}_z{z}_ch0{c}.tif", PIXELS[t, z, c])
    assert np.array_equal(open_images(tmp_path).data[:], PIXELS.swapaxes(1, 2))
