"""What can be known of a recorded CUDA launch with no GPU: its symbols, shape and memory."""

from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

from lanescope.capture import Capture
from lanescope.capture.model import BlobId, Launch
from lanescope.cuda.pinning import SourceVariable, source_variables
from lanescope.cuda.regions import regions_of
from lanescope.cuda.rewrite import Template
from lanescope.cuda.rewrite.describe import DROPPED
from lanescope.trace.geometry import Geometry, triple
from lanescope.trace.layout import Layout

_DROPPED = "<dropped by nvcc; build with `lanescope nvcc` to keep it>"
_LIBRARY_FOLDERS = ("/targets/", "/usr/include/", "/usr/lib/", "/site-packages/")


class LaunchedKernel:
    def __init__(self, capture: Capture, launch: Launch) -> None:
        ptx, symbol = tuple(capture.program(launch.program).ptx), launch.symbol or launch.kernel
        self.template = _template(capture.path, launch.program, ptx, symbol, launch.dynamic_shared)
        sizes = triple(launch.global_size, 1), triple(launch.local_size or (), 1)
        self.geometry = Geometry(len(launch.global_size), *sizes, (0, 0, 0))
        self.regions = regions_of(self.template, launch)

    def layout(self, device: str) -> Layout:
        symbols = self.template.symbols
        dropped = {each.id: _DROPPED for each in symbols.variables if each.type == DROPPED}
        return Layout(
            symbols, self.geometry, [each.region for each in self.regions], device, dropped
        )


@lru_cache(maxsize=8)
def _template(
    folder: Path, program: int, ptx: tuple[BlobId, ...], kernel: str, dynamic_shared: int
) -> Template:
    capture = Capture(folder)
    files = {
        name: blob for unit in capture.program(program).units for name, blob in unit.files.items()
    }

    @cache
    def declared_in(file: str) -> list[SourceVariable]:
        is_users = file in files and not any(part in file for part in _LIBRARY_FOLDERS)
        return list(source_variables(capture.read(files[file]), file)) if is_users else []

    def in_source(file: str, line: int) -> Iterator[tuple[str, int, range]]:
        for each in declared_in(file):
            if each.function_line == line:
                yield each.name, each.line, range(each.scope_first_line, each.scope_last_line + 1)

    texts = [capture.read(blob).decode("latin-1") for blob in ptx]
    return Template(texts, kernel, dynamic_shared, in_source)
