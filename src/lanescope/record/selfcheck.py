"""Find out whether the shim gets into a program that uses a given loader."""

import subprocess
import sys
import tempfile
from pathlib import Path

from lanescope.record.events import CallCaught
from lanescope.record.recording import Recording

_PYOPENCL_HOST = "import pyopencl; pyopencl.get_platforms()[0].get_devices()"
_C_HOST = """
import ctypes, sys
loader, platform, count = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p(), ctypes.c_uint()
if loader.clGetPlatformIDs(1, ctypes.byref(platform), None) == 0:
    loader.clGetDeviceIDs(platform, ctypes.c_uint64(0xFFFFFFFF), 0, None, ctypes.byref(count))
"""


def can_record(loader: Path | None) -> bool:
    """With no loader, for PyOpenCL."""
    script = [_PYOPENCL_HOST] if loader is None else [_C_HOST, str(loader)]
    command = [sys.executable, "-P", "-c", *script]
    with (
        tempfile.TemporaryDirectory(prefix="lanescope-") as folder,
        Recording(command, folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run,
    ):
        run.catch_calls(["clGetDeviceIDs"])
        return isinstance(run.wait(), CallCaught)
