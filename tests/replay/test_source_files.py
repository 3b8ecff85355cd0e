"""Source files as people save them give the lines and results of the clean file."""

import codecs
import shutil

import numpy as np
import pytest

from lanescope.replay import Worker

from .support import HOSTS, assert_replays, record

KERNEL = b"""// Scales each element.
#include "scale.h"
kernel void k(global int *data) {
    int i = get_global_id(0);
    data[i] = scaled(data[i]) + \\
        __LINE__;
}
"""
HEADER = b"""// The factor.
#define FACTOR \\
    3
int scaled(int x) {
    return FACTOR * x;
}
"""
VARIANTS = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "byte-order-mark": lambda text: codecs.BOM_UTF8 + text,
    "latin-1": lambda text: text.replace(b"// ", "// Größe, façon: ".encode("latin-1")),
    "utf-8": lambda text: text.replace(b"// ", "// Größe → ".encode()),
    "tabs": lambda text: text.replace(b"    ", b"\t"),
    "no-final-newline": lambda text: text.rstrip(),
}


def check(tmp_path, change, folder_name, include_option):
    folder = tmp_path / folder_name
    (folder / "include").mkdir(parents=True)
    (folder / "k.cl").write_bytes(change(KERNEL))
    (folder / "include" / "scale.h").write_bytes(change(HEADER))
    capture = record(tmp_path, HOSTS / "programs.py", "from_file", folder / "k.cl", include_option)
    shutil.rmtree(folder)

    after = capture.map(capture.launch(0).memory[0].after).view(np.int32)
    assert np.array_equal(after, 3 * np.arange(64) + 6)
    assert_replays(capture, ["identical"])
    with Worker() as worker:
        sites = worker.open(capture, 0).layout().symbols.sites
    assert {"k.cl:4", "k.cl:5", "scale.h:5"} <= {str(site.location) for site in sites}


@pytest.mark.parametrize("variant", VARIANTS)
def test_text(variant, tmp_path):
    check(tmp_path, VARIANTS[variant], "src", f"-I {tmp_path}/src/include")


def test_accents_and_a_relative_folder(tmp_path):
    check(tmp_path, VARIANTS["clean"], "données", "-Idonnées/include")


def test_spaces_and_a_quoted_folder(tmp_path):
    check(tmp_path, VARIANTS["clean"], "my kernels", f'-I "{tmp_path}/my kernels/include"')
