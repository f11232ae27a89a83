"""The causes in the source view, the page and a notebook cell."""

import re
from dataclasses import replace

import pytest
from markupsafe import Markup

import warpdelta as wd
from analysis.causes.conftest import DATA
from views.made import everything_in, panels
from warpdelta.views.page.panels import Panels


def words(html):
    return Markup(re.sub(r"<(script|style)\b.*?</\1>", "", html, flags=re.S)).striptags()


def panel(result, name, kernel):
    drawn = Panels(result._pairs())
    return drawn[f"{name}/0/{len(drawn.sides) - 1}/{drawn.names.ids[drawn.names.find(kernel)]}"]


def test_the_source_view_opens_at_the_blamed_line_with_its_cause_below_it(faulty):
    cause = faulty.causes.set_index("cause").loc["atomic_contention"]
    html = faulty.source_table("total_energy")
    # The warps wait at the closing brace, so the hottest line is not the one to edit.
    line, below = html.split('class="opening"')[1].split("</details>")[:2]
    assert "atomicAdd" in words(line)
    assert words(below).startswith(f"contended atomics: {cause['gain']:.0%} to gain")
    assert cause["evidence"] in words(below)
    assert cause["advice"] in words(below)
    assert f"contended atomics kernels.cu:{cause['line']}" in words(html.split('"listing"')[0])


def test_a_cause_is_marked_only_on_the_side_that_has_it():
    sides = (DATA / f"sgemm-{name}.wdprof" for name in ("coalesced", "tiled"))
    html = wd.compare(*map(wd.load, sides)).source_table()
    before, after = re.search('"line-0"><div>(.*?)</div><div>(.*?)</div>', html).groups()
    assert not before
    assert words(after).startswith("bank conflicts")


def test_the_why_panel_opens_with_the_limit_and_the_causes(faulty):
    said = words(panel(faulty, "why", "tile_rows"))
    parts = ["bound by L1 and shared memory", "bank conflicts", "32 wavefronts", "Pad each row"]
    places = [said.index(part) for part in parts]
    assert places == sorted(places)


def test_a_kernel_at_a_limit_is_told_so(faulty):
    said = words(panel(faulty, "why", "triad"))
    assert "It is at the limit of DRAM (91% of peak)." in said
    assert "moving fewer bytes" in said
    assert "to gain" not in said


def test_a_removed_cause_has_both_gains_and_no_advice(faulty, fixed):
    said = words(panel(wd.compare(faulty, fixed), "why", "tile_rows"))
    assert re.search(r"before is bound by L1.* after .*bank conflicts removed 8\d% → 0%", said)
    assert "Pad each row" not in said


def test_a_cell_has_the_causes_their_lines_and_the_roofline_without_a_script(faulty):
    html = faulty._repr_html_()
    said = words(html)
    parts = ["is contended atomics", "atomicAdd(total, energy)", "Roofline", "Launches"]
    places = [said.index(part) for part in parts]
    assert places == sorted(places)
    assert html.count("<path") == 16
    assert "<script" not in html
    assert len(html) < 100_000


def test_a_report_without_source_keeps_the_causes(faulty):
    html = faulty.to_html(source=False)
    said = words(everything_in(html))
    assert "contended atomics" in "".join(t for key, t in panels(html).items() if "blames" in key)
    assert "FLOP/s" in panels(html)["roofline/0/0"]
    lines = faulty.sources["source"].dropna().str.strip()
    assert not [line for line in lines if len(line) > 12 and line in said]


@pytest.mark.parametrize("column", ["kernel", "file"])
def test_names_stay_text(faulty, column):
    tag = "<img src=x>"
    tables = {
        name: table.assign(**{column: tag + table[column].astype("string")})
        for name, table in faulty.tables().items()
        if column in table
    }
    odd = replace(faulty, **tables)
    for html in (
        odd._repr_html_(),
        panel(odd, "why", "total_energy"),
        odd.source_table("total_energy"),
    ):
        assert tag not in html
        assert "contended atomics" in html


def test_a_line_is_credited_with_its_own_part_of_a_cause_that_is_spread(seeding):
    profile = seeding.profiles[seeding.baseline]
    causes = profile.causes
    cause = causes.loc[(causes["gain"] - causes["gain_line"]).idxmax()]
    assert cause["gain_line"] < cause["gain"] / 2
    shown = str(profile.source_table(cause["kernel"]))
    assert f"{cause['gain_line']:.0%} to gain on this line, {cause['gain']:.0%} on all" in shown
    assert f"<b>{cause['gain_line']:.0%}</b>" in shown
