import pytest

import warpdelta as wd
from builders import noisy, profile, row
from warpdelta.analysis.findings import RULES
from warpdelta.model.gaps import Gap

SLOW, FAST = noisy(1e5, 30), noisy(5e4, 30)


def outputs(digest, **more):
    return {
        "outputs": [
            {"name": "y", "count": 4, "ordered_digest": digest, "unordered_digest": digest, **more}
        ]
    }


def stalls(family="per_issue_active", **cycles):
    total = sum(cycles.values())
    rows = [
        {
            "kernel": "k",
            "reason": reason,
            "warp_cycles": value,
            "share": value / total,
            "family": family,
        }
        for reason, value in cycles.items()
    ]
    return {"stalls": rows}


def lines(*samples):
    texts = ["return atan2f(y, x);", "float phi = angle(i);", "store(phi);"]
    total = samples[1] + samples[2]
    rows = [
        {
            "kernel": "k",
            "file": "k.cu",
            "line": n + 1,
            "source": text,
            "samples": count,
            "share": count / total,
        }
        for n, (text, count) in enumerate(zip(texts, samples, strict=True))
    ]
    return {"lines": rows}


def resources(**figures):
    return {"resources": [{"kernel": "k", **figures}]}


def ranges(host, gpu):
    rows = [
        {"range": "step", "host_start_ns": 0, "host_end_ns": h, "gpu_start_ns": 0, "gpu_end_ns": g}
        for h, g in zip(noisy(host, 20), noisy(gpu, 20), strict=True)
    ]
    return {"range_calls": rows}


def counters(pressure, size):
    rule = {"setting": "size", "value": str(size), "advice": "Raise size." if pressure else None}
    rows = [
        {"counter": "swap", "count": 9},
        {"counter": "swap", "reason": "half_full", "count": 9, "by_design": True},
        {"counter": "swap", "reason": "pressure", "count": pressure, "by_design": False, **rule},
    ]
    return {"counters": rows}


CLOSE = outputs(
    "b", baseline="a", baseline_digest="a", mismatch="within_tolerance", detail="is off by 1e-7"
)

WARM = {"cold_cache": False, "l2_bytes": 5e7, "peak_bytes_per_s": 2e12}

