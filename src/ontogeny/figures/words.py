"""A result in plain English: its methods, and what the user changed and checked."""

from collections import Counter
from collections.abc import Sequence

from ontogeny import __version__
from ontogeny.lineage.model import Lineage
from ontogeny.lineage.run import Kind
from ontogeny.ordering.result import Ordering

SOFTWARE = f"napari-ontogeny {__version__}"
DSILVA = "Dsilva et al. (2015, Development, doi:10.1242/dev.119396)"
JACHOWSKI = "Jachowski and Ranganath (Automatic construction of cell genealogical histories)"


def ordering_methods(ordering: Ordering, channels: Sequence[str] = ()) -> str:
    settings = ordering.settings
    table = ordering.table

    def named(numbers: Sequence[int] | None) -> str:
        names = [channels[one] if channels else f"channel {one}" for one in numbers or ()]
        return ", ".join(names) or "the channels shared with the timeline"

    sentences = [f"{len(ordering)} snapshots were analysed with {SOFTWARE}, after {DSILVA}."]
    if "cut_size" in table:
        sentences.append(f"They were cut from {table['source'].nunique()} images.")
    if settings.task != "order":
        mirrors = "allowed" if settings.mirror else "not allowed"
        sentences.append(
            f"They were registered by rotation on {named(settings.align_channels)}; mirror images "
            f"were {mirrors}."
        )
    if "fit" in table:
        sentences.append("Each was given the time of the timeline's frames that it resembled most.")
    elif settings.task != "register":
        sentences.append(
            f"They were ordered by their likeness in {named(settings.order_channels)}."
        )
        for cue, role in (("Size", settings.size), ("Brightness", settings.brightness)):
            sentences.append(f"{cue} was {'used' if role == 'signal' else 'ignored'}.")
    if "time" in table and (known := len(ordering.corrections.known_times)) > 1:
        sentences.append(f"Ranks were turned into times from {known} images of known time.")
    sentences.append(
        f"By hand, {table['excluded'].sum()} were excluded and {table['corrected'].sum()} "
        f"corrected; {table['outlier'].sum()} were left out of averages as outliers."
    )
    return " ".join(sentences)


def ordering_changes(ordering: Ordering) -> list[str]:
    """Every exclusion and correction, with the images' names."""
    corrections = ordering.corrections
    table = ordering.table
    lists = {
        "Excluded": corrections.excluded,
        "Outliers, left out of averages": table["name"][table["outlier"]].tolist(),
        "Turned or mirrored by hand": corrections.poses,
        "Moved by hand": dict(corrections.moves),
        "Outlined by hand": corrections.outlines,
        "Pinned": [f"{name} ({side})" for name, side in corrections.pins.items()],
        "Known times": [f"{name} ({time:g})" for name, time in corrections.known_times.items()],
    }
    lines = [f"{title}: {', '.join(names)}." for title, names in lists.items() if len(names)]
    if corrections.mirror_all:
        lines.append("The whole set was mirrored.")
    if corrections.turn_deg:
        lines.append(f"The whole set was turned by {corrections.turn_deg:.0f}°.")
    if corrections.reverse is not None:
        lines.append("The direction of time was set by hand.")
    return lines or ["Nothing was excluded or changed by hand."]


def lineage_methods(lineage: Lineage) -> str:
    first, last = lineage.frames
    calibration = lineage.calibration
    diameter = f"{lineage.diameter * calibration.spacing[2]:.3g} {calibration.unit}"
    is_paper = getattr(lineage.request, "method", "") == "paper"
    network = "a convolutional network" + " that was taught on these cells" * bool(lineage.model)
    finder = "a Hough transform" if is_paper else network
    found = {
        Kind.PIXELS: f"Cells were found by {finder}",
        Kind.MASKS: "Cells were taken from label masks",
        Kind.POINTS: "Cells were taken from a table of centres",
    }[lineage.run.kind]
    linker = "a model of motion and division fitted to this movie, solved by integer programming"
    linked = f"They were linked by {f'the method of {JACHOWSKI}' if is_paper else linker}."
    return (
        f"Frames {first} to {last} were analysed with {SOFTWARE}. {found}, with a typical diameter "
        f"of {diameter}. {linked if lineage.request else 'Their links were imported.'} "
        f"{len(lineage.history.done)} corrections or checks were made by hand."
    )


def lineage_changes(lineage: Lineage) -> list[str]:
    """The kinds of edit with their counts, and what was checked."""
    cells = lineage.cells[lineage.present]
    edits = Counter(change.title for change in lineage.history.done)
    lines = [f"{title}: {count}." for title, count in edits.most_common()]
    if clones := sorted(set(cells["lineage_id"][cells["checked"]].tolist())):
        lines.append(f"Clones checked: {', '.join(map(str, clones))}.")
    return lines
