"""Video files. Their frame rate is that of playback, so it is not taken for the experiment's."""

from pathlib import Path

import av
import numpy as np

from ontogeny.errors import InputError
from ontogeny.io.readers.layout import labelled_stack
from ontogeny.stack import LazyFrames, Stack


def read(file: Path) -> list[Stack]:
    with file.open("rb") as handle, av.open(handle) as container:
        stream = container.streams.video[0]
        stamps = sorted(packet.pts for packet in container.demux(stream) if packet.size)
        shape = (len(stamps), stream.height, stream.width, 3)

    def frame(index: int) -> np.ndarray:
        with file.open("rb") as handle, av.open(handle) as container:
            container.seek(stamps[index], stream=container.streams.video[0])
            for picture in container.decode(video=0):
                if picture.pts >= stamps[index]:
                    return np.asarray(picture.to_ndarray(format="rgb24"))
        raise InputError(f"Frame {index} is missing from the video.")

    return [labelled_stack(LazyFrames(frame, shape, np.uint8), "TYXS")]
