"""A report as an executed notebook, which a reader can run again and add to."""

import base64
import tempfile
from pathlib import Path
from typing import Any

import nbformat

from warpdelta.model.saved import save_profile
from warpdelta.views import builds, rates, steps, summary
from warpdelta.views.markdown_report import code, escaped, method_table
from warpdelta.views.plot import CONFIG
from warpdelta.views.running import execute
from warpdelta.views.shareable import shareable_profiles
from warpdelta.views.subject import Subject
from warpdelta.views.text import without_home

MOST_EMBEDDED_BYTES = 3_000_000
MOST_KERNELS = 3
_new: Any = nbformat.v4

_SHOW = f"""\
import json

from IPython.display import display

import warpdelta as wd

CONFIG = {CONFIG!r}


def show(figure, first=False):
    # For JupyterLab, and as HTML for nbconvert. The first figure brings plotly.js along.
    live = json.loads(figure.to_json()) | {{"config": CONFIG}}
    html = figure.to_html(CONFIG, full_html=False, include_plotlyjs=first)
    display({{"application/vnd.plotly.v1+json": live, "text/html": html}}, raw=True)"""

_UNPACK = """\
import base64
import tempfile
from pathlib import Path

# The saved profiles, so that this notebook runs again wherever warpdelta is installed.
SAVED = [
{saved}
]
profiles = []
with tempfile.TemporaryDirectory() as folder:
    for saved in SAVED:
        file = Path(folder, "profile.wdprof")
        file.write_bytes(base64.b64decode(saved))
        profiles.append(wd.load(file))"""

_LOAD = """\
# The profiles are too large to embed. To run this again, save them here with Profile.save.
profiles = [wd.load(file) for file in {files!r}]"""


def notebook_report(subject: Subject) -> str:
    """Executed by this Python, on copies of the profiles that hold only what may be passed on."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"profile-{n}.wdprof") for n in range(len(subject.profiles))]
        for profile, file in zip(shareable_profiles(subject), files, strict=True):
            save_profile(profile, file)
        notebook = _new.new_notebook(cells=_cells(subject, files))
        execute(notebook, Path(folder), "The report")
    for cell in notebook.cells:
        if cell.cell_type == "code":  # warnings name files of this machine
            cell.outputs = [output for output in cell.outputs if output.output_type != "stream"]
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    return str(_new.writes(notebook)) + "\n"


def _cells(subject: Subject, files: list[Path]) -> list[Any]:
    text, run = _new.new_markdown_cell, _new.new_code_cell
    title = code(subject.baseline)
    result = "result = profiles[0]"
    if subject.comparison:
        names = ", ".join(map(code, subject.candidates))
        title = (
            f"{f'{len(subject.candidates)} candidates' if subject.many else names} against {title}"
        )
        result = f"result = wd.compare(*profiles, floor={subject.comparison.floor!r})"
    cells = [
        text(f"# {title}\n\n{escaped(summary.setting(subject))}"),
        run(f"{_SHOW}\n\n\n{_loading(files)}", metadata={"jupyter": {"source_hidden": True}}),
        run(f"{result}\nresult"),
        text("## Timing"),
        run(f"show(result.{'plot_steps' if subject.many else 'plot_timing'}(), first=True)"),
    ]
    if rates.has_rates(subject):
        cells += [text("## Rates"), run("show(result.plot_rates())")]
    for candidate in [steps.best(subject)[0]] if subject.many else subject.candidates:
        which = [f"candidate={without_home(candidate)!r}"] if subject.comparison else []
        cells.append(text(f"## {code(candidate)}"))
        if subject.comparison:
            cells.append(run(f"show(result.plot_waterfall({which[0]}))"))
        cells.append(run(f"show(result.plot_timeline({', '.join(which)}))"))
        for kernel in builds.dropped_kernels(subject, candidate)[:MOST_KERNELS]:
            both = ", ".join([repr(without_home(kernel)), *which])
            cells.append(run(f"show(result.plot_occupancy({both}))"))
        for rank, kernel in enumerate(subject.ranked(candidate)["kernel"].head(MOST_KERNELS)):
            both = ", ".join(["kernel", *which])
            calls = [
                f"kernel = {without_home(kernel)!r}",
                "show(result.plot_launches(kernel))",
                f"show(result.plot_stalls({both}))",
            ]
            if subject.source and not rank:  # with its SASS, one of these can take a megabyte
                calls.append(f"result.source_table({both})")
            cells += [text(f"### {code(subject.names[kernel])}"), run("\n".join(calls))]
    held = "source code and SASS" if subject.source else "no source code"
    contents = (
        f"This notebook holds the names of kernels, ranges and files, and {held}. It shows the "
        f"first {MOST_KERNELS} kernels of each table in detail; `result.explore()` shows them all."
    )
    return [*cells, text(f"## What was measured\n\n{method_table(subject)}\n\n{contents}")]


def _loading(files: list[Path]) -> str:
    if sum(file.stat().st_size for file in files) > MOST_EMBEDDED_BYTES:
        return _LOAD.format(files=[file.name for file in files])
    lines = (f'    "{base64.b64encode(file.read_bytes()).decode()}",' for file in files)
    return _UNPACK.format(saved="\n".join(lines))
