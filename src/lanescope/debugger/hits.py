"""Which work-items of a launch hit the breakpoints, and when.

The device answers the first for all work-items at once. A stop is shown only where the
work-item's own trace bears it out, since the two are separate runs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lanescope.debugger.breakpoints import Placement
from lanescope.debugger.launch import DebuggedLaunch, WorkItem
from lanescope.debugger.results import Breakpoint
from lanescope.debugger.state import Moment
from lanescope.errors import DebuggerError
from lanescope.expressions import UNINITIALIZED, evaluate, is_exact
from lanescope.trace.cells import Indices
from lanescope.trace.geometry import Triple
from lanescope.trace.probes import MAX_BREAKPOINTS, Condition, Find, Found

# Beyond this, one more run on the device is quicker than evaluating each visit on the host.
_VISITS_FOR_THE_HOST = 256


@dataclass(frozen=True)
class Hit:
    position: int
    breakpoint: Breakpoint


class HitSearch:
    def __init__(self, launch: DebuggedLaunch, placements: list[Placement]) -> None:
        self.launch = launch
        self.placements = placements
        self._bits = list(dict.fromkeys(placement.breakpoint for placement in placements))
        if len(self._bits) > MAX_BREAKPOINTS:
            raise DebuggerError(f"one kernel can have at most {MAX_BREAKPOINTS} breakpoints")
        self._conditions = tuple(
            Condition(each.site.id, self._bits.index(each.breakpoint), each.condition)
            for each in placements
        )
        self._witnessed: dict[Triple, np.ndarray] = {}

    @cached_property
    def found(self) -> Found:
        return self.launch.runs.run(Find(self._conditions))

    def items(self, after: Triple | None, reverse: bool) -> Iterator[Triple]:
        """Those that the device says hit, nearest first."""
        if not self.placements:
            return
        geometry, numbers = self.launch.layout.geometry, self._numbers
        if after is not None:
            number = geometry.number_of(after)
            numbers = numbers[numbers < number][::-1] if reverse else numbers[numbers > number]
        yield from (geometry.item_numbered(int(number)) for number in numbers)

    def count(self, breakpoint: Breakpoint) -> int:
        hits = self.found.hits[self._numbers]
        return int(np.count_nonzero(hits >> self._bits.index(breakpoint) & 1))

    def nearest(self, item: WorkItem, start: int, end: int) -> Hit | None:
        """The first hit on the way from one position, which does not count, to another."""
        reverse, hits = end < start, []
        for number, placement in enumerate(self.placements):
            visits = item.timeline.visits(placement.site)
            is_on_the_way = (
                (visits >= end) & (visits < start)
                if reverse
                else (visits <= end) & (visits > start)
            )
            candidates = np.flatnonzero(is_on_the_way)[:: -1 if reverse else 1]
            for visit in self._holding(item, number, visits, candidates):
                hits.append(Hit(int(visits[visit]), placement.breakpoint))
                end = hits[-1].position
                break
        return min(hits, key=lambda hit: abs(hit.position - start), default=None)

    @cached_property
    def _numbers(self) -> Indices:
        return np.flatnonzero(self.found.hits)

    def _holding(
        self, item: WorkItem, number: int, visits: Indices, candidates: Indices
    ) -> Iterator[int]:
        condition = self.placements[number].condition
        if condition is None:
            yield from candidates
            return
        exact = is_exact(condition)
        if len(candidates) > _VISITS_FOR_THE_HOST or (len(candidates) and not exact):
            candidates = candidates[np.isin(candidates, self._on_device(item, number))]
        for visit in candidates:
            value = evaluate(condition, Moment(item, int(visits[visit])))
            if value.is_known:
                # The host may round otherwise; then the device is right, if it ran as traced.
                is_trusted = not exact and not self.launch.layout.symbols.uses_atomics
                if value.numpy() or is_trusted:
                    yield visit
            elif value.reason != UNINITIALIZED and visit in self._on_device(item, number):
                self.launch.notice_once(
                    ("unverified", number),
                    f"the condition held on the device, but in the trace it is {value.reason}",
                )
                yield visit

    def _on_device(self, item: WorkItem, number: int) -> np.ndarray:
        """The visits at which a condition held for one work-item."""
        if item.id not in self._witnessed:
            capacity = 1 + sum(len(item.timeline.visits(each.site)) for each in self.placements)
            found = self.launch.runs.run(Find(self._conditions, item.id, capacity))
            self._witnessed[item.id] = found.witnessed.astype(np.int64)
        rows = self._witnessed[item.id]
        return np.asarray(rows[rows[:, 0] == number, 1])
