"""A statement's text as nested brackets: enough to find what it assigns and what it mentions.

The text may be a fragment, or C++ that the expression compiler does not know, so nothing here
fails. What a part means is left to that compiler.
"""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import pairwise

ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=")
STEPS = ("++", "--")
HEADERS = ("if", "for", "while", "switch")
KEYWORDS = (*HEADERS, "else", "do", "return", "case", "default", "break", "continue", "goto")

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_DEEPEST = 60
_TOKEN = re.compile(
    r"""
      (?P<space> \s+ | /\*.*?\*/ | //[^\n]* | \#[^\n]* )
    | \.?\d (?: [eEpP][+-] | [\w.] )*
    | (?P<name> [^\W\d]\w* (?: ::[^\W\d]\w* )* | \$\$?\w* )
    | '(?: \\. | [^'\\] )*' | "(?: \\. | [^"\\] )*"
    | <<= | >>= | -> | \+\+ | -- | << | >> | && | \|\| | [-+*/%&|^<>=!]= | .
    """,
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True, eq=False)
class Word:
    """A token, or an opening bracket with all that it holds."""

    text: str
    is_name: bool
    is_spaced: bool
    inside: Phrase = ()

    @property
    def is_group(self) -> bool:
        return self.text in _CLOSERS

    @property
    def ends_a_value(self) -> bool:
        return self.text not in KEYWORDS and (
            self.is_group or self.text[-1].isalnum() or self.is_name
        )


Phrase = tuple[Word, ...]

_THIS = Word("this", True, False), Word("->", False, False)


@dataclass(frozen=True)
class Assignment:
    target: Phrase
    value: Phrase
    reads_target: bool
    declares: bool = False
    starts_loop: bool = False


def parse(text: str) -> Phrase:
    levels: list[tuple[Word | None, list[Word]]] = [(None, [])]
    is_spaced = False

    def close() -> None:
        opener, words = levels.pop()
        assert opener is not None
        levels[-1][1].append(Word(opener.text, False, opener.is_spaced, tuple(words)))

    for token in _TOKEN.finditer(text):
        word = Word(token[0], token.lastgroup == "name", is_spaced)
        is_spaced = token.lastgroup == "space"
        if word.text in _CLOSERS.values():
            if len(levels) > 1:
                close()
        elif word.is_group and len(levels) < _DEEPEST:
            levels.append((word, []))
        elif not is_spaced:
            levels[-1][1].append(word)
    while len(levels) > 1:
        close()
    return tuple(levels[0][1])


def spell(phrase: Phrase) -> str:
    return "".join(
        " " * word.is_spaced
        + word.text
        + (spell(word.inside) + _CLOSERS[word.text] if word.is_group else "")
        for word in phrase
    ).strip()


def is_complete(text: str) -> bool:
    """Whether lines of source end where a statement, or the header of one, does."""
    tokens = [token[0] for token in _TOKEN.finditer(text) if token.lastgroup != "space"]
    if tokens.count("(") > tokens.count(")"):
        return False
    if not tokens or tokens[-1] in (";", "}", "else", "do"):
        return True
    if tokens[-1] == "{":
        return tokens[-2:-1] != ["="]
    phrase = parse(text)
    if tokens[-1] == ":":
        return "?" not in tokens
    return len(phrase) > 1 and phrase[-1].text == "(" and phrase[-2].text in HEADERS


def find(phrase: Phrase, texts: Container[str]) -> int | None:
    return next((at for at, word in enumerate(phrase) if word.text in texts), None)


def split(phrase: Phrase, separator: str) -> list[Phrase]:
    cuts = [-1, *(at for at, word in enumerate(phrase) if word.text == separator), len(phrase)]
    return [phrase[start + 1 : end] for start, end in pairwise(cuts)]


def ways(rest: Phrase) -> tuple[Phrase, Phrase]:
    """The two branches that follow the `?` of a conditional."""
    depth = 0
    for at, word in enumerate(rest):
        depth += {"?": 1, ":": -1}.get(word.text, 0)
        if depth < 0:
            return rest[:at], rest[at + 1 :]
    return rest, ()


def results(phrase: Phrase) -> Phrase:
    """With each assignment outside brackets cut down to its target, which holds its result."""
    kept, is_cut, is_choice = [], False, False
    for word in phrase:
        if word.text == ",":
            is_cut = is_choice = False
        is_choice |= word.text == "?"
        is_cut |= word.text in ASSIGNMENTS and not is_choice
        kept += [word] * (not is_cut)
    return tuple(kept)


def phrases_in(phrase: Phrase) -> Iterator[Phrase]:
    """What each bracket holds, innermost first, and then the phrase itself."""
    for word in phrase:
        if word.is_group:
            yield from phrases_in(word.inside)
    yield phrase


