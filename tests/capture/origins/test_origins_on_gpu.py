"""Origins, ranges and memory under the real libraries."""

import numpy as np
import pytest

import warpdelta as wd
from builders import row

pytestmark = pytest.mark.gpu

MB = 2**20


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


def operators_by_source(profile):
    origins = profile.origins
    print(origins.drop(columns="kernel").to_string())  # shown on a failure
    assert origins["total_ns"].sum() == profile.kernels["total_ns"].sum()
    assert set(origins["file"]) == {"test_origins_on_gpu.py"}
    return {source: set(own.dropna()) for source, own in origins.groupby("source")["operator"]}


def test_cupy_lines_copies_and_memory(cupy):
    x = cupy.ones(MB, "f4")

    def twice():
        y = x * 2
        z = y * 2
        return z.get()

    out = cupy.empty_like(x)
    result = wd.measure({"twice": twice, "once": lambda: cupy.multiply(x, 4, out=out).get()})
    profile = result.profiles["twice"]
    assert operators_by_source(profile) == {"y = x * 2": set(), "z = y * 2": set()}
    assert set(profile.transfers["source"]) == {"return z.get()"}
    assert profile.meta["parameters"]["peak_memory_bytes"] == 8 * MB
    assert profile.meta["parameters"]["array_bytes"] == 4 * MB


def test_a_block_and_a_lone_call_have_origins_on_request(cupy):
    x = cupy.ones(64)
    with wd.record(origins=True) as profile:
        y = x + 1
        cupy.sqrt(y)
    assert list(profile.launches["source"]) == ["y = x + 1", "cupy.sqrt(y)"]
    assert wd.record(lambda: x + 1).launches["line"].isna().all()
    assert wd.record(lambda: x + 1, origins=True).launches["line"].notna().all()


def test_a_graph_counts_under_the_line_that_launches_it(cupy):
    x, stream = cupy.ones(64), cupy.cuda.Stream(non_blocking=True)
    x += 1
    with stream:
        stream.begin_capture()
        x += 1
        x += 1
        graph = stream.end_capture()

    def replay():
        graph.launch(stream)

    profile = wd.record(replay, repeat=5)
    assert list(profile.launches["source"]) == ["graph.launch(stream)"] * 10
    assert "peak_memory_bytes" not in profile.meta["parameters"]


def test_numba_lines():
    cuda = pytest.importorskip("numba.cuda")

    @cuda.jit
    def double(values):
        values[cuda.grid(1)] *= 2

    x = cuda.to_device(np.zeros(1 << 16, "f4"))

    def both():
        double[256, 256](x)
        double[512, 128](x)

    launches = wd.record(both, repeat=5).launches
    assert set(zip(launches["block"], launches["source"], strict=True)) == {
        ("(256, 1, 1)", "double[256, 256](x)"),
        ("(128, 1, 1)", "double[512, 128](x)"),
    }


