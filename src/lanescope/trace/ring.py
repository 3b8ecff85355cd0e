"""The cyclic log's memory: a header, and slots that work-items fill with no lock.

A writer takes the next ticket, and writes its record to slot `ticket % capacity`. The record's
first word is a seal, a hash of its others, so one that is half-written or mixed with another fails
it in whatever order its words arrived. docs/log-format.md has the layout.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

MAGIC = b"LSRING\r\n"
VERSION = 1

HEADER = np.dtype(
    [
        ("magic", "S8"),
        ("version", "<u4"),
        ("slot_words", "<u4"),
        ("capacity", "<u8"),
        ("keeps_first", "<u8"),
        ("salt", "<u8"),  # Seeds each seal, so that records of an earlier use fail theirs.
        ("written", "<u8"),  # The next ticket.
        ("stop", "<u8"),  # The host asks the probes to leave their loops.
        ("messages", "<u8"),  # The size of the table of formats that follows the slots, if any.
    ]
)

SEAL, TICKET, HEAD, YZ, FIRST_ARGUMENT = range(5)
"""A record's words. TICKET holds the ticket plus one, and YZ has y in its low half."""

X_BITS, MESSAGE_BITS, COUNT_SHIFT = 40, 16, 56
"""HEAD holds x, then the number of the message, and then how many words of arguments follow."""

MOST_WORDS = 255
MULTIPLIER = 0x9E3779B97F4A7C15

_CHUNK = 1 << 15  # So many records stay in the processor's cache.
_MOST_THREADS = 4  # More of them only queue for Python's lock.
_T = TypeVar("_T")

Words = NDArray[np.uint64]


def head(message: int, words: int) -> int:
    """HEAD, without x."""
    return message << X_BITS | words << COUNT_SHIFT


def size_of(capacity: int, argument_words: int) -> int:
    return HEADER.itemsize + 8 * capacity * (FIRST_ARGUMENT + argument_words)


def in_chunks(count: int, work: Callable[[slice], _T]) -> list[_T]:
    """Work through so many rows, with threads if there are many."""
    parts = [slice(start, min(start + _CHUNK, count)) for start in range(0, count, _CHUNK)]
    threads = min(len(parts) // 4, len(os.sched_getaffinity(0)), _MOST_THREADS)
    if threads < 2:
        return list(map(work, parts))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, parts))


@dataclass(frozen=True)
class Records:
    """Whole records, one in each row."""

    rows: Words

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def messages(self) -> Words:
        return (self.rows[:, HEAD] >> np.uint64(X_BITS)) & np.uint64(2**MESSAGE_BITS - 1)

    @property
    def work_items(self) -> Words:
        x, yz = self.rows[:, HEAD] & (1 << X_BITS) - 1, self.rows[:, YZ]
        return np.stack([x, yz & 0xFFFF_FFFF, yz >> 32], axis=1)

    @property
    def arguments(self) -> Words:
        return self.rows[:, FIRST_ARGUMENT:]

    @cached_property
    def shapes(self) -> set[tuple[int, int]]:
        """Each pair of a message's number and a count of words that some record has."""

        def distinct(part: slice) -> list[int]:
            heads = self.rows[part, HEAD] >> np.uint64(X_BITS)
            return [int(heads[0])] if heads.min() == heads.max() else np.unique(heads).tolist()

        found = set().union(*in_chunks(len(self), distinct))
        return {(each % 2**MESSAGE_BITS, each >> MESSAGE_BITS) for each in found}

    def by_work_item(self) -> "Records":
        """With x counting fastest. Each one's records keep their order."""
        return Records(self.rows[np.lexsort(self.work_items.T)])


@dataclass(frozen=True)
class Losses:
    overwritten: int = 0
    """In a ring that keeps its first records, those that found it full."""
    torn: int = 0


