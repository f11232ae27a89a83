"""From what CUPTI hands over to a profile, with no GPU.

counters.bin.xz is the range profiler's buffer for LAUNCHES, recorded on an H100 from kernels.cubin.
The samples and instruction counts here are made up, to be easy to add.
"""

import ctypes
import lzma
import os
from pathlib import Path

import pytest

import warpdelta as wd
from builders import row
from warpdelta.capture.live.records import Kernel
from warpdelta.capture.sampling import listings, triton_cubins
from warpdelta.capture.sampling.collector import notes_of, profile_of
from warpdelta.capture.sampling.cubins import matched
from warpdelta.capture.sampling.disassembly import disassemble
from warpdelta.capture.sampling.launch_metrics import METRICS, decoded, plan_for
from warpdelta.capture.sampling.library import Refused, call
from warpdelta.capture.sampling.metric_tables import Gpu
from warpdelta.capture.sampling.readings import Function, Readings, Samples

pytest.importorskip("nvidia.cu13", reason="needs the compile and dev extras")

DATA = Path(__file__).parent / "data"
CUBIN = (DATA / "kernels.cubin").read_bytes()
CHECKSUM = 3542218827  # as the samples that were taken on the H100 name it
PATH = "/opt/kernels/kernels.cu"  # where it was compiled
CONFLICTS, STRIDED = Function("conflicts", CHECKSUM), Function("_Z7stridedPKfPf", CHECKSUM)
CUBINS = dict.fromkeys([CONFLICTS, STRIDED], CUBIN)
LAUNCHES = [
    Kernel(71, 0, 672_752, 0, 7, CONFLICTS.name, (4096, 1, 1), (32, 32, 1), 30, None, 4096),
    Kernel(72, 0, 33_985, 0, 7, STRIDED.name, (16384, 1, 1), (256, 1, 1), 16, None, 0),
    Kernel(73, 0, 34_625, 0, 7, STRIDED.name, (16384, 1, 1), (256, 1, 1), 16, None, 0),
]
H100 = Gpu("sm_90", 132, 2_619_000, 5120)


@pytest.fixture(scope="module")
def buffer():
    data = lzma.decompress((DATA / "counters.bin.xz").read_bytes())
    return ctypes.create_string_buffer(data, len(data))


@pytest.fixture(scope="module")
def metrics(buffer):
    return decoded(plan_for(b"GH100"), buffer, LAUNCHES, range(3))


@pytest.fixture(scope="module")
def code():
    return disassemble(CUBIN, {CONFLICTS.name, STRIDED.name})


def first(code, function, opcode):
    return next(each for each in code[function.name] if each.text.startswith(opcode))


def profile(readings):
    listed = listings.list_code(readings, [], {PATH: (DATA / "kernels.cu").read_text()})
    found = profile_of(readings, listed, LAUNCHES, H100)
    found.meta["notes"] = notes_of(readings, listed)
    return wd.Profile._from_data(found)


def test_a_recorded_buffer_gives_each_launch_its_metrics(metrics):
    assert [own["gpu__time_duration.sum"] for own in metrics.values()] == [673_120, 35_072, 35_360]
    assert metrics[1]["smsp__inst_executed.sum"] == 20 * 16384 * 256 / 32


@pytest.mark.parametrize("launches", [LAUNCHES[::-1], LAUNCHES[:2], LAUNCHES + LAUNCHES])
def test_metrics_are_never_given_to_other_launches(buffer, launches):
    with pytest.raises(Refused, match="differ from call to call"):
        decoded(plan_for(b"GH100"), buffer, launches, range(2))


@pytest.mark.parametrize("chip", [b"TU104", b"GA100", b"AD102", b"GB100"])
def test_other_chips_lack_only_the_metrics_of_units_that_they_lack(chip):
    lacking = set(METRICS) - set(plan_for(chip).metrics)
    absent = ("fmaheavy", "gmma", "warpgroup_arrive", "imc_miss")
    assert [name for name in lacking if not any(unit in name for unit in absent)] == []


def test_metrics_alone_give_stalls_limits_and_occupancy(metrics):
    found = profile(Readings(metrics=metrics))
    stall = row(found.stalls, kernel="strided(float const*, float*)", reason="long_scoreboard")
    assert stall["share"] == pytest.approx(0.8, abs=0.02)
    assert list(found.limits["bound_by"]) == ["l1", "l2"]
    assert found.limits["peak_bytes_per_s"][0] == pytest.approx(3.35e12, rel=0.01)
    waves = row(found.metrics, kernel="conflicts", metric="launch__waves_per_multiprocessor")
    assert waves["value"] == pytest.approx(4096 / 2 / 132)


def test_an_inlined_instruction_has_its_own_line_and_then_its_callers(code):
    assert call("GetCubinCrc", cubinSize=len(CUBIN), cubin=CUBIN).cubinCrc == CHECKSUM
    assert first(code, CONFLICTS, "FFMA").places == ((PATH, 4), (PATH, 13))
    assert first(code, CONFLICTS, "STS").places == ((PATH, 11),)
    loop = first(code, STRIDED, "BRA")
    assert loop.text == f"BRA {loop.address:#x}"