# kind, then the baseline, a candidate that fires it, what its text says, and one that does not.
CASES = [
    (
        "warm_cache",
        {"together": "t"},
        {
            "together": "t",
            "meta": {"parameters": WARM | {"array_bytes": 4e7, "peak_memory_bytes": 5e6}},
        },
        "The data (45 MB) fits in the L2 cache (50 MB), which was warm",
        {
            "together": "t",
            "meta": {"parameters": WARM | {"array_bytes": 4e7, "peak_memory_bytes": 2e7}},
        },
    ),
    (
        "placement",
        {},
        {"k": noisy(9e4, 30), "meta": {"parameters": {"placement": "separate"}}},
        "A change of this size may be placement",
        {"meta": {"parameters": {"placement": "separate"}}},
    ),
    (
        "first_launch",
        {"tables": {"first_launches": [{"kernel": "k", "duration_ns": 9e6}]}, "together": "t"},
        {"tables": {"first_launches": [{"kernel": "k", "duration_ns": 1e6}]}, "together": "t"},
        "gain is mostly in the first launch: 9.000 ms → 1.000 ms",
        {"tables": {"first_launches": [{"kernel": "k", "duration_ns": 5e6}]}, "together": "t"},
    ),
    (
        "first_launch",
        {"k": [2_241_000, 370_000, 368_000, 371_000, 366_000]},
        {"k": [256_000, 257_000, 258_000, 255_000, 256_000]},
        "2.241 ms → 256.0 µs (-88.6%), against 368.8 µs → 256.5 µs (-30.4%)",
        {"k": [2_100_000, 257_000, 258_000, 255_000, 256_000]},
    ),
    (
        "output_differs",
        {"tables": outputs("a")},
        {"tables": outputs("b")},
        "y has other values",
        {"tables": outputs("a")},
    ),
    (
        "output_all_nan",
        {"tables": outputs("a")},
        {"tables": outputs("a", all_nan=True)},
        "only NaN for y",
        {"tables": outputs("b", all_nan=True)},
    ),
    (
        "output_within_tolerance",
        {"tables": outputs("a")},
        {"tables": CLOSE},
        "1e-7",
        {"tables": outputs("b")},
    ),
    (
        "not_comparable",
        {"meta": {"device": "H100"}},
        {"meta": {"device": "A100"}},
        "H100 and A100",
        {},
    ),
    (
        "not_comparable",
        {"meta": {"timer": "ncu"}},
        {"meta": {"timer": "nsys"}},
        "ncu and nsys",
        {"meta": {"timer": "ncu"}},
    ),
    (
        "not_comparable",
        {"tables": stalls(wait=1)},
        {"tables": stalls("pc_samples", wait=1)},
        "different ways",
        {"tables": stalls(wait=2)},
    ),
    (
        "incomplete",
        {},
        {"meta": {"notes": [Gap.EVENTS_LOST.value]}},
        "may have lost events",
        {"meta": {"notes": ["Another note."]}},
    ),
    (
        "runs_failed",
        {"meta": {"parameters": {"attempted_runs": 6}}},
        {"meta": {"parameters": {"attempted_runs": 6, "failed_runs": ["gave no time"] * 3}}},
        "3 of 6 runs failed (3 times it gave no time), and no baseline run did",
        {"meta": {"parameters": {"attempted_runs": 6}}},
    ),
    ("work_differs", {"sort": SLOW}, {}, "only the baseline runs sort", {"sort": FAST}),
    ("work_differs", {}, {"k": FAST[:10]}, "k (30 → 10)", {}),
    ("work_differs", {}, {"grid": "(2, 1, 1)"}, "grids or blocks change for k", {}),
    (
        "cost_moved",
        {"fill": noisy(1e4, 30)},
        {"fill": noisy(2e4, 30)},
        "net gain is 1.",
        {"fill": noisy(1e4, 30, seed=1)},
    ),
    (
        "counter",
        {"tables": counters(0, 64)},
        {"tables": counters(7, 8)},
        "turning size, which is 8: swap for pressure 0 → 7. Raise size.",
        {"tables": counters(0, 32)},
    ),
    ("counter", {}, {"tables": counters(7, 8)}, "swap for pressure 7. Raise size.", {}),
    (
        "counter",
        {"tables": counters(7, 8) | ranges(2e6, 5e5)},
        {"tables": counters(0, 64) | ranges(1e6, 5e5)},
        "advice, with size 8 → 64: swap for pressure 7 → 0. The host time of range step fell",
        {"tables": counters(0, 8)},
    ),
    (
        "host_slower",
        {"tables": ranges(1e6, 5e5)},
        {"tables": ranges(2e6, 5e5)},
        "Range step",
        {"tables": ranges(2e6, 15e5)},
    ),
    (
        "stalls_shifted",
        {"tables": stalls(wait=9e8, long_scoreboard=1e8)},
        {"tables": stalls(wait=2e8, long_scoreboard=3e8)},
        "wait (900 M → 200 M) fell most, while long_scoreboard (100 M → 300 M) rose",
        {"tables": stalls(wait=8.99e8, long_scoreboard=1e8)},
    ),
    (
        "hot_line",
        {"tables": lines(5000, 8000, 2000)},
        {"tables": lines(0, 2900, 2000)},
        "k.cu:1 (`return atan2f(y, x);`), from 50.0%",
        {"tables": lines(4950, 7900, 2000)},
    ),
    (
        "occupancy_dropped",
        {"tables": resources(registers=48, occupancy=0.625)},
        {"tables": resources(registers=92, occupancy=0.25)},
        "62.5% to 25.0% (registers 48 → 92)",
        {"tables": resources(registers=32, occupancy=1.0)},
    ),
    (
        "spills",
        {"tables": resources(local_bytes=0)},
        {"tables": resources(local_bytes=288)},
        "local memory 0 → 288 bytes",
        {"tables": resources(registers=32)},
    ),
    (
        "debug_build",
        {"tables": resources(asserts=False)},
        {"tables": resources(asserts=True)},
        "device asserts in k",
        {"tables": resources(registers=32)},
    ),
]


