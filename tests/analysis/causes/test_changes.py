import re

import pytest

import warpdelta as wd
from builders import row
from warpdelta.analysis.causes.counted import counted_change
from warpdelta.analysis.causes.kernel import Diagnoses


@pytest.fixture(scope="module")
def fixing(faulty, fixed):
    return wd.compare(faulty, fixed)


def statuses(comparison, name):
    causes = comparison.causes.fillna({"status": "unknown"})
    own = causes[causes["kernel"].str.startswith(f"{name}(")]
    return dict(zip(own["cause"], own["status"], strict=True))


def test_a_slowdown_is_blamed_on_the_conflict_and_not_on_the_occupancy(sgemm):
    comparison = wd.compare(*sgemm)
    first = comparison.findings.iloc[0]
    assert first["kind"] == "cause_added"
    assert first["text"].startswith("81% of sgemm is now bank conflicts on line 12 of sgemm.cuh")
    assert "explains all of the slowdown" in first["text"]
    occupancy = row(comparison.findings, kind="occupancy_dropped")
    assert occupancy["text"].endswith("but because of bank conflicts.")
    assert occupancy["severity"] == "note"
    assert "next_fix" not in set(comparison.findings["kind"])  # it would repeat the first
    assert row(comparison.causes, cause="bank_conflicts")["status"] == "added"


def test_undoing_it_removes_the_cause(sgemm):
    comparison = wd.compare(*reversed(sgemm))
    text = row(comparison.findings, kind="cause_removed")["text"]
    assert "removed the baseline's bank conflicts on line 12" in text
    assert re.search(r"-81\.\d% estimated, -73\.8% measured", text)
    assert row(comparison.causes, cause="bank_conflicts")["status"] == "removed"


def test_each_status(faulty, fixed, fixing):
    assert statuses(fixing, "transpose") == {"uncoalesced": "removed"}
    assert statuses(fixing, "total_energy") == {"atomic_contention": "reduced"}
    assert statuses(wd.compare(fixed, faulty), "total_energy") == {"atomic_contention": "grown"}
    assert set(wd.compare(faulty, faulty).causes["status"]) == {"same"}


def test_a_side_without_the_counters_removes_nothing(faulty, details):
    assert statuses(wd.compare(faulty, details), "relax") == {"double_precision": "unknown"}


def test_a_cause_that_did_not_move_explains_nothing(sgemm):
    tiled = sgemm[1]
    halved = tiled.launches.assign(duration_ns=tiled.launches["duration_ns"] // 2)
    tables = {name: table for name, table in tiled.tables().items() if name != "kernels"}
    found = wd.compare(tiled, wd.Profile(meta=tiled.meta, **tables | {"launches": halved})).findings
    assert "cause_removed" not in set(found["kind"])
    assert row(found, kind="next_fix")["text"].startswith("Next to fix: 81% of sgemm is bank")


def test_a_kernel_at_a_limit_is_told_so(fixing):
    texts = fixing.findings.query("kind == 'at_limit'")["text"]
    assert any(text.startswith("triad is at the limit of DRAM (91% of peak)") for text in texts)


@pytest.fixture(scope="module")
def seeding():
    return wd.example("seeding").profiles


def source_of(profile, kernel, text):
    line, file = re.search(r"on line (\d+) of (\S+)", text).groups()
    return row(profile.lines, kernel=kernel, file=file, line=int(line))["source"]


def test_a_small_part_of_a_cause_is_told_from_its_instructions(seeding):
    before, after = seeding["recomputed"], seeding["cached_anchor"]
    comparison = wd.compare(before, after)
    for kernel in ("create_quintuplets", "create_segments"):
        text = row(comparison.findings, kind="cause_removed", kernel=kernel)["text"]
        assert "reduced the baseline's slow arithmetic" in text
        assert "atan2f" in source_of(before, kernel, text)
        estimated, measured = map(float, re.search(r"(\S+)% estimated, (\S+)% m", text).groups())
        assert estimated == pytest.approx(measured, abs=3)
    undone = wd.compare(after, before).causes
    assert row(undone, kernel="create_quintuplets", cause="slow_math")["status"] == "grown"


def test_the_line_that_changed_is_named_even_where_another_is_hotter_and_all_have_moved(seeding):
    before, after = seeding["cached_anchor"], seeding["cached_edges"]
    tables = after.tables()
    for name in ("lines", "sass", "line_instructions"):
        tables[name] = tables[name].assign(line=tables[name]["line"] + 7)
    sides = (
        Diagnoses(p).of("create_triplets") for p in (before, wd.Profile(meta=after.meta, **tables))
    )
    file, line = counted_change("slow_math", *sides).line.place
    assert "atan2f" in row(before.lines, kernel="create_triplets", file=file, line=line)["source"]


def test_less_of_all_work_is_not_less_of_a_cause(faulty):
    tables = faulty.tables()
    counts = {name: tables["sass"][name] / 2 for name in ("instructions", "threads")}
    halved = wd.Profile(meta=faulty.meta, **tables | {"sass": tables["sass"].assign(**counts)})
    assert statuses(wd.compare(faulty, halved), "cell_index") == {"slow_math": "same"}


def test_the_demos_first_screen_names_the_cause_and_its_function():
    first = " ".join(str(wd.example("seeding")).split()).partition("Kernel, per launch")[0]
    cause = next(note for note in first.split("• ") if note.startswith("create_quintuplets"))
    assert re.search(r"slow arithmetic on line \d+ of geometry.cuh \(atan2f: ", cause)
    assert re.search(r"% estimated, \S+% measured", cause)
