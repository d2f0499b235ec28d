"""PNG, JPEG and BMP."""

from pathlib import Path

import numpy as np
from PIL import Image

from ontogeny.io.readers.layout import labelled_stack, lazy_whole
from ontogeny.stack import Stack

GREY = {"1": "L", "L": "L", "LA": "L", "I": "I", "I;16": "I;16", "F": "F"}


def read(file: Path) -> list[Stack]:
    with Image.open(file) as image:
        mode, (width, height) = GREY.get(image.mode, "RGB"), image.size  # transparency is no channel
    sample = np.asarray(Image.new(mode, (1, 1)))

    def pixels() -> np.ndarray:
        with Image.open(file) as image:
            return np.asarray(image.convert(mode))

    return [labelled_stack(lazy_whole(pixels, (height, width, *sample.shape[2:]), sample.dtype), "YXS"[: sample.ndim])]
