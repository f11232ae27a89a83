"""How fast `stalls=True` is inside the process, and whether it agrees with Nsight Compute.

    python benchmarks/in_process.py speed|growth|demo
    python benchmarks/in_process.py oracle FOLDER

All need an H100 and PyTorch. `speed` needs ncu, and measures nsight-python where it is installed.
`oracle` needs nvcc, and a folder of kernels that ncu has profiled, such as ../shared/cases/causes.
"""

import ctypes
import gc
import os
import shutil
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import torch
import triton
import triton.language as tl

import warpdelta as wd
from warpdelta.capture.live.cupti_tracer import load_cupti
from warpdelta.capture.live.detaching import detach
from warpdelta.capture.sampling.launch_metrics import plan_for

# Turns a set's program into a library, whose launches can each be made again.
HARNESS = """
#include "{original}"
#include <functional>
#undef RUN
static std::vector<std::function<void()>> launches;
#define RUN(kernel, grid, block, shared, ...) \\
  launches.push_back([=] {{ kernel<<<grid, block, shared>>>(__VA_ARGS__); }})
extern "C" int count() {{ return launches.size(); }}
extern "C" void launch(int number) {{ launches[number](); }}
#define main() unused(); extern "C" void prepare()
"""
COUNTS = ["instructions", "sectors"]


def report(what, figure, met):
    print(f"{'met   ' if met else 'MISSED'} {what}: {figure}", flush=True)


@triton.jit
def softmax(x, y, WIDTH: tl.constexpr):
    at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    row = tl.load(x + at)
    row = tl.exp(row - tl.max(row, 0))
    tl.store(y + at, row / tl.sum(row, 0))


def triton_variants():
    x = torch.randn(2048, 8192, device="cuda")
    y = torch.empty_like(x)

    def variant(warps):
        softmax[(len(x),)](x, y, 8192, num_warps=warps)  # compiled before the stopwatch starts
        return lambda: softmax[(len(x),)](x, y, 8192, num_warps=warps)

    return {"one warp": variant(1), "eight warps": variant(8)}, y


def speed():
    variants, y = triton_variants()

    def seconds(collector):
        start = time.perf_counter()
        result = wd.measure(variants, outputs=y, rtol=1e-4, stalls=True, collector=collector)
        assert all(len(side.lines) for side in result.profiles.values()), result
        str(result)  # the summary, with its causes
        return time.perf_counter() - start

    first, *later = (seconds(None) for _ in range(4))
    figure = f"{max(later):.2f} s at most in three, and {first:.2f} s as a process's first"
    report("two variants in 3 s", figure, max(later) <= 3)
    under_ncu = seconds("ncu")
    report("a tenth of ncu's time", f"ncu takes {under_ncu:.1f} s", max(later) <= under_ncu / 10)
    if find_spec("nsight"):
        command = [sys.executable, __file__, "nsight", *plan_for(b"GH100").metrics]
        theirs = subprocess.check_output(command, text=True)
        print(f"       nsight-python takes {float(theirs.split()[-1]):.1f} s for the same metrics")


def under_nsight_python(metrics):
    """It gives no lines or causes. It starts its script again under ncu, so this runs alone."""
    import nsight

    variants, _ = triton_variants()

    @nsight.analyze.kernel(metrics=metrics, output="quiet")
    def both():
        for label, launch in variants.items():
            with nsight.annotate(label):
                launch()

    start = time.perf_counter()
    both()
    print(time.perf_counter() - start)


def growth():
    variants, _ = triton_variants()

    def megabytes():
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        free, total = torch.cuda.mem_get_info()
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6, (total - free) / 1e6

    def record(stalls):
        assert wd.record(variants["eight warps"], stalls=stalls).lines.empty != stalls
        gc.collect()

    for what, action in {
        "attachments of CUPTI alone": lambda: detach(load_cupti()),
        "recordings": lambda: record(False),
        "recordings with stalls": lambda: record(True),
    }.items():
        sizes = []
        for _ in range(100):
            action()
            sizes.append(megabytes())
        host, gpu = (last - tenth for tenth, last in zip(sizes[9], sizes[-1], strict=True))
        figure = f"{host:+.0f} MB on the host and {gpu:+.0f} MB on the GPU, from the 10th"
        report(f"100 {what} do not grow", figure, host < 0.02 * sizes[9][0] and gpu <= 0)


def demo():
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2):  # the first compiles
            start = time.perf_counter()
            command = [sys.executable, "-m", "warpdelta", "demo"]
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    report("the live demo in 15 s", f"{seconds:.1f} s", seconds <= 15)


def build(folder, into):
    shutil.copy(folder / "before.cu", into)
    (into / "harness.cuh").write_text(HARNESS.format(original=folder.resolve() / "harness.cuh"))
    options = ["-arch=sm_90", "-O3", "-std=c++17", "-lineinfo", "-shared", "-Xcompiler=-fPIC"]
    subprocess.run(["nvcc", *options, "before.cu", "-o", "before.so"], cwd=into, check=True)
    return into / "before.so"


def collected(library):
    """A profile for each kernel, with the cache emptied as it was under ncu."""
    kernels = ctypes.CDLL(library)
    kernels.prepare()
    kernels.launch.restype = None
    variants = {str(n): lambda n=n: kernels.launch(n) for n in range(kernels.count())}
    result = wd.measure(variants, rounds=5, cold_cache=True, stalls=True, collector="cupti")
    return list(result.profiles.values())


def figures(profile, name):
    kernel = profile.kernels.set_index("name")["kernel"][name]
    stalls, lines, sass, causes = (
        table[table["kernel"] == kernel]
        for table in (profile.stalls, profile.lines, profile.sass, profile.causes)
    )
    hottest = lines[lines["file"].str.endswith(".cu")].nlargest(1, "samples")["line"]
    return (
        stalls.set_index("reason")["share"],
        list(hottest),
        sass[COUNTS].sum(),
        causes["cause"][:1],
    )


def agreement(profiles, oracle):
    rows = []
    for profile in profiles:
        name = profile.kernels["name"].item()
        ours, theirs = figures(profile, name), figures(oracle, name)
        rows.append(
            {
                "kernel": name,
                "stall_points": 100 * ours[0].sub(theirs[0], fill_value=0).abs().max(),
                "same_line": ours[1] == theirs[1],
                "counts_percent": 100 * (ours[2] / theirs[2] - 1).abs().max(),
                "same_cause": list(ours[3]) == list(theirs[3]),
            }
        )
    table = pd.DataFrame(rows)
    print(table.round(2).to_string(index=False))
    for what, met in {
        "each stall reason within 5 points": table["stall_points"] <= 5,
        "the same hottest line": table["same_line"],
        "instructions and sectors within 1%": table["counts_percent"] <= 1,
        "the same first cause": table["same_cause"],
    }.items():
        report(what, f"{met.sum()} of {len(met)} kernels", met.all())


if __name__ == "__main__":
    if sys.argv[1:] in (["speed"], ["growth"], ["demo"]):
        {"speed": speed, "growth": growth, "demo": demo}[sys.argv[1]]()
    elif sys.argv[1:2] == ["nsight"]:
        under_nsight_python(sys.argv[2:])
    elif sys.argv[1:2] == ["oracle"]:
        cases = Path(sys.argv[2])
        with tempfile.TemporaryDirectory() as scratch:
            agreement(collected(build(cases, Path(scratch))), wd.load(cases / "before"))
    else:
        sys.exit(__doc__)
