"""The explorer, driven in a real JupyterLab that the test starts on this machine."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import warpdelta as wd
from views.made import made_profile

NOTEBOOKS = Path(__file__).parents[3] / "notebooks"
# Reading lasts until the test has seen its bar.
SLOW_READING = """\
import os, time, warpdelta.readers.load as reader
def slowly(path, read=reader.read_export):
    while not os.path.exists("seen"):
        time.sleep(0.05)
    return read(path)
reader.read_export = slowly
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """The folder that JupyterLab serves, and the address of a notebook in it."""
    home, folder = tmp_path_factory.mktemp("jupyter"), tmp_path_factory.mktemp("work")
    token = secrets.token_hex(16)
    places = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    options = [
        "--ip=127.0.0.1",
        "--port=0",
        "--no-browser",
        "--allow-root",
        "--expose-app-in-browser",
        f"--IdentityProvider.token={token}",
        "--LabApp.news_url=None",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    # JupyterLab's question about news would cover a part of the page.
    settings = home / "lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    with (home / "log").open("w") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options],
            cwd=folder,
            env=os.environ | dict.fromkeys(places, str(home)),
            stdout=log,
            stderr=log,
        )
    try:
        deadline = time.monotonic() + 120
        while "is running at" not in (home / "log").read_text():
            assert server.poll() is None, (home / "log").read_text()
            assert time.monotonic() < deadline, (home / "log").read_text()
            time.sleep(0.2)
        url = json.loads(next(home.glob("jpserver-*.json")).read_text())["url"]
        yield (
            folder,
            lambda name: f"{url}doc/workspaces/{Path(name).stem}/tree/{name}?token={token}",
        )
    finally:
        server.terminate()
        server.wait(60)


def write_notebook(path, *cells):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code) for code in cells])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, path)


def command(page, name):
    page.evaluate("async (name) => { await jupyterapp.commands.execute(name) }", name)


def open_notebook(page, address):
    page.goto(address)
    page.wait_for_function(
        """() => {
            const kernel = window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel;
            return kernel?.connectionStatus === "connected" && kernel.status === "idle";
        }"""
    )


def run_all(page, address):
    open_notebook(page, address)
    command(page, "notebook:run-all-cells")


def save_three(folder):
    made_profile("old", [200_000, 50_000, 9000]).save(folder / "old.wdprof")
    made_profile("new", [100_000, 50_000, 9000]).save(folder / "new.wdprof")
    made_profile("newer", [90_000, 55_000, 9000]).save(folder / "newer.wdprof")
    return "import warpdelta as wd\nresult = wd.compare('old.wdprof', 'new.wdprof', 'newer.wdprof')"


def test_a_panel_that_python_fails_to_build_says_so_in_its_place(lab, page):
    folder, address = lab
    breaking = "import warpdelta.views.figures as figures\nfigures.waterfall = lambda *_: 1 / 0"
    write_notebook(
        folder / "broken.ipynb",
        f"{save_three(folder)}\nexplorer = result.explore()\n{breaking}\n"
        "from warpdelta.views.page import contents\n"
        "contents.Contents._pair_keys = lambda _: ()  # so that Python is asked for each\n"
        "explorer",
    )
    run_all(page, address("broken.ipynb"))
    explorer = page.locator(".wd-page")
    explorer.locator("nav [data-tab=timing]").click()
    expect(explorer.locator("[data-slot=timing]")).to_have_text(
        "This part of the explorer is missing: ZeroDivisionError('division by zero')"
    )
    expect(explorer.locator("[data-slot=launches] .js-plotly-plot").first).to_be_visible()
    explorer.locator("nav [data-tab=stalls]").click()
    expect(explorer.locator(".stalls")).to_be_visible()
    expect(page.get_by_text("explorer is missing")).to_be_hidden()


def test_the_explorer_changes_kernel_and_baseline_and_keeps_the_candidate(lab, page):
    folder, address = lab
    write_notebook(folder / "try.ipynb", f"{save_three(folder)}\nresult.explore()")
    errors = []
    page.on(
        "console", lambda message: "[anywidget]" in message.text and errors.append(message.text)
    )
    page.on("pageerror", lambda error: "blob:" in error.stack and errors.append(error))
    run_all(page, address("try.ipynb"))

    explorer = page.locator(".wd-page")
    cards, why = explorer.locator(".card"), explorer.locator(".why")
    expect(cards.first).to_contain_text("new against old")
    expect(page.locator(".wd-still")).to_be_hidden()
    expect(why.locator(".wait").first).to_be_visible()
    expect(why).to_contain_text("atan2f")
    explorer.locator(".kernels tr", has_text="count").click()
    expect(why).to_contain_text("There are no stall reasons for this kernel")
    address_before = page.url
    explorer.get_by_label("Baseline", exact=True).select_option(label="newer")
    expect(explorer.locator("[data-slot=summary] .pair")).to_have_text("new against newer")
    explorer.get_by_label("Kernel", exact=True).select_option(label="link")
    explorer.locator("nav [data-tab=source]").click()
    expect(explorer.locator(".row.top .title")).to_have_text(["newer", "new"])
    assert page.url == address_before

    candidate, baseline = (explorer.get_by_label(s, exact=True) for s in ("Candidate", "Baseline"))
    expect(candidate.locator(":checked")).to_have_text("new")
    baseline.select_option("old")
    expect(explorer.locator(".row.top .title")).to_have_text(["old", "new"])
    baseline.select_option("new")  # a side cannot stand against itself, so the two change places
    expect(explorer.locator(".row.top .title")).to_have_text(["new", "old"])
    explorer.locator("nav [data-tab=summary]").click()
    expect(explorer.locator("[data-slot=summary] .pair")).to_have_text("old against new")

    source = explorer.locator("nav [data-tab=source]")
    source.press("Enter")
    expect(source).to_have_attribute("aria-current", "true")
    explorer.get_by_label("Kernel", exact=True).press("b")  # in JupyterLab: add a cell below
    assert page.evaluate("jupyterapp.shell.currentWidget.model.cells.length") == 1
    assert not errors


