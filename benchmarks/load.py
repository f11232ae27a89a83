"""How fast exports load, as ratios measured in one run: `python benchmarks/load.py`.

Times are CPU times, of child processes too, and each is the least of three. The comparison with
`nsys stats` needs nsys on PATH. Linux and macOS only.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import load_inputs
import pandas as pd

from warpdelta.readers.load import load_files

REPEATS = 3
_PEAK_MEMORY = """
import re, resource, sys
from pathlib import Path
from warpdelta.readers.load import load_files
load_files([sys.argv[1]])
if sys.platform == "linux":  # where ru_maxrss is inherited from the parent
    print(int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) * 1024)
else:
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
_HEAVY_MODULES = """
import sys, warpdelta
print(len({"plotly", "cupy", "cuda", "cupti", "nvtx"} & sys.modules.keys()))
"""


def cpu_seconds(*jobs: Callable[[], object]) -> list[float]:
    """The jobs take turns, so that a busy machine slows them alike."""

    def used() -> float:
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(usage.ru_utime + usage.ru_stime for usage in usages)

    least = [float("inf")] * len(jobs)
    for _ in range(REPEATS):
        for index, job in enumerate(jobs):
            start = used()
            job()
            least[index] = min(least[index], used() - start)
    return least


def python(code: str, *arguments: Path) -> int:
    return int(subprocess.check_output([sys.executable, "-c", code, *arguments]))


def report(what: str, ratio: float, target: float, detail: str) -> bool:
    met = ratio <= target
    print(f"{what:<48} {ratio:5.2f}  target {target:<4g} {'met' if met else 'MISSED':<7} {detail}")
    return met


def details_against_pandas(name: str, path: Path) -> list[bool]:
    ours, theirs = cpu_seconds(lambda: load_files([path]), lambda: pd.read_csv(path))
    peak, size = python(_PEAK_MEMORY, path), path.stat().st_size
    return [
        report(
            f"{name}: time / pandas.read_csv", ours / theirs, 1, f"{ours:.2f} s / {theirs:.2f} s"
        ),
        report(
            f"{name}: process's peak memory / file",
            peak / size,
            2,
            f"{peak / 1e6:.0f} MB / {size / 1e6:.0f} MB",
        ),
    ]


def sqlite_against_nsys(name: str, path: Path) -> list[bool]:
    nsys = shutil.which("nsys")
    if nsys is None:
        print(f"{name}: not compared, as nsys is not on PATH")
        return []
    stats = [nsys, "stats", "--format", "csv", "--report", "cuda_gpu_kern_sum,nvtx_gpu_proj_sum"]
    ours, theirs = cpu_seconds(
        lambda: load_files([path]),
        lambda: subprocess.run([*stats, path], check=True, stdout=subprocess.DEVNULL),
    )
    detail = f"{ours:.2f} s / {theirs:.2f} s, {len(load_files([path]).launches):,} launches"
    return [report(f"{name}: time / nsys stats", ours / theirs, 0.5, detail)]


def growth(name: str, small: Path, large: Path) -> bool:
    less, more = cpu_seconds(lambda: load_files([small]), lambda: load_files([large]))
    detail = f"{more:.2f} s / {less:.2f} s, {large.stat().st_size / 1e6:.0f} MB"
    return report(f"{name}: time for ten times the input", more / less, 12, detail)


def main() -> int:
    inputs = (
        ("details CSV", load_inputs.details_csv, 200, details_against_pandas),
        (
            "plain SQLite",
            partial(load_inputs.sqlite_export, plain=True),
            340_000,
            sqlite_against_nsys,
        ),
        ("nested SQLite", load_inputs.sqlite_export, 340_000, sqlite_against_nsys),
        ("source CSV", load_inputs.source_csv, 100, None),
        ("PyTorch trace", load_inputs.torch_trace, 100_000, None),
    )
    results = []
    for name, write, size, compare in inputs:
        with tempfile.TemporaryDirectory() as folder:
            # nsys goes by the suffix; warpdelta goes by the content.
            small, large = Path(folder, "small.sqlite"), Path(folder, "large.sqlite")
            write(small, size // 10)
            write(large, size)
            results += compare(name, large) if compare else []
            results.append(growth(name, small, large))
    results.append(
        report("import warpdelta: plotly and CUDA modules", python(_HEAVY_MODULES), 0, "")
    )
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
