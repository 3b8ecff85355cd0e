"""Help and errors on the command line. The first are quick, because they load no engine."""

import subprocess
import sys

import pytest

from tests.interface.listing import SIMULATION

_HEAVY = {"numpy", "msgspec", "pyopencl", "clang.cindex", "rich"}


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("--help", 0),
        *((f"{name} --help", 0) for name in ("dap", "demo", "dump", "env", "resources")),
        *((name, 2) for name in ("debug", "diff", "log", "replay", "ui")),
    ],
)
def test_nothing_heavy_is_imported(words, status):
    command = [sys.executable, "-X", "importtime", "-m", "lanescope", *words.split()]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, imported & _HEAVY) == (status, set())
    assert "argparse" in imported


def test_with_no_command_it_lists_them(run_lanescope):
    done = run_lanescope()
    assert done.returncode == 2 and "the terminal debugger" in done.stderr


def test_a_missing_file_is_named_first(run_lanescope, tmp_path):
    done = run_lanescope("log", SIMULATION, "-o", path := tmp_path / "no" / "text")
    assert (done.returncode, done.stderr) == (2, f"lanescope: {path}: No such file or directory\n")
