"""Builds the C libraries. They are loaded into other programs, and are no Python extensions."""

from collections.abc import Sequence
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class BuildPlainLibraries(build_ext):
    def get_ext_filename(self, fullname: str) -> str:
        return f"{Path(*fullname.split('.'))}.so"


def library(package: str, name: str, part: str = "", flags: Sequence[str] = ()) -> Extension:
    """`part` is a folder of sources, which also need those that every shim has."""
    folder = Path("src/lanescope", package, "native")
    common = [folder / f"{name}.c" for name in ("block", "channel", "process", "stack") if part]
    return Extension(
        f"lanescope.{package}.{name}",
        sources=sorted(map(str, [*common, *(folder / part).glob("*.c")])),
        depends=sorted(map(str, [*folder.rglob("*.h"), *folder.glob("*.def")])),
        define_macros=[("_GNU_SOURCE", None)],
        libraries=["dl"],
        extra_compile_args=[
            "-std=gnu11",
            "-Wall",
            "-Wextra",
            "-fvisibility=hidden",
            "-pthread",
            *flags,
        ],
        # Loaders unload a library that offers no platform, while its code may still be in use.
        extra_link_args=["-pthread", "-Wl,-z,nodelete", "-Wl,-Bsymbolic-functions"],
    )


setup(
    ext_modules=[
        library("drivers", "liblanescope_embedded"),
        library("record", "liblanescope_opencl"),
        library("record", "liblanescope_cuda", "cuda"),
        library("record", "liblanescope_nvrtc", "nvrtc", ["-O2", "-foptimize-sibling-calls"]),
    ],
    cmdclass={"build_ext": BuildPlainLibraries},
)
