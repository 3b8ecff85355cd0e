"""What a work-group wrote to memory that its lanes share.

Barriers cut time into epochs. Within one epoch nothing orders two lanes, so where they write
different values to one byte, the trace cannot say which stayed.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lanescope.trace.cells import Cells, Indices, bytes_of, last_of_each, overlapping
from lanescope.trace.events import BREAKS, FIRST_WRITE, Events, Kind

RACE = "unknown: work-items wrote different values here, with no barrier between them"


@dataclass(frozen=True)
class Break:
    """The first epoch after which the group's trace means nothing."""

    epoch: int
    kind: Kind
    """One of BREAKS."""
    site: int
    lane: int


class SharedHistory:
    def __init__(self, streams: list[Events], all_must_arrive: bool) -> None:
        """CUDA lets a thread that has ended miss a barrier, and OpenCL does not."""
        events = np.concatenate(streams)
        sizes = [len(stream) for stream in streams]
        lanes = np.repeat(np.arange(len(streams)), sizes)
        is_barrier = events["kind"] == Kind.BARRIER
        passed = np.concatenate([[0], np.cumsum(is_barrier)])
        epochs = passed[:-1] - passed[np.cumsum(sizes) - sizes][lanes]
        self.broken = _first_break(events, lanes, epochs, len(streams) * all_must_arrive)

        writes = np.flatnonzero(events["kind"] >= FIRST_WRITE)
        if self.broken is not None:
            writes = writes[epochs[writes] <= self.broken.epoch]
        writes = writes[np.lexsort((epochs[writes], events["subject"][writes]))]
        self._events, self._lanes, self._epochs = events[writes], lanes[writes], epochs[writes]
        self._found = events["bits"][writes - 1]  # For an atomic, the value before it.
        self._storages = np.ascontiguousarray(self._events["subject"])
        self.last_epoch = int(epochs.max(initial=0)) + 1

    def apply(self, cells: Cells, storage: int, epoch: int) -> tuple[np.ndarray, np.ndarray]:
        """Make the writes from before an epoch. Gives the bytes written, and in which epoch."""
        index, where, values = self.bytes_before(cells, storage, epoch)
        last = last_of_each(where)
        written, when = where[last], self._epochs[index[last]]
        cells.set(written, values[last], self._events["kind"][index[last]])

        # Of each byte's last epoch, take every lane's last write, and see whether they agree.
        slot = np.searchsorted(written, where)
        late = np.flatnonzero(self._epochs[index] == when[slot])
        if len(late) > len(last):
            lanes = self._lanes[index[late]]
            final = late[last_of_each(slot[late] * (int(lanes.max()) + 1) + lanes)]
            is_padding = self._events["kind"][index[final]] == Kind.CLOBBER
            disputed = final[(values[final] != values[last][slot[final]]) & ~is_padding]
            cells.forget(where[disputed], RACE)
            is_disputed = np.isin(slot[late], slot[disputed])
            self._settle_atomics(cells, storage, np.unique(index[late[is_disputed]]))
        return written, when

    def bytes_before(
        self, cells: Cells, storage: int, epoch: int
    ) -> tuple[Indices, Indices, NDArray[np.uint8]]:
        """`bytes_of` the writes that any lane makes before an epoch."""
        low, high = np.searchsorted(self._storages, [storage, storage + 1])
        high = low + np.searchsorted(self._epochs[low:high], epoch)
        chosen = low + np.flatnonzero(overlapping(self._events[low:high], cells.start, cells.size))
        index, where, values = bytes_of(self._events[chosen], cells.start, cells.size)
        return chosen[index], where, values

    def writers(self, storage: int, start: int, size: int, epoch: int) -> list[int]:
        """The lanes that write to a stretch within one epoch."""
        index, _, _ = self.bytes_before(Cells(start, size), storage, epoch + 1)
        return sorted(set(self._lanes[index[self._epochs[index] == epoch]].tolist()))

    def writes_to(self, storage: int, start: int, size: int) -> tuple[Events, Indices, Indices]:
        """Every write to a stretch, with its lane and its epoch. Each lane's are in order."""
        index = np.unique(self.bytes_before(Cells(start, size), storage, self.last_epoch)[0])
        return self._events[index], self._lanes[index], self._epochs[index]

    def written_by_others(self, cells: Cells, storage: int, epoch: int, lane: int) -> Indices:
        """The bytes that other lanes write within one epoch."""
        index, where, _ = self.bytes_before(cells, storage, epoch + 1)
        return np.extract((self._epochs[index] == epoch) & (self._lanes[index] != lane), where)

    def unexplained(self, cells: Cells, storage: int) -> Indices:
        """Where an atomic found a byte that was neither there at first nor written by the group."""
        index, where, values = self.bytes_before(cells, storage, self.last_epoch)
        atomic = np.flatnonzero(self._events["kind"][index] == Kind.ATOMIC_WRITE)
        index, at = index[atomic], where[atomic]
        shifts = 8 * (at + cells.start - self._events["address"][index]).astype(np.uint64)
        found = (self._found[index] >> shifts).astype(np.uint8)
        is_initial = cells.restarted(cells.start, cells.size).raw[at] == found
        is_strange = ~is_initial & ~np.isin(at * 256 + found, where * 256 + values)
        return at[np.isin(index, index[is_strange])]

    def _settle_atomics(self, cells: Cells, storage: int, writes: np.ndarray) -> None:
        """Atomics on one place form a chain: its end is the one value left that none found."""
        events = self._events[writes]
        plain = events[events["kind"] != Kind.ATOMIC_WRITE]
        order = np.lexsort((self._epochs[writes], events["address"]))
        keys = np.stack([events["address"], self._epochs[writes]], axis=1)[order]
        for chain in np.split(writes[order], np.flatnonzero(np.diff(keys, axis=0).any(axis=1)) + 1):
            links = self._events[chain]
            if not len(links) or (links["kind"] != Kind.ATOMIC_WRITE).any():
                continue
            start, size = int(links["address"][0]), int(links["size"][0])
            if (links["size"] != size).any() or overlapping(plain, start, size).any():
                continue
            ends = Counter(links["bits"].tolist()) - Counter(self._found[chain].tolist())
            if ends.total() == 1:
                links["bits"] = next(iter(ends))
                _, where, values = bytes_of(links[:1], cells.start, cells.size)
                cells.raw[where], cells.gaps[where] = values, 0
            elif not ends:  # A ring, as a lock makes: it ends where it began.
                before = cells.restarted(start, size)
                self.apply(before, storage, int(self._epochs[chain[0]]))
                cells.take(before)


def _first_break(events: Events, lanes: np.ndarray, epochs: np.ndarray, count: int) -> Break | None:
    """`count` lanes must meet at each barrier, unless it is 0."""
    kinds, sites = events["kind"], events["subject"]
    breaks = [
        Break(int(epochs[at]), Kind(kinds[at]), int(sites[at]), int(lanes[at]))
        for at in np.flatnonzero(np.isin(kinds, BREAKS))
    ]
    barriers = np.flatnonzero(kinds == Kind.BARRIER)
    if len(barriers) and count:
        waits_at = np.full((count, int(epochs[barriers].max()) + 1), -1)
        waits_at[lanes[barriers], epochs[barriers]] = sites[barriers]
        for epoch in np.flatnonzero((waits_at != waits_at[0]).any(axis=0))[:1]:
            site = int(waits_at[:, epoch].max())
            absent = int(np.argmax(waits_at[:, epoch] != site))
            breaks.append(Break(int(epoch), Kind.DIVERGED, site, absent))
    return min(breaks, key=lambda each: each.epoch, default=None)