def test_backward_kernels_count_under_their_forward_line(torch):
    class Cube(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return x.pow(3)

        @staticmethod
        def backward(context, gradient):
            return gradient.neg()

    x, w = (torch.randn(512, 512, device="cuda", requires_grad=True) for _ in range(2))

    def step():
        y = x @ w
        y = y.tanh()
        y = y[0]
        loss = Cube.apply(y).sum()
        loss.backward()

    profile = wd.record(step, repeat=5)
    found = operators_by_source(profile)
    assert found["y = x @ w"] == {"aten::mm"}
    assert found["y = y.tanh()"] == {"aten::tanh", "aten::tanh_backward"}
    assert "aten::fill_" in found["y = y[0]"]  # whose forward launches nothing
    assert found["return gradient.neg()"] == {"aten::neg"}
    assert found["loss.backward()"] == {"aten::fill_", "aten::add_"}
    products = profile.origins.query("operator == 'aten::mm'")
    assert set(products["source"]) == {"y = x @ w"}
    assert products["launches"].sum() >= 15  # cuBLAS may launch two kernels for one product
    assert profile.ranges.empty


@pytest.mark.parametrize("options", [{}, {"origins": True}, {"repeat": 5}])
def test_a_range_around_backward_holds_its_kernels(torch, options):
    x = torch.randn(2048, 2048, device="cuda", requires_grad=True)

    def step():
        with torch.profiler.record_function("forward"):
            loss = (x @ x).sum()
        with torch.profiler.record_function("backward"), torch.cuda.nvtx.range("inner"):
            loss.backward()

    step()
    profile = wd.record(step, **options)
    print(profile)
    assert set(profile.ranges["range"]) == {"forward", "backward", "inner"}
    assert profile.launches["range_call"].notna().all()
    forward, backward, inner = (
        row(profile.ranges, range=name)["gpu_ns"] for name in ("forward", "backward", "inner")
    )
    assert backward == inner > 0.55 * profile.kernels["total_ns"].sum()
    assert forward > 0


def test_code_that_uses_emit_nvtx_itself(torch):
    x = torch.ones(64, device="cuda")

    def step():
        with torch.autograd.profiler.emit_nvtx():
            return x * 2

    profile = wd.record(step, repeat=5)
    assert row(profile.ranges, range="aten::mul")["calls"] == 5
    assert operators_by_source(profile) == {"return x * 2": {"aten::mul"}}


def test_origins_after_pytorchs_own_profiler(torch):
    x = torch.ones(64, device="cuda")

    def step():
        with torch.profiler.record_function("step"):
            return x * 2

    with torch.profiler.profile():
        step()
    profile = wd.record(step, repeat=5)
    assert operators_by_source(profile) == {"return x * 2": {"aten::mul"}}
    assert row(profile.ranges, range="step")["gpu_ns"] > 0


def test_compiled_kernels_count_under_the_models_lines_and_nothing_is_compiled_again(torch):
    from torch._dynamo.utils import counters

    @torch.compile
    def model(x):
        y = (x.sin() + 1).exp()
        y = y @ y
        torch._dynamo.graph_break()
        y = y + y.nonzero().sum()
        return y.cos() * 2

    x = torch.randn(256, 256, device="cuda", requires_grad=True)

    def step():
        x.grad = None
        model(x).sum().backward()

    step(), step()
    frames = counters["frames"]["total"]
    result = wd.measure({"a": step, "b": step}, rounds=5)
    print(result)
    found = operators_by_source(result.profiles["a"])
    assert counters["frames"]["total"] == frames
    assert "aten::mm" in found["y = y @ y"]
    for line in ("y = (x.sin() + 1).exp()", "return y.cos() * 2"):
        assert any(operator.startswith("triton_") for operator in found[line])


def test_pytorchs_peak_memory_and_the_gpus_limits(torch):
    a, b = torch.ones(2, MB, device="cuda")
    variants = {"separate": lambda: a + a * b, "fused": lambda: torch.addcmul(a, a, b)}
    result = wd.measure(variants, bytes_moved=12 * MB, flops=2 * MB)
    print(result)
    assert list(result.usage["peak_memory_bytes"]) == [8 * MB, 4 * MB]
    assert "warm_cache" in list(result.findings["kind"])
    assert result.usage["bytes_per_s"][1] == pytest.approx(12e9 * MB / result.total["after_ns"][0])
    said = result.profiles["fused"].meta["parameters"]
    assert said["l2_bytes"] == torch.cuda.get_device_properties().L2_cache_size
    assert 1e10 < said["peak_bytes_per_s"] < said["peak_fp32_flops_per_s"] < 1e15


def test_triton_lines_and_configurations_that_fail(torch):
    triton, tl = pytest.importorskip("triton"), pytest.importorskip("triton.language")
    globals()["tl"] = tl  # Triton looks for it there

    @triton.jit
    def double(x, y, BLOCK: tl.constexpr):
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(y + at, 2 * tl.load(x + at))

    x, y = torch.ones(2, 4 * MB, device="cuda")

    def launch(block):
        double[(len(x) // block,)](x, y, block)

    blocks = (32, 64, 100, 128, 512, 1024, 2048)
    variants = {str(block): lambda block=block: launch(block) for block in blocks}
    result = wd.measure(variants, outputs=y, skip_failures=True)
    print(result)
    ((label, error),) = result.profiles["32"].meta["parameters"]["failed_variants"].items()
    assert (label, "power of 2" in error) == ("100", True)
    assert set(result.best) <= {"512", "1024", "2048"}
    assert operators_by_source(result.profiles["64"]) == {
        "double[(len(x) // block,)](x, y, block)": set()
    }
