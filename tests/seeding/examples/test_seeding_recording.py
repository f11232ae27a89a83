"""The shipped recordings are of today's kernels, and hold what they promise."""

import pytest

import warpdelta as wd
from builders import row
from warpdelta import seeding
from warpdelta.seeding.driver.launches import launches
from warpdelta.seeding.examples import measuring

STAGES = {"mini_doublets", "segments", "triplets", "quintuplets"}
FOLDER = wd.data_folder() / "seeding"


@pytest.fixture(scope="module")
def example():
    return wd.example("seeding")


@pytest.mark.parametrize("variant", seeding.VARIANTS)
def test_a_recording_is_of_the_source_as_it_stands(example, variant):
    recorded = example.profiles[variant].meta["parameters"]["source_hash"]
    assert recorded == seeding.source_hash(variant), "the kernels changed: run `make recordings`"


def test_each_recording_says_where_it_was_made(example):
    assert list(example.profiles) == list(seeding.VARIANTS)
    for profile in example.profiles.values():
        assert "H100" in profile.meta["device"]
        assert all(profile.meta["tools"][tool] for tool in ("cupti", "cupy", "ncu", "nvrtc"))
    assert len({p.meta["parameters"]["source_hash"] for p in example.profiles.values()}) == 3


def test_the_variants_found_the_same_objects_in_dense_events(example):
    assert set(example.outputs["verdict"]) == {"same"}
    outputs = example.profiles["recomputed"].outputs
    events = len(measuring.EVENT_SEEDS)
    assert row(outputs, name="mini_doublets")["count"] >= 40_000 * events
    assert row(outputs, name="triplets")["count"] >= 50_000 * events
    assert row(outputs, name="quintuplets")["count"] >= 5_000 * events


def test_every_event_is_whole_and_no_buffer_grew_during_it(example):
    for profile in example.profiles.values():
        events = profile.meta["parameters"]["rounds"] * len(measuring.EVENT_SEEDS)
        assert list(profile.kernels["kernel"]) == [launch.kernel for launch in launches()]
        assert set(profile.kernels["launches"]) == set(profile.ranges["calls"]) == {events}
        assert {"event", *STAGES} <= set(profile.ranges["range"])
        for stage in STAGES:
            in_kernel = row(profile.kernels, kernel=f"create_{stage}")["total_ns"]
            assert row(profile.ranges, range=stage)["gpu_ns"] == in_kernel


def test_the_exports_give_the_saved_stalls_and_lines(example):
    exported = wd.load(*(FOLDER / "exports").glob("3-*"))
    saved = example.profiles["cached_edges"]
    assert exported.stalls.equals(saved.stalls)
    assert exported.lines.equals(saved.lines)


def test_the_small_step_is_seen_with_its_cost(example):
    step = wd.compare(example.profiles["cached_anchor"], example.profiles["cached_edges"])
    assert row(step.total)["verdict"] == "faster"
    assert row(step.timing, kernel="create_mini_doublets")["verdict"] == "slower"
    assert "net gain" in row(step.findings, kind="cost_moved")["text"]


def test_the_data_stays_small():
    assert sum(path.stat().st_size for path in wd.data_folder().rglob("*.*")) < 20e6


def test_an_unknown_example_is_refused_with_the_choices():
    with pytest.raises(wd.WarpdeltaError, match=r"Choose from: .*seeding"):
        wd.example("../seeding")


def test_without_a_gpu_the_recording_stands_in_and_says_so(monkeypatch):
    monkeypatch.setattr(measuring, "Chain", lambda variant: seeding.Chain("no such variant"))
    notes = measuring.live_or_recorded().profiles["cached_edges"].meta["notes"]
    assert notes[0].startswith("Nothing was measured here")
    assert "a recording, made on an NVIDIA H100" in notes[1]


@pytest.mark.gpu
def test_a_live_measurement_finds_the_recorded_objects(example):
    live = measuring.measure_variants(rounds=30, stalls=False)
    assert set(live.outputs["verdict"]) == {"same"}
    sides = example.profiles["recomputed"], live.profiles["cached_edges"]
    assert row(wd.compare(*sides).outputs)["verdict"] == "same"
