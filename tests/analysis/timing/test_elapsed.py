"""The headline must agree with a stopwatch."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import warpdelta as wd
from builders import row
from scripted_gpu import ScriptedGpu
from views.reading import SUMMARIES, summary_text
from warpdelta.analysis.gates.slowdown import slowdown_gate
from warpdelta.api import live

US = 1000


def trace(label, *, host=20, gap=2, kernel=100, copy=0, streams=1, steps=20, name="step"):
    """Times in µs. A step is host work, a copy and four launches, and closes before they end."""
    rng = np.random.default_rng(len(label))
    launches, copies, calls, now = [], [], [], 10**6
    for number in range(steps):
        start, noise = now, US * rng.normal(1, 0.002)
        now += host * noise
        copies += [("host_to_device", now, copy * noise)] if copy else []
        first = now = now + copy * noise
        for _ in range(4 // streams):
            launches += [("k", now, kernel * noise)] * streams
            now += (kernel + gap) * noise
        now -= gap * noise
        calls.append((number, name, start, first + 1, first, now))
        now += 50 * US
    edges = ["host_start_ns", "host_end_ns", "gpu_start_ns", "gpu_end_ns"]
    return wd.Profile(
        meta={"label": label},
        launches=pd.DataFrame(launches, columns=["kernel", "start_ns", "duration_ns"]),
        transfers=pd.DataFrame(copies, columns=["kind", "start_ns", "duration_ns"]),
        range_calls=pd.DataFrame(calls, columns=["range_call", "range", *edges]),
    )


@pytest.mark.parametrize(
    ("change", "clock", "verdict", "ratio", "where"),
    [
        ({"host": 1000, "kernel": 30}, "elapsed", "slower", 1126 / 426, "host work +9"),
        ({"gap": 60}, "elapsed", "slower", 600 / 426, "launch gaps +17"),
        ({"gap": 500}, "elapsed", "slower", 1920 / 426, "host work +1.4"),
        ({"kernel": 50}, "gpu", "faster", 0.5, None),
        ({"host": 22}, "gpu", "same", 1, None),
        ({"copy": 300}, "elapsed", "slower", 726 / 426, "copies +"),
        ({"streams": 4}, "elapsed", "faster", 120 / 426, "overlap -"),
        ({"streams": 4, "kernel": 150}, "elapsed", "mixed", 170 / 426, "overlap -4"),
    ],
)
def test_the_clock_that_leads_and_where_the_difference_went(change, clock, verdict, ratio, where):
    result = wd.compare(trace("old"), trace("newer", **change))
    headline, elapsed = row(result.headline), row(result.elapsed)
    assert (headline["clock"], headline["verdict"]) == (clock, verdict)
    assert headline["ratio"] == pytest.approx(ratio, rel=0.01)
    assert (
        f"The difference is in {where}" in headline["text"]
        if where
        else "difference" not in headline["text"]
    )
    assert list(result.elapsed) == list(result.total)
    assert (elapsed["per"], elapsed["before_ns"]) == ("step", pytest.approx(426 * US, rel=0.01))
    assert elapsed["lost_ns"] - elapsed["saved_ns"] == pytest.approx(elapsed["net_ns"])


@pytest.mark.parametrize("form", SUMMARIES)
def test_clocks_that_point_opposite_ways_are_both_given(form):
    text = summary_text(wd.compare(trace("old"), trace("newer", host=1000, kernel=30)), form)
    assert text.index("slower in elapsed time") < text.index("Elapsed time per step: 42")
    assert "(-70.0%, faster)" in text


@pytest.mark.parametrize("form", SUMMARIES)
def test_of_many_candidates_the_one_that_moved_work_to_the_host_is_not_the_best(form):
    sides = [trace(f"v{n}", kernel=100 - 10 * n) for n in range(5)]
    text = summary_text(wd.compare(*sides, trace("cheat", host=1000, kernel=5)), form)
    assert "The fastest candidate is v4." in text
    assert "Elapsed speed-up" in text


@pytest.mark.parametrize(
    ("change", "is_hidden"),
    [
        ({"kernel": 50, "host": 220}, True),
        ({"kernel": 50}, False),
        ({"kernel": 99, "host": 24}, False),  # too small a gain for the stopwatch to see
    ],
)
def test_a_gain_that_the_host_hides_is_no_plain_faster(change, is_hidden):
    result = wd.compare(trace("old"), trace("new", **change))
    assert ("hidden_gain" in set(result.findings["kind"])) == is_hidden
    assert ("no faster in elapsed time" in repr(result)) == is_hidden


def test_the_gate_judges_elapsed_time():
    old, new = trace("old"), trace("newer", host=1000, kernel=30)
    (failure,) = slowdown_gate(wd.compare(old, new), 0.05).failures
    assert "elapsed time per step is slower" in failure
    assert not slowdown_gate(wd.compare(old, trace("newer", host=30)), 0.05).failures


def test_the_outermost_repeated_range_is_taken():
    def nested(profile):
        calls = profile.range_calls
        whole = calls[:1].assign(range="main", host_end_ns=calls["gpu_end_ns"].max())
        inner = calls.assign(range="launch", host_start_ns=calls["host_end_ns"] - 1)
        stacked = pd.concat([whole, calls, inner], ignore_index=True)
        return replace(
            profile, range_calls=stacked.assign(range_call=stacked.index), ranges=pd.DataFrame()
        )

    assert row(wd.compare(nested(trace("a")), nested(trace("b"))).elapsed)["per"] == "step"


@pytest.mark.parametrize("change", [{"name": "other"}, {"steps": 1}])
def test_elapsed_time_is_unknown_without_a_range_that_both_sides_repeat(change):
    result = wd.compare(trace("old"), trace("new", **change))
    assert result.elapsed.empty
    assert row(result.headline)["clock"] == "gpu"


def test_a_range_around_a_part_of_the_step_does_not_stand_for_it():
    def shortened(profile):
        calls = profile.range_calls
        return replace(
            profile, range_calls=calls.assign(gpu_end_ns=calls["gpu_start_ns"] + 100 * US)
        )

    assert wd.compare(shortened(trace("a")), shortened(trace("b"))).elapsed.empty


def test_a_gain_with_other_results_is_not_called_faster():
    headline = row(wd.example("stale_count").headline)
    assert headline["verdict"] == "unsure"
    assert headline["text"].startswith("Results differ.")


@pytest.fixture
def gpu(monkeypatch):
    scripted = ScriptedGpu()
    monkeypatch.setattr(live, "live_session", lambda: nullcontext(scripted))
    return scripted


def test_live_elapsed_time_is_taken_without_the_tracer_and_survives_saving(gpu, tmp_path):
    gpu.launch_overhead = 5 * US

    def on_host():
        gpu.work_on_host(1000 * US)
        gpu.launch("k", 30 * US)

    result = wd.measure({"old": lambda: gpu.launch("k", 100 * US), "new": on_host})
    elapsed = row(result.elapsed)
    assert [elapsed["before_ns"], elapsed["after_ns"]] == pytest.approx([101e3, 1031e3], abs=100)
    assert (row(result.total)["verdict"], row(result.headline)["verdict"]) == ("faster", "slower")
    assert "The difference is in host work +1.000 ms." in row(result.headline)["text"]
    for label, profile in result.profiles.items():
        profile.save(tmp_path / f"{label}.wdprof")
    assert wd.compare(tmp_path / "old.wdprof", tmp_path / "new.wdprof").elapsed.equals(
        result.elapsed
    )


def test_long_calls_are_not_made_again_for_the_stopwatch(gpu):
    result = wd.measure({label: lambda: gpu.launch("k", 1e9) for label in "ab"}, rounds=5)
    assert gpu.tracing
    assert row(result.elapsed)["before_ns"] == pytest.approx(1e9, rel=1e-4)


def test_a_variant_that_leaves_the_gpu_alone_is_judged_by_the_stopwatch(gpu):
    variants = {"gpu": lambda: gpu.launch("k", 100 * US), "host": lambda: gpu.work_on_host(1e6)}
    headline = row(wd.measure(variants).headline)
    assert (headline["clock"], headline["verdict"]) == ("elapsed", "slower")


def test_a_sweep_says_where_gpu_time_misleads():
    points = {size: wd.compare(trace("a"), trace("b", host=size, kernel=30)) for size in (20, 1000)}
    found = row(wd.Sweep(points).findings, kind="elapsed")
    assert found["text"].startswith("At size = 1,000, GPU time misleads. Elapsed time per step")


@pytest.mark.parametrize(
    ("last", "headline", "word"),
    [
        ({"kernel": 90, "host": 200}, "slower", "in doubt"),
        ({"host": 200}, "slower", "in doubt"),
        ({"kernel": 90, "host": 1}, "faster", "faster"),
    ],
)
@pytest.mark.parametrize("baseline", [{"kernel": 2000}, {"host": 5000}])
def test_a_step_is_judged_on_both_clocks_whatever_the_baseline(baseline, last, headline, word):
    result = wd.compare(trace("a", **baseline), trace("bb"), trace("ccc", **last))
    assert row(result.steps, candidate="ccc")["headline"] == headline
    assert f"in GPU time, {word}" in " ".join(str(result).split()).partition("ccc against a")[2]
