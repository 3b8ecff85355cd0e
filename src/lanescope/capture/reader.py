"""Open a capture. It may have come by mail, so nothing in it is trusted until it is checked."""

from __future__ import annotations

import mmap
import os
import re
import stat
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from lanescope.capture import layout
from lanescope.capture.model import FORMAT_VERSION, BlobId, Launch, Program
from lanescope.capture.validation import launch_fault, program_fault
from lanescope.errors import CaptureError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_BLOB_ID = re.compile(r"[0-9a-f]{32}")
_RECORD_NAME = re.compile(r"(0|[1-9][0-9]*)\.json")


class Capture:
    """A capture on disk. Each call reads afresh, because a running program adds to it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self._verified: set[BlobId] = set()
        if not (self.path / layout.HEADER).exists():
            raise CaptureError(_why_not_a_capture(Path(path)))
        header = self._record(layout.HEADER, layout.Header)
        if header.format != layout.FORMAT_NAME or header.version < 1:
            raise CaptureError(f"{path} is not a lanescope capture")
        if header.version > FORMAT_VERSION:
            raise CaptureError(
                f"{path} has format version {header.version}, and this release reads up to "
                f"{FORMAT_VERSION}: upgrade lanescope"
            )
        for folder in (layout.BLOBS, layout.PROGRAMS, layout.LAUNCHES):
            if (self.path / folder).is_symlink():
                raise self._damaged(f"{folder} is a link, which could lead outside the capture")

    def indices(self) -> list[int]:
        """Of the recorded launches, in order."""
        # Archivers drop empty folders, so a missing one just holds nothing.
        names = (file.name for file in (self.path / layout.LAUNCHES).glob("*.json"))
        return sorted(int(match[1]) for name in names if (match := _RECORD_NAME.fullmatch(name)))

    def launch(self, index: int) -> Launch:
        name = f"{layout.LAUNCHES}/{index}.json"
        if not os.path.lexists(self.path / name):
            raise CaptureError(f"{self.path} holds no launch {index}")
        launch = self._record(name, Launch)
        if fault := launch_fault(launch, index):
            raise self._damaged(f"launch {index} {fault}")
        for memory in launch.memory:
            for blob in (memory.before, memory.after):
                if blob is not None and self._size(_blob_name(blob, self.path)) != memory.size:
                    raise self._damaged(f"a buffer of launch {index} has the wrong size")
        return launch

    def program(self, index: int) -> Program:
        program = self._record(f"{layout.PROGRAMS}/{index}.json", Program)
        if fault := program_fault(program, index):
            raise self._damaged(f"program {index} {fault}")
        return program

    def read(self, blob: BlobId) -> bytes:
        with self._open(_blob_name(blob, self.path)) as file:
            data = file.read()
        self._verify(blob, data)
        return data

    def map(self, blob: BlobId) -> NDArray[np.uint8]:
        """The blob as a read-only array, with no copy."""
        import numpy as np  # Recording and listing start faster without it.

        with self._open(_blob_name(blob, self.path)) as file:
            is_empty = os.fstat(file.fileno()).st_size == 0
            data = b"" if is_empty else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if blob not in self._verified:
            self._verify(blob, data)
        return np.frombuffer(data, np.uint8)

    def _verify(self, blob: BlobId, data: layout.Bytes) -> None:
        if layout.blob_id(data) != blob:
            raise self._damaged(f"{layout.BLOBS}/{blob} is truncated or altered")
        self._verified.add(blob)

    def _record(self, name: str, kind: type[layout.Record]) -> layout.Record:
        with self._open(name) as file:
            try:
                return layout.decode(file.read(), kind)
            except (ValueError, RecursionError) as error:
                raise self._damaged(f"{name}: {error}") from None

    def _open(self, name: str) -> BinaryIO:
        self._size(name)
        try:
            return (self.path / name).open("rb")
        except OSError as error:
            raise CaptureError(f"cannot read {self.path / name}: {error.strerror}") from None

    def _size(self, name: str) -> int:
        try:
            status = (self.path / name).lstat()
        except OSError as error:
            raise self._damaged(f"{name}: {error.strerror}") from None
        if not stat.S_ISREG(status.st_mode):
            raise self._damaged(f"{name} is not a plain file")
        return status.st_size

    def _damaged(self, detail: str) -> CaptureError:
        return CaptureError(f"the capture {self.path} is damaged: {detail}")


def _blob_name(blob: BlobId, capture: Path) -> str:
    if not _BLOB_ID.fullmatch(blob):
        raise CaptureError(f"the capture {capture} is damaged: {blob!r} is not the name of a blob")
    return f"{layout.BLOBS}/{blob}"


def _why_not_a_capture(path: Path) -> str:
    if not path.exists():
        return f"there is no capture at {path}"
    if rank := min(path.glob(f"rank-*/{layout.HEADER}"), default=None):
        return f"{path} holds a capture for each MPI rank: name one, such as {rank.parent}"
    return f"{path} is not a capture: make one with `lanescope record -o FOLDER -- PROGRAM`"