def test_a_saved_notebook_keeps_the_verdict_and_the_source_even_if_not_trusted(lab, page):
    folder, address = lab
    cells = (f"{save_three(folder)}\nresult.explore()", "result.source_table('link')")
    write_notebook(folder / "saved.ipynb", *cells)
    page.set_viewport_size({"width": 1000, "height": 2400})
    run_all(page, address("saved.ipynb"))
    expect(page.locator(".wd-page")).to_be_visible()
    expect(page.locator(".styled .listing")).to_be_visible()
    expect(page.locator(".unstyled")).to_be_hidden()
    command(page, "docmanager:save")
    notebook = nbformat.read(folder / "saved.ipynb", 4)
    notebook.cells[0].source += "  # as from a colleague, whose signature is unknown here"
    nbformat.write(notebook, folder / "sent.ipynb")

    open_notebook(page, address("sent.ipynb"))
    still, table = page.locator(".wd-still"), page.locator(".unstyled")
    expect(still).to_contain_text("-38.6%")
    expect(still.locator("style")).to_have_count(0)
    expect(still.locator("img")).to_be_visible()
    assert still.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)")
    expect(page.locator(".styled")).to_be_hidden()
    number, code, *figures = table.locator("tr", has_text="atan2f").first.locator("td").all()
    expect(figures[0]).to_contain_text("%")
    boxes = [cell.bounding_box() for cell in (number, code, *figures)]
    assert len({box["y"] for box in boxes}) == 1
    assert boxes[-1]["x"] + boxes[-1]["width"] < 1000


def test_a_user_picks_one_side_and_uploads_a_large_file_as_the_other(lab, page, tmp_path):
    folder, address = lab
    shutil.copy(NOTEBOOKS / "explorer.ipynb", folder)
    notebook = nbformat.read(folder / "explorer.ipynb", 4)
    notebook.cells[1].source = SLOW_READING + notebook.cells[1].source
    nbformat.write(notebook, folder / "explorer.ipynb")
    large, noise = made_profile("large", [100_000, 50_000, 9000]), np.random.default_rng(0)
    lines = {"line": range(1200), "source": [noise.bytes(10_000).hex() for _ in range(1200)]}
    tables = large.tables() | {"sources": pd.DataFrame(lines).assign(file="ballast.cu")}
    wd.Profile(meta=large.meta, **tables).save(tmp_path / "large.wdprof")
    assert (tmp_path / "large.wdprof").stat().st_size > 10 * 2**20
    (tmp_path / "notes.csv").write_text("not,a\nprofile,1\n")
    run_all(page, address("explorer.ipynb"))

    files = page.locator(".widget-select-multiple select").first
    upload, card = page.locator(".wd-upload").last, page.locator(".wd-page .card")
    open_them = page.get_by_role("button", name="Open", exact=True)
    expect(upload).to_be_visible()
    made_profile("picked", [200_000, 50_000, 9000]).save(folder / "picked.wdprof")
    files.select_option("picked.wdprof")  # it waits for the list to have it
    with page.expect_file_chooser() as chooser:
        upload.get_by_role("button").click()
    chooser.value.set_files(tmp_path / "large.wdprof")
    expect(upload.get_by_role("status")).to_have_text("large.wdprof")
    open_them.click()
    expect(page.locator(".jp-OutputArea :has(> progress)", has_text="Reading")).to_be_visible()
    (folder / "seen").touch()
    expect(card).to_contain_text("large against picked")
    expect(card).to_contain_text("faster")
    expect(page.locator(".wd-still")).to_contain_text("large against picked")

    upload.locator("input").set_input_files(tmp_path / "notes.csv")
    expect(page.locator(".wd")).to_have_count(0)
    open_them.click()
    expect(page.locator(".jp-OutputArea [role=alert]")).to_have_text(re.compile(r"^notes\.csv: "))


def test_the_explorer_opens_at_the_best_of_many_and_fetches_the_others(lab, page, ladder):
    folder, address = lab
    for label, profile in ladder.profiles.items():
        profile.save(folder / f"{label}.wdprof")
    files = [f"{label}.wdprof" for label in ladder.profiles]
    write_notebook(folder / "many.ipynb", f"import warpdelta as wd\nwd.compare(*{files}).explore()")
    run_all(page, address("many.ipynb"))

    details = page.locator("[data-slot=summary] .pair")
    expect(details).to_have_text("best against base")
    page.locator(".wd-page .steps td:text-is('lost')").click()
    expect(details).to_have_text("lost against base")
