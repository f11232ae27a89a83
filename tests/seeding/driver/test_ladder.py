"""Every step of the ladder finds what the baseline finds."""

import dataclasses

import numpy as np
import pytest

import warpdelta as wd
from warpdelta.seeding import LADDER, VARIANTS, Chain, make_event, sample_event
from warpdelta.seeding.driver import layout
from warpdelta.seeding.driver.launches import launches
from warpdelta.seeding.driver.variants import DEAD_ENDS, defines
from warpdelta.seeding.examples.measuring import ROUNDING_TOLERANCE
from warpdelta.seeding.examples.recorders import LADDER_SEED

STEPS = LADDER[len(VARIANTS) :]
EXACT = [step for step in STEPS if step != "cross_and_dot"]


def rows(array):
    return set(map(tuple, array.tolist()))


def test_each_step_adds_one_define_and_the_last_is_the_default():
    below = "cached_edges"
    for step in STEPS:
        assert defines(step)[:-1] == defines(below)
        below = below if step in DEAD_ENDS else step
    assert (LADDER[-1],) == Chain.__init__.__defaults__ == ("tuned",)


@pytest.mark.parametrize("step", EXACT)
def test_a_step_finds_identical_objects(full_seeds, step):
    assert full_seeds(step) == full_seeds("recomputed")


def test_other_rounding_changes_only_rare_objects_on_the_edge_of_a_cut(full_seeds, full_reference):
    found = full_seeds("cross_and_dot")
    assert not any(full_reference.disagreements(found).values())
    for stage, expected in vars(full_seeds("recomputed")).items():
        differing = rows(expected) ^ rows(getattr(found, stage))
        assert len(differing) <= ROUNDING_TOLERANCE * len(expected), stage


@pytest.mark.parametrize("pileup", [0, 1])
def test_nearly_empty_events(make_chain, pileup):
    event = make_event(0, pileup)
    assert make_chain("tuned").run(event).fetch() == make_chain("recomputed").run(event).fetch()


@pytest.mark.parametrize("blur", [0.0, 0.5, 30.0])
def test_the_screen_drops_no_mini_doublet_wherever_the_hits_lie(make_chain, blur):
    """Sensors with over 32 hits need several masks. Blurred hits lie off their sensors."""
    event = make_event(2, pileup=20, noise=3)
    # Every 40th module keeps its hits, so that hardly any segments form.
    kept = np.arange(len(event.first_hit) - 1) // 2 % 40 == 0
    counts = np.diff(event.first_hit)
    chosen = np.repeat(kept, counts)
    rng = np.random.default_rng(0)
    moved = {a: getattr(event, a)[chosen] + rng.normal(0, blur, chosen.sum()) for a in "xyz"}
    moved["x"][::101] = np.nan
    first_hit = np.concatenate([[0], np.cumsum(counts * kept)])
    event = dataclasses.replace(event, first_hit=first_hit, **moved)
    expected = make_chain("recomputed").run(event).fetch()
    assert (counts * kept).max() > 32
    assert len(expected.mini_doublets) > 1000
    assert make_chain("tuned").run(event).fetch() == expected


def test_the_screen_drops_no_segment_wherever_the_modules_lie(make_chain):
    """Each module's hits are turned about the beam and scaled together, so they still pair up."""
    event, rng = make_event(2, pileup=100), np.random.default_rng(0)
    counts = np.diff(event.first_hit[::2])
    move = np.exp(rng.normal(0, 0.4, len(counts)) + 1j * rng.normal(0, 0.1, len(counts)))
    xy = (event.x + 1j * event.y) * np.repeat(move, counts)
    event = dataclasses.replace(event, x=xy.real, y=xy.imag)
    expected = make_chain("recomputed").run(event).fetch()
    assert len(expected.segments) > 2000
    assert make_chain("tuned").run(event).fetch() == expected


@pytest.mark.parametrize(("multiprocessors", "threads"), [(1, 1024), (58, 1536), (148, 2048)])
def test_grids_fit_the_device(host, host_chain, monkeypatch, multiprocessors, threads):
    device = {"MultiProcessorCount": multiprocessors, "MaxThreadsPerMultiProcessor": threads}
    monkeypatch.setattr(host, "attributes", device)
    event = make_event(1, pileup=30)
    expected = host_chain("recomputed").run(event).fetch()
    assert host_chain("tuned").run(event).fetch() == expected
    assert host.grids["create_triplets"] == (multiprocessors * threads // 256,)
    assert host.grids["create_segments"] == (3 * multiprocessors,)  # the stand-in's occupancy
    assert host.grids["remove_duplicates"] == (multiprocessors,)


@pytest.mark.parametrize("variant", ["flat_lists", "packed_anchors", "tuned"])
def test_full_lists_grow_and_lose_nothing(make_chain, monkeypatch, variant):
    event = make_event(1, pileup=40)
    expected = make_chain("recomputed").run(event).fetch()
    monkeypatch.setattr(layout, "LIST_CAPACITIES", dict.fromkeys(layout.LIST_CAPACITIES, (1,)))
    monkeypatch.setattr(layout, "CAPACITIES", dict.fromkeys(layout.CAPACITIES, (1,) * 11))
    assert make_chain(variant).run(event).fetch() == expected


def test_a_list_too_long_to_index_is_refused(host_chain, monkeypatch):
    monkeypatch.setitem(layout.LIST_CAPACITIES, "segment_candidates", (2**31,))
    with pytest.raises(wd.WarpdeltaError, match=r"more segment candidates .* lower its pileup"):
        host_chain("packed_anchors").run(sample_event().event)


def test_order_of_threads_changes_nothing(host, host_chain, monkeypatch):
    event = make_event(3, pileup=100)
    forwards = host_chain("tuned").run(event).fetch()
    monkeypatch.setattr(host, "backwards", True)
    assert host_chain("tuned").run(event).fetch() == forwards


def test_a_graph_is_captured_once_for_its_addresses(host, host_chain):
    chain = host_chain("tuned")
    program, event = chain._program(), chain.upload(sample_event().event)
    block = program.allocate()
    host.log.clear()
    for _ in range(3):
        program.launch(event._hits, block)
    assert [entry for entry in host.log if entry[0] == "capture"] == [
        ("capture", 1 + len(launches("tuned")))
    ]
    assert host.log.count(("kernel", "create_triplets")) == 3
    assert program.__getstate__()["_graphs"] == {}


def test_a_graph_serves_each_event_its_own_hits(make_chain):
    tuned, baseline = make_chain("tuned"), make_chain("recomputed")
    for seed in (0, 1, 0):
        event = make_event(seed, pileup=20 + seed)
        assert tuned.run(event).fetch() == baseline.run(event).fetch()


def test_the_recorded_event_needs_no_second_try(host, host_chain):
    chain = host_chain("tuned")
    host.log.clear()
    chain.run(make_event(LADDER_SEED))
    assert sum(action == "kernel" for action, _ in host.log) == len(launches("tuned"))
