"""The simulated sample data that is installed with the package."""

from importlib.resources import files
from pathlib import Path

# name: its axes, where the file cannot say
SAMPLES = {
    "embryo_sections": None,
    "growing_discs": None,
    "ring_profiles": "NX",
    "microwell": None,
    "crowded_nuclei": None,
}


def sample_path(name: str) -> Path:
    """A sample's images. Its truth lies beside them, as NAME_truth.csv."""
    return Path(str(files("ontogeny_data") / "sample_data" / f"{name}.tif"))
