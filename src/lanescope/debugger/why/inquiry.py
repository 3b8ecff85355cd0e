"""What is kept between questions: other launches, searches for writers, and source text."""

from collections.abc import Callable
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from lanescope.debugger.launch import DebuggedLaunch
from lanescope.debugger.sources import Sources
from lanescope.errors import DebuggerError
from lanescope.trace.index import Indices
from lanescope.trace.probes import Find, Stretch

_KEPT_LAUNCHES = 16


class Inquiry:
    """With no way to open other launches, all that a launch begins with counts as the host's."""

    def __init__(
        self, open_launch: Callable[[int], DebuggedLaunch] | None = None, is_live: bool = False
    ) -> None:
        self.goes_back = open_launch is not None
        self.is_live = is_live
        self._open = open_launch
        self._launches: dict[tuple[Path, int], DebuggedLaunch] = {}
        self._sources: dict[Path, Sources] = {}
        self._writers: WeakKeyDictionary[DebuggedLaunch, dict[object, Indices]] = (
            WeakKeyDictionary()
        )

    def sibling(self, launch: DebuggedLaunch, index: int) -> DebuggedLaunch:
        """Another launch of the same capture."""
        assert self._open is not None
        key = launch.capture.path, index
        is_kept = key in self._launches
        self._launches[key] = self._launches.pop(key) if is_kept else self._open(index)
        if len(self._launches) > _KEPT_LAUNCHES:
            del self._launches[next(iter(self._launches))]
        return self._launches[key]

    def writers(self, launch: DebuggedLaunch, stretch: Stretch) -> Indices:
        """The numbers of the work-items that write to a stretch, which the device finds."""
        known, key = self._writers.setdefault(launch, {}), (stretch, tuple(launch.assignments))
        if key not in known:
            found = launch.runs.run(Find((), written=stretch))
            if found.spent or found.fault:
                raise DebuggerError(f"{launch} does not run to its end, so writes may be missing")
            known[key] = np.flatnonzero(found.hits)
        return known[key]

    def lines(self, launch: DebuggedLaunch, file: str) -> dict[int, str]:
        """None of them, if the capture lacks the file."""
        sources = self._sources.setdefault(launch.capture.path, Sources())
        if file not in sources.files_of(launch.capture, launch.recorded.program):
            return {}
        return sources.listing(file, launch.recorded.program)[1]
