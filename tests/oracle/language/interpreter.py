"""The reference interpreter: runs a launch, and keeps every stop of every work-item.

The work-items of a group are threads, only so that each can wait at a barrier in the middle of a
call. They share nothing between barriers, so the threads' order changes nothing.
"""

import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from .arithmetic import UnsuitableError, convert
from .expressions import span
from .memory import Accesses, Storage, merge
from .statements import ReturnJump
from .types import Address, Pointer, decode, encode

MOST_STOPS = 500


@dataclass(frozen=True)
class Launch:
    kernel: object
    global_size: tuple
    local_size: tuple | None
    global_offset: tuple
    arguments: list
    """For each parameter: the Storage that it points to, or its value."""
    statics: dict
    """The Storage of each local and constant variable."""

    @property
    def shared(self):
        buffers = [argument for argument in self.arguments if isinstance(argument, Storage)]
        return buffers + list(self.statics.values())


class Frame(NamedTuple):
    function: object
    site: object
    storages: dict
    call: object
    """Tells one call of the function from another."""


class Stop(NamedTuple):
    frames: list
    """Innermost first."""
    cells: dict
    """The contents of every Storage that the work-item can reach."""
    contended: dict
    """By name: the bytes under other work-items' atomics in this barrier interval."""

    @property
    def site(self):
        return self.frames[0].site


class Write(NamedTuple):
    stops_before: int
    line: object
    cells: tuple


@dataclass(eq=False)
class Activation:
    function: object
    site: object = None
    storages: dict = field(default_factory=dict)
    result: object = None


class WorkItem:
    def __init__(self, launch, group, ids):
        self.launch, self.group, self.ids = launch, group, ids
        self.global_id = ids["get_global_id"]
        self.shared = {s.name: Storage(s.name, s.type, s.space, s.cells) for s in launch.shared}
        self.stops = []
        self.writes = defaultdict(list)
        self.covered = set()
        self.contended = {}
        self._stack = []

    def run(self):
        values = [
            Address(self.shared[argument.name], 0) if isinstance(argument, Storage) else argument
            for argument in self.launch.arguments
        ]
        self.call(self.launch.kernel, values)

    def call(self, function, values):
        self._stack.append(Activation(function))
        if len(self._stack) > 2:
            self.covered.add("nested call")
        self.allocate(function.parameters)
        for parameter, value in zip(function.parameters, values, strict=True):
            self.initialize(parameter, value)
        try:
            function.body.run(self)
            self.evaluate_at(function.closing_brace, None)
        except ReturnJump as jump:
            self._stack[-1].result = convert(jump.args[0], function.result)
        return self._stack.pop().result

    @property
    def position(self):
        return tuple(call.site for call in self._stack)

    def wait(self):
        self.group.barrier.wait()

    def storage_of(self, variable):
        if variable.space == "private":
            return self._stack[-1].storages[variable]
        return self.shared[variable.name]

    def allocate(self, variables):
        for variable in variables:
            if variable.space == "private":
                storage = Storage(variable.name, variable.type)
            else:
                storage = self.shared[variable.name]
            self._stack[-1].storages[variable] = storage

    def forget(self, variable):
        self.storage_of(variable).cells = (None,) * variable.type.size

    def initialize(self, variable, value):
        value = convert(value, variable.type)
        self.store(variable.type, self.storage_of(variable), span(0, variable.type), value)

    def load(self, type_, storage, positions):
        self.covered.add(f"read of {storage.space} memory")
        return decode(type_, storage.read(positions))

    def store(self, type_, storage, positions, value):
        storage.write(positions, encode(type_, value))
        self.covered.add(f"write to {storage.space} memory")
        if isinstance(type_, Pointer):
            self.covered.add(f"pointer to {value.storage.space} memory")
        elif storage.space == "private" and storage not in self._stack[-1].storages.values():
            self.covered.add("write to a caller's variable")
        site = self._stack[-1].site
        self.writes[storage].append(Write(len(self.stops), site and site.line, storage.cells))

    def evaluate_at(self, site, expression):
        """Stop, then evaluate the expression, if there is one."""
        if len(self.stops) == MOST_STOPS:
            raise UnsuitableError("the run is too long to walk")
        self._stack[-1].site = site
        frames = [
            Frame(call.function, call.site, {v: call.storages[v] for v in call.site.visible}, call)
            for call in reversed(self._stack)
        ]
        cells = {storage: storage.cells for frame in frames for storage in frame.storages.values()}
        cells |= {storage: storage.cells for storage in self.shared.values()}
        self.stops.append(Stop(frames, cells, self.contended))
        return expression.evaluate(self) if expression else None


