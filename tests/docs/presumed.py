"""What each page's examples presume: variables, files, and a GPU.

A function here has its page's name, fills the current folder, and returns the variables. A format
is told by content, so an export can stand in for a report that only Nsight could open.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import warpdelta as wd
from builders import noisy, profile
from docs.manual import ROOT
from readers.samples import sample
from scripted_cupti import ScriptedCupti
from scripted_gpu import ScriptedGpu
from seeding.host_streams import DeferringCupy
from seeding.made_trackml import made_tables, write_event
from warpdelta import seeding as workload
from warpdelta.seeding.driver import layout

KERNEL = 'extern "C" __global__ void scale(float* x) { x[threadIdx.x] *= 2; }\n'
BUILD_LOG = """\
ptxas info    : Compiling entry function 'scale' for 'sm_90'
ptxas info    : Function properties for scale
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 8 registers
"""


class Machine:
    def __init__(self, monkeypatch, program, kernel_cache):
        self.patch, self._program, self._kernel_cache = monkeypatch, program, kernel_cache
        self.gpu = ScriptedGpu()
        self._cupti = ScriptedCupti(self.gpu, monkeypatch)

    def kernel(self, duration_ns, compute=lambda *arguments: np.arange(4)):
        def launch(*arguments):
            with self._cupti.call("cuLaunchKernel"):
                self.gpu.launch("kernel", duration_ns)
            return compute(*arguments)

        return launch

    def with_seeding_kernels(self):
        """The real ones, on the host. Events are cut to five collisions, which it runs quickly."""
        cupy = DeferringCupy(self._program("g++"), self._kernel_cache)
        self.patch.setitem(sys.modules, "cupy", cupy)
        self.patch.setitem(sys.modules, "cupy.cuda.nvtx", cupy.cuda.nvtx)
        self.patch.setattr(layout, "CAPACITIES", dict.fromkeys(layout.STAGES, (24,) * 11))
        lists = dict.fromkeys(layout.LIST_CAPACITIES, (50_000,))
        self.patch.setattr(layout, "LIST_CAPACITIES", lists)
        make_event = workload.make_event
        self.patch.setattr(workload, "make_event", lambda seed, pileup=5: make_event(seed, 5))
        return {}


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def timed(label="run"):
    resources = [{"kernel": "scale", "arch": "sm_90", "registers": 8, "threads_per_block": 256}]
    return profile(label, scale=noisy(7000, 30), tables={"resources": resources})


def readme(machine):
    random = SimpleNamespace(rand=lambda *shape, dtype: np.ones(shape, dtype))
    cupy = SimpleNamespace(random=random, RawKernel=lambda source, name: machine.kernel(1e6))
    cupy.cuda = SimpleNamespace(MemoryHook=ExitStack)
    machine.patch.setitem(sys.modules, "cupy", cupy)
    for side in ("before", "after"):
        write({f"{side}.ncu-rep": sample("pairs-before.raw.csv")})
        write({f"{side}.nsys-rep": sample("sort-waits.sqlite")})
    return {}


def recording(machine):
    rows = np.arange(3 * 84_210).reshape(-1, 3)
    moved = np.vstack([rows[2:], -rows[1]])
    step = machine.kernel(1e6)
    # This client connects to nothing. tests/api/test_sweeps.py has a real cluster.
    client = SimpleNamespace(get_executor=lambda pure: ThreadPoolExecutor(1))
    machine.patch.setitem(sys.modules, "distributed", SimpleNamespace(Client=lambda _: client))
    return {
        "cupy": SimpleNamespace(random=SimpleNamespace(rand=lambda size: None)),
        "old": machine.kernel(2e6, lambda *x: rows),
        "new": machine.kernel(1e6, lambda *x: moved),
        "sorted_rows": lambda found: {"triplets": found},
        **dict.fromkeys(["step", "train", "kernel"], step),
        **dict.fromkeys(["grid", "block", "arguments"], ()),
    }


def origins(machine):
    return {"old": machine.kernel(2e6), "new": machine.kernel(1e6)}


def host_code(machine):
    write({"run.nsys-rep": sample("sort-waits.sqlite")})
    return {"step": machine.kernel(1e6), "buffer_is_free": iter([False, False, True]).__next__}


def formats(machine):
    raw, source = sample("pairs-before.raw.csv"), sample("pairs-before.source.csv")
    write({"run.raw.csv": raw, "run.source.csv": source, "exports/raw.csv": raw})
    write({"run.ncu-rep": raw, "run.nsys-rep": sample("sort-waits.sqlite")})
    return {}


def causes(machine):
    write({"run.ncu-rep": sample("pairs-before.raw.csv")})
    return {}


def compiler(machine):
    write(dict.fromkeys(["kernel.cu", "old/kernel.cu", "new/kernel.cu"], KERNEL))
    write({"after.sqlite": sample("sort-waits.sqlite"), "after-build.log": BUILD_LOG})
    write({"compile_commands.json": '[{"file": "kernel.cu", "command": "nvcc -O3 -c kernel.cu"}]'})
    Path("toolkit").symlink_to(ROOT / "toolkit")
    return {}


def reports(machine):
    for side, recorded in [("before", "2-debug"), ("after", "1-release")]:
        write({f"{side}.wdprof": (ROOT / f"data/debug_build/{recorded}.wdprof").read_bytes()})
    return {"result": wd.compare(timed("old"), timed("new"))}


def tables(machine):
    return {"profile": timed()}


def seeding(machine):
    Path("train").mkdir()
    write_event(Path("train"), made_tables(), "event000001000")
    return machine.with_seeding_kernels()


def ladder(machine):
    return machine.with_seeding_kernels()
