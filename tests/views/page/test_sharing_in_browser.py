"""What a report keeps when it is linked to, printed, or read on a phone or without a mouse."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import warpdelta as wd
from analysis.test_origins import FUSED, MM, MUL, side
from views.made import made_comparison, made_profile
from views.page.browsing import CROWDING, SQUEEZED, TABS, pick, saved_csv, settle, show
from warpdelta.model.units import format_change

HEADLINE = "[data-slot=summary] .card"


def test_any_variant_stands_against_any_other(ladder, ladder_report, page, opened):
    opened(ladder_report)
    pick(page, Candidate="lost")
    page.get_by_role("button", name="The step before").click()
    expect(page.locator(f"{HEADLINE} .pair")).to_have_text("lost against first")
    expect(page.locator(f"{HEADLINE} .tag")).to_have_text("slower")
    expect(page.locator("[data-slot=summary]")).not_to_contain_text("wd.compare")
    page.locator(".steps tr:has(td:text-is('best')) [data-step]").click()
    expect(page.locator(f"{HEADLINE} .pair")).to_have_text("best against fused")

    for before, after in (("best", "first"), ("first", "wrong"), ("lost", "base")):
        pick(page, Candidate=after, Baseline=before)
        alone = wd.compare(ladder.profiles[before], ladder.profiles[after])
        expect(page.locator(HEADLINE)).to_contain_text(f"{after} against {before}")
        expect(page.locator("[data-slot=summary]")).to_contain_text(alone.headline["text"].item())
        expect(page.locator(".kernels tbody tr").first).to_contain_text(
            format_change(alone.timing["ratio"].iloc[0])
        )
    for tab, shown in (("stalls", ".stalls th"), ("source", ".row.top"), ("timeline", ".apart")):
        show(page, tab)
        assert re.search(
            "lost.*base", "".join(page.locator(f"{shown}:visible").all_inner_texts()), re.S
        )
    show(page, "timing")
    legend = page.locator("[data-slot=launches] .plot").last.locator(".legendtext")
    expect(legend).to_have_text(["lost", "base"])

    show(page, "summary")
    pick(page, Baseline="base")  # which is the candidate, so the two change places
    expect(page.locator(f"{HEADLINE} .pair")).to_have_text("lost against base")


def test_a_link_a_reload_and_back_return_to_the_view(page, opened):
    opened(made_comparison(["old", "a&b=c #1", "newer é"]))
    start = page.url
    pick(page, Candidate="newer é", Baseline="a&b=c #1", Kernel="link")
    show(page, "source")
    page.locator("details", has_text="secret_factor").locator("summary").click()
    link = page.url

    def is_at_the_line():
        expect(page.locator(".row.top .title")).to_have_text(["a&b=c #1", "newer é"])
        expect(page.locator(".opening")).to_contain_text("secret_factor")
        expect(page.locator(".opening pre").first).to_contain_text("STG.E", use_inner_text=True)

    page.reload()
    is_at_the_line()
    pick(page, Kernel="sort")
    show(page, "metrics")
    page.go_back()
    expect(page.locator("[data-slot=source]")).to_contain_text("-lineinfo", use_inner_text=True)
    page.go_back()
    is_at_the_line()
    page.goto(f"{start}#tab=nowhere&candidate=old&baseline=old&kernel=%22%5D&line=%E0%22")
    expect(page.locator(f"{HEADLINE} .pair")).to_have_text("old against a&b=c #1")
    page.goto(link)
    is_at_the_line()


def test_a_printout_has_every_tab_and_row_in_colour(page, opened):
    kernels = [f"kernel_{number}" for number in range(70)]
    opened(
        wd.compare(
            *(made_profile(str(t), [t] * 70, kernels=kernels, rounds=4) for t in (80_000, 60_000))
        )
    )
    page.get_by_label("Filter kernels").fill("kernel_0")
    page.get_by_label("Switch between light and dark").click()
    page.wait_for_selector("[data-slot=build][data-key]", state="attached")
    page.wait_for_selector("[data-slot=source] .listing", state="attached")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    expect(page.locator(".tab:visible")).to_have_count(len(TABS))
    expect(page.locator(".kernels tbody tr:visible")).to_have_count(70)
    expect(page.locator(".listing")).to_contain_text("atan2f", use_inner_text=True)
    expect(page.locator(".plot > script")).to_have_count(0)
    expect(page.locator(".bars i").first).to_have_css("print-color-adjust", "exact")
    expect(page.locator(".box").first).to_have_css("background-color", "rgb(255, 255, 255)")
    cut = "boxes => boxes.filter((box) => box.scrollHeight > box.clientHeight + 2).length"
    assert page.locator(".scroll, .listing").evaluate_all(cut) == 0
    page.emulate_media(media="screen")
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    expect(page.locator(".tab:visible")).to_have_count(1)
    expect(page.locator(".kernels tbody tr:visible")).to_have_count(1)


@pytest.mark.parametrize("report", ["seeding_report", "ladder_report"])
def test_no_width_scrolls_the_page_sideways(report, request, page, opened):
    opened(request.getfixturevalue(report))
    for width in (1180, 680, 360):
        page.set_viewport_size({"width": width, "height": 800})
        for tab in page.locator("nav [data-tab]").all():
            page.evaluate("scrollTo(0, 0)")
            expect(tab).to_be_in_viewport(ratio=1)
            show(page, tab.get_attribute("data-tab"))
            page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
        show(page, "summary")
        verdict = page.locator(".kernels .as-verdict").last.bounding_box()
        assert verdict["x"] + verdict["width"] <= width


@pytest.mark.parametrize("name", ["ladder_report", "seeding_report", "faulty"])
def test_a_narrow_table_keeps_its_names_and_figures_whole(name, request, page, opened):
    opened(request.getfixturevalue(name))
    rates = ["rates"] * (name == "seeding_report")
    for width in (810, 700, 390):
        page.set_viewport_size({"width": width, "height": 800})
        for tab in ("summary", "source", "compiler", "method", *rates):
            show(page, tab)
            assert not page.evaluate(SQUEEZED), (width, tab)


def test_a_ladder_with_every_column_fits_a_laptop_and_paper(page, opened):
    opened(wd.compare(*sorted((wd.data_folder() / "tuned").glob("*.wdprof"))[8:14]))
    fits = "(box) => box.scrollWidth <= box.clientWidth"
    for width in (1400, 1220, 1020):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.locator(".steps").evaluate(fits), width
    page.emulate_media(media="print")
    assert page.locator(".steps").evaluate(fits)
    assert page.locator(".steps td.as-name").first.evaluate("(cell) => cell.clientWidth") > 90


def test_the_ladder_fits_a_phone_with_each_verdict_beside_its_name(ladder_report, page, opened):
    page.set_viewport_size({"width": 390, "height": 800})
    opened(ladder_report)
    row = page.locator(".steps tr:has(td:text-is('lost'))")
    name, verdict, step = (
        row.locator(cell).bounding_box() for cell in (".as-name", ".as-verdict", "[data-step]")
    )
    assert verdict["y"] < name["y"] + name["height"] <= step["y"] + 1
    assert row.bounding_box()["height"] < 90
    show(page, "timing")
    assert page.locator(".steps-plot .nsewdrag").bounding_box()["width"] > 150


def test_origins_fit_a_phone_and_are_saved_as_csv(page, opened):
    page.set_viewport_size({"width": 360, "height": 800})
    opened(wd.compare(side("a", MM, MUL, MUL), side("b", MM, FUSED)))
    assert not page.evaluate(SQUEEZED)
    show(page, "origins")
    headings = saved_csv(page, page.locator(".folds"))[0]
    assert headings == ["Depth", "Origin", "Launches", "a", "b", "Change"]


@pytest.mark.parametrize(
    ("name", "tab"),
    [("faulty", "metrics"), ("ladder_report", "timing"), ("seeding_report", "rates")],
)
def test_a_plot_fits_a_phone_upright_and_turned(name, tab, request, page, opened):
    page.set_viewport_size({"width": 390, "height": 800})
    opened(request.getfixturevalue(name))
    show(page, tab)
    plots, heights = page.locator(".js-plotly-plot:visible"), []
    for width in (390, 844, 390):
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_function(
            """() => [...document.querySelectorAll(".js-plotly-plot")]
                .every((plot) => !plot.clientWidth || plot.layout.width === plot.clientWidth)"""
        )
        assert not page.evaluate(CROWDING), width
        heights.append(plots.evaluate_all("plots => plots.map((plot) => plot.clientHeight)"))
    assert heights[0] == heights[2]


def test_two_sides_own_timelines_have_one_time_axis_though_one_is_out_of_view(
    ladder_report, page, opened
):
    page.set_viewport_size({"width": 1180, "height": 300})
    opened(ladder_report)
    pick(page, Candidate="best", Baseline="first")
    # A second change of view comes before a plot that was put off would be drawn.
    page.evaluate(
        """async () => {
            const tab = document.querySelector("nav [data-tab=timeline]");
            for (const _ of [1, 2]) {
                tab.click();
                do await new Promise(requestAnimationFrame);
                while (tab.closest(".wd").ariaBusy === "true");
            }
        }"""
    )
    settle(page)
    plots = page.locator("[data-slot=timeline] .plot")
    expect(plots.last).not_to_be_in_viewport()
    longer, shorter = plots.evaluate_all(
        "plots => plots.map(({ layout }) => layout.xaxis.range[1] * layout.meta.unit_ns)"
    )
    assert shorter == pytest.approx(longer)


def test_a_listing_is_whole_soon_after_its_first_lines_are_shown(seeding_report, page, opened):
    opened(seeding_report)
    show(page, "source")
    expect(page.locator(".opening > summary")).to_be_in_viewport()
    page.locator(".listing").evaluate("listing => listing.scrollIntoView()")
    expect(page.locator(".stretch.later")).to_have_count(0)
    expect(page.locator(".opening > summary")).to_be_in_viewport()


def test_a_causes_gain_stays_with_its_cause(seeding_report, page, opened):
    page.set_viewport_size({"width": 1180, "height": 800})
    opened(seeding_report)
    spilled = """causes => causes.map((cause) => cause.querySelector(".n")
        .getBoundingClientRect().bottom > cause.getBoundingClientRect().bottom)"""
    assert set(page.locator(".cause").evaluate_all(spilled)) == {False}


def test_it_follows_a_dark_theme_and_works_from_the_keyboard(ladder_report, page, opened):
    page.emulate_media(color_scheme="dark")
    opened(ladder_report)
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 20, 24)")

    def press(key, target):
        for _ in range(60):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                expect(target).to_have_css("outline-style", "solid")
                page.keyboard.press(key)
                return settle(page)
        pytest.fail(f"{target} is not reached by Tab")

    press("Enter", page.locator(".steps tr:has(td:text-is('lost'))"))
    expect(page.locator(f"{HEADLINE} .pair")).to_have_text("lost against base")
    press("Space", page.locator(".kernels tr", has_text="sort"))
    expect(page.locator(".why h3")).to_have_text("sort")
    press("ArrowUp", page.get_by_label("Kernel", exact=True))
    press("Enter", page.locator("nav [data-tab=stalls]"))
    press("Enter", page.locator("[data-unit=share]"))
    expect(page.locator("[data-unit=share]")).to_be_focused()
    unreachable = """() => [...document.querySelectorAll(".wd :not(svg *)")].filter((element) =>
        getComputedStyle(element).cursor === "pointer"
        && !element.closest("button, summary, [tabindex='0'], .modebar")).length"""
    page.wait_for_selector("[data-slot=build][data-key]", state="attached")
    assert page.evaluate(unreachable) == 0


def test_without_scripts_it_shows_the_summary_and_says_what_needs_them(browser, ladder_report):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.set_content(ladder_report)
        said = page.inner_text("body")
        assert all(text in said for text in ("Scripts are not running", "best", "faster", "link"))
        assert page.locator(":is(button, select, input):visible").count() == 0


def test_a_filter_is_seen_wherever_it_hides_rows_and_a_warning_is_given_once(page, opened):
    opened(made_comparison(notes=["The clocks were not locked."]))
    show(page, "timing")
    page.get_by_label("Filter kernels").fill("sort")
    warned = []
    for tab in TABS:
        show(page, tab)
        if page.locator(".tab:visible tr[hidden]").count():
            expect(page.get_by_label("Filter kernels")).to_be_in_viewport()
        warned += [tab] * page.inner_text("body").count("The clocks were not locked.")
    assert page.locator(".kernels tr[hidden]").count() == 2
    assert warned == ["summary"]


def test_a_thinned_timeline_has_names_and_a_double_click_only_resets_its_zoom(page, opened):
    durations = np.where(np.arange(3000) % 1000 == 500, 10**6, 100)
    names = np.where(durations > 100, "long", "short")
    starts = (durations + 100 - 90 * (abs(np.arange(3000) % 1000 - 500) < 3)).cumsum() - durations
    opened(
        wd.Profile(
            launches=pd.DataFrame({"kernel": names, "start_ns": starts, "duration_ns": durations})
        )
    )
    show(page, "timeline")
    plot = page.locator("[data-slot=timeline] .plot")
    expect(page.locator("[data-slot=timeline]")).to_contain_text("Thinned")
    name = plot.locator(".bartext", has_text=re.compile(r"long \+\d")).nth(1)
    box = name.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    whole = plot.evaluate("plot => plot.layout.xaxis.range")
    page.mouse.move(x - 300, y)
    page.mouse.down()
    page.mouse.move(x + 300, y, steps=3)
    page.mouse.up()
    assert plot.evaluate("plot => plot.layout.xaxis.range") != whole
    page.wait_for_timeout(500)  # so that the drag is not taken for a first click
    page.mouse.move(x, y, steps=2)
    page.mouse.dblclick(x, y)
    page.wait_for_timeout(800)  # past the time at which a single click acts
    assert plot.evaluate("plot => plot.layout.xaxis.range") == whole
    expect(plot).to_be_visible()
    page.mouse.click(x, y)
    expect(page.locator(".why h3:visible")).to_have_text("long")


def test_a_profile_of_ranges_alone_is_headed_by_them(result, page, opened):
    opened(wd.Profile(range_calls=result.profiles["old"].range_calls))
    expect(page.locator(".card")).to_contain_text("1 NVTX range. No kernel was recorded.")


def test_every_table_is_saved_as_csv_with_names_as_text(page, opened):
    formula = '=1+1,"x"'
    sides = [
        made_profile(f"-v{n}", [200_000 - 9000 * n, 50_000, 9000], kernels=[formula, "b", "c"])
        for n in range(6)
    ]
    sides = [
        replace(side, metrics=side.metrics.assign(metric=["@hits", "+busy"])) for side in sides
    ]
    result = wd.compare(*sides)
    opened(result)
    pick(page, Baseline="-v2")
    saved = {}
    for tab in TABS:
        show(page, tab)
        for table in page.locator("table:visible:has(thead)").all():
            saved[table.get_attribute("data-topic")] = saved_csv(page, table)
    assert set(saved) >= {"steps", "kernels", "stalls", "functions", "metrics", "method"}
    steps = pd.DataFrame(saved["steps"][1:], columns=saved["steps"][0])
    assert list(steps["variant"]) == [f"'{label}" for label in result.candidates]
    assert list(steps["step_ratio"].astype(float)) == pytest.approx(list(result.steps["ratio"]))
    assert f"'{formula}" in saved["kernels"][1]
    assert saved["metrics"][:2] == [
        ["Metric", "Unit", "'-v2", "'-v5", "Change"],
        ["'@hits", "sector", "182,000", "155,000", "-14.8%"],
    ]
    cells = [cell for rows in saved.values() for row in rows for cell in row]
    assert not [cell for cell in cells if re.match(r"[=@]|[+-]\D", cell)]
