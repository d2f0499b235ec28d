"""PNG, JPEG and BMP. Transparency is no channel."""

from pathlib import Path

import numpy as np
from PIL import Image

from ontogeny.io.readers.layout import labelled_stack, lazy_whole
from ontogeny.stack import Stack

GREY = {"1": "L", "L": "L", "LA": "L", "I": "I", "I;16": "I;16", "F": "F"}
DEEP = {"RGB;16B": 3, "RGBA;16B": 3, "LA;16B": 1}  # channels of the PNGs that Pillow cuts to 8 bits


def read(file: Path, palette_indices: bool = False) -> list[Stack]:
    with Image.open(file) as image:
        width, height = image.size
        deep_channels = DEEP.get(str(image.tile[0][3]), 0) if image.format == "PNG" else 0
        mode = "P" if palette_indices and image.mode == "P" else GREY.get(image.mode, "RGB")

    def pixels() -> np.ndarray:
        if deep_channels:
            import imagecodecs

            return imagecodecs.png_decode(file.read_bytes())[..., :deep_channels]
        with Image.open(file) as image:
            return np.asarray(image.convert(mode))

    dtype = np.uint16 if deep_channels else np.asarray(Image.new(mode, (1, 1))).dtype
    if mode == "RGB" and deep_channels != 1:
        return [labelled_stack(lazy_whole(pixels, (height, width, 3), dtype), "YXS")]
    return [labelled_stack(lazy_whole(pixels, (height, width), dtype), "YX")]
