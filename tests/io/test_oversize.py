"""Small files that claim to be enormous are refused, in a process that has little memory."""

import io
import shutil
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr

FIXTURES = Path(__file__).parent.parent / "fixtures"
ENTITIES = (
    '<!DOCTYPE a [<!ENTITY e0 "ha">'
    + "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10))
    + "]>"
)
CAPPED = """
import resource, sys, pandas, psutil, ontogeny
import ontogeny.io.readers.ome_zarr, ontogeny.io.tracks
pandas.Series(["a"]).isin(["a"])  # pyarrow, if pandas has it, reserves addresses on first use
cap = psutil.Process().memory_info().vms + 2**28
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
try:
    bytearray(2**29)
    sys.exit("The cap does not hold.")
except MemoryError:
    pass
for path in sys.argv[1:]:
    try:
        are_tracks = "tracks" in path.rsplit("/")[-1]
        ontogeny.read_tracks(path) if are_tracks else ontogeny.open_images(path).frame(0)
        print("opened")
    except ontogeny.InputError as error:
        ran_out = "allocate" in str(error) or "MemoryError" in str(error)
        print("out of memory" if ran_out else "refused")
"""


def tiff(path):
    tifffile.imwrite(path, np.zeros((12, 14), "u2"), metadata=None, compression="zlib")
    content = path.read_bytes()
    for tag, size in ((256, 14), (257, 12)):
        content = content.replace(
            struct.pack("<HHII", tag, 4, 1, size), struct.pack("<HHII", tag, 4, 1, 10**6)
        )
    path.write_bytes(content)


def ome_tiff(path):
    description = f'<?xml version="1.0"?>{ENTITIES}<OME UUID="&e9;"><Image/></OME>'
    tifffile.imwrite(path, np.zeros((12, 14), "u2"), metadata=None, description=description)


def png(path):
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", 10**6, 10**6, 8, 0, 0, 0, 0),
        b"IDAT" + zlib.compress(b"0"),
        b"IEND",
    )
    framed = (
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def ome_zarr(path):
    group = zarr.open_group(path, mode="w", zarr_format=2)
    group.create_array("0", shape=(3, 10**6, 10**6), chunks=(1, 100, 100), dtype="u1")
    group.attrs["multiscales"] = [{"axes": list("tyx"), "datasets": [{"path": "0"}]}]


def project(path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**9,)}
    )
    with zipfile.ZipFile(shutil.copy(FIXTURES / "lineage-v1.ontogeny", path), "a") as archive:
        archive.writestr("more.npy", header.getvalue())


def trackmate(path):
    path.write_text(f"{ENTITIES}<TrackMate>&e9;</TrackMate>")


def table(path):
    path.write_text("t,y,x,track_id\n0,1,1,1\n2000000000,1,1,1\n")


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
def test_each_is_refused_under_a_memory_cap(tmp_path):
    makers = {"a.tif": tiff, "a.ome.tif": ome_tiff, "a.png": png, "a.zarr": ome_zarr}
    makers |= {"tracks.ontogeny": project, "tracks.xml": trackmate, "tracks.csv": table}
    for name, make in makers.items():
        make(tmp_path / name)
    printed = subprocess.check_output(
        [sys.executable, "-c", CAPPED, *(tmp_path / name for name in makers)], text=True
    )
    assert dict(zip(makers, printed.splitlines())) == dict.fromkeys(makers, "refused")
