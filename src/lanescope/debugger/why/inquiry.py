"""What is kept between questions: other launches, searches for writers, and source text."""

from collections.abc import Callable
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from lanescope.debugger.launch import DebuggedLaunch
from lanescope.debugger.sources import Sources
from lanescope.errors import DebuggerError
from lanescope.trace.geometry import Geometry, Triple, triple
from lanescope.trace.probes import Find, Stretch

_KEPT_LAUNCHES = 16
_MOST_GROUPS = 8


class Writers:
    """The work-groups in which some work-item writes to a place. Every work-item may."""

    def __init__(self, hits: NDArray[np.unsignedinteger], geometry: Geometry) -> None:
        by_item = by_group = hits.reshape(geometry.global_size[::-1])
        for axis, size in reversed(list(enumerate(geometry.local_size[::-1]))):
            starts = np.arange(0, by_group.shape[axis], size)
            by_group = np.bitwise_or.reduceat(by_group, starts, axis)
        self._by_group = by_group != 0
        self._firsts: dict[Triple, Triple] = {}
        """The lowest writer of each of the first groups."""
        for number in np.flatnonzero(self._by_group)[: _MOST_GROUPS + 1]:
            group = triple(np.unravel_index(number, by_group.shape)[::-1], 0)
            spans = zip(group[::-1], geometry.local_size[::-1], strict=True)
            lanes = by_item[tuple(slice(at * size, (at + 1) * size) for at, size in spans)]
            self._firsts[group] = geometry.item_in(group, int(np.argmax(lanes != 0)))

    def besides(self, group: Triple | None) -> tuple[list[Triple], int]:
        """A writer in each of the first few other groups, and how many more groups there are."""
        items = [item for each, item in self._firsts.items() if each != group][:_MOST_GROUPS]
        is_one = group is not None and bool(self._by_group[group[::-1]])
        return items, int(np.count_nonzero(self._by_group)) - is_one - len(items)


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
        self._writers: WeakKeyDictionary[DebuggedLaunch, dict[object, Writers]] = (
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

    def writers(self, launch: DebuggedLaunch, stretch: Stretch) -> Writers:
        """Those that write to a stretch, which the device finds."""
        known, key = self._writers.setdefault(launch, {}), (stretch, tuple(launch.assignments))
        if key not in known:
            found = launch.runs.run(Find((), written=stretch))
            if found.spent or found.fault:
                raise DebuggerError(f"{launch} does not run to its end, so writes may be missing")
            known[key] = Writers(found.hits, launch.layout.geometry)
        return known[key]

    def lines(self, launch: DebuggedLaunch, file: str) -> dict[int, str]:
        """None of them, if the capture lacks the file."""
        sources = self._sources.setdefault(launch.capture.path, Sources())
        if file not in sources.files_of(launch.capture, launch.recorded.program):
            return {}
        return sources.listing(file, launch.recorded.program)[1]
