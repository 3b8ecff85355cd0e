"""`lanescope resources`: registers, spills, memory and occupancy."""

import argparse
import json
import re
import signal
import sys
from collections.abc import Iterable
from math import prod
from pathlib import Path
from typing import Any, TextIO

from lanescope.builds.resources import targets, views
from lanescope.builds.resources.captured import of_capture
from lanescope.builds.resources.collector import Kernel
from lanescope.builds.resources.device import complete_reports
from lanescope.builds.resources.limits import judge
from lanescope.builds.resources.lines import SourceLine, source_lines
from lanescope.builds.resources.offline import checked_target
from lanescope.builds.resources.rows import rows_of
from lanescope.capture import Selection
from lanescope.cli.program import leave_interrupts_to_program
from lanescope.cli.selection import add_selection_options, selection_from
from lanescope.cuda.names import demangle
from lanescope.errors import LanescopeError
from lanescope.replay import open_target
from lanescope.text import printable, suggestion, tell


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s [options] (FILE.cl | FILE.cu | CAPTURE | FILE.sim | -- PROGRAM [ARGS...])"
    )
    add = parser.add_argument
    add(
        "path", metavar="FILE", nargs="?", type=Path, help="a source file, a capture or a .sim file"
    )
    where = parser.add_mutually_exclusive_group().add_argument
    where("--target", metavar="ARCH", help="compile with no GPU, as for sm_90, tahiti or gfx906")
    where("--device", metavar="TEXT", help="the device with this in its name or its platform's")
    add_selection_options(parser)
    built: dict[str, Any] = {"dest": "options", "action": "append", "default": []}
    add(
        "--options", metavar="TEXT", help="a file's build options; they may also follow --", **built
    )
    add("-D", metavar="MACRO", type=lambda text: _quoted(f"-D{text}"), help="define one", **built)
    add("-I", metavar="DIR", type=lambda text: _quoted(f"-I{text}"), help="search it", **built)
    add("--group-size", metavar="N", type=_group_size, help="for the occupancy: 256, or 16x16")
    add("--lines", action="store_true", help="show each source line with its ISA")
    add("--source-dir", metavar="DIR", type=Path, action="append", default=[], help="as for record")
    add("--max-registers", metavar="N", type=_count, help="exit 1 if a kernel uses more")
    add("--no-spills", action="store_true", help="exit 1 if a kernel spills")
    add("--json", metavar="FILE", type=Path, help="also write the figures here")


def run(arguments: argparse.Namespace) -> int:
    kernels = _selected(_kernels(arguments), arguments.kernel)
    complete_reports(kernels, tell)
    # Standard output belongs to the program.
    out = sys.stdout if arguments.path else sys.stderr
    rows = [row for kernel in kernels for row in rows_of(kernel, arguments.group_size)]
    if all(row.usage.is_lacking for row in rows):
        raise LanescopeError(rows[0].unknown["registers"])
    _print(views.tables(rows), out)
    listed = {id(row.kernel): row.kernel for row in rows if not row.usage.is_lacking}
    lines = {key: _show_lines(kernel, out) for key, kernel in listed.items() if arguments.lines}
    if arguments.json:
        found = [row.as_json() | lines.get(id(row.kernel), {}) for row in rows]
        arguments.json.write_text(json.dumps({"kernels": found}, indent=2) + "\n")
    out.flush()
    verdict = judge(rows, arguments.max_registers, arguments.no_spills)
    tell(*verdict.broken, *verdict.unchecked)
    return 1 if verdict.broken else 2 if verdict.unchecked else 0


def _kernels(arguments: argparse.Namespace) -> list[Kernel]:
    path: Path | None = arguments.path
    request = targets.Request(
        selection_from(arguments),
        None if arguments.target is None else checked_target(arguments.target),
        arguments.device,
        arguments.lines,
        [folder.absolute() for folder in arguments.source_dir],
        tell,
    )
    if path and path.suffix in targets.SOURCE_SUFFIXES and not path.is_dir():
        if arguments.launch is not None:
            raise LanescopeError(f"{path} has no launches for --launch to choose from")
        options = " ".join([*arguments.options, *map(_quoted, arguments.program)])
        return targets.of_file(path, options, request)
    if path and arguments.program:
        raise LanescopeError(f"name either {path} or a program after --, not both")
    if not path and not arguments.program:
        raise LanescopeError("name a .cl or .cu file, a capture, a .sim file, or -- PROGRAM")
    if arguments.options:
        raise LanescopeError("build options go with a .cl or .cu file; a program has its own")
    if path is None:
        usual = signal.getsignal(signal.SIGINT)
        leave_interrupts_to_program()
        kernels = targets.of_program(arguments.program, request)
        signal.signal(signal.SIGINT, usual)
        return kernels
    if path.is_file() and path.suffix != ".sim":
        raise LanescopeError(f"{path} is no .cl, .cu or .sim file; a program goes after --")
    with open_target(path) as capture:
        return of_capture(capture, request)


def _selected(kernels: list[Kernel], glob: str | None) -> list[Kernel]:
    chosen = [each for each in kernels if Selection(glob).matches(0, demangle(each.symbol))]
    if not kernels:
        raise LanescopeError("there is no kernel to report on")
    if not chosen:
        near = suggestion(glob or "", (demangle(each.symbol) for each in kernels))
        raise LanescopeError(f"no kernel's name matches {glob}{near}")
    return chosen


def _show_lines(kernel: Kernel, out: TextIO) -> dict[str, object]:
    maker, lines = source_lines(kernel)
    title = f"{demangle(kernel.symbol)}, build {kernel.build}"
    _print(["", *views.listing(title, maker, lines)], out)
    return {"lines": list(map(_as_json, lines))}


def _as_json(line: SourceLine) -> dict[str, object]:
    place = {"file": line.file, "line": line.line, "text": line.text}
    return place | {
        "live_registers": line.live,
        "instructions": [i.text for i in line.instructions],
    }


def _print(lines: Iterable[str], out: TextIO) -> None:
    for line in lines:
        print(printable(line), file=out)


def _quoted(word: str) -> str:
    """In the way that OpenCL's drivers and a shell both understand."""
    escaped = word.replace('"', '\\"')
    return f'"{escaped}"' if re.search(r"[\s']", word) else escaped


def _count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text) or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")
    return int(text)


def _group_size(text: str) -> int:
    return prod(map(_count, re.split("[x×,]", text, maxsplit=2)))
