import csv
import html as html_text
import io
import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from markdown_it import MarkdownIt

import warpdelta as wd
from views.made import everything_in, made_comparison, made_profile, panels
from warpdelta.model.stall_reasons import STALL_REASONS
from warpdelta.system.text import without_home
from warpdelta.views.page import contents as page

ODD_NAMES = ['=SUM(A1)<img src=x onerror="go()">', "</script><b>a|b`c</b>", "$x$ @team #12 [a](b)"]


def test_a_comparison_shows_verdict_results_and_kernels_in_a_cell(result):
    shown = result._repr_html_()
    assert "<script" not in shown
    for expected in ("-38.6%", "faster", "The results are identical", "link", "<svg"):
        assert expected in shown


def test_notes_are_always_shown():
    result = made_comparison(notes=["These are recordings."])
    for text in (result._repr_html_(), result.to_html(), result.to_markdown()):
        assert "These are recordings." in text


def test_the_seeding_report_is_small_and_whole(seeding, tmp_path):
    html = seeding.to_html(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_bytes() == html.encode()
    assert len(html.encode()) <= 6_000_000
    last = seeding.timing["kernel"].nunique() - 1
    assert all(json.loads(panels(html)[f"{name}/2/{last}"]) for name in ("lines", "sass"))
    assert "Thinned:" not in everything_in(html)
    assert len(seeding.to_markdown()) < 6000


def test_the_source_can_be_left_out(result):
    secrets = ["atan2f", "secret_factor", "MUFU"]
    assert all(secret in everything_in(result.to_html()) for secret in secrets)
    assert "atan2f" in result.to_markdown()
    without = everything_in(result.to_html(source=False)) + result.to_markdown(source=False)
    assert not [secret for secret in secrets if secret in without]
    held = panels(result.to_html(source=False))
    assert json.loads(held["files/0/1"])[0]["name"] == "link.cu"
    assert [place.split(":")[1] for place in json.loads(held["lines/1/0"])["places"]] == ["2", "5"]


def test_no_home_path_gets_in():
    kernels = ["run<lambda at /home/alice/a.cu:3>", r"C:\Users\alice b\k", "/Users/alice/x"]
    result = made_comparison(kernels=kernels, parameters={"input": "/home/alice/hits.npz"})
    figure = result.plot_timing().to_json()
    for text in (
        everything_in(result.to_html()),
        result.to_markdown(),
        result._repr_html_(),
        figure,
    ):
        assert "alice" not in text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/global/home/alice/a.cu", "~/a.cu"),
        ("-I/home/alice/include", "-I~/include"),
        ("at /root/a.cu", "at ~/a.cu"),
        ("C:/Users/A B/a.cu", "~/a.cu"),
        ("/model/layer1/conv", "/model/layer1/conv"),
        ("a/root/b", "a/root/b"),
    ],
)
def test_only_home_folders_are_hidden(text, expected):
    assert without_home(text) == expected


def test_names_stay_text_in_markdown():
    text = made_comparison(ODD_NAMES[::-1], kernels=ODD_NAMES, notes=ODD_NAMES).to_markdown()
    rendered = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)
    tags = set(re.findall(r"<(\w+)", rendered))
    tables = {"table", "thead", "tbody", "tr", "th", "td"}
    assert tags <= {"h3", "p", "code", "strong", "ul", "li", "blockquote", "sub", *tables}
    for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        assert len({len(re.split(r"(?<!\\)\|", row)) for row in table.splitlines()}) == 1
    prose = html_text.unescape(re.sub(r"<code>.*?</code>", "", rendered))
    assert not re.search(r"@team|#12", prose)
    assert all(name in prose.replace("\N{WORD JOINER}", "") for name in ODD_NAMES)


def test_names_stay_text_in_the_csv():
    report = made_comparison(ODD_NAMES, kernels=ODD_NAMES).to_html()
    first = next(csv.DictReader(io.StringIO(panels(report)["csv/0/1"])))
    assert first["kernel"] == f"'{ODD_NAMES[0]}"
    assert float(first["change_ns"]) == pytest.approx(-100_000, rel=0.01)


