"""The manual's examples, run as a user would run them."""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import warpdelta as wd
from builders import row

pytestmark = pytest.mark.gpu

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
BUILD = "nvcc -O2 -lineinfo -arch=native series.cu -o series"


def run(*command, cwd=None):
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd)
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    return " ".join(done.stdout.split())


def warpdelta(*arguments, cwd):
    return run(sys.executable, "-m", "warpdelta", *arguments, cwd=cwd)


@pytest.mark.parametrize(
    ("library", "example", "words"),
    [
        ("cupy", "cupy", ["coalesced against strided: faster", "kernel.cu:", "depends on n"]),
        ("torch", "pytorch", ["fused against separate: faster", "within the tolerance"]),
        ("torch", "compile", ["eager: faster", "with_compile.py:19: ", "h = 0.5 * h"]),
        ("triton", "triton", ["block 1024 against block 128: faster", "are identical"]),
    ],
)
def test_python_examples(library, example, words):
    if not find_spec(library):
        pytest.skip(f"{library} is not installed")
    printed = run(sys.executable, EXAMPLES / f"with_{example}.py")
    assert [phrase for phrase in words if phrase not in printed] == []


@pytest.fixture
def project(tmp_path, program):
    program("nvcc")
    shutil.copy(EXAMPLES / "series.cu", tmp_path)
    return tmp_path


def test_a_cpp_program_is_recorded_with_both_tools(project):
    run(*BUILD.split(), cwd=project)
    options = [
        "--tool",
        "both",
        "--repeat",
        "2",
        "--kernel",
        "expon",
        "--skip",
        "2",
        "--count",
        "3",
    ]
    warpdelta("record", "-o", "run.wdprof", *options, "--", "./series", cwd=project)
    profile = wd.load(project / "run.wdprof")
    assert (profile.meta["timer"], len(profile.launches)) == ("nsys", 6)
    assert row(profile.ranges)["calls"] == 40
    assert row(profile.sampling)["launches"] == 3
    assert "sum +=" in profile.lines.nlargest(1, "samples")["source"].item()


def test_two_revisions_of_a_cpp_program(project):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init"], ["add", "."], ["commit", "-m", "96 terms"]):
        run(*git, *step, cwd=project)
    source = project / "series.cu"
    source.write_text(source.read_text().replace("TERMS 96", "TERMS 48"))
    options = ["--build", BUILD, "--run", "./series", "--runs", "2", "--tool", "nsys"]
    check = ["--check", "cmp {before}/result.txt {after}/result.txt"]
    printed = warpdelta("revisions", "HEAD", *options, *check, cwd=project)
    assert "working tree against HEAD: faster" in printed
    assert "The results agree" in printed


def test_the_cell_magic_with_stalls(program):
    program("ncu")
    shells = pytest.importorskip("IPython.core.interactiveshell")
    shell = shells.InteractiveShell.instance()
    shell.run_cell("import cupy\n%load_ext warpdelta\nx = cupy.ones(1 << 20)").raise_error()
    shell.run_cell("%%warpdelta run --repeat 5 --stalls\ny = cupy.sqrt(x)").raise_error()
    profile = shell.user_ns["run"]
    assert (len(profile.launches), profile.meta["notes"]) == (5, [])
    assert profile.stalls["share"].sum() == pytest.approx(1)


def test_a_sweep_measures_on_a_dask_worker_and_feeds_the_gate(tmp_path):
    distributed = pytest.importorskip("distributed")

    def variants(size):
        import cupy

        x = cupy.ones(size, "f4")
        return {"once": lambda: x * 4, "twice": lambda: x * 2 * 2}

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.Client(n_workers=1, **options) as client:
        executor = client.get_executor(pure=False)
        result = wd.sweep(variants, [1 << 16, 1 << 22], executor=executor, folder=tmp_path)
    assert list(result.total["verdict"]) == ["slower", "slower"]
    assert list(result.total["output"]) == ["same", "same"]
    sides = sorted(next(tmp_path.iterdir()).iterdir())
    gate = [sys.executable, "-m", "warpdelta", "compare", *sides, "--fail-if-slower", "5%"]
    assert subprocess.run(gate).returncode == 1
