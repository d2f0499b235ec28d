"""Parse the command line.

Heavy modules load only once a command runs, so that --help is instant.
"""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from ontogeny import __version__
from ontogeny.errors import OUT_OF_MEMORY, InputError
from ontogeny.ordering.settings import OrderSettings
from ontogeny.settings import Settings
from ontogeny.tracking.settings import TrackSettings

MODEL = "A model from `ontogeny learn`, or from the dock."


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "ontogeny",
        description=(
            "Order snapshots and build lineages. With no command, open napari with the docks."
        ),
    )
    parser.add_argument("--version", action="version", version=f"napari-ontogeny {__version__}")
    parser.set_defaults(run="window.open_window")
    commands = parser.add_subparsers(metavar="COMMAND")

    def command(name: str, run: str, help: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=help, description=help)
        added.set_defaults(run=run)
        added.add_argument("--overwrite", action="store_true", help="Replace earlier output.")
        added.add_argument("-q", "--quiet", action="store_true", help="Show no progress bars.")
        return added

    demo = command(
        "demo",
        "window.demo",
        "Run both jobs on the sample data: in napari, or to files with no screen.",
    )
    demo.add_argument("-o", "--out", type=Path, help="Write files here, and open no window.")

    order = command(
        "order", "jobs.order", "Register snapshots and put them in developmental order."
    )
    order.add_argument("input", type=Path, help="A stack, a folder of images, or a pattern.")
    order.add_argument(
        "--known-times", type=Path, metavar="CSV", help="Columns: time, and name or index."
    )
    order.add_argument("--sheet", type=Path, metavar="CSV", help="A sample sheet, joined by name.")
    order.add_argument(
        "--onto",
        type=Path,
        metavar="TIMELINE",
        help="An earlier OUT, or a live movie, to place them on.",
    )
    order.add_argument("--channel-names", metavar="A,B", help="Such as DAPI,dpERK,Twist.")
    _add_job_options(order, OrderSettings)

    track = command("track", "jobs.track", "Find cells and link them through divisions.")
    track.add_argument(
        "input",
        type=Path,
        nargs="?",
        metavar="movie",
        help="A time-lapse, a folder of frames, or a pattern.",
    )
    given = track.add_mutually_exclusive_group()
    given.add_argument(
        "--masks", type=Path, metavar="FILE", help="Label masks, in place of detection."
    )
    given.add_argument("--points", type=Path, metavar="CSV", help="Cell centres: t, [z,] y, x.")
    given.add_argument(
        "--examples", type=Path, metavar="CSV", help="Clicked places: t, [z,] y, x, and is_cell."
    )
    track.add_argument(
        "--reference", type=Path, metavar="TRACKS", help="Tracks to score the result against."
    )
    track.add_argument("--model", type=Path, metavar="FILE", help=MODEL)
    track.add_argument("--stain", type=Path, metavar="FILE", help="An end-point stain, to measure.")
    _add_job_options(track, TrackSettings)

    learn = command("learn", "jobs.learn", "Teach the network your own kind of cell.")
    learn.add_argument("input", type=Path, metavar="movie")
    learn.add_argument(
        "--cells",
        type=Path,
        required=True,
        metavar="FILE",
        help="A corrected project, label masks, or a table of every cell in some frames.",
    )
    learn.add_argument("-o", "--out", type=Path, required=True, help="The model, such as my.npz.")
    learn.add_argument("--diameter", type=float, help="Width of a typical cell, in pixels.")
    learn.add_argument("--channel", type=int, help="The channel that shows the cells, from 0.")
    learn.add_argument("--model", type=Path, metavar="FILE", help="A taught model to go on from.")
    _add_reading_options(learn)

    compare = command("compare", "studies.compare", "Compare results between conditions.")
    atlas = command("atlas", "studies.atlas", "Average several sets into one movie of every stain.")
    for study in (compare, atlas):
        study.add_argument("results", type=Path, nargs="+", help="Projects, or their folders.")
        study.add_argument("-o", "--out", type=Path, required=True, help="The folder to write.")
    _add_comparing_options(compare)

    convert = command(
        "convert", "jobs.convert", "Convert tracks: .csv, .geff, .xml, .ontogeny, or a CTC folder."
    )
    convert.add_argument("input", type=Path)
    convert.add_argument("out", type=Path)

    batch = command(
        "batch",
        "batch.command.batch",
        "Run one settings file over many files or positions. Run again to resume.",
    )
    batch.add_argument("inputs", type=Path, nargs="+", help="Files, folders or patterns.")
    batch.add_argument(
        "-o",
        "--out",
        type=Path,
        required=True,
        help="Gets a folder per input, and the pooled table.",
    )
    batch.add_argument("--settings", type=Path, metavar="TOML", help="As saved by a dock.")
    batch.add_argument(
        "--job", choices=("track", "order"), help="By default, the job that the settings are for."
    )
    batch.add_argument("--model", type=Path, metavar="FILE", help=MODEL)
    batch.add_argument("--axes", help="The axes of every input, such as TCYX.")
    batch.add_argument(
        "--conditions", type=Path, metavar="CSV", help="A sheet joined to the pooled table by name."
    )
    batch.add_argument("--workers", type=int, help="Local processes; by default one per core.")
    batch.add_argument(
        "--scheduler", metavar="ADDRESS", help="A Dask scheduler whose workers see the same files."
    )
    return parser


def _add_comparing_options(parser: argparse.ArgumentParser) -> None:
    sheet = "Columns: name, condition, and optionally replicate."
    parser.add_argument("--conditions", type=Path, required=True, metavar="SHEET", help=sheet)
    add = parser.add_argument_group("which cells count").add_argument
    add("--checked-only", action="store_true", help="Only the clones that you checked.")
    add("--without-border", action="store_true", help="None that begin or end at the edge.")
    add("--generations", type=int, nargs=2, metavar="N", help="The first and the last, from 0.")
    add("--tag", help="Only the cells with this tag.")
    add("--shortest", type=int, metavar="N", help="The fewest frames in which a cell is seen.")
    add("--least-confidence", type=float, metavar="P", help="Of a cycle's divisions; 0.5 if unset.")


def _add_reading_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--axes", help="One letter per axis, from N, T, C, Z, Y and X.")
    parser.add_argument("--position", type=int, help="Which of the file's positions, from 0.")


def _add_job_options(parser: argparse.ArgumentParser, kind: type[Settings]) -> None:
    parser.add_argument("-o", "--out", type=Path, required=True, help="The results folder.")
    _add_reading_options(parser)
    parser.add_argument(
        "--settings", type=Path, metavar="TOML", help="A settings file; flags outrank it."
    )
    group = parser.add_argument_group("settings (chosen from the images unless given)")
    for name, option in kind.options().items():
        flag = "--" + name.replace("_", "-")
        if option.kind is bool:
            group.add_argument(flag, action=argparse.BooleanOptionalAction, help=option.help)
        else:
            shape = "|".join(option.choices) or ("A,B" if option.many else "N")
            group.add_argument(flag, metavar=shape, help=option.help)


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit codes: 0 done; 1 some inputs of a batch failed; 2 bad input; 130 interrupted."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a console may lack the letters of a name
            stream.reconfigure(errors="backslashreplace")
    options = build_parser().parse_args(arguments)
    module, function = options.run.rsplit(".", 1)
    try:
        return int(getattr(import_module(f"ontogeny.cli.{module}"), function)(options) or 0)
    except InputError as error:
        print(f"ontogeny: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print(f"ontogeny: {OUT_OF_MEMORY}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("ontogeny: interrupted. No unfinished file was left.", file=sys.stderr)
        return 130
