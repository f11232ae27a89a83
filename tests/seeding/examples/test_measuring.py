"""What the examples add to `wd.measure`. The kernels run on the host, with recorded timings."""

from dataclasses import replace

import pandas as pd
import pytest

import warpdelta as wd
from warpdelta import seeding
from warpdelta.seeding.examples import counters, measuring

VARIANTS = ("release", "debug")


@pytest.fixture
def measure(host_chain, monkeypatch):
    """Calls `measure_variants` on one event."""

    def recorded_timings(calls, *, outputs, **options):
        for call in calls.values():
            outputs(call())
        profiles = wd.example("debug_build/pileup-20").profiles.values()
        return wd.compare(*(replace(profile, rates=wd.Profile().rates) for profile in profiles))

    monkeypatch.setattr(wd, "measure", recorded_timings)
    monkeypatch.setattr(measuring, "Chain", host_chain)
    monkeypatch.setattr(measuring, "_nvrtc_version", lambda: "13.0")
    return lambda event: measuring.measure_variants(VARIANTS, events=[event])


def test_the_result_has_the_tables_of_a_full_comparison_of_its_profiles(measure):
    result = measure(seeding.sample_event().event)
    assert result.rates["after_passed"].sum() > 0
    for name, table in vars(wd.compare(*result.profiles.values())).items():
        if isinstance(table, pd.DataFrame):
            pd.testing.assert_frame_equal(getattr(result, name), table, obj=name)


def test_events_without_truth_give_no_rates(measure):
    result = measure(replace(seeding.sample_event().event, has_truth=False))
    assert result.rates.empty
    assert result.profiles["debug"].meta["tools"]["nvrtc"] == "13.0"


def test_a_graph_is_timed_whole_and_counted_launch_by_launch(host, host_chain, monkeypatch):
    recorded = [wd.example("tuned").profiles[name] for name in seeding.LADDER[-2:]]
    graphs = {}

    def recorded_measurement(calls, *, stalls=False, outputs=id, **options):
        host.log.clear()
        for call in calls.values():
            outputs(call())
        graphs[stalls] = sum(action == "capture" for action, _ in host.log)
        lacks = ("launches", "kernels") if stalls else ("stalls", "metrics", "lines")
        empty = {name: getattr(wd.Profile(), name) for name in lacks}
        sides = {each.label: replace(each, **empty) for each in recorded}
        return replace(wd.compare(*recorded), profiles=sides)

    monkeypatch.setattr(wd, "measure", recorded_measurement)
    monkeypatch.setattr(measuring, "Chain", host_chain)
    monkeypatch.setattr(measuring, "_nvrtc_version", lambda: "13.0")
    result = measuring.measure_variants(seeding.LADDER[-2:], events=[seeding.sample_event().event])
    assert graphs == {False: 1, True: 0}
    for name in ("launches", "metrics", "lines", "causes"):
        assert getattr(result.profiles["tuned"], name).equals(getattr(recorded[-1], name))


def test_the_counters_example_is_saved_by_the_process_that_measures_it(tmp_path, monkeypatch):
    recorded = wd.compare(*sorted((wd.data_folder() / "counters").glob("*.wdprof")))
    monkeypatch.setattr(counters, "measure_counters", lambda: recorded)
    monkeypatch.setattr(counters, "in_a_new_process", lambda work: work())
    counters.record_counters(tmp_path)
    names = sorted(path.name for path in tmp_path.iterdir())
    assert names == ["1-undersized.wdprof", "2-advised.wdprof"]
