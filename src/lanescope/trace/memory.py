"""What one work-item would find in memory at any position of its timeline.

It sees its own writes, and those that its group made before the last barrier. What it really
loaded overrules both. Bytes that another group changes are not known, since nothing orders groups.
"""

from math import prod

import numpy as np
from numpy.typing import NDArray

from lanescope.capture import Capture
from lanescope.capture.model import Launch
from lanescope.expressions import UNINITIALIZED, Data
from lanescope.symbols.types import Space
from lanescope.trace.cells import Cells, Initial, bytes_of, is_birth, last_of_each, overlapping
from lanescope.trace.events import Kind
from lanescope.trace.group import GroupTrace
from lanescope.trace.layout import Region
from lanescope.trace.shared import RACE, SharedHistory
from lanescope.trace.timeline import Timeline, before

OTHER_GROUP = "unknown: another work-group writes here, at some time"
_PROGRAM_STATE = "unknown: this work-item has not yet read or written it"
_NOT_DECLARED = "unknown: the work-group never comes to its declaration"
_PARTLY_ORDERED = "unknown: another work-item writes here, and only some wait for it"
_RECENT = 64


class GroupMemory:
    """The memory of a launch, as one group finds and leaves it."""

    def __init__(self, trace: GroupTrace, capture: Capture, launch: Launch) -> None:
        self.trace = trace
        self._capture = capture
        self._launch = launch
        self._mapped: dict[str, NDArray[np.uint8]] = {}

    def initial(self, region: Region) -> Initial:
        if region.memory is not None:
            return self._blob(self._launch.memory[region.memory].before)
        if region.space == Space.CONSTANT:
            return self.trace.first.initial.get(region.storage, _NOT_DECLARED)
        return UNINITIALIZED if region.space == Space.LOCAL else _PROGRAM_STATE

    def final(self, memory: int) -> NDArray[np.uint8]:
        output = self.trace.first.outputs[memory]
        return self._blob(output) if isinstance(output, str) else output

    def changed_by_others(self, region: Region, history: SharedHistory, cells: Cells) -> np.ndarray:
        """The bytes whose final values this group's writes do not explain."""
        if prod(self.trace.layout.geometry.groups) == 1 or region.space == Space.LOCAL:
            return np.zeros(cells.size, bool)
        if region.memory is None:
            return np.full(cells.size, region.space == Space.GLOBAL)
        own = cells.restarted(cells.start, cells.size)
        history.apply(own, region.backing, history.last_epoch)
        final = self.final(region.memory)[cells.start : cells.start + cells.size]
        is_foreign = (own.raw != final) & (own.gaps == 0)
        # Where the group's own writes conflict, any value that one of them left is explained.
        is_foreign[own.is_gap(np.arange(own.size), RACE)] = True
        _, where, values = history.bytes_before(cells, region.backing, history.last_epoch)
        is_foreign[where[(values == final[where]) & (own.gaps[where] != 0)]] = False
        is_foreign[history.unexplained(cells, region.backing)] = True
        return np.asarray(is_foreign)

    def _blob(self, blob: str) -> NDArray[np.uint8]:
        if blob not in self._mapped:
            self._mapped[blob] = self._capture.map(blob)
        return self._mapped[blob]


class LaneMemory:
    def __init__(self, group: GroupMemory, lane: int, timeline: Timeline) -> None:
        self._group = group
        self._lane = lane
        self._timeline = timeline
        self._history = group.trace.shared
        if group.trace.is_stranger(lane):
            self._history = "the work-group's trace needs several runs, and they differ"

    def private(self, variable: int, offset: int, size: int, position: int, since: int) -> Data:
        """Only events from index `since` count."""
        accesses = self._timeline.accesses(variable)
        low, high = np.searchsorted(accesses, [since, position])
        cells = Cells(offset, size)
        reach = _RECENT
        while True:  # Most values were written just now, and a history may be very long.
            events = self._timeline.events[accesses[max(low, high - reach) : high]]
            births = np.flatnonzero(is_birth(events, offset))
            events = events[births[-1] + 1 :] if len(births) else events
            events = events[(events["kind"] != Kind.LOAD) & overlapping(events, offset, size)]
            index, where, values = bytes_of(events, offset, size)
            last = last_of_each(where)
            if len(births) or len(last) == size or high - reach <= low:
                cells.set(where[last], values[last], events["kind"][index[last]])
                return cells.data()
            reach *= _RECENT

    def shared(self, region: Region, offset: int, size: int, position: int) -> Data:
        """`offset` is in the region's backing."""
        timeline, history, storage = self._timeline, self._history, region.backing
        epoch = timeline.epoch(position)
        cells = Cells(offset, size, self._group.initial(region))
        accesses = timeline.accesses(storage)
        accesses = accesses[: np.searchsorted(accesses, position)]
        events = timeline.events[accesses]
        is_seen = overlapping(events, offset, size) & (events["kind"] != Kind.COPY)
        accesses, events = accesses[is_seen], events[is_seen]
        index, where, values = bytes_of(events, offset, size)
        last = last_of_each(where)
        index, where, values = index[last], where[last], values[last]
        seen_in = np.searchsorted(timeline.barriers, accesses[index])
        holds = seen_in == epoch

        if region.space == Space.CONSTANT:
            return cells.data()
        if isinstance(history, str):
            cells.forget(np.arange(size), f"unknown: {history}")
        else:
            written, when = history.apply(cells, storage, epoch)
            is_foreign = self._group.changed_by_others(region, history, cells)
            cells.forget(is_foreign, OTHER_GROUP if region.memory is not None else _PROGRAM_STATE)
            # What it saw before a barrier still holds, unless the byte was written since.
            is_written = np.isin(where, written)
            later = np.zeros(len(where), bool)
            later[is_written] = (
                when[np.searchsorted(written, where[is_written])] >= seen_in[is_written]
            )
            holds |= ~later & ~is_foreign[where]
            sync = before(timeline.syncs, position)
            if sync is not None and timeline.epoch(sync) == epoch:
                contested = history.written_by_others(cells, storage, epoch, self._lane)
                cells.forget(contested, _PARTLY_ORDERED)
                holds &= ~np.isin(where, contested) | (accesses[index] > sync)
            # Loading garbage does not make it a value.
            is_garbage = cells.is_gap(where, UNINITIALIZED)
            if is_garbage.any():
                holds &= ~is_garbage | np.isin(
                    where, history.bytes_before(cells, storage, epoch + 1)[1]
                )
        cells.set(where[holds], values[holds], events["kind"][index[holds]])
        return cells.data()