def findings(before, after):
    return wd.compare(
        profile("a", **{"k": SLOW} | before), profile("b", **{"k": FAST} | after)
    ).findings


@pytest.mark.parametrize(("kind", "before", "firing", "text", "quiet"), CASES)
def test_a_rule_fires_on_its_case_and_not_beside_it(kind, before, firing, text, quiet):
    assert text in row(findings(before, firing), kind=kind)["text"]
    assert kind not in set(findings(before, quiet)["kind"])


def test_every_rule_has_a_case():
    # These take real counters, and have their cases in tests/analysis/causes.
    of_causes = {"cause_added", "cause_removed", "next_fix", "at_limit"}
    of_two_clocks = {"hidden_gain"}  # in tests/analysis/timing/test_elapsed.py
    assert set(RULES) - of_causes - of_two_clocks == {case[0] for case in CASES}


def test_doubts_about_the_result_come_before_explanations():
    found = findings(
        {"sort": SLOW, "tables": outputs("a") | stalls(wait=9)},
        {"tables": outputs("b") | stalls(wait=2)},
    )
    assert list(found["kind"]) == ["output_differs", "work_differs", "stalls_shifted"]


def test_other_work_is_only_a_note_when_the_results_agree():
    found = findings(
        {"sort": SLOW, "tables": outputs("a") | stalls(wait=9)},
        {"tables": outputs("a") | stalls(wait=2)},
    )
    assert list(found["kind"]) == ["stalls_shifted", "work_differs"]
    assert row(found, kind="work_differs")["text"].startswith("Note:")


def test_two_stall_families_never_stand_side_by_side():
    before, after = (
        profile(k=[1], tables=stalls(f, wait=1)) for f in ("pc_samples", "per_warp_active")
    )
    assert wd.compare(before, after).stalls.empty


def test_no_line_is_blamed_where_all_changed_alike():
    found = findings({"tables": lines(5000, 8000, 2000)}, {"tables": lines(2500, 4000, 1000)})
    assert "hot_line" not in set(found["kind"])


@pytest.mark.parametrize("source", ["  }", "} else {"])
def test_a_closing_brace_is_explained_where_it_is_the_hot_line(source):
    before, after = lines(10, 2000, 6000), lines(10, 2000, 60)
    for side in (before, after):
        side["lines"][2]["source"] = source
    text = row(findings({"tables": before}, {"tables": after}), kind="hot_line")["text"]
    assert "k.cu:3" in text
    assert ("closing brace" in text) == (source == "  }")


def test_cost_has_not_moved_where_the_launch_counts_changed():
    found = findings({"fill": noisy(1e4, 30)}, {"k": FAST[:10], "fill": noisy(2e4, 10)})
    assert list(found["kind"]) == ["work_differs"]


@pytest.mark.parametrize(
    ("pressure", "size", "starts"),
    [(3, 16, ["Note:", "Counters"]), (9, 4, ["Counters"]), (3, 8, ["Counters"])],
)
def test_advice_was_followed_only_if_the_setting_changed_and_that_helped(pressure, size, starts):
    found = findings({"tables": counters(7, 8)}, {"tables": counters(pressure, size)})
    assert [text.split()[0] for text in found["text"]] == starts


def test_advice_that_cost_time_is_not_called_a_gain():
    found = findings(
        {"tables": counters(7, 8) | ranges(1e6, 5e5)},
        {"tables": counters(0, 64) | ranges(2e6, 5e5)},
    )
    assert "range step rose" in row(found, kind="counter")["text"]
