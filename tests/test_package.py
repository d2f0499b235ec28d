import doctest
import importlib
import inspect
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import types
from pathlib import Path

import pytest
from named import nuclei, walkers

import ontogeny
from ontogeny.cli.main import main
from ontogeny.tracking.settings import DETECTORS

ROOT = Path(__file__).parent.parent


def test_the_core_loads_neither_napari_nor_qt():
    script = (
        "import sys, ontogeny, ontogeny.cli.jobs, ontogeny.cli.batch;"
        "[getattr(ontogeny, name) for name in ontogeny.__all__];"
        "print([m for m in sys.modules if m.split('.')[0] in ('napari', 'qtpy', 'PySide6', "
        "'PyQt6', 'magicgui')])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_help_loads_no_numerical_library():
    script = (
        "import sys; from ontogeny.cli.main import build_parser; build_parser(); print('numpy' "
        "in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_sample_data_is_small():
    assert sum(file.stat().st_size for file in (ROOT / "sample_data").iterdir()) < 5e6


@pytest.mark.parametrize("name", ["settings", "reference"])
def test_the_made_pages_are_current(name):
    page = runpy.run_path(str(ROOT / "docs" / "make.py"))[f"{name}_page"]()
    assert page == (ROOT / "docs" / f"{name}.md").read_text("utf-8")


def test_every_public_name_and_method_describes_its_parameters():
    public = {name: getattr(ontogeny, name) for name in ontogeny.__all__}
    for kind in (ontogeny.Editor, ontogeny.Ordering):
        public |= {name: one for name, one in inspect.getmembers(kind) if name[0] != "_"}
    for name, thing in public.items():
        assert inspect.getdoc(thing), name
        parameters = inspect.signature(thing).parameters if inspect.isfunction(thing) else ()
        for parameter in set(parameters) - {"self"}:
            assert re.search(rf"^(\w+, |\*)*{parameter}\b", inspect.getdoc(thing), re.M), name


def test_examples_in_docstrings_run(monkeypatch):
    monkeypatch.chdir(ROOT / "sample_data")
    source = Path(ontogeny.__file__).parent
    files = [file for file in source.rglob("*.py") if ">>>" in file.read_text("utf-8")]
    names = [".".join(file.relative_to(source.parent).with_suffix("").parts) for file in files]
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(result.attempted for result in results) > 20
    assert sum(result.failed for result in results) == 0


def test_every_public_name_is_in_the_manual():
    page = (ROOT / "docs" / "python.md").read_text("utf-8")
    assert [name for name in ontogeny.__all__ if name not in page] == []


@pytest.mark.parametrize("page", ["python", "ordering", "tracking", "batch"])
def test_examples_in_the_manual_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "sample_data", tmp_path / "work"))
    blocks = re.findall(
        r"```(python|sh|toml)\n(.*?)```",
        (ROOT / "docs" / f"{page}.md").read_text("utf-8"),
        re.DOTALL,
    )
    names, before = {}, set(Path().iterdir())
    for language, code in blocks:
        if language == "python":
            exec(code, names)
        elif language == "toml":
            Path("track.toml").write_text(code)
        else:
            assert [main(shlex.split(line)[1:]) for line in code.splitlines()] == [0] * len(
                code.splitlines()
            )
    assert set(Path().iterdir()) > before


def test_the_toy_detector_of_the_architecture_page(monkeypatch):
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    module = types.ModuleType("threshold")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], vars(module))
    monkeypatch.setitem(sys.modules, "ontogeny.tracking.detection.threshold", module)
    monkeypatch.setitem(DETECTORS, "auto", "threshold")
    lineage = ontogeny.track_cells(nuclei(walkers()))
    assert (lineage.run.detector, len(ontogeny.cells_table(lineage))) == ("threshold", 3)
