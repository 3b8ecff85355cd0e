"""Build one recorded program on one device: as it was, or from rewritten text."""

import codecs
import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyopencl as cl

from lanescope.capture import Capture, layout
from lanescope.capture.options import parse_options
from lanescope.capture.sourcemap import SourceMap
from lanescope.errors import BuildError, UnsupportedError
from lanescope.opencl.conditionals import questions
from lanescope.opencl.dialect import ALWAYS_ASKED, Dialect
from lanescope.opencl.includes import IncludeTree
from lanescope.opencl.runtime.build import CompilerComplaint, Recipe, build_once
from lanescope.opencl.runtime.device import Device
from lanescope.opencl.runtime.macros import device_macros
from lanescope.opencl.runtime.options import safe_options

# A driver would split or unquote such a macro in its own way, and might find options in it.
_PLAIN_MACRO = re.compile(r"-[DU]\w[^\s\"'\\]*")

# Each compiler lays its includes in a new folder, so equal programs have unequal recipes.
_originals: dict[tuple[Device, bytes, bool], cl.Program] = {}
_KEPT_ORIGINALS = 32


class Compiler:
    def __init__(self, capture: Capture, program_index: int, device: Device, scratch: Path) -> None:
        self.program = capture.program(program_index)
        if not self.program.units:
            raise UnsupportedError(f"the capture lacks the source of program {program_index}")
        self._device = device
        self._read = capture.read
        units = self.program.units
        self.sources = [SourceMap(unit, capture.read) for unit in units]
        self.trees = [
            IncludeTree(unit, capture.read, Path(tempfile.mkdtemp(dir=scratch))) for unit in units
        ]
        self._parsed = [parse_options(unit.options) for unit in units]
        self._options = [safe_options(parsed.others, device) for parsed in self._parsed]

    def dialect(self, unit_number: int) -> Dialect:
        texts = [b"\n".join(self.sources[unit_number].lines), *self.trees[unit_number].texts]
        names = {*ALWAYS_ASKED, *questions(texts, self._parsed[unit_number].macros)}
        options = tuple(self._options[unit_number])
        try:
            macros = device_macros(self._device, options, names)
        except CompilerComplaint as complaint:
            raise BuildError(
                f"{self._device.name} cannot build with `{' '.join(options)}`:\n{complaint}"
            ) from None
        return Dialect(macros, options, speaks_ptx=self._device.is_nvidia)

    def build_original(self, optimize: bool = True) -> cl.Program:
        key = (self._device, layout.encode(self.program), optimize)
        if key not in _originals:
            extra = [] if optimize else ["-cl-opt-disable"]
            units = [self._original(number, extra) for number in range(len(self.sources))]
            try:
                built = build_once(self._device, self._recipe(units))
            except CompilerComplaint as complaint:
                raise self._build_error(self._in_users_terms(complaint)) from None
            if len(_originals) >= _KEPT_ORIGINALS:
                del _originals[next(iter(_originals))]
            _originals[key] = built
        return _originals[key]

    def build_texts(self, texts: list[str], extra_options: Sequence[str] = ()) -> cl.Program:
        """Build preprocessed Latin-1 text, one for each unit, under the units' own options."""
        units = [
            (text.encode("latin-1"), " ".join([*options, *extra_options]))
            for text, options in zip(texts, self._options, strict=True)
        ]
        try:
            return build_once(self._device, self._recipe(units))
        except CompilerComplaint as complaint:
            raise self._build_error(str(complaint)) from None

    def _original(self, number: int, extra: list[str]) -> tuple[bytes, str]:
        tree = self.trees[number]
        macros = [tree.redirect_macro(macro) for macro in self._parsed[number].macros]
        text = tree.redirect(self._read(self.program.units[number].text))
        text = text.removeprefix(codecs.BOM_UTF8)
        options = [*self._options[number], *extra]
        if all(map(_PLAIN_MACRO.fullmatch, macros)):
            options += macros
        else:
            text = _as_directives(macros) + text
        if b"include" in text:  # Needless folders would defeat the driver's cache.
            options += [f"-I{_short(link)}" for link in tree.links]
        return text, " ".join(options)

    def _recipe(self, units: list[tuple[bytes, str]]) -> Recipe:
        if self.program.link_options is None and len(units) == 1:
            return Recipe(tuple(units))
        words = parse_options(self.program.link_options or "").others
        return Recipe(tuple(units), " ".join(safe_options(words, self._device)))

    def _in_users_terms(self, complaint: CompilerComplaint) -> str:
        log = str(complaint)
        if complaint.unit is None:
            return log
        for link in self.trees[complaint.unit].links:
            log = re.sub(rf"[^\s:]*{re.escape(_short(link))}/", "", log)
        return self.sources[complaint.unit].relocate_log(log)

    def _build_error(self, log: str) -> BuildError:
        return BuildError(f"the kernel does not compile on {self._device.name}:\n{log}")


def _as_directives(macros: Iterable[str]) -> bytes:
    lines = []
    for macro in macros:
        name, equals, value = macro[2:].replace("\n", " ").partition("=")
        is_definition = macro.startswith("-D")
        lines.append(
            f"#define {name} {value if equals else 1}" if is_definition else f"#undef {name}"
        )
    return "\n".join([*lines, "#line 1\n"]).encode(errors="surrogateescape")


def _short(path: Path) -> str:
    """Relative where it can be, since the scratch folder's own path may hold spaces."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
