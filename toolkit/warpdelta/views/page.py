"""The interactive page, which is both the HTML report and the body of the explorer."""

import base64
import zlib
from dataclasses import dataclass, field
from importlib.metadata import version

from markupsafe import Markup, escape
from plotly.offline import get_plotlyjs

from warpdelta.views.panels import (
    CANDIDATE_PANELS,
    KERNEL_PANELS,
    MOST_TABLE_ROWS,
    STYLES,
    render,
    static_files,
)
from warpdelta.views.plot import CONFIG
from warpdelta.views.sass import packed_sass
from warpdelta.views.subject import Subject

# With plotly.js, these keep a report under 10 MB and quick to write.
MOST_PAGE_BYTES = 4_500_000
MOST_DETAILED_KERNELS = 60


@dataclass
class Pack:
    """Panels, deflated, that the page opens when they are looked at. Equal ones are held once."""

    places: dict[str, int] = field(default_factory=dict)
    blobs: dict[str, int] = field(default_factory=dict)
    size: int = 0

    def add(self, key: str, html: str) -> None:
        blob = base64.b64encode(zlib.compress(html.encode("utf-8", "replace"), 9)).decode()
        self.size += 0 if blob in self.blobs else len(blob)
        self.places[key] = self.blobs.setdefault(blob, len(self.blobs))


def panel(subject: Subject, key: str) -> str:
    """The panel that the page knows as 'name/candidate' or 'name/candidate/kernel', by number.

    SASS belongs to a profile, not to a candidate: it is 'sass/profile/kernel'.
    """
    name, candidate, *kernel = key.split("/")
    if name == "sass":
        profile = list(subject.profiles)[int(candidate)]
        return packed_sass(subject, profile, subject.kernels[int(kernel[0])])
    label = subject.candidates[int(candidate)]
    if kernel:
        return KERNEL_PANELS[name](subject, label, subject.kernels[int(kernel[0])])
    return CANDIDATE_PANELS[name](subject, label)


def page_body(subject: Subject, *, live: bool) -> Markup:
    """`live` is for the explorer, where Python supplies the panels that were not packed."""
    candidates = range(len(subject.candidates))
    opening = {"summary": "summary/0"} | ({"why": "why/0/0"} if subject.kernels else {})
    first = {name: (key, panel(subject, key)) for name, key in opening.items()}
    tables = (subject.ranked(label).head(MOST_TABLE_ROWS) for label in subject.candidates)
    tabled = {kernel for table in tables for kernel in table["kernel"]}
    tabled |= set(subject.kernels[:MOST_DETAILED_KERNELS])  # those without times too
    listed = [kernel for kernel in subject.kernels if live or kernel in tabled]
    # The first screen and the list of kernels are plain text, and count towards the limit too.
    pack = Pack(size=sum(len(html) for _, html in first.values()) + len(escape("".join(listed))))
    for key in (f"{name}/{index}" for index in candidates for name in CANDIDATE_PANELS):
        if key not in opening.values():
            pack.add(key, panel(subject, key))
    detailed = 0
    for kernel in range(min(len(subject.kernels), MOST_DETAILED_KERNELS)):
        keys = [f"{name}/{index}/{kernel}" for index in candidates for name in KERNEL_PANELS]
        keys += [f"sass/{index}/{kernel}" for index in range(len(subject.profiles))]
        for key in keys:
            pack.add(key, panel(subject, key))
        if pack.size > MOST_PAGE_BYTES and kernel:
            pack.places = {key: place for key, place in pack.places.items() if key not in keys}
            break
        detailed += 1
    blobs = list(pack.blobs)[: 1 + max(pack.places.values())]
    return render(
        "page",
        subject=subject,
        live=live,
        first=first,
        store={"places": pack.places, "blobs": blobs, "config": CONFIG},
        kernels=listed,
        detailed=detailed,
        version=version("warpdelta"),
    )


def html_report(subject: Subject) -> str:
    """One file that needs neither a network nor Python."""
    return render(
        "report",
        subject=subject,
        body=page_body(subject, live=False),
        style=static_files(*STYLES),
        script=static_files("page.js"),
        plotly=Markup(get_plotlyjs()),
    )
