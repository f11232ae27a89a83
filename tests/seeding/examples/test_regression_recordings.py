"""The recordings of the two regressions are of today's kernels, and hold what they promise."""

import pytest

import warpdelta as wd
from builders import row
from warpdelta.seeding import source_hash
from warpdelta.seeding.driver.launches import launches
from warpdelta.seeding.driver.variants import REGRESSIONS

PILEUPS = {"unused_path": 200, "debug_build": 200, "debug_build/pileup-20": 20}
KERNELS = [launch.kernel for launch in launches()]


@pytest.fixture(scope="module", params=PILEUPS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def example(name):
    return wd.example(name)


def test_a_recording_is_of_the_source_as_it_stands(example, name):
    assert list(example.profiles) == list(REGRESSIONS[name.partition("/")[0]])
    for variant, profile in example.profiles.items():
        recorded = profile.meta["parameters"]["source_hash"]
        assert recorded == source_hash(variant), "the kernels changed: run `make recordings`"


def test_both_sides_ran_in_turn_on_an_h100_and_found_the_same(example, name):
    baseline, candidate = example.profiles.values()
    assert baseline.meta["interleave_id"]
    assert baseline.meta["interleave_id"] == candidate.meta["interleave_id"]
    assert "H100" in baseline.meta["device"]
    assert baseline.meta["parameters"]["pileup"] == PILEUPS[name]
    assert set(example.outputs["verdict"]) == {"same"}
    assert row(baseline.outputs, name="quintuplets")["count"] > 10 * PILEUPS[name]


def test_the_first_event_stands_apart_and_ran_once(example):
    for profile in example.profiles.values():
        assert list(profile.first_launches["kernel"]) == KERNELS
        assert set(profile.kernels["launches"]) == {profile.meta["parameters"]["rounds"]}


def test_the_compilers_output_is_included(example, name):
    for profile in example.profiles.values():
        assert set(profile.instruction_mix["kernel"]) == set(KERNELS)
        assert sorted(profile.resources["kernel"]) == sorted(KERNELS)
        assert profile.resources[["occupancy", "local_depot_bytes"]].notna().all(axis=None)
        assert row(profile.ptx)["lines"] > 0
        assert row(profile.flags, name="--ftz")["value"] == "true"
        assert profile.stalls.empty == (name != "unused_path")


def test_the_findings_name_the_regression(example, name):
    kinds = set(example.findings["kind"])
    assert {"occupancy_dropped", "spills"} <= kinds
    assert ("debug_build" in kinds) == name.startswith("debug_build")


def test_the_recordings_stay_small():
    files = [path for name in REGRESSIONS for path in (wd.data_folder() / name).rglob("*.*")]
    assert {path.suffix for path in files} == {".wdprof"}
    assert sum(path.stat().st_size for path in files) < 1.5e6
