"""The causes that leave every unit idle, on real recordings."""

from pathlib import Path

import pytest

import warpdelta as wd
from builders import row

KNOWN = Path(__file__).parents[3] / "benchmarks" / "causes" / "known"


@pytest.fixture(scope="module")
def known():
    return {side: wd.load(KNOWN / side) for side in ("before", "after")}


def of(profile, name):
    causes = profile.causes
    return causes[causes["kernel"].str.startswith(name)]


def test_dependent_loads_and_the_gain_of_overlapping_them(known):
    before, after = (row(p.kernels, name="discounted_returns")["total_ns"] for p in known.values())
    first = of(known["before"], "discounted_returns").iloc[0]
    assert (first["cause"], first["line"]) == ("dependent_loads", 331)
    assert first["gain"] == pytest.approx(1 - after / before, abs=0.15)
    assert "1 of its loads in flight" in first["evidence"]
    assert "dependent_loads" not in of(known["after"], "discounted_returns")["cause"].tolist()


def test_the_loads_line_is_blamed_and_not_that_of_its_use(known):
    tables = known["before"].tables()
    sass = tables["sass"]
    moved = sass.assign(line=sass["line"].mask(sass["instruction"].str.contains("FFMA"), 332))
    profile = wd.Profile(meta=known["before"].meta, **tables | {"sass": moved})
    assert of(profile, "discounted_returns")["line"].iloc[0] == 331


def test_no_other_planted_kernel_is_said_to_have_a_latency_cause(known):
    # adc_spectrum's loads wait as long, but in the queue behind its atomics.
    causes = known["before"].causes
    latency = causes[causes["cause"].isin(["dependent_loads", "instruction_cache"])]
    assert latency["kernel"].str.partition("(")[0].tolist() == ["discounted_returns"]


def test_instruction_cache_misses_go_with_the_code_that_runs():
    def gain(file):
        causes = of(wd.load(*(wd.data_folder() / "tuned").glob(f"*-{file}.wdprof")), "create_quint")
        return causes.set_index("cause")["gain"].get("instruction_cache", 0)

    assert gain("cached_edges") > 0.3 > gain("cheap_cuts_first") > gain("tuned") == 0


def test_more_occupancy_is_not_promised_where_few_warps_have_work():
    profile = wd.load(*(wd.data_folder() / "tuned").glob("*-packed_anchors.wdprof"))
    evidence = of(profile, "create_quintuplets").set_index("cause")["evidence"]
    assert "low_occupancy" not in evidence
    assert "of their warps have work" in evidence["small_grid"]
