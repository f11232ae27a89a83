"""What is collected, in what order, and what is left when one of CUPTI's interfaces refuses."""

from contextlib import nullcontext

import pytest

from warpdelta.capture.live.records import Kernel
from warpdelta.capture.sampling import collector, reader
from warpdelta.capture.sampling.choice import LONGEST, chosen_kernels
from warpdelta.capture.sampling.library import Barred, Refused, Replay, Target
from warpdelta.capture.sampling.readings import Function, Samples


def launches(times, correlation=None):
    return [
        Kernel(correlation or number, 0, time, 0, 7, name, (1, 1, 1), (32, 1, 1), 16, None, 0)
        for number, (name, time) in enumerate(times.items())
    ]


@pytest.fixture
def read(monkeypatch):
    sampled = {Function(name, 1): {0: {"wait": 1}} for name in ("long", "short")}
    results = {
        "sample": Samples(sampled),
        "read_metrics": {0: {"gpu__time_duration.sum": 9}},
        "count_instructions": {Function("long", 1): {}},
    }

    def read(refusing=(), correlation=None, error=Refused, labels=("old",)):
        used = []

        def interface(name):
            used.append(name)
            if name in refusing:
                raise error("No right.")
            return results[name]

        for name in results:
            monkeypatch.setattr(reader, name, lambda *_, name=name: interface(name))
        monkeypatch.setattr(reader, "gathering_cubins", lambda: nullcontext([]))
        monkeypatch.setattr(reader, "profiler", nullcontext)
        calls = dict.fromkeys(labels, launches({"long": 900, "short": 100}, correlation))
        replays = dict.fromkeys(labels, Replay(list))
        made = reader.Reader(None, replays, calls, {"long"})
        made.sample()
        made.count(lambda label: None)
        return made.readings["old"], used

    return read


def test_all_variants_are_sampled_first_and_what_is_left_out_is_named(read):
    readings, used = read(labels=("old", "new"))
    assert used == ["sample", "sample", *["read_metrics", "count_instructions"] * 2]
    assert [function.name for function in readings.samples.functions] == ["long"]
    assert "10% of the time got no counters: short." in readings.notes[0]


def test_one_refusal_leaves_the_rest(read):
    readings, _ = read(refusing={"read_metrics"})
    assert readings.gaps == ["Hardware metrics are missing: No right."]
    assert all((readings.samples.functions, readings.counts))


def test_what_is_barred_to_ncu_too_is_no_gap_for_it_to_fill(read):
    readings, _ = read(refusing={"read_metrics"}, error=Barred)
    assert (readings.notes[0], readings.gaps) == ("Hardware metrics are missing: No right.", [])


def test_with_nothing_to_show_the_refusal_is_raised(read):
    with pytest.raises(Refused, match="No right"):
        read(refusing={"sample", "read_metrics"})


def test_a_graph_is_only_sampled(read):
    readings, used = read(correlation=5)
    assert used == ["sample"]
    assert "without the graph" in readings.gaps[0]


@pytest.mark.parametrize("profiler_starts", [True, False])
def test_each_variant_gets_its_tables_and_all_its_notes(read, monkeypatch, profiler_starts):
    def refuse(target):
        raise Refused("No profiler.")

    read()  # which puts the stand-ins for CUPTI's interfaces in place
    monkeypatch.setattr(reader, "read_metrics", lambda *_: {})
    monkeypatch.setattr(reader, "profiler", nullcontext if profiler_starts else refuse)
    monkeypatch.setattr(collector, "current_target", lambda: Target(0, 1))
    monkeypatch.setattr(collector, "load_cupti", lambda: None)
    monkeypatch.setattr(collector, "detach", lambda cupti: None)
    monkeypatch.setattr(collector.device, "attribute", lambda name, device: 9)
    monkeypatch.setattr(collector.device, "synchronize", lambda: None)
    calls = {"old": launches({"long": 900, "short": 100}), "new": launches({"long": 500})}
    found = collector.collect(dict.fromkeys(calls, list), calls, {"long"}, None, cold_cache=False)
    for label, profile in found.profiles.items():
        notes = " ".join(profile.meta["notes"])
        assert profile.stalls[["kernel", "reason"]].to_numpy().tolist() == [["long", "wait"]]
        assert ("got no counters: short" in notes) == (label == "old")
        assert ("No profiler." in notes) != profiler_starts
    assert list(found.profiles) == ["old", "new"]


def test_kernels_are_chosen_by_time_by_change_and_by_name():
    long = {f"long{number}": 1000 for number in range(LONGEST)}
    calls = {
        "old": launches(long | {"steady": 50, "changed": 10, "_Z5askedv": 1}),
        "new": launches(long | {"steady": 50, "changed": 40, "_Z5askedv": 1}),
    }
    assert chosen_kernels(calls, ["asked()"]) == {*long, "changed", "_Z5askedv"}
