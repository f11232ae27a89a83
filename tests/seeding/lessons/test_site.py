"""Every shipped notebook is executed once, by the command that renders the site."""

import re
import sys
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from seeding.lessons.shipped import FOLDER, LESSONS, NOTEBOOKS, tagged
from warpdelta.cli.notebooks import notebooks
from warpdelta.views.notebooks import running
from warpdelta.views.site.cells import cell_html

PLOT = "application/vnd.plotly.v1+json"


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The site's folder, and the executed notebooks by name."""
    folder, executed, execute = tmp_path_factory.mktemp("course"), {}, running.execute

    def keeping(notebook, folder, name):
        executed[Path(name).stem] = notebook
        execute(notebook, folder, name)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WARPDELTA_RECORDED", "1")
        patch.setattr(running, "execute", keeping)
        notebooks(folder, html=True)
    return folder / "site", executed


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_is_committed_without_outputs(name):
    nbformat.validate(NOTEBOOKS[name])
    assert not outputs(NOTEBOOKS[name])


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_runs_cleanly_and_every_number_in_its_text_is_known(built, name):
    shown = outputs(built[1][name])
    assert not [output.text for output in shown if output.get("name") == "stderr"]
    text = " ".join(output.get("data", {}).get("text/markdown", "") for output in shown)
    prose = re.sub(r"```.*?```", "", text, flags=re.DOTALL)  # quoted Python says None
    assert not re.search(r"\b(nan|inf|None)\b|<NA>", prose)
    if name not in ("explorer", "09-from-symptom-to-cause"):  # these two never measure
        assert "<b>Recorded.</b>" in shown[0].data["text/html"]
    if name not in LESSONS:
        assert any("application/vnd.jupyter.widget-view+json" in o.get("data", {}) for o in shown)


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_page_works_with_no_network(built, page, name):
    site, executed = built
    faults = []
    page.route(re.compile("^http"), lambda route: (faults.append(route.request), route.abort()))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("requestfailed", lambda request: faults.append(request))
    page.goto((site / "index.html").as_uri())
    page.locator(f'main a[href="{name}.html"]').first.click()

    plots = [output for output in outputs(executed[name]) if PLOT in output.get("data", {})]
    assert all(plot.data[PLOT]["data"] for plot in plots), "a recording lacks a plot's data"
    expect(page.locator(".js-plotly-plot:has(.trace)")).to_have_count(len(plots))
    assert page.evaluate("[...document.querySelectorAll('.output')].every(o => o.offsetHeight)")
    for link in page.locator("a[href]:not([download])").evaluate_all(
        "links => links.map(link => link.getAttribute('href'))"
    ):
        assert link.startswith("#") or (site / link).is_file()
    if name in LESSONS:
        solution = page.locator("details", has=page.get_by_text("Solution", exact=True))
        expect(solution.locator("pre")).to_be_hidden()
        solution.locator("summary").click()
        expect(solution.locator("pre")).to_contain_text("def ")
        assert "Not yet." in tagged(executed[name], "exercise")[0].outputs[-1].data["text/html"]
    assert not faults


def test_the_event_display_goes_stage_by_stage_on_a_phone(built, page):
    page.set_viewport_size({"width": 360, "height": 800})
    page.goto((built[0] / "01-track-seeding.html").as_uri())
    display = page.locator(".plot").first
    expect(display.locator(".legend")).to_contain_text("noise")
    rail = display.locator(".slider-rail-touch-rect")
    for along, entry in ((4 / 6, "of one particle"), (0.98, "has a seed")):
        rail.click(position={"x": along * rail.bounding_box()["width"], "y": 5})
        expect(display.locator(".legend")).to_contain_text(entry)
    for part in display.locator(".legend, .slider-group, .nsewdrag").all():
        box = part.bounding_box()
        assert box["x"] >= 0
        assert box["x"] + box["width"] <= 360
    assert display.locator(".nsewdrag").first.bounding_box()["width"] > 240


@pytest.mark.parametrize("width", [360, 680])
def test_the_ladders_plots_keep_room_for_their_data_and_labels(built, page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto((built[0] / "08-from-baseline-to-tuned.html").as_uri())
    expect(page.locator(".plot:not(:has(.trace))")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    for plot in page.locator(".plot").all():
        assert plot.locator(".nsewdrag").first.bounding_box()["width"] > 230
        lefts = plot.locator(".ytick text").evaluate_all(
            "texts => texts.map(text => text.getBoundingClientRect().left)"
        )
        assert min(lefts) >= plot.bounding_box()["x"]
    assert page.locator(".plot", has_text="whole chain").bounding_box()["width"] < width


def test_the_site_holds_plotly_once_and_no_path_of_this_machine(built):
    texts = {path.name: path.read_text("utf-8") for path in built[0].iterdir()}
    assert [name for name, text in texts.items() if "plotly.js v" in text] == ["plotly.min.js"]
    for folder in (built[0].parent, FOLDER.parent, sys.prefix):
        assert not [name for name, text in texts.items() if f"{folder}/" in text]


def test_a_cell_with_a_progress_bar_runs_to_its_end(tmp_path):
    """As a live run under ncu has. The bar leaves nothing in the notebook or on the page."""
    code = """
import time
from warpdelta.system.progress import DELAY_S, showing_progress
with showing_progress("Working"):
    time.sleep(DELAY_S + 2)
print("done")
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    running.execute(notebook, tmp_path, "slow.ipynb")
    bar, printed = outputs(notebook)
    assert bar.data == {"text/plain": ""}
    assert printed.text == "done\n"
    assert "widgets" not in notebook.metadata
    assert cell_html(notebook.cells[0], {}).count('class="output"') == 1


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_imports_only_what_later_releases_keep(name):
    code = "\n".join(cell.source for cell in NOTEBOOKS[name].cells if cell.cell_type == "code")
    modules = set(re.findall(r"^\s*(?:from|import) (warpdelta\S*)", code, re.MULTILINE))
    assert modules <= {"warpdelta", "warpdelta.seeding", "warpdelta.seeding.lessons"}
