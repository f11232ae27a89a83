import dataclasses
import re
import sys
from functools import cache

import numpy as np
import pytest

import warpdelta as wd
from seeding.host_streams import CUDARuntimeError, DeferringCupy
from seeding.nvrtc import kernels_of, nvrtc_compile
from warpdelta.seeding import Chain, make_event, read_trackml
from warpdelta.seeding.driver import layout
from warpdelta.seeding.driver.build import entry_source
from warpdelta.seeding.examples.throughput import measure_limits, measure_throughput
from warpdelta.seeding.streams.pipeline import Pipeline
from warpdelta.seeding.streams.workspace import COLLECT_OPTIONS

VARIANT = "cached_edges"


@cache
def event(number):
    return make_event(number, pileup=(6, 9, 0, 7, 12)[number % 5])


@pytest.fixture(scope="module", autouse=True)
def small_buffers():
    """Small buffers are quicker, since the stand-in fills every allocation with garbage."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(layout, "CAPACITIES", dict.fromkeys(layout.STAGES, (24,) * 11))
        patch.setattr(layout, "LIST_CAPACITIES", dict.fromkeys(layout.LIST_CAPACITIES, (50_000,)))
        yield


@pytest.fixture(scope="module")
def expected(host_chain):
    chain = host_chain(VARIANT)
    return cache(lambda number: chain.run(event(number)).fetch().seeds)


@pytest.fixture
def cupy(host, expected, monkeypatch):
    deferring = DeferringCupy(host._compiler, host._folder)
    monkeypatch.setitem(sys.modules, "cupy", deferring)
    monkeypatch.setitem(sys.modules, "cupy.cuda.nvtx", deferring.cuda.nvtx)
    return deferring


def counts(found):
    rows = found.counters.table.fillna({"reason": "all"})
    return {f"{r['counter']} {r['reason']}": r["count"] for r in rows.to_dict("records")}


def checked_run(pipeline, expected, count=10):
    found = pipeline.run(event(number % 5) for number in range(count))
    assert len(found) == count
    for number, seeds in enumerate(found):
        np.testing.assert_array_equal(seeds, expected(number % 5), strict=True)
    assert counts(found)["event all"] == count
    return found


def most_seeds(expected):
    return max(len(expected(number)) for number in range(5))


@pytest.mark.parametrize(("seed", "eagerness"), [(0, 0.0), (1, 0.7)])
@pytest.mark.parametrize(("streams", "room"), [(1, 1), (3, 1.3), (5, 4.5), (8, 100)])
def test_any_order_of_completion_gives_the_chains_seeds(
    cupy, expected, seed, eagerness, streams, room
):
    cupy.chance.seed(seed)
    cupy.eagerness, cupy.backwards = eagerness, seed % 2
    size = int(room * most_seeds(expected))
    checked_run(Pipeline(VARIANT, streams=streams, output_seeds=size), expected)
    assert not cupy.busy()


def test_a_buffer_is_not_flushed_under_an_event_that_has_overtaken_another(cupy, expected):
    pipeline = Pipeline(VARIANT, streams=3, output_seeds=int(3.5 * most_seeds(expected)))
    checked_run(pipeline, expected, 5)
    cupy.eagerness = 0
    # The third event is done before the first, and the second long after both.
    for lane, speed in zip(pipeline._workspace.lanes, (1e-3, 1e-6, 1e3), strict=True):
        lane._stream.speed = speed
    numbers = (0, 1, 3, 4)
    found = pipeline.run(map(event, numbers))
    assert [seeds.tolist() for seeds in found] == [expected(n).tolist() for n in numbers]


def test_the_tuned_chain_captures_one_graph_for_each_stream_and_they_overlap(cupy, expected):
    pipeline = Pipeline(streams=3)
    checked_run(pipeline, expected, 5)
    checked_run(pipeline, expected, 5)
    assert [kind for kind, _ in cupy.log].count("capture") == 3
    assert cupy.most_busy >= 3


def test_an_undersized_buffer_gets_advice_that_ends_the_pressure(cupy, expected):
    cupy.eagerness = 0
    size = most_seeds(expected) + 1
    pipeline = Pipeline(VARIANT, output_seeds=size)
    assert counts(checked_run(pipeline, expected, 5))["rerun output_full"] > 0
    found = checked_run(pipeline, expected)
    before = counts(found)
    assert before["rerun all"] == 0
    assert min(before["swap pressure"], before["stall no_free_buffer"]) > 0
    assert before["stall all"] <= 10  # at most one before each event but the first, and the end
    assert f"output_seeds is {size} " in repr(found)

    advised = int(re.search(r"output_seeds\s+to\s+(\d+)", repr(found))[1])
    cured = checked_run(Pipeline(VARIANT, output_seeds=advised), expected)
    assert counts(cured)["stall streams_busy"] > 0
    assert repr(cured).endswith("No action is needed.")


def test_a_buffer_of_four_events_for_each_stream_swaps_at_half_and_by_design(cupy, expected):
    pipeline = Pipeline(VARIANT, streams=1, output_seeds=4 * most_seeds(expected))
    counted = counts(checked_run(pipeline, expected))
    assert counted["swap half_full"] > 0
    assert counted["swap pressure"] == counted["swap count_threshold"] == 0


def test_a_low_threshold_swaps_often_but_is_no_pressure(cupy, expected):
    found = checked_run(Pipeline(VARIANT, streams=2, flush_seeds=1), expected)
    counted = counts(found)
    assert counted["swap count_threshold"] == counted["swap all"] == counted["flush all"] > 1
    assert counted["swap end_of_event"] == 1
    assert found.counters.table["advice"].isna().all()


def test_an_event_larger_than_the_output_buffer_enlarges_it(cupy, expected):
    found = checked_run(Pipeline(VARIANT, output_seeds=1), expected, 5)
    assert set(found.counters.table["value"].dropna()) == {str(most_seeds(expected))}


@pytest.mark.parametrize("variant", [VARIANT, "tuned"])
def test_full_chain_buffers_grow_once_and_lose_nothing(cupy, expected, monkeypatch, variant):
    monkeypatch.setattr(layout, "CAPACITIES", layout.CAPACITIES | {"quintuplets": (1,) * 11})
    monkeypatch.setattr(layout, "LIST_CAPACITIES", layout.LIST_CAPACITIES | {"triplets": (9,)})
    pipeline = Pipeline(variant, streams=3)
    assert counts(checked_run(pipeline, expected, 5))["rerun chain_full"] > 0
    assert counts(checked_run(pipeline, expected, 5))["rerun all"] == 0


def test_results_are_a_sequence_that_later_runs_leave_intact(cupy, expected):
    pipeline = Pipeline(VARIANT)
    assert list(pipeline.run([])) == []
    assert pipeline.run([event(2)])[0].shape == (0, 10)  # no hits at all
    pinned = pipeline.pin(event(0))
    found = pipeline.run([pinned, event(1), pinned])
    checked_run(pipeline, expected, 5)  # these have more hits
    assert [seeds.tolist() for seeds in found[1:]] == [expected(1).tolist(), expected(0).tolist()]
    assert np.array_equal(found[-1], expected(0))


def test_a_pipeline_goes_from_one_detector_to_the_other(cupy, expected, shared):
    theirs = read_trackml(shared / "events" / "small" / "event000000001-hits.csv.gz")
    pipeline = Pipeline(VARIANT, streams=1)
    (seeds,) = pipeline.run([theirs])
    assert len(seeds) > 0
    np.testing.assert_array_equal(seeds, Chain(VARIANT).run(theirs).fetch().seeds, strict=True)
    checked_run(pipeline, expected, 1)


def test_a_run_that_fails_midway_leaves_nothing_for_the_next(cupy, expected):
    pipeline = Pipeline(VARIANT)
    broken = dataclasses.replace(event(0), y=event(0).y[:-1])
    with pytest.raises(wd.WarpdeltaError, match="x, y and z"):
        pipeline.run([event(4), event(1), broken])
    assert not cupy.busy()
    checked_run(pipeline, expected, 3)


@pytest.mark.parametrize(
    ("kind", "room", "settings", "remedy"),
    [
        ("device", 200e6, {"streams": 16}, "streams=16 .*: lower streams"),
        ("device", 200e6, {"output_seeds": 10**7}, "lower output_seeds"),
        ("device", 1e6, {"streams": 1, "output_seeds": 99}, "lower the pileup"),
        ("pinned", 1e6, {}, "cannot pin .*: lower output_seeds"),
        ("pinned", 1e5, {"output_seeds": 99}, "pin fewer events"),
    ],
)
def test_running_out_of_memory_names_what_to_lower(cupy, kind, room, settings, remedy):
    cupy.room[kind] = room
    with pytest.raises(wd.WarpdeltaError, match=remedy):
        Pipeline(VARIANT, **settings).run([event(0)])


def test_another_cuda_error_is_not_reported_as_a_lack_of_memory(cupy):
    def fail(size):
        raise CUDARuntimeError(700)  # cudaErrorIllegalAddress

    cupy.cuda.alloc_pinned_memory = fail
    with pytest.raises(CUDARuntimeError):
        Pipeline(VARIANT).pin(event(0))


@pytest.mark.parametrize(
    ("misuse", "words"),
    [
        (lambda: Pipeline("fastest"), "no variant"),
        (lambda: Pipeline(streams=0), "streams must be"),
        (lambda: Pipeline(output_seeds=1e5), "output_seeds must be"),
        (lambda: Pipeline(flush_seeds=-1), "flush_seeds must be"),
        (lambda: Pipeline(VARIANT).run(event(0)), r"run\(\[event\]\)"),
        (lambda: Pipeline(VARIANT).run(["event.npz"]), "not a str"),
        (lambda: Pipeline(VARIANT).pin([event(0)]), "not a list"),
        (
            lambda: Pipeline(VARIANT).run(
                [event(0), dataclasses.replace(event(0), detector="trackml")]
            ),
            "one detector",
        ),
    ],
)
def test_bad_input_is_refused(cupy, misuse, words):
    with pytest.raises(wd.WarpdeltaError, match=words):
        misuse()


def test_throughput_has_a_row_for_each_case_and_for_the_copies(cupy):
    table = measure_throughput([VARIANT], [1], repeats=2, seconds=0, pileup=3)
    assert list(table.columns) == ["variant", "streams", "events_per_s", "low", "high", "device"]
    assert list(table["variant"]) == [VARIANT, "copies_only"]
    assert table.eval("0 < low <= events_per_s <= high").all()


def test_the_limits_of_throughput_are_rates(cupy):
    limits = measure_limits("tuned", 2, seconds=0, pileup=3)
    assert list(limits) == ["without_copies", "copies_of_8_bytes"]
    assert min(limits.values()) > 0


def test_the_collecting_kernel_compiles_cleanly_for_a_gpu():
    ptx, log = nvrtc_compile(entry_source("collect.cu"), COLLECT_OPTIONS, "sm_90")
    assert list(kernels_of(ptx)) == ["collect_seeds"]
    assert "warning" not in log


@pytest.mark.gpu
@pytest.mark.parametrize("variant", [VARIANT, "tuned"])
def test_full_events_on_a_gpu_give_the_chains_seeds(variant):
    events = [make_event(seed) for seed in range(3)]
    chain = Chain(variant)
    seeds = [chain.run(each).fetch().seeds for each in events]
    for streams, size in [(1, 100_000), (8, 100_000), (4, 1500), (4, 1)]:
        pipeline = Pipeline(variant, streams=streams, output_seeds=size)
        found = pipeline.run([*events, *[pipeline.pin(each) for each in events] * 20])
        assert len(found) == 63
        assert all(np.array_equal(rows, seeds[number % 3]) for number, rows in enumerate(found))
        assert (counts(found)["swap pressure"] > 0) == (size < 100_000)


@pytest.mark.gpu
def test_a_gpu_that_has_no_room_names_the_setting():
    import cupy

    pipeline, pool = Pipeline(streams=16), cupy.cuda.MemoryPool()
    pool.set_limit(size=100_000_000)
    with (
        cupy.cuda.using_allocator(pool.malloc),
        pytest.raises(wd.WarpdeltaError, match="lower streams"),
    ):
        pipeline.run([event(0)])
    assert len(pipeline.run([event(0)])[0]) > 0
