"""The in-process collector on a real GPU, under each kind of kernel that users launch."""

import linecache
import os
import subprocess
import sys
import textwrap
from functools import partial
from pathlib import Path

import pytest

import warpdelta as wd
from builders import row
from warpdelta.api import stalls
from warpdelta.capture.live.cupti_tracer import load_cupti
from warpdelta.capture.live.detaching import detach

pytestmark = pytest.mark.gpu

SOURCE = (Path(__file__).parent / "data" / "kernels.cu").read_text()
BLOCKS = 4096


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def conflicts(cupy, source=SOURCE):
    kernel = cupy.RawKernel(source, "conflicts")
    x, y = cupy.ones((2, BLOCKS * 1024), "f4")

    def launch():
        kernel((BLOCKS,), (32, 32), (x, y))
        return y

    launch()  # so that its module is loaded before the collector starts
    return launch


def from_a_cell(text):
    """Runs code as a notebook does, where its source is in no file."""
    name, text, variables = "/no/such/cell.py", textwrap.dedent(text), {"__name__": __name__}
    linecache.cache[name] = (0, None, text.splitlines(True), name)
    exec(compile(text, name, "exec"), variables)
    return variables


def collected(code, **options):
    profile = wd.record(code, stalls=True, **options)
    assert profile.meta["notes"] == []
    assert profile.meta["parameters"]["collector"] == "cupti"
    assert set(profile.limits["kernel"]) == set(profile.kernels["kernel"])
    assert profile.sass["samples"].sum() > 0 < profile.sass["instructions"].sum()
    return profile


def hottest(profile):
    return profile.lines.nlargest(1, "samples")["source"].item()


def test_cupy_kernels_of_one_name_each_show_their_own_source(cupy):
    padded = "\n\n" + SOURCE.replace("[32][32]", "[32][33]")
    variants = {"old": conflicts(cupy), "new": conflicts(cupy, padded)}
    result = wd.measure(variants, stalls=True)
    old, new = result.profiles.values()
    assert old.meta["notes"] == []
    assert tuple(old.causes.loc[0, ["cause", "line"]]) == ("bank_conflicts", 4)
    assert 6 in set(new.lines["line"]) - set(old.lines["line"])
    assert row(result.causes, cause="bank_conflicts")["status"] == "removed"
    assert old.sass["instructions"].max() == BLOCKS * 32
    assert old.sass["sectors"].sum() == 2 * BLOCKS * 1024 * 4 / 32


def test_the_readmes_example_names_its_cause_with_no_nsight(cupy, monkeypatch):
    monkeypatch.setattr(stalls, "find_tool", lambda name: None)
    readme = (Path(__file__).parents[3] / "README.md").read_text()
    example = readme.partition("```python")[2].partition("```")[0].replace(".explore()", "")
    result = from_a_cell(example.replace("wd.measure", "result = wd.measure"))["result"]
    print(result)
    assert row(result.causes, cause="uncoalesced")["status"] == "removed"
    assert row(result.profiles["old"].causes, cause="uncoalesced")["line"] == 3


def test_pytorch_on_many_gigabytes(torch):
    x, w = torch.randn(1 << 18, 4096, device="cuda"), torch.randn(2048, 2048, device="cuda")
    profile = collected(lambda: [x.softmax(-1)[0], (w @ w)[0]])
    assert "dram" in set(profile.limits["bound_by"])
    assert "no_tensor_cores" in set(profile.causes["cause"])


def test_torch_compile(torch):
    x = torch.randn(1 << 24, device="cuda")
    fused = torch.compile(lambda x: (x.sin() * 2 + x).relu())
    fused(x)
    assert collected(lambda: fused(x)).lines["source"].str.contains("tl.load").any()


