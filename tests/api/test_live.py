import itertools
from contextlib import nullcontext

import numpy as np
import pytest

import warpdelta as wd
from builders import row
from scripted_gpu import ScriptedGpu
from warpdelta.api import live
from warpdelta.capture.live import device
from warpdelta.capture.programs import commands


@pytest.fixture
def gpu(monkeypatch):
    scripted = ScriptedGpu()
    monkeypatch.setattr(live, "live_session", lambda: nullcontext(scripted))
    return scripted


def kernel(gpu, mean, spread=0.001, result=None):
    rng = np.random.default_rng(int(mean))

    def call():
        gpu.launch("_Z5scalePf", mean * rng.normal(1, spread))
        return result

    return call


def test_a_one_percent_change_is_found_and_survives_saving(gpu, tmp_path):
    result = wd.measure({"old": kernel(gpu, 1e6), "new": kernel(gpu, 1.01e6)})
    assert row(result.timing, kernel="scale(float*)")["verdict"] == "slower"
    assert row(result.total)["ratio"] == pytest.approx(1.01, abs=0.001)
    assert row(result.profiles["old"].resources)["threads_per_block"] == 128
    for label, profile in result.profiles.items():
        profile.save(tmp_path / f"{label}.wdprof")
    reopened = wd.compare(tmp_path / "old.wdprof", tmp_path / "new.wdprof")
    assert reopened.timing.equals(result.timing)


def test_the_first_launch_and_the_warm_up_stay_out_of_the_steady_state(gpu):
    times = itertools.chain([9e6, 5e6, 5e6], itertools.repeat(1e6))
    variants = {"a": lambda: gpu.launch("k", next(times)), "b": kernel(gpu, 1e6)}
    profile = wd.measure(variants, rounds=12).profiles["a"]
    assert list(profile.first_launches["duration_ns"]) == [9e6]
    assert list(profile.launches["duration_ns"]) == [1e6] * 12
    assert list(profile.launches["round"]) == list(range(12))


def test_variants_take_turns_in_a_changing_order_after_an_untimed_setup(gpu):
    order = []

    def variant(label):
        return lambda: order.append(label) or gpu.launch("k", 1e6)

    def setup():
        order.append("setup")
        gpu.launch("reset", 5e6)

    result = wd.measure({"a": variant("a"), "b": variant("b")}, setup=setup, rounds=40)
    assert set(order[::2]) == {"setup"}
    turns = {len(list(calls)) for _, calls in itertools.groupby(order[1::2][6:-3])}
    assert {2, 3} <= turns  # 3 where a variant ends one round and starts the next
    assert list(result.timing["kernel"]) == ["k"]


def test_what_a_variant_leaves_in_the_cache_is_charged_to_itself(gpu):
    cache = {"dirty": False}

    def variant(dirties):
        def call():
            gpu.launch("first", 66_000 if cache["dirty"] else 64_000)
            cache["dirty"] = dirties

        return call

    found = row(wd.measure({"clean": variant(False), "messy": variant(True)}).timing)
    assert (found["before_ns"], found["after_ns"]) == (64_000, 66_000)


def test_a_long_call_is_not_made_twice_a_round(gpu):
    wd.measure({"a": kernel(gpu, 1e8), "b": kernel(gpu, 1e8)}, rounds=10)
    assert gpu.discarded == 2  # the warm-up
    assert len(gpu.records.kernels) == 2 * (2 + 10 + 1)  # before the warm-up, rounds, origins


def test_it_stops_on_the_interval_or_the_budget_and_not_on_significance(gpu):
    def stop(spread, **options):
        result = wd.measure(
            {"a": kernel(gpu, 1e6, spread), "b": kernel(gpu, 2e6, spread)}, **options
        )
        parameters = result.profiles["a"].meta["parameters"]
        return parameters["stopped_by"], parameters["rounds"]

    assert stop(0.0001) == ("precision", 30)
    assert stop(0.005) == ("precision", 30)  # a doubled time needs no more
    reason, rounds = stop(0.005, precision=0.001)  # significant at once, but not yet narrow
    assert reason == "precision"
    assert rounds >= 120
    reason, rounds = stop(0.1, budget_s=0.3)
    assert reason == "budget"
    assert 40 < rounds < 60
    assert stop(0.1, budget_s=0) == ("budget", 5)


