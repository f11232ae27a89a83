"""Which pairs and kernels a report holds, and that any pair's verdict is the comparison's."""

import json
import pickle
import re
from dataclasses import replace
from itertools import permutations

import pandas as pd
import pytest

import warpdelta as wd
from analysis.test_origins import FUSED, MM, MUL, side
from views.made import everything_in, made_profile, panels
from warpdelta.views.page import contents
from warpdelta.views.page.any_pair import AnyPair
from warpdelta.views.page.panels import Panels


def test_every_pair_has_a_verdict_and_every_side_its_figures_once(ladder, ladder_report):
    held = panels(ladder_report)
    for old, new in permutations(range(6), 2):
        explained = old in (0, new - 1)
        assert (f"summary/{old}/{new}" in held) == explained
        assert (f"verdicts/{old}/{new}" in held) != explained
    assert all(
        json.loads(held[f"{name}/{own}/0"]) for name in ("lines", "sass") for own in range(6)
    )
    assert len([key for key in held if key.startswith("diff/")]) == 1
    assert "fused" not in held["timing/0/2"]


def test_a_verdict_alone_is_that_of_the_whole_comparison(ladder):
    for sides in ((5, 2), (1, 3), (3, 1)):  # results that differ, and a kernel that goes or comes
        judged, explained = (AnyPair(ladder._pairs()) for _ in range(2))
        briefly = judged.judged(*sides).judged.tables()
        for table in ("headline", "total", "elapsed", "timing", "outputs"):
            pd.testing.assert_frame_equal(briefly[table], explained.explained(*sides).tables[table])


def test_a_pair_that_is_only_judged_still_names_its_lines_of_python():
    steps = [MM, MUL], [MM, MUL, MUL], [MM, MUL, MUL, MUL], [MM, FUSED]
    result = wd.compare(*(side(f"v{n}", *step, live=True) for n, step in enumerate(steps)))
    panel = panels(result.to_html())["verdicts/1/3"]
    assert "train.py:41, aten::mul: 2 → 0 launches" in panel
    assert 'data-topic="python-lines"' in panel
    assert "train.py" not in panels(result.to_html(source=False))["verdicts/1/3"]


def test_runs_of_totals_and_the_floor_count_in_any_pair():
    def run(label, ns):
        kernels = pd.DataFrame({"kernel": ["k"], "launches": 10, "total_ns": ns})
        return wd.Profile(meta={"label": label}, kernels=kernels)

    times = {"a": [1000, 1010], "b": [900, 905, 910], "c": [700, 705, 710, 715]}
    result = wd.compare(
        *([run(label, 1000 * ns) for ns in own] for label, own in times.items()), floor=0.1
    )
    total = AnyPair(result._pairs()).judged(1, 2).total
    step = result.steps.iloc[1]
    assert (total.ratio_low, total.reason, total.floor) == (step["ratio_low"], step["reason"], 0.1)


def test_the_ladder_that_ships_is_within_the_limit_of_pairs():
    assert contents.Contents(Panels(wd.example("tuned")._pairs()), live=False).all_pairs


def test_past_its_limit_of_pairs_a_report_says_which_it_has(ladder, monkeypatch):
    monkeypatch.setattr(contents, "MOST_PAIRS", 20)
    html = ladder.to_html()
    assert "against only the baseline and the step before it" in html
    assert len([key for key in panels(html) if key.startswith("outcome/")]) == 9


def test_only_the_lines_near_instructions_and_no_path_are_given_away():
    profile = made_profile("old", [200_000, 50_000, 9000])
    far = pd.DataFrame({"line": range(7, 30), "source": "int trade_secret;"})
    sources = pd.concat([profile.sources, far.assign(file=profile.sources["file"].iloc[0])])
    text = everything_in(replace(profile, sources=sources).to_html())
    assert "atan2f" in text
    assert "trade_secret" not in text
    assert "project/" not in text


@pytest.mark.parametrize(
    "copy", [lambda own: own, replace, lambda own: pickle.loads(pickle.dumps(own))]
)
def test_an_example_is_compared_when_first_asked_and_as_it_was_recorded(copy):
    expected = wd.compare(*sorted((wd.data_folder() / "counters").glob("*.wdprof")))
    result = wd.example("counters")
    assert "timing" not in vars(result)
    result.profiles[result.baseline].launches = pd.DataFrame()
    pd.testing.assert_frame_equal(copy(result).timing, expected.timing)
    assert not hasattr(result, "no_such_table")


@pytest.mark.parametrize("sides", ["0/2", "1/2"])
def test_the_timing_plot_has_its_points_against_any_side(ladder_report, sides):
    panel = panels(ladder_report)[f"timing/{sides}"]
    (trace,) = json.loads(re.search(r'json">(.*?)</script>', panel)[1])["data"]
    against = {"0/2": 250, "1/2": 200}[sides]
    assert trace["name"] == "lost"
    assert trace["x"][trace["y"].index(1)] == pytest.approx(100 * (220 / against - 1), abs=1)
