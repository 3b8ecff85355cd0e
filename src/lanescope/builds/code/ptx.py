"""PTX: its kernels, assembling it, and the report that ptxas gives, in a driver or by itself."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod

from lanescope.builds.code.base import Usage
from lanescope.builds.tools import PTXAS, scratch
from lanescope.cuda.ptx import Module
from lanescope.errors import UnsupportedError
from lanescope.record.cuda.images import source_names

_ENTRY = re.compile(rb"^[ \t]*(?:\.(?:visible|weak)\s+)*\.entry\s+([\w$%]+)[^;{]*\{", re.MULTILINE)
_HERALD = re.compile(rb"\t// \.globl\t(\S+)\n")
_BRACE = re.compile(rb'//[^\n]*|"[^"\n]*"|[{}]')
_TARGET = re.compile(rb"^\s*\.target\s+(?:sm|compute)_(\d+[a-z]?)", re.MULTILINE)
_BOUND = re.compile(rb"\.(?:maxntid|reqntid)\s+([\d, \t]+)")
_PLACE = re.compile(rb"\.loc\s+(\d+)")
_COMPILING = re.compile(r"Compiling entry function '([^']+)'")
_PROPERTIES = re.compile(
    r"Function properties for (\S+)\n.*?(\d+) bytes stack frame, (\d+) bytes spill stores, "
    r"(\d+) bytes spill loads"
)
_USED = re.compile(r"Used (\d+) registers(.*)")
_LONGEST_IN_DRIVER = 4095
_DRIVER_OPTION = re.compile(r"-cl-nv-(maxrregcount|opt-level)[= ]+(\d+)")


def kernels_in(ptx: bytes) -> list[str]:
    return list(_headings(ptx))


def target_of(ptx: bytes) -> str | None:
    """Such as `90a`."""
    found = _TARGET.search(ptx)
    return found[1].decode() if found else None


def group_bound(ptx: bytes, symbol: str) -> int | None:
    heading = _headings(ptx).get(symbol)
    bound = _BOUND.search(heading[0]) if heading else None
    return prod(map(int, re.findall(rb"\d+", bound[1]))) if bound else None


def first_file(ptx: bytes, symbol: str) -> str | None:
    start = _headings(ptx)[symbol].end()
    place = _PLACE.search(ptx, start, _end_of_block(ptx, start))
    named = place and re.search(rb"\.file\s+%s\s.*" % place[1], ptx)
    return next(iter(source_names(named[0])), None) if named else None


@lru_cache(maxsize=4)
def _headings(ptx: bytes) -> dict[str, re.Match[bytes]]:
    return {each[1].decode(): each for each in _ENTRY.finditer(ptx)}


@lru_cache(maxsize=4)
def constant_bytes(ptx: bytes) -> int | None:
    try:
        variables = Module(ptx.decode("latin-1")).variables.values()
    except UnsupportedError:
        return None
    return sum(each.size for each in variables if each.space == "const")


def only_kernel(ptx: bytes, symbol: str) -> bytes:
    """Without the other kernels, unless something still names them, as debug sections do."""
    if b".section" in ptx and b".debug_info" in ptx:
        return ptx
    pieces: list[bytes] = []
    removed, position = set(), 0
    for entry in _ENTRY.finditer(ptx):
        if entry[1] != symbol.encode() and entry.start() >= position:
            pieces.append(ptx[position : entry.start()])
            removed.add(entry[1])
            position = _end_of_block(ptx, entry.end())
    rest = b"".join([*pieces, ptx[position:]])
    rest = _HERALD.sub(lambda found: b"" if found[1] in removed else found[0], rest)
    # NVIDIA's OpenCL ends with the kernels' attributes, by their names.
    if removed and (metadata := re.search(rb"^\.metadata_section\s*\{", rest, re.MULTILINE)):
        after = rest[_end_of_block(rest, metadata.end()) :].partition(b"\n")[2]
        rest = rest[: metadata.start()] + after
    named = set(re.findall(rb"(?<![\w$%.])[\w$%]+(?=\s*[,;}])", re.sub(rb"//.*", b"", rest)))
    return rest if removed.isdisjoint(named) else ptx


def _end_of_block(ptx: bytes, start: int) -> int:
    depth = 1
    for mark in _BRACE.finditer(ptx, start):
        depth += (mark[0] == b"{") - (mark[0] == b"}")
        if not depth:
            return mark.end()
    return len(ptx)


def driver_options(opencl_options: str) -> str:
    """Those that still matter once there is PTX."""
    return " ".join(
        re.findall(r"-cl-(?:nv-(?:maxrregcount|opt-level)[= ]+\d+|[\w-]+(?=\s|$))", opencl_options)
    )


def assembler_options(opencl_options: str) -> list[str]:
    """What NVIDIA's driver passes on to its own ptxas (cl_nv_compiler_options)."""
    given = dict(_DRIVER_OPTION.findall(opencl_options))
    if "-cl-opt-disable" in opencl_options.split():
        given.setdefault("opt-level", "0")
    return [f"--{name}={value}" for name, value in given.items()]


@dataclass(frozen=True)
class Assembled:
    cubin: bytes
    log: str
    maker: str


def assemble(ptx: bytes, target: str, options: Sequence[str] = ()) -> Assembled:
    words = ["-v", f"-arch={target}", *options, "-o", "code.cubin", "code.ptx"]
    if re.search(rb"^\s*\.loc\s", ptx, re.MULTILINE) and b".debug_info" not in ptx:
        words.insert(0, "-lineinfo")
    with scratch() as folder:
        (folder / "code.ptx").write_bytes(ptx)
        output = PTXAS.run(words, folder)
        return Assembled((folder / "code.cubin").read_bytes(), output.log, output.maker)


def whole_part(log: str) -> str:
    """NVIDIA's OpenCL cuts ptxas's words short, so the last kernel's may lack some figures."""
    is_cut = len(log) - log.find("ptxas") >= _LONGEST_IN_DRIVER
    return log.rpartition("Compiling entry function")[0] if is_cut else log


def read_report(log: str, origin: str) -> dict[str, Usage]:
    """The functions that are listed after a kernel were compiled into it."""
    usages = {}
    _, *parts = _COMPILING.split(log)
    for symbol, part in zip(parts[::2], parts[1::2], strict=True):
        frames = {name: list(map(int, sizes)) for name, *sizes in _PROPERTIES.findall(part)}
        used = _USED.search(part)
        if used is None or symbol not in frames:
            continue
        frame, stores, loads = frames.pop(symbol)
        usages[symbol] = Usage(
            origin=origin,
            registers=int(used[1]),
            spill_bytes=stores,
            spill_load_bytes=loads,
            callee_spill_bytes=sum(sizes[1] for sizes in frames.values()),
            private_bytes=_figure(r"(\d+) bytes cumulative stack", used[2]) or frame,
            local_bytes=_figure(r"(\d+) bytes smem", used[2]) or 0,
            barriers=_figure(r"used (\d+) barriers", used[2]),
            constant_bytes=_figure(r"(\d+) bytes cmem\[3\]", log),
        )
    return usages


def _figure(pattern: str, text: str) -> int | None:
    found = re.search(pattern, text)
    return int(found[1]) if found else None