def test_a_report_of_many_kernels_says_what_it_thinned(monkeypatch):
    monkeypatch.setattr(page, "MOST_DETAILED_KERNELS", 4)
    kernels = [f"kernel_{number}" for number in range(30)]
    result = wd.compare(
        *(made_profile(str(t), [t] * 30, kernels=kernels) for t in (80_000, 60_000))
    )
    html = result.to_html()
    assert "for the 4 kernels that matter most, of 30" in html
    assert "launches/3" in panels(html)
    assert "launches/4" not in panels(html)
    assert "15 more kernels" in result.to_markdown()


def test_a_report_stops_adding_kernels_at_its_size_limit(result, monkeypatch):
    monkeypatch.setattr(page, "MOST_PAGE_BYTES", 1)
    held = panels(result.to_html())
    assert [key for key in held if key.startswith(("launches", "sass"))] == ["launches/0"]


@pytest.mark.parametrize(
    "kept", ["", "launches", "kernels", "stalls", "lines", "range_calls", "metrics"]
)
def test_any_one_table_is_enough_for_every_report(result, kept):
    def only(profile):
        tables = {kept: profile.tables()[kept]} if kept else {}
        return wd.Profile(meta=profile.meta, **tables)

    old, new = only(result.profiles["old"]), only(result.profiles["new"])
    shown = [
        old,
        *([wd.compare(old, new), wd.compare(result.profiles["old"], new)] if kept else []),
    ]
    for each in shown:
        text = everything_in(each.to_html()) + each.to_markdown() + each._repr_html_()
        assert "old" in text
        assert not re.search(r"\bnan\b|&lt;NA&gt;|<NA>|\bNone\b", text)


def test_every_real_export_gives_a_report(exports):
    unreadable = ("nvprof", "celeritas", "ptxas", "expected", "cuda_api_sum")
    for file in sorted((exports / "public").iterdir()):
        if not any(word in file.name for word in unreadable):
            text = everything_in(wd.load(file).to_html())
            assert not re.search(r"\bnan\b|&lt;NA&gt;", text), file.name


def test_differing_results_are_flagged_beside_the_verdict(result):
    old, new = result.profiles["old"], result.profiles["new"]
    wrong = replace(new, outputs=new.outputs.assign(ordered_digest="other", count=8))
    skipping = replace(
        wrong, launches=new.launches.query("kernel != 'count'"), kernels=pd.DataFrame()
    )
    shown = wd.compare(old, skipping)._repr_html_()
    assert '"tag doubt">results differ' in shown
    assert '"caution">work differs' in shown


def test_a_failed_write_names_the_file_and_leaves_nothing(result, tmp_path):
    (tmp_path / "taken").mkdir()
    for path in (tmp_path / "absent" / "report.md", tmp_path / "taken"):
        with pytest.raises(wd.WarpdeltaError, match=f"{path.name}: cannot be written"):
            result.to_markdown(path)
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


def test_reports_work_without_the_lab_extra_and_the_rest_says_what_to_install(tmp_path):
    code = """
import sys
sys.modules.update(dict.fromkeys(["anywidget", "ipywidgets", "nbformat", "IPython"]))
import warpdelta as wd
profile = wd.Profile()
profile.to_html(), profile.to_markdown(), profile.plot_timing()
for needs_lab in (profile.explore, lambda: profile.to_notebook("report.ipynb")):
    try:
        needs_lab()
    except wd.WarpdeltaError as error:
        print(error)
"""
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, cwd=tmp_path
    )
    assert done.stdout.count("pip install '.[lab]'") == 2, done.stderr


def test_the_manual_has_every_stall_reason():
    manual = (Path(__file__).parents[2] / "docs/views.md").read_text("utf-8")
    for name, reason in STALL_REASONS.items():
        assert f"| `{name}` | {reason.meaning} | {reason.advice} |" in manual.replace("\\_", "_")


def test_a_report_left_at_the_end_of_a_cell_is_not_printed(result):
    assert len(repr(result.to_html())) < 80


def test_a_check_of_results_alone_gives_no_verdict_on_time():
    check = wd.example("stale_count/repaired")
    assert "### `normal` against `serialised`\n" in check.to_markdown()
    assert 'class="figure' not in check._repr_html_()
    assert 'class="figure' in wd.example("counters")._repr_html_()


def test_a_stall_without_a_share_is_not_the_top_one():
    stalls = pd.DataFrame({"kernel": "k", "reason": ["wait", "barrier"], "share": [0.6, None]})
    alone = wd.Profile(launches=pd.DataFrame({"kernel": ["k"], "duration_ns": [9]}), stalls=stalls)
    assert "wait 60%" in repr(alone)
