"""The recorders of the lesson on two clocks and placement, and what they recorded."""

import sys
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

import warpdelta as wd
from scripted_gpu import ScriptedGpu
from warpdelta.api import live
from warpdelta.seeding.examples import clocks, placement


class Array(np.ndarray):
    def get(self):
        return np.array(self)


class MemoryHook(nullcontext):
    def __enter__(self):
        return self


@pytest.fixture
def gpu(monkeypatch):
    gpu = ScriptedGpu()
    gpu.cupy = SimpleNamespace(asarray=lambda a: a.view(Array), zeros_like=np.zeros_like)
    gpu.cupy.cuda = SimpleNamespace(MemoryHook=MemoryHook)
    monkeypatch.setitem(sys.modules, "cupy", gpu.cupy)
    monkeypatch.setattr(live, "live_session", lambda: nullcontext(gpu))
    return gpu


def saved(folder):
    return wd.compare(*sorted(folder.glob("*.wdprof")))


@pytest.mark.parametrize("odd_one", [8, 9])
def test_the_pair_that_differs_most_is_kept_with_its_slower_array_first(
    gpu, odd_one, tmp_path, monkeypatch
):
    arrays = []
    gpu.cupy.zeros_like = lambda x: (arrays.append(np.zeros_like(x)), arrays[-1])[1]
    gpu.cupy.RawKernel = lambda code, name: (
        lambda grid, block, args: gpu.launch(name, 1e6 if args[2] is arrays[odd_one] else 0.9e6)
    )
    monkeypatch.setattr(placement, "ITEMS", {"scale": 256, "gather": 256})
    monkeypatch.setattr(placement, "ROUNDS", 10)
    monkeypatch.setattr(placement, "PAIRS_A_KERNEL", 3)
    placement._record(tmp_path)
    ratios = {
        name: saved(tmp_path / name).total["ratio"].item()
        for name in ("separate", "swapped", "shared")
    }
    assert ratios == pytest.approx({"separate": 0.9, "swapped": 1 / 0.9, "shared": 1})
    old = saved(tmp_path / "separate").profiles["old"]
    assert list(old.kernels["kernel"]) == ["gather"]
    assert [ratio != 1 for ratio in old.meta["parameters"]["ratios_tried"]].index(True) == 4


def test_both_sides_of_each_change_give_the_same_result(gpu, tmp_path, monkeypatch):
    def add(counts, amount, out):
        gpu.launch("add", 20_000)
        out += amount

    def add_matrices(grid, block, arguments):
        gpu.launch("add", 1e6)
        np.add(*arguments[:3])

    def replay():
        for _ in range(clocks.LAUNCHES):
            add(counts, 1, counts)

    counts = np.zeros(4, np.float32)
    stream = SimpleNamespace(
        begin_capture=lambda: None, end_capture=lambda: SimpleNamespace(launch=replay)
    )
    gpu.cupy.cuda.Stream = lambda non_blocking: nullcontext(stream)
    vars(gpu.cupy).update(
        add=add,
        zeros=lambda size, dtype: counts,
        sort=lambda values: (gpu.launch("sort", 1e6), np.sort(values))[1],
        RawKernel=lambda code, name, options: add_matrices,
    )
    monkeypatch.setattr(Array, "get", lambda self: (gpu.copy(5e5), np.array(self))[1])
    monkeypatch.setattr(clocks, "SORTED_VALUES", 100)
    monkeypatch.setattr(clocks, "MATRIX_SIDE", 16)
    clocks._record(tmp_path)
    for name in ("sort", "graph", "hidden"):
        assert saved(tmp_path / name).outputs["verdict"].item() == "same"


def test_the_recorded_clocks_disagree_as_the_lesson_says():
    results = {name: wd.example(f"clocks/{name}") for name in ("sort", "graph", "hidden")}
    ratios = {
        name: (result.total["ratio"].item(), result.elapsed["ratio"].item())
        for name, result in results.items()
    }
    assert ratios["sort"][0] < 0.5 < 2 < ratios["sort"][1]
    assert ratios["graph"][1] < 0.5 < 0.9 < ratios["graph"][0]
    assert "hidden_gain" in set(results["hidden"].findings["kind"])
    assert ratios["hidden"][0] < 0.5 < 0.9 < ratios["hidden"][1]
    assert results["sort"].headline["verdict"].item() == "slower"


def test_the_recorded_false_win_is_warned_of_and_goes_with_the_array():
    names = ("separate", "swapped", "shared", "moved")
    results = [wd.example(f"placement/{name}") for name in names]
    verdicts = [result.total["verdict"].item() for result in results]
    assert verdicts[:2] == ["faster", "slower"]
    assert set(verdicts[2:]) <= {"same", "unsure"}
    assert "placement" in set(results[0].findings["kind"])
