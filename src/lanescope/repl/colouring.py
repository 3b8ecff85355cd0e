"""Source in colour. Lexing 50,000 lines takes seconds, so a file is lexed a page at a time."""

import re
from collections.abc import Mapping

from rich.syntax import Syntax
from rich.text import Text

from lanescope.text import printable

_PAGE = 500
_COMMENT_OR_STRING = re.compile(
    r"""//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|/\*.*?(?:\*/|(?P<open>\Z))""", re.DOTALL
)


class ColouredFile:
    def __init__(self, lines: Mapping[int, str]) -> None:
        self.lines = lines
        self._coloured: dict[int, Text] = {}

    def line(self, number: int) -> Text:
        if number not in self._coloured:
            self._lex(number - number % _PAGE)
        return self._coloured[number]

    def _lex(self, first: int) -> None:
        above = "".join(f"{text}\n" for number, text in self.lines.items() if number < first)
        is_in_comment = any(m["open"] is not None for m in _COMMENT_OR_STRING.finditer(above))
        page = [number for number in range(first, first + _PAGE) if number in self.lines]
        texts = ["/*" if is_in_comment else "//", *(self.lines[number] for number in page)]
        code = "".join(printable(text).expandtabs() + "\n" for text in texts)
        # Pygments has no OpenCL lexer. CUDA's knows the vector types.
        coloured = Syntax("", "cuda", theme="ansi_dark").highlight(code)
        self._coloured.update(zip(page, coloured.split("\n", allow_blank=True)[1:], strict=False))
