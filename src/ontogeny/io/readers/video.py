"""Video files. Their frame rate is that of playback, so it is not taken for the experiment's."""

import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np

from ontogeny.errors import InputError
from ontogeny.io.readers.layout import labelled_stack
from ontogeny.stack import LazyFrames, Stack

KEPT_FRAMES = 12  # threads ask for frames slightly out of turn


def read(file: Path) -> list[Stack]:
    with file.open("rb") as handle, av.open(handle) as container:
        stream = container.streams.video[0]
        packets = [packet for packet in container.demux(stream) if _holds_a_frame(packet)]
        keyframes = [number for number, packet in enumerate(packets) if packet.is_keyframe]
        shape = (len(packets), stream.height, stream.width, 3)
    return [labelled_stack(LazyFrames(_Decoder(file, keyframes).frame, shape, np.uint8), "TYXS")]


def _holds_a_frame(packet: Any) -> bool:
    return bool(packet.size) and not packet.is_discard


class _Decoder:
    """Counts frames as they are decoded, since AVI has no times for frames stored out of order."""

    def __init__(self, file: Path, keyframes: list[int]) -> None:
        self._file = file
        self._keyframes = keyframes
        self._lock = threading.Lock()
        self._recent: dict[int, Any] = {}
        self._pictures: Iterator[tuple[int, Any]] = iter(())
        self._last = -1  # the number of the frame that was decoded last

    def frame(self, index: int) -> np.ndarray:
        with self._lock:
            if index not in self._recent:
                self._decode_up_to(index)
            return np.asarray(self._recent[index].to_ndarray(format="rgb24"))

    def _decode_up_to(self, index: int) -> None:
        # Frames just after a keyframe may refer back past it, so start from the one before.
        start = [0, 0, *(number for number in self._keyframes if number <= index)][-2]
        if not start <= self._last < index:
            self._pictures = self._decode_from(start)
        for self._last, picture in self._pictures:  # noqa: B020
            self._recent[self._last] = picture
            if len(self._recent) > KEPT_FRAMES:
                del self._recent[next(iter(self._recent))]
            if self._last == index:
                return
        raise InputError(f"Frame {index} is missing from the video.")

    def _decode_from(self, start: int) -> Iterator[tuple[int, Any]]:
        """Numbered frames, from the keyframe that is packet number `start`."""
        with self._file.open("rb") as handle, av.open(handle) as container:
            stream = container.streams.video[0]
            packets = container.demux(stream)
            skipped = 0
            while skipped < start:
                skipped += _holds_a_frame(next(packets))
            # Pictures that refer to skipped packets are still put out, and so still counted.
            stream.codec_context.options = {"flags2": "+showall"}
            pictures = (picture for packet in packets for picture in packet.decode())
            yield from enumerate(pictures, start)
