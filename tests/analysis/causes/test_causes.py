import json
from pathlib import Path

import pytest

import warpdelta as wd
from builders import profile, row

EXPECTED = json.loads((Path(__file__).parent / "data" / "expected.json").read_text())
KNOWN = Path(__file__).parents[3] / "benchmarks" / "causes" / "known" / "before"


def of(table, name):
    return table[table["kernel"].str.startswith(f"{name}(")]


@pytest.fixture(scope="module")
def causes(faulty):
    return faulty.causes


@pytest.fixture(scope="module")
def more_causes():
    return wd.load(KNOWN / "raw.csv.gz", KNOWN / "source.csv.gz").causes


@pytest.mark.parametrize("name", [name for name, label in EXPECTED.items() if label["causes"]])
def test_the_first_cause_is_the_planted_one_with_its_line_and_gain(causes, name):
    first, label = of(causes, name).iloc[0], EXPECTED[name]
    assert first["cause"] in label["causes"]
    assert first["gain"] == pytest.approx(label["gain"], abs=0.15)
    assert not label["lines"] or (first["file"], first["line"] in label["lines"]) == (
        "kernels.cu",
        True,
    )


@pytest.mark.parametrize("name", [name for name, label in EXPECTED.items() if not label["causes"]])
def test_a_fault_that_costs_nothing_leaves_its_kernel_at_the_limit(faulty, causes, name):
    assert of(causes, name).empty
    assert of(faulty.limits, name)["at_limit"].item()


def test_causes_are_ranked_by_time_to_gain(causes):
    assert causes["gain_ns"].is_monotonic_decreasing
    assert of(causes, "transpose")["gain_ns"].item() == pytest.approx(243e3, rel=0.1)


def test_evidence_quotes_the_measurement_and_advice_says_by_how_much(causes):
    assert of(causes, "transpose")["evidence"].item() == "32 sectors a request, where 4 would do"
    assert (
        "163,840 bytes of shared memory a block to 28,160" in of(causes, "smooth")["advice"].item()
    )


def test_limits_come_from_the_profiles_own_peaks(faulty):
    limits = faulty.limits
    triad, iterate = (of(limits, name).iloc[0] for name in ("triad", "iterate"))
    assert (triad["bound_by"], iterate["bound_by"]) == ("dram", "fp32")
    assert triad["bytes_per_s"] / triad["peak_bytes_per_s"] == pytest.approx(0.912, abs=0.005)
    assert iterate["flops_per_s"] == pytest.approx(62.4e12, rel=0.01)
    assert of(limits, "rescale")["bound_by"].item() == "latency"
    assert not of(limits, "by_kind")["at_limit"].item()  # busy, but with divergence


def test_a_cause_that_another_hides_is_told_as_what_is_left(more_causes):
    first, second = of(more_causes, "cool_cells").itertuples()
    assert (first.cause, second.cause) == ("uncoalesced", "double_precision")
    assert second.gain < 0.1 < second.gain_next


@pytest.mark.parametrize(("name", "measured"), [("bond_prices", 0.35), ("minhash_documents", 0.71)])
def test_idle_multiprocessors_do_not_dilute_the_busy_ones(more_causes, name, measured):
    assert of(more_causes, name)["gain"].iloc[0] == pytest.approx(measured, abs=0.1)


def test_a_fast_intrinsic_is_not_slow_arithmetic(more_causes):
    assert list(of(more_causes, "tracer_gravity")["cause"]) == ["double_precision"]


def test_a_profile_of_the_last_release_gets_its_cause(sgemm):
    (found,) = sgemm[1].causes.itertuples()
    assert (found.cause, found.line) == ("bank_conflicts", 12)
    assert found.gain == pytest.approx(0.82, abs=0.05)


def test_few_counters_give_what_they_support_and_the_command_for_the_rest(details):
    assert set(details.causes["cause"]) == {
        "divergence",
        "imbalance",
        "low_occupancy",
        "small_grid",
    }
    text = " ".join(str(details).split())
    assert "These counters cannot show contended atomics, bank conflicts" in text
    assert "ncu --set full" in text


