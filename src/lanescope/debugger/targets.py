"""Where launches come from: a capture on disk, or a program that runs as the debugger waits."""

import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from lanescope.capture import Capture, Selection
from lanescope.errors import DebuggerError
from lanescope.record import DEFAULT_BUDGET, Event, Exited, LaunchHeld, Recording
from lanescope.replay import open_target

PathName = str | os.PathLike[str]
Wanted = Callable[[int, str, int], bool]
"""Whether a launch matters, from its index, its kernel and its program's index."""


class CaptureTarget:
    recording = None

    def __init__(self, path: PathName, selection: Selection) -> None:
        self._resources = ExitStack()
        self.capture: Capture = self._resources.enter_context(open_target(path))
        self._selection = selection
        self._waiting: list[int] = []
        self._wanted: Wanted = lambda *_: True

    @property
    def launch_count(self) -> int:
        return len(self.capture.indices())

    def kernels(self) -> dict[tuple[int, str], int]:
        """The first selected launch of each kernel of each program."""
        firsts: dict[tuple[int, str], int] = {}
        for launch in map(self.capture.launch, self.capture.indices()):
            if self._selection.matches(launch.index, launch.kernel):
                firsts.setdefault((launch.program, launch.kernel), launch.index)
        return firsts

    def restart(self, wanted: Wanted) -> None:
        self._waiting, self._wanted = self.capture.indices()[::-1], wanted

    def advance(self, calls: list[str]) -> Event:
        while self._waiting:
            launch = self.capture.launch(self._waiting.pop())
            is_selected = self._selection.matches(launch.index, launch.kernel)
            if is_selected and self._wanted(launch.index, launch.kernel, launch.program):
                return LaunchHeld(launch.index)
        return Exited(0, None)

    def close(self) -> None:
        self._resources.close()


@dataclass
class ProgramTarget:
    command: Sequence[PathName]
    selection: Selection
    source_dirs: Iterable[PathName]
    cwd: PathName | None
    env: Mapping[str, str] | None
    interactive: bool

    def __post_init__(self) -> None:
        self.source_dirs = list(self.source_dirs)
        self._resources = ExitStack()
        self.restart(lambda *_: True)  # This finds a missing program now, and starts nothing.

    @property
    def capture(self) -> Capture:
        return self.recording.capture

    @property
    def launch_count(self) -> int:
        return self.recording.launch_count

    def kernels(self) -> dict[tuple[int, str], int]:
        return {}

    def restart(self, wanted: Wanted) -> None:
        self.close()
        folder = self._resources.enter_context(tempfile.TemporaryDirectory(prefix="lanescope-"))
        recording = Recording(
            self.command,
            Path(folder, "capture"),
            selection=self.selection,
            source_dirs=self.source_dirs,
            cwd=self.cwd,
            env=self.env,
            hold=True,
            wanted=wanted,
            interactive=self.interactive,
            budget=DEFAULT_BUDGET,
        )
        self.recording: Recording = self._resources.enter_context(recording)

    def advance(self, calls: list[str]) -> Event:
        self.recording.catch_calls(calls)
        return self.recording.wait()

    def close(self) -> None:
        self._resources.close()


Target = CaptureTarget | ProgramTarget


def live_recording(target: Target) -> Recording:
    if target.recording is None:
        raise DebuggerError(
            "a capture has no running program; for this, use `lanescope debug -- PROGRAM`"
        )
    return target.recording