def test_short_calls_are_timed_for_40_ms_however_narrow_the_interval(gpu):
    result = wd.measure({"a": kernel(gpu, 7000, 0), "b": kernel(gpu, 7070, 0)})
    profile = result.profiles["a"]
    assert profile.meta["parameters"]["stopped_by"] == "precision"
    assert profile.launches["start_ns"].max() == pytest.approx(40e6, rel=0.01)


@pytest.mark.parametrize(
    ("results", "options", "verdict"),
    [
        ((np.ones(3), np.ones(3)), {}, "same"),
        ((None, None), {}, "not_checked"),
        ((object(), object()), {}, "not_checked"),
        ((np.ones(3), np.ones(3) + 1e-7), {}, "differs"),
        ((np.ones(3), np.ones(3) + 1e-7), {"rtol": 1e-6}, "within_tolerance"),
        (({"n": 1, "x": [np.ones(2)]}, {"n": 1, "x": [np.zeros(2)]}), {}, "differs"),
        (({"x": 1, "y": 2}, {"x": 1}), {}, "differs"),
        (([1, 2], [2, 1]), {}, "differs"),
        (([1, 2], [2, 1]), {"outputs": sorted}, "same"),
    ],
)
def test_return_values_are_checked_and_the_timing_goes_on(gpu, results, options, verdict):
    variants = {"a": kernel(gpu, 1e6, result=results[0]), "b": kernel(gpu, 5e5, result=results[1])}
    result = wd.measure(variants, **options)
    assert row(result.outputs)["verdict"] == verdict
    assert row(result.total)["verdict"] == "faster"


def in_place(gpu, *edits):
    return {
        str(n): lambda edit=edit: (edit(), gpu.launch("k", 1e6))[1] for n, edit in enumerate(edits)
    }


@pytest.mark.parametrize("left_over", [0.0, 7.0])
def test_a_variant_that_writes_nothing_does_not_inherit_the_answer(gpu, left_over):
    y = np.full(4, left_over)
    variants = in_place(gpu, lambda: y.fill(7), lambda: None, lambda: y.fill(7))
    assert list(wd.measure(variants, outputs=y).outputs["verdict"]) == ["differs", "same"]


def test_an_array_that_is_updated_starts_from_the_same_values(gpu):
    x, y = np.arange(4.0), np.ones(4)
    variants = in_place(gpu, lambda: np.add(x, y, out=y), lambda: np.add(y, x, out=y))
    assert row(wd.measure(variants, outputs={"x": x, "y": y}).outputs)["verdict"] == "same"
    assert list(x) == [0, 1, 2, 3]


def test_an_array_that_all_variants_return_is_checked_from_the_same_start(gpu):
    y = np.zeros(4)

    def verdicts(*edits):
        variants = {
            label: lambda call=call: (call(), y)[1] for label, call in in_place(gpu, *edits).items()
        }
        return list(wd.measure(variants, rounds=5).outputs["verdict"])

    assert verdicts(lambda: y.fill(7), lambda: None, lambda: y.fill(7)) == ["differs", "same"]
    assert verdicts(lambda: np.add(y, 1, out=y), lambda: np.add(1, y, out=y)) == ["same"]


def test_each_variant_can_have_its_own_array(gpu):
    y, z = np.zeros(4), np.zeros(4)
    variants = in_place(gpu, lambda: y.fill(1), lambda: z.fill(2))
    assert row(wd.measure(variants, outputs={"0": y, "1": z}).outputs)["verdict"] == "differs"


def test_a_block_is_recorded_with_its_ranges_and_copies(gpu):
    gpu.launch("earlier", 50)
    gpu.synchronize()
    with wd.record(label="step") as profile, gpu.range("outer"):
        gpu.copy(300)
        with gpu.range("inner"):
            gpu.launch("k", 1001)
        gpu.launch("elsewhere", 2000, thread=2)
    assert profile.meta["label"] == "step"
    assert list(profile.launches["kernel"]) == ["k", "elsewhere"]
    outer, inner = (row(profile.range_calls, range=name) for name in ("outer", "inner"))
    assert inner["parent"] == outer["range_call"] == row(profile.transfers)["range_call"]
    assert list(profile.launches["range_call"].fillna(-1)) == [inner["range_call"], -1]
    assert list(profile.ranges["gpu_ns"]) == [1301, 1001]
    assert inner["gpu_start_ns"] == row(profile.launches, kernel="k")["start_ns"]


