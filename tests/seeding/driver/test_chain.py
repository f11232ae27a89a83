import dataclasses
import functools
import subprocess
import sys

import numpy as np
import pytest

import warpdelta as wd
from warpdelta.seeding import VARIANTS, Chain, make_event, sample_event
from warpdelta.seeding.driver import layout
from warpdelta.seeding.reference import Reference

NONE = dict.fromkeys(["mini_doublets", "segments", "triplets", "quintuplets", "seeds"], 0)


def rows(array):
    return set(map(tuple, array.tolist()))


@pytest.mark.parametrize("variant", VARIANTS[1:])
def test_variants_find_identical_objects(full_seeds, variant):
    assert full_seeds(variant) == full_seeds("recomputed")


def test_full_event_matches_the_reference(full_seeds, full_reference):
    found = full_seeds("recomputed")
    assert full_reference.disagreements(found) == NONE
    # Rounding may excuse a difference, but only a rare one. Dozens of T5s can rest on one part.
    for stage, expected in vars(full_reference.seeds()).items():
        allowed = (0.01 if stage in ("quintuplets", "seeds") else 0.001) * len(expected)
        assert len(rows(expected) ^ rows(getattr(found, stage))) <= allowed, stage


@pytest.mark.parametrize("variant", VARIANTS)
def test_small_event_matches_the_reference(make_chain, variant):
    event = sample_event().event
    found = make_chain(variant).run(event).fetch()
    assert len(found.seeds) > 30
    assert Reference(event).disagreements(found) == NONE


def test_results_are_sorted_rows_of_hit_indices(full_seeds):
    for array, width in zip(
        vars(full_seeds("recomputed")).values(), (2, 4, 6, 10, 10), strict=True
    ):
        assert (array.dtype, array.shape[1]) == (np.int32, width)
        assert array.tolist() == sorted(array.tolist())


def test_empty_event(make_chain):
    found = make_chain("cached_edges").run(make_event(0, pileup=0)).fetch()
    shapes = [array.shape for array in vars(found).values()]
    assert shapes == [(0, 2), (0, 4), (0, 6), (0, 10), (0, 10)]


def test_results_outlive_later_runs_and_events_serve_every_variant(make_chain):
    first, second = make_chain("recomputed"), make_chain("cached_edges")
    events = [first.upload(make_event(seed, pileup=20)) for seed in range(3)]
    held = [second.run(event) for event in events]
    assert [seeds.fetch() for seeds in held] == [first.run(event).fetch() for event in events]
    assert held[0].fetch() != held[1].fetch()


def test_the_demos_variants_pass_the_same_addresses(host, host_chain, monkeypatch):
    """Or a difference in their times could come from where their arrays lie."""
    monkeypatch.setattr(host, "empty", functools.cache(host.empty))  # as CuPy's pool reuses memory
    chains = [host_chain(variant) for variant in VARIANTS]
    event, passed = chains[0].upload(make_event(0, pileup=1)), []
    for chain in chains:
        host.passed.clear()
        chain.run(event)
        passed.append(dict(host.passed))
    assert "create_quintuplets" in passed[0]
    assert passed == [passed[0]] * len(VARIANTS)


@pytest.mark.parametrize("small", [*([stage] for stage in layout.STAGES), layout.STAGES], ids=str)
def test_full_buffers_grow_and_lose_nothing(make_chain, monkeypatch, small):
    event = make_event(1, pileup=40)
    expected = make_chain("cached_edges").run(event).fetch()
    monkeypatch.setattr(layout, "CAPACITIES", layout.CAPACITIES | dict.fromkeys(small, (1,) * 11))
    chain = make_chain("cached_edges")
    assert chain.run(event).fetch() == expected
    assert all(max(chain._program().layout.capacities[stage]) > 1 for stage in small)


def test_no_event_repeats_after_warm_up(host, host_chain, monkeypatch):
    monkeypatch.setattr(layout, "CAPACITIES", dict.fromkeys(layout.STAGES, (0,) * 11))
    chain = host_chain("recomputed")
    events = [chain.upload(make_event(seed, pileup)) for seed, pileup in enumerate((5, 40, 10))]

    def passes():
        host.log.clear()
        for event in events:
            chain.run(event)
        return host.log.count(("kernel", "create_segments"))

    assert passes() > len(events)
    assert passes() == len(events)


def test_a_run_is_one_memset_our_kernels_and_one_small_read(host, host_chain):
    chain = host_chain("cached_anchor")
    event = chain.upload(sample_event().event)
    chain.run(event)
    host.log.clear()
    chain.run(event)
    expected = [("push", "event"), ("memset", chain._program().layout.zeroed_bytes)]
    for stage in layout.STAGES:
        expected += [("push", stage), ("kernel", f"create_{stage}"), ("pop", None)]
    assert host.log == [
        *expected,
        ("push", "duplicate_removal"),
        ("kernel", "claim_hits"),
        ("kernel", "remove_duplicates"),
        ("pop", None),
        ("read", 16),
        ("pop", None),
    ]


