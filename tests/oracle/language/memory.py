"""Memory as one work-item sees it.

Each work-item has its own copy of every shared array, so it sees its own writes at once. A barrier
merges the copies of a group, and the end of the launch merges the groups. Each merge first proves
that there was no race.
"""

from dataclasses import dataclass, field
from itertools import permutations

from .types import UINT, decode, encode


@dataclass
class Accesses:
    """What one work-item, or one group, did to an array since the last merge."""

    read: set = field(default_factory=set)
    written: set = field(default_factory=set)
    atomics: list = field(default_factory=list)
    """The offset of each contended `uint`, and the function that updates it."""

    @property
    def updated(self):
        return {offset + byte for offset, _ in self.atomics for byte in range(UINT.size)}

    def include(self, other):
        self.read |= other.read
        self.written |= other.written
        self.atomics += other.atomics


class Storage:
    """The bytes of one variable or buffer."""

    def __init__(self, name, type_, space="private", cells=None):
        self.name, self.type, self.space = name, type_, space
        self.cells = tuple(cells or [None] * type_.size)
        """Replaced at each write, so that a stop can keep it."""
        self.accesses = Accesses()

    def read(self, positions):
        self._check_bounds(positions)
        self.accesses.read.update(positions)
        return [self.cells[position] for position in positions]

    def write(self, positions, cells):
        self._check_bounds(positions)
        self.accesses.written.update(positions[: len(cells)])
        changed = list(self.cells)
        # A three-lane vector leaves its padding lane alone.
        for position, cell in zip(positions, cells, strict=False):
            changed[position] = cell
        self.cells = tuple(changed)

    def update_atomically(self, offset, function):
        self.accesses.atomics.append((offset, function))
        self.cells = _updated(self.cells, offset, function)

    def _check_bounds(self, positions):
        assert min(positions) >= 0 and max(positions) < len(self.cells), f"outside {self.name}"


def _updated(cells, offset, function):
    end = offset + UINT.size
    return cells[:offset] + encode(UINT, function(decode(UINT, cells[offset:end]))) + cells[end:]


def merge(before, copies):
    """The cells of an array once all `copies`, which started as `before`, are put together."""
    footprints = [(copy.accesses, copy.accesses.updated) for copy in copies]
    for (one, updated), (other, _) in permutations(footprints, 2):
        for changed in (one.written, updated):
            is_alone = changed.isdisjoint(other.read) and changed.isdisjoint(other.written)
            assert is_alone, f"race on {copies[0].name}"
    cells = list(before)
    for copy in copies:
        for position in copy.accesses.written:
            cells[position] = copy.cells[position]
    cells = tuple(cells)
    for copy in copies:
        for offset, function in copy.accesses.atomics:
            if offset not in copy.accesses.written:
                cells = _updated(cells, offset, function)
    return cells