def test_samples_and_counts_are_per_launch_and_a_caller_includes_what_it_inlines(code, metrics):
    product, store = (first(code, CONFLICTS, opcode).address for opcode in ("FFMA", "STG"))
    load = first(code, STRIDED, "LDG").address
    sampled = {
        CONFLICTS: {product: {"short_scoreboard": 300}, store: {"wait": 100}},
        STRIDED: {load: {"long_scoreboard": 80}},
    }
    counts = {
        CONFLICTS: {product: {"instructions": 100, "threads": 3200}},
        STRIDED: {load: {"instructions": 20, "sectors": 640, "ideal_sectors": 80}},
    }
    found = profile(
        Readings(metrics, Samples(sampled, 10, 2048), counts, matched(sampled, [CUBIN]))
    )
    assert found.meta["notes"] == []
    lines = found.lines.set_index("line")
    assert list(lines.loc[[4, 13, 18], "samples"]) == [30, 40, 4]
    assert list(lines.loc[[4, 13], "share"]) == [0.75, 1]
    assert tuple(lines.loc[13, ["file", "source"]]) == (
        "kernels.cu",
        "y[at] = column_sum(tile, threadIdx.x);",
    )
    assert list(found.sampling["launches"]) == [10, 20]
    assert set(found.stalls["family"]) == {"per_issue_active"}
    cause = row(found.causes, cause="uncoalesced")
    assert (cause["line"], "32 sectors a request" in cause["evidence"]) == (18, True)
    limit = row(found.limits, kernel="conflicts")
    assert limit["flops_per_s"] == pytest.approx(2 * 3200 / 673_120e-9)
    assert limit["peak_flops_per_s"] == pytest.approx(66.9e12, rel=0.01)


def test_samples_alone_give_stalls_and_leave_the_counts_missing(code):
    sampled = {STRIDED: {0: {"wait": 1}, first(code, STRIDED, "FADD").address: {"drain": 3}}}
    found = profile(Readings(samples=Samples(sampled), cubins=CUBINS))
    assert row(found.stalls, reason="drain")["share"] == 0.75
    assert found.sass["instructions"].isna().all()


@pytest.mark.parametrize(
    ("functions", "words"),
    [
        ([Function("conflicts", 1)], "did not hand over the machine code of conflicts"),
        ([CONFLICTS, Function("conflicts", 1)], "several builds of conflicts"),
    ],
)
def test_lines_that_cannot_be_told_are_left_out_with_the_reason(functions, words):
    sampled = Samples({function: {0: {"wait": 1}} for function in functions})
    found = profile(Readings(samples=sampled, cubins=CUBINS))
    assert found.lines.empty
    assert row(found.stalls, kernel="conflicts", reason="wait")["share"] == 1
    assert words in found.meta["notes"][0]


def test_without_a_line_table_the_switch_is_named_unless_a_twin_has_the_same_code():
    bare = CUBIN.replace(b"\0.debug_line\0", b"\0.debug_none\0")
    readings = Readings(samples=Samples({CONFLICTS: {0: {"wait": 1}}}), cubins={CONFLICTS: bare})
    instructions = listings.machine_code(CUBIN, "conflicts")
    another_build = CUBIN.replace(instructions, instructions[::-1])
    assert "lineinfo=True" in listings.list_code(readings, [another_build], {}).notes[0]
    twinned = listings.list_code(readings, [another_build, CUBIN], {})
    assert (twinned.notes, list(twinned.texts)) == ([], [PATH])


def test_kernels_that_differ_only_in_name_share_a_checksum_and_each_get_their_own_cubin():
    renamed, other = CUBIN.replace(b"conflicts", b"collision"), Function("collision", CHECKSUM)
    found = matched([CONFLICTS, other, Function("absent", CHECKSUM)], [CUBIN, renamed])
    assert found == {CONFLICTS: CUBIN, other: renamed}
    sampled = Samples({function: {0: {"wait": 1}} for function in found})
    listed = listings.list_code(Readings(samples=sampled, cubins=found), [], {})
    assert listed.instructions[other] == listed.instructions[CONFLICTS] != []


def test_of_tritons_equal_builds_the_newest_serves(tmp_path, monkeypatch):
    monkeypatch.setattr(triton_cubins, "_cache_folders", lambda: {tmp_path})
    moved = CUBIN.replace(b"/opt/kernels", b"/opt/another")
    for folder, cubin, written in (("a", moved, 2), ("b", CUBIN, 1)):
        path = tmp_path / folder / "conflicts.cubin"
        path.parent.mkdir()
        path.write_bytes(cubin)
        os.utime(path, (written, written))
    cached = triton_cubins.cached_cubins(["conflicts", "*"])
    assert (len(cached), matched([CONFLICTS], cached)) == (2, {CONFLICTS: moved})