def test_recording_a_callable_digests_its_result(gpu):
    first, second = (wd.record(kernel(gpu, 1e6, result=np.arange(n))) for n in (3, 4))
    assert "4 rows against 3" in row(wd.compare(first, second).outputs)["text"]
    assert wd.record(lambda: None).launches.empty


def test_without_ncu_there_are_timings_and_a_note(gpu, monkeypatch):
    monkeypatch.setattr(commands, "find_tool", lambda name: None)
    variants = {"a": kernel(gpu, 1e6), "b": kernel(gpu, 5e5)}
    result = wd.measure(variants, stalls=True, collector="ncu")
    assert row(result.total)["verdict"] == "faster"
    assert "Stalls and source lines are missing: ncu was not found. Install" in repr(result)


@pytest.mark.parametrize(
    ("variants", "options", "words"),
    [
        ({"a": print}, {}, "two or more"),
        ([print, print], {}, "two or more"),
        ({"a": print, "b": 3}, {}, r"pass f, not f\(\)"),
        ({"a": print, "b": print}, {"rounds": 0}, "rounds"),
        ({"a": print, "b": print}, {"budget_s": float("nan")}, "budget_s"),
        ({"a": print, "b": print}, {"row_tolerance": 1}, "row_tolerance"),
        ({"a": print, "b": print}, {"row_tolerance": float("nan")}, "row_tolerance"),
        ({"a": print, "b": print}, {"collector": "cupti"}, "add stalls=True"),
        ({"a": print, "b": print}, {"stalls": True, "collector": "nsys"}, "not 'nsys'"),
        ({"a": print, "b": print}, {"stalls": "exports", "collector": "cupti"}, "folder"),
        ({"a": print, "b": print}, {"stalls": "exports", "kernels": ["k"]}, "takes no kernels"),
        ({"a": print, "b": print}, {"stalls": True, "kernels": [print]}, "as strings"),
        ({"a": print, "b": print}, {"outputs": "y"}, "takes the arrays"),
    ],
)
def test_bad_arguments_are_refused(gpu, variants, options, words):
    with pytest.raises(wd.WarpdeltaError, match=words):
        wd.measure(variants, **options)


def test_without_a_gpu_recording_says_so():
    if device.driver_version():
        pytest.skip("this machine has a GPU")
    with pytest.raises(wd.WarpdeltaError, match="No NVIDIA GPU"):
        wd.record(print)


def test_records_are_read_between_calls_before_they_can_fill_a_buffer(gpu, monkeypatch):
    collected = []
    monkeypatch.setattr(gpu, "collect", lambda: collected.append(gpu.clock) or gpu.records)
    started = gpu.clock
    result = wd.measure({"a": kernel(gpu, 1e6), "b": kernel(gpu, 1e6)}, rounds=200)
    assert np.diff([started, *collected, gpu.clock]).max() < 110e6 < gpu.clock - started
    assert len(result.profiles["a"].launches) == 200


def test_the_folder_for_ncus_exports_may_start_with_a_tilde(gpu, monkeypatch, tmp_path):
    folders = []

    def with_stalls(profiles, code, options):
        folders.append(options.keep_in)
        return profiles

    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(live, "with_stalls", with_stalls)
    wd.measure({"a": kernel(gpu, 1e6), "b": kernel(gpu, 1e6)}, rounds=5, stalls="~/exports")
    assert folders == [tmp_path / "exports"]


def test_a_kernel_that_spills_is_found_though_its_launch_records_say_nothing(gpu):
    def built_with(stack_frame):
        def call():
            gpu.launch("softmax", 1e6)
            if stack_frame not in gpu.records.stack_frames.values():  # only in the first call
                gpu.records.stack_frames[gpu.records.kernels[-1].correlation] = stack_frame

        return call

    findings = wd.measure({"old": built_with(0), "new": built_with(1480)}).findings
    assert "local memory 0 → 1,480 bytes" in row(findings, kind="spills")["text"]


def test_a_cold_cache_against_a_warm_one_is_not_comparable(gpu):
    warm, cold = (wd.record(kernel(gpu, 1e6), repeat=5, label=label) for label in "ab")
    assert "not_comparable" not in set(wd.compare(warm, cold).findings["kind"])
    cold.meta["parameters"]["cold_cache"] = True
    finding = row(wd.compare(warm, cold).findings, kind="not_comparable")
    assert (finding["severity"], "(warm and cold)" in finding["text"]) == ("doubt", True)
