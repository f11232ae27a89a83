"""The real CUPTI, NVTX and ncu, under the libraries that users launch kernels with."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import warpdelta as wd
from builders import row
from warpdelta.capture.live.cupti_tracer import tracing

pytestmark = pytest.mark.gpu

SPIN = r"""
extern "C" __global__ void spin(float* y, int steps) {
    float v = threadIdx.x;
    for (int i = 0; i < steps; ++i)
        v = v * 0.999f + 1.0f;
    y[blockIdx.x * blockDim.x + threadIdx.x] = v;
}
"""
CHASE = r"""
extern "C" __global__ void chase(int* links) {
    int at = 0;
    for (int i = 0; i < 1000; ++i) at = __ldcg(links + at);
    links[1] = at;
}
"""


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def spin(cupy):
    kernel, y = cupy.RawKernel(SPIN, "spin"), cupy.zeros(128 * 32, "f4")
    return lambda steps=20_000: kernel((32,), (128,), (y, np.int32(steps))) or y


def run_script(tmp_path, script, prefix=(), **environment):
    path = tmp_path / "script.py"
    path.write_text(textwrap.dedent(script))
    clean = {name: value for name, value in os.environ.items() if not name.startswith("NVTX_")}
    done = subprocess.run(
        [*prefix, sys.executable, path],
        capture_output=True,
        text=True,
        env=clean | environment,
        timeout=120,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_only_the_work_of_a_discarded_block_is_lost(spin):
    with tracing() as tracer:
        spin()
        tracer.synchronize()
        with tracer.discarding_work():
            for _ in range(50):
                spin(10)
            tracer.synchronize()
        spin()
        tracer.synchronize()
        records = tracer.collect()
    first, last = (each for each in records.kernels if each.kernel == "spin")
    assert last.duration_ns == pytest.approx(first.duration_ns, rel=0.5)
    assert {first.correlation, last.correlation} <= records.api_calls.keys()
    assert not records.dropped


def test_twice_the_work_takes_twice_the_time(spin):
    result = wd.measure({"once": spin, "twice": lambda: spin(40_000)})
    found = row(result.timing, kernel="spin")
    assert found["verdict"] == "slower"
    assert found["ratio"] == pytest.approx(2, rel=0.05)
    launch = row(result.profiles["once"].launches, launch=0)
    assert (launch["grid"], launch["block"]) == ("(32, 1, 1)", "(128, 1, 1)")
    assert result.profiles["once"].meta["notes"] == []


def test_a_variant_that_leaves_a_shared_array_alone_is_caught(cupy, spin):
    y = spin()
    variants = {"works": spin, "idles": lambda: (cupy.ones(4), y)[1], "works too": spin}
    for outputs in (None, y):
        result = wd.measure(variants, outputs=outputs, rounds=5)
        assert list(result.outputs["verdict"]) == ["differs", "same"]


def test_ranges_arrive_however_they_were_written(cupy, spin):
    nvtx = pytest.importorskip("nvtx")

    @nvtx.annotate("decorated")
    def work():
        with nvtx.annotate("plain"), nvtx.annotate("named", domain="mine"):
            spin()
        cupy.cuda.nvtx.RangePush("from cupy")
        spin()
        cupy.cuda.nvtx.RangePop()
        started = nvtx.start_range("started")
        spin()
        nvtx.end_range(started)

    work()
    for _ in range(2):
        profile = wd.record(work)
        assert set(profile.ranges["range"]) == {
            "decorated",
            "plain",
            "mine:named",
            "from cupy",
            "started",
        }
        assert row(profile.ranges, range="plain")["gpu_ns"] == profile.launches["duration_ns"][0]
        assert profile.meta["notes"] == []


def test_ranges_that_were_set_up_between_two_recordings(spin):
    nvtx = pytest.importorskip("nvtx")
    for number in range(3):
        wd.record(spin)
        inner = nvtx.annotate(f"inner {number}", domain=f"domain {number}")(spin)
        work = nvtx.annotate(f"outer {number}")(inner)
        work()
        expected = {f"outer {number}", f"domain {number}:inner {number}"}
        assert set(wd.record(work).ranges["range"]) == expected


def test_ranges_that_cannot_arrive_are_reported(tmp_path):
    script = """
        import cupy, nvtx
        nvtx.mark("too early")
        import warpdelta as wd
        print(wd.record(lambda: cupy.ones(4)).meta["notes"])
    """
    assert "Ranges opened through nvtx are missing" in run_script(tmp_path, script)


@pytest.mark.parametrize("failure", [ValueError, KeyboardInterrupt])
def test_recording_works_again_after_a_failure(spin, failure):
    def fail():
        spin()
        raise failure

    with pytest.raises(failure):
        wd.measure({"a": spin, "b": fail})
    with wd.record(), pytest.raises(wd.WarpdeltaError, match="nested"):
        wd.record(spin)
    assert len(wd.record(spin).launches) == 1


def test_streams_copies_and_graphs(cupy, spin):
    streams = [cupy.cuda.Stream(non_blocking=True) for _ in range(2)]
    spin()
    with streams[0]:
        streams[0].begin_capture()
        spin(), spin()
        graph = streams[0].end_capture()

    def on_two_streams():
        for stream in streams:
            with stream:
                spin()

    with wd.record() as profile:
        cupy.cuda.nvtx.RangePush("graph")
        graph.launch(streams[0])
        cupy.cuda.nvtx.RangePop()
        spin().get()
    assert list(profile.launches["range_call"].notna()) == [True, True, False]
    assert row(profile.transfers, kind="device_to_host")["bytes"] == 4 * 128 * 32
    result = wd.measure({"graph": lambda: graph.launch(streams[0]), "streams": on_two_streams})
    assert result.profiles["streams"].launches["stream"].nunique() == 2
    assert row(result.total)["verdict"] == "faster"


def test_a_cold_cache_slows_a_kernel_that_fits_in_it(cupy):
    chase = cupy.RawKernel(CHASE, "chase")
    links = cupy.arange(1 << 18, dtype="i4") + 256
    variants = dict.fromkeys("ab", lambda: chase((1,), (1,), (links,)))
    warm, cold = (wd.measure(variants, cold_cache=flag, rounds=50) for flag in (False, True))
    assert row(cold.total)["before_ns"] > 1.3 * row(warm.total)["before_ns"]
    assert cold.profiles["a"].transfers.empty


@pytest.mark.parametrize("collector", ["cupti", "ncu"])
def test_stalls_and_lines_of_a_kernel_given_as_a_string(spin, program, collector):
    if collector == "ncu":
        program("ncu")
    profile = wd.record(spin, stalls=True, collector=collector)
    assert profile.meta["notes"] == []
    assert (profile.meta["timer"], len(profile.launches)) == ("cupti", 1)
    assert profile.stalls.nlargest(1, "share")["reason"].item() == "wait"
    assert "0.999f" in profile.lines.nlargest(1, "samples")["source"].item()
    assert row(profile.resources)["occupancy"] == 1


def test_under_ncu_recording_is_refused_clearly(tmp_path, program):
    script = """
        import warpdelta as wd, cupy
        cupy.ones(4)
        try:
            wd.record(lambda: cupy.ones(4))
        except wd.WarpdeltaError as error:
            print(error)
    """
    prefix = [program("ncu"), "--clock-control=none", "--section=LaunchStats"]
    assert "one profiler at a time" in run_script(tmp_path, script, prefix)


def test_pytorch_before_during_and_after_its_own_profiler(tmp_path):
    pytest.importorskip("torch")
    script = """
        import torch, warpdelta as wd
        x = torch.randn(2048, 2048, device="cuda", dtype=torch.bfloat16)
        def step():
            with torch.cuda.nvtx.range("step"):
                return x @ x
        step()
        first = wd.record(step)
        assert list(first.ranges["range"]) == ["step"], first
        with torch.profiler.profile() as theirs:
            step()
            try:
                wd.record(step)
            except wd.WarpdeltaError as error:
                print(error)
        assert any(event.device_time_total for event in theirs.key_averages())
        result = wd.measure({"a": step, "b": step})
        print(result)
        assert result.outputs["verdict"].item() == "same"
        ratio = result.total["before_ns"].item() / first.kernels["total_ns"].sum()
        assert 0.9 < ratio < 1.1, ratio
    """
    assert "torch.profiler is active" in run_script(tmp_path, script)


def test_triton_and_numba_kernels_from_a_notebook_cell(tmp_path, program):
    program("ncu")
    pytest.importorskip("triton")
    pytest.importorskip("numba.cuda")
    script = '''
        import linecache
        cell = """
        import torch, triton, triton.language as tl, warpdelta as wd
        from numba import cuda

        @triton.jit
        def with_triton(x, y, BLOCK: tl.constexpr):
            at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
            tl.store(y + at, 2 * tl.load(x + at))

        @cuda.jit(lineinfo=True)
        def with_numba(x, y):
            at = cuda.grid(1)
            y[at] = 2 * x[at]

        x = torch.randn(1 << 22, device="cuda")
        y = torch.empty_like(x)
        variants = {
            "triton": lambda: with_triton[(4096,)](x, y, 1024),
            "numba": lambda: with_numba[16384, 256](x, y),
        }
        result = wd.measure(variants, outputs=y, stalls=True, collector="ncu")
        print(result)
        assert result.outputs["verdict"].item() == "same"
        assert all(len(profile.stalls) for profile in result.profiles.values())
        """
        linecache.cache["/no/such/cell.py"] = (0, None, cell.splitlines(True), "/no/such/cell.py")
        exec(compile(cell, "/no/such/cell.py", "exec"))
    '''
    assert "missing" not in run_script(tmp_path, script)


@pytest.mark.parametrize("stalls", [False, True])
def test_a_triton_kernel_that_spills(tmp_path, stalls):
    pytest.importorskip("triton")
    script = f"""
        import torch, triton, triton.language as tl, warpdelta as wd

        @triton.jit
        def softmax(x, y, WIDTH: tl.constexpr):
            at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
            row = tl.load(x + at)
            row = tl.exp(row - tl.max(row, 0))
            tl.store(y + at, row / tl.sum(row, 0))

        x = torch.randn(256, 16384, device="cuda")
        y = torch.empty_like(x)

        def launch(warps):
            return softmax[(256,)](x, y, 16384, num_warps=warps)

        assert launch(16).n_spills == 0 < launch(1).n_spills
        variants = {{"wide": lambda: launch(16), "narrow": lambda: launch(1)}}
        result = wd.measure(variants, outputs=y, rtol=1e-4, stalls={stalls})
        frames = [side.resources["local_bytes"].item() for side in result.profiles.values()]
        assert [frame // 4 for frame in frames] == [0, launch(1).n_spills], frames
        print(*result.findings["text"][result.findings["kind"] == "spills"])
    """
    assert "softmax keeps more out of registers: local memory 0 →" in run_script(tmp_path, script)


def test_the_stack_frame_of_a_cupy_kernel(cupy, spin):
    source = """extern "C" __global__ void spin(float* y, int steps) {
        float window[64];
        for (int i = 0; i < steps; ++i) window[i % 64] = y[i];
        y[threadIdx.x] = window[threadIdx.x % 64];
    }"""
    kernel, y = cupy.RawKernel(source, "spin"), cupy.zeros(128, "f4")
    result = wd.measure({"a": spin, "b": lambda: kernel((1,), (128,), (y, np.int32(128)))})
    change = row(result.resources, resource="local_bytes")
    assert (change["before"], change["after"]) == (0, kernel.local_size_bytes)
    assert "spills" in result.findings["kind"].tolist()


def test_after_a_real_fault_what_was_measured_is_kept(tmp_path):
    script = """
        import cupy, numpy, warpdelta as wd
        source = 'extern "C" __global__ void put(float* y, long at) { y[at] = 1; }'
        put, y = cupy.RawKernel(source, "put"), cupy.zeros(64, "f4")
        places = {"old": 0, "new": 1, "wild": 1 << 40, "last": 2}
        variants = {
            label: lambda at=at: put((1,), (1,), (y, numpy.int64(at)))
            for label, at in places.items()
        }
        result = wd.measure(variants, skip_failures=True)
        assert list(result.profiles) == ["old", "new"]
        print(*result.profiles["old"].meta["notes"])
    """
    printed = run_script(tmp_path, script)
    assert "A fault in wild broke the CUDA context" in printed
    assert "Not reached: last." in printed
