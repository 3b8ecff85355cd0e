"""End a recorded program with all that it started.

A janitor runs this file by itself, so it imports only the standard library.
"""

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

CHANNEL = "LANESCOPE_CHANNEL"

_DEATH_PATIENCE_SECONDS = 10


def kill_descendants(channel: str, root: int | None = None) -> None:
    """Those that were orphaned are known by the channel's name in their environment."""
    mark = f"{CHANNEL}={channel}".encode()
    doomed = {root} if root else set()
    count = -1
    while count != len(doomed):
        count = len(doomed)
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError, ValueError):
                _, parent = _status(int(folder.name))
                if parent in doomed or mark in (folder / "environ").read_bytes().split(b"\0"):
                    doomed.add(int(folder.name))
        # Stopped, they can start no others while the search goes on.
        _signal_all(doomed, signal.SIGSTOP)
    _signal_all(doomed, signal.SIGKILL)
    # One that is stuck in a driver may take any time to die.
    deadline = time.monotonic() + _DEATH_PATIENCE_SECONDS
    while any(map(is_alive, doomed)) and time.monotonic() < deadline:
        time.sleep(0.002)


def _status(pid: int) -> tuple[bytes, int]:
    """The process's state and its parent."""
    state, parent, *_ = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    return state, int(parent)


def is_alive(pid: int) -> bool:
    try:
        return _status(pid)[0] not in (b"Z", b"X")
    except (OSError, ValueError):
        return False


def _signal_all(pids: set[int], number: signal.Signals) -> None:
    for pid in pids:
        with suppress(OSError):
            os.kill(pid, number)


if __name__ == "__main__":
    kill_descendants(sys.argv[1])
