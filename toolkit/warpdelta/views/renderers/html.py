"""Blocks as HTML, and the Jinja environment that all of a page's templates share."""

import math
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib import resources
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from warpdelta.model import units
from warpdelta.system.text import without_home
from warpdelta.views import text
from warpdelta.views.blocks import Block

STYLES = ("blocks.css", "page.css", "source.css", "origins.css", "narrow.css")
SCRIPTS = tuple(
    f"page/{name}.js"
    for name in (
        *("text", "store", "address", "plots", "csv"),
        *("stalls", "metrics", "listing", "source", "views", "page"),
    )
)


def as_html(blocks: Iterable[Block]) -> Markup:
    return render("summary", blocks=blocks)


def in_cell(body: Markup) -> str:
    """A piece with its styles, to stand alone in a notebook, with no script."""
    return str(render("cell", body=body, style=static_files(*STYLES)))


def render(template: str, **values: Any) -> Markup:
    return Markup(_environment().get_template(f"{template}.html").render(values))


@cache
def static_files(*names: str) -> Markup:
    folder = resources.files("warpdelta.views") / "static"
    return Markup("\n".join((folder / name).read_text("utf-8") for name in names))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("warpdelta.views"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=lambda value: without_home(value) if type(value) is str else value,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {
        "amount": units.format_count,
        "change": units.format_change,
        "counted": units.counted,
        "share": text.format_share,
        "value": text.format_value,
        "samples": text.format_samples,
        "signed_samples": text.signed_samples,
        "log10": math.log10,
        "breakable": _breakable,
        "prose": _prose,
        "class_name": lambda block: type(block).__name__,
    }
    environment.globals["zip"] = zip
    environment.tests["known"] = pd.notna
    return environment


def _prose(sentence: str) -> Markup:
    """A finding, with the code that it quotes in backticks set as code."""
    before, quoted, after = text.split_quote(sentence)
    return Markup("{}<code>{}</code>{}" if quoted else "{}").format(before, quoted, after)


@lru_cache(2**10)  # every pair's table has the same names
def _breakable(name: str) -> Markup:
    """A long name wraps after an underscore rather than within a word."""
    name = without_home(name)
    return Markup("_<wbr>").join(name.split("_") if len(name) > 12 else [name])
