import itertools
import subprocess
from importlib import metadata

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import warpdelta as wd
from builders import row
from warpdelta.model.occupancy import MULTIPROCESSORS

# Threads and KiB of shared memory per multiprocessor, which the header takes from the device.
DEVICES = {
    70: (2048, 96),
    72: (2048, 96),
    75: (1024, 64),
    80: (2048, 164),
    86: (1536, 100),
    87: (1536, 164),
    88: (1536, 100),
    89: (1536, 100),
    90: (2048, 228),
    100: (2048, 228),
    101: (1536, 228),
    103: (2048, 228),
    107: (1024, 228),
    110: (1536, 228),
    120: (1536, 100),
    121: (1536, 100),
}
LIMITERS = {"warps": 1, "registers": 2, "shared_memory": 4, "blocks": 8, "barriers": 16}
ORACLE = r"""
#include <cstdio>
#include "cuda_occupancy.h"
int main() {
  int arch, slots, kib, registers, threads, shared, barriers;
  while (scanf("%d %d %d %d %d %d %d", &arch, &slots, &kib, &registers, &threads, &shared,
               &barriers) == 7) {
    cudaOccDeviceProp device;
    device.computeMajor = arch / 10;
    device.computeMinor = arch % 10;
    device.maxThreadsPerBlock = 1024;
    device.maxThreadsPerMultiprocessor = slots;
    device.regsPerBlock = device.regsPerMultiprocessor = 65536;
    device.warpSize = 32;
    device.numSms = 1;
    device.sharedMemPerBlock = 48 * 1024;
    device.sharedMemPerMultiprocessor = kib * 1024;
    device.reservedSharedMemPerBlock = arch >= 80 ? 1024 : 0;
    device.sharedMemPerBlockOptin = kib * 1024 - device.reservedSharedMemPerBlock;
    cudaOccFuncAttributes kernel;
    kernel.maxThreadsPerBlock = 1024;
    kernel.numRegs = registers;
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    kernel.maxDynamicSharedSizeBytes = shared;
    kernel.numBlockBarriers = barriers;
    cudaOccDeviceState state;
    cudaOccResult result;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads, shared))
      puts("-1 0");
    else
      printf("%d %u\n", result.activeBlocksPerMultiprocessor, result.limitingFactors);
  }
}
"""


@pytest.fixture(scope="module")
def nvidia(program, tmp_path_factory):
    try:
        files = metadata.files("nvidia-cuda-runtime")
    except metadata.PackageNotFoundError:
        pytest.skip("needs the compile extra")
    header = next(file.locate() for file in files if file.name == "cuda_occupancy.h")
    binary = tmp_path_factory.mktemp("oracle") / "oracle"
    command = [program("g++"), "-x", "c++", "-", f"-I{header.parent}", "-o", binary]
    subprocess.run(command, input=ORACLE, text=True, check=True)

    def ask(arch, cases):
        lines = "\n".join(" ".join(map(str, (arch, *DEVICES[arch], *case))) for case in cases)
        printed = subprocess.run(binary, input=lines, text=True, check=True, capture_output=True)
        return [tuple(map(int, line.split())) for line in printed.stdout.splitlines()]

    return ask


def test_every_architecture_meets_the_oracle():
    assert list(MULTIPROCESSORS) == [f"sm_{number}" for number in DEVICES]


@pytest.mark.parametrize("arch", DEVICES)
def test_blocks_and_limiter_are_those_of_nvidias_header(nvidia, arch):
    registers = (0, 16, 24, 32, 33, 40, 41, 48, 64, 65, 72, 80, 92, 128, 129, 168, 169, 255)
    threads = (1, 32, 33, 64, 96, 128, 160, 256, 288, 384, 512, 640, 768, 1000, 1024)
    shared = (0, 1, 3000, 6272, 6273, 20_000, 49_152, 65_536, 101_376, 101_377, 232_448, 232_449)
    # CUDA 13.0's header gives sm_103 twice the barriers that CUDA 13.5's does.
    barriers = (1,) if arch == 103 else (1, 5)
    cases = list(itertools.product(registers, threads, shared, barriers))
    answers = nvidia(arch, cases)
    if answers[0][0] < 0:
        pytest.skip(f"the installed header is older than sm_{arch}")
    for case, (blocks, factors) in zip(cases, answers, strict=True):
        figures = dict(
            zip(("registers", "threads_per_block", "shared_bytes", "barriers"), case, strict=True)
        )
        ours = wd.occupancy(**figures, arch=f"sm_{arch}")
        assert ours.blocks == blocks, case
        assert LIMITERS[ours.limiter] & factors, case


