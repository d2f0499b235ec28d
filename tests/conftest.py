import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from ontogeny import order_snapshots, track_cells
from ontogeny.simulate.microwell import microwells
from ontogeny.simulate.snapshots import embryo_sections

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

# Qt's plugins crash pytest where its system libraries are missing, so they load only if this works.
PROBE = (
    "import napari.components; from qtpy import QtWidgets; QtWidgets.QApplication(['', "
    "'-platform', 'offscreen'])"
)
HAS_QT = subprocess.run([sys.executable, "-c", PROBE], capture_output=True).returncode == 0
pytest_plugins = ["pytestqt.plugin"] if HAS_QT else []
collect_ignore = [] if HAS_QT else ["gui"]


def pytest_addoption(parser):
    parser.addoption(
        "--data", type=Path, help="A folder of real data, with formats/, ordering/ and tracking/."
    )
    parser.addoption(
        "--require-gui",
        action="store_true",
        help="Fail, instead of skipping, if no window can open.",
    )


def pytest_sessionstart(session):
    if session.config.getoption("--require-gui") and not HAS_QT:
        pytest.exit("Qt cannot start.", 1)
    if sys.platform == "linux" and not (
        os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    ):
        os.environ["QT_QPA_PLATFORM"] = "offscreen"


@pytest.fixture(autouse=True)
def _own_autosave_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("ONTOGENY_AUTOSAVE_DIR", str(tmp_path_factory.mktemp("autosave")))


@pytest.fixture(scope="session")
def data(request):
    return request.config.getoption("--data") or pytest.skip("needs real data: --data FOLDER")


@pytest.fixture(scope="session")
def embryos():
    return embryo_sections(30, 96)


@pytest.fixture(scope="session")
def ordering(embryos):
    return order_snapshots(embryos.images)


@pytest.fixture(scope="session")
def well():
    return microwells(40, 10, generations=1, seed=2)


@pytest.fixture(scope="session")
def _tracked(well):
    return track_cells(well.images, diameter=10)


@pytest.fixture
def lineage(_tracked):
    return _tracked.copy()
