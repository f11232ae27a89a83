"""Other people's text made fit to show, and the formats that only views need."""

import html
import math
import re
import textwrap
from collections import Counter
from collections.abc import Iterable

from warpdelta.model.units import MISSING, format_count, sign
from warpdelta.system.text import without_home


def plot_text(text: str, wrap: int = 0) -> str:
    """Text for a plot label. Plotly would obey tags in it, and MathJax would typeset $...$."""
    text = without_home(text)
    fits = not wrap or (len(text) <= wrap and text.isprintable() and not text.endswith(" "))
    rows = [text] if fits else textwrap.wrap(text, wrap, break_on_hyphens=False)
    return "<br>".join(
        html.escape(row, quote=False).replace("$", "&#36;").replace("%{", "%&#123;") for row in rows
    )


def cell_text(text: str) -> str:
    """Text for a CSV cell. A spreadsheet would run one that starts like a formula."""
    text = without_home(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def clipped(names: dict[str, str], width: int) -> dict[str, str]:
    """Each name cut to about `width` characters, and numbered where two would then be equal."""
    cut = {key: _clip(without_home(name), width) for key, name in names.items()}
    uses, taken = Counter(cut.values()), set(cut.values())
    for key, name in cut.items():
        if uses[name] > 1:
            number = next(n for n in range(1, len(taken) + 2) if f"{name} #{n}" not in taken)
            cut[key] = f"{name} #{number}"
            taken.add(cut[key])
    return cut


def _clip(name: str, width: int) -> str:
    # Variants of one template differ at the end as often as at the start.
    tail = width // 3
    return name if len(name) <= width else f"{name[: width - tail - 1]}…{name[-tail:]}"


def file_names(paths: Iterable[str]) -> dict[str, str]:
    """Each file's name, with its folder only where two files share one."""
    parts = {path: re.split(r"[\\/]", without_home(path)) for path in paths}
    uses = Counter(pieces[-1] for pieces in parts.values())
    names = {path: "/".join(p[-1 if uses[p[-1]] == 1 else -2 :]) for path, p in parts.items()}
    return clipped(names, 200)


def split_quote(sentence: str) -> tuple[str, str, str]:
    """A finding's words before, within and after the code that it quotes as (`code`)."""
    found = re.fullmatch(r"(.*?\()`(.+)`(\).*)", without_home(sentence), re.DOTALL)
    return (found[1], found[2], found[3]) if found else (without_home(sentence), "", "")


def signed_count(count: float) -> str:
    return sign(count) + format_count(abs(count))


def format_share(share: float) -> str:
    """0.5585 -> '55.8%'."""
    if math.isnan(share):
        return MISSING
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def format_occupancy(share: float) -> str:
    """0.625 -> '62.5%', and 0.25 -> '25%'."""
    return format_share(share).replace(".0%", "%")


def format_samples(samples: float) -> str:
    """A mean over launches can be a fraction, which matters only while it is small."""
    samples = round(float(samples), 6)  # so that how it was computed cannot tip one such as 3.85
    if not samples < 999.5:
        return format_count(samples)
    return f"{samples:.0f}" if samples >= 10 else f"{round(samples, 1):g}"


def signed_samples(change: float) -> str:
    return sign(round(round(float(change), 6), 1)) + format_samples(abs(change))


def format_value(value: float) -> str:
    """A metric's value with all the digits that matter."""
    if not math.isfinite(value):
        return MISSING
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
