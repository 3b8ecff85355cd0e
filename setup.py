"""Builds the C libraries. They are loaded into other programs, and are no Python extensions."""

from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class BuildPlainLibraries(build_ext):
    def get_ext_filename(self, fullname: str) -> str:
        return f"{Path(*fullname.split('.'))}.so"


def library(package: str, name: str) -> Extension:
    folder = Path("src/lanescope", package, "native")
    return Extension(
        f"lanescope.{package}.{name}",
        sources=sorted(map(str, folder.glob("*.c"))),
        depends=sorted(map(str, [*folder.glob("*.h"), *folder.glob("*.def")])),
        define_macros=[("_GNU_SOURCE", None)],
        libraries=["dl"],
        extra_compile_args=["-std=gnu11", "-Wall", "-Wextra", "-fvisibility=hidden", "-pthread"],
        # Loaders unload a library that offers no platform, while its code may still be in use.
        extra_link_args=["-pthread", "-Wl,-z,nodelete"],
    )


setup(
    ext_modules=[
        library("drivers", "liblanescope_embedded"),
        library("record", "liblanescope_opencl"),
    ],
    cmdclass={"build_ext": BuildPlainLibraries},
)
