"""One work-item's life, as a series of events. A position is how many of them have happened."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lanescope.symbols.table import Site, Symbols
from lanescope.symbols.variables import Location
from lanescope.trace.cells import Indices
from lanescope.trace.events import (
    BREAKS,
    FIRST_ACCESS,
    FIRST_WRITE,
    MAY_BE_PRIVATE,
    NAMED,
    NOWHERE,
    Events,
    Kind,
)
from lanescope.trace.shared import Break


@dataclass(frozen=True)
class Activation:
    """A call that is under way."""

    site: Site
    """The statement that it is running."""
    entered: int
    """The index of its ENTER."""
    arrived: int
    """The index of the STEP for `site`, or `entered` before its first."""


def before(indices: Indices, position: int) -> int | None:
    """The last of some events that has happened."""
    count = int(np.searchsorted(indices, position))
    return int(indices[count - 1]) if count else None


def after(indices: Indices, position: int) -> int | None:
    """The first of some events that has not happened."""
    count = int(np.searchsorted(indices, position))
    return int(indices[count]) if count < len(indices) else None


class Timeline:
    def __init__(self, events: Events, symbols: Symbols, broken: Break | None) -> None:
        self.symbols = symbols
        barriers = np.flatnonzero(events["kind"] == Kind.BARRIER)
        self.broken: Break | None = None
        """Set if the timeline ends before the work-item did."""
        if broken is not None and len(barriers) > broken.epoch:
            events, self.broken = events[: barriers[broken.epoch]], broken
        elif len(events) and events["kind"][-1] in BREAKS:
            last = events[-1]
            self.broken = Break(len(barriers), Kind(last["kind"]), int(last["subject"]), -1)
        self.events = events
        self.kinds = np.ascontiguousarray(events["kind"])
        self.subjects = np.ascontiguousarray(events["subject"])
        self.barriers = barriers[barriers < len(events)]
        self.steps = np.flatnonzero(self.kinds == Kind.STEP)
        self.step_sites = self.subjects[self.steps]
        self.calls = np.flatnonzero((self.kinds == Kind.ENTER) | (self.kinds == Kind.LEAVE))
        self._is_entry = self.kinds[self.calls] == Kind.ENTER
        self._depth_after = np.cumsum(np.where(self._is_entry, 1, -1))
        self.step_depths = self._depth_after[np.searchsorted(self.calls, self.steps) - 1]
        # The kernel's frame stays, so that its variables can be read at the end.
        self.end = len(events) - (self.broken is None)
        self.start = int(self.steps[0]) + 1 if len(self.steps) else self.end
        self._by_depth: dict[int, tuple[Indices, Indices, Indices]] = {}
        self._by_storage: dict[int, Indices] = {}

    def stack(self, position: int) -> list[Activation]:
        """Innermost first."""
        activations = []
        for depth in range(self.depth(position), 0, -1):
            entries, _, steps = self._at_depth(depth)
            entered = before(entries, position)
            assert entered is not None
            arrived = max(before(steps, position) or 0, entered)
            site = int(self.subjects[arrived])
            site = self.symbols.functions[site].entry if arrived == entered else site
            activations.append(Activation(self.symbols.sites[site], entered, arrived))
        return activations

    def depth(self, position: int) -> int:
        return int(self._depth_after[np.searchsorted(self.calls, position) - 1])

    def leave_of(self, position: int, depth: int) -> int | None:
        """The index of the LEAVE that ends the call under way at a depth."""
        return after(self._at_depth(depth)[1], position)

    def epoch(self, position: int) -> int:
        return int(np.searchsorted(self.barriers, position))

    def visits(self, site: Site) -> Indices:
        """The positions at which the work-item stands at a site."""
        if self.symbols.functions[site.function].entry != site.id:
            return np.asarray(self.steps[self.step_sites == site.id] + 1)
        entries = self.calls[self._is_entry & (self.subjects[self.calls] == site.function)]
        first_steps = np.searchsorted(self.steps, entries)
        return np.asarray(self.steps[first_steps[first_steps < len(self.steps)]] + 1)

    def accesses(self, storage: int) -> Indices:
        """The events that read or write a storage, or begin its life."""
        if storage not in self._by_storage:
            self._by_storage[storage] = self._accesses[self._accessed == storage]
        return self._by_storage[storage]

    @cached_property
    def site_lines(self) -> Indices:
        """For each site, a number that those on the same line share."""
        numbers: dict[Location, int] = {}
        return np.array([numbers.setdefault(s.location, len(numbers)) for s in self.symbols.sites])

    @cached_property
    def syncs(self) -> Indices:
        return np.flatnonzero(self.kinds == Kind.SYNC)

    @cached_property
    def addresses(self) -> Indices:
        return np.flatnonzero(self.kinds == Kind.ADDRESS)

    @cached_property
    def first_stray_write(self) -> int | None:
        """A write outside every variable and buffer may have changed any of them."""
        writes = np.flatnonzero(self.kinds >= FIRST_WRITE)
        events = self.events[writes]
        sizes = np.array([variable.type.size for variable in self.symbols.variables] + [0])
        room = sizes[np.minimum(events["subject"], len(sizes) - 1)]
        is_outside = (events["address"] < 0) | (events["address"] + events["size"] > room)
        is_stray = (events["subject"] == NOWHERE) | ((events["space"] == NAMED) & is_outside)
        if self.symbols.has_nameless_objects:
            is_stray &= ~np.isin(events["space"], MAY_BE_PRIVATE)
        return int(writes[is_stray][0]) if is_stray.any() else None

    @cached_property
    def _accesses(self) -> Indices:
        return np.flatnonzero((self.kinds >= FIRST_ACCESS) | (self.kinds == Kind.DECLARE))

    @cached_property
    def _accessed(self) -> np.ndarray:
        return self.subjects[self._accesses]

    def _at_depth(self, depth: int) -> tuple[Indices, Indices, Indices]:
        if depth not in self._by_depth:
            self._by_depth[depth] = (
                self.calls[self._is_entry & (self._depth_after == depth)],
                self.calls[~self._is_entry & (self._depth_after == depth - 1)],
                self.steps[self.step_depths == depth],
            )
        return self._by_depth[depth]
