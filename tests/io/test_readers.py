"""Each reader follows its format, on files that the format's own library wrote where it can."""

import json
import struct

import imagecodecs
import numpy as np
import pytest
import tifffile
import zarr

from ontogeny import open_images, open_positions, write_stack
from ontogeny.calibration import Calibration

MOVIE = np.random.default_rng(0).integers(1, 255, (5, 16, 20), "u1")


@pytest.mark.parametrize("name", ["a.avi", "a.mp4"])
def test_a_video_with_b_frames_in_any_order(tmp_path, name):
    av = pytest.importorskip("av")
    with av.open(str(tmp_path / name), "w") as container:
        stream = container.add_stream("libx264", 10, {"g": "12"}, width=64, height=48)
        for t in range(50):
            picture = np.zeros((48, 64, 3), "u1")
            picture[10:20, t : t + 10] = 255
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())
    movie = open_images(tmp_path / name)
    order = [*range(50), *np.random.default_rng(0).permutation(50).tolist()]
    assert [int((movie.frame(t)[0, 0, 15] > 128).argmax()) for t in order] == order


def write_micro_manager(path, planes, frames):
    """`planes` maps (frame, position) to pixels. The layout is Micro-Manager's own."""
    summary = {"MicroManagerVersion": "2.0", "Frames": frames, "Positions": 2, "Channels": 1}
    summary |= {
        "Slices": 1,
        "Width": 20,
        "Height": 16,
        "Interval_ms": 300_000,
        "PixelType": "GRAY8",
    }
    text = json.dumps(summary | {"TimeFirst": False, "SlicesFirst": True}).encode().ljust(400)
    index_at = 40 + len(text)
    start = index_at + 8 + 20 * len(planes)
    index, pages = b"", b""
    for number, ((t, position), pixels) in enumerate(planes.items()):
        at = start + len(pages)
        record = {"PixelSizeUm": 0.65, "PositionName": f"Pos{position}", "ElapsedTime-ms": 3e5 * t}
        note = json.dumps(record).encode().ljust(200)
        data_at = at + 2 + 13 * 12 + 4
        tags = [(256, 4, 1, 20), (257, 4, 1, 16), (258, 3, 1, 8), (259, 3, 1, 1), (262, 3, 1, 1)]
        tags += [(273, 4, 1, data_at), (278, 4, 1, 16), (279, 4, 1, 320)]
        tags += [(280, 3, 1, 0), (281, 3, 1, 255), (284, 3, 1, 1), (296, 3, 1, 1)]
        tags += [(51123, 2, 200, data_at + 320)]
        following = data_at + 520 if number + 1 < len(planes) else 0
        pages += struct.pack("<H", 13) + b"".join(struct.pack("<HHII", *tag) for tag in tags)
        pages += struct.pack("<I", following) + pixels.tobytes() + note
        index += struct.pack("<5I", 0, 0, t, position, at)
    offsets = (start, 54773648, index_at, 483765892, 0, 99384722, 0, 2355492, len(text))
    header = (
        b"II*\0" + struct.pack("<9I", *offsets) + text + struct.pack("<2I", 3453623, len(planes))
    )
    path.write_bytes(header + index + pages)


@pytest.mark.parametrize("planned", [5, 9])
def test_micro_managers_positions_and_an_early_stop(tmp_path, planned):
    planes = {(t, position): MOVIE[t] - position for t in range(5) for position in range(2)}
    write_micro_manager(tmp_path / "a_MMStack.ome.tif", planes, planned)
    _, second = open_positions(tmp_path / "a_MMStack.ome.tif")
    assert np.array_equal(second.data[:], MOVIE - 1)
    assert (second.axes, second.spacing["X"], second.spacing["T"]) == ("TYX", 0.65, 300)
    assert bool(second.warnings) == (planned == 9)


@pytest.mark.parametrize(
    ("metadata", "seconds"),
    [
        ({"Plane": {"DeltaT": [0, 300, 600, 900, 1200]}}, 300),
        ({"Plane": {"DeltaT": [0, 5, 10, 15, 20], "DeltaTUnit": ["min"] * 5}}, 300),
        ({"TimeIncrement": 5, "TimeIncrementUnit": "min"}, 300),
        (
            {
                "TimeIncrement": 5,
                "TimeIncrementUnit": "min",
                "Plane": {"DeltaT": range(0, 1500, 300)},
            },
            300,
        ),
    ],
)
def test_the_interval_of_an_ome_tiff_survives_an_export(tmp_path, metadata, seconds):
    metadata = json.loads(json.dumps(metadata, default=list))
    tifffile.imwrite(tmp_path / "a.ome.tif", MOVIE, metadata={"axes": "TYX"} | metadata)
    write_stack(open_images(tmp_path / "a.ome.tif"), tmp_path / "b.ome.tif")
    for name in "ab":
        clock = Calibration.of(open_images(tmp_path / f"{name}.ome.tif"))
        per_unit = {"s": 1, "min": 60}[clock.time_unit]
        assert clock.interval * per_unit == clock.time(np.array(1)) * per_unit == seconds


