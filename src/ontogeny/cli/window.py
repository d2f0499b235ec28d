"""`ontogeny` and `ontogeny demo`: the commands that open napari."""

import subprocess
import sys
from argparse import Namespace
from itertools import chain, count
from pathlib import Path

from ontogeny.cli.main import main
from ontogeny.errors import InputError
from ontogeny.io.samples import sample_path

# Qt aborts the process where it cannot open a window, so the attempt is made in another.
PROBE = (
    "from qtpy import QtGui; app = QtGui.QGuiApplication([]);"
    "raise SystemExit(app.platformName() in ('offscreen', 'minimal') or not "
    "QtGui.QOpenGLContext().create())"
)


def has_screen() -> bool:
    return (
        subprocess.run([sys.executable, "-c", PROBE], capture_output=True, check=False).returncode
        == 0
    )


def open_window(options: Namespace, with_demo: bool = False) -> None:
    if not with_demo and not has_screen():
        raise InputError(
            "Cannot open a window. It needs a screen, and Qt: install the extra "
            '"napari-ontogeny[qt]". '
            "For the commands that need neither, see ontogeny --help."
        )
    from ontogeny.gui.start import launch

    launch(with_demo)


def demo(options: Namespace) -> int:
    if options.out is None and has_screen():
        open_window(options, with_demo=True)
        return 0
    folders = chain([Path("ontogeny-demo")], (Path(f"ontogeny-demo-{n}") for n in count(2)))
    out = options.out or next(folder for folder in folders if not folder.exists())
    flags = [f"--{flag}" for flag in ("overwrite", "quiet") if getattr(options, flag)]
    runs = (("order", "embryo_sections"), ("track", "microwell"))
    return max(
        main([job, str(sample_path(sample)), f"--out={out / job}", *flags]) for job, sample in runs
    )
