"""Bytes and operations a second, and the warning of a warm cache."""

from contextlib import nullcontext
from pathlib import Path

import pytest

import warpdelta as wd
from builders import row
from scripted_gpu import ScriptedGpu
from warpdelta.api import live, trial
from warpdelta.capture.live import device

KNOWN = Path(__file__).parents[2] / "benchmarks" / "causes" / "known"


@pytest.fixture
def measure(monkeypatch):
    """Of variants that take these times, on a GPU with 2 TB/s, 50 TFLOP/s and 50 MB of L2."""
    gpu = ScriptedGpu()
    monkeypatch.setattr(live, "live_session", lambda: nullcontext(gpu))
    monkeypatch.setattr(device, "cache_flusher", lambda: nullcontext(lambda: None))

    def timed(*times, **options):
        variants = {f"v{at}": lambda ns=ns: gpu.launch("k", ns) for at, ns in enumerate(times)}
        return wd.measure(variants, rounds=5, **options)

    return timed


def words(result):
    return " ".join(str(result).split())


def test_the_users_bytes_and_operations_stand_against_the_peaks(measure, tmp_path):
    result = measure(2e6, 1e6, bytes_moved=1e9, flops={"v1": 1e10})
    assert list(result.usage["bytes_per_s"]) == pytest.approx([5e11, 1e12])
    fast = row(result.usage, variant="v1")
    assert (fast["flops_per_s"], fast["peak_flops_per_s"]) == pytest.approx((1e13, 5e13))
    expected = "GB/s (of peak) TFLOP/s (of FP32 peak) v0 500 (25%) v1 1,000 (50%) 10 (20%)"
    assert expected in words(result)
    for label, profile in result.profiles.items():
        profile.save(tmp_path / f"{label}.wdprof")
    assert wd.compare(*sorted(tmp_path.iterdir())).usage.equals(result.usage)


def test_past_the_fp32_peak_no_variant_gets_a_share_of_it(measure):
    assert "TFLOP/s v0 25 v1 100 " in words(measure(4e6, 1e6, flops=1e11))


def test_the_ranked_table_has_the_rates(measure):
    first_row = str(measure(6e6, 5e6, 4e6, 3e6, 2e6, 1e6, bytes_moved=1e9)).split("best 1")[1]
    assert "1,000 (50%)" in first_row.splitlines()[0]


def test_without_counts_there_is_no_table(measure):
    result = measure(2e6, 1e6)
    assert result.usage.drop(columns="variant").isna().all(axis=None)
    assert "GB/s" not in str(result)


@pytest.mark.parametrize("given", [0, -1, float("nan"), "1e9", {"v7": 1}, {"v0": None}])
def test_a_bad_count_is_refused(measure, given):
    with pytest.raises(wd.WarpdeltaError, match="bytes_moved"):
        measure(2e6, 1e6, bytes_moved=given)


def test_the_counters_give_the_rates_of_the_whole_call():
    result = wd.compare(KNOWN / "before", KNOWN / "after")
    before = result.profiles["before"]
    times = before.kernels.set_index("kernel")["total_ns"].astype(float)
    moved = (before.limits.set_index("kernel")["bytes_per_s"] * times).sum()
    assert result.usage["bytes_per_s"][0] == pytest.approx(moved / times.sum())
    assert result.usage["peak_bytes_per_s"][0] == pytest.approx(3.35e12, rel=0.01)


@pytest.mark.parametrize(
    ("ns", "arrays", "options", "sides"),
    [
        (1e4, 20e6, {}, ["both"]),
        (1e4, 20e6, {"cold_cache": True}, []),
        (1e4, 60e6, {}, []),
        (1e4, 0, {}, []),
        (1e6, 20e6, {}, []),
        (1e4, 0, {"bytes_moved": {"v0": 80e6, "v1": 40e6}}, ["candidate"]),
    ],
    ids=["fits", "cold", "too large", "no arrays found", "long call", "only the candidate's fits"],
)
def test_a_warm_cache_that_holds_the_data_is_a_warning(
    measure, monkeypatch, ns, arrays, options, sides
):
    monkeypatch.setattr(trial, "array_bytes", lambda variant: arrays)
    findings = measure(2 * ns, ns, **options).findings.query("kind == 'warm_cache'")
    assert list(findings["side"]) == sides
    assert list(findings["severity"]) == ["warning"] * len(sides)
