"""Help and usage errors are quick, because they load no engine."""

import subprocess
import sys

import pytest

_HEAVY = {"numpy", "msgspec", "pyopencl", "clang.cindex", "rich"}


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("--help", 0),
        *((f"{name} --help", 0) for name in ("dap", "demo", "dump", "env", "resources")),
        *((name, 2) for name in ("debug", "diff", "log", "ui")),
    ],
)
def test_nothing_heavy_is_imported(words, status):
    command = [sys.executable, "-X", "importtime", "-m", "lanescope", *words.split()]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, imported & _HEAVY) == (status, set())
    assert "argparse" in imported
