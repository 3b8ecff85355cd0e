"""`lanescope launches DIR`."""

import argparse
import json
import posixpath
import re
from functools import cache, partial
from pathlib import Path

import msgspec

from lanescope.capture import Capture
from lanescope.capture.model import Launch, Program
from lanescope.capture.sizes import format_size
from lanescope.capture.sourcemap import SourceMap
from lanescope.cli.selection import add_selection_options, selection_from
from lanescope.record import describe_host_frame
from lanescope.text import counted, extent, printable, suggestion

_HEADINGS = ("#", "kernel", "global", "local", "memory", "source", "device", "")
_LONGEST_NAME = 60


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("capture", metavar="DIR")
    add_selection_options(parser)
    parser.add_argument("--stack", action="store_true", help="show the host's call stack of each")
    parser.add_argument("--json", metavar="FILE", type=Path, help="also write the list as JSON")


def run(arguments: argparse.Namespace) -> int:
    capture = Capture(arguments.capture)
    selection = selection_from(arguments)
    everything = [capture.launch(index) for index in capture.indices()]
    launches = [each for each in everything if selection.matches(each.index, each.kernel)]
    if arguments.json:
        arguments.json.write_text(json.dumps({"launches": msgspec.to_builtins(launches)}) + "\n")
    if not everything:
        print(f"{printable(arguments.capture)} holds no launches")
    elif not launches:
        near = suggestion(selection.kernel or "", (each.kernel for each in everything))
        total = counted(len(everything), "launch", "launches")
        print(printable(f"of the capture's {total}, none is selected{near}"))
    else:
        _print_table(capture, launches, arguments.stack)
    return 0


def _print_table(capture: Capture, launches: list[Launch], with_stacks: bool) -> None:
    source_of = cache(partial(_source_name, capture))
    rows = [
        _HEADINGS,
        *(_row(launch, source_of(launch.program, launch.kernel)) for launch in launches),
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row, launch in zip(rows, [None, *launches], strict=True):
        print(printable("  ".join(map(str.ljust, row, widths)).rstrip()))
        for frame in launch.host_stack if launch and with_stacks else []:
            print(printable(f"    {describe_host_frame(frame)}"))


def _row(launch: Launch, source: str) -> tuple[str, ...]:
    if launch.unsupported:
        note = f"cannot be replayed: {launch.unsupported}"
    elif launch.error:
        note = f"failed with {launch.error}"
    else:
        note = "" if launch.finished else "not seen to end"
    return (
        str(launch.index),
        _short_name(launch.kernel),
        extent(launch.global_size),
        extent(launch.local_size) if launch.local_size else "auto",
        format_size(sum(memory.size for memory in launch.memory)),
        source,
        launch.device.name,
        note,
    )


def _short_name(kernel: str) -> str:
    """A library's template arguments may fill several lines."""
    name, bracket, _ = kernel.partition("<")
    return f"{name}<...>" if bracket and len(kernel) > _LONGEST_NAME else kernel


def _source_name(capture: Capture, index: int, kernel: str) -> str:
    """The file in which the kernel's name stands before its parameters."""
    heading = re.compile(rb"\b%s\s*(\(|$)" % re.escape(kernel.encode(errors="replace")))
    program = capture.program(index)
    units = program.units
    if program.language == "cuda":
        return _cuda_source_name(capture, program, kernel)
    for unit in units:
        source = SourceMap(unit, capture.read)
        directive = None
        for line, text in enumerate(source.lines, 1):
            directive = source.directives.get(line, directive)
            if heading.search(text) and not text.lstrip().startswith((b"//", b"*", b"/*")):
                return posixpath.basename(source.locate(line, directive)[0])
    return units[0].name if units else "none"


def _cuda_source_name(capture: Capture, program: Program, kernel: str) -> str:
    if program.missing_flag:
        return {"-G": "none (built without -G)", "ptx": "none (no PTX)"}[program.missing_flag]
    name = kernel.partition("<")[0].rpartition("::")[2].encode(errors="replace")
    heading = re.compile(rb"\bvoid\b[^;{}]*\b%s\s*\([^;{}]*\{" % re.escape(name))
    for unit in program.units:
        for path, blob in unit.files.items():
            if heading.search(capture.read(blob)):
                return posixpath.basename(path)
    return program.units[0].name if program.units else "none"
