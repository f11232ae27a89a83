"""Comparisons by operator and by line of Python, and of jobs with several ranks."""

import numpy as np
import pandas as pd
import pytest

import warpdelta as wd
from builders import row
from readers.samples import DATA

MUL = ("mul_kernel", "aten::mul", 41, "y = x * g", 100_000)
MM = ("gemm", "aten::mm", 40, "x = a @ w", 500_000)
FUSED = ("fused_0", "fused_mul", 41, "y = x * g", 120_000)
UNKNOWN = ("other", None, None, None, 50_000)


def side(label, *step, steps=12, live=False, shift=0, seed=0):
    """Each step launches these (kernel, operator, line, source, ns), inside a range."""
    columns = ["kernel", "operator", "line", "source", "duration_ns"]
    launches = pd.DataFrame(list(step) * steps, columns=columns)
    number = launches.index // len(step)
    noise = np.random.default_rng([seed, len(launches)]).normal(1, 0.002, len(launches))
    launches = launches.assign(
        duration_ns=launches["duration_ns"] * noise,
        start_ns=launches.index * 10**6,
        file=launches["line"].map(lambda _: "train.py", na_action="ignore"),
        line=launches["line"] + shift,
        round=number if live else None,
        run=0,
    )
    starts = np.arange(steps) * len(step) * 10**6
    ranges = {"range": "step", "gpu_start_ns": starts, "gpu_end_ns": starts + len(step) * 10**6 - 1}
    return wd.Profile(
        meta={"label": label, "interleave_id": "together" if live else None},
        launches=launches,
        range_calls=pd.DataFrame(() if live else ranges),
    )


@pytest.fixture(scope="module")
def fused():
    return wd.compare(
        side("eager", MM, MUL, MUL, MUL, MUL, UNKNOWN, live=True),
        side("fused", MM, MUL, FUSED, UNKNOWN, live=True, shift=3),
    )


def test_operators_in_a_call(fused):
    table = fused.operators.fillna({"operator": ""})
    assert dict(zip(table["operator"], table["verdict"], strict=True)) == {
        "aten::mul": "faster",
        "fused_mul": "new",
        "aten::mm": "same",
        "": "same",
    }
    mul = row(table, operator="aten::mul")
    assert [mul["before_ns"], mul["after_ns"], mul["ratio"]] == pytest.approx(
        [4e5, 1e5, 0.25], 0.01
    )
    for column in ("before_ns", "after_ns"):
        assert table[column].sum() == pytest.approx(fused.total[column][0], 0.002)


def test_the_summary_names_the_line_before_any_kernel(fused):
    text = str(fused)
    assert "train.py:44, fused_mul: 0 → 1 launches" in text
    assert text.index("train.py:44, aten::mul: 4 → 1 launches") < text.index("fused_0")
    assert "aten::mm:" not in text


def test_without_the_source_no_line_is_named(fused):
    text = fused.to_markdown(source=False)
    assert "4 → 1 launches" in text
    assert "train.py" not in text
    assert "x * g" not in text


def test_an_operator_keeps_its_row_when_its_kernel_is_replaced():
    other = ("better_gemm", *MM[1:4], 250_000)
    result = wd.compare(side("a", MM, MUL), side("b", other, MUL))
    mm = row(result.operators, operator="aten::mm")
    assert (mm["verdict"], mm["ratio"]) == ("faster", pytest.approx(0.5, 0.01))


@pytest.mark.parametrize("with_ranges", [True, False])
def test_a_longer_recording_is_no_slower_operator(with_ranges):
    sides = side("a", MM, MUL), side("b", MM, MUL, steps=30)
    result = wd.compare(*(s if with_ranges else wd.Profile(launches=s.launches) for s in sides))
    assert set(result.operators["verdict"]) == {"same" if with_ranges else "unsure"}
    assert "launches," not in str(result)


def test_several_runs_a_side():
    before = [side("a", MM, MUL, MUL, seed=seed) for seed in range(3)]
    after = [side("b", MM, MUL, seed=seed) for seed in range(3)]
    mul = row(wd.compare(before, after).operators, operator="aten::mul")
    assert (mul["verdict"], mul["before_ns"]) == ("faster", pytest.approx(12 * 2e5, 0.01))


def test_origins_on_one_side_alone_are_not_compared():
    bare = side("b", MM, MUL)
    bare.launches = bare.launches.assign(operator=None, file=None)
    assert wd.compare(side("a", MM, MUL), bare).operators.empty
    assert bare.origins["total_ns"].sum() == bare.kernels["total_ns"].sum()


def test_each_ranks_time_is_shown():
    text = str(wd.load(DATA / "traces" / "trace-merged-ranks.json"))
    rows = [line.split() for line in text.splitlines()]
    assert ["0", "40", "10.00", "µs"] in rows
    assert ["1", "41", "5.000", "µs"] in rows


@pytest.mark.parametrize(
    ("columns", "found"),
    [
        ({"device": [0, 1] * 12}, ["doubt"]),
        ({"process": [7, 8] * 12}, ["warning"]),
        ({"device": 3, "process": 9}, []),
        ({"device": [0, 1] * 12, "run": [0, 1] * 12}, []),
    ],
    ids=["two GPUs", "two processes", "another GPU", "one GPU a run"],
)
def test_other_numbers_of_gpus_are_not_comparable(columns, found):
    before, after = side("a", MM, MUL, live=True), side("b", MM, MUL, live=True)
    before.launches = before.launches.assign(device=0, process=7)
    after.launches = after.launches.assign(**{"device": 0, "process": 7} | columns)
    findings = wd.compare(before, after).findings
    assert findings["severity"][findings["kind"] == "not_comparable"].tolist() == found


def test_a_line_whose_operators_were_fused_gets_one_sentence():
    others = [(f"{name}_kernel", f"aten::{name}", *MUL[2:]) for name in ("add", "tanh")]
    text = str(wd.compare(side("a", MM, MUL, *others, live=True), side("b", MM, FUSED, live=True)))
    assert "train.py:41: 3 → 1 launches, 180." in text
    assert "train.py:41, " not in text


def test_sides_without_a_line_in_common_are_told_by_operator():
    graph = ("fused_0", "graph", 7, "replay()", 300_000)
    text = str(wd.compare(side("a", MM, MUL, live=True), side("b", graph, live=True)))
    assert "\naten::mm: 1 → 0 launches" in text
    assert "train.py" not in text


def test_lines_are_paired_when_a_notebooks_cell_has_run_again():
    before, after = side("a", MM, MUL, MUL), side("b", MM, MUL, shift=2)
    after.launches = after.launches.assign(file="In[9]")
    assert "In[9]:43, aten::mul: 24 → 12 launches" in str(wd.compare(before, after))