def test_without_counters_the_tables_are_empty_but_have_their_columns():
    timed = profile(k=[1000])
    assert timed.causes.empty
    assert timed.limits.empty
    assert {"kernel", "cause", "gain", "gain_ns", "file", "line"} <= set(timed.causes)
    assert "To learn why a kernel is slow" in str(timed)


def test_a_lone_profile_opens_with_its_causes_in_every_form(faulty):
    sentence = "95% of total_energy is contended atomics on line 24 of kernels.cu"
    for text in (str(faulty), faulty.to_markdown().replace("\\", ""), faulty._repr_html_()):
        assert sentence in " ".join(text.split())


def library_product(tensor_busy):
    busy = {"sm__pipe_fma_cycles_active": 80, "sm__pipe_tensor_cycles_active": tensor_busy}
    values = {f"{unit}.avg.pct_of_peak_sustained_elapsed": value for unit, value in busy.items()}
    values |= {
        "gpc__cycles_elapsed.max": 2e6,
        "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio": 8,
    }
    name = "cutlass_80_simt_sgemm"
    metrics = [{"kernel": name, "metric": metric, "value": v} for metric, v in values.items()]
    return profile(tables={"metrics": metrics}, **{name: [1e6]})


def test_a_library_kernel_gets_only_advice_that_its_caller_can_follow():
    (found,) = library_product(tensor_busy=0).causes.itertuples()
    assert found.cause == "no_tensor_cores"
    assert library_product(tensor_busy=0).causes["gain"].isna().all()
    assert library_product(tensor_busy=50).causes.empty


def test_one_saturated_atomic_address_outranks_the_arithmetic_that_it_hides():
    pages = KNOWN.parents[1] / "unseen" / "before"
    causes = wd.load(pages / "raw.csv.gz", pages / "source.csv.gz").causes
    first = of(causes, "asian_option").iloc[0]
    assert (first["cause"], first["gain"]) == ("atomic_contention", pytest.approx(0.62, abs=0.1))
    assert of(causes, "structure_factor")["gain"].iloc[0] == pytest.approx(0.74, abs=0.15)


def test_a_function_inlined_from_another_header_is_blamed_and_not_its_callers():
    baseline = wd.example("seeding").profiles["recomputed"]
    found = row(baseline.causes, kernel="create_quintuplets", cause="slow_math")
    blamed = row(baseline.lines, kernel=found["kernel"], file=found["file"], line=found["line"])
    assert "atan2f" in blamed["source"]
    assert found["gain_line"] == pytest.approx(blamed["share"], abs=0.05)
    assert found["gain_line"] < found["gain"] / 2


def test_a_cause_on_one_line_has_all_its_gain_there(causes):
    found = of(causes, "transpose").iloc[0]
    assert found["gain_line"] == pytest.approx(found["gain"])
    assert causes["gain_line"].isna().equals(causes["line"].isna())


@pytest.mark.parametrize(("duration_ns", "gains"), [(2000, [0.9]), (5000, [0.6]), (7000, [])])
def test_a_short_kernel_is_mostly_its_launch(duration_ns, gains):
    values = {"gpu__time_duration.sum": duration_ns, "DRAM Throughput": 5}
    metrics = [{"kernel": "k", "metric": metric, "value": v} for metric, v in values.items()]
    found = profile(tables={"metrics": metrics}, k=[duration_ns]).causes
    assert list(found["gain"][found["cause"] == "short_kernel"]) == pytest.approx(gains)


@pytest.mark.parametrize(
    ("folder", "name", "branch"),
    [("known", "advance_springs", "k < steps"), ("unseen", "burn_cells", "if (burning)")],
)
def test_divergence_is_blamed_on_the_branch_at_which_the_lanes_leave(folder, name, branch):
    folder = KNOWN.parents[1] / folder
    first = of(wd.load(folder / "before").causes, name).iloc[0]
    assert first["cause"] == "divergence"
    assert branch in (folder / "before.cu").read_text().splitlines()[first["line"] - 1]