@pytest.mark.parametrize(("name", "launches"), [("fp32", 120), ("fp16", 113)])
def test_each_resnet_launch_has_nsights_own_figure(exports, name, launches):
    path = exports / f"own/resnet-{name}.raw.csv"
    log_lines = sum(line.startswith("==") for line in path.read_text().splitlines())
    units = pd.read_csv(path, skiprows=log_lines, nrows=1).iloc[0]
    page = pd.read_csv(path, skiprows=[*range(log_lines), log_lines + 1], thousands=",")
    shared = sum(
        page[column] * {"byte/block": 1, "Kbyte/block": 1000}[units[column]]
        for column in (
            "launch__shared_mem_per_block_static",
            "launch__shared_mem_per_block_dynamic",
        )
    )
    ours = [
        wd.occupancy(registers=r, threads_per_block=t, shared_bytes=round(s), arch="sm_90")
        for r, t, s in zip(
            page["launch__registers_per_thread"], page["launch__block_size"], shared, strict=True
        )
    ]
    assert len(ours) == launches
    assert [100 * found.occupancy for found in ours] == pytest.approx(
        list(page["sm__maximum_warps_per_active_cycle_pct"]), abs=0.006
    )


@pytest.mark.parametrize("arch", ["sm_70", "sm_80", "sm_90a", "9.0", 90, "compute_90"])
def test_the_celeritas_regression(arch):
    found = [
        wd.occupancy(registers=r, threads_per_block=256, arch=arch) for r in (48, 92, 123, 128)
    ]
    assert [(each.blocks, each.warps, each.occupancy) for each in found] == [
        (5, 40, 0.625),
        *[(2, 16, 0.25)] * 3,
    ]
    assert (found[1].limiter, found[1].registers_to_cut, found[1].next_occupancy) == (
        "registers",
        12,
        0.375,
    )


@given(
    st.integers(1, 255),
    st.integers(1, 1024),
    st.integers(0, 240_000),
    st.sampled_from(list(DEVICES)),
)
def test_the_cuts_are_the_least_that_add_a_block(registers, threads, shared, arch):
    def at(registers, shared):
        return wd.occupancy(
            registers=registers, threads_per_block=threads, shared_bytes=shared, arch=arch
        )

    now = at(registers, shared)
    if now.next_occupancy is None:
        assert at(0, 0).blocks == now.blocks
        return
    fewer, less = registers - now.registers_to_cut, shared - now.shared_bytes_to_cut
    assert at(fewer, less).occupancy == now.next_occupancy > now.occupancy
    assert fewer == registers or at(fewer + 1, less).blocks == now.blocks
    assert less == shared or at(fewer, less + 1).blocks == now.blocks


@pytest.mark.parametrize(
    "wrong",
    [
        {"arch": "sm_61"},
        {"arch": "sm_130"},
        {"arch": None},
        {"threads_per_block": None},
        {"threads_per_block": 0},
        {"threads_per_block": 2048},
        {"registers": 256},
        {"registers": float("nan")},
        {"shared_bytes": -1},
    ],
)
def test_what_is_unknown_or_impossible_gives_no_figure(wrong):
    figures = {
        "registers": 32,
        "threads_per_block": 256,
        "shared_bytes": 0,
        "arch": "sm_90",
    } | wrong
    with pytest.raises(wd.WarpdeltaError):
        wd.occupancy(**figures)
    profile = wd.Profile(resources=pd.DataFrame([{"kernel": "k", **figures}]))
    assert profile.resources[["occupancy", "limiter"]].isna().all(axis=None)


def test_a_profile_gains_occupancy_but_keeps_a_tools_own():
    figures = {"arch": "sm_90", "registers": 92, "threads_per_block": 256, "shared_bytes": 0}
    rows = [{"kernel": "a", **figures}, {"kernel": "b", "occupancy": 0.125, **figures}]
    resources = wd.Profile(resources=pd.DataFrame(rows)).resources
    assert list(resources["occupancy"]) == [0.25, 0.125]
    assert row(resources, kernel="a")["limiter"] == "registers"
    assert pd.isna(row(resources, kernel="b")["limiter"])