@pytest.mark.parametrize(("unit", "expected"), [("Å", (0.5, "µm")), ("pixel", (5000, "pixel"))])
def test_ome_lengths(tmp_path, unit, expected):
    sizes = {f"PhysicalSize{a}{u}": unit if u else 5000 for a in "XY" for u in ("", "Unit")}
    tifffile.imwrite(tmp_path / "a.ome.tif", MOVIE, metadata={"axes": "TYX"} | sizes)
    stack = open_images(tmp_path / "a.ome.tif")
    assert (stack.spacing["X"], stack.unit) == expected


def test_imagej_with_another_unit_for_z(tmp_path):
    metadata = {"axes": "ZYX", "unit": "um", "zunit": "nm", "spacing": 500}
    tifffile.imwrite(tmp_path / "a.tif", MOVIE, imagej=True, resolution=(4, 4), metadata=metadata)
    assert open_images(tmp_path / "a.tif").spacing == {"X": 0.25, "Y": 0.25, "Z": 0.5}


def test_ngff_with_its_own_axis_names_and_a_unit_for_each(tmp_path):
    group = zarr.create_group(tmp_path / "a.zarr", zarr_format=2)
    group.create_array("0", data=MOVIE)
    units = {"depth": "nanometer", "row": "micrometer", "column": "micrometer"}
    axes = [{"name": name, "type": "space", "unit": unit} for name, unit in units.items()]
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [500, 2, 2]}]}
    group.attrs["multiscales"] = [{"version": "0.4", "axes": axes, "datasets": [level]}]
    stack = open_images(tmp_path / "a.zarr")
    assert (stack.axes, stack.spacing) == ("ZYX", {"Z": 0.5, "Y": 2, "X": 2})


@pytest.mark.parametrize("name", ["a.zarr", "a.tif"])
@pytest.mark.parametrize("pixels", [MOVIE, MOVIE[..., None]])
def test_plain_arrays(tmp_path, name, pixels):
    if name.endswith("zarr"):
        zarr.create_array(tmp_path / name, data=pixels)
    else:
        tifffile.imwrite(tmp_path / name, pixels)
    stack = open_images(tmp_path / name)
    assert (len(stack), stack.guessed) == (5, False)
    assert np.array_equal(stack.frame(3)[0, 0], MOVIE[3])


def test_a_thumbnail_is_no_snapshot_and_alpha_no_channel(tmp_path):
    rgba = np.random.default_rng(0).integers(0, 255, (64, 64, 4), "u1")
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(rgba, photometric="rgb", extrasamples=["unassalpha"], metadata=None)
        tiff.write(rgba[::8, ::8, :3], subfiletype=1, metadata=None)
    (stack,) = open_positions(tmp_path / "a.tif")
    assert np.array_equal(stack.frame(0)[:, 0], np.moveaxis(rgba, -1, 0)[:3])


def test_a_16_bit_colour_png(tmp_path):
    rgb = np.random.default_rng(0).integers(0, 60_000, (16, 20, 3), "u2")
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(rgb))
    assert np.array_equal(open_images(tmp_path / "a.png").frame(0)[:, 0], np.moveaxis(rgb, -1, 0))


def test_a_czi_with_two_depths_and_no_calibration(tmp_path):
    czi = pytest.importorskip("pylibCZIrw.czi")
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        for t in range(3):
            file.write(MOVIE[t][..., None], plane={"T": t, "C": 0})
            file.write(np.full((16, 20, 1), 3000, "u2"), plane={"T": t, "C": 1})
    stack = open_images(tmp_path / "a.czi")
    assert stack.frame(1)[:, 0, 0, 0].tolist() == [MOVIE[1, 0, 0], 3000]
    assert stack.unit == "pixel"


def test_a_czi_whose_clock_is_a_list_of_offsets(tmp_path):
    czi = pytest.importorskip("pylibCZIrw.czi")
    path = tmp_path / "a.czi"
    with czi.create_czi(str(path)) as file:
        for t in range(3):
            file.write(MOVIE[t][..., None], plane={"T": t})
        file.write_metadata(document_name="#" * 300)
    # The library writes no clock, so one takes the place of the long name.
    before, after = path.read_bytes().split(b"#" * 300, 1)
    clock = b"<T><Positions><List><Offsets>0 300 610</Offsets></List></Positions></T>"
    whole = before + b"#" * (300 - len(clock)) + after
    path.write_bytes(whole.replace(b"<Dimensions>", b"<Dimensions>" + clock))
    stack = open_images(path)
    assert (stack.timestamps, stack.time_unit) == ((0, 300, 610), "s")
