"""The commands `compare` and `atlas`."""

from argparse import Namespace

from ontogeny.cli.bars import progress_bar
from ontogeny.io.files import protect_inputs, reserving
from ontogeny.study.atlas import make_atlas, write_atlas
from ontogeny.study.compare import compare_conditions, statistics_in_words, write_comparison

FILTERS = ("checked_only", "tag", "generations", "without_border", "least_confidence", "shortest")


def compare(options: Namespace) -> None:
    filters = {name: vars(options)[name] for name in FILTERS if vars(options)[name] is not None}
    with reserving(options.out, options.overwrite), progress_bar(options.quiet) as progress:
        comparison = compare_conditions(
            options.results, options.conditions, progress=progress, **filters
        )
        written = [options.out / f"{name}.csv" for name in comparison.tables]
        protect_inputs([options.conditions], written)
        write_comparison(comparison, options.out, progress=progress)
    notes = [f"Note: {note}" for note in comparison.notes]
    print(*statistics_in_words(comparison), *notes, f"Wrote {options.out}", sep="\n")


def atlas(options: Namespace) -> None:
    with reserving(options.out, options.overwrite), progress_bar(options.quiet) as progress:
        protect_inputs(options.results, [options.out / "atlas.ome.tif"])
        made = make_atlas(options.results, progress=progress)
        write_atlas(made, options.out)
    stains = ", ".join(made.movie.channel_names)
    print(f"Stains: {stains}.", *made.notes, f"Wrote {options.out}", sep="\n")
