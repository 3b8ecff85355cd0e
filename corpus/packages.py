"""Get the programs. What is not installed system-wide goes into the work folder."""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

# The whole of piglit takes 2 GB.
_PIGLIT_PARTS = (
    "*/piglit/bin/cl-program-tester",
    "*/piglit/lib/libpiglitutil.so*",
    "*/piglit/lib/libpiglitutil_cl.so*",
    "*/piglit/tests/cl/program/execute/*",
)


class Unavailable(Exception):
    """A program cannot be had here. The message says what would help."""


def check_call(command: Sequence[str | Path], cwd: Path | None = None) -> None:
    try:
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    except FileNotFoundError:
        raise Unavailable(f"{command[0]} is not installed") from None
    if done.returncode:
        words = " ".join(map(str, command))
        raise Unavailable(f"`{words}` failed:\n{done.stderr.strip()[-1000:]}")


def debian(sign: str, *packages: str) -> None:
    """Install packages, unless the command or file `sign` shows that they are there."""
    if shutil.which(sign) or Path(sign).is_file():
        return
    if os.geteuid() != 0:
        raise Unavailable(f"run `sudo apt-get install {' '.join(packages)}`")
    check_call(["apt-get", "install", "--yes", "--no-install-recommends", *packages])


def python_with(work: Path, name: str, *requirements: str) -> Path:
    """An interpreter of its own for each program, since they disagree about NumPy's version."""
    folder = work / f"venv-{name}"
    stamp, python = folder / "requirements.txt", folder / "bin" / "python"
    wanted = "\n".join(requirements)
    if not stamp.is_file() or stamp.read_text() != wanted:
        check_call([sys.executable, "-m", "venv", "--clear", folder])
        check_call([python, "-m", "pip", "install", "--quiet", *requirements])
        stamp.write_text(wanted)
    return python


def piglit(work: Path) -> Path:
    """The folder that holds piglit's bin, lib and tests."""
    folder = work / "piglit"
    if not folder.is_dir():
        with tempfile.TemporaryDirectory(dir=work) as scratch:
            check_call(["apt-get", "download", "piglit"], cwd=Path(scratch))
            _unpack(next(Path(scratch).glob("*.deb")), Path(scratch, "files"))
            next(Path(scratch).glob("files/usr/lib/*/piglit")).rename(folder)
    return folder


def _unpack(package: Path, folder: Path) -> None:
    with (
        subprocess.Popen(["dpkg-deb", "--fsys-tarfile", package], stdout=subprocess.PIPE) as dpkg,
        tarfile.open(fileobj=dpkg.stdout, mode="r|") as archive,
    ):
        for member in archive:
            if any(fnmatch(member.name, pattern) for pattern in _PIGLIT_PARTS):
                archive.extract(member, folder, filter="data")
