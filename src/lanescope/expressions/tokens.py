"""Splits an expression into C's tokens (C99, section 6.4), and gdb's `@` and `$N`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lanescope.errors import ExpressionError
from lanescope.text import printable

MAX_LENGTH = 20_000
_EXCERPT = 60

_TOKEN = re.compile(
    r"""
      (?P<space> \s+ | /\*.*?\*/ | //[^\n]* )
    | (?P<number> \.?\d (?: [eEpP][+-] | [\w.] )* )
    | (?P<name> [^\W\d]\w* )
    | (?P<history> \$\$?\w* )
    | (?P<character> '(?: \\. | [^'\\] )*' )
    | (?P<string> "(?: \\. | [^"\\] )*" )
    | (?P<unclosed> ['"].* )
    | (?P<symbol> <<= | >>= | -> | \+\+ | -- | << | >> | && | \|\| | [-+*/%&|^<>=!]=
        | [-+*/%&|^<>=!~?:,.@()\[\]] )
    | (?P<stray> . )
    """,
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    kind: str
    """The name of a group of the pattern above, or `end`."""
    text: str
    position: int


def error_at(text: str, position: int, message: str) -> ExpressionError:
    """An error that shows the expression, with a caret under the place."""
    line = re.sub(r"\s", " ", text)
    start = max(0, position - _EXCERPT)
    before = ("..." if start else "") + printable(line[start:position])
    after = printable(line[position : position + _EXCERPT])
    return ExpressionError(f"{printable(message)}\n  {before}{after}\n  {' ' * len(before)}^")


def _scan(text: str) -> Iterator[Token]:
    for found in _TOKEN.finditer(text):
        if found.lastgroup != "space":
            yield Token(str(found.lastgroup), found.group(), found.start())


def check_length(text: str) -> None:
    if len(text) > MAX_LENGTH:
        raise ExpressionError(f"an expression is at most {MAX_LENGTH:,} characters long")


def tokenize(text: str) -> list[Token]:
    check_length(text)
    return [*_scan(text), Token("end", "", len(text))]


def identifiers(text: str) -> list[str]:
    """The names in a text, once each and in order. The text need not parse."""
    return list(dict.fromkeys(token.text for token in _scan(text) if token.kind == "name"))
