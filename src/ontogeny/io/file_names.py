"""What the names of a folder's files say: time, slice and channel, and which make one series."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ontogeny.errors import InputError
from ontogeny.io.files import literal

MOST_CHANNELS = 8
STAINS = (
    "bf|brightfield|dic|phase|ph|trans|tl|dapi|hoechst|e?gfp|rfp|e?yfp|e?cfp|bfp|mcherry|cherry|"
    "tdtomato|venus|fitc|tritc|txred|cy[357]|red|green|blue"
)
# The part of a name that gives each axis, with the separator before it. The first that every name
# has is used. A letter counts after a digit too, as in t01c1.
START = r"(?:^|[_\-. ]|(?<=\d))"
FIELDS = {
    "C": (
        r"(?<=^img_\d{9})_(?P<value>.+)(?=_\d{3}$)",  # Micro-Manager 1
        r"(?-i:^C)(?P<value>\d)-",  # ImageJ's Split Channels
        r"(?:[_\-. ]|(?<=\d)|^(?=ch))(?:c|ch|channel)[_=]?(?P<value>\d+)",
        r"_w\d(?P<value>[a-z][^_]*)",  # MetaMorph
        START + rf"(?P<value>{STAINS})(?![a-z])",
    ),
    "Z": (
        r"(?:(?<=^img_\d{9})|(?<=^img_\d{9}_))_?(?P<value>\d{3})$",  # Micro-Manager 1
        START + r"(?:z|slice|plane)[_=]?(?P<value>\d+)",
    ),
    "T": (
        r"^img_(?P<value>\d{9})",  # Micro-Manager 1
        START + r"(?:t|tp|time|timepoint|frame)[_=]?(?P<value>\d+)",
    ),
}
LAST_WORD = re.compile(r"[_\-. ](?P<value>[^\W\d_][^\W_]*)$")
MASKS = re.compile(r"mask|label|(?<![a-z])seg(?![a-z])|segment", re.IGNORECASE)
SPECIMENS = re.compile(r"(?<![a-z])(emb|embryo|slide|sample|specimen|section)s?[_\- ]?\d", re.I)


class Part(NamedTuple):
    """One file, or one position in it, as a piece of an image."""

    name: str  # without its channel and slice, so the image's own
    channel: str = ""
    slice: str = ""


class Series(NamedTuple):
    """Files that make one stack."""

    pattern: Path
    files: int
    are_masks: bool
    is_timed: bool

    def __str__(self) -> str:
        return f"{self.pattern.name} ({self.files} {'masks' if self.are_masks else 'files'})"


class SeveralSeries(InputError):
    """A folder holds more than one series of images, so the user must choose."""

    def __init__(self, folder: Path, series: list[Series]) -> None:
        images = next((one for one in series if not one.are_masks), series[0])
        advice = f'Give a pattern in quotes, such as "{images.pattern}"'
        masks = next((one for one in series if one.are_masks and one is not images), None)
        if masks is None:
            advice += f', or "{folder / "*"}" for all of them as one set'
        else:
            advice += f', and the masks as --masks "{masks.pattern}"'
        listed = ", ".join(map(str, series[:6])) + (", …" if len(series) > 6 else "")
        super().__init__(f"{folder.name} holds {len(series)} series of images: {listed}. {advice}.")
        self.series = series


def take_field(stems: Sequence[str], axis: str) -> tuple[list[str], list[str]]:
    """Each name's value along an axis, and the names without it.

    No values if some name has none.
    """
    for expression in FIELDS[axis]:
        found = [re.search(expression, stem, re.IGNORECASE) for stem in stems]
        matches = [match for match in found if match]
        if len(matches) == len(stems):
            rest = [m.string[: m.start()] + m.string[m.end() :] for m in matches]
            return [match["value"] for match in matches], rest
    return [], list(stems)


def parts_of(stems: Sequence[str]) -> list[Part]:
    """Which image each name is of, and which channel and slice of it."""
    names = list(stems)
    channels = slices = [""] * len(stems)
    values, rest = take_field(stems, "C")
    if not values:
        values, rest = _last_words_if_stains(stems)
    if _is_an_axis(values, rest) and len(set(values)) <= MOST_CHANNELS:
        channels = values
        names = rest
    # Micro-Manager's slice follows its channel, which stays in the names if there is only one.
    values, shorter = take_field(rest if stems[0].startswith("img_") else names, "Z")
    if _is_an_axis(values, shorter) and len(set(shorter)) > 1:
        slices = values
        names = shorter
    return [Part(*part) for part in zip(names, channels, slices)]


def _last_words_if_stains(stems: Sequence[str]) -> tuple[list[str], list[str]]:
    """Beside e1_DAPI, e1_Twist is a channel too, though no list of stains has it."""
    words = [match for stem in stems if (match := LAST_WORD.search(stem))]
    has_a_stain = any(re.fullmatch(STAINS, word["value"], re.IGNORECASE) for word in words)
    if len(words) < len(stems) or not has_a_stain or any(map(MASKS.search, stems)):
        return [], list(stems)
    return [word["value"] for word in words], [word.string[: word.start()] for word in words]


def _is_an_axis(values: list[str], rest: list[str]) -> bool:
    """A field is an axis if it tells apart files whose names are otherwise the same."""
    return len(set(values)) > 1 and len(set(rest)) < len(set(zip(values, rest)))


def are_timed(stems: Sequence[str]) -> bool:
    """Whether the names say outright that they are time points, as t01 does."""
    return len(set(take_field(stems, "T")[0])) > 1


def find_series(files: Sequence[Path]) -> list[Series]:
    """The series that a folder mixes, such as frames beside their masks.

    Empty if it is just one.
    """
    names = [part.name for part in parts_of([file.stem for file in files])]
    keys = _series_keys(names, [file.suffix.lower() for file in files])
    groups: dict[object, list[int]] = {}
    for index, key in enumerate(keys):
        groups.setdefault(key, []).append(index)
    if len(groups) < 2:
        return []
    series = []
    for members in groups.values():
        own = [files[index] for index in members]
        pattern = own[0].with_name(_pattern(own, files))
        timed = are_timed([names[index] for index in members])
        series.append(Series(pattern, len(own), bool(MASKS.search(own[0].stem)), timed))
    return sorted(series, key=lambda one: (one.are_masks, -one.files))


def _series_keys(names: list[str], suffixes: list[str]) -> list[object]:
    """A key for each file's series. Names that follow no scheme, as snapshots' may, share one."""
    one_series: list[object] = [None] * len(names)
    words = [(re.sub(r"\d+", "#", name.lower()), suffix) for name, suffix in zip(names, suffixes)]
    numbers = [tuple(map(int, re.findall(r"\d+", name))) for name in names]
    images = set(zip(words, numbers))
    if len(set(words)) > 1:
        commonest = max(set(words), key=words.count)
        others = [word for word, _ in images if word != commonest]
        repeats = len({number for _, number in images}) < len(images) - 1
        mostly_one = len(others) <= len(images) / 4
        strays = mostly_one and not any("#" in word for word, _ in others)
        timed = are_timed([name for name, word in zip(names, words) if word == commonest])
        masks = len({bool(MASKS.search(name)) for name in names}) > 1
        schemes = len(set(words)) <= len(images) / 2
        return list(words) if (repeats and schemes) or strays or timed or masks else one_series

    # The words are the same, so a series would be told by a number other than its counter.
    varying = [at for at, column in enumerate(zip(*numbers)) if len(set(column)) > 1]
    times, untimed = take_field(names, "T")
    if len(set(times)) > 1:
        return list(untimed) if len(set(times)) < len(images) else one_series
    if len(varying) < 2 or SPECIMENS.search(names[0]):
        return one_series
    counter = max(reversed(varying), key=lambda at: len({number[at] for number in numbers}))
    keys = [number[:counter] + number[counter + 1 :] for number in numbers]
    grid = len(set(keys)) * len({number[counter] for number in numbers})
    return list(keys) if grid < 2 * len(images) else one_series


def _pattern(own: Sequence[Path], files: Sequence[Path]) -> str:
    """The simplest pattern that matches these files and none of the others."""
    split = [re.findall(r"\d+|[^\W\d_]+|.", file.name) for file in own]
    if len({len(fields) for fields in split}) > 1:
        return "*" + own[0].suffix
    columns = [sorted(set(column)) for column in zip(*split)]

    def wildcard(values: list[str], strictness: int) -> str:
        if len(values) == 1:
            return literal(values[0])
        if strictness == 1 and len({len(value) for value in values}) == 1:
            return "?" * len(values[0])
        return "*[0-9]" if strictness and values[0].isdigit() else "*"

    for strictness in range(3):
        pattern = re.sub(r"\*+", "*", "".join(wildcard(values, strictness) for values in columns))
        if sum(file.match(pattern) for file in files) == len(own):
            break
    return pattern


def frame_numbers(stems: Sequence[str]) -> np.ndarray:
    """The number in each name that counts the frames. Empty unless the names are such a series."""
    values = take_field(stems, "T")[0]
    is_explicit = len(set(values)) == len(stems)
    if not is_explicit:
        fields = [re.findall(r"\d+", stem) for stem in stems]
        varying = [column for column in zip(*fields) if len(set(column)) > 1]
        if len({re.sub(r"\d+", "#", stem) for stem in stems}) > 1 or len(varying) != 1:
            return np.empty(0, int)
        values = list(varying[0])
    numbers = np.array([int(value[-18:]) for value in values])
    steps = np.diff(numbers)
    if not len(steps) or steps.min() < 1:
        return np.empty(0, int)
    # A time of day, such as 1155 and then 1200, starts far from zero and does not count by one.
    counts_frames = steps.min() == 1 or numbers[0] <= steps.min()
    return numbers if is_explicit or counts_frames else np.empty(0, int)
