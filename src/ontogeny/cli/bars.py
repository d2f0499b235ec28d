"""Progress bars in the terminal."""

from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from ontogeny.progress import Progress


@contextmanager
def progress_bar(quiet: bool) -> Iterator[Progress]:
    """One bar that is reused for each stage. It shows only on a terminal."""
    with tqdm(
        disable=True if quiet else None, leave=False, bar_format="{l_bar}{bar}| {n_fmt}/{total_fmt}"
    ) as bar:

        def report(stage: str, done: int, total: int) -> None:
            if not bar.disable and (stage != bar.desc or total != bar.total):
                bar.set_description_str(stage, refresh=False)
                bar.reset(total)
            bar.update(done - bar.n)

        yield report
