import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ontogeny
from ontogeny.cli.main import main

ROOT = Path(__file__).parent.parent


def test_the_core_loads_neither_napari_nor_qt():
    script = (
        "import sys, ontogeny, ontogeny.cli.jobs, ontogeny.cli.batch;"
        "[getattr(ontogeny, name) for name in ontogeny.__all__];"
        "print([m for m in sys.modules if m.split('.')[0] in ('napari', 'qtpy', 'PySide6', 'PyQt6', 'magicgui')])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_help_loads_no_numerical_library():
    script = "import sys; from ontogeny.cli.main import build_parser; build_parser(); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_sample_data_is_small():
    assert sum(file.stat().st_size for file in (ROOT / "sample_data").iterdir()) < 5e6


def test_the_settings_page_is_current():
    page = runpy.run_path(str(ROOT / "docs" / "make.py"))["settings_page"]()
    assert page == (ROOT / "docs" / "settings.md").read_text("utf-8")


def test_every_public_name_is_in_the_manual():
    page = (ROOT / "docs" / "python.md").read_text("utf-8")
    assert [name for name in ontogeny.__all__ if name not in page] == []


@pytest.mark.parametrize("page", ["python", "ordering", "tracking", "batch"])
def test_examples_in_the_manual_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "sample_data", tmp_path / "work"))
    blocks = re.findall(r"```(python|sh|toml)\n(.*?)```", (ROOT / "docs" / f"{page}.md").read_text("utf-8"), re.DOTALL)
    names, before = {}, set(Path().iterdir())
    for language, code in blocks:
        if language == "python":
            exec(code, names)
        elif language == "toml":
            Path("track.toml").write_text(code)
        else:
            assert [main(shlex.split(line)[1:]) for line in code.splitlines()] == [0] * len(code.splitlines())
    assert set(Path().iterdir()) > before
