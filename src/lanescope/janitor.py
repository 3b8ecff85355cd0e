"""Tidy up after a lanescope that was killed, and so could not do it itself.

A janitor is a shell that waits on a pipe. The pipe closes however this process ends.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Self

_WAIT = "read _ || "
_REMOVE = 'command -p rm -rf -- "$@"'


class Janitor:
    """Runs a shell's `script`, with `words` as its arguments, unless it is dismissed first."""

    def __init__(self, script: str, words: Sequence[str | Path]) -> None:
        # In a session of its own, no signal to lanescope's group or terminal reaches it.
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _WAIT + script, "lanescope-janitor", *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )

    @classmethod
    def removing(cls, path: Path) -> Self:
        return cls(_REMOVE, [path.absolute()])

    def fileno(self) -> int:
        """The janitor also waits for each process that inherits this."""
        assert self._process.stdin is not None
        return self._process.stdin.fileno()

    def dismiss(self) -> None:
        with self._process:
            self._process.kill()


class ScratchFolder:
    """A temporary folder that does not outlast this process."""

    def __init__(self, prefix: str = "lanescope-") -> None:
        # The name is chosen first, so that there is no moment with a folder and no janitor.
        self.path = Path(tempfile.gettempdir(), prefix + os.urandom(8).hex()).absolute()
        self.janitor = Janitor.removing(self.path)
        try:
            self.path.mkdir(mode=0o700)
        except BaseException:
            self.janitor.dismiss()
            raise

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        self.janitor.dismiss()
