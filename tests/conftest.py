import importlib.util
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not (
        shutil.which("nvidia-smi") and importlib.util.find_spec("cupy")
    ):
        pytest.skip("needs an NVIDIA GPU and the cuda12 or cuda13 extra")


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the folder of real exports and events is not beside the checkout")
    return folder


@pytest.fixture(scope="session")
def exports(shared):
    return shared / "exports"


@pytest.fixture(scope="session")
def program():
    """Finds a program on PATH. Its absence skips the test, but fails it in CI."""

    def find(name):
        path = shutil.which(name)
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on PATH")
        return path

    return find
