"""Copies of the capture of format version 1, to be damaged."""

import json
import shutil

from lanescope.capture.layout import blob_id
from tests.formats.test_version1 import OPENCL


class Copy:
    def __init__(self, folder):
        self.path = shutil.copytree(OPENCL, folder / "capture")

    def record(self, name):
        return json.loads((self.path / name).read_text())

    def change(self, name, place, value):
        """`place` is such as `memory.0.size`."""
        holder = record = self.record(name)
        *way, last = (int(key) if key.isdigit() else key for key in place.split("."))
        for key in way:
            holder = holder[key]
        holder[last] = value
        (self.path / name).write_text(json.dumps(record))

    def unit(self, **fields):
        for name, value in fields.items():
            self.change("programs/0.json", f"units.0.{name}", value)

    def blob(self, text):
        (self.path / "blobs" / blob_id(text.encode())).write_text(text)
        return blob_id(text.encode())

    @property
    def source(self):
        return f"blobs/{self.record('programs/0.json')['units'][0]['text']}"

    @property
    def buffer(self):
        return f"blobs/{self.record('launches/0.json')['memory'][0]['before']}"

    def before_source(self, lines):
        self.unit(text=self.blob(f"{lines}\n{(self.path / self.source).read_text()}"), spans=[])
