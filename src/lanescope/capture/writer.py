"""Write a capture so that a kill at any moment leaves it readable.

Each file appears whole, by a rename. Callers add blobs before the records that name them.
"""

import os
import shutil
import threading
from pathlib import Path

from lanescope.capture import layout
from lanescope.capture.model import FORMAT_VERSION, BlobId, Launch, Program
from lanescope.capture.sizes import format_size
from lanescope.errors import CaptureError

_DISK_BLOCK = 4096


class CaptureWriter:
    """Makes a capture in a new or empty folder. With `replace`, an earlier capture gives way.

    A write that would take the capture past `budget` bytes is refused with a `CaptureError`.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, replace: bool = False, budget: int | None = None
    ) -> None:
        self.path = Path(path).absolute()
        self.size = 0
        """Bytes of disk that the capture takes."""
        self._lock = threading.Lock()
        self._blobs: set[BlobId] = set()
        self._budget: int | None = None
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._make_room(replace)
            for folder in (layout.BLOBS, layout.PROGRAMS, layout.LAUNCHES):
                (self.path / folder).mkdir()
            header = layout.Header(layout.FORMAT_NAME, FORMAT_VERSION)
            self._write(layout.HEADER, layout.encode(header))
        except OSError as error:
            raise CaptureError(f"cannot make a capture in {path}: {error.strerror}") from None
        self._budget = budget

    def add_blob(self, data: layout.Bytes) -> BlobId:
        blob = layout.blob_id(data)
        if blob not in self._blobs:
            self._write(f"{layout.BLOBS}/{blob}", data)
            self._blobs.add(blob)
        return blob

    def add_program(self, program: Program) -> None:
        self._write(f"{layout.PROGRAMS}/{program.index}.json", layout.encode(program))

    def add_launch(self, launch: Launch) -> None:
        """Add a launch, or replace the one of the same index."""
        self._write(f"{layout.LAUNCHES}/{launch.index}.json", layout.encode(launch))

    def log_call(self, line: str) -> None:
        data = line.encode(errors="replace")
        with self._lock:
            self._check_budget(len(data))
            with (self.path / layout.CALL_LOG).open("ab") as file:
                self.size += file.write(data)

    def _check_budget(self, size: int) -> None:
        if self._budget is not None and self.size + size > self._budget:
            raise CaptureError(f"the disk budget of {format_size(self._budget)} was reached")

    def _make_room(self, replace: bool) -> None:
        if not any(self.path.iterdir()):
            return
        if not self._holds_capture():
            raise CaptureError(f"{self.path} is not empty: name a new folder for the capture")
        if not replace:
            raise CaptureError(
                f"{self.path} already holds a capture: name a new folder, or pass --force"
            )
        for folder in (layout.LAUNCHES, layout.PROGRAMS, layout.BLOBS):
            if (self.path / folder).exists():
                shutil.rmtree(self.path / folder)
        (self.path / layout.CALL_LOG).unlink(missing_ok=True)

    def _holds_capture(self) -> bool:
        try:
            header = layout.decode((self.path / layout.HEADER).read_bytes(), layout.Header)
        except (OSError, ValueError):
            return False
        return header.format == layout.FORMAT_NAME

    def _write(self, name: str, data: layout.Bytes) -> None:
        target, draft = self.path / name, self.path / ".partial"
        with self._lock:
            is_new = not target.exists()
            size = -(-memoryview(data).nbytes // _DISK_BLOCK) * _DISK_BLOCK if is_new else 0
            self._check_budget(size)
            draft.unlink(missing_ok=True)
            try:
                with draft.open("xb") as file:
                    file.write(data)
                draft.replace(target)
            except BaseException:
                draft.unlink(missing_ok=True)
                raise
            self.size += size
