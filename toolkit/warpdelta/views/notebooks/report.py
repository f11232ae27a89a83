"""A report as an executed notebook, which a reader can run again and add to."""

import base64
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import nbformat

from warpdelta.analysis.findings.finding import Kind
from warpdelta.model.saved import save_profile
from warpdelta.system.text import without_home
from warpdelta.views import figures
from warpdelta.views.kernel_names import KernelNames
from warpdelta.views.notebooks.running import execute
from warpdelta.views.notebooks.shareable import shareable
from warpdelta.views.pairs import Pair, all_sides, are_many, kernel_names
from warpdelta.views.renderers.markdown import as_markdown, code, escaped
from warpdelta.views.steps import best
from warpdelta.views.summary import method, outline

MOST_EMBEDDED_BYTES = 3_000_000
MOST_KERNELS = 3
_new: Any = nbformat.v4
_text, _run = _new.new_markdown_cell, _new.new_code_cell

_UNPACK = """\
import base64
import tempfile
from pathlib import Path

import warpdelta as wd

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
import warpdelta as wd

# The profiles are too large to embed. To run this again, save them here with Profile.save.
profiles = [wd.load(file) for file in {files!r}]"""


def notebook_report(pairs: Sequence[Pair], floor: float | None, *, source: bool) -> str:
    """Executed by this Python, on copies of the profiles that hold only what may be passed on."""
    with tempfile.TemporaryDirectory() as folder:
        files = []
        for number, side in enumerate(all_sides(pairs)):
            files.append(Path(folder, f"profile-{number}.wdprof"))
            save_profile(shareable(side.profile, source=source), files[-1])
        notebook = _new.new_notebook(cells=list(_cells(pairs, floor, files, source)))
        execute(notebook, Path(folder), "The report")
    for cell in notebook.cells:
        if cell.cell_type == "code":  # warnings name files of this machine
            cell.outputs = [output for output in cell.outputs if output.output_type != "stream"]
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    return str(_new.writes(notebook)) + "\n"


def _cells(
    pairs: Sequence[Pair], floor: float | None, files: list[Path], source: bool
) -> Iterator[Any]:
    profiles = {side.label: side.profile for side in all_sides(pairs)}
    setting = method.setting([profile.meta for profile in profiles.values()])
    result = f"wd.compare(*profiles, floor={floor!r})" if pairs[0].compared else "profiles[0]"
    yield _text(f"# {escaped(outline.title(pairs))}\n\n{escaped(setting)}")
    yield _run(_loading(files), metadata={"jupyter": {"source_hidden": True}})
    yield _run(f"result = {result}\nresult")
    yield _text("## Timing")
    yield _run(f"result.{'plot_steps' if are_many(pairs) else 'plot_timing'}().show()")
    if any(len(profile.rates) for profile in profiles.values()):
        yield from (_text("## Rates"), _run("result.plot_rates().show()"))
    names = kernel_names(pairs)
    for pair in best(pairs)[:1] if are_many(pairs) else pairs:
        yield from _candidate_cells(pair, names, source)
    facts = {
        label: method.method_facts(p.meta, p.kernels, p.launches) for label, p in profiles.items()
    }
    held = "source code and SASS" if source else "no source code"
    yield _text(
        f"## What was measured\n\n{as_markdown(method.method_table(facts))}\n"
        f"This notebook holds the names of kernels, ranges and files, and {held}. It shows the "
        f"first {MOST_KERNELS} kernels of each table in detail; `result.explore()` shows them all."
    )


def _candidate_cells(pair: Pair, names: KernelNames, source: bool) -> Iterator[Any]:
    which = [f"candidate={without_home(pair.label)!r}"] if pair.compared else []
    yield _text(f"## {code(pair.label)}")
    if pair.compared:
        yield _run(f"result.plot_waterfall({which[0]}).show()")
    yield _run(f"result.plot_timeline({', '.join(which)}).show()")
    if figures.roofline(pair, names).data:
        yield _run(f"result.plot_roofline({', '.join(which)}).show()")
    dropped = (f.kernel for f in pair.findings if f.kind is Kind.OCCUPANCY_DROPPED and f.kernel)
    for kernel in list(dict.fromkeys(dropped))[:MOST_KERNELS]:
        yield _run(
            f"result.plot_occupancy({', '.join([repr(without_home(kernel)), *which])}).show()"
        )
    arguments = ", ".join(["kernel", *which])
    for rank, kernel in enumerate(pair.kernels[:MOST_KERNELS]):
        calls = [
            f"kernel = {without_home(kernel)!r}",
            "result.plot_launches(kernel).show()",
            f"result.plot_stalls({arguments}).show()",
        ]
        if source and not rank:  # only for the first kernel: with its SASS, it can take a megabyte
            calls.append(f"result.source_table({arguments})")
        yield from (_text(f"### {code(names[kernel])}"), _run("\n".join(calls)))


def _loading(files: list[Path]) -> str:
    if sum(file.stat().st_size for file in files) > MOST_EMBEDDED_BYTES:
        return _LOAD.format(files=[file.name for file in files])
    lines = (f'    "{base64.b64encode(file.read_bytes()).decode()}",' for file in files)
    return _UNPACK.format(saved="\n".join(lines))