class Ring:
    """A view of memory that a device may be writing."""

    def __init__(self, memory: NDArray[np.uint8]) -> None:
        self.header = memory[: HEADER.itemsize].view(HEADER)[0]
        self.capacity, width = int(self.header["capacity"]), int(self.header["slot_words"])
        slots = memory[HEADER.itemsize : size_of(self.capacity, width - FIRST_ARGUMENT)]
        self._slots = slots.view("<u8").reshape(self.capacity, width)
        self._taken: Words | None = None
        """For each slot, the TICKET word of the last record that `news` gave."""
        self._taken_count = 0

    @staticmethod
    def start(
        memory: NDArray[np.uint8], capacity: int, argument_words: int, keeps_first: bool, salt: int
    ) -> "Ring":
        fields = (FIRST_ARGUMENT + argument_words, capacity, keeps_first, salt, 0, 0, 0)
        memory[: HEADER.itemsize].view(HEADER)[0] = (MAGIC, VERSION, *fields)
        return Ring(memory)

    def news(self) -> Records:
        """The whole records that no earlier call gave, oldest first."""
        if self._taken is None:
            self._taken = np.zeros(self.capacity, np.uint64)
        places = np.flatnonzero(self._slots[:, TICKET] > self._taken)
        rows = self._slots[places]
        is_new = self._whole_tickets(rows) > self._taken[places]
        rows = rows[is_new]
        self._taken[places[is_new]] = rows[:, TICKET]
        self._taken_count += len(rows)
        return Records(rows[np.argsort(rows[:, TICKET])])

    def finish(self, written: int | None = None) -> tuple[Records, Losses]:
        """The records that `news` has not given, oldest first, once nothing writes any more.

        Where a crash has lost the count, the newest whole record stands for it.
        """
        if written is None or self._taken is None:
            found = self._whole_tickets(self._slots[:written])
        if written is None:
            written = max(int(found.max()), int(self.header["written"]))
        count = min(written, self.capacity)
        first = 0 if self.header["keeps_first"] else written - count
        if self._taken is not None:
            rest = self.news()
            torn = count - int(np.count_nonzero(self._are_due(self._taken[:count], first)))
            return rest, Losses(written - self._taken_count - torn, torn)
        is_kept, oldest = self._are_due(found[:count], first), first % self.capacity
        rows = self._slots[:count]
        if oldest or not is_kept.all():
            places = np.flatnonzero(is_kept)
            rows = rows.take(np.roll(places, -np.count_nonzero(is_kept[:oldest])), axis=0)
        return Records(rows), Losses(written - count, count - len(rows))

    def _are_due(self, found: Words, first: int) -> NDArray[np.bool_]:
        """Which slots hold the one ticket, of those from `first` on, that belongs in them."""
        verdicts = np.empty(len(found), bool)
        oldest = first % self.capacity

        def check(part: slice) -> None:
            due = np.arange(part.start, part.stop, dtype=np.uint64)
            due[: max(oldest - part.start, 0)] += np.uint64(self.capacity)
            due += np.uint64(first - oldest + 1)
            verdicts[part] = found[part] == due

        in_chunks(len(found), check)
        return verdicts

    def _whole_tickets(self, rows: Words) -> Words:
        """Each row's TICKET word, or 0 where its seal fails."""
        salt, found = int(self.header["salt"]), np.zeros(len(rows), np.uint64)

        def check(part: slice) -> None:
            chunk = rows[part]
            if chunk[0, TICKET] or chunk[:, TICKET].any():
                np.multiply(chunk[:, TICKET], seals(chunk, salt) == chunk[:, SEAL], out=found[part])

        in_chunks(len(rows), check)
        return found


def seals(rows: Words, salt: int) -> Words:
    """Of a record that is longer than its slot, the words in the slot count."""
    counts = rows[:, HEAD] >> np.uint64(COUNT_SHIFT)
    shortest = FIRST_ARGUMENT + int(counts.min(initial=MOST_WORDS))
    longest = FIRST_ARGUMENT + int(counts.max(initial=0))
    seal = np.full(len(rows), salt, np.uint64)
    spare = np.empty_like(seal)
    for word in range(TICKET, min(longest, rows.shape[1])):
        mixed = seal if word < shortest else seal.copy()
        mixed ^= rows[:, word]
        mixed *= np.uint64(MULTIPLIER)
        mixed ^= np.right_shift(mixed, np.uint64(32), out=spare)
        if word >= shortest:
            np.copyto(seal, mixed, where=counts > word - FIRST_ARGUMENT)
    return seal