def _grid(size):
    """Every index in the order of linear ids: x runs fastest."""
    return [index[::-1] for index in product(*map(range, reversed(size)))]


def _in_three_dimensions(values, filler):
    return (*values, filler, filler, filler)[:3]


class Group:
    def __init__(self, launch, group_id, local_size, group_counts):
        self.shared = {s.name: Storage(s.name, s.type, s.space, s.cells) for s in launch.shared}
        offset = _in_three_dimensions(launch.global_offset, 0)
        self.items = []
        for local_id in _grid(local_size):
            axes = zip(offset, group_id, local_size, local_id, strict=True)
            ids = {
                "get_global_id": tuple(start + g * size + i for start, g, size, i in axes),
                "get_local_id": local_id,
                "get_group_id": group_id,
                "get_global_size": _in_three_dimensions(launch.global_size, 1),
                "get_local_size": local_size,
                "get_num_groups": group_counts,
                "get_global_offset": offset,
            }
            self.items.append(WorkItem(launch, self, ids))
        self.barrier = threading.Barrier(len(self.items), action=self._synchronize)

    def run(self):
        with ThreadPoolExecutor(len(self.items)) as pool:
            errors = [run.exception() for run in [pool.submit(self._run, i) for i in self.items]]
        for error in errors:
            if error and not isinstance(error, threading.BrokenBarrierError):
                raise error

    def _run(self, item):
        try:
            item.run()
            item.wait()
        except BaseException:
            self.barrier.abort()
            raise

    def _synchronize(self):
        assert len({item.position for item in self.items}) == 1, "barrier divergence"
        for name, merged in self.shared.items():
            copies = [item.shared[name] for item in self.items]
            merged.cells = merge(merged.cells, copies)
            updated = [copy.accesses.updated for copy in copies]
            for index, (item, copy) in enumerate(zip(self.items, copies, strict=True)):
                item.contended[name] = set().union(*updated[:index], *updated[index + 1 :])
                merged.accesses.include(copy.accesses)
                copy.cells, copy.accesses = merged.cells, Accesses()
        for item in self.items:
            item.contended = {}


class Execution:
    """A whole launch, interpreted. With no local size, each work-item is its own group."""

    def __init__(self, launch):
        self.launch = launch
        local_size = _in_three_dimensions(launch.local_size or (), 1)
        global_size = _in_three_dimensions(launch.global_size, 1)
        counts = tuple(whole // part for whole, part in zip(global_size, local_size, strict=True))
        self.groups = [Group(launch, group_id, local_size, counts) for group_id in _grid(counts)]
        for group in self.groups:
            group.run()
        items = [item for group in self.groups for item in group.items]
        self.items = sorted(items, key=lambda item: item.global_id[::-1])
        self.final = {
            buffer.name: merge(buffer.cells, [group.shared[buffer.name] for group in self.groups])
            for buffer in launch.shared
            if buffer.space == "global"
        }

    def written_outside(self, group, name):
        """The bytes of a global buffer that other groups write."""
        others = [other.shared[name].accesses for other in self.groups if other is not group]
        return set().union(*(accesses.written | accesses.updated for accesses in others))
