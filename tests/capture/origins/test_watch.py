"""Live origins, on the scripted GPU."""

import itertools
import sys
import threading
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

import warpdelta as wd
from builders import row
from scripted_gpu import ScriptedGpu
from scripted_torch import ScriptedTorch
from warpdelta.api import live
from warpdelta.capture.live.pytorch import noting_record_functions
from warpdelta.capture.origins import files, lines


@pytest.fixture
def gpu(monkeypatch):
    scripted = ScriptedGpu()
    monkeypatch.setattr(live, "live_session", lambda: nullcontext(scripted))
    monkeypatch.setattr(
        lines, "is_users", lambda file: files.is_users(file) and "scripted_" not in Path(file).name
    )
    return scripted


@pytest.fixture
def torch(gpu, monkeypatch):
    return ScriptedTorch(gpu, monkeypatch)


def last_round(profile, *columns):
    launches = profile.launches.astype(object)
    launches = launches.where(launches.notna(), None)
    if launches["round"].notna().any():
        launches = launches[launches["round"] == launches["round"].max()]
    rows = list(launches[list(columns)].itertuples(index=False, name=None))
    return rows if columns[1:] else [only for (only,) in rows]


def test_each_launch_has_the_innermost_line_of_the_users(gpu):
    def inner():
        gpu.launch("scale", 2000)
        return 3000

    def outer():
        gpu.launch("scale", 1000)
        gpu.launch("scale", inner())
        gpu.copy(500)

    profile = wd.measure({"a": outer, "b": inner}, rounds=5).profiles["a"]
    assert last_round(profile, "duration_ns", "source") == [
        (1000, 'gpu.launch("scale", 1000)'),
        (2000, 'gpu.launch("scale", 2000)'),
        (3000, 'gpu.launch("scale", inner())'),
    ]
    assert set(profile.transfers["source"]) == {"gpu.copy(500)"}
    origin = row(profile.origins, total_ns=5000)
    assert (origin["file"], origin["line"]) == ("test_watch.py", outer.__code__.co_firstlineno + 1)


def test_no_timed_call_is_followed_and_a_debugger_gets_its_hook_back(gpu):
    def debugger(frame, event, argument):
        return None

    def step():
        gpu.launch("scale", 1000 if sys.gettrace() is debugger else 9000)

    previous = sys.gettrace()
    sys.settrace(debugger)
    try:
        profile = wd.record(step, repeat=5)
        assert sys.gettrace() is debugger
    finally:
        sys.settrace(previous)
    assert set(profile.launches["duration_ns"]) == {1000}
    assert [launch.duration_ns for launch in gpu.records.kernels].count(9000) == 1


def test_launches_that_cannot_be_matched_keep_a_row(gpu):
    def step():
        gpu.launch("elsewhere", 1000, thread=5)
        for _ in range(2 if sys.gettrace() is previous else 1):
            gpu.launch("one line", 1000)
            gpu.launch("two lines", 1000)
            gpu.launch("two lines", 2000)

    previous = sys.gettrace()
    origins = wd.record(step, repeat=5).origins
    assert dict(zip(origins["kernel"], origins["line"].notna(), strict=True)) == {
        "elsewhere": False,
        "one line": True,
        "two lines": False,
    }
    assert origins["total_ns"].sum() == 5 * 9000


def test_a_lone_call_and_a_block_are_followed_only_on_request(gpu):
    def step():
        gpu.launch("scale", 1000)

    assert last_round(wd.record(step), "line") == [None]
    assert last_round(wd.record(step, repeat=5, origins=False), "line") == [None]
    assert last_round(wd.measure({"a": step, "b": step}, origins=False).profiles["a"], "line") == [
        None
    ]
    lone = wd.record(step, origins=True)
    with wd.record(origins=True) as block:
        step()
        gpu.launch("other", 1000)
    assert last_round(lone, "source") == ['gpu.launch("scale", 1000)']
    assert last_round(block, "source") == ['gpu.launch("scale", 1000)', 'gpu.launch("other", 1000)']
    assert all("slowed the host" in profile.meta["notes"][0] for profile in (lone, block))


def test_a_long_loop_in_python_is_not_followed_to_its_end(gpu, monkeypatch):
    monkeypatch.setattr(lines, "MOST_STEPS", 100)

    def step():
        gpu.launch("early", 1000)
        for _ in range(100):
            pass
        gpu.launch("late", 1000)

    for profile in wd.measure({"a": step, "b": step}, rounds=5).profiles.values():
        assert last_round(profile, "source") == ['gpu.launch("early", 1000)', None]