def test_triton_from_a_cell_that_writes_in_place(torch):
    pytest.importorskip("triton")
    double = from_a_cell("""
        import triton, triton.language as tl

        @triton.jit
        def double(x, BLOCK: tl.constexpr):
            at = x + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
            tl.store(at, 2 * tl.load(at))
    """)["double"]
    x = torch.ones(1 << 22, device="cuda")
    variants = {str(n): lambda n=n: double[(len(x) // n,)](x, n) for n in (256, 1024)}
    result = wd.measure(variants, setup=lambda: x.fill_(1), outputs=x, stalls=True)
    assert bool((x == 2).all())
    for profile in result.profiles.values():
        assert profile.meta["notes"] == []
        assert "tl.store(at" in hottest(profile)
        assert set(profile.sass["kernel"]) == {"double"}


@pytest.mark.parametrize("lineinfo", [True, False])
def test_numba_from_a_cell(cupy, lineinfo):
    pytest.importorskip("numba.cuda")
    scale = from_a_cell(f"""
        from numba import cuda

        @cuda.jit(lineinfo={lineinfo})
        def scale(x, y):
            at = cuda.grid(1)
            y[at] = 2 * x[at]
    """)["scale"]
    x, y = cupy.ones((2, 1 << 22), "f4")
    profile = wd.record(lambda: scale[16384, 256](x, y), stalls=True)
    assert len(profile.stalls)
    if lineinfo:
        assert hottest(profile) == "y[at] = 2 * x[at]"
    else:
        assert "cuda.jit(lineinfo=True)" in profile.meta["notes"][0]


def test_a_cuda_graph(cupy):
    launch, other = conflicts(cupy), cupy.ones(1 << 22, "f4")
    other += 1
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        launch()
        other += 1
        launch()
        graph = stream.end_capture()
    profile = wd.record(graph.launch, stalls=True)
    assert "tile[row][k]" in "".join(profile.lines.nlargest(2, "samples")["source"])
    assert len(profile.stalls)
    assert "without the graph" in profile.meta["notes"][0]


def test_a_pytorch_graph_of_compiled_kernels(torch):
    x = torch.randn(1 << 24, device="cuda")
    fused = torch.compile(lambda x: (x.sin() * 2 + x).relu())
    expected, graph = fused(x), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = fused(x)
    profile = wd.record(graph.replay, stalls=True)
    assert profile.lines["source"].str.contains("tl.load").any()
    y.zero_()
    graph.replay()
    assert torch.equal(y, expected)


def test_a_graph_goes_on_working_between_recordings(cupy):
    count, calls = cupy.zeros(1, "i8"), []
    count += 0
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        for _ in range(100):
            count += 1
        graph = stream.end_capture()

    def launch():
        calls.append(graph.launch())

    for wanted in (False, True, False, True):
        result = wd.measure({"a": launch, "b": launch}, rounds=5, stalls=wanted)
        assert len(result.profiles["a"].launches) == 500
        assert result.profiles["a"].stalls.empty != wanted
        launch()
    assert count.item() == 100 * len(calls)


def test_a_kernel_that_was_run_between_two_recordings(cupy):
    collected(conflicts(cupy))
    edited = conflicts(cupy, SOURCE.replace("sum = 0", "sum = 1"))
    assert "tile[row][k]" in "".join(collected(edited).lines["source"])


def test_after_an_interrupt_at_any_stage_the_next_recording_works(cupy):
    launch, calls = conflicts(cupy), []

    def interrupted(at):
        calls.append(launch())
        if len(calls) == at:
            raise KeyboardInterrupt

    collected(lambda: interrupted(0))
    for at in (4, len(calls) - 2, len(calls)):
        calls.clear()
        with pytest.raises(KeyboardInterrupt):
            wd.record(lambda at=at: interrupted(at), stalls=True)
        assert "tile[row][k]" in "".join(collected(launch).lines["source"])


def test_times_and_host_memory_are_as_before_after_many_collections(cupy):
    launch = conflicts(cupy)

    def state():
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        time = wd.record(launch, repeat=20).kernels["median_ns"].item()
        return time, pages * os.sysconf("SC_PAGE_SIZE")

    untouched = state()
    for _ in range(3):
        collected(launch)
    before = state()
    for _ in range(10):
        collected(launch)
    after = state()
    print(untouched, before, after)
    assert after[0] == pytest.approx(untouched[0], rel=0.02)
    assert after[1] - before[1] < 30 << 20


def gpu_bytes_lost(cupy, action, times):
    # The driver keeps the memory of destroyed streams for new ones, which would hide a loss.
    held = [cupy.cuda.Stream() for _ in range(200)]
    action()
    free = cupy.cuda.Device().mem_info[0]
    for _ in range(times):
        action()
    lost = free - cupy.cuda.Device().mem_info[0]
    del held
    return lost


@pytest.mark.xfail(strict=True, reason="CUPTI never frees the stream that it makes as it attaches")
def test_collections_take_no_gpu_memory(cupy):
    assert gpu_bytes_lost(cupy, partial(collected, conflicts(cupy)), 10) < 4 << 20


def test_a_collection_loses_only_what_attaching_cupti_twice_does(cupy):
    by_attaching = gpu_bytes_lost(cupy, partial(detach, load_cupti()), 20)
    assert gpu_bytes_lost(cupy, partial(collected, conflicts(cupy)), 10) < by_attaching + (4 << 20)


def test_python_exits_cleanly_though_cupy_was_loaded_after_cupti(cupy):
    script = """
        import warpdelta as wd
        with wd.record():
            import cupy
        x = cupy.ones(1 << 20)
        assert wd.record(lambda: x + 1, stalls=True).sass["instructions"].sum() > 0
    """
    assert subprocess.run([sys.executable, "-c", textwrap.dedent(script)]).returncode == 0


def test_of_many_kernels_the_longest_and_the_named_get_counters(cupy):
    x = cupy.ones(1 << 20, "f4")
    kernels = [cupy.ElementwiseKernel("T x", "T y", "y = x", f"step{n:02}") for n in range(20)]

    def model():
        for number, kernel in enumerate(kernels):
            kernel(x if number < 16 else x[:32])

    profile = wd.record(model, stalls=True, kernels=["step19"])
    assert len(profile.limits) == 17
    assert any("got no counters" in note for note in profile.meta["notes"])
