"""The page around the panels, and the report as one file."""

from collections.abc import Sequence
from importlib.metadata import version

from markupsafe import Markup, escape
from plotly.offline import get_plotlyjs

from warpdelta.system.garbage import collector_paused
from warpdelta.views import figures, missing
from warpdelta.views.page import side_data
from warpdelta.views.page.contents import MOST_DETAILED_KERNELS, Contents
from warpdelta.views.page.panels import MOST_TABLE_ROWS, Panels
from warpdelta.views.pairs import Pair, leading_kernel
from warpdelta.views.plots.plot import CONFIG
from warpdelta.views.renderers.html import SCRIPTS, STYLES, render, static_files
from warpdelta.views.steps import best
from warpdelta.views.summary import method, outline


@collector_paused()
def html_report(pairs: Sequence[Pair], *, source: bool) -> str:
    """One file that needs neither a network nor Python."""
    return render(
        "report",
        title=outline.title(pairs),
        body=page_body(Panels(pairs, source=source), live=False),
        style=static_files(*STYLES, "print.css"),
        script=static_files(*SCRIPTS),
        plotly=Markup(get_plotlyjs()),
    )


def page_body(panels: Panels, *, live: bool) -> Markup:
    """`live` is for the explorer, where Python supplies the panels that were not packed."""
    pairs, names, contents = panels.pairs, panels.names, Contents(panels, live=live)
    many, (before, after) = contents.many, contents.opening
    # The first screen is plain HTML, for a reader who has no scripts.
    first = {"summary": panels[f"summary/{before}/{after}"]}
    if names:
        leading = leading_kernel(panels.pair.explained(before, after), names)
        first["why"] = panels[f"why/{before}/{after}/{names.ids[leading]}"]
        first["name"] = names[leading]
    tabled = {kernel for pair in pairs for kernel in pair.kernels[:MOST_TABLE_ROWS]}
    tabled |= set(panels.kernels[:MOST_DETAILED_KERNELS])  # those without times too
    listed = [kernel for kernel in names if live or kernel in tabled]
    contents.fill(sum(map(len, first.values())) + len(escape("".join(listed))))
    profiles = {side.label: side.profile for side in panels.sides}
    metas = {label: profile.meta for label, profile in profiles.items()}
    facts = {
        label: method.method_facts(p.meta, p.kernels, p.launches) for label, p in profiles.items()
    }
    return render(
        "page",
        live=live,
        many=many,
        sides=[side.variant for side in panels.sides],
        headlines=[outline.headline(pair) for pair in pairs],
        ladder=list(outline.ladder(pairs, names)) if many else [],
        steps_plot=figures.steps(pairs, names) if many else None,
        best=best(pairs)[1] if many else "",
        notes=list(method.recording_notes(metas)),
        setting=method.setting(list(metas.values())),
        method=method.method_table(facts),
        has_origins=contents.has_origins,
        has_rates=any(len(profile.rates) for profile in profiles.values()),
        with_source=panels.with_source,
        kernels=[(names.ids[kernel], kernel, names[kernel]) for kernel in listed],
        thinned=[] if live else _thinned(contents, len(names)),
        abridged=[missing.FINDINGS_LEFT_OUT] * (contents.explained != contents.offered)
        + [missing.CAUSES_LEFT_OUT] * (many and not live),
        missing=missing,
        first=first,
        store=contents.pack.as_json()
        | {"config": CONFIG}
        | {"opening": {"before": before, "after": after}, "code": panels.with_source}
        | side_data.legend(panels.sides),
        version=version("warpdelta"),
    )


def _thinned(contents: Contents, kernels: int) -> list[str]:
    said = []
    if contents.detailed < kernels:
        said.append(
            "Thinned: launches, stalls, source and metrics are here for the "
            f"{contents.detailed} kernels that matter most, of {kernels:,}."
        )
    if not contents.all_sass:
        said.append("Thinned: there was no room for the SASS of some kernels.")
    if not contents.all_pairs:
        said.append("Thinned: a variant is set against only the baseline and the step before it.")
    return said