def chain_end(phrase: Phrase, start: int) -> int:
    """Where the subscripts and members that follow a word end."""
    at = start + 1
    while at < len(phrase):
        if phrase[at].text == "[":
            at += 1
        elif phrase[at].text in (".", "->") and at + 1 < len(phrase):
            at += 2
        elif phrase[at].text in STEPS and find(phrase[at + 1 : at + 2], ("[", "->")) == 0:
            at += 1
        else:
            break
    return at


def stepped(phrase: Phrase) -> Iterator[tuple[Phrase, bool]]:
    """The operand of each `++` and `--` outside brackets, and whether it comes first."""
    at = 0
    while at < len(phrase):
        if (phrase[at].is_name and phrase[at].text not in KEYWORDS) or phrase[at].text == "(":
            end = chain_end(phrase, at)
            if (inner := find(phrase[at : end + 1], STEPS)) is not None:
                yield phrase[at : at + inner], True
            elif at and phrase[at - 1].text in STEPS:
                yield phrase[at:end], False
            elif at > 1 and phrase[at - 1].text == "*" and phrase[at - 2].text in STEPS:
                yield phrase[at - 1 : end], False
            at = end
        else:
            at += 1


def clauses(phrase: Phrase) -> Iterator[tuple[Phrase, str]]:
    """Each expression or declaration, with the keyword that it belongs to.

    The first clause of a `for` belongs to `start`, and the last to none.
    """
    for statement in split(phrase, ";"):
        owner = ""
        while statement:
            first, after = statement[0], statement[1:]
            if first.text in HEADERS and after and after[0].text == "(":
                parts = split(after[0].inside, ";")
                owners = ("start", "for", "") if len(parts) == 3 else (first.text,) * len(parts)
                yield from zip(parts, owners, strict=True)
                statement = after[1:]
            elif first.text == "{":
                yield from clauses(first.inside)
                statement = after
            elif first.text in ("case", "default"):
                statement = statement[(find(statement, (":",)) or 0) + 1 :]
            elif first.text in KEYWORDS:
                owner, statement = first.text, after
            elif (body := _function_body(statement)) is not None:
                statement = statement[body:]
            else:
                yield statement, owner
                break


def assignments(phrase: Phrase) -> Iterator[Assignment]:
    """In the order in which they take effect, as far as the text tells."""
    yield from member_initializers(phrase)
    for clause, owner in clauses(phrase):
        declares = is_declaration(clause)
        for part in split(clause, ","):
            for word in part:
                if word.is_group:
                    yield from assignments(word.inside)
            yield from (Assignment(target, (), True) for target, _ in stepped(part))
            if (at := find(part, ASSIGNMENTS)) is not None:
                yield from _chain(part, at, declares, owner == "start")
            elif declares and len(part) > 1 and part[-1].text in ("(", "{") and part[-2].is_name:
                yield Assignment(part[-2:-1], part[-1].inside, False, declares=True)


def member_initializers(phrase: Phrase) -> Iterator[Assignment]:
    """A C++ constructor's, as in `Square(int side) : side(side) {}`."""
    colon = find(phrase, (":", "?", "case", "default"))
    if colon is None or phrase[colon].text != ":" or (colon and phrase[colon - 1].text != "("):
        return
    for part in split(phrase[colon + 1 :], ","):
        if len(part) > 1 and part[0].is_name and part[1].text in ("(", "{"):
            yield Assignment((*_THIS, part[0]), part[1].inside, False)


def _chain(part: Phrase, at: int, declares: bool, starts_loop: bool) -> Iterator[Assignment]:
    target, value = part[:at], part[at + 1 :]
    if (inner := find(value, ASSIGNMENTS)) is not None:
        yield from _chain(value, inner, False, starts_loop)
    if declares:
        target = tuple(word for word in target if word.is_name)[-1:]
    while (choice := find(target, ("?", ":"))) is not None:
        target = target[choice + 1 :]
    yield Assignment(target, value, part[at].text != "=", declares, starts_loop)


def is_declaration(clause: Phrase) -> bool:
    left = clause[: find(clause, (*ASSIGNMENTS, "(", "{"))]
    if len(left) < 2 or not left[0].is_name:
        return False
    is_assigned = len(left) < len(clause) and clause[len(left)].text == "="
    return left[1].is_name or (is_assigned and left[1].text in ("*", "&", "<"))


def _function_body(statement: Phrase) -> int | None:
    """Where a function, or a lambda, is defined on the line that holds its statements."""
    for at, word in enumerate(statement[2:], 2):
        head = [each.text for each in statement[at - 2 : at]]
        if word.text == "{" and (head == ["(", "const"] or head[1] == "("):
            is_defined = statement[at - 2].is_name and statement[at - 2].text not in KEYWORDS
            if is_defined or head[0] in ("[", "("):
                return at
    return None
