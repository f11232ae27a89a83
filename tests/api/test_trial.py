"""Many variants, some of which fail."""

from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

import warpdelta as wd
from builders import row
from scripted_gpu import ScriptedGpu
from warpdelta.api import live
from warpdelta.capture.live import device
from warpdelta.system.errors import ToolError


class FaultyGpu(ScriptedGpu):
    """As on a real one, a fault shows at the next wait, and at every wait after it."""

    has_faulted = False

    def synchronize(self):
        if self.has_faulted:
            raise ToolError("CUDA reported CUDA_ERROR_ILLEGAL_ADDRESS in cuCtxSynchronize.")
        super().synchronize()


@pytest.fixture
def gpu(monkeypatch):
    scripted = FaultyGpu()
    monkeypatch.setattr(live, "live_session", lambda: nullcontext(scripted))
    monkeypatch.setattr(device, "synchronize", scripted.synchronize)
    return scripted


def kernel(gpu, mean, spread=0.001, *, raises_at=0, faults_at=0, result=None, seed=0):
    rng, calls = np.random.default_rng([int(mean), seed]), []

    def call():
        calls.append(None)
        if len(calls) == raises_at:
            raise RuntimeError(f"x = y\n  ^\n{Path.home()}/k.cu(3): error: too much shared memory")
        gpu.has_faulted |= len(calls) == faults_at
        gpu.launch("scale", mean * rng.normal(1, spread))
        return result

    return call


@pytest.mark.parametrize("at", [1, 3, 8, 12, 40, 70])
def test_a_candidate_that_raises_at_any_call_is_named_and_the_rest_go_on(gpu, at, tmp_path):
    variants = {
        "old": kernel(gpu, 1e6),
        "bad": kernel(gpu, 1e5, raises_at=at),
        "new": kernel(gpu, 5e5),
    }
    result = wd.measure(variants, skip_failures=True, rounds=70)
    assert (list(result.profiles), result.best) == (["old", "new"], ["new"])
    assert row(result.total)["ratio"] == pytest.approx(0.5, abs=0.001)
    error = "RuntimeError: ~/k.cu(3): error: too much shared memory"
    assert f"Left out, for {error}: bad." in result.to_markdown().replace("\\", "")
    result.profiles["old"].save(tmp_path / "old.wdprof")
    assert wd.load(tmp_path / "old.wdprof").meta["parameters"]["failed_variants"] == {"bad": error}


@pytest.mark.parametrize("given", [True, False])
def test_a_failure_does_not_hide_a_variant_that_writes_nothing(gpu, given):
    y = np.zeros(4)

    def writes():
        y[:] = 1
        return kernel(gpu, 1e6, result=y)()

    variants = {
        "old": writes,
        "bad": kernel(gpu, 1e6, raises_at=1),
        "idle": kernel(gpu, 1e5, result=y),
    }
    result = wd.measure(variants, outputs=y if given else None, skip_failures=True, rounds=5)
    assert row(result.outputs, candidate="idle")["verdict"] == "differs"


def test_errors_are_raised_without_the_option_from_the_baseline_and_with_nothing_left(gpu):
    with pytest.raises(RuntimeError, match="shared memory"):
        wd.measure({"old": kernel(gpu, 1e6), "bad": kernel(gpu, 1e6, raises_at=1)})
    with pytest.raises(RuntimeError, match="shared memory"):
        wd.measure({"bad": kernel(gpu, 1e6, raises_at=1), "new": print}, skip_failures=True)
    with pytest.raises(ToolError, match=r"No candidate could be measured.\n.*memory: bad"):
        wd.measure(
            {"old": kernel(gpu, 1e6), "bad": kernel(gpu, 1e6, raises_at=1)}, skip_failures=True
        )


@pytest.mark.parametrize(
    ("at", "kept", "interleaved"),
    [(1, ["old", "new"], False), (9, ["old", "new", "last"], False), (60, None, True)],
)
def test_after_a_fault_what_was_measured_is_kept(gpu, at, kept, interleaved):
    variants = {"old": kernel(gpu, 1e6), "new": kernel(gpu, 5e5)}
    variants |= {"bad": kernel(gpu, 1e5, faults_at=at), "last": kernel(gpu, 2e6)}
    result = wd.measure(variants, skip_failures=True, rounds=100, stalls=True)
    assert list(result.profiles) == (kept or ["old", "new", "last"])
    assert row(result.total, candidate="new")["verdict"] == "faster"
    meta = result.profiles["old"].meta
    assert bool(meta["interleave_id"]) == interleaved
    assert "ILLEGAL_ADDRESS" in meta["parameters"]["failed_variants"]["bad"]
    assert "A fault in bad broke the CUDA context" in repr(result)
    assert ("Not reached: last." in meta["notes"]) == (at == 1)


def test_a_sweep_goes_on_past_an_error_and_ends_at_a_fault(gpu, tmp_path):
    def variants(size):
        fails = {"raises_at": size == 2, "faults_at": size == 3}
        return {"old": kernel(gpu, 1e6), "new": kernel(gpu, 5e5), "odd": kernel(gpu, 7e5, **fails)}

    result = wd.sweep(variants, [1, 2, 3, 4], skip_failures=True, folder=tmp_path)
    assert [len(point.profiles) for point in result.values()] == [3, 2, 2]
    first, second = result.findings.query("candidate == 'odd'")["text"]
    assert "At size = 2, it was left out for RuntimeError" in first
    assert "ended the sweep" in second
    assert len(list(tmp_path.iterdir())) == 2


def test_the_rounds_go_to_the_contenders(gpu):
    means = {"old": 3e5, "best": 1e5, "near": 1.005e5} | {f"slow{n}": 2e5 + n for n in range(5)}
    result = wd.measure({label: kernel(gpu, mean, 0.01) for label, mean in means.items()})
    rounds = {label: p.meta["parameters"]["rounds"] for label, p in result.profiles.items()}
    assert rounds["best"] == rounds["near"] == rounds["old"] > 10 * rounds["slow0"]
    assert "best" in result.best
    assert not any(label.startswith("slow") for label in result.best)
    assert row(result.total, candidate="slow0")["ratio"] == pytest.approx(2 / 3, rel=0.02)
    assert set(result.total["verdict"]) == {"faster"}


def test_a_race_ends_when_the_contenders_are_settled_however_noisy_the_baseline(gpu):
    variants = {"old": kernel(gpu, 3e4, 0.1), "best": kernel(gpu, 1e4), "near": kernel(gpu, 1.01e4)}
    variants |= {f"slow{n}": kernel(gpu, 1.08e4 + n, 0.02) for n in range(20)}
    result = wd.measure(variants)
    assert result.profiles["old"].meta["parameters"]["stopped_by"] == "precision"
    assert result.best == ["best"]


@pytest.mark.parametrize("nested", [True, False])
def test_tritons_complaint_is_kept_and_not_its_position(gpu, nested):
    def bad():
        quoted = "at 2:36:\ndef double(x):\n    at = tl.arange(0, BLOCK)\n         ^\n"
        if nested:
            raise RuntimeError(quoted) from ValueError("not a power of 2")
        raise ValueError(f"{quoted}not a power of 2")

    variants = {"old": kernel(gpu, 1e6), "bad": bad, "new": kernel(gpu, 5e5)}
    said = wd.measure(variants, skip_failures=True, rounds=5).profiles["old"].meta["parameters"]
    assert said["failed_variants"] == {"bad": "ValueError: not a power of 2"}
