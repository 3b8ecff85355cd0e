"""Source files under construction. Printing a tree also gives each site its line and its scope."""

from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

MACRO_HEADER = "macros.h"


class Line(NamedTuple):
    file: str
    number: int

    def __str__(self):
        return f"{self.file}:{self.number}"


@dataclass(eq=False)
class Site:
    """A place where the debugger stops."""

    line: Line = None
    visible: tuple = ()
    """The function's variables that are in scope, shadowed ones included."""


class Listing:
    def __init__(self):
        self.files = {MACRO_HEADER: []}
        self.sites = []
        self._visible = []
        self._depth = 0
        self._unfinished = ""
        self._file = self._lines = self._macro_use = None

    def open(self, file):
        self._file, self._lines = file, self.files.setdefault(file, [])

    @property
    def _next_line(self):
        return self._macro_use or Line(self._file, len(self._lines) + 1)

    def declare(self, variable):
        variable.line = self._next_line
        self._visible.append(variable)

    def mark(self, site):
        """The site is on the next line that is written."""
        site.line, site.visible = self._next_line, tuple(self._visible)
        self.sites.append(site)

    def write(self, text, site=None):
        if site:
            self.mark(site)
        self._lines.append((self._unfinished or "    " * self._depth) + text)
        self._unfinished = ""

    def continue_line(self):
        """Join the next text to the last line."""
        self._unfinished = self._lines.pop() + " "

    @contextmanager
    def scope(self, indent=1):
        count = len(self._visible)
        self._depth += indent
        yield
        self._depth -= indent
        del self._visible[count:]

    @contextmanager
    def macro(self, heading, use):
        """What is written inside becomes a macro's body, and has the line of the macro's use."""
        outside = self._lines, self._macro_use, self._depth
        self._macro_use, self._lines, self._depth = self._next_line, [], 1
        yield
        body = " \\\n".join([f"#define {heading}", *self._lines])
        takes_semicolon = body.endswith(";")
        self.files[MACRO_HEADER] += body.removesuffix(";").splitlines()
        self._lines, self._macro_use, self._depth = outside
        self.write(use + ";" * takes_semicolon)
