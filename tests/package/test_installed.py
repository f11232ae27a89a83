"""warpdelta as users get it: built, installed in a new environment, and run far from here."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.package

ROOT = Path(__file__).parents[2]
SHIPPED = {
    "toolkit/": "",
    "data/": "warpdelta/data/",
    "notebooks/": "warpdelta/notebooks/",
    "benchmarks/causes/known/": "warpdelta/data/causes/",
}
USER_SCRIPT = """\
import warpdelta as wd

result: wd.Comparison = wd.compare(wd.load("before.csv"), "after.csv", floor=0.01)
markdown: str = result.to_markdown()
with wd.record(label="step") as profile:
    pass
profile.save("step.wdprof")
wd.measure({"old": print, "new": print}, rounds="many")
share: str = wd.occupancy(registers=92, threads_per_block=256, arch="sm_90").occupancy
"""


def run(*command, status=0, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def uv(*arguments, **options):
    return run(sys.executable, "-m", "uv", *arguments, **options)


class Environment:
    def __init__(self, folder):
        self.folder, self.python = folder, folder / "venv" / "bin" / "python"
        uv("venv", "--python", sys.executable, folder / "venv")

    def install(self, *arguments):
        uv("pip", "install", "--python", self.python, *arguments, cwd=self.folder)

    def run(self, *command):
        """With no compiler, CUDA tool or checkout in reach."""
        bare = {"PATH": str(self.python.parent), "HOME": str(self.folder), "COLUMNS": "120"}
        return run(*command, cwd=self.folder, env=bare)

    def check_demo(self):
        printed = self.run("warpdelta", "demo")
        assert "cached_edges against recomputed: faster" in printed
        assert "The results are identical" in printed
        assert "create_quintuplets" in (self.folder / "report.html").read_text("utf-8")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the source archive, so that it is whole only if that is."""
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--python", sys.executable, "--out-dir", folder, ROOT)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def base(wheel, tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("base"))
    environment.install("--only-binary", ":all:", wheel)
    return environment


def test_the_wheel_holds_the_code_the_kernels_the_data_and_the_notebooks(wheel):
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    expected = {
        place + path.removeprefix(folder)
        for folder, place in SHIPPED.items()
        for path in listed.split("\0")
        if path.startswith(folder)
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
    assert "warpdelta/py.typed" in expected
    assert wheel.name.endswith("-py3-none-any.whl")


def test_the_demo_runs_from_the_wheel_with_no_cuda_and_no_compiler(base):
    installed = json.loads(uv("pip", "list", "--python", base.python, "--format", "json"))
    names = [package["name"] for package in installed]
    assert "warpdelta" in names
    assert not [name for name in names if name.startswith(("cuda", "cupy", "cupti", "nv"))]
    base.check_demo()


def test_the_demo_runs_from_a_git_address(tmp_path):
    environment = Environment(tmp_path)
    commit = run("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    environment.install(f"warpdelta @ git+{ROOT.as_uri()}@{commit}")
    environment.check_demo()


def test_a_type_checker_sees_a_users_mistakes_and_nothing_else(base):
    (base.folder / "script.py").write_text(USER_SCRIPT)
    options = ["--strict", "--python-executable", base.python, "--cache-dir", os.devnull]
    printed = run(sys.executable, "-m", "mypy", *options, "script.py", cwd=base.folder, status=1)
    errors = [line.split(":")[1] for line in printed.splitlines() if ": error:" in line]
    assert errors == ["8", "9"], printed


def test_a_copied_notebook_runs_with_the_lab_extra(wheel, tmp_path):
    environment = Environment(tmp_path)
    environment.install("--only-binary", ":all:", f"{wheel}[lab]")
    environment.run("warpdelta", "notebooks", "lessons")
    copied = sorted((tmp_path / "lessons").glob("*.ipynb"))
    assert [path.name for path in copied] == sorted(p.name for p in ROOT.glob("notebooks/*.ipynb"))
    lesson = tmp_path / "lessons" / "02-cache-the-angle.ipynb"
    environment.run("jupyter", "execute", "--inplace", lesson)
    assert "application/vnd.plotly.v1+json" in lesson.read_text("utf-8")


@pytest.mark.parametrize("platform", ["aarch64-apple-darwin", "x86_64-pc-windows-msvc"])
def test_other_systems_need_no_compiler_either(platform):
    options = ["--extra", "lab", "--python-platform", platform, "--only-binary", ":all:"]
    assert "pycxxfilt==" in uv(
        "pip", "compile", "--python", sys.executable, *options, ROOT / "pyproject.toml"
    )