def test_backward_kernels_count_under_their_forward_line(torch):
    def own_backward():
        torch.operator("aten::neg", "neg")

    def step():
        torch.operator("aten::to", None, 4)  # records no step, and so shares its number
        torch.operator("aten::mm", "gemm", 4)
        torch.operator("Mine", None, 5)
        torch.backward_step("MineBackward", 5, own_backward)
        torch.backward_step("MmBackward0", 4, ("aten::mm", "gemm"))
        torch.backward_step("AccumulateGrad", None, ("aten::add_", "add"))

    profile = wd.record(step, repeat=5)
    first = step.__code__.co_firstlineno
    assert last_round(profile, "operator", "line") == [
        ("aten::mm", first + 2),
        ("aten::neg", first - 2),
        ("aten::mm", first + 2),
        ("aten::add_", first + 6),
    ]
    assert profile.ranges.empty
    assert wd.record(step, origins=True).ranges.empty


def test_code_that_uses_emit_nvtx_itself_keeps_its_ranges(torch):
    numbers = itertools.count()

    def step():
        with torch.emit():
            torch.operator("aten::mul", "mul", next(numbers))

    profile = wd.record(step, repeat=5)
    assert row(profile.ranges, range="aten::mul")["calls"] == 5
    assert last_round(profile, "operator") == ["aten::mul"]


def test_compiled_kernels_count_under_the_models_lines(torch, tmp_path):
    model = tmp_path / "model.py"
    model.write_text("def forward(x):\n    x = gelu(x)\n\n    return x + 1\n")

    def stack(line, text, file=model):
        return f'  File "{file}", line {line}, in forward\n    {text}\n    ^^^\n'

    library = stack(9, "return F.gelu(x)", "/env/site-packages/torch/nn.py")
    compiled = torch.compiled(
        stack(2, "x = gelu(x)") + library,
        stack(3, "return x + 1"),  # from Inductor's cache, before a line was added
        stack(3, "x = deleted(x)"),
        None,
        library,
    )

    def step():
        compiled()

    assert last_round(wd.record(step, repeat=5), "file", "line") == [
        ("model.py", 2),
        ("model.py", 4),
        (None, None),
        (None, None),
        ("test_watch.py", step.__code__.co_firstlineno + 1),
    ]


def test_peak_memory_is_what_a_call_adds(torch):
    def taking(size):
        def step():
            torch.allocate(size), torch.operator("aten::mul", "mul"), torch.allocate(-size)

        return step

    result = wd.measure({"a": taking(8_000_000), "b": taking(0)}, rounds=5)
    assert list(result.usage["peak_memory_bytes"]) == [8_000_000, 0]
    assert ["a", "8", "MB"] in [line.split() for line in str(result).splitlines()]


def test_a_range_around_backward_holds_the_kernels_of_its_thread(gpu):
    gpu.records.backward_threads = {5}
    with wd.record() as profile, gpu.range("backward"):
        gpu.launch("gradient", 7000, thread=5)
        gpu.launch("unrelated", 1000, thread=6)
    assert row(profile.ranges)["gpu_ns"] == 7000


def test_record_function_is_a_range_only_while_recording(gpu, monkeypatch):
    class Scope(nullcontext):
        name = "forward"

    profiler = SimpleNamespace(record_function=Scope)
    monkeypatch.setitem(sys.modules, "torch.autograd.profiler", profiler)
    with wd.record() as profile:
        with noting_record_functions(gpu.records, gpu.now), Scope():
            gpu.launch("inside", 7000)
        with Scope():
            gpu.launch("after", 1000)
    assert profile.ranges[["range", "calls", "gpu_ns"]].to_numpy().tolist() == [
        ["forward", 1, 7000]
    ]
    assert row(profile.range_calls)["thread"] == threading.get_native_id()


def test_a_notebooks_lines_are_named_by_their_cell(gpu):
    shells = pytest.importorskip("IPython.core.interactiveshell")
    shell = shells.InteractiveShell.instance()
    try:
        shell.user_ns["gpu"] = gpu
        cell = shell.run_cell("def step():\n    gpu.launch('k', 1000)", store_history=True)
        profile = wd.record(shell.user_ns["step"], repeat=5)
    finally:
        shells.InteractiveShell.clear_instance()
    assert last_round(profile, "file", "line", "source") == [
        (f"In[{cell.execution_count}]", 2, "gpu.launch('k', 1000)")
    ]


def test_the_cell_magics_lines_have_no_cell_number(gpu):
    shells = pytest.importorskip("IPython.core.interactiveshell")
    shell = shells.InteractiveShell.instance()
    try:
        shell.user_ns["gpu"] = gpu
        shell.run_cell("%load_ext warpdelta").raise_error()
        shell.run_cell("%%warpdelta run --repeat 5\ngpu.launch('k', 1000)").raise_error()
        profile = shell.user_ns["run"]
    finally:
        shells.InteractiveShell.clear_instance()
    assert last_round(profile, "file", "source") == [("cell", "gpu.launch('k', 1000)")]
