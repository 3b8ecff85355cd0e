"""Source as tokens, which the page puts into elements as text."""

from collections.abc import Mapping

from pygments.lexers import get_lexer_by_name
from pygments.token import Token

from lanescope.text import printable

_CLASSES = (
    (Token.Comment.Preproc, "macro"),
    (Token.Comment, "comment"),
    (Token.String, "string"),
    (Token.Number, "number"),
    (Token.Keyword.Type, "type"),
    (Token.Keyword, "keyword"),
    (Token.Name.Function, "function"),
    (Token.Name, "name"),
)
# Pygments has no OpenCL lexer. CUDA's knows the vector types, and lacks only these.
_QUALIFIERS = {"kernel", "global", "local", "constant", "private", "read_only", "write_only"}


def highlighted(lines: Mapping[int, str], is_opencl: bool) -> list[dict[str, object]]:
    code = "".join(printable(text).replace("\n", " ") + "\n" for text in lines.values())
    rows: list[list[tuple[str, str]]] = [[]]
    for _, token, text in get_lexer_by_name("cuda").get_tokens_unprocessed(code):
        kind = next((name for parent, name in _CLASSES if token[: len(parent)] == parent), "")
        if is_opencl and kind == "name" and text.removeprefix("__") in _QUALIFIERS:
            kind = "keyword"
        first, *rest = text.split("\n")
        rows[-1].append((kind, first))
        rows += [[(kind, piece)] for piece in rest]
    return [
        {"line": number, "tokens": [token for token in row if token[1]]}
        for number, row in zip(lines, rows, strict=False)
    ]
