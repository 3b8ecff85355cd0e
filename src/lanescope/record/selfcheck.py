"""Find out whether the shims get into a program."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lanescope.janitor import ScratchFolder
from lanescope.record.events import CallCaught, Exited
from lanescope.record.recording import Recording

_PYOPENCL_HOST = "import pyopencl; pyopencl.get_platforms()[0].get_devices()"
_C_HOST = """
import ctypes, sys
loader, platform, count = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p(), ctypes.c_uint()
if loader.clGetPlatformIDs(1, ctypes.byref(platform), None) == 0:
    loader.clGetDeviceIDs(platform, ctypes.c_uint64(0xFFFFFFFF), 0, None, ctypes.byref(count))
"""
_CUDA_HOST = """
import ctypes, sys
driver = ctypes.CDLL("libcuda.so.1")
sys.exit(min(driver.cuInit(0), 255) or driver.cuDeviceGet(ctypes.byref(ctypes.c_int()), 0))
"""


def can_record(loader: Path | None) -> bool:
    """With no loader, for PyOpenCL."""
    script = [_PYOPENCL_HOST] if loader is None else [_C_HOST, str(loader)]
    with _recording(script) as run:
        run.catch_calls(["clGetDeviceIDs"])
        return isinstance(run.wait(), CallCaught)


def cuda_problem() -> str | None:
    """Why a CUDA program cannot be recorded here, if so."""
    with _recording([_CUDA_HOST]) as run:
        run.catch_calls(["cuDeviceGet"])
        if not isinstance(event := run.wait(), Exited):
            return None
        if event.status:
            return "the driver does not start, or finds no GPU; see what `nvidia-smi` says"
        return next(iter(run.summary.problems), "the driver did not load lanescope's shim")


@contextmanager
def _recording(script: list[str]) -> Iterator[Recording]:
    command = [sys.executable, "-P", "-c", *script]
    with (
        ScratchFolder() as folder,
        Recording(command, folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run,
    ):
        yield run
