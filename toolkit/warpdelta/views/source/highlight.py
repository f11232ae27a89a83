"""Source lines as coloured HTML."""

from functools import cache, lru_cache
from typing import Any

from markupsafe import Markup, escape
from pygments.lexers import get_lexer_by_name
from pygments.token import Token, is_token_subtype

from warpdelta.analysis.source.alignment import SourceFile
from warpdelta.system.text import without_home

_CLASSES = (
    (Token.Comment.Preproc, "k"),
    (Token.Comment, "c"),
    (Token.Keyword, "k"),
    (Token.Name.Builtin, "k"),
    (Token.Name.Function, "f"),
    (Token.Literal.String, "s"),
    (Token.Literal.Number, "s"),
)


def highlighted(file: SourceFile) -> dict[int, Markup]:
    """Line number -> HTML."""
    language = "python" if file.is_python else "cuda"
    return _highlighted(language, tuple(sorted(file.text.items())))


@lru_cache(maxsize=64)  # variants share most of their files, and lexing is slow
def _highlighted(language: str, lines: tuple[tuple[int, str], ...]) -> dict[int, Markup]:
    """The file is lexed as a whole, since comments span lines."""
    numbers = [number for number, _ in lines]
    rows = (" ".join(without_home(text).splitlines()) for _, text in lines)
    lexer = get_lexer_by_name(language, stripnl=False)
    pieces = []
    for kind, text in lexer.get_tokens("\n".join(rows) + "\n"):
        name = _class_of(kind)
        pieces.append(
            "\n".join(
                f'<i class="{name}">{escape(part)}</i>' if name and part else escape(part)
                for part in text.split("\n")
            )
        )
    return dict(zip(numbers, map(Markup, "".join(pieces).split("\n")), strict=False))


@cache
def _class_of(kind: Any) -> str | None:
    return next((name for family, name in _CLASSES if is_token_subtype(kind, family)), None)
