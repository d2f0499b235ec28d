"""Open one image file with the reader for its format."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from ontogeny.errors import InputError
from ontogeny.io.files import reading
from ontogeny.stack import LazyFrames, Stack

# suffix: (module in readers/, the extra that it needs)
READERS = {
    **dict.fromkeys([".tif", ".tiff", ".lsm", ".stk", ".btf"], ("tiff", "")),
    **dict.fromkeys([".png", ".jpg", ".jpeg", ".bmp"], ("picture", "")),
    **dict.fromkeys([".mp4", ".avi", ".mov", ".mkv"], ("video", "video")),
    ".zarr": ("ome_zarr", ""),
    ".nd2": ("nikon", "nd2"),
    ".czi": ("zeiss", "czi"),
    ".lif": ("leica", "lif"),
}
ZARR_MARKERS = (".zattrs", ".zgroup", ".zarray", "zarr.json")
PICKLED_MASKS = (
    "Cellpose's _seg.npy is a pickle, which is not safe to open. Save the masks as PNG: in "
    "Cellpose, File > Save masks as PNG/tif, or --save_png on its command line."
)


def is_zarr(path: Path) -> bool:
    return any((path / marker).exists() for marker in ZARR_MARKERS)


def is_image(path: Path) -> bool:
    return path.suffix.lower() in READERS


def read_file(file: Path, palette_indices: bool = False) -> list[Stack]:
    """One stack for each stage position, scene or series."""
    with reading(file):
        reader = _reader(file)
        if palette_indices and reader.__name__.endswith("picture"):
            stacks: list[Stack] = reader.read(file, palette_indices=True)
        else:
            stacks = reader.read(file)
        if not stacks:
            raise InputError("It holds no images.")
    return [replace(stack, data=_guarded(stack.data, file)) for stack in stacks]


def companions_of(file: Path) -> set[Path]:
    """The files that are opened along with this one, as those of an OME-TIFF set are."""
    if not file.name.lower().endswith((".ome.tif", ".ome.tiff")):
        return set()
    with reading(file):
        return set(_reader(file).companions(file))


def _reader(file: Path) -> ModuleType:
    suffix = ".zarr" if file.is_dir() else file.suffix.lower()
    if file.name.endswith("_seg.npy"):
        raise InputError(PICKLED_MASKS)
    if suffix not in READERS:
        raise InputError(
            f"This is not an image format that can be opened: {', '.join(READERS)}, or a folder."
        )
    module, extra = READERS[suffix]
    try:
        return import_module(f"ontogeny.io.readers.{module}")
    except ModuleNotFoundError as missing:
        raise InputError(
            f'Reading {suffix} needs {missing.name}: install the extra "napari-ontogeny[{extra}]".'
        ) from None


def _guarded(data: LazyFrames, file: Path) -> LazyFrames:
    """Damage may show only when a frame is read."""

    def read(index: int) -> np.ndarray:
        with reading(file):
            return data.read(index)

    return type(data)(read, data.shape, data.dtype)
