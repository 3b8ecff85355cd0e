"""`lanescope doctor`. The exit status is 1 if something is missing that lanescope needs."""

import argparse
import os
import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from lanescope.builds.tools import ALL_TOOLS, LIBCLC_PURPOSE, find_libclc, libclc_advice
from lanescope.capture.sizes import format_size
from lanescope.cli.json_file import add_json_option, write_json
from lanescope.drivers import NO_DEVICE, embedded_driver, find_library, program_environment
from lanescope.drivers.cuda import NO_CUPTI, NO_DRIVER, NO_EXTRA, cuda_driver, find_cupti, has_extra
from lanescope.drivers.discovery import missing_drivers
from lanescope.drivers.inventory import list_devices
from lanescope.errors import LanescopeError
from lanescope.record.selfcheck import can_record, cuda_problem
from lanescope.text import printable


@dataclass(frozen=True)
class Finding:
    state: Literal["ok", "note", "missing"]
    subject: str
    detail: str


def configure(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser, "the findings")


def run(arguments: argparse.Namespace) -> int:
    sections = {"devices": list(_devices())}
    if any(finding.state == "ok" for finding in sections["devices"]):
        sections["recording"] = list(_recording())
    sections["cuda"] = list(_cuda())
    sections["tools"] = list(_tools())
    sections["compilers"] = list(_compilers())
    for title, findings in sections.items():
        print("CUDA" if title == "cuda" else title.capitalize())
        for finding in findings:
            print(printable(f"  {finding.state:8}{finding.subject}: {finding.detail}"))
    write_json(arguments, {title: list(map(asdict, found)) for title, found in sections.items()})
    return int(any(each.state == "missing" for found in sections.values() for each in found))


def _devices() -> Iterator[Finding]:
    try:
        devices = list_devices()
    except LanescopeError as error:
        yield Finding("missing", "OpenCL", str(error))
    else:
        if not devices:
            yield Finding("missing", "OpenCL", NO_DEVICE)
        for device in devices:
            facts = [
                f"{device.platform} {device.driver_version}",
                device.language,
                format_size(device.memory),
                f"groups of up to {device.largest_group:,}",
                *device.features,
            ]
            yield Finding("ok", device.name, ", ".join(facts))
    for name in missing_drivers(os.environ):
        yield Finding("note", name, "this driver is registered, but its library is not there")


def _recording() -> Iterator[Finding]:
    loader = find_library("libOpenCL.so.1", program_environment())
    hosts: dict[str, Path | None] = {"PyOpenCL programs": None}
    if loader:
        hosts[f"programs that use {loader}"] = loader
    else:
        yield Finding(
            "note", "libOpenCL.so.1", "C programs need it: apt install ocl-icd-libopencl1"
        )
    for subject, library in hosts.items():
        try:
            works = can_record(library)
        except LanescopeError as error:
            yield Finding("missing", "the shim", str(error))
            return
        if works:
            yield Finding("ok", subject, "can be recorded")
        else:
            advice = (
                "cannot be recorded: the loader finds no driver, or is too old; "
                "install ocl-icd 2.3 or later, or name a newer one in LD_LIBRARY_PATH"
            )
            yield Finding("missing", subject, advice)


def _cuda() -> Iterator[Finding]:
    """Only notes, since OpenCL needs none of this."""
    if (driver := cuda_driver(os.environ)) is None:
        yield Finding("note", "driver", NO_DRIVER)
        return
    yield Finding("ok", "driver", str(driver.resolve()))
    if has_extra():
        yield Finding("ok", "the extra `cuda`", "reads and replays kernels")
    else:
        yield Finding("note", "the extra `cuda`", NO_EXTRA)
    if (cupti := find_cupti(os.environ)) is None:
        yield Finding("note", "CUPTI", NO_CUPTI)
    elif problem := cuda_problem():
        yield Finding("note", "CUDA programs", problem)
    else:
        yield Finding("ok", "CUDA programs", f"can be recorded, through {cupti}")
    if nvcc := shutil.which("nvcc"):
        yield Finding("ok", "nvcc", f"builds programs for `lanescope nvcc` ({nvcc})")
    else:
        yield Finding("note", "nvcc", "`lanescope nvcc` needs it: put the toolkit's bin on PATH")


def _tools() -> Iterator[Finding]:
    if find_spec("clang"):
        yield Finding("ok", "libclang", "parses kernels")
    else:
        yield Finding("missing", "libclang", "parses kernels; pip install libclang-ng")
    yield _tool("cpp", "preprocesses kernels", "cpp", is_needed=True)
    if embedded_driver():
        yield _tool("ld", "links kernels for the embedded CPU device", "binutils", is_needed=True)
    yield _tool("gdb", "shows the host's variables, for `host`", "gdb", is_needed=False)
    yield _tool("addr2line", "names the frames of the host's stack", "binutils", is_needed=False)


def _compilers() -> Iterator[Finding]:
    """Only notes, since each serves `dump` and `resources` for some devices."""
    for tool in ALL_TOOLS:
        if programs := tool.programs():
            yield Finding("ok", tool.name, f"{tool.purpose} ({programs[0]})")
        else:
            yield Finding("note", tool.name, f"{tool.purpose}; {tool.advice}")
    if folder := find_libclc():
        yield Finding("ok", "libclc", f"{LIBCLC_PURPOSE} ({folder})")
    else:
        yield Finding("note", "libclc", f"{LIBCLC_PURPOSE}; {libclc_advice()}")


def _tool(name: str, purpose: str, package: str, is_needed: bool) -> Finding:
    if path := shutil.which(name):
        return Finding("ok", name, f"{purpose} ({path})")
    advice = f"{purpose}; install it, as with `apt install {package}`"
    return Finding("missing" if is_needed else "note", name, advice)