def test_order_of_threads_changes_nothing(host, host_chain, full_event, monkeypatch):
    chain = host_chain("cached_edges")
    forwards = chain.run(full_event).fetch()
    monkeypatch.setattr(host, "backwards", True)
    assert chain.run(full_event).fetch() == forwards


def test_comparing_variants_catches_an_azimuth_off_by_pi(make_chain, edit_kernels):
    """An offset in the cached azimuth cancels between anchors, but not from anchor to edge."""
    event = make_event(0, pileup=40)
    healthy = make_chain("cached_edges").run(event).fetch()
    edit_kernels("geometry.cuh", "return atan2f(a.y, a.x);", "return atan2f(-a.y, -a.x);")
    edit_kernels("azimuth.cuh", "= phi(position);", "= atan2f(position.y, position.x);")
    baseline, mutant = (make_chain(v).run(event).fetch() for v in ("recomputed", "cached_edges"))
    assert Reference(event).disagreements(baseline) == NONE
    assert mutant != baseline
    assert len(rows(healthy.quintuplets) - rows(mutant.quintuplets)) > len(healthy.quintuplets) / 20


def test_reference_catches_a_cut_that_is_one_percent_off(
    host_chain, edit_kernels, full_event, full_reference
):
    edit_kernels("triplet.cuh", "return 0.53f;", "return 0.535f;")
    found = host_chain("recomputed").run(full_event).fetch()
    counts = full_reference.disagreements(found)
    assert counts["segments"] == 0
    assert counts["triplets"] > 0


@pytest.mark.parametrize(
    ("field", "change", "message"),
    [
        ("first_hit", lambda first: first[:-1], "first_hit must rise"),
        ("first_hit", lambda first: first[::-1], "first_hit must rise"),
        ("y", lambda y: y[:-1], "x, y and z must each hold"),
    ],
)
def test_inconsistent_event_never_reaches_a_kernel(host_chain, field, change, message):
    event = sample_event().event
    broken = dataclasses.replace(event, **{field: change(getattr(event, field))})
    with pytest.raises(wd.WarpdeltaError, match=message):
        host_chain("recomputed").run(broken)


def test_hits_may_be_strided_doubles_and_a_nan_passes_no_cut(host_chain):
    event, chain = sample_event().event, host_chain("recomputed")
    clean = chain.run(event).fetch()
    x = np.repeat(event.x.astype(np.float64), 2)[::2]
    lost = clean.seeds[0, 0]
    x[lost] = np.nan
    found = chain.run(dataclasses.replace(event, x=x)).fetch()
    assert rows(found.mini_doublets) == {md for md in rows(clean.mini_doublets) if lost not in md}


def test_buffers_too_large_to_index_are_refused(host_chain, monkeypatch):
    huge = layout.CAPACITIES | {"triplets": (200_000,) * 11}
    monkeypatch.setattr(layout, "CAPACITIES", huge)
    with pytest.raises(wd.WarpdeltaError, match=r"more triplets .* lower its pileup"):
        host_chain("recomputed").run(sample_event().event)


def test_running_out_of_memory_says_what_to_lower(host, host_chain, monkeypatch):
    def empty(size, dtype):
        raise MemoryError

    monkeypatch.setattr(host, "empty", empty)
    with pytest.raises(wd.WarpdeltaError, match="lower its pileup"):
        host_chain("recomputed").run(sample_event().event)
    assert host.log[-2:] == [("push", "event"), ("pop", None)]


def test_a_chain_compiles_only_for_the_detector_of_its_events(host, host_chain, monkeypatch):
    compiled, real = [], host.RawModule
    monkeypatch.setattr(
        host, "RawModule", lambda **source: compiled.append(source) or real(**source)
    )
    event = sample_event().event
    no_hits = dict.fromkeys("xyz", event.x[:0]) | {"first_hit": np.zeros(2 * 3712 + 1, np.int32)}
    host_chain("recomputed").run(dataclasses.replace(event, detector="trackml", **no_hits))
    assert ["-DTRACKML=1" in source["options"] for source in compiled] == [True]


def test_unknown_variant_lists_the_known():
    with pytest.raises(wd.WarpdeltaError, match="recomputed, cached_anchor, cached_edges"):
        Chain("cached")


def test_missing_cupy_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(wd.WarpdeltaError, match="cuda13 extra"):
        Chain("recomputed")


def test_importing_loads_no_cuda():
    code = "import sys, warpdelta.seeding; print({'cupy', 'cuda', 'pcpp'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
