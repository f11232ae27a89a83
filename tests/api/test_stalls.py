"""Which collector serves `stalls=True`, and what the user is left with when it cannot."""

from contextlib import nullcontext

import pandas as pd
import pytest

import warpdelta as wd
from builders import row
from scripted_gpu import ScriptedGpu
from warpdelta.api import live, stalls
from warpdelta.capture import replay
from warpdelta.capture.sampling import collector
from warpdelta.capture.sampling.library import Barred, Refused
from warpdelta.model.profile_data import ProfileData


def profiles(reason, notes=()):
    table = pd.DataFrame({"kernel": ["k"], "reason": reason, "share": 1.0, "family": "pc_samples"})
    return {
        label: ProfileData(meta={"notes": list(notes)}, stalls=table if reason else table[:0])
        for label in "ab"
    }


@pytest.fixture
def measured(monkeypatch):
    """Measures with collectors that end as given. Returns the baseline, and what ncu ran."""
    gpu = ScriptedGpu()
    monkeypatch.setattr(live, "live_session", lambda: nullcontext(gpu))

    def measured(cupti, ncu="barrier", installed=True, **options):
        runs = []

        def collect(*_):
            if isinstance(cupti, BaseException):
                raise cupti
            return collector.Collected(profiles("wait", cupti), {"a": cupti[0]} if cupti else {})

        def under_ncu(variants, *_, **__):
            runs.extend(variants)
            return {label: profiles(ncu)[label] for label in variants}

        monkeypatch.setattr(collector, "collect", collect)
        monkeypatch.setattr(replay, "replay_under_ncu", under_ncu)
        monkeypatch.setattr(stalls, "find_tool", lambda _: installed or None)
        variants = {"a": lambda: gpu.launch("k", 1e6), "b": lambda: gpu.launch("k", 5e5)}
        result = wd.measure(variants, stalls=True, rounds=10, **options)
        assert row(result.total)["verdict"] == "faster"
        return result.profiles["a"], "".join(runs)

    return measured


def source(profile):
    return profile.meta["parameters"].get("collector"), list(profile.stalls["reason"])


def test_the_default_needs_no_ncu(measured):
    profile, ncu_ran = measured(cupti=[])
    assert (source(profile), ncu_ran, profile.meta["notes"]) == (("cupti", ["wait"]), "", [])


@pytest.mark.parametrize(("cupti", "lacking"), [(["No lines."], "a"), (Refused("No lines."), "ab")])
def test_ncu_stands_in_where_something_is_missing_and_says_why(measured, cupti, lacking):
    profile, ncu_ran = measured(cupti)
    assert (source(profile), ncu_ran) == (("ncu", ["barrier"]), lacking)
    assert profile.meta["notes"] == ["ncu stood in for CUPTI, which said: No lines."]


@pytest.mark.parametrize("options", [{"ncu": None}, {"installed": False}, {"collector": "cupti"}])
def test_where_ncu_cannot_or_may_not_help_cuptis_part_is_kept(measured, options):
    profile, ncu_ran = measured(["No lines."], **options)
    assert (source(profile), profile.meta["notes"]) == (("cupti", ["wait"]), ["No lines."])
    assert bool(ncu_ran) == ("ncu" in options)


def test_with_no_right_to_the_counters_ncu_is_not_tried(measured):
    profile, ncu_ran = measured(Barred("Run as root."))
    assert (source(profile), ncu_ran) == ((None, []), "")
    assert profile.meta["notes"] == ["Stalls and source lines are missing: Run as root."]


def test_code_that_does_not_bear_more_calls_keeps_its_timings(measured):
    with pytest.raises(wd.WarpdeltaError) as raised:
        collector._until_idle(iter(()).__next__)
    profile, _ = measured(raised.value, installed=False)
    assert "A later call raised StopIteration()" in profile.meta["notes"][0]


def test_a_fault_of_the_collector_is_not_blamed_on_the_code(measured):
    profile, _ = measured(KeyError("k"), installed=False)
    assert "Collecting raised KeyError('k')" in profile.meta["notes"][0]


def test_an_interrupt_is_passed_on(measured):
    with pytest.raises(KeyboardInterrupt):
        measured(KeyboardInterrupt())
