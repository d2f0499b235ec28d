"""Every question that the docks ask."""

from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QInputDialog, QMessageBox, QWidget

from ontogeny.io.file_names import SeveralSeries

TABLES = "Tables (*.csv *.tsv *.txt *.xlsx)"
FIGURES = "SVG (*.svg);;PDF (*.pdf);;PNG (*.png)"
MOVIES = "MP4 (*.mp4);;GIF (*.gif)"


def open_file(parent: QWidget, title: str, kinds: str = "") -> Path | None:
    name = QFileDialog.getOpenFileName(
        parent, title, "", f"{kinds};;All files (*)" if kinds else ""
    )[0]
    return Path(name) if name else None


def open_folder(parent: QWidget, title: str) -> Path | None:
    name = QFileDialog.getExistingDirectory(parent, title)
    return Path(name) if name else None


def save_file(parent: QWidget, title: str, name: str, kinds: str) -> Path | None:
    """A path that the user has agreed to overwrite, if it exists.

    It gets the extension of the chosen kind.
    """
    chosen, kind = QFileDialog.getSaveFileName(parent, title, name, kinds)
    if not chosen:
        return None
    path = Path(chosen)
    suffix = kind.partition("*")[2].rstrip(")")
    if path.suffix and f"*{path.suffix.lower()}" in kinds:
        return path
    path = path.with_name(path.name + suffix)  # the dialog did not see this name, so it did not ask
    return (
        path
        if path == Path(chosen) or not path.exists() or confirm(parent, f"Replace {path.name}?")
        else None
    )


def confirm(parent: QWidget, question: str) -> bool:
    return bool(
        QMessageBox.question(parent, "Ontogeny", question) == QMessageBox.StandardButton.Yes
    )


def choose_series(parent: QWidget, error: SeveralSeries, masks: bool) -> Path | None:
    """The pattern of the series, of masks or of images, that the user picks from a folder."""
    offered = [series for series in error.series if series.are_masks == masks] or error.series
    if len(offered) == 1:
        return offered[0].pattern
    options = [*map(str, offered), "All of them, as one set"]
    answer = choose(parent, "The folder holds several series. Open:", options)
    patterns = [*(series.pattern for series in offered), offered[0].pattern.with_name("*")]
    return None if answer is None else patterns[answer]


def choose(parent: QWidget, question: str, options: list[str]) -> int | None:
    answer, accepted = QInputDialog.getItem(parent, "Ontogeny", question, options, editable=False)
    return options.index(answer) if accepted else None
