"""Where the shipped recordings and events are."""

from pathlib import Path


def data_folder() -> Path:
    """The folder of shipped data: inside the package in a wheel, at the root in a checkout."""
    package = Path(__file__).resolve().parents[1]
    packaged = package / "data"
    return packaged if packaged.is_dir() else package.parents[1] / "data"
