"""Oclgrind's .sim files. Each .out file is what oclgrind-kernel prints."""

import shutil
import subprocess
from pathlib import Path

import pytest

from lanescope.errors import LanescopeError
from lanescope.replay import open_target

from .support import ON_DEVICE, lanescope

FOLDER = Path(__file__).parent / "simulations"
each_file = pytest.mark.parametrize("file", sorted(FOLDER.glob("*.sim")), ids=lambda f: f.stem)


@each_file
@pytest.mark.parametrize("words", [[], ["--traced"]], ids=["plain", "traced"])
def test_the_dump_is_oclgrinds(file, words):
    done = lanescope("replay", *ON_DEVICE, *words, file)
    assert (done.returncode, done.stdout) == (0, file.with_suffix(".out").read_text()), done.stderr


@each_file
@pytest.mark.skipif(not shutil.which("oclgrind-kernel"), reason="Oclgrind is not installed")
def test_the_saved_output_is_oclgrinds(file):
    printed = subprocess.check_output(["oclgrind-kernel", file.name], cwd=FOLDER, text=True)
    assert printed == file.with_suffix(".out").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("k.cl k 1 1 1", "must start with a file, a kernel"),
        ("k.cl k 1 1 1 1 0 1", "bad.sim:1: expected a global or local size, not '0'"),
        ("gone.cl k 1 1 1 1 1 1", "names gone.cl"),
        ("k.cl kk 1 1 1 1 1 1", "k.cl has no kernel kk; did you mean k"),
        ("k.cl k 1 1 1 1 1 1 <size=4> 1", "k takes 2 arguments, and the file gives 1"),
        ("k.cl k 1 1 1 1 1 1 7", "expected a header"),
        ("k.cl s 1 1 1 1 1 1 <size=4 fill=0>", "needs a type such as int"),
        ("k.cl u 1 1 1 1 1 1 <size=4 fill=0>", "k.cl:4: unknown type name 'real'"),
        ("<size=4 fill=1", "bad.sim:2: the header does not end"),
        ("<fill=1>", "needs size=BYTES"),
        ("<size=4 dunp> 1", "did you mean dump"),
        ("<size=4 size=8> 1", "gives its size twice"),
        ("<size=4 fill=1 noinit>", "more than one of"),
        ("<size=4 ro wo> 1", "both ro and wo"),
        ("<size=6 fill=1>", "not a whole number of ints"),
        ("<size=8> 1", "needs 2 ints, and 1 follow"),
        ("<size=4 fill=1> 2", "already gives them"),
        ("<size=4> 1.5", "'1.5' is not a value of type int"),
        ("<size=1 uchar> 300", "300 does not fit in type uchar"),
        ("<size=8 range=0:1:5>", "does not give the 2 ints"),
        ("<size=8 range=0:1>", "START:STEP:END"),
        ("<null dump>", "null stands alone"),
    ],
)
def test_a_bad_file_gets_one_message(tmp_path, text, message):
    (tmp_path / "k.cl").write_text(
        "kernel void k(global int *a, int n) {}\n"
        "struct S { int x; };\n"
        "kernel void s(global struct S *a) {}\n"
        + "kernel void u(global real *a) {}\n"
        * ("k.cl u" in text)
    )
    whole = f"k.cl k 1 1 1 1 1 1\n{text}\n<size=4> 1" if text.startswith("<") else text
    (tmp_path / "bad.sim").write_text(whole)
    with pytest.raises(LanescopeError) as caught, open_target(tmp_path / "bad.sim"):
        pass
    assert message in str(caught.value)
